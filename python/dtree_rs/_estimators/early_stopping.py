"""The rows on which boosting's stages are judged, and when the stages end."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._input.types import Array, Encoded
from .objective import Objective
from .training import Training


class Validation:
    """Judges nothing, and keeps every stage."""

    def __init__(self) -> None:
        self.losses: list[float] = []

    def add_stage(self, trees: list[_core.Tree], learning_rate: float) -> None:
        """Is told of each stage, those of an earlier fit included, after the booster has it."""

    def should_stop(self) -> bool:
        """Is asked once after each new stage."""
        return False

    def n_stages_to_keep(self, n_stages: int) -> int:
        return n_stages


class HoldOut(Validation):
    """Some of the booster's own rows. It stops once their loss is below none of the last few."""

    def __init__(self, booster: _core.Booster, rows: Array, patience: int, tol: float) -> None:
        super().__init__()
        self._booster, self._rows, self._tol = booster, rows.astype(np.uint32), tol
        self._recent = deque([math.inf], maxlen=patience)

    def add_stage(self, trees: list[_core.Tree], learning_rate: float) -> None:
        self.losses.append(self._booster.mean_loss(self._rows))

    def should_stop(self) -> bool:
        is_better = self.losses[-1] + self._tol < max(self._recent)
        self._recent.append(self.losses[-1])
        return not is_better


class GivenRows(Validation):
    """The caller's rows. With a patience, it stops that long after their last gain, and ends at the best."""

    def __init__(
        self, scores: _core.ValidationSet, x: Encoded, threads: int, patience: int | None, tol: float
    ) -> None:
        super().__init__()
        self._scores, self._x, self._threads = scores, x, threads
        self._patience, self._tol = patience, tol
        self._last_gain = 0

    def add_stage(self, trees: list[_core.Tree], learning_rate: float) -> None:
        self.losses.append(self._scores.add_stage(trees, learning_rate, self._x, self._threads))
        if self.losses[-1] + self._tol < self.losses[self._last_gain]:
            self._last_gain = len(self.losses) - 1

    def should_stop(self) -> bool:
        return self._patience is not None and len(self.losses) - 1 - self._last_gain >= self._patience

    def n_stages_to_keep(self, n_stages: int) -> int:
        return n_stages if self._patience is None else int(np.argmin(self.losses)) + 1


@dataclass(frozen=True)
class ValidationData:
    """The arguments of `fit` that describe the validation rows."""

    X: Any
    y: Any
    sample_weight: Any
    side_data: Any

    def read(self, training: Training, objective: Objective) -> Training | None:
        """The rows by the features, classes and class weights of the training data, if there are any."""
        if all(part is None for part in vars(self).values()):
            return None
        if self.X is None or self.y is None:
            raise ValueError("A validation set needs both X_val and y_val.")
        try:
            data = Training(
                self.X,
                self.y,
                self.sample_weight,
                self.side_data,
                task="regression" if training.targets.classes is None else "classification",
                criterion=None,
                boosts=True,
                multi_output=False,
                class_weight=_class_factors(training),
                fitted=training.model(()),
            )
            objective.check_targets(data.targets.y)
        except ValueError as error:
            raise ValueError(f"In the validation set: {error}") from error
        return data


def _class_factors(training: Training) -> dict[Any, float] | None:
    """What each class's weight came to in training, so that both sets have the same loss."""
    if training.targets.classes is None or not training.has_class_weights:
        return None
    classes, y = training.targets.classes[0], training.targets.squeezed
    given = np.bincount(y, training.sample_weights, len(classes))
    weighted = np.bincount(y, training.weights, len(classes))
    return dict(zip(classes, weighted / np.where(given > 0, given, 1), strict=True))
