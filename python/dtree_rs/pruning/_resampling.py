"""Folds and hold-outs."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .._input import checks
from .._input.targets import Targets
from .._input.types import Array
from .._plugins.pruner import PruningContext


def _dealing_order(targets: Targets, random_state: Any) -> Array:
    """The rows shuffled and then grouped by class, so that dealing them out in turn stratifies."""
    if len(targets.y) < 2:
        raise ValueError("Holding out rows needs at least 2 samples, but there is only 1 sample.")
    order = check_random_state(random_state).permutation(len(targets.y))
    return order if targets.classes is None else order[np.argsort(targets.y[order, 0], kind="stable")]


def hold_out(fraction: float, targets: Targets, random_state: Any) -> tuple[Array, Array]:
    """Training and held-out rows. Every class keeps a training row, and both parts have rows."""
    order = _dealing_order(targets, random_state)
    held = np.diff(np.floor(np.arange(len(order) + 1) * fraction)) > 0
    if targets.classes is not None:
        held[np.unique(targets.y[order, 0], return_index=True)[1]] = False
    held[-1] |= not held.any()
    return np.sort(order[~held]), np.sort(order[held])


def folds(cv: Any, context: PruningContext) -> list[tuple[Array, Array]]:
    if checks.is_whole(cv):
        order = _dealing_order(context._targets, context.random_state)
        fold = np.argsort(order) % cv
        return [
            (np.flatnonzero(fold != one), np.flatnonzero(fold == one)) for one in range(min(cv, len(order)))
        ]
    from sklearn.model_selection import check_cv

    # A splitter numbers the rows as the user does, those of weight zero included.
    n_rows, kept = context._given or (len(context.y), np.arange(len(context.y)))
    y, places = np.zeros((n_rows, *context.y.shape[1:]), context.y.dtype), np.full(n_rows, -1)
    y[kept], places[kept] = context.y, range(len(kept))
    both = [(places[train], places[test]) for train, test in check_cv(cv).split(np.empty((n_rows, 0)), y)]
    splits = [(train[train >= 0], test[test >= 0]) for train, test in both if (test >= 0).any()]
    if not splits:
        raise ValueError(f"cv={cv!r} gave no folds.")
    return splits
