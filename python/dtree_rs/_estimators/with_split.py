"""Overruling one split of a fitted tree."""

from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

import numpy as np

from .._builtins import as_pruner
from .._input import checks
from .._input.types import Array
from .._model.costs import pruned_at
from .._model.tree import Tree
from .._plugins.pruner import PruningContext, run_pruner
from .given_split import read_cut, splits_above
from .refit import refit_leaves
from .settings import GivenSplit, Settings
from .single import SingleTree
from .training import Training

Estimator = TypeVar("Estimator", bound=SingleTree)


def with_split(
    est: Estimator,
    node: int,
    feature: int | str,
    X: Any,
    y: Any,
    threshold: Any = None,
    categories: Any = None,
    sample_weight: Any = None,
    side_data: Any = None,
) -> Estimator:
    """A fitted copy in which one node splits on a feature of your choice.

    Below that split the tree grows again, and is pruned, under the estimator's parameters. Every other
    split stays. The nodes are numbered afresh, depth first.

    Parameters
    ----------
    est : estimator
        A fitted single tree, which stays as it is.
    node : int
        The node of `tree_` to split. It may be a leaf.
    feature : str or int
        The feature's name or index.
    X : array-like, sparse matrix or table
        The training rows. If the node finds other rows or targets here, every node takes its value and
        counts from these.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        Each row's label or target value.
    threshold : number, time or ordered level, optional
        Values up to this go left. Missing ones take the side where they gain more, and `np.inf` parts them
        from all others. Without a threshold or categories, the cut is the feature's best within the limits
        on leaves.
    categories : list, optional
        The levels that go left. List None for missing values and unknown levels to go with them.
    sample_weight : array-like of shape (n_samples,), optional
        Each row's weight, as in training.
    side_data : array-like, table or dict of columns, optional
        One row for each row of X, as in training.

    Returns
    -------
    estimator
        A fitted estimator of the same class.

    Raises
    ------
    ValueError
        If there is no such node, feature or level, or the rows at the node do not allow the cut.

    Examples
    --------
    >>> from dtree_rs import DecisionTreeClassifier
    >>> X, y = [[20], [30], [60], [70]], [0, 0, 1, 1]
    >>> edited = with_split(DecisionTreeClassifier().fit(X, y), 0, 0, X, y, threshold=65)
    >>> edited.tree_.threshold[edited.tree_.feature >= 0].tolist()
    [65.0, 45.0]
    """
    if not isinstance(est, SingleTree):
        raise TypeError(f"with_split needs a single fitted tree of dtree_rs, not {type(est).__name__}.")
    old, schema = est.tree_, est.model_.schema
    node = old._checked_node(node)
    cut = read_cut(schema, schema.index_of(feature), threshold, categories)
    if cut.left_codes is not None and est._algorithm != "cart":
        raise ValueError(
            f"{type(est).__name__} gives each level a branch of its own, so it takes no categories."
        )
    repeater = est._as_at_fit()
    training, settings = repeater._read(X, y, sample_weight, side_data, fitted=est.model_)
    if (n_targets := training.targets.y.shape[1]) != getattr(est, "_n_targets", n_targets):
        raise ValueError(f"y has {n_targets} columns, but the tree has {est._n_targets} outputs.")
    path = splits_above(old, node)
    edit = _Edit(node, old.collapse([node]), path, cut)
    subtree = _regrow(repeater, edit, training, edit.settings(settings))
    result = est._edited(edit.grafted(subtree))
    if node == 0 or edit.agrees_with(subtree):
        return result
    if settings.monotonic:
        raise ValueError(
            f"Node {node} holds other rows, targets or weights than in training. Under monotonic_cst the "
            "rest of the tree cannot take its values from these, so with_split needs the training data."
        )
    return refit_leaves(result, X, y, sample_weight, side_data)


