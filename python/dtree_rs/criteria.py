"""The built-in criteria.

The engine runs each natively. The methods here state the same formulas in NumPy, for plugins to call
or extend; a subclass that overrides any of them is run as a plugin.
"""

from typing import Any

import numpy as np

from ._input.types import Array, Floats
from ._plugins.criterion import Criterion, first_best

__all__ = ["AbsoluteError", "Entropy", "GainRatio", "Gini", "Poisson", "SquaredError"]


def _shares(stats: Floats) -> Floats:
    return stats / stats.sum(axis=1, keepdims=True)


def _x_log_x(x: Floats) -> Floats:
    return x * np.log(np.where(x > 0, x, 1))


class Gini(Criterion):
    """The chance that two rows drawn from a node differ in class."""

    _engine_name = "gini"
    task = "classification"
    concave = True

    def impurity(self, stats: Floats) -> Array:
        shares = _shares(stats)
        return (shares * (1 - shares)).sum(axis=1)


class Entropy(Criterion):
    """Shannon entropy in bits, whose decrease is the information gain."""

    _engine_name = "entropy"
    task = "classification"
    concave = True

    def impurity(self, stats: Floats) -> Array:
        return 0.0 - _x_log_x(_shares(stats)).sum(axis=1) / np.log(2)


class GainRatio(Entropy):
    """Each feature's cut is chosen by gain; the ratio then picks among features of at least average gain."""

    _engine_name = "gain_ratio"

    def select(self, gains: Floats, child_weights: Floats) -> int:  # type: ignore[override]
        """Picks the highest ratio among the splits of at least average gain.

        Parameters
        ----------
        gains : ndarray of shape (n_splits,)
            The gain of each split, in tie order.
        child_weights : ndarray of shape (n_splits, n_branches)
            The weight of each split's branches, padded with zeros.

        Returns
        -------
        int
            The index of the winner.
        """
        eligible = gains >= gains.mean() - 1e-10 * abs(gains.mean()) - 1e-14
        ratios = np.where(gains > 1e-14, gains, 0) / Entropy().impurity(child_weights)
        return first_best(np.where(eligible, ratios, -np.inf))


class SquaredError(Criterion):
    """The variance of the target, from the statistics `[1, y, y²]`."""

    _engine_name = "squared_error"
    task = "regression"

    def impurity(self, stats: Floats) -> Array:
        return np.maximum(stats[:, 2] / stats[:, 0] - (stats[:, 1] / stats[:, 0]) ** 2, 0)


class AbsoluteError(Criterion):
    """The mean distance from the median. No sums determine it, so it cannot be extended."""

    _engine_name = "absolute_error"
    task = "regression"


class Poisson(Criterion):
    """Half the Poisson deviance, from the statistics `[1, y, y log y]`."""

    _engine_name = "poisson"
    task = "regression"

    def row_stats(self, y: Array, side_data: Any) -> Array:
        return np.column_stack([np.ones(len(y)), y, _x_log_x(y)])

    def impurity(self, stats: Floats) -> Array:
        mean = stats[:, 1] / stats[:, 0]
        return np.where(mean > 0, stats[:, 2] / stats[:, 0] - _x_log_x(mean), np.inf)
