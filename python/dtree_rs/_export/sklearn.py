"""A model as a real scikit-learn estimator."""

from typing import Any

import numpy as np
from sklearn import ensemble, tree
from sklearn.tree._tree import NODE_DTYPE
from sklearn.tree._tree import Tree as ScikitTree

from .._model import Model
from .._tree import Tree
from .view import as_model


def to_sklearn(model: Any) -> Any:
    """A fitted scikit-learn tree or forest with the same answers on float32 input, for SHAP and dtreeviz.

    Raises `ValueError` for what scikit-learn cannot express: categories, dates, fractional missing
    values, and splits finer than float32.
    """
    model = as_model(model)
    if model.boosting is not None:
        raise ValueError(
            "to_sklearn converts trees and forests, not boosting; convert one of its estimators_."
        )
    for index, about in model.schema.special.items():
        if about.levels is not None or about.kind != "boolean":
            what = "categories" if about.levels is not None else f"{about.kind} values"
            raise ValueError(f"scikit-learn cannot express the {what} of {model.schema.name(index)!r}.")
    task = "Regressor" if model.classes is None else "Classifier"
    criterion = {"criterion": model.criterion} if model.criterion != "impurity" else {}
    members = [
        _fitted(getattr(tree, f"DecisionTree{task}")(**criterion), model, named=not model.is_ensemble)
        for _ in model.trees
    ]
    for member, source in zip(members, model.trees, strict=True):
        member.tree_, member.max_features_ = _convert(source), source.n_features
    if not model.is_ensemble:
        return members[0]
    forest = _fitted(getattr(ensemble, f"RandomForest{task}")(len(members), **criterion), model, named=True)
    forest.estimators_, forest.estimator_ = members, type(members[0])()
    return forest


def _fitted(estimator: Any, model: Model, named: bool) -> Any:
    vars(estimator).update(model._attributes())
    if not named:
        vars(estimator).pop("feature_names_in_", None)
    return estimator


def _convert(source: Tree) -> Any:
    if source._spreads:
        raise ValueError(
            "scikit-learn cannot express C4.5's fractional missing values: it would "
            "answer differently for NaN."
        )
    with np.errstate(over="ignore"):
        below, above = (side.astype(np.float32) for side in (source.value_below, source.value_above))
    if (blurred := np.flatnonzero((below > source.threshold) | (above <= source.threshold))).size:
        name, threshold = source._schema.name(source.feature[blurred[0]]), float(source.threshold[blurred[0]])
        raise ValueError(
            f"scikit-learn cannot express the split of {name!r} at {threshold!r}, "
            "which is finer than float32."
        )
    nodes = np.zeros(source.node_count, NODE_DTYPE)
    for field in NODE_DTYPE.names:
        nodes[field] = getattr(
            source, {"left_child": "children_left", "right_child": "children_right"}.get(field, field)
        )
    converted = ScikitTree(source.n_features, source.n_classes, source.n_outputs)
    converted.__setstate__(
        {
            "max_depth": source.max_depth,
            "node_count": source.node_count,
            "nodes": nodes,
            "values": source.value.copy(),
        }
    )
    return converted
