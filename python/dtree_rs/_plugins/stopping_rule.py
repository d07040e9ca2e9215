"""The interface of stopping rules, and what they are shown."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .._input.types import Array, Floats
from .._model.conditions import Condition
from .base import Plugin, name_of


@dataclass
class Node:
    """A node while the tree grows.

    Attributes
    ----------
    depth : int
        The number of splits above it.
    n_samples : int
        The number of its rows.
    weight : float
        The total weight of its rows.
    impurity : float
        Its impurity, or NaN if the criterion defines none.
    value : ndarray
        What it would answer as a leaf.
    stats : ndarray
        Its class weights, `[Σw, Σwy, Σwy²]`, or the sums of the criterion's `row_stats`.
    count_scale : float
        What to multiply weights by to read them as counts: above 1 where their mean is below 1.
    task : {"classification", "regression"}
        What the tree predicts. Boosting's trees are regression trees.
    n_outputs : int
        The number of columns of the target.
    """

    depth: int
    n_samples: int
    weight: float
    impurity: float
    value: Floats
    stats: Floats
    count_scale: float
    task: str
    n_outputs: int
    _rows: Callable[[], Array] = field(repr=False)
    _path: Callable[[], list[Condition]] = field(repr=False)
    _class_counts: Callable[[], Floats] = field(repr=False)
    _y: Callable[[], Array] = field(repr=False)
    _side_data: Callable[[Array], Any] = field(repr=False)

    @cached_property
    def rows(self) -> Array:
        """The indices of its training rows, in rising order."""
        return self._rows()

    @cached_property
    def y(self) -> Array:
        """The class indices or target values of its `rows`."""
        return self._y()

    @cached_property
    def side_data(self) -> Any:
        """What `fit` was given under this name for its `rows`."""
        return self._side_data(self.rows)

    @cached_property
    def path(self) -> list[Condition]:
        """The conditions that lead to it, from the root down."""
        return self._path()


@dataclass
class Split:
    """A node's best split.

    Attributes
    ----------
    feature : int
        The index of the feature.
    feature_name : str
        The name of the feature.
    threshold : float or None
        The greatest value that goes left, or None at a categorical split.
    categories : list of list, or None
        The levels of each branch, at a categorical split.
    gain : float
        The criterion's score for it.
    children : list of Node
        The branches that hold rows.
    n_candidates : float
        How many splits the feature has at this node.
    """

    feature: int
    feature_name: str
    threshold: float | None
    categories: list[list[Any]] | None
    gain: float
    children: list[Node]
    n_candidates: float
    _n_searched: int = field(repr=False)
    """How many features the node searched."""


class StoppingRule(Plugin):
    """Makes leaves of nodes that the usual limits would let split. Define either method, or both."""

    def stop(self, node: Node) -> bool:
        """Whether to make a leaf without searching for a split.

        Parameters
        ----------
        node : Node
            The node that is about to be searched.

        Returns
        -------
        bool
            True makes it a leaf.
        """
        return False

    def reject(self, node: Node, split: Split) -> bool:
        """Whether to make a leaf instead of this split.

        Parameters
        ----------
        node : Node
            The node that was searched.
        split : Split
            Its best split.

        Returns
        -------
        bool
            True discards the split and makes the node a leaf.
        """
        return False


class FunctionRule(StoppingRule):
    """A plain function, taken as `stop`."""

    def __init__(self, function: Callable[[Node], bool]) -> None:
        self.function = function

    def stop(self, node: Node) -> bool:
        return self.function(node)

    def __repr__(self) -> str:
        return name_of(self.function)
