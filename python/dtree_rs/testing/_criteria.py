"""The check of a criterion."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._builtins import as_criterion
from .._input import targets
from .._input.side_data import read_side_data
from .._input.types import Floats
from .._plugins.base import overrides
from .._plugins.criterion import Criterion
from .._plugins.own_loss import OwnLoss
from .._plugins.scoring import Adapter, native_name
from ._common import ESTIMATORS, as_assertion, count_rows, expect, sample_targets

_N_NODES = 200


def check_criterion(criterion: Any, y: Any = None, side_data: Any = None) -> None:
    """Finds wrong shapes, NaN, dependence on the batch, a false promise and a `loss` at odds with the leaves.

    Parameters
    ----------
    criterion : str, Criterion or callable
        The criterion to check, as an estimator would take it.
    y : array-like, optional
        Targets to check it on. The default is two classes, or positive numbers for a regression criterion.
    side_data : array-like or table, optional
        One row for each target, if the criterion's `row_stats` needs it.

    Raises
    ------
    AssertionError
        With the first problem that was found.
    """
    criterion, rng = as_criterion(criterion), np.random.default_rng(0)
    task = criterion.task or "classification"
    y = sample_targets(task, count_rows(side_data)) if y is None else y
    with as_assertion():
        if native_name(criterion) != "absolute_error":
            columns = targets.columns_of(y, len(y))
            truth = targets.read_values(columns) if task == "regression" else targets.read_classes(columns)
            adapter = Adapter(criterion, truth, read_side_data(side_data, len(y)))
            adapter.refuse_lost_digits(truth)
            _check_methods(adapter, truth, rng)
            if overrides(criterion, Criterion, "loss"):
                _check_loss(adapter, OwnLoss(criterion, truth, read_side_data(side_data, len(y))), rng)
        X, weights = rng.normal(size=(len(y), 3)), rng.random(len(y))
        ESTIMATORS[task](criterion=criterion).fit(X, y, weights, side_data=side_data)


def _row_stats(adapter: Adapter, truth: targets.Targets) -> Floats:
    if adapter.stats is not None:
        return adapter.stats
    return np.hstack(
        [np.eye(count)[labels] for count, labels in zip(truth.n_classes, truth.y.T, strict=True)]
    )


def _check_loss(adapter: Adapter, loss: OwnLoss, rng: np.random.Generator) -> None:
    """Groups of rows that differ widely must do better, on the whole, with their own values than with
    each other's."""
    stats = _row_stats(adapter, loss.targets)
    directions = (stats - stats.mean(axis=0)) @ rng.normal(size=(stats.shape[1], 20))
    halves = [half for order in np.argsort(directions, axis=0).T for half in np.array_split(order, 2)]
    groups = [rng.permutation(half)[:1000] for half in halves]
    values = adapter.unchecked_values(np.asfortranarray([stats[rows].sum(axis=0) for rows in groups]))
    usable = np.flatnonzero(np.isfinite(values).all(axis=1))
    n_worse = n_better = 0
    for own in usable:
        rows = groups[own]
        losses = np.array([loss.of_rows(rows, values[[other] * len(rows)]) for other in (own, *usable)])
        excess = losses[0] - losses[1:]
        # A loss may be right only on average, so small differences do not count.
        margin = 3 * excess.std(axis=1) / np.sqrt(len(rows)) + 1e-9 * np.abs(losses).max()
        n_worse += int(np.sum(excess.mean(axis=1) > margin))
        n_better += int(np.sum(excess.mean(axis=1) < -margin))
    expect(
        3 * n_worse <= n_better + len(usable) ** 2 / 4,
        f"Criterion {adapter.name}: loss disagrees with leaf_value. Rows have a lower loss under the values "
        "of other nodes than under their own.",
    )


def _check_methods(adapter: Adapter, truth: targets.Targets, rng: np.random.Generator) -> None:
    rows = _row_stats(adapter, truth)

    def nodes() -> Floats:
        """Sums over one row, a few or many, under fractional weights."""
        sizes = np.resize([1, 2, 3, 10, 100], _N_NODES)
        return np.array(
            [rng.uniform(0.1, 2, size) @ rows[rng.integers(len(rows), size=size)] for size in sizes]
        )

    left, right = nodes(), rng.permutation(nodes())
    if adapter.stats is None:
        # A pure node is never split.
        right[(left + right > 0).sum(axis=1) <= len(truth.n_classes)] += rows.mean(axis=0)
    # A gain can veto small nodes, which then never need a value.
    whole = left + rows.sum(axis=0) * adapter.has_gain
    methods: dict[str, Callable[[slice], Floats]] = {
        "leaf_value": lambda at: adapter.values(whole[at].copy("F"))
    }
    if adapter.has_impurity:
        methods["impurity"] = lambda at: adapter.impurity(left[at].copy("F"))
    if adapter.has_gain:
        # Most statistics add up to the weight in some way.
        weights = (
            np.abs(np.stack([left, right]) @ np.linalg.lstsq(rows, np.ones(len(rows)), rcond=None)[0]) + 1e-9
        )
        methods["gain"] = lambda at: adapter.gain(
            (left + right)[at].copy("F"),
            (left[at].copy("F"), right[at].copy("F")),
            tuple(weights[:, at]),
            np.zeros(_N_NODES, np.int64)[at],
            np.zeros(_N_NODES)[at],
        )
    for name, method in methods.items():
        together = method(slice(None))
        alone = np.concatenate([method(slice(node, node + 1)) for node in range(_N_NODES)])
        same = together.shape == alone.shape and np.allclose(together, alone, rtol=1e-9, atol=1e-12)
        expect(same, f"Criterion {adapter.name}: {name} of a node depends on the batch that it comes in.")
    if adapter.concave and adapter.has_impurity and adapter.stats is None:
        _check_concave(adapter, truth.n_classes, rng)


def _check_concave(adapter: Adapter, n_classes: list[int], rng: np.random.Generator) -> None:
    def impurity(stats: Floats) -> Floats:
        return adapter.impurity(stats.copy("F"))

    start, far = (
        np.hstack([rng.dirichlet(np.full(count, 0.5), 5000) for count in n_classes]) for _ in range(2)
    )
    end = start + (far - start) * 10 ** rng.uniform(-2.5, 0, (5000, 1))
    at_start, problem = impurity(start), f"Criterion {adapter.name} promises to be concave, but"
    slack = 1e-11 * np.abs(at_start).max()
    for size in (0.1, 1000):
        expect(
            np.allclose(impurity(size * start), at_start, atol=slack),
            f"{problem} depends on more than the class shares.",
        )
    excess = (at_start + impurity(end)) / 2 - impurity((start + end) / 2)
    worst = excess.argmax()
    expect(excess[worst] <= slack, f"{problem} is not between the shares {start[worst]} and {end[worst]}.")
