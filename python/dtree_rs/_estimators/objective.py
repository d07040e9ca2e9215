"""What one boosted fit minimises: a loss, checked against the targets, and its link."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._builtins import as_loss
from .._input import checks
from .._input.side_data import take_rows
from .._input.types import Array, Floats
from .._plugins.base import overrides
from .._plugins.gradients import Adapter, native_name
from .._plugins.loss import Loss
from .settings import NativeLoss
from .training import Training

_WITHOUT_CURVATURE = ("absolute_error", "huber", "quantile")
_FOR_CLASSES = ("log_loss", "exponential")


@dataclass(frozen=True)
class Objective:
    loss: Loss
    native: str | None
    """The engine's name for the loss, unless it runs as a plugin."""
    link: str
    """As in `Boosting.link`."""
    n_scores: int
    alpha: float
    """The level of the Huber and quantile losses."""

    @classmethod
    def for_classes(cls, value: Any, n_classes: int) -> "Objective":
        loss = as_loss(value, "classification")
        native = native_name(loss)
        if loss.link != "logit":
            checks.refuse("loss", value, "'log_loss', 'exponential' or a Loss with link='logit'")
        if n_classes < 2:
            raise ValueError("y contains 1 class, while a minimum of 2 classes are required.")
        if n_classes == 2:
            return cls(loss, native, "half logit" if native == "exponential" else "logit", 1, 0.0)
        if native != "log_loss":
            raise ValueError(f"loss={value!r} is only suitable for two classes, but y has {n_classes}.")
        return cls(loss, native, "softmax", n_classes, 0.0)

    @classmethod
    def for_numbers(cls, value: Any, alpha: Any) -> "Objective":
        loss = as_loss(value, "regression")
        native = native_name(loss)
        if native in _FOR_CLASSES:
            checks.refuse("loss", value, "a loss for regression")
        link = "logistic" if loss.link == "logit" else loss.link
        return cls(loss, native, link, 1, checks.real("alpha", alpha, 0, 1, "()"))

    @property
    def has_curvature(self) -> bool:
        return self.native not in _WITHOUT_CURVATURE

    def check_targets(self, y: Floats) -> None:
        """A subclass of a built-in loss has the same domain."""
        if self.loss._engine_name == "poisson" and (y < 0).any():
            raise ValueError("loss='poisson' requires non-negative y, but y has negative values.")
        if self.loss._engine_name == "gamma" and (y <= 0).any():
            raise ValueError("loss='gamma' requires strictly positive y. For zeros, use loss='poisson'.")

    def require_loss(self) -> None:
        if self.native is None and not overrides(self.loss, Loss, "loss"):
            raise ValueError(
                f"Loss {self.loss!r} defines no loss(y, raw), which n_iter_no_change and X_val need."
            )

    def adapter(self, data: Training, rows: Array | None = None) -> Adapter:
        """The loss as a plugin on some of the kept rows, or on all."""
        y = data.targets.squeezed.astype(np.float64)
        side_data = take_rows(take_rows(data.side_data, data.kept), rows)
        return Adapter(self.loss, y if rows is None else y[rows], side_data)

    def for_engine(self, data: Training) -> NativeLoss | Adapter:
        return (
            self.adapter(data) if self.native is None else NativeLoss(self.native, self.alpha, self.n_scores)
        )
