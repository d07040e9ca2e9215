"""A tree drawn with matplotlib."""

from collections.abc import Sequence
from typing import Any, Literal

import matplotlib.pyplot as plt
from matplotlib.collections import LineCollection
from matplotlib.text import Text

from .fonts import text_style
from .picture import Style, boxes, place
from .view import View

_FONT = 10
_MAX_INCHES = 60


def plot_tree(
    decision_tree: Any,
    *,
    max_depth: int | None = None,
    feature_names: Sequence[str] | None = None,
    class_names: Any = None,
    label: Literal["all", "root", "none"] = "all",
    filled: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rounded: bool = False,
    precision: int = 3,
    ax: Any = None,
    fontsize: float | None = None,
    fill_colors: Sequence[Any] | None = None,
) -> list[Text]:
    """Draws a tree with matplotlib.

    Parameters
    ----------
    decision_tree : estimator or Model
        A fitted single tree.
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
    impurity : bool, default=True
        Whether to show each node's impurity.
    node_ids : bool, default=False
        Whether to show each node's index.
    proportion : bool, default=False
        Whether to show rows and classes as shares instead of counts.
    rounded : bool, default=False
        Whether boxes have round corners.
    precision : int, default=3
        The decimals of impurities and values.
    ax : matplotlib Axes, optional
        Where to draw. The default is the current figure if that is still empty, or else a new one that is
        large enough to read.
    fontsize : float, optional
        The size of the text, in points. The default is as large as fits the axes.
    fill_colors : sequence of matplotlib colours, optional
        The colours for `filled`: one for each class, or a single one for regression.

    Returns
    -------
    list of matplotlib Text
        The box of each node that was drawn, depth first.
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
    drawn = boxes(view, style)
    n_columns, n_rows = place(drawn), max(box.depth for box in drawn.values()) + 1
    if ax is None and plt.get_fignums() and not any(axes.has_data() or axes.texts for axes in plt.gcf().axes):
        ax = plt.gca()
    resize = ax is None
    ax = plt.figure().add_axes((0.01, 0.01, 0.98, 0.98)) if resize else ax
    ax.set(xlim=(0, n_columns), ylim=(n_rows, 0))
    ax.set_axis_off()

    as_text = text_style(line for box in drawn.values() for line in (*box.lines, *box.edge))

    def write(lines: list[str], x: float, y: float, **more: Any) -> Text:
        return ax.text(
            x,
            y,
            "\n".join(lines),
            ha="center",
            va="center",
            size=_FONT,
            **as_text,
            **more,
        )

    shape = {"boxstyle": "round" if rounded else "square", "edgecolor": "#444444", "linewidth": 0.7}
    nodes = [
        write(box.lines, box.x, box.depth + 0.5, bbox=shape | {"facecolor": box.colour}, zorder=3)
        for box in drawn.values()
    ]
    joined = [(drawn[box.parent], box) for box in drawn.values() if box.depth]
    # Edges run down, across and down again, so that they cross no box and no label.
    paths = [
        [
            (above.x, box.depth - 0.5),
            (above.x, box.depth - 0.08),
            (box.x, box.depth - 0.08),
            (box.x, box.depth + 0.5),
        ]
        for above, box in joined
    ]
    ax.add_collection(LineCollection(paths, colors="#888888", linewidths=0.8, zorder=1))
    plain = {"facecolor": "white", "edgecolor": "none", "boxstyle": "square,pad=0.1"}
    labels = [write(box.edge, box.x, box.depth + 0.02, bbox=plain, zorder=2) for _, box in joined]

    def inches(texts: list[Text], side: str) -> float:
        return max((getattr(text.get_window_extent(), side) for text in texts), default=0) / ax.figure.dpi

    margin = 1.6 * _FONT / 72
    needed = (
        n_columns * (inches(nodes + labels, "width") + margin),
        n_rows * (inches(nodes, "height") + inches(labels, "height") + 2 * margin),
    )
    if resize:
        ax.figure.set_size_inches(
            [min(side * (fontsize or _FONT) / _FONT / 0.98, _MAX_INCHES) for side in needed]
        )
    room = ax.get_window_extent()
    scale = min(room.width / ax.figure.dpi / needed[0], room.height / ax.figure.dpi / needed[1], 1.6)
    for text in nodes + labels:
        text.set_fontsize(fontsize or max(_FONT * scale, 1))
    return nodes
