"""A tree as indented text."""

from collections.abc import Sequence
from typing import Any

from .._input import checks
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
    digits, lines = 2 if decimals is None else decimals, []

    def write(depth: int, text: str) -> None:
        lines.append(f"{('|' + ' ' * spacing) * depth}|{'-' * spacing} {one_line(text)}\n")

    for node, depth, _, condition in view.walk(None if deepest is None else deepest + 1):
        if condition is not None:
            write(depth - 1, view.describe(condition, decimals))
        if tree.feature[node] >= 0:
            if deepest is not None and depth > deepest:
                write(depth, f"truncated branch of depth {_height(view, node)}")
        elif not view.is_classifier:
            write(depth, f"value: [{view.answer(node, digits).strip('[]')}]")
        else:
            name, unit = ("weights", tree.weighted_n_node_samples[node]) if view.has_shares else ("values", 1)
            figures = ", ".join(show_rounded(one, digits) for one in tree._values[node] * unit)
            write(depth, f"{name}: [{figures}] " * show_weights + f"class: {view.answer(node, digits)}")
    return "".join(lines)


def _height(view: View, node: int) -> int:
    height, level = 0, [node]
    while level:
        height, level = height + 1, [child for one in level for child in view.tree.children(one)]
    return height
