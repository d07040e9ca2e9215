"""The search at the root, laid out as textbooks do."""

from typing import Any

import numpy as np

from .._builtins import as_criterion
from .._input.types import Array
from .._model.tree import LEVEL, NODE, read_tests
from .settings import Settings
from .training import Training


def split_table(
    X: Any, y: Any, criterion: Any = "gini", multiway: bool = False, every_cut: bool = False
) -> list[dict[str, Any]]:
    """Each feature's best split of all the rows, as textbooks lay out the search at the root.

    Parameters
    ----------
    X : array-like, sparse matrix or table
        The training rows. Columns may hold numbers, text, categories, times and missing values.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        Each row's label or target value.
    criterion : str, Criterion or callable, default="gini"
        How splits are scored, as an estimator would take it.
    multiway : bool, default=False
        Whether a categorical feature gets one branch per level.
    every_cut : bool, default=False
        Whether to list each split that is tried, and not only each feature's best.

    Returns
    -------
    list of dict
        Each has `feature`, `feature_name`, `threshold` (None for categories), `categories` (each branch's
        levels, or None), `missing_branch` (None if no value is missing), `gain` and, for classes,
        `gain_ratio`: the gain over the entropy of the branches' sizes. A constant feature has no entry.

    Examples
    --------
    >>> [(row["threshold"], row["gain"]) for row in split_table([[1], [2], [4]], [0, 0, 1], "entropy")]
    [(3.0, 0.918...)]
    """
    resolved = as_criterion(criterion)
    labels = np.asarray(y)
    task = resolved.task or (
        "regression" if labels.dtype.kind == "f" and (labels % 1).any() else "classification"
    )
    training = Training(X, y, task=task, criterion=resolved, algorithm="c45" if multiway else "cart")
    trainer = training.trainer(Settings(id3_min_gain=0.0 if multiway else None))
    nodes, levels, informations = trainer.list_splits(every_cut)
    splits: Array = nodes.view(NODE)
    tests = read_tests(splits, levels.view(LEVEL), np.cumsum(splits["n_levels"]) - splits["n_levels"])
    rows = []
    for test, gain, information in zip(tests, splits["gain"].tolist(), informations.tolist(), strict=True):
        categories = test.categories(training.schema)
        rows.append(
            {
                "feature": test.feature,
                "feature_name": training.schema.name(test.feature),
                "threshold": test.threshold if categories is None else None,
                "categories": categories,
                "missing_branch": test.missing if test.feature in training.schema.incomplete else None,
                "gain": gain,
            }
        )
        if task == "classification":
            rows[-1]["gain_ratio"] = gain / information
    return rows
