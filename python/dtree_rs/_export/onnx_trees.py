"""Trees as ONNX operators, from a matrix of encoded features to the sum of their values."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._model.conditions import SPREAD
from .._model.tree import Tree
from .onnx_graph import Graph

_AT_MOST, _MEMBER = 0, 6
_Target = tuple[bool, int]
"""Whether it is a leaf, and its index among the leaves or among the tests."""


def reached_nodes(graph: Graph, x: str, trees: Sequence[Tree]) -> str:
    """Rows by trees: the node that answers, numbered through all trees. No tree may spread rows."""
    fields: dict[str, list[Any]] = defaultdict(list)

    def leaf(column: int, node: int) -> _Target:
        fields["leaf_targetids"].append(column)
        fields["leaf_weights"].append(node)
        return True, len(fields["leaf_weights"]) - 1

    def test(feature: int, limit: float | list[int], missing: bool, true: _Target, false: _Target) -> _Target:
        if isinstance(limit, list):
            fields["membership_values"] += [*limit, np.nan]
        mode, split = (_MEMBER, 0) if isinstance(limit, list) else (_AT_MOST, limit)
        names = (
            "featureids modes splits missing_value_tracks_true trueleafs truenodeids falseleafs falsenodeids"
        )
        for name, value in zip(
            names.split(),
            (feature, mode, split, int(missing), *map(int, true), *map(int, false)),
            strict=True,
        ):
            fields[f"nodes_{name}"].append(value)
        return False, len(fields["nodes_modes"]) - 1

    first = 0
    for column, tree in enumerate(trees):
        targets: dict[int, _Target] = {}
        for node in reversed(range(tree.node_count)):
            children, split = [targets.pop(child) for child in tree.children(node)], tree._test(node)
            if not children:
                targets[node] = leaf(column, first + node)
            elif not np.isnan(split.threshold):
                targets[node] = test(split.feature, split.threshold, split.missing == 0, *children)
            else:
                # One test for each branch, ending in the branch of the levels that are not listed.
                codes: dict[int, list[int]] = defaultdict(list)
                for code, branch in split.levels:
                    codes[branch].append(code)
                rest = children[split.unlisted] if split.unlisted >= 0 else leaf(column, first + node)
                for branch in (branch for branch in range(len(children)) if branch != split.unlisted):
                    rest = test(
                        split.feature, codes[branch] or [-2], split.missing == branch, children[branch], rest
                    )
                targets[node] = rest
        # A root must be a test.
        fields["tree_roots"].append(
            (test(0, 0.0, False, targets[0], leaf(column, first)) if targets[0][0] else targets[0])[1]
        )
        first += tree.node_count
    types = {
        "nodes_modes": np.uint8,
        "nodes_splits": np.float64,
        "leaf_weights": np.float64,
        "membership_values": np.float64,
    }
    attributes = {
        name: np.array(values, types[name]) if name in types else values for name, values in fields.items()
    }
    return graph.cast(graph("TreeEnsemble", x, n_targets=len(trees), **attributes), np.int64)  # type: ignore[arg-type]


def blended_values(graph: Graph, x: str, tree: Tree) -> str:
    """Rows by values for a tree that spreads rows: each row's share is handed down one level at a time."""
    nodes, values = tree._nodes, None
    share = graph.cast(graph("Not", graph("IsInf", graph("Gather", x, [0], axis=1))), np.float64)
    level, stride = (
        [0],
        1 + max((len(about.levels or ()) for about in tree._schema.special.values()), default=0),
    )
    while True:
        ending = tree._values[level] * (nodes["n_children"][level] == 0)[:, None]
        part = graph("MatMul", share, ending)
        values = part if values is None else graph("Add", values, part)
        edges = [
            (place, branch, child)
            for place, node in enumerate(level)
            for branch, child in enumerate(tree.children(node))
        ]
        if not edges:
            return values
        here, (places, branches, children) = nodes[level], np.array(edges).T
        value = graph("Gather", x, np.maximum(here["feature"], 0).astype(np.int64), axis=1)
        missing = graph("IsNaN", value)
        taken = graph.cast(graph("Greater", value, here["threshold"]), np.int64)
        listed = {
            place * stride + code: branch
            for place, node in enumerate(level)
            for code, branch in tree._test(node).levels
        }
        if listed:
            categorical = np.isnan(here["threshold"])
            codes = graph.cast(
                graph("Where", graph("And", graph("Not", missing), categorical), value, 0.0), np.int64
            )
            found = graph.look_up(
                graph("Add", codes, np.arange(len(level)) * stride),
                np.array(list(listed)),
                list(listed.values()),
                SPREAD,
            )
            found = graph("Where", graph("Equal", found, SPREAD), here["unlisted"].astype(np.int64), found)
            taken = graph("Where", categorical, found, taken)
        weights = nodes["weight"][children]
        known = graph.cast(graph("Equal", graph("Gather", taken, places, axis=1), branches), np.float64)
        factor = graph(
            "Where",
            graph("Gather", missing, places, axis=1),
            weights / np.bincount(places, weights)[places],
            known,
        )
        share, level = graph("Mul", graph("Gather", share, places, axis=1), factor), children.tolist()
