"""Finds rows that are copies of others, as oversampling or a join leaves them.

Copies make every level of an identifier look like a group of rows that agree. So what a column with many
levels must show is judged as if each row came once.
"""

from dataclasses import dataclass

import numpy as np

from .. import _core
from .._input.schema import Schema
from .._input.types import Array, Encoded

FREE_LEVELS = 10
"""The engine charges columns with more levels than this."""
_BY_CHANCE = 0.05
"""Equal rows are no copies if chance explains this share of them, nor if their targets differ this often,
relative to those of any two rows."""
_N_COMMON_ROWS = 10
"""The most frequent rows, such as one of all zeros, say nothing about the others."""


@dataclass(frozen=True)
class Copies:
    originals: Array
    """For each row, the first row with the same features and targets. Empty if no row is a copy."""
    design_effect: float
    """By what factor the copies raise the gain that a split finds by chance."""


NO_COPIES = Copies(np.zeros(0, np.uint32), 1.0)


def charged_features(schema: Schema) -> list[int]:
    return [feature for feature, n_levels in enumerate(schema.n_levels()) if (n_levels or 0) > FREE_LEVELS]


def find_copies(x: Encoded, y: Array, schema: Schema) -> Copies:
    charged = charged_features(schema)
    if not charged:
        return NO_COPIES
    of_others = _core.row_hashes(x, sorted(set(range(schema.n_features)).difference(charged)))
    of_charged = _core.row_hashes(x, charged)
    of_features = of_others + of_charged * np.uint64(3)
    distinct, counts = np.unique(of_features, return_counts=True)
    if np.count_nonzero(counts > 1) <= _N_COMMON_ROWS:
        return NO_COPIES
    is_judged = ~np.isin(of_features, distinct[np.argsort(counts, kind="stable")[-_N_COMMON_ROWS:]])
    n_judged = int(np.count_nonzero(is_judged))
    of_targets = _core.row_hashes(y.astype(np.float64), list(range(y.shape[1])))
    of_rows = of_features + of_targets * np.uint64(5)

    def share_equal(hashes: Array) -> float:
        """Of all pairs of judged rows."""
        sizes = np.unique(hashes[is_judged], return_counts=True)[1].astype(np.float64)
        return float((sizes * (sizes - 1)).sum()) / (n_judged * (n_judged - 1))

    equal_features, equal_rows = share_equal(of_features), share_equal(of_rows)
    are_by_chance = share_equal(of_others) * share_equal(of_charged) > _BY_CHANCE * equal_features
    targets_differ = 1 - equal_rows / equal_features > _BY_CHANCE * (1 - share_equal(of_targets))
    if are_by_chance or targets_differ:
        return NO_COPIES
    _, firsts, groups = np.unique(of_rows, return_index=True, return_inverse=True)
    return Copies(firsts[groups].astype(np.uint32), 1 + equal_rows * (n_judged - 1))
