"""The scores of a tree's subtrees on held-out rows."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from ._model import Model
from ._plugins.pruner import PruningContext
from ._tree import Tree
from ._types import Array, Floats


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
    steps = np.where(alphas > 0, tree._core.steps_at(alphas), -1)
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
