"""New answers for a fitted tree's nodes."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.sparse import csc_array, csr_array

from .. import _core
from .._builtins import as_criterion
from .._input.targets import refuse_unknown
from .._input.types import Array, Floats
from .._model.conditions import SPREAD, STAY
from .._model.tree import Tree
from .._model.visits import visits_by_node
from .._plugins.scoring import Adapter, native_name
from .forest_base import Forest
from .new_rows import NewRows
from .single import SingleTree
from .training import check_counts

Estimator = TypeVar("Estimator", bound=SingleTree | Forest)


def refit_leaves(
    est: Estimator, X: Any, y: Any, sample_weight: Any = None, side_data: Any = None
) -> Estimator:
    """A copy with the same splits, whose every node takes its value and counts from other rows.

    A tree whose leaves are estimated on rows that did not choose its splits is called honest. A node that
    no row reaches, or whose `leaf_value` is not finite, answers as its parent.

    Parameters
    ----------
    est : estimator
        A fitted tree or forest, which stays as it is. Its `class_weight` applies to these rows too.
    X : array-like, sparse matrix or table
        The rows.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        Each row's label or target value.
    sample_weight : array-like of shape (n_samples,), optional
        Each row's weight. A row of weight zero is left out.
    side_data : array-like, table or dict of columns, optional
        One row for each row of X, handed to the criterion.

    Returns
    -------
    estimator
        A fitted estimator of the same class, without out-of-bag estimates.
    """
    if not isinstance(est, SingleTree | Forest):
        raise TypeError(f"refit_leaves needs a fitted tree or forest of dtree_rs, not {type(est).__name__}.")
    rows = NewRows.read(est, X, y, sample_weight, side_data)
    signs = getattr(est, "monotonic_cst", None)
    if np.any(list(signs.values()) if isinstance(signs, Mapping) else signs):
        raise ValueError(
            "refit_leaves cannot keep monotonic_cst, since the new values may run the other way."
        )
    if rows.is_known is not None:
        refuse_unknown(rows.is_known)
    criterion = as_criterion(est.criterion)
    native = native_name(criterion)
    if native == "poisson":
        check_counts(rows.targets.y[rows.kept])
    is_plain = native is not None and rows.targets.classes is None
    describer = (
        _Averages(str(native), rows)
        if is_plain
        else _Sums(Adapter(criterion, rows.targets, rows.side_data), rows)
    )
    weights = np.ones(rows.x.shape[0]) if rows.weights is None else rows.weights
    trees = tuple(_refit(tree, rows, weights, describer) for tree in est.model_.trees)
    result = copy.copy(est)
    for stale in [name for name in vars(result) if name.startswith("oob_") and name.endswith("_")]:
        delattr(result, stale)
    result.model_ = replace(est.model_, trees=trees, is_weighted=bool(np.ptp(weights)))
    return result


class _Answers(NamedTuple):
    values: Floats
    impurities: Floats


class _Sums:
    """Describes nodes by a criterion's sums. `visits` holds the weight of each row at each node."""

    def __init__(self, adapter: Adapter, rows: NewRows) -> None:
        adapter.refuse_lost_digits(rows.targets)
        self._adapter = adapter
        self._stats: Any = adapter.stats
        if self._stats is None:
            counts, labels = rows.targets.n_classes, rows.targets.y
            columns = (labels + np.cumsum([0, *counts[:-1]])).ravel()
            starts = np.arange(len(labels) + 1) * len(counts)
            self._stats = csr_array((np.ones(labels.size), columns, starts), (len(labels), sum(counts)))

    def describe(self, visits: csc_array) -> _Answers:
        sums = visits.T @ self._stats
        sums = np.asfortranarray(sums if isinstance(sums, np.ndarray) else sums.toarray())
        values = self._adapter.unchecked_values(sums.copy("F"))
        return _Answers(values, self._adapter.unchecked_impurities(sums))


class _Averages:
    """Describes nodes under a built-in regression criterion, from the rows themselves."""

    def __init__(self, criterion: str, rows: NewRows) -> None:
        self._criterion, self._y = criterion, rows.targets.y

    def describe(self, visits: csc_array) -> _Answers:
        from scipy.special import kl_div

        starts, weights, totals = visits.indptr[:-1], visits.data, visits.sum(axis=0)
        loss = {"poisson": kl_div, "absolute_error": lambda y, at: abs(y - at)}.get(
            self._criterion, lambda y, at: (y - at) ** 2
        )
        values, costs = [], []
        for y in self._y[visits.indices].T.astype(np.float64, order="C"):
            if self._criterion == "absolute_error":
                nodes = zip(np.split(y, starts[1:]), np.split(weights, starts[1:]), strict=True)
                value = np.array([_core.middle_quantile(own, own_weights, 0.5) for own, own_weights in nodes])
            else:
                # Offsets from one of the values keep a constant target's mean exact.
                offsets = y - y[starts].repeat(np.diff(visits.indptr))
                value = y[starts] + np.add.reduceat(weights * offsets, starts) / totals
            values.append(value)
            costs.append(np.add.reduceat(weights * loss(y, value.repeat(np.diff(visits.indptr))), starts))
        return _Answers(np.column_stack(values), np.mean(costs, axis=0) / totals)


def _refit(tree: Tree, rows: NewRows, weights: Floats, describer: _Sums | _Averages) -> Tree:
    nodes, values = tree._nodes.copy(), np.full(tree._values.shape, np.nan)
    nodes["impurity"] = 0.0
    for batch in visits_by_node(tree, rows.x):
        shape = (len(weights), len(batch.nodes))
        visits = csc_array((batch.shares * weights[batch.rows], batch.rows, batch.starts), shape)
        visits.eliminate_zeros()
        nodes["n_samples"][batch.nodes] = np.diff(visits.indptr)
        nodes["weight"][batch.nodes] = visits.sum(axis=0)
        reached = np.flatnonzero(np.diff(visits.indptr))
        if not reached.size:
            continue
        answers = describer.describe(visits[:, reached])
        root = answers.values[0]
        if batch.nodes[0] == 0 and (len(root) != tree._core.width or not np.isfinite(root).all()):
            raise ValueError(f"These rows give the root the value {root}, where it had {tree._values[0]}.")
        values[batch.nodes[reached]], nodes["impurity"][batch.nodes[reached]] = answers
    parents: Array = tree._core.parents()
    for node in np.flatnonzero(~np.isfinite(values).all(axis=1)).tolist():
        values[node] = values[parents[node]]
    # Without weight below it a node cannot spread a row, and all those nodes answer as it does.
    below = np.bincount(parents[1:], nodes["weight"][1:], tree.node_count)
    nodes["missing"][(nodes["missing"] == SPREAD) & (below == 0)] = STAY
    return tree._with_nodes(nodes, values)
