"""The diagram of a tree as one SVG, which is also how a `Model` draws itself in a notebook."""

from typing import Any

import numpy as np

from .diagram import Diagram
from .legend import MIN_WIDTH
from .markup import Drawing, document, length, moved
from .nodes import SUBTREE_MARK_HEIGHT
from .view import View

_MARGIN = 14
_MAX_NOTEBOOK_NODES = 25


def export_svg(model: Any, X: Any = None, y: Any = None, max_depth: int | None = None) -> str:
    """A diagram of a tree for a slide or a page.

    Branches carry their conditions, and are as wide as their shares of the training rows. Each node shows
    its prediction, its class shares, its rows and its number. Colours tell how it differs from the root.

    Parameters
    ----------
    model : estimator or Model
        A fitted single tree.
    X : array-like, sparse matrix or table, optional
        Rows from which to show how each split's feature is distributed at its node.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), optional
        The labels or values of X, which colour the distributions by class or by mean.
    max_depth : int, optional
        The depth of the deepest nodes to show; the root has depth 0. The default shows all.

    Returns
    -------
    str
        A standalone SVG, to be saved as UTF-8.
    """
    diagram = Diagram(View(model), X, y, max_depth)
    branches = []
    boxes = []
    height = 0.0
    for number, node in diagram.nodes.items():
        if number:
            dx = diagram.nodes[node.parent].x + node.branch_offset - node.x
            branches.append(moved(node.branch.format(dx=length(dx)), node.x, node.y))
        mark = "" if diagram.children[number] else node.subtree_mark
        boxes.append(moved(f'<g class="node" data-node="{number}">{node.markup}{mark}</g>', node.x, node.y))
        height = max(height, node.y + node.height + (SUBTREE_MARK_HEIGHT if mark else 0))

    tree_width = max(node.x + node.width / 2 for node in diagram.nodes.values())
    legend = diagram.legend(max(tree_width, MIN_WIDTH))
    tree = moved("\n".join(branches + boxes), _MARGIN + (legend.width - tree_width) / 2, _MARGIN)
    legend_top = height + 2 * _MARGIN
    markup = f"{tree}\n{moved(legend.markup, _MARGIN, legend_top)}"
    return document(Drawing(markup, legend.width + 2 * _MARGIN, legend_top + legend.height + _MARGIN))


def top_depth(view: View) -> int:
    """The greatest depth down to which a tree is still read at a glance."""
    n_nodes = np.bincount(view.tree._core.depths()).cumsum()
    return int(np.count_nonzero(n_nodes <= _MAX_NOTEBOOK_NODES)) - 1


def top_as_svg(model: Any) -> str:
    return export_svg(model, max_depth=top_depth(View(model)))
