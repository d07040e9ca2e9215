"""Pruning a fitted estimator on the caller's own validation data."""

import copy
from dataclasses import replace
from typing import Any, TypeVar

from .._builtins import as_pruner
from .._plugins.pruner import PruningContext, run_pruner
from ..pruning._cost_complexity import effective_alphas, last_within
from ..pruning._subtree_scores import own_losses_by_alpha
from .new_rows import NewRows
from .single import SingleTree

Estimator = TypeVar("Estimator", bound=SingleTree)


def prune(
    est: Estimator,
    X: Any,
    y: Any,
    method: Any = "reduced_error",
    sample_weight: Any = None,
    *,
    side_data: Any = None,
) -> Estimator:
    """A pruned copy of a fitted tree, judged on validation data.

    Parameters
    ----------
    est : estimator
        A fitted single tree, which stays as it is. Its `class_weight` applies to the validation rows too.
    X : array-like, sparse matrix or table
        The validation rows.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        Each row's label or target value.
    method : str or Pruner, default="reduced_error"
        "reduced_error", "ccp" for the best subtree of the weakest-link sequence, or any other pruner that
        grows no new trees.
    sample_weight : array-like of shape (n_samples,), optional
        Each row's weight. A row of weight zero is left out.
    side_data : array-like, table or dict of columns, optional
        One row for each row of X, for the criterion's `loss`.

    Returns
    -------
    estimator
        A fitted estimator of the same class, with the pruned tree.
    """
    if not isinstance(est, SingleTree):
        raise TypeError(f"prune needs a single fitted tree of dtree_rs, not {type(est).__name__}.")
    tree, model = est.tree_, est.model_
    rows = NewRows.read(est, X, y, sample_weight, side_data)
    context = PruningContext(rows.x, rows.targets, rows.weights, _own_loss=rows.own_loss)
    if isinstance(method, str) and method == "ccp":
        alphas, _, n_leaves = tree._core.weakest_links()
        alphas = effective_alphas(alphas, n_leaves[0] < tree.n_leaves)
        if rows.own_loss is None:
            measure = "squared_error" if model.classes is None else "error_rate"
            losses = context._pruning_set().score_by_alpha(tree._core, measure, alphas)
        else:
            rows.own_loss.require("prune")
            losses = own_losses_by_alpha(tree, alphas, context, None)
        context.fitted["ccp_alpha_"] = alpha = float(alphas[last_within(-losses, 0)])
        pruned = tree._with(tree._core.prune_at(alpha))
    else:
        pruned = run_pruner(as_pruner(method, context.task, "method"), tree, context)
    result = copy.copy(est)
    for stale in ("ccp_alpha_", "pruning_path_"):
        result.__dict__.pop(stale, None)
    result.__dict__.update(context.fitted, model_=replace(model, trees=(pruned,)))
    return result
