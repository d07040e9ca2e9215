"""Python objects as the rows of DataFrames, so that a job needs nothing but the DataFrame API."""

import gc
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame

_SCHEMA = "key long, item binary"
Keyed = Iterable[tuple[int, Any]]


@cache
def _spare_the_collector() -> None:
    """Spark collects garbage after every task. Looking through the imported libraries each time would
    take longer than most of our tasks do."""
    gc.collect()
    gc.freeze()


def _pack(key: int, item: Any) -> pa.RecordBatch:
    """Runs in workers only."""
    _spare_the_collector()
    return pa.record_batch(
        {"key": pa.array([key], pa.int64()), "item": pa.array([pickle.dumps(item, 5)], pa.binary())}
    )


def _unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[Any]:
    return (pickle.loads(item.as_buffer()) for batch in batches for item in batch["item"])


def from_batches(frame: DataFrame, work: Callable[[Iterable[pa.RecordBatch]], Keyed]) -> DataFrame:
    """Keyed items from each partition's Arrow batches."""
    return frame.mapInArrow(lambda batches: (_pack(*pair) for pair in work(batches)), _SCHEMA)


def from_items(items: DataFrame, work: Callable[[Iterable[Any]], Keyed]) -> DataFrame:
    """Keyed items from each partition's items."""
    return from_batches(items, lambda batches: work(_unpack(batches)))


def reduce(items: DataFrame, work: Callable[[int, Iterator[Any]], Any]) -> dict[int, Any]:
    """Shuffles the items by key, and brings only what `work` makes of each key's to the driver."""

    def each(key: tuple[pa.Scalar, ...], batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        yield _pack(key[0].as_py(), work(key[0].as_py(), _unpack(batches)))

    return {
        row.key: pickle.loads(row.item) for row in items.groupBy("key").applyInArrow(each, _SCHEMA).collect()
    }


def reduce_here(items: DataFrame, work: Callable[[int, Iterator[Any]], Any]) -> dict[int, Any]:
    """`reduce` on the driver, which saves a stage where all the items together are small."""
    groups = defaultdict(list)
    for row in items.collect():
        groups[row.key].append(row.item)
    return {key: work(key, map(pickle.loads, group)) for key, group in groups.items()}
