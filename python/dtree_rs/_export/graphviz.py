"""A tree in the DOT language."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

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
    label: str = "all",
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
    """DOT source, returned or else written to `out_file` (a path or a file).

    The keywords are scikit-learn's.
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
