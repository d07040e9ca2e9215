"""The check of a stopping rule."""

from typing import Any

import numpy as np

from .._builtins import as_rules
from .._plugins.base import Task
from ._common import ESTIMATORS, as_assertion, count_rows, expect, sample_targets


def check_stopping_rule(rule: Any, task: Task = "classification", side_data: Any = None) -> None:
    """Finds answers that are not booleans, and answers that change from one fit to the next.

    Parameters
    ----------
    rule : str, StoppingRule or callable
        The rule to check, as an estimator would take it.
    task : {"classification", "regression"}, default="classification"
        The kind of tree to check it on.
    side_data : array-like, table or dict of columns, optional
        Any rows, if the rule reads `node.side_data`.

    Raises
    ------
    AssertionError
        With the first problem that was found.
    """
    rng, y = np.random.default_rng(0), sample_targets(task, n_rows := count_rows(side_data))
    X = np.column_stack([y + rng.normal(size=n_rows), rng.integers(0, 4, n_rows), rng.normal(size=n_rows)])
    X[rng.random(X.shape) < 0.1] = np.nan
    with as_assertion():
        estimator = ESTIMATORS[task](stopping=as_rules(rule), categorical_features=[1])
        for weights in (None, rng.random(n_rows)):
            first, second = [estimator.fit(X, y, weights, side_data=side_data).apply(X) for _ in range(2)]
            expect(
                np.array_equal(first, second),
                f"Stopping rule {rule!r} gave two different trees on the same data.",
            )
