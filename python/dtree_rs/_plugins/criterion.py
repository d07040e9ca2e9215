"""The interface of split criteria."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from .._input.types import Array, Floats
from .base import Plugin, Task, name_of


class Criterion(Plugin):
    """Scores nodes and splits from sums of per-row statistics. Define `impurity` or `gain`.

    Every method gets a whole batch at once, as a `(batch, k)` array in column-major order that it may
    keep or change. No node in a batch is empty.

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

    def gain(self, parent: Floats, children: tuple[Floats, ...]) -> Array:
        """Each split's score. The default is the decrease in impurity.

        Parameters
        ----------
        parent : ndarray of shape (batch, k)
            The statistics of the node that each split divides.
        children : tuple of ndarray of shape (batch, k)
            The statistics of each branch.

        Returns
        -------
        ndarray of shape (batch,)
            Higher wins, and `-inf` vetoes a split.
        """

        def weight(stats: Floats) -> Array:
            return stats[:, 0] if self.task == "regression" else stats.sum(axis=1)

        return self.impurity(parent) - sum(
            weight(child) * self.impurity(child) for child in children
        ) / weight(parent)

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

    def select(self, gains: Floats, child_weights: Floats) -> int:
        """Picks among the features' best splits at one node.

        Parameters
        ----------
        gains : ndarray of shape (n_splits,)
            The gain of each split, in tie order.
        child_weights : ndarray of shape (n_splits, n_branches)
            The weight of each split's branches, padded with zeros.

        Returns
        -------
        int
            The index of the winner. The default is the first with the highest gain.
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
