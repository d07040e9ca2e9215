"""The drawings of one node: its box, its condition and the mark of a hidden subtree.

Each is centred on x = 0. A box starts at y = 0, and its condition ends just above that.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._model.conditions import Condition
from .colours import NEUTRAL, Colours
from .markup import (
    MUTED,
    Drawing,
    moved,
    rect,
    shorten,
    show_count,
    show_number,
    show_share,
    text,
    text_width,
    title,
    wrap,
)
from .view import View, one_line

_PADDING = 7
_MIN_WIDTH = 76
_NAME_WIDTH = 230
_MAX_OUTPUTS = 4
_CONDITION_SIZE = 12
_CONDITION_LINE = 14
_CONDITION_WIDTH = 160
_LEVELS_LENGTH = 36
"""The characters of a list of levels, beyond which the rest are only counted."""
_SYMBOLS = {"<=": "\u2264", "==": "=", "!=": "\u2260"}
SUBTREE_MARK_HEIGHT = 20


@dataclass(frozen=True)
class _Line:
    content: str
    size: float
    bold: bool = False


class NodeDrawer:
    def __init__(self, view: View, colours: Colours) -> None:
        self.view = view
        self.colours = colours
        tree = view.tree
        # A row that is spread over several branches is in the sample count of each, but only partly in
        # their weights.
        sizes = tree.weighted_n_node_samples if tree._spreads else tree.n_node_samples
        self.shares: list[float] = (sizes / sizes[0]).tolist()
        """Each node's share of the training rows."""
        self.shares_are_weighted = tree._spreads and view.model.is_weighted
        self._n_rows = int(tree.n_node_samples[0])
        self._predictions = view.class_indices_by_output if view.is_classifier else tree._values

    def fill(self, node: int) -> str:
        return self.colours.fill(node) if self.shares[node] else NEUTRAL

    def box(self, node: int, is_leaf: bool, chart: Drawing | None) -> Drawing:
        """The prediction, the class shares, the rows and the node's number, above its chart."""
        lines = self._prediction_lines(node)
        has_shares = self.view.has_shares and self.shares[node] > 0
        if has_shares:
            lines.append(_Line(self._class_share(node, self.colours.highlighted_class(node)), 12))
        rows = self._rows(node)
        number = f"#{node}"
        widths = [text_width(line.content, line.size, line.bold) for line in lines]
        widths.append(text_width(rows, 10) + text_width(number, 8) + 6)
        inner = max(_MIN_WIDTH, *widths, chart.width if chart else 0)
        width = inner + 2 * _PADDING

        elements = []
        y = 2.0
        for line in lines:
            y += line.size + 3
            elements.append(text(line.content, 0, y, line.size, bold=line.bold))
        if has_shares:
            elements.append(self._class_bar(node, y + 5, inner))
            y += 12
        y += 14
        elements.append(text(rows, -inner / 2, y, 10, anchor="start"))
        elements.append(text(number, inner / 2, y, 8, anchor="end", colour=MUTED))
        y += 6
        height = y
        if chart is not None:
            elements.append(rect(-width / 2 + 2, y, width - 4, chart.height, NEUTRAL, 'rx="4"'))
            elements.append(moved(chart.markup, 0, y))
            height += chart.height + 2
        border = 'stroke="#39414b" stroke-width="1.4"' if is_leaf else 'stroke="#9aa3ad"'
        if not self.shares[node]:
            border = 'stroke="#9aa3ad" stroke-dasharray="3 3"'
        frame = rect(-width / 2, 0, width, height, self.fill(node), f'class="box" rx="6" {border}')
        return Drawing(frame + "".join(elements), width, height)

    def condition(self, condition: Condition) -> Drawing:
        name = shorten(condition.name, _CONDITION_SIZE, 2 * _CONDITION_WIDTH)
        test = self.view.describe(replace(condition, name=""), max_length=_LEVELS_LENGTH)
        operator, _, operand = one_line(test).strip().partition(" ")
        test = f"{_SYMBOLS.get(operator, operator)} {operand}"
        lines = _condition_lines(name, test)
        width = max((text_width(line, _CONDITION_SIZE) for line in lines), default=0) + 6
        height = _CONDITION_LINE * len(lines) + 3
        top = -height - 6
        elements = [rect(-width / 2, top, width, height, NEUTRAL, 'class="label" rx="4"')]
        for index, line in enumerate(lines, 1):
            elements.append(text(line, 0, top + index * _CONDITION_LINE - 1, _CONDITION_SIZE))
        return Drawing(f'<g class="condition">{"".join(elements)}</g>', width, -top)

    def tooltip(self, node: int, condition: str) -> str:
        lines = [f"Node {node}: {condition}"]
        if self.view.has_shares and self.shares[node]:
            shares = self.colours.values[node]
            commonest = np.argsort(-shares, kind="stable")[:8].tolist()
            names = self.colours.class_names
            lines += [f"{show_share(shares[index])} {names[index]}" for index in commonest if shares[index]]
        return title(lines)

    def _prediction_lines(self, node: int) -> list[_Line]:
        predictions = self._predictions[node].tolist()
        if self.view.is_classifier:
            names = [names[index] for names, index in zip(self.view.class_names, predictions, strict=True)]
        else:
            names = [self._show(value, output) for output, value in enumerate(predictions)]
        names = [shorten(name, 13, _NAME_WIDTH) for name in names]
        if len(names) == 1:
            return [_Line(names[0], 13, bold=True)]
        lines = [
            _Line(f"y[{output}]: {name}", 12, bold=True) for output, name in enumerate(names[:_MAX_OUTPUTS])
        ]
        if len(names) > _MAX_OUTPUTS:
            lines.append(_Line(f"and {len(names) - _MAX_OUTPUTS} more", 10))
        return lines

    def _show(self, value: float, output: int) -> str:
        scale = self.colours.scale
        if scale is None:
            return show_number(value)
        return scale.show(value) if output == 0 else show_number(value, scale.digits)

    def _class_share(self, node: int, index: int) -> str:
        name = shorten(self.colours.class_names[index], 12, _NAME_WIDTH / 2)
        share = show_share(self.colours.values[node, index])
        # Beside a number, a class such as 1 or "0.5" would read as part of it.
        content = f"{share} {name}" if name[:1].isalpha() else f"{share} class {name}"
        return f"{content} (weighted)" if self.view.model.is_weighted else content

    def _rows(self, node: int) -> str:
        share = self.shares[node]
        if not share:
            return "no rows"
        if self.shares_are_weighted:
            return f"{show_share(share)} of weight"
        return f"{show_share(share)} \u00b7 {show_count(share * self._n_rows, 'row')}"

    def _class_bar(self, node: int, top: float, width: float) -> str:
        shares = self.colours.values[node].tolist()
        x = -width / 2
        elements = [rect(x - 1, top - 1, width + 2, 8, NEUTRAL)]
        for index in self.colours.class_order:
            if shares[index] * width >= 0.05:
                elements.append(rect(x, top, shares[index] * width, 6, self.colours.of_classes[index]))
            x += shares[index] * width
        return f'<g class="shares">{"".join(elements)}</g>'


def _condition_lines(name: str, test: str) -> list[str]:
    """The words about missing values have a line of their own, and so has a name before a long threshold."""
    for ending in ("or missing", "or partly if missing"):
        if test.endswith(f" {ending}"):
            return [*_wrap_condition(name, test.removesuffix(f" {ending}")), ending]
    return _wrap_condition(name, test)


def _wrap_condition(name: str, test: str) -> list[str]:
    lines = wrap(f"{name} {test}", _CONDITION_SIZE, _CONDITION_WIDTH)
    apart = wrap(name, _CONDITION_SIZE, _CONDITION_WIDTH) + wrap(test, _CONDITION_SIZE, _CONDITION_WIDTH)
    return apart if len(apart) <= len(lines) else lines


def subtree_mark(n_nodes: int, top: float) -> str:
    """What stands below a box for the nodes that are not shown."""
    stem = rect(-0.5, top, 1, 5, MUTED)
    count = text(f"+{show_count(n_nodes, 'node')}", 0, top + 15, 10, colour=MUTED)
    return f'<g class="subtree">{stem}{count}</g>'
