"""The first pass: each feature's bins or levels, and the range of the labels."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from .. import _core
from .._input.column import Column, Kind
from .._input.disguise import refuse_disguised
from .._input.schema import NUMBER, Feature, Schema
from .._input.table import Table
from .._types import Array, Floats
from . import _exchange
from ._rows import as_features

MAX_BINS = 2**16 - 1
_MAX_FEATURES = 2**16
_TARGETS = -1
"""The key of the labels' summary; a feature's key is its index."""


@dataclass
class Reader:
    """Reads batches that hold the features, then the label, then the weight."""

    names: Sequence[str] | None
    nominal: set[int]
    classifies: bool

    def read(self, batch: pa.RecordBatch) -> tuple[Table, Floats, Floats]:
        """The rows that have weight. Raises `ValueError` on a bad label or weight."""
        y, weights = (
            batch.column(batch.num_columns - back).to_numpy(zero_copy_only=False) for back in (2, 1)
        )
        if not np.isfinite(y).all():
            raise ValueError("A label is null, NaN or infinite.")
        if self.classifies and (bad := y[(y < 0) | (y % 1 != 0) | (y >= 2**16)]).size:
            raise ValueError(
                "Labels must be whole numbers from 0 to 65535, as StringIndexer makes "
                f"them, but one is {bad[0]}."
            )
        if not (np.isfinite(weights) & (weights >= 0)).all():
            raise ValueError("A weight is null, negative or not finite.")
        keep = weights > 0
        columns = (batch if keep.all() else batch.filter(pa.array(keep))).columns[:-2]
        features = as_features(columns, self.names) if keep.any() else np.empty((0, 0))
        table = Table(np.asfortranarray(features) if isinstance(features, np.ndarray) else features)
        if table.n_columns > _MAX_FEATURES:
            raise ValueError(f"There are {table.n_columns} features; the limit on Spark is {_MAX_FEATURES}.")
        return table, y[keep], weights[keep]


@dataclass
class _Values:
    """The distinct values with the lowest hashes, and how many rows hold each.

    Those do not depend on how the rows are partitioned, and are all the values if there are few.
    Zero, often the commonest, hashes lowest.
    """

    kind: Kind
    size: int
    values: Floats = field(default_factory=lambda: np.empty(0))
    counts: Floats = field(default_factory=lambda: np.empty(0))
    levels: dict[Any, int] = field(default_factory=dict)
    has_missing: bool = False
    bar: int = 2**64 - 1

    def add(self, column: Column, label: str, categorical: bool) -> None:
        self.has_missing |= bool(column.is_missing().any())
        if categorical:
            codes, levels = column.coded()
            return self._add_levels(
                zip(levels, np.bincount(codes + 1, minlength=len(levels) + 1)[1:].tolist(), strict=True),
                label,
            )
        if column.merges_as_float():
            raise ValueError(
                f"{label} holds values that differ by too little for float64 to tell them apart."
            )
        values = column.numbers().astype(np.float64) + 0.0
        if np.isinf(values).any():
            raise ValueError(f"{label} contains infinity.")
        values = values[(_hash(values) <= self.bar) & ~np.isnan(values)]
        return self._add_values(values, np.ones(len(values)))

    def _add_values(self, values: Floats, counts: Floats) -> None:
        self.values, inverse = np.unique(np.concatenate([self.values, values]), return_inverse=True)
        self.counts = np.bincount(inverse, np.concatenate([self.counts, counts]), len(self.values)).astype(
            float
        )
        if len(self.values) > self.size:
            hashes = _hash(self.values)
            self.bar = int(np.partition(hashes, self.size - 1)[self.size - 1])
            self.values, self.counts = self.values[hashes <= self.bar], self.counts[hashes <= self.bar]

    def _add_levels(self, counts: Iterable[tuple[Any, int]], label: str) -> None:
        self.levels.update({level: self.levels.get(level, 0) + count for level, count in counts if count})
        if len(self.levels) > MAX_BINS:
            raise ValueError(f"{label} has more than {MAX_BINS} levels, the limit on Spark.")

    def merge(self, other: "_Values", label: str) -> "_Values":
        self.has_missing |= other.has_missing
        self.kind = "text" if other.levels and other.kind == "text" else self.kind
        self._add_values(other.values, other.counts)
        self._add_levels(other.levels.items(), label)
        return self


def _hash(values: Floats) -> Array:
    bits = values.view(np.uint64)
    mixed = (bits ^ (bits >> 32)) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed ^ (mixed >> 29)) * np.uint64(0xBF58476D1CE4E5B9)


@dataclass
class Survey:
    schema: Schema
    edges: list[Floats]
    """Each feature's thresholds between bins; none for a categorical one."""
    n_rows: int
    weight: float
    y_range: tuple[float, float]

    @property
    def n_bins(self) -> list[int]:
        return [
            len(self.schema.feature(index).levels or ()) or len(edges) + 1
            for index, edges in enumerate(self.edges)
        ]


