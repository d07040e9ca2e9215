"""A forest's predictions and score on the rows that each tree did not draw."""

import inspect
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._input.types import Array, Floats
from .._model.model import Model
from .training import Training


def out_of_bag(model: Model, training: Training, counts: Iterable[Floats], scorer: Any) -> dict[str, Any]:
    """The fitted attributes. `counts` gives, for each tree, how often it drew each row."""
    n_rows, own_loss = training.x.shape[0], None if callable(scorer) else training.own_loss
    sums, votes = np.zeros((n_rows, model.trees[0]._core.width)), np.zeros((n_rows, 1))
    for tree, drawn in zip(model.trees, counts, strict=True):
        unseen = (drawn == 0)[:, None]
        sums += unseen * tree._core.predict(training.x, 1).reshape(sums.shape)
        votes += unseen
    scored = votes[:, 0] > 0
    values = np.full((training.n_rows, sums.shape[1]), np.nan)
    rows = np.flatnonzero(scored) if training.kept is None else training.kept[scored]
    values[rows] = sums[scored] / votes[scored]

    attributes: dict[str, Any] = {"oob_score_": np.nan}
    if model.classes is None:
        attributes["oob_prediction_"] = model._answers(values)
    else:
        blocks = model._by_output(values)
        stacked = np.dstack(blocks) if len({block.shape for block in blocks}) == 1 else blocks
        attributes["oob_decision_function_"] = values if len(blocks) == 1 else stacked
    if _is_biased(training, scored):
        warnings.warn(
            "oob_score_ is NaN. Rows are drawn in proportion to their sample and class weights, so the heavy "
            "ones are in nearly every tree's sample and are never out of bag. Use cross-validation, or "
            "class_weight='balanced_subsample'.",
            stacklevel=3,
        )
        return attributes
    if not scored.all():
        warnings.warn(
            "Some inputs do not have OOB scores, and are left out of oob_score_. Use more trees.",
            stacklevel=3,
        )
    if scored.any() and own_loss is not None:
        losses = own_loss.of_rows(np.flatnonzero(scored), values[rows])
        weights = None if training.sample_weights is None else training.sample_weights[scored]
        attributes["oob_score_"] = -float(np.average(losses, weights=weights))
    elif scored.any():
        attributes["oob_score_"] = _score(model, training, scored, model._answers(values[rows]), scorer)
    return attributes


def _is_biased(training: Training, scored: Array) -> bool:
    """Whether most rows have a score, while most of the weight, or of some class, has none."""
    if training.weights is None or scored.mean() <= 0.5:
        return False
    weights = np.ones(len(scored)) if training.sample_weights is None else training.sample_weights
    groups = np.zeros((1, len(scored)), np.intp) if training.targets.classes is None else training.targets.y.T
    return any((2 * np.bincount(one, weights * scored) < np.bincount(one, weights)).any() for one in groups)


def _score(model: Model, training: Training, scored: Array, predicted: Array, scorer: Any) -> Any:
    """The score from the user's own labels and sample weights."""
    from sklearn.metrics import r2_score

    truth = training.targets.squeezed[scored]
    if model.classes is not None:
        truth = model._labels(list(training.targets.y[scored].T))
    if not callable(scorer):
        scorer = r2_score if model.classes is None else _share_right
    if training.sample_weights is not None and "sample_weight" in inspect.signature(scorer).parameters:
        return scorer(truth, predicted, sample_weight=training.sample_weights[scored])
    return scorer(truth, predicted)


def _share_right(truth: Array, predicted: Array, sample_weight: Floats | None = None) -> float:
    is_right = (truth == predicted).reshape(len(truth), -1).all(axis=1)
    return float(np.average(is_right, weights=sample_weight))
