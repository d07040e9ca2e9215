"""The interface of pruners, and what they are given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import _core
from .._input import checks
from .._input.targets import Targets
from .._input.types import Array, Encoded, Floats
from .._input.weights import count_scale
from .._model.tree import Tree
from .base import Plugin
from .registry import resolve


@dataclass
class PruningContext:
    """The rows that a tree is pruned on. Those of weight zero are not among them."""

    _x: Encoded
    _targets: Targets
    _weights: Floats | None
    random_state: Any = 0
    """For folds and hold-outs: the estimator's, or a fixed seed if it has none."""
    _grow: Callable[[Array], Tree] | None = None
    _raising: Any = None
    """The criterion that can describe a raised subtree from its class weights, if there is one."""
    _given: tuple[int, Array] | None = None
    """If rows were dropped, how many the user gave and which of them are here."""
    _criterion: str = "impurity"
    """The name of the criterion that grew the tree."""
    fitted: dict[str, Any] = field(default_factory=dict)
    """Attributes to set on the estimator. Their names end in an underscore."""

    @property
    def task(self) -> str:
        return "regression" if self._targets.classes is None else "classification"

    @property
    def y(self) -> Array:
        """Class indices, or target values."""
        return self._targets.squeezed.astype(np.float64 if self._targets.classes is None else np.intp)

    @property
    def sample_weight(self) -> Floats:
        """Each row's weight, class weights included."""
        return np.ones(len(self._targets.y)) if self._weights is None else self._weights.copy()

    def grow(self, rows: Any) -> Tree:
        """A new, unpruned tree on these rows."""
        if self._grow is None:
            raise ValueError(
                "This pruner grows new trees, so it works only through an estimator's pruning parameter."
            )
        return self._grow(self._indices(rows))

    def apply(self, tree: Tree, rows: Any = None) -> Array:
        """The leaves that these rows reach, or that all rows reach."""
        if rows is not None and isinstance(self._x, np.ndarray):
            return tree._core.apply(self._x[self._indices(rows)], 1)
        return tree._core.apply(self._x, 1)[slice(None) if rows is None else self._indices(rows)]

    def _indices(self, rows: Any) -> Array:
        return np.arange(len(self._targets.y), dtype=np.uint32)[np.asarray(rows)]

    def _evidence(self, rows: Any = None) -> _core.Evidence:
        weights = None if self._weights is None else self._weights * count_scale(self._weights)
        return _core.Evidence(
            self._x, self._targets.sample(weights), None if rows is None else self._indices(rows)
        )


class Pruner(Plugin):
    """Cuts a grown tree back."""

    task: str | None = None
    """`"classification"`, `"regression"`, or None for both."""

    def prune(self, tree: Tree, context: PruningContext) -> Tree:
        """The tree to keep, such as `tree.collapse(nodes)`."""
        raise NotImplementedError(f"Pruner {self!r} must define prune.")


def as_pruner(value: Any, task: str, parameter: str = "pruning") -> Pruner:
    pruner = resolve("pruners", parameter, value)
    if not isinstance(pruner, Pruner):
        checks.refuse(parameter, value, "a name or an instance of Pruner")
    if pruner.task not in (None, task):
        raise ValueError(
            f"The pruner {value!r} is for {pruner.task} only. For {task}, use 'ccp_cv' or 'reduced_error'."
        )
    return pruner


def run_pruner(pruner: Pruner, tree: Tree, context: PruningContext) -> Tree:
    pruned = pruner.prune(tree, context)
    if not isinstance(pruned, Tree) or (pruned._schema, pruned._n_classes) != (tree._schema, tree._n_classes):
        raise ValueError(
            f"Pruner {pruner!r} returned {pruned!r}; expected a Tree over the same features and classes."
        )
    return pruned