def survey(rows: DataFrame, reader: Reader, max_bins: int) -> Survey:
    """Bad input travels back as data, so that it reaches the caller as a plain `ValueError`."""

    def look(batches: Iterable[pa.RecordBatch]) -> _exchange.Keyed:
        features: list[_Values] = []
        try:
            for table, y, weights in (read for read in map(reader.read, batches) if read[0].n_rows):
                yield _TARGETS, (table.n_columns, len(y), weights.sum(), y.min(), y.max())
                for index in range(table.n_columns):
                    column = table.column(index)
                    if index == len(features):
                        features.append(_Values(column.kind, max(4096, 16 * max_bins)))
                    features[index].add(
                        column, table.label(index), column.kind == "text" or index in reader.nominal
                    )
        except (ValueError, TypeError) as error:
            yield _TARGETS, error
        yield from enumerate(features)

    def merge(key: int, items: Iterator[Any]) -> Any:
        try:
            return _merge_targets(items) if key == _TARGETS else _describe(items, key, reader, max_bins)
        except ValueError as error:
            return error

    found = _exchange.reduce(_exchange.from_batches(rows, look), merge)
    if errors := [found[key] for key in sorted(found) if isinstance(found[key], Exception)]:
        raise errors[0]
    if not found:
        raise ValueError("The DataFrame has no rows, or none with a weight above zero.")
    n_features, n_rows, weight, *y_range = found.pop(_TARGETS)
    special = {index: one[0] for index, one in sorted(found.items()) if one[0] != NUMBER}
    incomplete = frozenset(index for index, one in found.items() if one[2])
    schema = Schema(n_features, tuple(reader.names) if reader.names else None, special, incomplete)
    return Survey(
        schema, [found[index][1] for index in range(n_features)], n_rows, weight, (y_range[0], y_range[1])
    )


def _merge_targets(items: Iterator[Any]) -> Any:
    def merge(one: Any, other: Any) -> Any:
        if isinstance(one, Exception) or isinstance(other, Exception):
            return one if isinstance(one, Exception) else other
        if one[0] != other[0]:
            raise ValueError(f"The feature vectors differ in size: {one[0]} and {other[0]}.")
        return one[0], one[1] + other[1], one[2] + other[2], min(one[3], other[3]), max(one[4], other[4])

    return reduce(merge, items)


def _describe(
    parts: Iterator[_Values], index: int, reader: Reader, max_bins: int
) -> tuple[Feature, Floats, bool]:
    label = f"Column {reader.names[index] if reader.names else index!r}"
    seen = reduce(lambda one, other: one.merge(other, label), parts)
    if seen.kind == "text" and seen.levels:
        try:
            refuse_disguised(label, list(seen.levels), np.array(list(seen.levels.values())))
        except ValueError as error:
            raise ValueError(
                f"{str(error).partition('; or, if')[0]}; or, if they are categories, use StringIndexer."
            ) from None
    if seen.levels:
        return Feature(seen.kind, tuple(sorted(seen.levels))), np.empty(0), seen.has_missing
    counts = np.ceil(seen.counts * min(1, 2**30 / max(seen.counts.sum(), 1))).astype(np.uint32)
    edges = np.array(_core.bin_edges(seen.values, counts, max_bins))
    return Feature("number" if seen.kind == "text" else seen.kind), edges, seen.has_missing
