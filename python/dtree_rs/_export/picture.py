"""A tree as labelled, coloured and placed boxes: what Graphviz and matplotlib draw."""

import colorsys
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._input import checks
from .._model.conditions import Condition
from .._model.display import show_rounded
from .view import View, one_line

_PALETTE = ["#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#d55e00", "#7f8cd9", "#c9bd2a"]
"""Colours that stay apart for readers with colour-blindness, and under black text."""
_LEVELS_LENGTH = 60
"""The characters of a list of levels, beyond which the rest are only counted."""


def class_colour(index: int) -> str:
    if index < len(_PALETTE):
        return _PALETTE[index]
    return "#" + bytes(round(255 * part) for part in colorsys.hls_to_rgb(index * 0.618 % 1, 0.6, 0.6)).hex()


def tint(colour: str, strength: float) -> str:
    return (
        "#"
        + bytes(
            round(255 - (255 - part) * min(max(strength, 0), 1)) for part in bytes.fromhex(colour[1:])
        ).hex()
    )


@dataclass
class Box:
    node: int
    depth: int
    parent: int
    lines: list[str]
    edge: list[str]
    """The label of the edge from its parent."""
    colour: str
    x: float = 0.0
    """Its place across, in box widths."""


@dataclass(kw_only=True)
class Style:
    """The keywords that scikit-learn's drawing functions share."""

    max_depth: int | None = None
    label: str = "all"
    filled: bool = False
    impurity: bool = True
    node_ids: bool = False
    proportion: bool = False
    precision: int = 3
    fill_colors: Sequence[Any] | None = None


def boxes(view: View, style: Style) -> dict[int, Box]:
    """The boxes by node, depth first. Nodes just below `max_depth` stand for their subtrees."""
    checks.choice("label", style.label, ("all", "root", "none"))
    checks.whole("precision", style.precision, 0)
    deepest = checks.optional_whole("max_depth", style.max_depth, 0)
    drawn: dict[int, Box] = {}
    palette = _palette(view, style.fill_colors)
    extremes = view.tree._values[:, 0].min(), view.tree._values[:, 0].max()
    for node, depth, parent, condition in view.walk(None if deepest is None else deepest + 1):
        edge = [] if condition is None else _edge(view, parent, node, condition)
        if deepest is not None and depth > deepest:
            drawn[node] = Box(node, depth, parent, ["(...)"], edge, "#e6e6e6")
        else:
            colour = _colour(view, node, extremes, palette) if style.filled else "#ffffff"
            drawn[node] = Box(node, depth, parent, _lines(view, node, style), edge, colour)
    return drawn


def place(drawn: dict[int, Box]) -> float:
    """Gives each end a column and centres parents over their children. Returns the number of columns."""
    children: dict[int, list[Box]] = {}
    for box in drawn.values():
        children.setdefault(box.parent, []).append(box)
    ends = [box for box in drawn.values() if box.node not in children]
    for column, box in enumerate(ends):
        box.x = column + 0.5
    for box in reversed(drawn.values()):
        if box.node in children:
            box.x = (children[box.node][0].x + children[box.node][-1].x) / 2
    return len(ends)


def _wrap(text: str, width: int = 28, max_lines: int | None = None) -> list[str]:
    return textwrap.wrap(
        one_line(text), width, max_lines=max_lines, placeholder=" ...", break_on_hyphens=False
    )


def _asks_yes_or_no(view: View, node: int) -> bool:
    return len(view.tree.children(node)) == 2


def _edge(view: View, parent: int, node: int, condition: Condition) -> list[str]:
    if _asks_yes_or_no(view, parent):
        return ["yes" if view.tree.children(parent)[0] == node else "no"]
    return _wrap(
        view.describe(condition, max_length=_LEVELS_LENGTH)
        .removeprefix(condition.name)
        .removeprefix(" == ")
        .strip(),
        18,
    )


def _lines(view: View, node: int, style: Style) -> list[str]:
    tree, lines = view.tree, []
    named = style.label == "all" or (style.label == "root" and node == 0)

    def add(name: str, value: Any) -> None:
        lines.extend(_wrap(f"{name} = {value}" if named else str(value), max_lines=5))

    def number(value: float) -> str:
        text = show_rounded(value, style.precision)
        return text.rstrip("0").removesuffix(".") if "." in text and "e" not in text else text

    if style.node_ids:
        lines.append(f"{'node ' * named}#{node}")
    if branches := view.branches(node):
        first = branches[0][1]
        lines += _wrap(
            view.describe(first, max_length=_LEVELS_LENGTH) if _asks_yes_or_no(view, node) else first.name
        )
    if style.impurity and not np.isnan(tree.impurity[node]):
        add(view.model.criterion, number(tree.impurity[node]))
    samples = tree.n_node_samples
    add("samples", f"{samples[node] / samples[0]:.1%}" if style.proportion else samples[node])
    values = tree._values[node] * (
        tree.weighted_n_node_samples[node] if view.has_shares and not style.proportion else 1
    )
    name = "weighted value" if view.model.is_weighted else "value"
    add(
        "leaf_value" if view.model.has_own_values else name,
        number(values[0]) if len(values) == 1 else f"[{', '.join(map(number, values))}]",
    )
    if view.is_classifier:
        add("class", view.answer(node, style.precision))
    return lines


def _palette(view: View, fill_colors: Sequence[Any] | None) -> list[str]:
    n_classes = int(view.tree.n_classes[0])
    if fill_colors is None:
        return list(map(class_colour, range(n_classes)))
    if len(fill_colors) != n_classes:
        raise ValueError(f"fill_colors has {len(fill_colors)} elements but tree has {n_classes} classes")
    from matplotlib.colors import to_hex

    return list(map(to_hex, fill_colors))


def _colour(view: View, node: int, extremes: tuple[float, float], palette: list[str]) -> str:
    """The class's colour by its lead over the next, or one colour by the predicted value."""
    value = view.tree.value[node, 0]
    if not view.is_classifier:
        return tint(palette[0], (value[0] - extremes[0]) / (extremes[1] - extremes[0] or 1))
    lead = np.diff(np.sort([0, *value])[-2:])[0] if view.has_shares else 0.5
    return tint(palette[view.class_indices[node]], 0.8 * lead)
