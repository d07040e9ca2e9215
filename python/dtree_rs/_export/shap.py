"""SHAP values."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._input.column import TIME_KINDS
from .._input.feature import Feature
from .._input.schema import Schema
from .._input.types import Array, Encoded, Floats
from .._model.display import show_time
from .._model.model import as_model
from .._model.threads import count_threads


@dataclass(eq=False)
class ShapValues:
    """What each feature adds to each row's answer. `shap.Explanation(**vars(result))` feeds shap's plots.

    Attributes
    ----------
    values : ndarray of shape (n_samples, n_features) or (n_samples, n_features, n_values)
        There is a last axis if an answer has several values: one for each class, output or raw score.
    base_values : ndarray of shape (n_samples,) or (n_samples, n_values)
        The mean answer in training. With a row's values it adds up to that row's answer.
    data : ndarray of shape (n_samples, n_features)
        The rows as the model reads them. Levels have their names and times are text. A missing value is
        "(missing)" among those, and NaN among numbers.
    feature_names : list of str
        The name of each feature.
    """

    values: Floats
    base_values: Floats
    data: Array
    feature_names: list[str]


def shap_values(model: Any, X: Any, *, n_jobs: int | None = None) -> ShapValues:
    """Exact path-dependent SHAP values, for any tree, forest or boosted model.

    Trees and forests explain `predict_proba`, or else `predict`. Boosting explains its raw score, before the
    link. A feature that is left out of a coalition follows every branch, by its training weight.

    Parameters
    ----------
    model : estimator or Model
        A fitted model.
    X : array-like, sparse matrix or table
        The rows. Named columns are matched by name, and others by position.
    n_jobs : int, optional
        The number of threads. The default is the estimator's, or else every usable core.

    Returns
    -------
    ShapValues
        Its `values`, `base_values`, `data` and `feature_names` are shaped as in the shap package.

    Examples
    --------
    >>> from dtree_rs import DecisionTreeRegressor
    >>> tree = DecisionTreeRegressor().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 8])
    >>> result = shap_values(tree, [[1, 1]])
    >>> result.base_values.tolist(), result.values.round(9).tolist()
    ([2.0], [[3.0, 3.0]])
    """
    fitted = as_model(model)
    schema, x = fitted.schema, fitted.schema.encode(X)
    start: Any = 0.0
    n_averaged = len(fitted.trees)
    if fitted.boosting is not None:
        # Only the estimator has the scores of another estimator that it started from.
        start, n_averaged = fitted.boosting.start() if fitted is model else model._start(X), 1
    threads = count_threads(getattr(model, "n_jobs", None) if n_jobs is None else n_jobs)
    values, means = fitted._ensemble.shap_values(x, threads)
    values /= n_averaged
    values = values.reshape(*x.shape, len(means))
    base_values = np.tile(means / n_averaged, (x.shape[0], 1)) + start
    if len(means) == 1 and (fitted.classes is None or fitted.boosting is not None):
        values, base_values = values[..., 0], base_values[:, 0]
    names = [schema.name(index) for index in range(schema.n_features)]
    return ShapValues(values, base_values, _as_read(X, x, schema), names)


def _as_read(X: Any, x: Encoded, schema: Schema) -> Array:
    numbers = x.astype(np.float64) if isinstance(x, np.ndarray) else X.toarray().astype(np.float64)
    named = {
        index: about
        for index, about in schema.special.items()
        if about.levels is not None or about.kind in TIME_KINDS
    }
    if not named:
        return numbers
    data = numbers.astype(object)
    for index, about in named.items():
        distinct, places = np.unique(numbers[:, index], return_inverse=True)
        data[:, index] = np.fromiter((_name(value, about) for value in distinct.tolist()), object)[places]
    return data


def _name(value: float, about: Feature) -> Any:
    if np.isnan(value):
        # shap sorts a column's names, which it cannot do with NaN among them.
        return "(missing)" if about.kind == "text" or about.kind in TIME_KINDS else value
    if about.levels is not None:
        if value < 0:
            return "(unknown)"
        value = about.levels[int(value)]
    return show_time(value, about) if about.kind in TIME_KINDS else value
