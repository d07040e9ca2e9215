"""A tree in the DOT language."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from .._input import checks
from .picture import Style, boxes
from .view import View


def export_graphviz(
    decision_tree: Any,
    out_file: Any = None,
    *,
    max_depth: int | None = None,
    feature_names: Sequence[str] | None = None,
    class_names: Any = None,
    label: Literal["all", "root", "none"] = "all",
    filled: bool = False,
    leaves_parallel: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rotate: bool = False,
    rounded: bool = False,
    special_characters: bool = False,
    precision: int = 3,
    fontname: str = "helvetica",
    fill_colors: Sequence[Any] | None = None,
) -> str | None:
    """A tree in Graphviz's DOT language.

    Parameters
    ----------
    decision_tree : estimator or Model
        A fitted single tree.
    out_file : str, path-like or text file, optional
        Where to write the source. Without it, the source is returned.
    max_depth : int, optional
        The depth of the deepest nodes to draw in full. The default is the whole tree.
    feature_names : sequence of str, optional
        A name for each feature, in place of those from training.
    class_names : sequence of str, optional
        A name for each class, in the order of `classes_`, in place of the labels.
    label : {"all", "root", "none"}, default="all"
        Which boxes name their figures, as in "samples = 10".
    filled : bool, default=False
        Whether to colour each box by its class and that class's lead, or by its value.
    leaves_parallel : bool, default=False
        Whether to line up all leaves at the far end.
    impurity : bool, default=True
        Whether to show each node's impurity.
    node_ids : bool, default=False
        Whether to show each node's index.
    proportion : bool, default=False
        Whether to show rows and classes as shares instead of counts.
    rotate : bool, default=False
        Whether the tree runs from left to right instead of downwards.
    rounded : bool, default=False
        Whether boxes have round corners.
    special_characters : bool, default=False
        Whether to write "<=" as one symbol.
    precision : int, default=3
        The decimals of impurities and values.
    fontname : str, default="helvetica"
        The font of all text.
    fill_colors : sequence of matplotlib colours, optional
        The colours for `filled`: one for each class, or a single one for regression.

    Returns
    -------
    str or None
        The DOT source, or None if it was written to `out_file`.
    """
    view = View(decision_tree, feature_names, class_names)
    style = Style(
        max_depth=max_depth,
        label=label,
        filled=filled,
        impurity=impurity,
        node_ids=node_ids,
        proportion=proportion,
        precision=precision,
        fill_colors=fill_colors,
    )

    def quoted(lines: list[str]) -> str:
        # Graphviz reads backslash escapes and HTML entities even in plain labels.
        text = "\\n".join(
            line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines
        )
        return '"' + (text.replace(" <= ", " \u2264 ") if special_characters else text) + '"'

    # Graphviz copies a font's name into SVG without escaping it.
    if not re.fullmatch(r"[\w ,.:/-]+", fontname):
        checks.refuse("fontname", fontname, "the name of a font")
    font, drawn = quoted([fontname]), boxes(view, style).values()
    lines = [
        "digraph Tree {",
        f'node [shape=box, style="filled{", rounded" * rounded}", fontname={font}] ;',
        f"edge [fontname={font}] ;",
        *["rankdir=LR ;"] * rotate,
    ]
    for box in drawn:
        lines.append(f'{box.node} [label={quoted(box.lines)}, fillcolor="{box.colour}"] ;')
        if box.depth:
            lines.append(f"{box.parent} -> {box.node} [label={quoted(box.edge)}] ;")
    if leaves_parallel:
        leaves = "; ".join(str(box.node) for box in drawn if view.tree.feature[box.node] < 0)
        lines.append(f"{{rank=same ; {leaves}}} ;")
    source = "\n".join([*lines, "}"])
    if out_file is None:
        return source
    if isinstance(out_file, str | os.PathLike):
        Path(out_file).write_text(source, encoding="utf-8")
    else:
        out_file.write(source)
    return None
