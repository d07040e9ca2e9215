"""The built-in losses of boosting.

The engine runs each natively. Those with a link and a curvature state the same formulas in NumPy, for plugins
to call or extend; a subclass that overrides any method is run as a plugin. Those formulas are of half the
loss that a native fit reports, on which scale `l2_regularization` means what it does in LightGBM.
"""

from typing import Any

import numpy as np

from ._input.types import Array, Floats
from ._plugins.loss import Loss

__all__ = ["AbsoluteError", "Exponential", "Gamma", "Huber", "LogLoss", "Poisson", "Quantile", "SquaredError"]


class SquaredError(Loss):
    """The squared difference between target and prediction."""

    _engine_name = "squared_error"

    def gradients(self, y: Floats, raw: Floats, side_data: Any = None) -> tuple[Array, Array | float]:
        return raw - y, 1.0

    def loss(self, y: Floats, raw: Floats, side_data: Any = None) -> Array:
        return (raw - y) ** 2 / 2


class AbsoluteError(Loss):
    """The absolute difference between target and prediction. Each leaf takes the median of its errors."""

    _engine_name = "absolute_error"


class Huber(Loss):
    """Squared up to the estimator's `alpha`-quantile of the absolute errors, and absolute beyond."""

    _engine_name = "huber"


class Quantile(Loss):
    """The pinball loss of the estimator's `alpha`. Each leaf takes that quantile of its errors."""

    _engine_name = "quantile"


class Poisson(Loss):
    """The Poisson deviance, for counts and other targets that are not negative."""

    _engine_name = "poisson"
    link = "log"

    def gradients(self, y: Floats, raw: Floats, side_data: Any = None) -> tuple[Array, Array | float]:
        mean = np.exp(raw)
        return mean - y, mean

    def loss(self, y: Floats, raw: Floats, side_data: Any = None) -> Array:
        return y * (np.log(np.where(y > 0, y, 1)) - raw) - y + np.exp(raw)


class Gamma(Loss):
    """The gamma deviance, for positive amounts whose spread grows with their mean."""

    _engine_name = "gamma"
    link = "log"

    def gradients(self, y: Floats, raw: Floats, side_data: Any = None) -> tuple[Array, Array | float]:
        ratio = y * np.exp(-raw)
        return 1 - ratio, ratio

    def loss(self, y: Floats, raw: Floats, side_data: Any = None) -> Array:
        log_ratio = np.log(y) - raw
        return np.expm1(log_ratio) - log_ratio


class LogLoss(Loss):
    """Twice the log loss of two classes, or the log loss of more. The methods are for two."""

    _engine_name = "log_loss"
    link = "logit"

    def gradients(self, y: Floats, raw: Floats, side_data: Any = None) -> tuple[Array, Array | float]:
        odds = np.exp(np.minimum(raw, 700))
        of_first = 1 / (1 + odds)
        of_second = odds * of_first
        return of_second * (1 - y) - of_first * y, of_first * of_second

    def loss(self, y: Floats, raw: Floats, side_data: Any = None) -> Array:
        return np.maximum(raw, 0) - y * raw + np.log1p(np.exp(-np.abs(raw)))


class Exponential(Loss):
    """AdaBoost's loss, for two classes. Its raw score is half the log-odds, so it cannot be extended."""

    _engine_name = "exponential"
    link = "logit"
