"""Folds and hold-outs, and the scores of subtrees on them."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state

from . import _checks
from ._input.targets import Targets
from ._model import Model
from ._plugins.pruner import PruningContext
from ._tree import Tree
from ._types import Array, Floats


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
    if _checks.is_whole(cv):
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


def scores_by_alpha(tree: Tree, alphas: Floats, context: PruningContext, rows: Array, scoring: Any) -> Floats:
    """The score on these rows of the tree pruned at each alpha."""
    if scoring is None:
        return (context.task == "classification") - context._evidence(rows).losses_by_alpha(
            tree._core, alphas
        )
    from sklearn.metrics import get_scorer

    scorer, classes = get_scorer(scoring), context._targets.classes
    kind = _HeldOutRegressor if classes is None else _HeldOutClassifier
    y = context.y[rows]
    if classes is not None:
        y = np.squeeze(
            np.column_stack([one[y.reshape(len(y), -1)[:, at]] for at, one in enumerate(classes)]),
            axis=1 if y.ndim == 1 else (),
        )
    weights = {} if context._weights is None else {"sample_weight": context._weights[rows]}
    own = tree._core.weakest_links()[0]
    steps = np.where(alphas > 0, np.searchsorted(own, alphas * (1 + 5e-11), side="right") - 1, -1)
    scores = np.empty(len(alphas))
    for step in np.unique(steps).tolist():
        pruned = tree._with(tree._core.prune_at(own[step])) if step >= 0 else tree
        estimator = kind(Model(tree._schema, classes, (pruned,), ""), context._x)
        scores[steps == step] = scorer(estimator, np.asarray(rows)[:, None], y, **weights)
    return scores


class _HeldOut(BaseEstimator):
    """A subtree as scorers expect it. Its X is a column of row numbers into the encoded features."""

    def __init__(self, model: Model, x: Any) -> None:
        self.model, self.x = model, x

    def _answer(self, method: Any, rows: Array) -> Any:
        if isinstance(self.x, np.ndarray):
            return method(self.x[rows[:, 0]], 1)
        answer = method(self.x, 1)
        return [one[rows[:, 0]] for one in answer] if isinstance(answer, list) else answer[rows[:, 0]]

    def predict(self, X: Array) -> Array:
        return self._answer(self.model._predict, X)


class _HeldOutRegressor(RegressorMixin, _HeldOut):
    pass


class _HeldOutClassifier(ClassifierMixin, _HeldOut):
    @property
    def classes_(self) -> Any:
        classes = list(self.model.classes or ())
        return classes[0] if len(classes) == 1 else classes

    def predict_proba(self, X: Array) -> Any:
        return self._answer(self.model._predict_proba, X)
