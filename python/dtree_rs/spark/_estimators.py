"""The `pyspark.ml` estimators."""

from dataclasses import replace
from typing import Any

import numpy as np
from pyspark.ml import Estimator
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsReader, DefaultParamsWritable, MLWriter
from pyspark.sql import Column, DataFrame, types

from .._builtins import as_criterion
from .._estimators.category_penalty import warn_if_unsplit
from .._estimators.settings import Settings
from .._input import checks
from .._model.model import Model
from .._model.tree import Tree
from .._plugins.base import named_arguments, overrides
from .._plugins.criterion import Criterion
from .._plugins.scoring import impurity_name, native_name
from ._blocks import Job
from ._growth import grow
from ._metadata import declared_classes, nominal_features
from ._models import DecisionTreeClassificationModel, DecisionTreeRegressionModel, TreeModel
from ._params import ClassifierParams, RegressorParams, set_saved_params
from ._rows import Reader, feature_columns, field_of, named
from ._survey import MAX_BINS, survey


def _number(dataset: DataFrame, name: str) -> Column:
    kind = field_of(dataset, name).dataType
    if not isinstance(kind, types.NumericType | types.BooleanType):
        raise ValueError(
            f"Column {name!r} must hold numbers, not {kind.simpleString()}. "
            "StringIndexer makes labels of text."
        )
    return named(name).cast("double")


def _merge_same_class(tree: Tree) -> Tree:
    """Collapses every subtree whose leaves all predict one class."""
    answers, mixed = tree._values.argmax(axis=1), -1
    for node in np.flatnonzero(tree.feature >= 0)[::-1]:
        left, right = answers[tree.children_left[node]], answers[tree.children_right[node]]
        answers[node] = left if left == right else mixed
    return tree.collapse(np.flatnonzero(answers != mixed))


class _Reader(DefaultParamsReader[Any]):
    def load(self, path: str) -> Any:
        estimator = super().load(path)
        set_saved_params(estimator, self.loadMetadata(path, self.sparkSession))
        return estimator


class _Tree(Estimator[TreeModel], DefaultParamsWritable, DefaultParamsReadable["_Tree"]):
    _model: type[TreeModel]

    def __init__(self: Any, **params: Any) -> None:
        super().__init__()
        self._set_defaults()
        self.setParams(**params)

    def setParams(self: Any, **params: Any) -> Any:
        if unknown := [name for name in params if name not in self._table]:
            raise TypeError(f"{type(self).__name__} has no parameter {unknown[0]!r}.")
        return self._set(**{name: value for name, value in params.items() if value is not None})

    def write(self: Any) -> MLWriter:
        if not isinstance(self._get("impurity"), str):
            raise ValueError(
                "An estimator whose impurity is an object cannot be saved; give the criterion's name."
            )
        return super().write()

    @classmethod
    def read(cls) -> DefaultParamsReader["_Tree"]:
        return _Reader(cls)

    def _fit(self: Any, dataset: DataFrame) -> TreeModel:
        get, classifies = self._get, self._task == "classification"
        impurity = get("impurity")
        if isinstance(impurity, str) and impurity.lower() in self.supportedImpurities:
            impurity = impurity.lower().replace("variance", "squared_error")
        criterion = as_criterion(impurity, self._task)
        if native_name(criterion) == "absolute_error":
            raise ValueError(
                "absolute_error needs the rows themselves, so it cannot be trained from histograms."
            )
        needs_rows = overrides(criterion, Criterion, "select") and named_arguments(
            criterion.select, 2, ("node", "splits")
        )
        if needs_rows or (
            overrides(criterion, Criterion, "gain") and named_arguments(criterion.gain, 2, ("threshold",))
        ):
            raise ValueError(
                f"Criterion {criterion!r} names node, splits or threshold, which histograms do not have."
            )
        settings = Settings(
            max_depth=checks.whole("maxDepth", get("maxDepth"), 0),
            min_samples_leaf=checks.whole("minInstancesPerNode", get("minInstancesPerNode"), 1),
            min_weight_fraction_leaf=checks.real(
                "minWeightFractionPerNode", get("minWeightFractionPerNode"), 0, 0.5
            ),
            category_penalty=checks.real("categoryPenalty", get("categoryPenalty")),
        )
        max_bins, min_gain = (
            int(checks.real("maxBins", get("maxBins"), 2, MAX_BINS, "[]")),
            checks.real("minInfoGain", get("minInfoGain")),
        )
        max_local_rows, megabytes = (
            checks.whole(name, get(name), 0) for name in ("maxLocalRows", "maxMemoryInMB")
        )
        vector, names = get("featuresCol"), get("featuresCols")
        weight = [_number(dataset, get("weightCol")).alias("w")] if get("weightCol") else []
        label = _number(dataset, get("labelCol")).alias("y")
        rows = dataset.select(*feature_columns(dataset, vector, names), label, *weight)
        n_classes = declared_classes(dataset, get("labelCol")) if classifies else None
        reader = Reader(names, nominal_features(dataset, vector, names), classifies, n_classes)
        job = Job(reader, survey(rows, reader, max_bins), criterion, settings)
        if (
            native_name(criterion) == "poisson"
            and not 0 <= job.survey.y_range[0] <= job.survey.y_range[1] > 0
        ):
            raise ValueError("Poisson regression needs labels that are not negative, and not all zero.")
        tree = grow(rows, job, max_local_rows, megabytes * 2**20)
        warn_if_unsplit([tree], settings)
        tree = tree.collapse(np.flatnonzero(tree.gain < min_gain))
        tree = _merge_same_class(tree) if get("pruneTree") else tree
        classes = (np.arange(float(job.n_classes[0])),) if classifies else None
        has_own_values = job.adapter(np.array(job.survey.y_range)).has_own_values
        local = Model(job.survey.schema, classes, (tree,), impurity_name(criterion))
        model = self._model(replace(local, is_weighted=bool(weight), has_own_values=has_own_values))
        return self._copyValues(model)._resetUid(self.uid)


class DecisionTreeClassifier(_Tree, ClassifierParams):
    """A classification tree with MLlib's parameters, `featuresCols`, `categoryPenalty` and `maxLocalRows`.

    `impurity` also takes our criterion names and objects. `explainParams()` lists everything.
    """

    _model = DecisionTreeClassificationModel


class DecisionTreeRegressor(_Tree, RegressorParams):
    """A regression tree, with parameters as in `DecisionTreeClassifier`."""

    _model = DecisionTreeRegressionModel
