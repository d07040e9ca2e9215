"""How much of the charge for many levels each column of a forest pays.

A forest's trees grow until their leaves are pure. A column that cannot pay is passed over for ever weaker
splits, until its levels have too few rows to pay at all. So one whose levels predict well pays less.
"""

from collections.abc import Iterator

import numpy as np

from .._input.targets import Targets
from .._input.types import Array, Floats
from .copied_rows import charged_features
from .training import Training

_DISCOUNT = 3
"""The share of the charge that is waived, over the share of the variance that the levels predict."""
_LEAST_SHARE = 0.3
_STANDARD_ERRORS = 2
"""What the levels predict counts only beyond this many, so that noise pays in full."""
_LEAST_ROWS = 4
"""Of the median level. Thinner levels are those of an identifier, which new rows may well not share."""
_MOST_CLASSES = 16
"""The most frequent classes of an output stand for all."""


def penalty_shares(training: Training) -> list[float]:
    """For each feature, the share of `category_penalty` that it pays. Empty if none pays at all."""
    charged = charged_features(training.schema)
    if not charged:
        return []
    originals = training.copies.originals
    rows = np.unique(originals) if originals.size else np.arange(len(training.targets.y))
    weights = np.ones(len(rows)) if training.weights is None else training.weights[rows]
    shares = [1.0] * training.schema.n_features
    for feature in charged:
        codes = np.asarray(training.x)[rows, feature]
        levels = np.nan_to_num(codes + 1).astype(np.intp)
        sizes = np.bincount(levels)
        if np.median(sizes[sizes > 0]) >= _LEAST_ROWS:
            correlation = _intraclass_correlation(levels, _deviations(training.targets, rows, weights))
            shares[feature] = max(_LEAST_SHARE, 1 - _DISCOUNT * correlation)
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


def _intraclass_correlation(levels: Array, deviations: Iterator[Floats]) -> float:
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
    # On shuffled targets, the product of each pair has mean 0 and the variance of a row squared.
    standard_error = np.sqrt(2 * ((n_others + 1) / n_others).sum()) / len(levels)
    return max(0.0, float(common / total - _STANDARD_ERRORS * standard_error)) if total else 0.0
