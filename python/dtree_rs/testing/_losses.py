"""The check of a loss."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._builtins import as_loss
from .._estimators.boosting import GradientBoostingClassifier, GradientBoostingRegressor
from .._input.side_data import read_side_data
from .._input.types import Floats
from .._plugins.base import overrides
from .._plugins.gradients import Adapter
from .._plugins.loss import Loss
from ._common import as_assertion, count_rows, expect, sample_targets

_N_PROBED_ROWS = 200
_STEP = 1e-5
"""Of the finite differences, in spreads of the raw scores."""


def check_loss(loss: Any, y: Any = None, side_data: Any = None, *, hessian: bool = True) -> None:
    """Finds wrong shapes, NaN, and derivatives that are not those of the loss.

    Parameters
    ----------
    loss : str, Loss or callable
        The loss to check, as an estimator would take it. If it defines no `loss`, only its Hessian can be
        compared with its gradient.
    y : array-like, optional
        Targets to check it on. The default is 0 and 1 under the logit link, and otherwise positive numbers.
    side_data : array-like, table or dict of columns, optional
        One row for each target, if the loss needs it.
    hessian : bool, default=True
        Whether the Hessian must be the gradient's slope wherever that is positive. Pass False for a bound.

    Raises
    ------
    AssertionError
        With the first problem that was found.
    """
    rng = np.random.default_rng(0)
    with as_assertion():
        loss = as_loss(loss, "regression")
        task = "classification" if loss.link == "logit" else "regression"
        y = np.asarray(sample_targets(task, count_rows(side_data)) if y is None else y, np.float64)
        has_two_classes = task == "classification" and np.isin(y, (0, 1)).all()
        estimator = GradientBoostingClassifier if has_two_classes else GradientBoostingRegressor
        model = estimator(loss=loss, n_estimators=3, learning_rate=0.01)
        model.fit(rng.normal(size=(len(y), 3)), y, rng.uniform(0.5, 2, len(y)), side_data=side_data)
        if overrides(loss, Loss, "gradients"):
            adapter = Adapter(loss, y, read_side_data(side_data, len(y)))
            spread = (y.std() or 1.0) if loss.link == "identity" else 1.0
            raw = model._boosting.start()[0] + spread * rng.normal(size=len(y))
            rows = rng.permutation(len(y))[:_N_PROBED_ROWS]
            _check_derivatives(adapter, f"Loss {loss!r}", raw, rows, _STEP * spread, hessian)


def _check_derivatives(
    adapter: Adapter, owner: str, raw: Floats, rows: Any, step: float, checks_hessian: bool
) -> None:
    def slopes(function: Callable[[Floats], Floats], row: int) -> Floats:
        """How every row's value changes with this row's score, which may move the others too."""
        shift = step * (np.arange(len(raw)) == row)
        return (function(raw + shift) - function(raw - shift)) / (2 * step)

    def gradient_at(scores: Floats) -> Floats:
        return adapter.gradients(scores.copy()).gradient.copy()

    derivatives = adapter.gradients(raw.copy())
    gradient, hessian = derivatives.gradient[rows], derivatives.hessian[rows]
    expect(np.array_equal(gradient_at(raw)[rows], gradient), f"{owner}: gradients changes from call to call.")
    if adapter.has_loss:
        wanted = np.array([slopes(lambda scores: adapter.losses(scores).copy(), row).sum() for row in rows])
        _compare(gradient, wanted, raw[rows], f"{owner}: the gradient is not the slope of loss")
    curvatures = np.array([slopes(gradient_at, row)[row] for row in rows])
    is_convex = curvatures > 1e-4 * np.abs(hessian).mean()
    expect(
        is_convex.any() or np.median(curvatures) > -1e-4 * np.abs(hessian).mean(),
        f"{owner}: the gradient falls as raw rises. Its sign is wrong, or it takes raw before y.",
    )
    if checks_hessian:
        # Where the loss is straight or concave, something else has to stand in for the curvature.
        wanted = np.where(is_convex, curvatures, hessian)
        _compare(hessian, wanted, raw[rows], f"{owner}: the hessian is not the slope of the gradient")


def _compare(given: Floats, wanted: Floats, raw: Floats, problem: str) -> None:
    is_off = np.abs(given - wanted) > 1e-3 * np.abs(wanted) + 1e-4 * np.abs(wanted).mean()
    first = is_off.argmax()
    # A difference can straddle a kink.
    expect(
        is_off.mean() <= 0.005,
        f"{problem}. At raw={raw[first]:.6g} it is {given[first]:.6g}, and the slope is {wanted[first]:.6g}.",
    )
