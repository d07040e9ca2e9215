"""The scores of a tree's subtrees on held-out rows."""

import re
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from .._input.types import Array, Floats
from .._model.costs import pruned_at, pruning_core
from .._model.model import Model
from .._model.tree import Tree
from .._plugins.pruner import PruningContext

_LOSSES = {
    "neg_brier_score": "brier",
    "neg_log_loss": "log_loss",
    "neg_mean_squared_error": "squared_error",
    "neg_mean_absolute_error": "absolute_error",
    "neg_mean_poisson_deviance": "poisson",
}
"""Scorers that are the negative of one of the engine's losses."""
_BY_CLASS = re.compile(r"(precision|recall|f1|jaccard)(?:_(macro|weighted))?")


def scores_by_alpha(tree: Tree, alphas: Floats, context: PruningContext, rows: Array, scoring: Any) -> Floats:
    """The score on these rows of the tree pruned at each alpha."""
    if scoring is None and context._own_loss is not None:
        return -own_losses_by_alpha(tree, alphas, context, rows)
    if scoring is None:
        own = context._criterion if context._criterion in _LOSSES.values() else "squared_error"
        loss = "brier" if context.task == "classification" else own
        return -context._pruning_set(rows).score_by_alpha(tree._core, loss, alphas)
    scores = _in_one_pass(tree, alphas, context, rows, scoring) if isinstance(scoring, str) else None
    return _by_scorer(tree, alphas, context, rows, scoring) if scores is None else scores


def own_losses_by_alpha(tree: Tree, alphas: Floats, context: PruningContext, rows: Array | None) -> Floats:
    """The criterion's own mean loss on some rows, or on all, of the tree pruned at each alpha."""
    at_root, decreases = context._decreases(tree, rows)
    # Place `s` holds what the splits that subtree `s` has first lost take off the loss.
    core = pruning_core(tree, context._costs)
    lost = np.append(np.bincount(core.last_steps(), decreases), 0.0)
    first_kept = np.where(alphas > 0, core.steps_at(alphas).astype(np.intp) + 1, 0)
    return at_root - np.cumsum(lost[::-1])[::-1][first_kept]


def _in_one_pass(
    tree: Tree, alphas: Floats, context: PruningContext, rows: Array, name: str
) -> Floats | None:
    """What scikit-learn's scorer of this name gives, if the engine can give it for all alphas at once."""

    def measure(what: str) -> Floats:
        return context._pruning_set(rows).score_by_alpha(pruning_core(tree, context._costs), what, alphas)

    classes, is_single = context._targets.classes, context._targets.y.shape[1] == 1
    if name in _LOSSES and (is_single or classes is None):
        return -measure(_LOSSES[name])
    if not is_single:
        return None
    y, weights = context._targets.y[rows, 0], context.sample_weight[rows]
    if classes is None:
        if name == "neg_root_mean_squared_error":
            return -np.sqrt(measure("squared_error"))
        if name == "r2" and np.ptp(y) > 0:
            variance = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
            return 1 - measure("squared_error") / variance
        return None
    if name == "roc_auc" and len(classes[0]) == 2:
        return measure("auc")
    if context._costs is not None:
        # The engine's other measures are of the likeliest class.
        return None
    if name == "accuracy":
        return 1 - measure("error_rate")
    if name != "balanced_accuracy" and not _BY_CLASS.fullmatch(name):
        return None
    actual = np.bincount(y, weights, len(classes[0])) / weights.sum()
    return _by_class(name, measure("predictions").reshape(len(alphas), -1, 2), actual, classes[0].tolist())


def _by_class(name: str, predictions: Floats, actual: Floats, labels: list[Any]) -> Floats | None:
    """Scores from each class's share of wrong and of right predictions, and its `actual` share."""
    wrong, right = np.where(predictions > 1e-13, predictions, 0).transpose(2, 0, 1)
    score, _, average = name.partition("_")
    divisor = {
        "precision": right + wrong,
        "f1": (right + wrong + actual) / 2,
        "jaccard": wrong + actual,
    }.get(score, actual)
    scores = right / np.where(divisor > 0, divisor, 1)
    if name == "balanced_accuracy":
        return scores[:, actual > 0].mean(axis=1)
    if average == "macro":
        return scores.sum(axis=1) / np.count_nonzero(actual + wrong, axis=1)
    if average == "weighted":
        return scores @ actual
    return scores[:, labels.index(1)] if len(labels) == 2 and 1 in labels else None


def _by_scorer(tree: Tree, alphas: Floats, context: PruningContext, rows: Array, scoring: Any) -> Floats:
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
    core = pruning_core(tree, context._costs)
    own = core.weakest_links()[0]
    steps = np.where(alphas > 0, core.steps_at(alphas).astype(np.intp), -1)
    scores = np.empty(len(alphas))
    for step in np.unique(steps).tolist():
        pruned = pruned_at(tree, own[step], context._costs) if step >= 0 else tree
        estimator = kind(Model(tree._schema, classes, (pruned,), "", costs=context._costs), context._x)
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
