"""The interface of pruners, and what they are given."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .. import _core
from .._input import checks
from .._input.targets import Targets
from .._input.types import Array, Encoded, Floats
from .._input.weights import count_scale
from .._model.costs import Costs
from .._model.tree import Tree
from .base import Plugin, Task, overrides
from .criterion import Criterion
from .own_loss import OwnLoss
from .registry import resolve


@dataclass
class PruningContext:
    """The rows that a tree is pruned on. Those of weight zero are not among them.

    Attributes
    ----------
    random_state : int or RandomState
        For folds and hold-outs: the estimator's, or a fixed seed if it has none.
    fitted : dict
        Attributes to set on the estimator. Their names end in an underscore.
    """

    _x: Encoded
    _targets: Targets
    _weights: Floats | None
    random_state: Any = 0
    _grow: Callable[[Array], Tree] | None = None
    _raising: Any = None
    """The criterion that can describe a raised subtree from its class weights, if there is one."""
    _given: tuple[int, Array] | None = None
    """If rows were dropped, how many the user gave and which of them are here."""
    _criterion: str = "impurity"
    """The name of the criterion that grew the tree."""
    _own_loss: OwnLoss | None = None
    """Set if the criterion has its own answers or its own loss."""
    _costs: Costs | None = None
    fitted: dict[str, Any] = field(default_factory=dict)

    @property
    def task(self) -> Task:
        """Whether the tree predicts classes or numbers."""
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
        """A new, unpruned tree with the estimator's parameters.

        Parameters
        ----------
        rows : array-like of int or bool
            The rows to grow it on, as indices into `y` or as a mask.

        Returns
        -------
        Tree
            The tree of those rows.

        Raises
        ------
        ValueError
            Under `dtree_rs.prune`, which has no training rows.
        """
        if self._grow is None:
            raise ValueError(
                "This pruner grows new trees, so it works only through an estimator's pruning parameter."
            )
        return self._grow(self._indices(rows))

    def apply(self, tree: Tree, rows: Any = None) -> Array:
        """The leaves that rows reach.

        Parameters
        ----------
        tree : Tree
            The tree being pruned, or one from `grow`.
        rows : array-like of int or bool, optional
            Indices into `y`, or a mask. The default is all rows.

        Returns
        -------
        ndarray of int
            The node of each row.
        """
        if rows is not None and isinstance(self._x, np.ndarray):
            return tree._core.apply(self._x[self._indices(rows)], 1)
        return tree._core.apply(self._x, 1)[slice(None) if rows is None else self._indices(rows)]

    def _indices(self, rows: Any) -> Array:
        return np.arange(len(self._targets.y), dtype=np.uint32)[np.asarray(rows)]

    @property
    def _has_class_shares(self) -> bool:
        return self._own_loss is None or not overrides(self._own_loss.criterion, Criterion, "leaf_value")

    def _error_counts(self, pruner: "Pruner") -> _core.PruningSet:
        """All rows, for a pruner that counts the errors of each node's commonest class."""
        if not self._has_class_shares:
            raise ValueError(
                f"{pruner!r} counts errors, so it needs leaves that are class shares, but the criterion "
                "has its own leaf_value. Give it a loss and use 'ccp_cv' or 'reduced_error'."
            )
        if self._costs is None:
            return self._pruning_set()
        altered = self._costs.altered_weights(self._targets.y[:, 0], self._weights)
        return replace(self, _weights=altered)._pruning_set()

    def _decreases(self, tree: Tree, rows: Any = None) -> tuple[float, Floats]:
        """`OwnLoss.decreases` on some rows, or on all."""
        assert self._own_loss is not None
        weights = self.sample_weight
        rows = np.arange(len(weights)) if rows is None else self._indices(rows)
        return self._own_loss.decreases(tree, self._x, rows, weights[rows])

    def _pruning_set(self, rows: Any = None) -> _core.PruningSet:
        weights = None if self._weights is None else self._weights * count_scale(self._weights)
        return _core.PruningSet(
            self._x, self._targets.for_engine(weights), None if rows is None else self._indices(rows)
        )


class Pruner(Plugin):
    """Cuts a grown tree back. Define `prune`.

    Attributes
    ----------
    task : {"classification", "regression"} or None
        What it may be used for. None allows both.
    """

    task: Task | None = None

    def prune(self, tree: Tree, context: PruningContext) -> Tree:
        """Chooses the tree to keep.

        Parameters
        ----------
        tree : Tree
            The grown tree.
        context : PruningContext
            The rows to judge it on, and the means to grow other trees.

        Returns
        -------
        Tree
            A tree over the same features and classes, such as `tree.collapse(nodes)`.
        """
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
