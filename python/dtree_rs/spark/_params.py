"""MLlib's tree parameters, and those that are ours."""

from typing import Any, ClassVar

from pyspark.ml.param import Param, Params, TypeConverters, shared
from pyspark.ml.util import DefaultParamsReader

_SHARED: dict[str, tuple[Any, Any, str]] = {
    "featuresCol": ("features", TypeConverters.toString, "a column of vectors or arrays"),
    "featuresCols": (
        None,
        TypeConverters.toListString,
        "plain columns, strings too, in place of featuresCol",
    ),
    "labelCol": ("label", TypeConverters.toString, "the label column"),
    "weightCol": (None, TypeConverters.toString, "the weight column"),
    "predictionCol": ("prediction", TypeConverters.toString, "the column for predictions"),
    "leafCol": ("", TypeConverters.toString, "the column for each row's leaf, counted depth first"),
    "maxDepth": (5, TypeConverters.toInt, "the greatest depth, which has no cap"),
    "maxBins": (32, TypeConverters.toInt, "the most bins of a numeric feature"),
    "minInstancesPerNode": (1, TypeConverters.toInt, "the fewest rows of a leaf"),
    "minWeightFractionPerNode": (0.0, TypeConverters.toFloat, "a leaf's least share of the weight"),
    "minInfoGain": (0.0, TypeConverters.toFloat, "the least gain of a split"),
    "maxMemoryInMB": (256, TypeConverters.toInt, "the memory for one task's histograms"),
    "maxLocalRows": (1_000_000, TypeConverters.toInt, "nodes with no more rows are finished by one task"),
    "categoryPenalty": (1.0, TypeConverters.toFloat, "scales what a feature with over 10 levels pays"),
    "cacheNodeIds": (False, TypeConverters.toBoolean, "accepted as in MLlib; it has no effect"),
    "checkpointInterval": (10, TypeConverters.toInt, "accepted as in MLlib; it has no effect"),
    "seed": (0, TypeConverters.toInt, "accepted as in MLlib; nothing is random"),
}
_IMPURITY = "a criterion's name, a Criterion or a function"
_CLASSIFIER = {
    "impurity": ("gini", TypeConverters.identity, _IMPURITY),
    "probabilityCol": ("probability", TypeConverters.toString, "the column for class shares"),
    "pruneTree": (False, TypeConverters.toBoolean, "merge sibling leaves that predict one class"),
    "rawPredictionCol": ("rawPrediction", TypeConverters.toString, "the column for the leaf's class weights"),
    "thresholds": (
        None,
        TypeConverters.toListFloat,
        "the class with the highest share over its threshold wins",
    ),
}
_REGRESSOR = {
    "impurity": ("variance", TypeConverters.identity, _IMPURITY),
    "varianceCol": (None, TypeConverters.toString, "the column for the leaf's impurity"),
}


class TreeParams(Params):
    """Declares each parameter of its table, with MLlib's `getName` and `setName` methods."""

    _table: dict[str, tuple[Any, Any, str]]
    _task: str

    def __init_subclass__(cls, table: dict[str, tuple[Any, Any, str]] | None = None) -> None:
        for name, (_, converter, about) in (table or {}).items():
            title = name[0].upper() + name[1:]
            setattr(cls, name, Param(Params._dummy(), name, about, converter))
            setattr(cls, f"get{title}", lambda self, name=name: self.getOrDefault(name))
            setattr(cls, f"set{title}", lambda self, value, name=name: self._set(**{name: value}))
        cls._table = table or cls._table

    def _set_defaults(self) -> None:
        self._setDefault(**{name: row[0] for name, row in self._table.items() if row[0] is not None})

    def _get(self, name: str) -> Any:
        """A parameter's value, or None if it has none."""
        return self.getOrDefault(name) if self.hasParam(name) and self.isDefined(name) else None


# MLlib's stages, such as OneVsRest, look for these classes.
class _SharedParams(
    shared.HasFeaturesCol,
    shared.HasLabelCol,
    shared.HasWeightCol,
    shared.HasPredictionCol,
    shared.HasCheckpointInterval,
    shared.HasSeed,
):
    pass


class ClassifierParams(
    TreeParams,
    _SharedParams,
    shared.HasProbabilityCol,
    shared.HasRawPredictionCol,
    shared.HasThresholds,
    table=_SHARED | _CLASSIFIER,
):
    _task = "classification"
    supportedImpurities: ClassVar[list[str]] = ["entropy", "gini"]


class RegressorParams(TreeParams, _SharedParams, shared.HasVarianceCol, table=_SHARED | _REGRESSOR):
    _task = "regression"
    supportedImpurities: ClassVar[list[str]] = ["variance"]


def set_saved_params(instance: Any, metadata: dict[str, Any]) -> None:
    """A parameter that the saving release lacked gets the value that gives that release's results."""
    instance._setDefault(categoryPenalty=0.0)
    DefaultParamsReader.getAndSetParams(instance, metadata)
