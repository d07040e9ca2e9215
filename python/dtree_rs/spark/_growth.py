"""The driver's side of growth: the top of the tree level by level, and the subtrees in one shuffle."""

import numpy as np
from pyspark.sql import DataFrame

from .. import _core
from .._input.types import Array, Floats
from .._model.conditions import STAY
from .._model.tree import NODE, Tree
from . import _exchange
from ._blocks import Job
from ._tasks import BLOCK, Open, Outcome, Pass

DRIVER_BYTES = 2**20
"""Histograms that are no larger than this over all partitions are merged by the driver."""
_FEW_LEVELS = 3
"""Shuffling the rows takes about as long as this many passes."""


def _leaves(count: int) -> Array:
    leaves = np.zeros(count, NODE)
    leaves["feature"] = leaves["threshold"] = -2
    leaves["below"] = leaves["above"] = leaves["impurity"] = np.nan
    leaves["missing"] = leaves["unlisted"] = STAY
    leaves["weight"] = 1.0
    return leaves


class _Top:
    """The nodes that are split from histograms. Thresholds are in bin numbers."""

    def __init__(self, job: Job) -> None:
        self.job, self.nodes = job, _leaves(1)
        self.levels: list[tuple[int, int]] = []
        self.totals: dict[int, Floats] = {}
        self.centres: dict[int, float] = {}

    def split(self, node: int, outcome: Outcome, centre: float) -> range:
        """Records an outcome whose sums are about `centre`, and returns the new nodes."""
        self.totals[node], test, first = outcome.totals, outcome.test, len(self.nodes)
        self.centres[node] = centre
        if test is None:
            return range(0)
        split = self.nodes[node]
        for name in ("feature", "threshold", "below", "above", "missing", "unlisted"):
            split[name] = getattr(test, name)
        split["gain"] = outcome.gain
        split["first_child"], split["n_children"] = first - 1, 2
        split["first_level"], split["n_levels"] = len(self.levels), len(test.levels)
        self.nodes = np.append(self.nodes, _leaves(2))
        self.levels += test.levels
        self.totals.update((first + branch, totals) for branch, (totals, _) in enumerate(outcome.children))
        self.centres.update({first: centre, first + 1: centre})
        return range(first, first + 2)

    def arrays(self, answered: bool) -> tuple[Array, Array, Array, Floats]:
        """Nodes, children, levels and values; unless `answered`, only good for routing."""
        nodes, job = self.nodes.copy(), self.job
        values = np.zeros((len(nodes), sum(job.n_classes) or 1))
        if answered:
            totals, adapter = (
                np.array([self.totals[node] for node in range(len(nodes))]),
                job.adapter(np.array(job.survey.y_range)),
            )
            nodes["n_samples"], nodes["weight"] = np.minimum(totals[:, 0], 2**32 - 1), totals[:, 1]
            nodes["impurity"] = adapter.impurity(totals[:, 2:].copy("F")) if adapter.has_impurity else np.nan
            values = adapter.values(totals[:, 2:].copy("F")).reshape(len(nodes), -1)
            values += np.array([self.centres[node] for node in range(len(nodes))])[:, None]
        return (
            nodes,
            np.arange(1, len(nodes), dtype=np.uint32),
            np.array(self.levels, np.uint32).reshape(-1, 2),
            values,
        )


def _tree(job: Job, nodes: Array, children: Array, levels: Array, values: Floats) -> Tree:
    core = _core.Tree(
        nodes.tobytes(),
        children.tobytes(),
        levels.tobytes(),
        values.tobytes(),
        values.shape[1],
        job.survey.schema.n_features,
    )
    return Tree(core, job.survey.schema, job.n_classes)


def grow(rows: DataFrame, job: Job, max_local_rows: int, max_bytes: int) -> Tree:
    survey, max_depth, top = job.survey, job.settings.max_depth or 0, _Top(job)
    width = 2 + sum(job.adapter(np.array(survey.y_range)).widths)
    histogram_bytes = 8 * width * (sum(survey.n_bins) + len(survey.n_bins))
    per_pass, sent = max(1, max_bytes // (2 * histogram_bytes)), survey.n_partitions * histogram_bytes
    large: dict[int, Open] = {}
    small: dict[int, Open] = {}

    def place(node: int, n_rows: float, about: Open) -> None:
        levels = max_depth - about.depth
        if levels > 0 and n_rows >= 2 * job.settings.min_samples_leaf:
            nearly_done = levels <= _FEW_LEVELS and 2**levels * sent < n_rows * survey.schema.n_features
            (large if n_rows > max_local_rows or nearly_done else small)[node] = about

    # The root is counted while the rows are packed.
    work = root = Pass(
        job, _tree(job, *top.arrays(False)), {0: Open(0, 0, survey.y_mean if job.is_centred else 0.0)}
    )
    cache = _exchange.from_batches(rows, lambda batches: root.count(job.pack(batches), True)).persist()
    blocks, counts = cache.where(cache.key == BLOCK), cache.where(cache.key != BLOCK)
    try:
        while work.nodes:
            reduce = _exchange.reduce_here if len(work.nodes) * sent <= DRIVER_BYTES else _exchange.reduce
            for node, outcome in sorted(reduce(counts, work.split).items()):
                depth, centre = work.nodes[node].depth + 1, work.nodes[node].centre
                outcome = outcome if depth <= max_depth else Outcome(outcome.totals)
                children = zip(top.split(node, outcome, centre), outcome.children, strict=True)
                for child, (totals, path) in children:
                    mean = centre + totals[3] / totals[1] if job.is_centred else 0.0
                    place(child, totals[0], Open(depth, path, mean))
            nodes = {node: large.pop(node) for node in list(large)[:per_pass]}
            work = Pass(job, _tree(job, *top.arrays(False)), nodes)
            counts = _exchange.from_items(blocks, work.count) if nodes else counts
        work = Pass(job, work.tree, small)
        subtrees = _exchange.reduce(_exchange.from_items(blocks, work.deal), work.grow) if small else {}
    finally:
        cache.unpersist(blocking=True)
    return _assemble(job, top, subtrees)


def _assemble(job: Job, top: _Top, subtrees: dict[int, Tree]) -> Tree:
    """Grafts the subtrees on, and turns bin numbers into values."""
    whole = _tree(job, *top.arrays(True))
    whole = whole._with(whole._core.graft([(leaf, tree._core) for leaf, tree in subtrees.items()]))
    nodes = whole._nodes.copy()
    edges = [np.append(one, np.inf) for one in job.survey.edges]
    numeric = (nodes["n_children"] > 0) & np.isfinite(nodes["threshold"])
    firsts = np.cumsum([0, *map(len, edges)])[nodes["feature"][numeric]]
    nodes["threshold"][numeric] = np.concatenate(edges)[firsts + nodes["threshold"][numeric].astype(int)]
    # The training values around a threshold stayed on the executors.
    nodes["below"] = nodes["above"] = np.nan
    return _tree(job, nodes, whole._children, whole._levels, whole._values)
