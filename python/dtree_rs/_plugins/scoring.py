"""Hands a criterion to the engine: by name if it is built in, or else through an adapter."""

from itertools import pairwise
from typing import Any

import numpy as np

from .._input import checks
from .._input.targets import Targets
from .._input.types import Array, Floats
from .base import overrides
from .compiled import Compiled
from .criterion import Criterion, FunctionCriterion
from .registry import resolve

_METHODS = ("row_stats", "impurity", "gain", "leaf_value", "select")


def as_criterion(value: Any, task: str | None = None) -> Criterion:
    criterion = resolve("criteria", "criterion", value)
    if isinstance(criterion, type) or not (isinstance(criterion, Criterion) or callable(criterion)):
        checks.refuse("criterion", value, "a name, an instance of Criterion or a function")
    if not isinstance(criterion, Criterion):
        return FunctionCriterion(criterion)
    if criterion.task not in (None, "classification", "regression"):
        raise ValueError(
            f"Criterion {criterion!r} has task={criterion.task!r}; it must be "
            "'classification' or 'regression'."
        )
    if task is not None and criterion.task not in (None, task):
        raise ValueError(f"The criterion {value!r} is for {criterion.task}, not {task}.")
    return criterion


def _built_in_base(criterion: Criterion) -> type[Criterion] | None:
    return next((base for base in type(criterion).__mro__ if vars(base).get("_engine_name")), None)


def native_name(criterion: Criterion) -> str | None:
    """The engine's name for a built-in criterion that overrides nothing."""
    base = _built_in_base(criterion)
    if base is None or any(overrides(criterion, base, method) for method in _METHODS):
        return None
    return base._engine_name


def _is_concave(criterion: Criterion) -> bool:
    """A built-in's promise does not cover an impurity that a subclass puts in its place."""
    base = _built_in_base(criterion)
    if base is None or not overrides(criterion, base, "impurity"):
        return bool(criterion.concave)
    own = [criterion, *(kind for kind in type(criterion).__mro__ if kind not in base.__mro__)]
    return bool(criterion.concave) and any("concave" in vars(one) for one in own)


def impurity_name(criterion: Criterion) -> str:
    """What pictures call a node's impurity."""
    native = native_name(criterion)
    return "entropy" if native == "gain_ratio" else native or "impurity"


class Adapter:
    """Calls a plugin for the engine, and checks what it returns.

    With several outputs and the default statistics, the plugin sees one output at a time and the
    scores are averaged.
    """

    def __init__(self, criterion: Criterion, targets: Targets, side_data: Any) -> None:
        self.criterion, self.name = criterion, repr(criterion)
        self.has_impurity, self.has_gain, self.has_select, self.has_stats, self.has_values = (
            overrides(criterion, Criterion, method)
            for method in ("impurity", "gain", "select", "row_stats", "leaf_value")
        )
        self.has_own_values = self.has_values or (self.has_stats and targets.classes is not None)
        if not self.has_impurity and not self.has_gain:
            raise ValueError(f"Criterion {self.name} must define impurity or gain.")
        self.concave = _is_concave(criterion)
        self.address = criterion.address if isinstance(criterion, Compiled) else None
        self._n_classes = targets.n_classes
        self.stats, self.widths = self._row_stats(targets, side_data)
        self._blocks = [slice(*ends) for ends in pairwise([0, *np.cumsum(self.widths).tolist()])]

    def _row_stats(self, targets: Targets, side_data: Any) -> tuple[Floats | None, list[int]]:
        """The rows' statistics, unless they are class indicators, and how many each output has."""
        if targets.classes is not None and not self.has_stats:
            return None, targets.n_classes
        y = targets.y.astype(np.float64 if targets.classes is None else np.intp)
        # The built-ins take one output at a time.
        together = (
            overrides(self.criterion, _built_in_base(self.criterion) or Criterion, "row_stats")
            and y.shape[1] > 1
        )
        blocks = [
            self._checked("row_stats", self.criterion.row_stats(part, side_data), (len(y), None), finite=True)
            for part in ([y] if together else y.T)
        ]
        return np.hstack(blocks), [block.shape[1] for block in blocks]

    def _checked(
        self, method: str, result: Any, shape: tuple[int | None, ...], finite: bool = False
    ) -> Floats:
        try:
            array = np.require(result, np.float64, ["C", "A", "E"])
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Criterion {self.name}: {method} must return numbers, not {result!r}."
            ) from error
        if array.ndim == 1 and shape[1:] in ((None,), (1,)):
            array = array[:, None]
        if array.shape != shape and not (array.ndim == 2 and shape == (len(array), None) and array.size):
            wanted = str(shape).replace("None", "k")
            raise ValueError(
                f"Criterion {self.name}: {method} returned shape {np.shape(result)}; expected {wanted}."
            )
        if np.isnan(array.min()) or (finite and np.isinf(array).any()):
            raise ValueError(
                f"Criterion {self.name}: {method} returned {'NaN' if np.isnan(array).any() else 'infinity'}."
            )
        return array

    def impurity(self, stats: Floats) -> Floats:
        shape = (len(stats),)
        return _mean(
            [
                self._checked("impurity", self.criterion.impurity(stats[:, block]), shape)
                for block in self._blocks
            ]
        )

    def gain(self, parent: Floats, children: tuple[Floats, ...]) -> Floats:
        gains = (
            self.criterion.gain(parent[:, block], tuple(child[:, block] for child in children))
            for block in self._blocks
        )
        return _mean([self._checked("gain", gain, (len(parent),)) for gain in gains])

    def select(self, gains: Floats, child_weights: Floats) -> int:
        n_splits, index = len(gains), self.criterion.select(gains, child_weights)
        if not checks.is_whole(index) or not 0 <= index < n_splits:
            raise ValueError(
                f"Criterion {self.name}: select returned {index!r}; expected an index below {n_splits}."
            )
        return int(index)

    def values(self, stats: Floats) -> Floats:
        widths = self._n_classes if len(self._blocks) > 1 else [sum(self._n_classes)]
        return np.hstack(
            [
                self._checked(
                    "leaf_value",
                    self._value(stats[:, block]),
                    (len(stats), widths[output] if self._n_classes else None),
                    True,
                )
                for output, block in enumerate(self._blocks)
            ]
        ).ravel()

    def _value(self, stats: Floats) -> Array:
        if self.has_values:
            return self.criterion.leaf_value(stats)
        default = Criterion()
        default.task = "classification" if self._n_classes else "regression"
        return default.leaf_value(stats)


def _mean(scores: list[Floats]) -> Floats:
    return scores[0] if len(scores) == 1 else np.mean(scores, axis=0)
