"""Any local model as a Spark column."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.pandas.types import from_arrow_type

from .._input.types import Array
from .._model.model import Model, as_model
from ._rows import as_features, feature_columns


def _as_arrow(values: Array) -> pa.Array:
    # Spark has no unsigned integers, no float16, and times in microseconds only.
    if values.dtype.kind == "u" and values.itemsize == 8:
        return pa.array(values).cast(pa.decimal128(20))
    if values.dtype.kind == "u" or values.dtype == np.float16:
        values = values.astype(np.int64 if values.dtype.kind == "u" else np.float32)
    if values.dtype.kind in "mM":
        values = values.astype(f"{values.dtype.kind}8[us]")
    if values.ndim == 1:
        return pa.array(values)
    return pa.ListArray.from_arrays(
        np.arange(0, values.size + 1, values.shape[1], dtype=np.int32), pa.array(values.ravel())
    )


def mapped(
    frame: DataFrame, model: Model, vector: str | None, names: Sequence[str] | None, answer: Any
) -> Column:
    """A struct column of the arrays, by name, that `answer(encoded features)` gives."""

    def as_struct(x: Any) -> pa.StructArray:
        arrays = answer(x)
        return pa.StructArray.from_arrays(list(map(_as_arrow, arrays.values())), list(arrays))

    def each(*columns: pa.Array) -> pa.Array:
        return as_struct(model.schema.encode(as_features(columns, names)))

    kind = from_arrow_type(as_struct(np.zeros((1, model.schema.n_features))).type)
    return functions.arrow_udf(each, kind)(*feature_columns(frame, vector, names, model.schema))  # type: ignore[attr-defined]


def score(
    model: Any,
    dataset: DataFrame,
    featuresCol: str | None = None,
    predictionCol: str = "prediction",
    probabilityCol: str | None = None,
) -> DataFrame:
    """The DataFrame with the predictions of a local estimator or `Model` added.

    The features are the columns that the model was fitted on, by name, or else the vectors in
    `featuresCol`. With `probabilityCol`, a classifier also adds an array of class shares.
    """
    local = as_model(model)
    names = local.schema.names if featuresCol is None else None
    if probabilityCol and len(local.classes or ()) != 1:
        raise ValueError("probabilityCol needs a classifier with one output.")

    def answer(x: Any) -> dict[str, Array]:
        values = local._values(x, 1)
        return {"prediction": local._answers(values)} | ({"probability": values} if probabilityCol else {})

    both = mapped(dataset, local, featuresCol or "features", names, answer)
    outputs = {predictionCol: "prediction"} | ({probabilityCol: "probability"} if probabilityCol else {})
    return add_columns(dataset, {name: both[field].alias(name) for name, field in outputs.items()})


def add_columns(dataset: DataFrame, columns: dict[str, Column]) -> DataFrame:
    """Each column must have its name as an alias."""
    if taken := [name for name in columns if name in dataset.columns]:
        raise ValueError(
            f"The DataFrame already has a column {taken[0]!r}; choose another name for the output."
        )
    return dataset.select("*", *columns.values())
