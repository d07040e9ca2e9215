"""What every estimator shares: its fitted state, and prediction through its `Model`."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score

from .._input.alignment import warn_if_misaligned
from .._input.targets import columns_of, match_classes
from .._input.types import Array, Encoded, Floats
from .._input.weights import read_weights
from .._model.model import Model
from .new_rows import NewRows

_AS_BEFORE = {
    "category_penalty": 0.0,
    "lookahead": 0,
    "cost_matrix": None,
    "monotonic_cst": None,
    "interaction_cst": None,
    "class_weight": None,
}
"""Parameters that a pickle may lack, each with the value that gives the results of its release."""


class Estimator(BaseEstimator):
    _task: ClassVar[str]
    _multi_output: ClassVar[bool] = True
    model_: Model
    n_features_in_: int
    feature_names_in_: Array
    is_categorical_: Array | None
    n_outputs_: int
    n_jobs: int | None

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Stores a constructor's arguments unchanged, as scikit-learn requires."""
        self.__dict__.update((name, value) for name, value in arguments.items() if name != "self")

    def __setstate__(self, state: dict[str, Any]) -> None:
        added = {name: _AS_BEFORE[name] for name in self._get_param_names() if name in _AS_BEFORE}
        fitted = state["model_"]._attributes() if "model_" in state else {}
        super().__setstate__(added | fitted | state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.target_tags.multi_output = self._multi_output
        if tags.classifier_tags is not None:
            tags.classifier_tags.multi_label = self._multi_output
        return tags

    def _fitted(self) -> Model:
        try:
            return self.model_
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            ) from None

    def _encode(self, X: Any) -> Encoded:
        return self._fitted().schema.encode(X, type(self).__name__)

    def _set_fitted(self, model: Model, **attributes: Any) -> None:
        """Replaces the whole fitted state. Nothing that can fail comes after this in a fit."""
        attributes.update(model._attributes(), model_=model)
        state = self.__dict__
        stale = [name for name in state if name.endswith("_") and name[0] != "_" and name not in attributes]
        state.update(attributes)
        for name in stale:
            del state[name]

    @property
    def feature_importances_(self) -> Array:
        """Each feature's share of the total gain."""
        return self._fitted()._importances()

    def predict(self, X: Any) -> Array:
        """Each row's class or predicted value.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            Labels as they were given in training, or numbers.
        """
        x = self._encode(X)
        return self.model_._predict(x, self.n_jobs)


class Classifier(ClassifierMixin, Estimator):
    _task = "classification"
    # Several outputs give a list or an array. `Any` admits those without making every caller narrow the type.
    classes_: Array | Any
    n_classes_: int | Any

    def predict_proba(self, X: Any) -> Floats | Any:
        """Each row's class probabilities.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.

        Returns
        -------
        ndarray of shape (n_samples, n_classes), or list of these
            A column for each class, in the order of `classes_`; a list if there are several outputs.
        """
        x = self._encode(X)
        return self.model_._predict_proba(x, self.n_jobs)

    def predict_log_proba(self, X: Any) -> Floats | Any:
        """The natural logarithm of `predict_proba`.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.

        Returns
        -------
        ndarray of shape (n_samples, n_classes), or list of these
            A column for each class, in the order of `classes_`; a list if there are several outputs.
        """
        proba = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return [np.log(one) for one in proba] if isinstance(proba, list) else np.log(proba)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows whose every output is predicted right.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Each row's label or target value.
        sample_weight : array-like of shape (n_samples,), optional
            Each row's weight. A row of weight zero is left out.

        Returns
        -------
        float
            The weighted accuracy, from 0 to 1.
        """
        warn_if_misaligned(X, y=y, sample_weight=sample_weight)
        predicted = self.predict(X)
        if predicted.dtype.kind in "biufU" and predicted.ndim == 1:
            return float(accuracy_score(y, predicted, sample_weight=sample_weight))
        # scikit-learn's metrics refuse most other labels.
        classes = self.model_.classes or ()
        truth, is_known = match_classes(columns_of(y, len(predicted)), classes, allow_none=True)
        answers, _ = match_classes(columns_of(predicted, len(predicted)), classes)
        is_right = is_known & (truth.y == answers.y).all(axis=1)
        return float(np.average(is_right, weights=read_weights(sample_weight, len(predicted))))


class Regressor(RegressorMixin, Estimator):
    _task = "regression"
    __metadata_request__score: ClassVar[dict[str, Any]] = {"side_data": False}

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, side_data: Any = None) -> float:
        """The R² of the predictions or, where they have another width than y, the criterion's negative loss.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Each row's label or target value.
        sample_weight : array-like of shape (n_samples,), optional
            Each row's weight. A row of weight zero is left out.
        side_data : array-like, table or dict of columns, optional
            One row for each row of X, for the criterion's `loss`.

        Returns
        -------
        float
            R² is 1 for exact predictions, and 0 for ones no better than the mean. Outputs are averaged.
        """
        model = self._fitted()
        if model.has_own_values:
            rows = NewRows.read(self, X, y, sample_weight, side_data)
            values = model._predict(rows.x, self.n_jobs).reshape(rows.x.shape[0], -1)
            if rows.own_loss is not None and values.shape != rows.targets.y.shape:
                rows.own_loss.require("score")
                losses = rows.own_loss.of_rows(rows.kept, values[rows.kept])
                return -float(
                    np.average(losses, weights=None if rows.weights is None else rows.weights[rows.kept])
                )
        warn_if_misaligned(X, y=y, sample_weight=sample_weight)
        return super().score(X, y, sample_weight)
