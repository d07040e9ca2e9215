"""A DataFrame's features as Arrow batches, and those as NumPy columns."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.ml.functions import vector_to_array
from pyspark.sql import Column, DataFrame, functions, types

from .._types import Floats


def named(name: str) -> Column:
    """The column with exactly this name, dots and backticks included."""
    return functions.col("`" + name.replace("`", "``") + "`")


def field_of(frame: DataFrame, name: str) -> types.StructField:
    if name not in frame.columns:
        raise ValueError(f"The DataFrame has no column {name!r}; it has {frame.columns[:20]}.")
    return frame.schema[name]


def feature_columns(frame: DataFrame, vector: str | None, names: Sequence[str] | None) -> list[Column]:
    """Plain columns if there are `names`, or else the one column of vectors or arrays."""
    if names:
        return [named(field_of(frame, name).name).alias(f"x{index}") for index, name in enumerate(names)]
    kind = field_of(frame, str(vector)).dataType
    if isinstance(kind, types.UserDefinedType):
        # Spark turns arrays into Arrow several times faster than it does the structs behind vectors.
        return [
            functions.when(named(str(vector)).isNotNull(), vector_to_array(named(str(vector)))).alias("x0")
        ]
    if not isinstance(kind, types.ArrayType):
        raise ValueError(
            f"Column {vector!r} must hold vectors or arrays, not "
            f"{kind.simpleString()}. For plain columns, set featuresCols."
        )
    return [named(str(vector)).cast("array<double>").alias("x0")]


def as_features(columns: Sequence[pa.Array], names: Sequence[str] | None) -> Any:
    """What `feature_columns` selected, as a table or a matrix."""
    return pa.table(list(columns), names=list(names)) if names else _as_matrix(columns[0])


def _as_matrix(vectors: pa.Array) -> Floats:
    if vectors.null_count:
        raise ValueError("A feature vector is null. Use NaN for missing values, or drop the row.")
    sizes = pc.list_value_length(vectors).to_numpy()
    if sizes.min() != sizes.max():
        raise ValueError(f"The feature vectors differ in size: {sizes.min()} and {sizes.max()}.")
    return vectors.flatten().to_numpy(zero_copy_only=False).reshape(len(vectors), sizes[0])
