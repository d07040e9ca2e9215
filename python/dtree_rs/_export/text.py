"""A tree as indented text."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from .._input import checks
from .._input.types import Array
from .._model.display import show_rounded
from .view import View, one_line


def export_text(
    decision_tree: Any,
    *,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | None = None,
    max_depth: int | None = 10,
    spacing: int = 3,
    decimals: int | None = None,
    show_weights: bool = False,
) -> str:
    """A tree as indented text.

    Parameters
    ----------
    decision_tree : estimator or Model
        A fitted single tree.
    feature_names : sequence of str, optional
        A name for each feature, in place of those from training.
    class_names : sequence of str, optional
        A name for each class, in the order of `classes_`, in place of the labels.
    max_depth : int or None, default=10
        Branches below this depth are cut short. None shows all.
    spacing : int, default=3
        The width of each level's indent.
    decimals : int, optional
        The decimals of thresholds and values. By default a threshold has six significant digits, and a value
        two decimals. A threshold gets more if it needs them to separate the training values on either side of
        it.
    show_weights : bool, default=False
        Whether a classifier's leaves show the weight of each class.

    Returns
    -------
    str
        A line for each branch and each leaf.

    Examples
    --------
    >>> from dtree_rs import DecisionTreeClassifier
    >>> print(export_text(DecisionTreeClassifier().fit([[0.001], [0.002]], ["a", "b"])), end="")
    |--- feature_0 <= 0.0015
    |   |--- class: a
    |--- feature_0 > 0.0015
    |   |--- class: b
    """
    view = View(decision_tree, feature_names, class_names)
    tree, spacing = view.tree, checks.whole("spacing", spacing, 1)
    decimals, deepest = (
        checks.optional_whole("decimals", decimals, 0),
        checks.optional_whole("max_depth", max_depth, 0),
    )
    last_split = tree.max_depth if deepest is None else min(deepest, tree.max_depth)
    depths, is_leaf = tree.compute_node_depths() - 1, tree.feature < 0
    splits = np.flatnonzero(~is_leaf & (depths <= last_split))
    leaves = np.flatnonzero(is_leaf & (depths <= last_split + 1))
    truncated = np.flatnonzero(~is_leaf & (depths == last_split + 1))

    # The line that leads to each node, and the line of each node whose branches are not shown.
    conditions = chain.from_iterable(view.describe_branches(splits, decimals))
    children = tree._children_of(splits)
    endings = _describe_leaves(view, leaves, 2 if decimals is None else decimals, show_weights)
    endings += [f"truncated branch of depth {_height(view, node)}" for node in truncated.tolist()]
    ends = np.concatenate([leaves, truncated])

    indents = [f"{('|' + ' ' * spacing) * depth}|{'-' * spacing} " for depth in range(depths[ends].max() + 1)]
    levels = np.concatenate([depths[children] - 1, depths[ends]]).tolist()
    texts = map(one_line, chain(conditions, endings))
    lines = [f"{indents[level]}{text}\n" for level, text in zip(levels, texts, strict=True)]

    # A stable sort keeps a node's condition before its ending.
    places = _depth_first_places(view, splits)
    order = np.argsort(places[np.concatenate([children, ends])], kind="stable")
    return "".join([lines[line] for line in order.tolist()])


def _describe_leaves(view: View, leaves: Array, decimals: int, show_weights: bool) -> list[str]:
    answers = view.answers(leaves, decimals)
    if not view.is_classifier:
        return [f"value: [{answer.strip('[]')}]" for answer in answers]
    classes = [f"class: {answer}" for answer in answers]
    if not show_weights:
        return classes
    name, values = "values", view.tree._values[leaves]
    if view.has_shares:
        name, values = "weights", values * view.tree.weighted_n_node_samples[leaves, None]
    figures = (", ".join([show_rounded(one, decimals) for one in row]) for row in values.tolist())
    return [f"{name}: [{row}] {text}" for row, text in zip(figures, classes, strict=True)]


def _depth_first_places(view: View, splits: Array) -> Array:
    """The place of each node in a depth-first walk that goes down only these splits."""
    children = view.tree._children_of(splits)
    counts = view.tree._nodes["n_children"][splits]
    parents = np.repeat(splits, counts)
    # The walk is a linked list, in which each branch is put right after its parent. Children have higher
    # numbers than their parent, so in this order a node is in the list before its own branches are added.
    order = np.lexsort((-np.arange(len(children)), parents))
    following = {0: -1}
    for parent, child in zip(parents[order].tolist(), children[order].tolist(), strict=True):
        following[child] = following[parent]
        following[parent] = child
    visited, node = [], 0
    while node >= 0:
        visited.append(node)
        node = following[node]
    places = np.zeros(view.tree.node_count, np.intp)
    places[visited] = np.arange(len(visited))
    return places


def _height(view: View, node: int) -> int:
    height, level = 0, [node]
    while level:
        height, level = height + 1, [child for one in level for child in view.tree.children(one)]
    return height
