"""A DataFrame's features as Arrow batches, and those as NumPy columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.ml.functions import vector_to_array
from pyspark.sql import Column, DataFrame, functions, types

from .._input.feature import NUMBER, Feature
from .._input.schema import Schema
from .._input.table import Table
from .._input.types import Array, Floats
from .._input.weights import check_weights

_MAX_FEATURES = 2**16


def named(name: str) -> Column:
    """The column with exactly this name, dots and backticks included."""
    return functions.col("`" + name.replace("`", "``") + "`")


def field_of(frame: DataFrame, name: str) -> types.StructField:
    if name not in frame.columns:
        raise ValueError(f"The DataFrame has no column {name!r}; it has {frame.columns[:20]}.")
    return frame.schema[name]


def _plain_column(frame: DataFrame, name: str, about: Feature) -> Column:
    """Times with and without a zone are converted to the feature's kind, in the session's time zone."""
    is_time = isinstance(
        field_of(frame, name).dataType, types.DateType | types.TimestampType | types.TimestampNTZType
    )
    wanted = {"datetime": "timestamp_ntz", "zoned datetime": "timestamp"}.get(about.kind)
    return named(name).cast(wanted) if is_time and wanted else named(name)


def feature_columns(
    frame: DataFrame, vector: str | None, names: Sequence[str] | None, schema: Schema | None = None
) -> list[Column]:
    """Plain columns if there are `names`, or else the one column of vectors or arrays. `schema` is that of
    the model which is to read them."""
    if names:
        features = (NUMBER if schema is None else schema.feature(index) for index in range(len(names)))
        columns = (_plain_column(frame, name, about) for name, about in zip(names, features, strict=True))
        return [column.alias(f"x{index}") for index, column in enumerate(columns)]
    kind = field_of(frame, str(vector)).dataType
    if kind.simpleString() == "vector":
        # Spark turns arrays into Arrow several times faster than it does the structs behind vectors.
        column = named(str(vector))
        parts = functions.unwrap_udt(column)
        dense = functions.when(parts["type"] == 1, parts["values"])
        return [dense.when(column.isNotNull(), vector_to_array(column)).alias("x0")]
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


def as_floats(values: Array) -> Floats:
    return np.require(values, np.float64, "A")


@dataclass
class Reader:
    """Reads batches that hold the features, then the label `y`, then any weight `w`."""

    names: Sequence[str] | None
    nominal: set[int]
    classifies: bool
    n_classes: int | None
    """As the label's metadata declares it."""

    def read(self, batch: pa.RecordBatch) -> tuple[Table, Floats, Floats]:
        """The rows that have weight. Raises `ValueError` on a bad label or weight."""
        y = batch["y"].to_numpy(zero_copy_only=False)
        weights = batch["w"].to_numpy(zero_copy_only=False) if "w" in batch.column_names else np.ones(len(y))
        if not np.isfinite(y).all():
            raise ValueError("A label is null, NaN or infinite.")
        if self.classifies and (bad := y[(y < 0) | (y != np.floor(y)) | (y >= 2**16)]).size:
            raise ValueError(
                "Labels must be whole numbers from 0 to 65535, as StringIndexer makes "
                f"them, but one is {bad[0]}."
            )
        if self.n_classes is not None and y.max(initial=0) >= self.n_classes:
            raise ValueError(
                f"The label's metadata declares {self.n_classes} classes, but one label is {y.max()}."
            )
        check_weights(weights, "weightCol")
        keep = weights > 0
        kept = batch if keep.all() else batch.filter(pa.array(keep))
        columns = kept.columns[: batch.column_names.index("y")]
        table = Table(as_features(columns, self.names) if keep.any() else np.empty((0, 0)))
        if table.n_columns > _MAX_FEATURES:
            raise ValueError(f"There are {table.n_columns} features; the limit on Spark is {_MAX_FEATURES}.")
        return table, y[keep], weights[keep]
