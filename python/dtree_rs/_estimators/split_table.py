"""The search at the root, laid out as textbooks do."""

from typing import Any

import numpy as np

from .._builtins import as_criterion
from .._model.conditions import Test
from .._model.tree import LEVEL, NODE
from .settings import Settings
from .training import Training


def split_table(
    X: Any, y: Any, criterion: Any = "gini", multiway: bool = False, every_cut: bool = False
) -> list[dict[str, Any]]:
    """Each feature's best split of all the rows, or with `every_cut` each split that is tried.

    With `multiway`, a categorical feature gets one branch per level. Each dict has `feature`,
    `feature_name`, `threshold` (None for categories), `categories` (each branch's levels, or None),
    `missing_branch` (None if no value is missing), `gain` and, for classes, `gain_ratio`: the gain
    over the entropy of the branches' sizes. A constant feature has no entry.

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
    rows, first_level = [], 0
    for node, information in zip(nodes.view(NODE), informations.tolist(), strict=True):
        threshold, below, above, _, _, gain, _, feature, _, n_branches, _, n_levels, missing, unlisted = (
            node.item()
        )
        own_levels = levels.view(LEVEL)[first_level : first_level + n_levels].tolist()
        first_level += n_levels
        test = Test(feature, threshold, below, above, n_branches, missing, unlisted, own_levels)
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
