"""What executors do: count and score the histograms of large nodes, and grow the subtrees of small ones."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._estimators.settings import Settings
from .._input.schema import Schema
from .._input.types import Array, Floats
from .._model.conditions import Test
from .._model.tree import Tree
from .._plugins.scoring import native_name
from ._blocks import Block, Job

BLOCK = -1
"""The key of a block among histograms, whose keys are nodes."""


class Open(NamedTuple):
    """A leaf that may be split."""

    depth: int
    path: int
    centre: float
    """What is taken off its targets."""


class Outcome(NamedTuple):
    """A node's count, weight and sums; and if it splits, how, and the same for its children."""

    totals: Floats
    test: Test | None = None
    gain: float = 0.0
    children: tuple[tuple[Floats, int], ...] = ()
    """Each with its path."""


@dataclass
class CountedNode:
    """A node as the engine scores it."""

    cells: Floats
    moments: Floats
    n_bins: list[int]
    n_levels: list[int | None]
    targets: _core.Targets
    """Any targets of the kind that was counted."""
    total_weight: float
    cost: float
    """The node's impurity times its weight where the cells cannot tell it, or else zero."""


@dataclass
class Pass:
    """One pass over the blocks, about some leaves of the tree so far."""

    job: Job
    tree: Tree
    nodes: dict[int, Open]

    def _slots(self, matrix: Array) -> Array:
        slots = np.full(self.tree.node_count, -1)
        slots[list(self.nodes)] = range(len(self.nodes))
        return slots[self.tree._core.apply(matrix, 1)]

    def count(self, blocks: Iterable[Block], forward: bool = False) -> Iterable[tuple[int, Any]]:
        """Each node's histogram, moments and range of labels. With `forward`, the blocks go on as `BLOCK`."""
        job, n_nodes = self.job, len(self.nodes)
        cells: Any = 0.0
        moments: Any = 0.0
        # The last place takes the rows of other nodes, whose slot is -1.
        low, high = np.full(n_nodes + 1, np.inf), np.full(n_nodes + 1, -np.inf)
        centres = np.array([*(node.centre for node in self.nodes.values()), 0.0])
        for block in blocks:
            slots, y = self._slots(matrix := block.matrix()), block.y.astype(float)
            by_class = job.reader.classifies and native_name(job.criterion)
            stats = None if by_class else job.adapter(y - centres[slots]).stats
            sample = job.targets(y).for_engine(block.weights, stats)
            cells += _core.count_bins(matrix, sample, slots, n_nodes, job.survey.n_bins)
            moments += _core.count_moments(sample, slots, n_nodes).reshape(n_nodes, -1, 4)
            np.minimum.at(low, slots, y)
            np.maximum.at(high, slots, y)
            if forward:
                yield BLOCK, block
        for slot, node in enumerate(self.nodes):
            if low[slot] <= high[slot]:
                yield node, (cells.reshape(n_nodes, -1)[slot], moments[slot], low[slot], high[slot])

    def split(self, node: int, parts: Iterator[tuple[Floats, Floats, float, float]]) -> Outcome:
        job, n_bins = self.job, self.job.survey.n_bins
        cells, moments, low, high = next(parts)
        for part in parts:
            cells, moments, low, high = (
                cells + part[0],
                moments + part[1],
                min(low, part[2]),
                max(high, part[3]),
            )
        bins = cells.reshape(sum(n_bins) + len(n_bins), -1)
        features = np.split(bins, np.cumsum(np.add(n_bins, 1))[:-1])
        totals = features[0].sum(axis=0)
        if low == high:
            return Outcome(totals)
        # The built-in regression criteria score from the sum of y alone.
        scored = bins
        if native_name(job.criterion) and not job.reader.classifies:
            scored, moments = bins[:, [0, 1, 3]], moments[1]
        targets, criterion = job.engine(np.array([low]), None)
        counted = CountedNode(
            cells=scored.ravel(),
            moments=moments.ravel(),
            n_bins=n_bins,
            n_levels=job.survey.schema.n_levels(),
            targets=targets,
            total_weight=job.survey.weight,
            cost=totals[-1] if job.is_centred else 0.0,
        )
        best = _core.split_bins(counted, self._settings(node), criterion)
        if best is None:
            return Outcome(totals)
        (test_fields, gain, _), branches, paths = best
        test = Test(*test_fields)
        sides = [features[test.feature][np.equal(branches, branch)].sum(axis=0) for branch in (0, 1)]
        return Outcome(totals, test, gain, tuple(zip(sides, paths, strict=True)))

    def _settings(self, node: int) -> Settings:
        return replace(self.job.settings, root_depth=self.nodes[node].depth, root_path=self.nodes[node].path)

    def deal(self, blocks: Iterable[Block]) -> Iterable[tuple[int, Block]]:
        nodes = list(self.nodes)
        for block in blocks:
            slots = self._slots(block.matrix())
            order = np.argsort(slots.astype(np.min_scalar_type(-len(nodes) - 1)), kind="stable")
            for rows in np.split(order, np.flatnonzero(np.diff(slots[order])) + 1):
                if slots[rows[0]] >= 0:
                    yield nodes[slots[rows[0]]], block.take(rows)

    def grow(self, node: int, parts: Iterator[Block]) -> Tree:
        job, block = self.job, Block.join(list(parts))
        weight = len(block.y) if block.weights is None else block.weights.sum()
        share = job.settings.min_weight_fraction_leaf * job.survey.weight / weight
        settings = replace(self._settings(node), min_weight_fraction_leaf=share)
        sample, criterion = job.engine(block.y, block.weights)
        schema: Schema = job.survey.schema
        trainer = _core.Trainer(block.matrix(), schema.n_levels(), sample, settings, criterion, None)
        return Tree(trainer.grow_once(None), schema, job.n_classes)