@dataclass
class _Edit:
    """The tree without the node's old split, the `path` of splits that leads there, and the new `cut`."""

    node: int
    """Its number in the old tree."""
    rest: Tree
    path: list[GivenSplit]
    cut: GivenSplit

    def settings(self, settings: Settings) -> Settings:
        """For a tree that has only the path, the cut, and what grows below it."""
        limit = settings.max_leaf_nodes
        if limit is not None:
            limit = len(self.path) + max(2, limit - self.rest.n_leaves + 1)
        return replace(settings, given=[*self.path, self.cut], max_leaf_nodes=limit)

    def find(self, tree: Tree) -> int | None:
        """The edited node, in any tree that has the path."""
        node = 0
        for split in self.path:
            children = tree.children(node)
            if tree.feature[node] != split.feature or (split.branch or 0) >= len(children):
                return None
            node = children[split.branch or 0]
        return node

    def subtree(self, tree: Tree) -> Tree | None:
        """What that tree has from the edited node down, if it has the cut."""
        node = self.find(tree)
        if node is None or tree.feature[node] != self.cut.feature:
            return None
        return tree._with(tree._core.subtree(node))

    @property
    def leaf(self) -> int:
        """The edited node in `rest`."""
        return cast(int, self.find(self.rest))

    def grafted(self, subtree: Tree) -> Tree:
        return subtree._with(self.rest._core.graft([(self.leaf, subtree._core)]).subtree(0))

    def agrees_with(self, grown: Tree, place: int | None = 0) -> bool:
        """Whether a new node has the rows that the old one had, as far as their figures show."""
        if place is None:
            return False
        old, new = (
            np.r_[tree.n_node_samples[node], tree.weighted_n_node_samples[node], tree._values[node]]
            for tree, node in ((self.rest, self.leaf), (grown, place))
        )
        return np.allclose(old, new, rtol=1e-9, atol=0)


def _regrow(est: SingleTree, edit: _Edit, training: Training, settings: Settings) -> Tree:
    """The new subtree of the edited node."""
    trainer = training.trainer(settings, est.stopping)
    guided = est._grow(training, trainer, again=True)
    grown = edit.subtree(guided)
    if grown is None:
        raise ValueError(_why_not(edit, guided, settings))
    unpruned = [grown]

    def grow(rows: Array | None) -> Tree:
        on_rows = guided if rows is None else est._grow(training, trainer, True, rows)
        own = edit.subtree(on_rows)
        if own is None:
            if edit.node and not edit.agrees_with(grown) and edit.agrees_with(on_rows, edit.find(on_rows)):
                raise ValueError(f"{_why_not(edit, on_rows, settings)} The pruner holds out its other rows.")
            return grown._with(edit.rest._core)
        unpruned.append(own)
        return edit.grafted(own)

    # The pruner sees the whole tree, but only what it does below the new split is kept.
    pruned = edit.subtree(_prune(est, *est._start_pruning(training, settings, grow)))
    if pruned is not None and edit.cut.threshold in (None, pruned.threshold[0]):
        return pruned
    # A pruner may have grown the old tree on only some of the rows.
    own = next(filter(edit.agrees_with, unpruned), grown)
    return own.collapse(own.children(0))


def _prune(est: SingleTree, tree: Tree, context: PruningContext) -> Tree:
    """As `fit` does, but at the alpha that has been chosen already, if one has."""
    alpha = checks.real("ccp_alpha", est.ccp_alpha)
    if hasattr(est, "ccp_alpha_"):
        alpha = max(alpha, est.ccp_alpha_)
    elif est.pruning is not None:
        tree = run_pruner(as_pruner(est.pruning, est._task), tree, context)
    return pruned_at(tree, alpha, context._costs) if alpha > 0 else tree


def _why_not(edit: _Edit, guided: Tree, settings: Settings) -> str:
    node, reached = edit.node, edit.find(guided)
    if reached is None:
        return f"The rows of X all take one branch of a split above node {node}. Pass the training rows."
    if not guided.n_node_samples[reached]:
        return f"No row of X reaches node {node}."
    cut, name = edit.cut, guided._schema.name(edit.cut.feature)
    if cut.threshold is None and cut.left_codes is None:
        causes = ["it has one value there", "no cut respects min_samples_leaf and min_weight_fraction_leaf"]
    else:
        causes = ["this cut sends them all to one side"]
        if cut.feature in guided._schema.incomplete and cut.threshold not in (None, np.inf):
            causes[0] += ", missing values aside (threshold=np.inf splits those off)"
    if settings.monotonic and settings.monotonic[cut.feature]:
        causes.append("the sides would break monotonic_cst")
    if np.isnan(guided.impurity[0]):
        causes.append("the criterion vetoes it")
    rows = f"the {guided.n_node_samples[reached]} row(s) at node {node}"
    return f"{name!r} cannot split {rows}: {', or '.join(causes)}."
