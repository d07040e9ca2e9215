"""The diagram of a tree as one interactive page.

Python lays out the whole tree and draws each node and branch once, exactly as for `export_svg`. The page
gets those drawings as escaped SVG, each with its place. It draws nothing itself, and has no tree layout.

Folding hides nodes, and the page then closes up the space that they leave: it goes through the visible
nodes from left to right, and shortens each step as far as the neighbours on a level allow. That keeps the
layout's order, so boxes cannot overlap and branches cannot cross. With nothing folded, the places are the
layout's own. Only the nodes in the window become elements, which keeps a large tree quick.
"""

import json
from importlib.resources import files
from typing import Any

import numpy as np

from .._input.feature import Feature
from .._model.conditions import Condition
from .._model.display import show_level
from .diagram import Diagram
from .layout import GAP
from .markup import FONT, document
from .svg import top_depth
from .view import View, one_line

_LEGEND_WIDTH = 900


def export_html(model: Any, X: Any = None, y: Any = None) -> str:
    """The diagram of `export_svg` as one page that needs no network.

    Nodes fold, the diagram zooms and pans, hovering shows the conditions in full, and a form traces a row.

    Parameters
    ----------
    model : estimator or Model
        A fitted single tree.
    X : array-like, sparse matrix or table, optional
        Rows from which to show how each split's feature is distributed at its node. The page holds those
        histograms and no rows.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), optional
        The labels or values of X, which colour the distributions by class or by mean.

    Returns
    -------
    str
        The HTML of the page, to be saved as UTF-8.
    """
    view = View(model)
    tree, schema = view.tree, view.schema
    diagram = Diagram(view, X, y)
    used = np.unique(tree.feature[tree.feature >= 0]).tolist()
    data = {
        "nodes": _nodes(view, diagram),
        "gap": GAP,
        "openDepth": top_depth(view),
        "legend": document(diagram.legend(_LEGEND_WIDTH)),
        "summary": f"{tree.n_leaves:,} {'leaf' if tree.n_leaves == 1 else 'leaves'}, depth {tree.max_depth}",
        "features": [_field(index, schema.name(index), schema.feature(index)) for index in used],
        "classes": [list(map(one_line, names)) for names in view.class_names],
        "spreads": tree._spreads,
        "hasShares": view.has_shares,
        "isWeighted": view.model.is_weighted,
    }
    # With no "<" in it, the data cannot end its script element.
    payload = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    page = files(__package__).joinpath("page.html").read_text("utf-8")
    return page.replace("__FONT__", FONT).replace("__DATA__", payload)


def _nodes(view: View, diagram: Diagram) -> list[dict[str, Any]]:
    """In order of number, what the page needs to show each node and to trace a row through it."""
    tree = view.tree
    answers = view.answers(np.arange(tree.node_count), 3)
    return [
        {
            "parent": node.parent,
            "children": diagram.children[number],
            "depth": node.depth,
            "x": round(node.x, 2),
            "y": round(node.y, 2),
            "width": round(node.width, 2),
            "height": round(node.height, 2),
            "markup": node.markup + node.subtree_mark,
            "branch": node.branch,
            "branchOffset": round(node.branch_offset, 2),
            "description": node.description,
            "test": node.condition and _test(node.condition),
            "weight": float(tree.weighted_n_node_samples[number]),
            "value": tree._values[number].tolist(),
            "label": view.class_indices[number] if view.is_classifier else None,
            "answer": one_line(answers[number]),
        }
        for number, node in sorted(diagram.nodes.items())
    ]


def _test(condition: Condition) -> dict[str, Any]:
    test = {"feature": condition.feature, "missing": condition.missing}
    if condition.about.levels is not None:
        return test | {"codes": sorted(condition.codes), "negated": condition.negated}
    # As strings, which JavaScript reads back exactly and which can be infinite.
    return test | {
        side: str(getattr(condition, side).value).replace("inf", "Infinity") for side in ("low", "high")
    }


def _field(index: int, name: str, about: Feature) -> dict[str, Any]:
    levels = None if about.levels is None else [one_line(show_level(level, about)) for level in about.levels]
    return {"index": index, "name": one_line(name), "kind": about.kind, "levels": levels}
