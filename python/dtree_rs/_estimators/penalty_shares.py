"""How much of the charge for many levels each column of a forest pays.

A forest's trees grow until their leaves are pure. A column that cannot pay is passed over for ever weaker
splits, until its levels have too few rows to pay at all. So one whose levels predict well pays less.
"""

from collections.abc import Iterator

import numpy as np

from .._input.targets import Targets
from .._input.types import Array, Floats
from .copied_rows import FREE_LEVELS
from .training import Training

_DISCOUNT = 3
"""The share of the charge that is waived, over the share of the variance that the levels predict."""
_LEAST_SHARE = 0.3
_STANDARD_ERRORS = 2
"""What the levels predict counts only beyond this many, so that noise pays in full."""
_MOST_CLASSES = 16
"""The most frequent classes of an output stand for all."""


def penalty_shares(training: Training) -> list[float]:
    """For each feature, the share of `category_penalty` that it pays. Empty if none pays at all."""
    n_levels = training.schema.n_levels()
    if not any((count or 0) > FREE_LEVELS for count in n_levels):
        return []
    originals = training.copies.originals
    rows = np.unique(originals) if originals.size else np.arange(len(training.targets.y))
    weights = np.ones(len(rows)) if training.weights is None else training.weights[rows]
    shares = [1.0] * len(n_levels)
    for feature, count in enumerate(n_levels):
        if count is not None and count > FREE_LEVELS:
            codes = np.asarray(training.x)[rows, feature]
            levels = np.nan_to_num(codes, nan=count).astype(np.intp)
            predicted = _predicted_variance(levels, _deviations(training.targets, rows, weights))
            shares[feature] = max(_LEAST_SHARE, 1 - _DISCOUNT * predicted)
    return shares


def _deviations(targets: Targets, rows: Array, weights: Floats) -> Iterator[Floats]:
    """Each value, or indicator of a class, less its mean and times the rows' shares of the weight."""
    y, weights = targets.y[rows], weights / weights.sum()
    if targets.classes is None:
        statistics = iter(y.T / (np.abs(y).max() or 1))
    else:
        statistics = (labels == label for labels in y.T for label in _frequent(labels))
    return (weights * (values - weights @ values) for values in statistics)


def _frequent(labels: Array) -> Array:
    return np.argsort(-np.bincount(labels), kind="stable")[:_MOST_CLASSES]


def _predicted_variance(levels: Array, deviations: Iterator[Floats]) -> float:
    """A lower bound on the share of their variance that the rows of a level have in common."""
    n_others = np.bincount(levels) - 1
    has_others = n_others > 0
    n_others = n_others[has_others]
    common = total = 0.0
    for values in deviations:
        squares = np.bincount(levels, values**2)
        # Over all pairs of rows within each level.
        products = np.bincount(levels, values) ** 2 - squares
        common += (products[has_others] / n_others).sum()
        total += squares.sum()
    standard_error = np.sqrt(2 * ((n_others + 1) / n_others).sum()) / len(levels)
    return max(0.0, float(common / total - _STANDARD_ERRORS * standard_error)) if total else 0.0
