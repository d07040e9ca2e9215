"""The top of a tree as SVG, which is how a `Model` draws itself in a notebook."""

from html import escape
from typing import Any

import numpy as np

from .picture import Style, boxes, place
from .view import View

_MAX_BOXES = 31
_LETTER, _LINE, _GAP = 7.3, 15, 45


def top_as_svg(model: Any) -> str:
    view = View(model)
    sizes = np.bincount(view.tree._core.depths()).cumsum()
    deepest = None if sizes[-1] <= _MAX_BOXES else max(0, int((sizes <= _MAX_BOXES).sum()) - 2)
    drawn = boxes(view, Style(max_depth=deepest, filled=True))

    def width(lines: list[str]) -> float:
        return _LETTER * max(sum(1 if letter < "\u2e80" else 1.7 for letter in line) for line in lines) + 12

    column = max(width(box.lines) for box in drawn.values()) + 8
    row = _LINE * max(len(box.lines) + len(box.edge) for box in drawn.values()) + _GAP
    size = place(drawn) * column, row * (max(box.depth for box in drawn.values()) + 1) - _GAP + 12
    edges, nodes = [], []

    def text(lines: list[str], x: float, top: float) -> list[str]:
        return [
            f'<text x="{x:.0f}" y="{top + _LINE * (index + 1):.0f}">{escape(line)}</text>'
            for index, line in enumerate(lines)
        ]

    for box in drawn.values():
        x, y, wide = box.x * column, box.depth * row + 1, width(box.lines)
        if box.depth:
            parent = drawn[box.parent]
            start = parent.x * column, y - row + _LINE * len(parent.lines) + 8
            edges.append(
                f'<path d="M{start[0]:.0f} {start[1]} L{x:.0f} '
                f'{y - _LINE * len(box.edge) - 4}" stroke="#888"/>'
            )
        shape = f'x="{x - wide / 2:.0f}" y="{y}" width="{wide:.0f}" height="{_LINE * len(box.lines) + 8}"'
        nodes += [f'<rect {shape} rx="5" fill="{box.colour}" stroke="#444"/>', *text(box.lines, x, y)]
        nodes += text(box.edge, x, y - _LINE * len(box.edge) - 5)
    frame = f'viewBox="0 0 {size[0]:.0f} {size[1]}" width="{size[0]:.0f}"'
    frame += ' style="max-width: 100%; background: white"'
    font = 'font-family="monospace" font-size="12" text-anchor="middle"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame} {font}>', *edges, *nodes, "</svg>"])
