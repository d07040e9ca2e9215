"""Pruning a fitted estimator on the caller's own validation data."""

import copy
from dataclasses import replace
from typing import Any, TypeVar

from .._builtins import as_pruner
from .._input import targets
from .._input.alignment import warn_if_misaligned
from .._input.weights import read_weights, rows_with_weight, weigh_classes
from .._plugins.pruner import PruningContext, run_pruner
from ..pruning._cost_complexity import effective_alphas, last_within
from .single import SingleTree

Estimator = TypeVar("Estimator", bound=SingleTree)


def prune(
    est: Estimator, X: Any, y: Any, method: Any = "reduced_error", sample_weight: Any = None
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

    Returns
    -------
    estimator
        A fitted estimator of the same class, with the pruned tree.
    """
    if not isinstance(est, SingleTree):
        raise TypeError(f"prune needs a single fitted tree of dtree_rs, not {type(est).__name__}.")
    tree, model = est.tree_, est.model_
    x = est._encode(X)
    warn_if_misaligned(X, y=y, sample_weight=sample_weight)
    columns = targets.columns_of(y, x.shape[0])
    if len(columns) != est.n_outputs_:
        raise ValueError(f"y has {len(columns)} columns, but the tree has {est.n_outputs_} outputs.")
    weights = read_weights(sample_weight, x.shape[0])
    if model.classes is None:
        truth = targets.read_values(columns)
    else:
        truth, known = targets.match_classes(columns, model.classes)
        # Every subtree gets a row of an unknown class wrong, so it cannot tell them apart.
        weights = known * (1.0 if weights is None else weights)
        weights = weigh_classes(getattr(est, "class_weight", None), truth, weights)
    rows_with_weight(weights)
    context = PruningContext(x, truth, weights)
    if isinstance(method, str) and method == "ccp":
        alphas, _, n_leaves = tree._core.weakest_links()
        alphas = effective_alphas(alphas, n_leaves[0] < tree.n_leaves)
        losses = context._pruning_set().score_by_alpha(
            tree._core, "squared_error" if model.classes is None else "error_rate", alphas
        )
        context.fitted["ccp_alpha_"] = alpha = float(alphas[last_within(-losses, 0)])
        pruned = tree._with(tree._core.prune_at(alpha))
    else:
        pruned = run_pruner(as_pruner(method, context.task, "method"), tree, context)
    result = copy.copy(est)
    for stale in ("ccp_alpha_", "pruning_path_"):
        result.__dict__.pop(stale, None)
    result.__dict__.update(context.fitted, model_=replace(model, trees=(pruned,)))
    return result
