"""Hands a criterion to the engine: by name if it is built in, or else through an adapter."""

from itertools import pairwise
from typing import Any

import numpy as np

from .._input import checks
from .._input.targets import Targets
from .._input.types import Array, Floats
from .base import named_arguments, overrides
from .calls import checked, with_side_data
from .compiled import Compiled
from .criterion import CHILD_WEIGHTS, Criterion, FunctionCriterion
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
        self._owner = f"Criterion {self.name}"
        self.has_impurity, self.has_gain, self.has_select, self.has_stats, self.has_values = (
            overrides(criterion, Criterion, method)
            for method in ("impurity", "gain", "select", "row_stats", "leaf_value")
        )
        self.has_own_values = self.has_values or (self.has_stats and targets.classes is not None)
        if not self.has_impurity and not self.has_gain:
            raise ValueError(f"Criterion {self.name} must define impurity or gain.")
        self.gain_arguments = (
            named_arguments(criterion.gain, 2, ("weights", "feature", "threshold")) * self.has_gain
        )
        self.select_arguments = named_arguments(criterion.select, 2, ("node", "splits")) * self.has_select
        self.needs_tests = not {"feature", "threshold"}.isdisjoint(self.gain_arguments)
        self.concave = _is_concave(criterion)
        self.address = criterion.address if isinstance(criterion, Compiled) else None
        self._n_classes = targets.n_classes
        self.stats, self.widths = self._row_stats(targets, side_data)
        self._refuse_other_statistics(targets)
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
            checked(
                self._owner, "row_stats", self._call_row_stats(part, side_data), (len(y), None), finite=True
            )
            for part in ([y] if together else y.T)
        ]
        return np.hstack(blocks), [block.shape[1] for block in blocks]

    def _call_row_stats(self, y: Array, side_data: Any) -> Array:
        method = self.criterion.row_stats
        return with_side_data(self._owner, method, side_data, lambda: method(y, side_data))

    def _refuse_other_statistics(self, targets: Targets) -> None:
        """Without a `leaf_value`, a classifier's statistics are taken for its classes' weights."""
        if self.stats is None or targets.classes is None or self.has_values:
            return
        is_each_class = self.stats.shape[1] == sum(targets.n_classes) and (self.stats >= 0).all()
        if is_each_class:
            own = np.take_along_axis(self.stats, targets.y + np.cumsum([0, *targets.n_classes[:-1]]), axis=1)
            totals = self.stats.sum(axis=1)
            is_each_class = np.allclose(own.sum(axis=1), totals) or np.allclose(totals, totals[0])
        if not is_each_class:
            raise ValueError(
                f"Criterion {self.name}: row_stats does not give a weight for each class, so it must define "
                "leaf_value to turn the sums into class probabilities."
            )

    def refuse_lost_digits(self, targets: Targets) -> None:
        """Sums of `y²` lose the differences between targets that lie far from zero."""
        if self.stats is None or targets.classes is not None:
            return
        for y in targets.y.T:
            is_lost = np.ptp(y) > 0 and (y / np.abs(y).max()).var() < 1e-12
            if is_lost and any(np.array_equal(column, y * y) for column in self.stats.T):
                raise ValueError(
                    f"Criterion {self.name}: sums of y² cannot tell these targets apart, since they "
                    f"differ by {np.ptp(y):g} around {y.mean():g}. Subtract a constant from y."
                )

    def impurity(self, stats: Floats) -> Floats:
        shape = (len(stats),)
        return _mean(
            [
                checked(self._owner, "impurity", self.criterion.impurity(stats[:, block]), shape)
                for block in self._blocks
            ]
        )

    def gain(
        self,
        parent: Floats,
        children: tuple[Floats, ...],
        weights: tuple[Floats, ...],
        feature: Array,
        threshold: Floats,
    ) -> Floats:
        offered = {"weights": weights, "feature": feature, "threshold": threshold}
        optional: dict[str, Any] = {name: offered[name] for name in self.gain_arguments}
        token = CHILD_WEIGHTS.set(weights)
        try:
            gains = [
                self.criterion.gain(
                    parent[:, block], tuple(child[:, block] for child in children), **optional
                )
                for block in self._blocks
            ]
        finally:
            CHILD_WEIGHTS.reset(token)
        return _mean([checked(self._owner, "gain", gain, (len(parent),)) for gain in gains])

    def select(self, gains: Floats, child_weights: Floats, **offered: Any) -> int | None:
        n_splits = len(gains)
        index = self.criterion.select(
            gains, child_weights, **{name: offered[name] for name in self.select_arguments}
        )
        if index is not None and (not checks.is_whole(index) or not 0 <= index < n_splits):
            raise ValueError(
                f"Criterion {self.name}: select returned {index!r}; "
                f"expected an index below {n_splits}, or None."
            )
        return None if index is None else int(index)

    def level_keys(self, stats: Floats) -> Floats:
        """The levels' answers, column by column. A level that has none comes last."""
        try:
            values = self.unchecked_values(stats)
        except (ArithmeticError, ValueError):
            # Single levels can be smaller than any node that the criterion lets grow.
            return np.empty(0)
        return np.where(np.isnan(values), np.inf, values).ravel("F")

    def unchecked_impurities(self, stats: Floats) -> Floats:
        """Each node's impurity, or NaN where it has none."""
        if not self.has_impurity:
            return np.full(len(stats), np.nan)
        with np.errstate(all="ignore"):
            return _mean(
                [np.asarray(self.criterion.impurity(stats[:, block]), np.float64) for block in self._blocks]
            )

    def unchecked_values(self, stats: Floats) -> Floats:
        """Each node's answer, which need not be finite."""
        with np.errstate(all="ignore"):
            values = [np.asarray(self._value(stats[:, block]), np.float64) for block in self._blocks]
        return np.hstack([one.reshape(len(stats), -1) for one in values])

    def values(self, stats: Floats) -> Floats:
        widths = self._n_classes if len(self._blocks) > 1 else [sum(self._n_classes)]
        return np.hstack(
            [
                checked(
                    self._owner,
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
