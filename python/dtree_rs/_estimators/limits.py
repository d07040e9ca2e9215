"""From an estimator's parameters to the engine's settings."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .._input import checks
from .._input.alignment import in_column_order
from .._input.schema import Schema
from .._model.threads import count_threads
from .settings import Settings
from .training import Training

_SMALL_FIT = 25_000
"""Cells below which a fit stays on one thread, so that the cores need not be counted."""


def common_settings(estimator: Any, training: Training) -> Settings:
    n_rows, n_features = training.x.shape
    small = (
        estimator.n_jobs is None
        and n_rows * n_features * checks.whole("n_estimators", getattr(estimator, "n_estimators", 1), 1)
        < _SMALL_FIT
    )
    seed = estimator.random_state
    if not (
        seed is None
        or isinstance(seed, np.random.RandomState)
        or (checks.is_whole(seed) and 0 <= seed < 2**32)
    ):
        checks.refuse("random_state", seed, "None, an integer in [0, 2**32) or a RandomState")
    if not isinstance(estimator.verbose, np.bool_):
        checks.whole("verbose", estimator.verbose, 0)
    return Settings(
        max_depth=checks.optional_whole("max_depth", estimator.max_depth, 1),
        max_bins=checks.optional_whole("max_bins", getattr(estimator, "max_bins", None), 2),
        threads=1 if small else count_threads(estimator.n_jobs),
    )


def cart_settings(estimator: Any, training: Training, random_cuts: bool) -> Settings:
    settings, (n_rows, n_features) = common_settings(estimator, training), training.x.shape
    settings.min_samples_split = checks.count_or_share(
        "min_samples_split", estimator.min_samples_split, 2, n_rows, "(]"
    )
    settings.min_samples_leaf = checks.count_or_share(
        "min_samples_leaf", estimator.min_samples_leaf, 1, n_rows, "()"
    )
    settings.min_weight_fraction_leaf = checks.real(
        "min_weight_fraction_leaf", estimator.min_weight_fraction_leaf, 0, 0.5, "[]"
    )
    settings.min_impurity_decrease = checks.real("min_impurity_decrease", estimator.min_impurity_decrease)
    settings.max_leaf_nodes = checks.optional_whole("max_leaf_nodes", estimator.max_leaf_nodes, 2)
    settings.max_features = _max_features(estimator.max_features, n_features)
    settings.monotonic = _monotonic(getattr(estimator, "monotonic_cst", None), training)
    settings.category_penalty = checks.real("category_penalty", estimator.category_penalty)
    if settings.category_penalty:
        settings.category_penalty *= training.copies.design_effect
    settings.random_cuts = random_cuts
    return settings


def draw_seeds(random_state: Any, count: int) -> list[int]:
    return check_random_state(random_state).randint(np.iinfo(np.int32).max, size=count).tolist()


def _max_features(value: Any, n_features: int) -> int:
    if value is None:
        return n_features
    if isinstance(value, str):
        size = math.sqrt if checks.choice("max_features", value, ("sqrt", "log2")) == "sqrt" else math.log2
        return max(1, int(size(n_features)))
    if checks.is_whole(value):
        return checks.whole("max_features", value, 1)
    return max(1, int(checks.real("max_features", value, 0, 1, "(]") * n_features))


def _monotonic(value: Any, training: Training) -> list[int]:
    if value is None:
        return []
    schema = training.schema
    value = in_column_order("monotonic_cst", value, schema.names, 0)
    if isinstance(value, Mapping):
        value = _signs_by_column(value, schema)
    if training.targets.y.shape[1] > 1:
        raise ValueError("Monotonicity constraints are not supported with multiple outputs.")
    if max(training.targets.n_classes, default=0) > 2:
        raise ValueError("Monotonicity constraints are not supported with multiclass classification.")
    signs = np.asarray(value)
    if signs.shape != (schema.n_features,):
        shape = len(signs) if signs.ndim == 1 else signs.shape
        raise ValueError(
            f"monotonic_cst has shape {shape} but the input data X has {schema.n_features} features."
        )
    if not np.isin(signs, (-1, 0, 1)).all():
        raise ValueError(f"monotonic_cst must be None or an array-like of -1, 0 or 1, but got {value!r}.")
    if training.adapter is not None and training.adapter.has_values:
        raise ValueError(
            f"Monotonicity constraints need the default leaf_value, which {training.adapter.name} replaces."
        )
    if unordered := [
        index for index in np.flatnonzero(signs).tolist() if schema.feature(index).is_categorical
    ]:
        raise ValueError(
            f"monotonic_cst constrains {schema.name(unordered[0])!r}, whose categories have no order."
        )
    return signs.astype(int).tolist() if signs.any() else []


def _signs_by_column(signs: Mapping[Any, Any], schema: Schema) -> list[Any]:
    """A key is a column's name, or else its index."""
    places = {name: index for index, name in enumerate(schema.names or ())}
    by_index = [0] * schema.n_features
    for key, sign in signs.items():
        if str(key) not in places and not (checks.is_whole(key) and 0 <= key < schema.n_features):
            raise ValueError(f"monotonic_cst names {str(key)!r}, which is not a column of X.")
        by_index[places.get(str(key), key)] = sign
    return by_index
