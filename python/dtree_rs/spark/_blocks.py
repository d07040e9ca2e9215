"""Rows packed as bin numbers, and everything that a task needs to grow a tree on them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from .. import _core
from .._estimators.settings import Settings
from .._input.table import Table
from .._input.targets import Targets
from .._input.types import Array, Floats
from .._plugins.criterion import Criterion
from .._plugins.scoring import Adapter, native_name
from ._rows import Reader, as_floats
from ._survey import Survey

_BLOCK_CELLS = 2_000_000


class Block(NamedTuple):
    bins: Array
    """Rows by features. The highest number of the type means missing."""
    y: Array
    weights: Floats | None

    @classmethod
    def join(cls, blocks: list[Self]) -> Self:
        unweighted = all(block.weights is None for block in blocks)
        weights = [np.ones(len(block.y)) if block.weights is None else block.weights for block in blocks]
        bins, y = (np.concatenate([block[part] for block in blocks]) for part in (0, 1))
        return cls(bins, y, None if unweighted else np.concatenate(weights))

    def take(self, rows: Array) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        return type(self)(self.bins.take(rows, axis=0), self.y[rows], weights)

    def matrix(self) -> Array:
        """The bins as the engine reads them."""
        if self.bins.dtype == np.uint8 and self.bins.max() < 255:
            return self.bins
        missing = self.bins == np.iinfo(self.bins.dtype).max
        return np.where(missing, np.float32(np.nan), self.bins.astype(np.float32))


@dataclass
class Job:
    reader: Reader
    survey: Survey
    criterion: Criterion
    settings: Settings

    @property
    def n_classes(self) -> list[int]:
        return [self.reader.n_classes or int(self.survey.y_range[1]) + 1] if self.reader.classifies else []

    @property
    def is_centred(self) -> bool:
        """Whether each node's mean is taken off the targets in its histogram, so that it costs no digits."""
        return native_name(self.criterion) == "squared_error"

    def pack(self, batches: Iterable[pa.RecordBatch]) -> Iterable[Block]:
        waiting: list[Block] = []
        for table, y, weights in (read for read in map(self.reader.read, batches) if read[0].n_rows):
            labels = y.astype(np.uint16) if self.reader.classifies else y
            waiting.append(Block(self._bins(table), labels, None if (weights == 1).all() else weights))
            if sum(block.bins.size for block in waiting) >= _BLOCK_CELLS:
                yield Block.join(waiting)
                waiting = []
        if waiting:
            yield Block.join(waiting)

    def _bins(self, table: Table) -> Array:
        bins: Array = np.empty(
            (table.n_rows, table.n_columns), np.uint8 if max(self.survey.n_bins) < 256 else np.uint16
        )
        for index, edges in enumerate(self.survey.edges):
            about = self.survey.schema.feature(index)
            values = about.encode(table.column(index), table.label(index), np.nan)
            # A level's code is its own bin. Narrowing the type keeps the number for missing the highest.
            edges = edges if about.levels is None else np.arange(len(about.levels) - 1.0)
            bins[:, index] = _core.bin_numbers(as_floats(values), edges)
        return bins

    def targets(self, y: Floats) -> Targets:
        if not self.reader.classifies:
            return Targets(y[:, None], None)
        return Targets(y.astype(np.uint32)[:, None], (np.arange(self.n_classes[0]),))

    def adapter(self, y: Floats) -> Adapter:
        """The criterion's Python side, with the statistics of these rows."""
        return Adapter(self.criterion, self.targets(y), None)

    def engine(self, y: Floats, weights: Floats | None) -> tuple[_core.Targets, Any]:
        """The sample and the criterion with which the engine scores these rows."""
        if (native := native_name(self.criterion)) is not None:
            return self.targets(y).for_engine(weights), native
        adapter = self.adapter(y)
        return self.targets(y).for_engine(weights, adapter.stats), adapter
