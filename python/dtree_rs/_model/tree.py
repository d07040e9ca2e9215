"""A fitted tree, with scikit-learn's arrays."""

import operator
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np

from .. import _core
from .._input.checks import is_whole
from .._input.schema import Schema
from .._input.types import Array, Encoded, Floats
from .conditions import SPREAD, Condition, Test


def _node_type() -> np.dtype[Any]:
    fields, size = _core.node_fields()
    names, formats, offsets = zip(*fields, strict=True)
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})


NODE = _node_type()
"""The engine's node in memory. Its fields are read by name, never by position."""
LEVEL = np.dtype([("code", "u4"), ("branch", "u4")])
_TEST_FIELDS = ["feature", "threshold", "below", "above", "n_children", "missing", "unlisted"]


def read_tests(nodes: Array, levels: Array, first_levels: Array) -> list[Test]:
    """The tests of some nodes, whose levels start at these places."""
    ends = first_levels + nodes["n_levels"]
    return [
        Test(*fields, levels[first:end].tolist())  # type: ignore[call-arg]
        for fields, first, end in zip(nodes[_TEST_FIELDS].tolist(), first_levels, ends, strict=True)
    ]


def _frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array


class Tree:
    """An immutable tree. Node 0 is the root, and children come after their parent."""

    def __init__(self, core: _core.Tree, schema: Schema, n_classes: Iterable[int]) -> None:
        self._core, self._schema, self._n_classes = core, schema, tuple(n_classes)

    def _with(self, core: _core.Tree) -> Self:
        return type(self)(core, self._schema, self._n_classes)

    def _with_nodes(self, nodes: Array, values: Floats) -> Self:
        """The same shape, with other nodes and answers."""
        children, levels = self._children.tobytes(), self._levels.tobytes()
        width = self._core.width
        return self._with(
            _core.Tree(nodes.tobytes(), children, levels, values.tobytes(), width, self.n_features)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        from .._format import reduce_tree

        return reduce_tree(self)

    def __repr__(self) -> str:
        return f"Tree(node_count={self.node_count}, n_leaves={self.n_leaves}, max_depth={self.max_depth})"

    @cached_property
    def _nodes(self) -> Array:
        return self._core.buffers()[0].view(NODE)

    @cached_property
    def _children(self) -> Array:
        return self._core.buffers()[1].view(np.uint32)

    @cached_property
    def _child_places(self) -> Array:
        return self._nodes[["first_child", "n_children"]]

    @cached_property
    def _test_fields(self) -> Array:
        return self._nodes[[*_TEST_FIELDS, "first_level", "n_levels"]]

    @cached_property
    def _levels(self) -> Array:
        return self._core.buffers()[2].view(LEVEL)

    @cached_property
    def _values(self) -> Floats:
        """Nodes by the class shares of all outputs in turn, or by predicted values."""
        return self._core.buffers()[3].view(np.float64).reshape(-1, self._core.width)

    @cached_property
    def _spreads(self) -> bool:
        """Whether a row can go down several branches."""
        return bool((self._nodes["missing"] == SPREAD).any())

    @property
    def node_count(self) -> int:
        return len(self._nodes)

    capacity = node_count

    @cached_property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self._nodes["n_children"] == 0))

    @cached_property
    def max_depth(self) -> int:
        return int(self._core.depths().max())

    @property
    def n_features(self) -> int:
        return self._schema.n_features

    @property
    def n_outputs(self) -> int:
        return len(self._n_classes) or self._core.width

    @property
    def n_classes(self) -> Array:
        return np.array(self._n_classes or [1] * self.n_outputs, np.intp)

    @property
    def max_n_classes(self) -> int:
        return max(self._n_classes, default=1)

    @cached_property
    def feature(self) -> Array:
        """Each node's feature, or -2 at a leaf."""
        return _frozen(self._nodes["feature"].astype(np.intp))

    @property
    def threshold(self) -> Floats:
        """Values up to this go left. NaN at a categorical split, and -2 at a leaf."""
        return self._nodes["threshold"]

    @cached_property
    def split_kind(self) -> Array:
        """As in scikit-learn: -1 at a leaf, 0 at a threshold and 1 at a split of levels."""
        return _frozen(np.where(self.feature < 0, -1, np.isnan(self.threshold)).astype(np.int8))

    @property
    def value_below(self) -> Floats:
        """The greatest training value on the left of each threshold."""
        return self._nodes["below"]

    @property
    def value_above(self) -> Floats:
        """The least training value on the right of each threshold."""
        return self._nodes["above"]

    @property
    def impurity(self) -> Floats:
        return self._nodes["impurity"]

    @property
    def gain(self) -> Floats:
        """Each split's gain per unit of its node's weight."""
        return self._nodes["gain"]

    @cached_property
    def n_node_samples(self) -> Array:
        return _frozen(self._nodes["n_samples"].astype(np.intp))

    @property
    def weighted_n_node_samples(self) -> Floats:
        return self._nodes["weight"]

    @cached_property
    def missing_go_to_left(self) -> Array:
        return _frozen((self._nodes["missing"] == 0).astype(np.uint8))

    @cached_property
    def value(self) -> Floats:
        """Class shares or predictions, as `(node_count, n_outputs, max_n_classes)`."""
        if len(set(self._n_classes)) <= 1:
            return self._values.reshape(self.node_count, self.n_outputs, self.max_n_classes)
        value = np.zeros((self.node_count, self.n_outputs, self.max_n_classes))
        value[:, np.arange(self.max_n_classes) < self.n_classes[:, None]] = self._values
        return _frozen(value)

    @cached_property
    def children_left(self) -> Array:
        """Each node's first child, or -1 at a leaf."""
        return self._child(0)

    @cached_property
    def children_right(self) -> Array:
        """Each node's second child, or -1 at a leaf."""
        return self._child(1)

    def _child(self, branch: int) -> Array:
        n_children = self._nodes["n_children"]
        if (n_children > 2).any():
            raise ValueError("This tree has nodes with more than two children; use tree.children(node).")
        child = np.full(self.node_count, -1, np.intp)
        child[n_children > 0] = self._children[self._nodes["first_child"][n_children > 0] + branch]
        return _frozen(child)

    def children(self, node: int) -> list[int]:
        """A node's children, in order of branch. A leaf has none.

        Parameters
        ----------
        node : int
            The index of the node.

        Returns
        -------
        list of int
            The index of each child.
        """
        first, count = self._child_places[operator.index(node)].item()
        return self._children[first : first + count].tolist()

    def _checked_node(self, node: Any) -> int:
        if not is_whole(node) or isinstance(node, bool) or not 0 <= node < self.node_count:
            raise ValueError(
                f"There is no node {node!r}; this tree has the nodes 0 to {self.node_count - 1}."
            )
        return int(node)

    def _children_of(self, nodes: Array) -> Array:
        """The children of each of these nodes in turn."""
        counts = self._nodes["n_children"][nodes].astype(np.intp)
        firsts = self._nodes["first_child"][nodes].astype(np.intp)
        starts = np.cumsum(counts) - counts
        places = np.arange(counts.sum()) + np.repeat(firsts - starts, counts)
        return self._children[places].astype(np.intp)

    def categories(self, node: int) -> list[list[Any]] | None:
        """The levels of each branch, or None unless the node splits on categories.

        Parameters
        ----------
        node : int
            The index of the node.

        Returns
        -------
        list of list, or None
            The levels, in order of branch.
        """
        return self._test(node).categories(self._schema) if self.children(node) else None

    def conditions(self, node: int) -> list[Condition]:
        """What each branch of a node asks of a row.

        Parameters
        ----------
        node : int
            The index of the node.

        Returns
        -------
        list of Condition
            One for each branch; none at a leaf.
        """
        return self._test(node).conditions(self._schema) if self.children(node) else []

    def _test(self, node: int) -> Test:
        *fields, first, count = self._test_fields[node].item()
        return Test(*fields, self._levels[first : first + count].tolist())  # type: ignore[call-arg]

    def collapse(self, nodes: Iterable[int]) -> Self:
        """A copy in which these nodes are leaves. Its nodes are numbered afresh, depth first.

        Parameters
        ----------
        nodes : iterable of int
            The indices of the nodes whose subtrees are removed.

        Returns
        -------
        Tree
            The smaller tree.
        """
        ids = np.array([operator.index(node) for node in nodes], np.intp)
        if (ids < 0).any():
            raise ValueError(f"There is no node {ids.min()}.")
        return self._with(self._core.collapse(ids.astype(np.uintp)))

    def compute_node_depths(self) -> Array:
        """Each node's depth, counting the root as 1 as scikit-learn does.

        Returns
        -------
        ndarray of shape (node_count,)
            The depths, in node order.
        """
        return self._core.depths().astype(np.intp) + 1

    def compute_feature_importances(self, normalize: bool = True) -> Floats:
        """The summed worth of each feature's splits: gain times the node's share of the weight.

        Parameters
        ----------
        normalize : bool, default=True
            Whether to scale the importances to a sum of 1.

        Returns
        -------
        ndarray of shape (n_features,)
            The importance of each feature.
        """
        importances = self._core.importances()
        total = importances.sum()
        return importances / total if normalize and total > 0 else importances

    def apply(self, X: Any) -> Array:
        """The node that answers for each row.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.

        Returns
        -------
        ndarray of shape (n_samples,)
            Indices into the node arrays.
        """
        return self._core.apply(self._schema.encode(X), 1)

    def predict(self, X: Any) -> Floats:
        """Each row's class shares or predicted values.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.

        Returns
        -------
        ndarray of shape (n_samples, n_values)
            The values of all outputs, side by side.
        """
        return self._core.predict(self._schema.encode(X), 1).reshape(-1, self._core.width)

    def decision_path(self, X: Any) -> Any:
        """The nodes that each row passes.

        Parameters
        ----------
        X : array-like, sparse matrix or table
            The rows. Named columns are matched by name, and others by position.

        Returns
        -------
        sparse matrix of shape (n_samples, node_count)
            1 where the row passes the node.
        """
        return self._decision_path(self._schema.encode(X))

    def _decision_path(self, x: Encoded) -> Any:
        from scipy.sparse import csr_matrix

        starts, nodes = self._core.paths(x)[:2]
        return csr_matrix((np.ones(len(nodes), np.intp), nodes, starts), shape=(x.shape[0], self.node_count))
