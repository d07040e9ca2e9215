"""Pruning a fitted estimator on the caller's own validation data, or by hand."""

from collections.abc import Iterable
from typing import Any, TypeVar

from .._builtins import as_pruner
from .._input import checks
from .._model.costs import pruned_at, pruning_core
from .._model.tree import Tree
from .._plugins.pruner import PruningContext, run_pruner
from ..pruning._cost_complexity import effective_alphas, last_within
from ..pruning._subtree_scores import own_losses_by_alpha
from .new_rows import NewRows
from .single import SingleTree

Estimator = TypeVar("Estimator", bound=SingleTree)


def prune(
    est: Estimator,
    X: Any = None,
    y: Any = None,
    method: Any = "reduced_error",
    sample_weight: Any = None,
    *,
    side_data: Any = None,
    nodes: Iterable[int] | None = None,
) -> Estimator:
    """A pruned copy of a fitted tree, judged on validation data or cut back at given nodes.

    Parameters
    ----------
    est : estimator
        A fitted single tree, which stays as it is. Its `class_weight` applies to the validation rows too.
    X : array-like, sparse matrix or table, optional
        The validation rows.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), optional
        Each row's label or target value.
    method : str or Pruner, default="reduced_error"
        "reduced_error", "ccp" for the best subtree of the weakest-link sequence, or any other pruner that
        grows no new trees.
    sample_weight : array-like of shape (n_samples,), optional
        Each row's weight. A row of weight zero is left out.
    side_data : array-like, table or dict of columns, optional
        One row for each row of X, for the criterion's `loss`.
    nodes : iterable of int, optional
        In place of validation data: the nodes of `tree_` that become leaves.

    Returns
    -------
    estimator
        A fitted estimator of the same class. The pruned tree's nodes are numbered afresh, depth first.
    """
    if not isinstance(est, SingleTree):
        raise TypeError(f"prune needs a single fitted tree of dtree_rs, not {type(est).__name__}.")
    tree, costs = est.tree_, est.model_.costs
    if nodes is not None:
        if any(given is not None for given in (X, y, sample_weight, side_data)):
            raise ValueError("prune takes either nodes or validation data, not both.")
        if isinstance(nodes, str) or not isinstance(nodes, Iterable):
            checks.refuse("nodes", nodes, "a list of node numbers")
        return est._edited(tree.collapse([tree._checked_node(node) for node in nodes]))
    if X is None or y is None:
        raise ValueError("prune needs validation data X and y, or nodes=[...] to turn into leaves.")
    rows = NewRows.read(est, X, y, sample_weight, side_data)
    context = PruningContext(rows.x, rows.targets, rows.weights, _own_loss=rows.own_loss, _costs=costs)
    if isinstance(method, str) and method == "ccp":
        pruned = _best_subtree(tree, context)
    else:
        pruned = run_pruner(as_pruner(method, context.task, "method"), tree, context)
    result = est._edited(pruned)
    result.__dict__.pop("ccp_alpha_", None)
    result.__dict__.update(context.fitted)
    return result


def _best_subtree(tree: Tree, context: PruningContext) -> Tree:
    """Of the weakest-link subtrees, the smallest with the least loss on the context's rows."""
    alphas, _, n_leaves = pruning_core(tree, context._costs).weakest_links()
    alphas = effective_alphas(alphas, n_leaves[0] < tree.n_leaves)
    if context._own_loss is None:
        measure = "squared_error" if context.task == "regression" else "error_rate"
        losses = context._pruning_set().score_by_alpha(tree._core, measure, alphas)
    else:
        context._own_loss.require("prune")
        losses = own_losses_by_alpha(tree, alphas, context, None)
    context.fitted["ccp_alpha_"] = alpha = float(alphas[last_within(-losses, 0)])
    return pruned_at(tree, alpha, context._costs)
