"""`cost_matrix`: its checks, the altered priors that guide growth, and the loss that guides pruning."""

from collections.abc import Mapping
from typing import Any

import narwhals as nw
import numpy as np

from .._input import checks
from .._input.alignment import has_own_labels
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
    if has_own_labels(cost_matrix) and cost_matrix.ndim == 2:
        cost_matrix = {(true, one): cost for true, row in cost_matrix.iterrows() for one, cost in row.items()}
    _refuse_other_order(cost_matrix, labels)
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


def _refuse_other_order(cost_matrix: Any, labels: Array) -> None:
    """A table that names its columns and not its rows leaves open which order the rows have."""
    table = nw.from_native(cost_matrix, eager_only=True, pass_through=True)
    if not isinstance(table, nw.DataFrame):
        return
    names = [str(label) for label in labels.tolist()]
    if table.columns != names and set(table.columns) == set(names):
        raise ValueError(
            f"cost_matrix has the columns {table.columns[:9]}, but the classes are {names[:9]}. Put its rows "
            "and columns in that order, or pass a dict by pairs of labels."
        )


def _as_floats(costs: Any) -> Floats:
    try:
        return np.array(costs, np.float64)
    except (TypeError, ValueError):
        checks.refuse("cost_matrix", costs, "a square matrix of numbers, or a dict by pairs of labels")


def _from_pairs(pairs: Mapping[Any, Any], labels: Array) -> Floats:
    """A label that is no class suggests a misspelling, unless every error among the classes has a cost."""
    places = {label: place for place, label in enumerate(labels)}
    places |= {label: place for place, label in enumerate(labels.tolist())}
    matrix = 1 - np.eye(len(labels))
    is_left_out = matrix > 0
    unknown = []
    for pair, cost in pairs.items():
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise ValueError(f"The keys of cost_matrix must be pairs (true, predicted), unlike {pair!r}.")
        cost = checks.real(f"cost_matrix[{pair}]", cost, -np.inf, ends="()")
        unknown += [label for label in pair if label not in places]
        if all(label in places for label in pair):
            cell = places[pair[0]], places[pair[1]]
            matrix[cell] = cost
            is_left_out[cell] = False
    if unknown and is_left_out.any():
        raise ValueError(
            f"cost_matrix names {unknown[0]!r}, which is not among {labels.tolist()[:10]}. If that is a "
            "class which these rows lack, as in a fold, give every error its cost."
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
