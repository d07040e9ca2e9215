"""The interface of split criteria."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, ClassVar

import numpy as np

from .._input.types import Array, Floats
from .base import Plugin, Task, name_of
from .stopping_rule import Node, Split

CHILD_WEIGHTS: ContextVar[tuple[Floats, ...]] = ContextVar("child_weights", default=())
"""The weights of the batch that the engine is having scored, for `super().gain`."""


class Criterion(Plugin):
    """Scores nodes and splits from sums of per-row statistics. Define `impurity` or `gain`.

    Every method gets a whole batch at once, as a `(batch, k)` array in column-major order that it may
    keep or change. No node in a batch is empty. A method gets the optional arguments that it names.

    Attributes
    ----------
    task : {"classification", "regression"} or None
        What it may be used for. None allows both.
    concave : bool
        A promise that `impurity` is a concave function of the class shares alone.
    """

    task: Task | None = None
    concave: bool = False
    _engine_name: ClassVar[str | None] = None
    """Set by each built-in, which the engine runs natively."""

    def row_stats(self, y: Array, side_data: Any) -> Array:
        """What each row adds to its node. The engine applies the weights.

        Parameters
        ----------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            Class indices, or target values.
        side_data : array, table or None
            What `fit` was given under this name.

        Returns
        -------
        ndarray of shape (n_samples, k)
            The default is class indicators, or `[1, y, y²]`.
        """
        if y.dtype.kind in "iu":
            return (y[:, None] == np.arange(y.max() + 1)).astype(np.float64)
        return np.column_stack([np.ones(len(y)), y, y * y])

    def impurity(self, stats: Floats) -> Array:
        """Each node's impurity per unit of weight.

        Parameters
        ----------
        stats : ndarray of shape (batch, k)
            Each node's weighted sums of `row_stats`.

        Returns
        -------
        ndarray of shape (batch,)
            Lower is purer.
        """
        raise NotImplementedError(f"{self!r} has no impurity that sums of row statistics determine.")

    def gain(
        self,
        parent: Floats,
        children: tuple[Floats, ...],
        weights: tuple[Floats, ...] | None = None,
        feature: Array | None = None,
        threshold: Floats | None = None,
    ) -> Array:
        """Each split's score. The default is the decrease in impurity.

        Parameters
        ----------
        parent : ndarray of shape (batch, k)
            The statistics of the node that each split divides.
        children : tuple of ndarray of shape (batch, k)
            The statistics of each branch.
        weights : tuple of ndarray of shape (batch,), optional
            The total weight of each branch.
        feature : ndarray of shape (batch,), optional
            The index of each split's feature.
        threshold : ndarray of shape (batch,), optional
            The midpoint at which each split cuts, or NaN for categories.

        Returns
        -------
        ndarray of shape (batch,)
            Higher wins, and `-inf` vetoes a split.
        """
        weights = CHILD_WEIGHTS.get() if weights is None else weights
        if len(weights) != len(children) or len(weights[0]) != len(parent):
            # These are not the engine's own splits, so the default statistics must tell.
            weights = tuple(one[:, 0] if self.task == "regression" else one.sum(axis=1) for one in children)
        costs = [weight * self.impurity(child) for weight, child in zip(weights, children, strict=True)]
        return self.impurity(parent) - sum(costs) / sum(weights)

    def loss(self, y: Array, value: Floats, side_data: Any = None) -> Array:
        """Each row's loss, by which pruners and scores then judge the tree.

        Parameters
        ----------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
            As for `row_stats`.
        value : ndarray of shape (n_samples, n_values)
            The `leaf_value` that each row reaches.
        side_data : array, table, dict or None, optional
            That of these rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            Lower is better.
        """
        raise NotImplementedError(f"{self!r} defines no loss.")

    def leaf_value(self, stats: Floats) -> Array:
        """Each node's answer.

        Parameters
        ----------
        stats : ndarray of shape (batch, k)
            Each node's weighted sums of `row_stats`.

        Returns
        -------
        ndarray of shape (batch, n_values)
            The default is the class shares, or the mean.
        """
        return (
            stats[:, 1:2] / stats[:, :1]
            if self.task == "regression"
            else stats / stats.sum(axis=1, keepdims=True)
        )

    def select(
        self,
        gains: Floats,
        child_weights: Floats,
        node: Node | None = None,
        splits: list[Split] | None = None,
    ) -> int | None:
        """Picks among the features' best splits at one node.

        Parameters
        ----------
        gains : ndarray of shape (n_splits,)
            The gain of each split, in tie order.
        child_weights : ndarray of shape (n_splits, n_branches)
            The weight of each split's branches, padded with zeros.
        node : Node, optional
            The node, as stopping rules see it.
        splits : list of Split, optional
            The splits, as stopping rules see them.

        Returns
        -------
        int or None
            The index of the winner, or None for a leaf. The default is the first with the highest gain.
        """
        return first_best(gains)


def first_best(scores: Array) -> int:
    """The first score that is tied with the highest."""
    top = scores.max()
    return int(np.argmax(scores >= top - 1e-10 * abs(top)))


class FunctionCriterion(Criterion):
    """A plain function, taken as an impurity."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def impurity(self, stats: Floats) -> Array:
        return self.function(stats)

    def __repr__(self) -> str:
        return name_of(self.function)
