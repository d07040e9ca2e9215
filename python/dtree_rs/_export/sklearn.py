"""A model as a real scikit-learn estimator."""

from importlib.util import find_spec
from itertools import cycle, islice
from typing import Any

import narwhals as nw
import numpy as np
import sklearn
from sklearn import ensemble, tree
from sklearn.base import clone
from sklearn.tree._tree import NODE_DTYPE
from sklearn.tree._tree import Tree as ScikitTree

from .._input.column import TIME_KINDS
from .._input.feature import Feature
from .._input.schema import Schema
from .._input.types import Array, Floats
from .._model.model import as_model
from .._model.tree import Tree

_HAS_CATEGORIES = "split_kind" in NODE_DTYPE.names
"""scikit-learn has categorical splits from 1.10."""
_MAX_LEVELS = 256


def to_sklearn(model: Any) -> Any:
    """A fitted scikit-learn tree or forest with the same answers, for SHAP and dtreeviz.

    Parameters
    ----------
    model : estimator or Model
        A fitted tree or forest.

    Returns
    -------
    estimator
        A decision tree from `sklearn.tree`, or a random forest from `sklearn.ensemble`.

    Raises
    ------
    ValueError
        For what scikit-learn cannot express: boosting, costs, dates, multiway splits, fractional missing
        values, splits finer than float32, and categories before its release 1.10 or beyond 256 levels.
    """
    model = as_model(model)
    if model.boosting is not None:
        raise ValueError(
            "to_sklearn converts trees and forests, not boosting; convert one of its estimators_."
        )
    if model.costs is not None:
        raise ValueError("scikit-learn cannot express cost_matrix: it would predict the likeliest class.")
    for index, about in model.schema.special.items():
        if (problem := _inexpressible(about)) is not None:
            name = model.schema.name(index)
            raise ValueError(f"scikit-learn {sklearn.__version__} cannot express the {problem} of {name!r}.")
    task = "Regressor" if model.classes is None else "Classifier"
    params = {"criterion": model.criterion} if model.criterion != "impurity" else {}
    member = getattr(tree, f"DecisionTree{task}")(**params)
    whole = (
        getattr(ensemble, f"RandomForest{task}")(len(model.trees), **params) if model.is_ensemble else member
    )
    vars(whole).update(model._attributes())
    places = _fit_encoder(whole, model.schema)
    members = [clone(member) for _ in model.trees] if model.is_ensemble else [whole]
    for one, source in zip(members, model.trees, strict=True):
        if model.is_ensemble:
            vars(one).update(model._attributes(), is_categorical_=whole.is_categorical_)
            vars(one).pop("feature_names_in_", None)
        one.tree_, one.max_features_ = _convert(source, places), source.n_features
    if model.is_ensemble:
        whole.estimators_, whole.estimator_ = members, member
    return whole


def _inexpressible(about: Feature) -> str | None:
    if about.kind in TIME_KINDS:
        return f"{about.kind} values"
    if about.levels is None:
        return None
    is_mixed = len({type(level) is str for level in about.levels}) != 1
    return "categories" if not _HAS_CATEGORIES or is_mixed or len(about.levels) > _MAX_LEVELS else None


def _fit_encoder(estimator: Any, schema: Schema) -> dict[int, list[int]]:
    """Has scikit-learn learn the levels. Gives, for each such feature, our codes in the order of its own."""
    levels = {index: one.levels for index, one in sorted(schema.special.items()) if one.levels is not None}
    if not levels:
        return {}
    estimator.is_categorical_ = np.isin(np.arange(schema.n_features), list(levels))
    estimator.categorical_features = estimator.is_categorical_
    rows: Any = np.zeros((max(map(len, levels.values())), schema.n_features), object)
    for index, own in levels.items():
        rows[:, index] = list(islice(cycle(own), len(rows)))
    if schema.names is not None and (backend := next(filter(find_spec, ("pandas", "polars")), None)):
        columns = dict(zip(schema.names, rows.T.tolist(), strict=True))
        rows = nw.from_dict(columns, backend=backend).to_native()  # type: ignore[arg-type]
    estimator._preprocess_X(rows, reset=True)
    learned = zip(levels, estimator._categorical_encoder.categories_, strict=True)
    return {index: [schema.feature(index).codes[level] for level in own] for index, own in learned}


def _convert(source: Tree, places: dict[int, list[int]]) -> Any:
    if source._spreads:
        raise ValueError(
            "scikit-learn cannot express C4.5's fractional missing values: it would "
            "answer differently for NaN."
        )
    is_split = source.feature >= 0
    by_levels = np.isin(source.feature, list(places))
    if (source._nodes["n_children"] > 2).any() or (
        source._nodes["unlisted"][np.isnan(source.threshold)] < 0
    ).any():
        raise ValueError("scikit-learn cannot express ID3's branch for each level.")
    nodes = np.zeros(source.node_count, NODE_DTYPE)
    nodes["left_child"], nodes["right_child"] = source.children_left, source.children_right
    for name in ("feature", "impurity", "n_node_samples", "weighted_n_node_samples", "missing_go_to_left"):
        nodes[name] = getattr(source, name)
    nodes["threshold"] = np.where(by_levels, -np.inf, _thresholds(source, is_split & ~by_levels))
    shape = [source.n_features, source.n_classes, source.n_outputs]
    if _HAS_CATEGORIES:
        nodes["split_kind"] = np.where(by_levels, 1, source.split_kind)
        for node in np.flatnonzero(by_levels).tolist():
            left, goes_left = source.conditions(node)[0], np.zeros(_MAX_LEVELS, bool)
            goes_left[: len(places[left.feature])] = (
                np.isin(places[left.feature], list(left.codes)) != left.negated
            )
            nodes["left_cat_bitset"][node] = np.packbits(goes_left, bitorder="little").view("<u4")
        shape.append(
            np.array([len(places.get(index, ())) or -1 for index in range(source.n_features)], np.intp)
        )
    converted = ScikitTree(*shape)
    state = {"max_depth": source.max_depth, "node_count": source.node_count}
    converted.__setstate__(state | {"nodes": nodes, "values": source.value.copy()})
    return converted


def _thresholds(source: Tree, is_numeric: Array) -> Floats:
    """scikit-learn rounds a row to float32. If the training values were wider, the threshold is rounded too,
    so that a row on it still goes left."""
    exact = source.threshold, source.value_below, source.value_above
    with np.errstate(over="ignore"):
        threshold, below, above = (values.astype(np.float32) for values in exact)
    if (blurred := np.flatnonzero(is_numeric & (below >= above))).size:
        name, value = source._schema.name(source.feature[blurred[0]]), float(source.threshold[blurred[0]])
        raise ValueError(
            f"scikit-learn cannot express the split of {name!r} at {value!r}, which is finer than float32."
        )
    was_float32 = (below == source.value_below) & (above == source.value_above)
    return np.where(was_float32, source.threshold, np.where(threshold >= above, below, threshold))
