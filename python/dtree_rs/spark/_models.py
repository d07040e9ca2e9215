"""Fitted trees as `pyspark.ml` transformers."""

import io
from typing import Any, Self

import numpy as np
from pyspark import ml
from pyspark.ml.functions import array_to_vector
from pyspark.ml.linalg import Vector, Vectors
from pyspark.ml.util import (
    DefaultParamsReader,
    DefaultParamsWriter,
    MLReadable,
    MLReader,
    MLWritable,
    MLWriter,
)
from pyspark.sql import DataFrame

from .._input.types import Array
from .._model.files import load, save
from .._model.model import Model
from . import _metadata
from ._debug_string import debug_string
from ._params import ClassifierParams, RegressorParams, TreeParams, set_saved_params
from ._scoring import add_columns, mapped

_PIECE = 2**22
"""The bytes of a saved model that go in one row."""


class TreeModel(ml.Model, MLWritable, MLReadable["TreeModel"]):
    model_: Model
    """The local model, which every export takes."""

    def __init__(self: Any, model: Model) -> None:
        super().__init__()
        self._set_defaults()
        self.model_ = model

    def _fitted(self) -> Model:
        return self.model_

    @property
    def featureImportances(self) -> Vector:
        importances = self.model_.feature_importances
        return Vectors.sparse(len(importances), importances.nonzero()[0], importances[importances != 0])

    @property
    def numFeatures(self) -> int:
        return self.model_.schema.n_features

    @property
    def numNodes(self) -> int:
        return self.model_.trees[0].node_count

    @property
    def depth(self) -> int:
        return self.model_.trees[0].max_depth

    @property
    def toDebugString(self) -> str:
        return f"{self!r}\n{debug_string(self.model_)}"

    def __repr__(self) -> str:
        classes = "".join(f"numClasses={len(one)}, " for one in self.model_.classes or ())
        sizes = f"depth={self.depth}, numNodes={self.numNodes}, {classes}numFeatures={self.numFeatures}"
        return f"{type(self).__name__}: uid={self.uid}, {sizes}"

    def _outputs(self: Any) -> Any:
        """A function from encoded features to each output parameter's array."""
        tree, classifies, thresholds = (
            self.model_.trees[0],
            self._task == "classification",
            self._get("thresholds"),
        )
        if thresholds is not None and (len(thresholds) != tree.max_n_classes or min(thresholds) < 0):
            raise ValueError(f"thresholds must hold {tree.max_n_classes} numbers that are not negative.")

        def answer(x: Any) -> dict[str, Array]:
            leaves = tree._core.apply(x, 1)
            values, outputs = tree._values[leaves], {"leafCol": (np.cumsum(tree.feature < 0) - 1.0)[leaves]}
            if not classifies:
                return outputs | {"predictionCol": values[:, 0], "varianceCol": tree.impurity[leaves]}
            scaled = values if thresholds is None else values / np.maximum(thresholds, 1e-300)
            raw = values * tree.weighted_n_node_samples[leaves, None]
            return {
                "rawPredictionCol": raw,
                "probabilityCol": values,
                "predictionCol": scaled.argmax(axis=1) * 1.0,
            } | outputs

        return answer

    def _transform(self: Any, dataset: DataFrame) -> DataFrame:
        answer = self._outputs()
        struct = mapped(dataset, self.model_, self._get("featuresCol"), self._get("featuresCols"), answer)
        tree, columns = self.model_.trees[0], {}
        for param, example in answer(np.zeros((1, self.numFeatures))).items():
            if not (name := self._get(param)):
                continue
            if example.ndim == 2:
                column, metadata = array_to_vector(struct[param]), _metadata.vector(example.shape[1])
            elif param == "leafCol":
                column, metadata = struct[param], _metadata.nominal(tree.n_leaves)
            elif self._task == "classification":
                column, metadata = struct[param], _metadata.nominal(tree.max_n_classes)
            else:
                column, metadata = struct[param], _metadata.numeric()
            columns[name] = column.alias(name, metadata=metadata)
        return add_columns(dataset, columns)

    def _one(self, value: Vector, output: str) -> Any:
        return self._outputs()(self.model_.schema.encode(value.toArray()[None]))[output][0]

    def predict(self, value: Vector) -> float:
        return float(self._one(value, "predictionCol"))

    def predictLeaf(self, value: Vector) -> float:
        return float(self._one(value, "leafCol"))

    def write(self) -> MLWriter:
        return _Writer(self)

    @classmethod
    def read(cls) -> MLReader[Self]:
        return _Reader(cls)


class DecisionTreeClassificationModel(TreeModel, ClassifierParams):
    """Adds MLlib's `rawPrediction`, `probability` and `prediction` columns."""

    @property
    def numClasses(self) -> int:
        return self.model_.trees[0].max_n_classes

    def predictRaw(self, value: Vector) -> Vector:
        return Vectors.dense(self._one(value, "rawPredictionCol"))

    def predictProbability(self, value: Vector) -> Vector:
        return Vectors.dense(self._one(value, "probabilityCol"))


class DecisionTreeRegressionModel(TreeModel, RegressorParams):
    """Adds MLlib's `prediction` column."""


def write_params(instance: TreeParams, path: str, writer: MLWriter) -> None:
    """Spark's metadata. A criterion object is no plain data, so only its description is kept."""
    given = {param.name: value for param, value in instance._paramMap.items()}
    if not isinstance(given.get("impurity", ""), str):
        given["impurity"] = repr(given["impurity"])
    DefaultParamsWriter.saveMetadata(instance, path, writer.sparkSession, paramMap=given)


class _Writer(MLWriter):
    def __init__(self, instance: Any) -> None:
        super().__init__()
        self.instance = instance

    def saveImpl(self, path: str) -> None:
        buffer = io.BytesIO()
        save(self.instance.model_, buffer)
        data = buffer.getvalue()
        write_params(self.instance, path, self)
        pieces = [(start, data[start : start + _PIECE]) for start in range(0, len(data), _PIECE)]
        self.sparkSession.createDataFrame(pieces, "start long, piece binary").write.parquet(f"{path}/data")


class _Reader(MLReader[Any]):
    def __init__(self, kind: type) -> None:
        super().__init__()
        self.kind = kind

    def load(self, path: str) -> Any:
        metadata = DefaultParamsReader.loadMetadata(
            path, self.sparkSession, f"{self.kind.__module__}.{self.kind.__name__}"
        )
        data = b"".join(
            piece for _, piece in sorted(self.sparkSession.read.parquet(f"{path}/data").collect())
        )
        instance = self.kind(load(data))
        instance._resetUid(metadata["uid"])
        set_saved_params(instance, metadata)
        return instance
