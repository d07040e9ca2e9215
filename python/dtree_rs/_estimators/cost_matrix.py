"""`cost_matrix`: its checks, the altered priors that guide growth, and the loss that guides pruning."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._input import checks
from .._input.targets import Targets
from .._input.types import Array, Encoded, Floats
from .._model.costs import Costs
from .._model.tree import Tree
from .._plugins.criterion import Criterion


def read_costs(cost_matrix: Any, targets: Targets) -> Costs | None:
    if cost_matrix is None:
        return None
    if targets.classes is None or len(targets.classes) > 1:
        raise ValueError("cost_matrix needs y to be one column of classes.")
    labels = targets.classes[0]
    if hasattr(cost_matrix, "loc") and _is_labelled(cost_matrix):
        cost_matrix = {(true, one): cost for true, row in cost_matrix.iterrows() for one, cost in row.items()}
    matrix = _from_pairs(cost_matrix, labels) if isinstance(cost_matrix, Mapping) else _as_floats(cost_matrix)
    if matrix.shape != (len(labels), len(labels)):
        raise ValueError(
            f"cost_matrix has shape {matrix.shape}, but y has {len(labels)} classes: {labels.tolist()[:9]}."
        )
    costs = Costs(matrix)
    with np.errstate(all="ignore"):
        if not np.isfinite(costs.of_errors.sum()):
            raise ValueError("cost_matrix contains NaN or infinity, or costs too large to add up.")
    for label, errors in zip(labels.tolist(), costs.of_errors, strict=True):
        if (errors < 0).any():
            raise ValueError(
                f"In cost_matrix, a wrong prediction for class {label!r} costs less than the right one. "
                "Its rows are the true classes, and it holds costs, not gains; no error can be negative."
            )
        if len(labels) > 1 and not errors.any():
            raise ValueError(f"In cost_matrix, no error costs anything for class {label!r}; one must.")
    return costs


def _is_labelled(frame: Any) -> bool:
    """Whether a pandas table has labels of its own, and not the default 0, 1, 2."""
    return frame.ndim == 2 and any(list(axis) != list(range(len(axis))) for axis in frame.axes)


def _as_floats(costs: Any) -> Floats:
    try:
        return np.array(costs, np.float64)
    except (TypeError, ValueError):
        checks.refuse("cost_matrix", costs, "a square matrix of numbers, or a dict by pairs of labels")


def _from_pairs(pairs: Mapping[Any, Any], labels: Array) -> Floats:
    places = {label: place for place, label in enumerate(labels)}
    places |= {label: place for place, label in enumerate(labels.tolist())}
    matrix = 1 - np.eye(len(labels))
    for pair, cost in pairs.items():
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise ValueError(f"The keys of cost_matrix must be pairs (true, predicted), unlike {pair!r}.")
        for label in pair:
            if label not in places:
                raise ValueError(f"cost_matrix names {label!r}, which is not among {labels.tolist()[:10]}.")
        matrix[places[pair[0]], places[pair[1]]] = checks.real(
            f"cost_matrix[{pair}]", cost, -np.inf, ends="()"
        )
    return matrix


def in_terms_of_data(tree: Tree, costs: Costs, node_weights: Floats) -> Tree:
    """A tree that grew under altered priors, with the data's own class shares and these weights."""
    shares = tree._values / costs.class_factors
    nodes = tree._nodes.copy()
    nodes["weight"] = node_weights
    # Each split keeps its worth, and so each feature its importance.
    nodes["gain"] *= tree.weighted_n_node_samples / node_weights
    return tree._with_nodes(nodes, shares / shares.sum(axis=1, keepdims=True))


def weights_by_node(tree: Tree, x: Encoded, weights: Floats | None, rows: Array | None) -> Floats:
    """The weight at each node of the rows that the tree grew on."""
    if weights is None:
        return tree.n_node_samples.astype(np.float64)
    taken = slice(None) if rows is None else rows
    sums = np.bincount(tree._core.apply(x, 1)[taken], weights[taken], tree.node_count).tolist()
    parents = tree._core.parents().tolist()
    for node in range(tree.node_count - 1, 0, -1):
        sums[parents[node]] += sums[node]
    return np.array(sums)


class ExpectedCost(Criterion):
    """Judges a tree by what its predictions cost."""

    def __init__(self, costs: Costs) -> None:
        self._costs = costs

    def loss(self, y: Array, value: Floats) -> Floats:  # type: ignore[override]
        return self._costs.matrix[y, self._costs.cheapest(value)]
