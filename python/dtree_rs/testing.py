"""Checks for plugin authors to call from their own test suites. Each raises `AssertionError`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ._builtins import as_criterion, as_rules
from ._estimators.cart import DecisionTreeClassifier, DecisionTreeRegressor
from ._input import targets
from ._input.types import Array, Floats
from ._plugins.base import Task
from ._plugins.scoring import Adapter, native_name

__all__ = ["check_criterion", "check_stopping_rule"]

_N_NODES = 200
_ESTIMATORS = {"classification": DecisionTreeClassifier, "regression": DecisionTreeRegressor}


def check_criterion(criterion: Any, y: Any = None, side_data: Any = None) -> None:
    """Finds wrong shapes, NaN, dependence on the batch and a false `concave` promise.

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
    y = _sample(task, 300 if side_data is None else len(side_data)) if y is None else y
    with _as_assertion():
        if native_name(criterion) != "absolute_error":
            columns = targets.columns_of(y, len(y))
            truth = targets.read_values(columns) if task == "regression" else targets.read_classes(columns)
            _check_methods(Adapter(criterion, truth, side_data), truth, rng)
        X, weights = rng.normal(size=(len(y), 3)), rng.random(len(y))
        _ESTIMATORS[task](criterion=criterion).fit(X, y, weights, side_data=side_data)


def check_stopping_rule(rule: Any, task: Task = "classification") -> None:
    """Finds answers that are not booleans, and answers that change from one fit to the next.

    Parameters
    ----------
    rule : str, StoppingRule or callable
        The rule to check, as an estimator would take it.
    task : {"classification", "regression"}, default="classification"
        The kind of tree to check it on.

    Raises
    ------
    AssertionError
        With the first problem that was found.
    """
    rng, y = np.random.default_rng(0), _sample(task, 300)
    X = np.column_stack([y + rng.normal(size=300), rng.integers(0, 4, 300), rng.normal(size=300)])
    X[rng.random(X.shape) < 0.1] = np.nan
    estimator = _ESTIMATORS[task](stopping=as_rules(rule), categorical_features=[1])
    with _as_assertion():
        for weights in (None, rng.random(300)):
            first, second = (estimator.fit(X, y, weights).apply(X) for _ in range(2))
            _expect(
                np.array_equal(first, second),
                f"Stopping rule {rule!r} gave two different trees on the same data.",
            )


def _sample(task: str, n_rows: int) -> Array:
    rng = np.random.default_rng(1)
    return rng.gamma(2, 2, n_rows) if task == "regression" else rng.integers(0, 2, n_rows)


def _expect(holds: Any, problem: str) -> None:
    if not holds:
        raise AssertionError(problem)


@contextmanager
def _as_assertion() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise AssertionError(str(error)) from error


def _check_methods(adapter: Adapter, truth: targets.Targets, rng: np.random.Generator) -> None:
    rows = adapter.stats
    if rows is None:
        rows = np.hstack(
            [np.eye(count)[labels] for count, labels in zip(truth.n_classes, truth.y.T, strict=True)]
        )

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
        methods["gain"] = lambda at: adapter.gain(
            (left + right)[at].copy("F"), (left[at].copy("F"), right[at].copy("F"))
        )
    for name, method in methods.items():
        together = method(slice(None))
        alone = np.concatenate([method(slice(node, node + 1)) for node in range(_N_NODES)])
        same = together.shape == alone.shape and np.allclose(together, alone, rtol=1e-9, atol=1e-12)
        _expect(same, f"Criterion {adapter.name}: {name} of a node depends on the batch that it comes in.")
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
        _expect(
            np.allclose(impurity(size * start), at_start, atol=slack),
            f"{problem} depends on more than the class shares.",
        )
    excess = (at_start + impurity(end)) / 2 - impurity((start + end) / 2)
    worst = excess.argmax()
    _expect(excess[worst] <= slack, f"{problem} is not between the shares {start[worst]} and {end[worst]}.")
