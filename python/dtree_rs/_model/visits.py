"""The rows that pass each node, a few nodes at a time, so that memory does not grow with a tree's depth."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from .._input.types import Array, Encoded, Floats
from .tree import Tree

_VISITS_AT_ONCE = 2**19


@dataclass(frozen=True)
class Visits:
    """Node `nodes[i]` has the `rows` and `shares` from `starts[i]` to `starts[i + 1]`."""

    nodes: Array
    starts: Array
    rows: Array
    shares: Floats
    """How much of the row passes: 1, unless it is spread over branches."""


def visits_by_node(tree: Tree, x: Encoded, wanted: Array | None = None) -> Iterator[Visits]:
    """The visits to the `wanted` nodes, or else to all."""
    nodes = np.arange(tree.node_count) if wanted is None else wanted
    runs = _spread_runs(tree, x) if tree._spreads else _nested_runs(tree, x)
    batch_of_node = np.cumsum(runs.sizes[nodes]) // _VISITS_AT_ONCE
    edges = np.flatnonzero(np.diff(batch_of_node, prepend=-1, append=-1))
    for first, end in pairwise(edges.tolist()):
        batch = nodes[first:end]
        starts = np.r_[0, np.cumsum(runs.sizes[batch])]
        places = np.arange(starts[-1]) + (runs.firsts[batch] - starts[:-1]).repeat(runs.sizes[batch])
        yield Visits(batch, starts, runs.rows[places], runs.shares[places])


@dataclass(frozen=True)
class _Runs:
    """Rows in an order in which each node has one run of them."""

    rows: Array
    shares: Floats
    firsts: Array
    sizes: Array


def _nested_runs(tree: Tree, x: Encoded) -> _Runs:
    """A node's run holds the rows that end at it, and then its children's runs."""
    ends, parents = tree._core.apply(x, 1), tree._core.parents().tolist()
    n_ending = np.bincount(ends, minlength=tree.node_count).tolist()
    sizes = n_ending.copy()
    for node in range(tree.node_count - 1, 0, -1):
        sizes[parents[node]] += sizes[node]
    firsts, next_free = [0] * tree.node_count, [0] * tree.node_count
    next_free[0] = n_ending[0]
    for node in range(1, tree.node_count):
        firsts[node] = next_free[parents[node]]
        next_free[parents[node]] += sizes[node]
        next_free[node] = firsts[node] + n_ending[node]
    starts = np.array(firsts)
    return _Runs(np.argsort(starts[ends], kind="stable"), np.ones(len(ends)), starts, np.array(sizes))


def _spread_runs(tree: Tree, x: Encoded) -> _Runs:
    """Siblings share rows, so each node has a run of its own."""
    starts, nodes, shares = tree._core.paths(x)
    order, sizes = np.argsort(nodes, kind="stable"), np.bincount(nodes, minlength=tree.node_count)
    rows = np.arange(len(starts) - 1).repeat(np.diff(starts))
    return _Runs(rows[order], shares[order], np.cumsum(sizes) - sizes, sizes)
