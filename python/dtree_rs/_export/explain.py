"""Why each row gets its prediction."""

import math
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from .._model.model import as_model
from .view import View


def explain(model: Any, X: Any) -> list[dict[str, Any]]:
    """Why each row gets its prediction.

    Parameters
    ----------
    model : estimator or Model
        A fitted single tree. `shap_values` explains ensembles too.
    X : array-like, sparse matrix or table
        The rows. Named columns are matched by name, and others by position.

    Returns
    -------
    list of dict
        For each row, its `prediction`, the root's `baseline`, the `steps` that it took, and its `value`. A
        step has the `node` that it leads to, the `feature` and `condition` that the row met, the `share` of
        the row that took it (below 1 only where C4.5 spreads a missing value), and its `contribution`. The
        baseline and the contributions add up to the value: a number for one regression output, or else a list
        with one entry for each class or output.
    """
    if as_model(model).is_ensemble:
        raise ValueError(
            "explain follows the path through a single tree. For an ensemble, use shap_values(model, X), "
            "or pass one of its estimators_."
        )
    view = View(model)
    x, values = view.schema.encode(X), view.tree._values
    parents = view.tree._core.parents().tolist()
    starts, nodes, shares = (array.tolist() for array in view.tree._core.paths(x))
    branches = cache(lambda node: dict(view.branches(node)))
    text = cache(lambda node, row: branches(parents[node])[node].describe(row=row))
    cell = x.item if isinstance(x, np.ndarray) else X.tocsr().__getitem__
    plain = (
        (lambda value: value.tolist())
        if view.is_classifier or values.shape[1] > 1
        else (lambda value: float(value[0]))
    )

    def step(row: int, node: int, share: float) -> dict[str, Any]:
        condition = branches(parents[node])[node]
        value = float(cell((row, condition.feature)))
        # Only a value between the training values around a threshold can need more digits.
        is_near = any(bound.below <= value < bound.above for bound in (condition.low, condition.high))
        contribution = plain(share * (values[node] - values[parents[node]]))
        return {
            "node": node,
            "feature": condition.name,
            "condition": text(node, value if is_near else math.nan),
            "share": share,
            "contribution": contribution,
        }

    totals = view.model._values(x, None)
    return [
        {
            "prediction": prediction,
            "baseline": plain(values[0]),
            "steps": [step(row, nodes[at], shares[at]) for at in range(start + 1, end)],
            "value": plain(totals[row]),
        }
        for row, (prediction, (start, end)) in enumerate(
            zip(view.model._answers(totals).tolist(), pairwise(starts), strict=True)
        )
    ]
