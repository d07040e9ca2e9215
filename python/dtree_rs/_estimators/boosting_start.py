"""The raw scores that the first stage of boosting starts from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils import _safe_indexing

from .. import _core
from .._input import checks
from .._input.table import is_sparse
from .._input.types import Array, Floats
from .._model.model import Boosting
from .._plugins.base import overrides
from .._plugins.loss import Loss
from .objective import Objective
from .training import Training

_EPSILON = np.finfo(float).eps


@dataclass(slots=True)
class Start:
    init: Any
    """The fitted estimator, or "zero"."""
    link: str
    baseline: tuple[float, ...] | None
    """The scores, if they are the same for all rows."""

    def scores(self, X: Any) -> tuple[float, ...] | Floats:
        return self.baseline or _scores_of(self.init, X, self.link)

    def scores_of_kept(self, X: Any, data: Training, n_scores: int) -> Floats:
        """A flat array with the scores of each kept row in turn."""
        scores = np.broadcast_to(self.scores(X), (data.n_rows, n_scores))
        return np.ravel(scores if data.kept is None else scores[data.kept]).astype(np.float64)


def fit_start(init: Any, X: Any, training: Training, rows: Array, objective: Objective) -> Start:
    """Fits `init`, or else the best constant, to some of the kept rows."""
    link, y = objective.link, training.targets.squeezed[rows]
    weights = np.ones(len(rows)) if training.weights is None else training.weights[rows]
    if isinstance(init, str) and init == "zero":
        return Start(init, link, (0.0,) * objective.n_scores)
    if init is not None:
        return Start(_fit_estimator(init, X, training, rows), link, None)
    if objective.native is None and overrides(objective.loss, Loss, "baseline"):
        baseline = objective.adapter(training, rows).baseline(weights)
        answers = Boosting(link, 1, None, ()).answers(np.array([[baseline]]))[0]
        constant = (
            DummyRegressor().fit([[0]], answers) if training.targets.classes is None else _prior(answers)
        )
        return Start(constant, link, (baseline,))
    if training.targets.classes is not None:
        constant = _prior(np.bincount(y, weights, training.targets.n_classes[0]))
    elif objective.has_curvature:
        constant = DummyRegressor().fit(y[:, None], y, None if training.weights is None else weights)
    else:
        level = objective.alpha if objective.native == "quantile" else 0.5
        quantile = _core.middle_quantile(np.asarray(y, np.float64), weights / weights.max(), level)
        constant = DummyRegressor(strategy="quantile", quantile=level).fit([[0]], [quantile])
    return Start(constant, link, tuple(_scores_of(constant, np.zeros((1, 1)), link)[0].tolist()))


def _prior(class_weights: Array) -> Any:
    n_classes = len(class_weights)
    return DummyClassifier().fit(np.zeros((n_classes, 1)), np.arange(n_classes), class_weights)


def _fit_estimator(init: Any, X: Any, training: Training, rows: Array) -> Any:
    method = "predict" if training.targets.classes is None else "predict_proba"
    if not hasattr(init, "fit") or not hasattr(init, method):
        checks.refuse("init", init, "None, 'zero' or an estimator that predicts (probabilities, for classes)")
    if len(rows) < training.n_rows:
        X = _take(X, rows if training.kept is None else training.kept[rows])
    y = training.targets.squeezed[rows]
    classes = training.targets.classes
    if classes is not None and (absent := np.setdiff1d(np.arange(len(classes[0])), y)).size:
        label = classes[0][absent].tolist()[0]
        raise ValueError(f"init cannot learn the class {label!r}, as none of its rows has weight.")
    weights = {}
    if training.weights is not None:
        weights["sample_weight"] = training.weights[rows]
    try:
        return clone(init, safe=False).fit(X, y, **weights)
    except ValueError as error:
        error.add_note("This comes from init." + " It gets the classes as 0, 1, 2 and so on." * bool(classes))
        raise


def _take(X: Any, rows: Array) -> Any:
    if isinstance(X, Mapping):
        return {name: _safe_indexing(column, rows) for name, column in X.items()}
    return X.tocsr()[rows] if is_sparse(X) else _safe_indexing(X, rows)


def _scores_of(init: Any, X: Any, link: str) -> Floats:
    """An estimator's predictions as raw scores."""
    if link in ("identity", "log", "logistic"):
        return _link(np.asarray(init.predict(X), np.float64).reshape(-1, 1), link, init)
    logs = np.log(np.clip(init.predict_proba(X), _EPSILON, 1 - _EPSILON))
    if link == "softmax":
        return logs - logs.mean(axis=1, keepdims=True)
    return (logs[:, 1:] - logs[:, :1]) / (1 if link == "logit" else 2)


def _link(means: Floats, link: str, init: Any) -> Floats:
    if link == "identity":
        return means
    if not (means > 0).all() or (link == "logistic" and not (means < 1).all()):
        source = "The mean of y" if isinstance(init, DummyRegressor) else "Every prediction of init"
        domain = "positive" if link == "log" else "between 0 and 1"
        raise ValueError(f"{source} must be {domain}, for the link of this loss.")
    return np.log(means if link == "log" else means / (1 - means))
