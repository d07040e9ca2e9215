"""The first pass: each feature's bins or levels, and the range of the labels."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from .. import _core
from .._input.column import Column, Kind
from .._input.feature import NUMBER, Feature
from .._input.mistyped_text import refuse_mistyped
from .._input.schema import Schema
from .._input.spelling import warn_of_variants
from .._input.types import Array, Floats
from . import _exchange
from ._rows import Reader, as_floats

MAX_BINS = 2**16 - 1
_TARGETS = -1
"""The key of the labels' summary; a feature's key is its index."""


class _Summary(NamedTuple):
    n_features: int
    weight: float
    mean_label: float
    least_label: float
    greatest_label: float


class _Part(NamedTuple):
    kind: Kind
    levels: dict[Any, int]
    values: Floats
    counts: Array | None


class _Values:
    """One feature's levels with their counts, or a sketch of its numbers."""

    def __init__(self, kind: Kind, label: str, max_bins: int) -> None:
        self.kind, self.label = kind, label
        self.sketch = _core.Sketch(max(4096, 16 * max_bins))
        self.levels: Counter[Any] = Counter()

    def add(self, column: Column, categorical: bool) -> None:
        if categorical:
            codes, levels = column.coded()
            missing, *counts = np.bincount(codes + 1, minlength=len(levels) + 1).tolist()
            holes = np.full(min(missing, 1), np.nan)
            return self.merge(_Part(self.kind, dict(zip(levels, counts, strict=True)), holes, None))
        if column.merges_as_float():
            raise ValueError(
                f"{self.label} holds values that differ by too little for float64 to tell them apart."
            )
        return self.merge(_Part(self.kind, {}, as_floats(column.numbers()), None))

    def merge(self, part: _Part) -> None:
        try:
            self.sketch.add(part.values, part.counts)
        except ValueError as error:
            raise ValueError(f"{self.label} {error}.") from None
        self.kind = "text" if part.levels and part.kind == "text" else self.kind
        self.levels.update({level: count for level, count in part.levels.items() if count})
        if len(self.levels) > MAX_BINS:
            raise ValueError(f"{self.label} has more than {MAX_BINS} levels, the limit on Spark.")

    def part(self) -> _Part:
        return _Part(self.kind, self.levels, *self.sketch.items())


@dataclass
class Survey:
    schema: Schema
    edges: list[Floats]
    """Each feature's thresholds between bins; none for a categorical one."""
    n_partitions: int
    """Those that have rows."""
    weight: float
    y_mean: float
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
        summaries: list[Any] = []
        try:
            for table, y, weights in (read for read in map(reader.read, batches) if read[0].n_rows):
                mean = (weights / weights.sum() * y).sum()
                summaries.append(_Summary(table.n_columns, weights.sum(), mean, y.min(), y.max()))
                for index in range(table.n_columns):
                    column = table.column(index)
                    if index == len(features):
                        features.append(_Values(column.kind, table.label(index), max_bins))
                    features[index].add(column, column.kind == "text" or index in reader.nominal)
            if summaries:
                yield _TARGETS, _merge_targets(summaries)
        except (ValueError, TypeError) as error:
            yield _TARGETS, error
        yield from enumerate(feature.part() for feature in features)

    def merge(key: int, items: Iterator[Any]) -> Any:
        try:
            if key != _TARGETS:
                return _describe(items, key, reader, max_bins)
            summaries = list(items)
            return _merge_targets(summaries), len(summaries)
        except (ValueError, TypeError) as error:
            return error

    found = _exchange.reduce(_exchange.from_batches(rows, look), merge)
    if errors := [found[key] for key in sorted(found) if isinstance(found[key], Exception)]:
        raise errors[0]
    if not found:
        raise ValueError("The DataFrame has no rows, or none with a weight above zero.")
    (n_features, weight, mean, least, most), n_partitions = found.pop(_TARGETS)
    special = {index: one[0] for index, one in sorted(found.items()) if one[0] != NUMBER}
    for index, about in special.items():
        warn_of_variants(_label(reader, index), about.levels or ())
        if about.kind == "zoned datetime":
            special[index] = replace(
                about, time_zone=rows.sparkSession.conf.get("spark.sql.session.timeZone")
            )
    incomplete = frozenset(index for index, one in found.items() if one[2])
    schema = Schema(n_features, tuple(reader.names) if reader.names else None, special, incomplete)
    edges = [found[index][1] for index in range(n_features)]
    return Survey(schema, edges, n_partitions, weight, mean, (least, most))


def _merge_targets(summaries: list[Any]) -> _Summary:
    for error in (one for one in summaries if isinstance(one, Exception)):
        raise error
    widths, weights, means, least, most = zip(*summaries, strict=True)
    if min(widths) != max(widths):
        raise ValueError(f"The feature vectors differ in size: {min(widths)} and {max(widths)}.")
    mean = float(np.dot(np.divide(weights, sum(weights)), means))
    return _Summary(widths[0], sum(weights), mean, min(least), max(most))


def _label(reader: Reader, index: int) -> str:
    return f"Column {reader.names[index] if reader.names else index!r}"


def _describe(
    parts: Iterator[_Part], index: int, reader: Reader, max_bins: int
) -> tuple[Feature, Floats, bool]:
    label = _label(reader, index)
    first = next(parts)
    seen = _Values(first.kind, label, max_bins)
    for part in chain([first], parts):
        seen.merge(part)
    if seen.kind == "text" and seen.levels:
        try:
            refuse_mistyped(label, list(seen.levels), np.array(list(seen.levels.values())))
        except ValueError as error:
            raise ValueError(
                f"{str(error).partition('; or, if')[0]}; or, if they are categories, use StringIndexer."
            ) from None
    if seen.levels:
        return Feature(seen.kind, tuple(sorted(seen.levels))), np.empty(0), seen.sketch.has_missing
    feature = Feature("number" if seen.kind == "text" else seen.kind)
    return feature, seen.sketch.edges(max_bins), seen.sketch.has_missing
