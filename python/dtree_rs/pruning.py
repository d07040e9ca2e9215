"""The built-in pruners."""

from collections.abc import Iterator
from statistics import NormalDist
from typing import Any

import numpy as np

from . import _checks
from ._plugins.pruner import Pruner, PruningContext
from ._resampling import folds, hold_out
from ._subtree_scores import scores_by_alpha
from ._tree import Tree

__all__ = ["CostComplexityCV", "ErrorBased", "MinimumError", "Pessimistic", "PruningContext", "ReducedError"]


class CostComplexityCV(Pruner):
    """Chooses among the weakest-link subtrees by cross-validation, growing one tree per fold.

    Sets `ccp_alpha_` and `pruning_path_` on the estimator.

    Parameters
    ----------
    cv : int, splitter or iterable of (train, test)
        A number gives shuffled folds, stratified for classification.
    rule : {"min", "1se"}
        The tree with the best score, or the smallest within one standard error of it.
    scoring : str or callable, optional
        A scikit-learn scorer. The default is the negative Brier score for classes, and for regression the
        criterion's own error, negated.
    """

    def __init__(self, cv: Any = 10, rule: str = "min", scoring: Any = None) -> None:
        self.cv = _checks.whole("cv", cv, 2) if _checks.is_whole(cv) else cv
        if isinstance(cv, Iterator):
            self.cv = list(cv)
        self.rule, self.scoring = _checks.choice("rule", rule, ("1se", "min")), scoring

    def prune(self, tree: Tree, context: PruningContext) -> Tree:
        from sklearn.utils import Bunch

        starts, impurities, n_leaves = tree._core.weakest_links()
        # A fold's tree has other critical values, so each subtree is tried in the middle of its range of
        # alphas, and the root alone at an alpha that is sure to leave nothing else.
        alphas = np.append(
            np.sqrt(starts[:-1]) * np.sqrt(starts[1:]), 2 * max(starts[-1], np.ptp(impurities))
        )
        alphas = _effective(alphas, n_leaves[0] < tree.n_leaves)
        splits = folds(self.cv, context)
        scores = np.array(
            [
                scores_by_alpha(context.grow(train), alphas, context, test, self.scoring)
                for train, test in splits
            ]
        )
        # A fold can lack the class that a score needs.
        scores = scores[~np.isnan(scores).all(axis=1)]
        if not len(scores) or np.isnan(mean := scores.mean(axis=0)).all():
            raise ValueError(f"{self!r} could not score any subtree.")
        error = scores.std(axis=0, ddof=1) / np.sqrt(len(scores)) if len(scores) > 1 else np.zeros_like(mean)
        best = _last_within(mean, 0)
        chosen = _last_within(mean, error[best]) if self.rule == "1se" else best
        context.fitted["ccp_alpha_"] = float(alphas[chosen])
        context.fitted["pruning_path_"] = Bunch(
            ccp_alphas=alphas,
            impurities=impurities,
            n_leaves=n_leaves.astype(np.intp),
            mean_score=mean,
            std_error=error,
        )
        return tree._with(tree._core.prune_at(alphas[chosen])) if alphas[chosen] > 0 else tree


def _effective(alphas: Any, has_idle_splits: bool) -> Any:
    """`ccp_alpha=0` prunes nothing, so the subtree without the splits that gain nothing needs more."""
    return np.maximum(alphas, np.finfo(float).tiny) if has_idle_splits else alphas


def _last_within(scores: Any, margin: float) -> int:
    top = np.nanmax(scores)
    return int(np.flatnonzero(scores >= top - margin - 1e-10 * abs(top))[-1])


class ReducedError(Pruner):
    """Grows a tree on most rows, and keeps its smallest subtree with the least error on the others."""

    def __init__(self, validation_fraction: float = 0.25) -> None:
        self.validation_fraction = _checks.real("validation_fraction", validation_fraction, 0, 1, "()")

    def prune(self, tree: Tree, context: PruningContext) -> Tree:
        held_out = None
        if context._grow is not None:
            train, held_out = hold_out(self.validation_fraction, context._targets, context.random_state)
            tree = context.grow(train)
        return tree._with(context._evidence(held_out).reduced_error(tree._core))


class Pessimistic(Pruner):
    """Quinlan's pessimistic error pruning, from the training errors alone."""

    task = "classification"

    def prune(self, tree: Tree, context: PruningContext) -> Tree:
        return tree._with(context._evidence().pessimistic(tree._core))


class MinimumError(Pruner):
    """Minimum error pruning by the m-estimate, or with `m=None` by Laplace's rule."""

    task = "classification"

    def __init__(self, m: float | None = None) -> None:
        self.m = None if m is None else _checks.real("m", m)

    def prune(self, tree: Tree, context: PruningContext) -> Tree:
        return tree._with(context._evidence().minimum_error(tree._core, self.m))


class ErrorBased(Pruner):
    """C4.5's pruning by an upper confidence limit on the errors. A lower `confidence` prunes more."""

    task = "classification"

    def __init__(self, confidence: float = 0.25, subtree_raising: bool = True) -> None:
        self.confidence = _checks.real("confidence", confidence, 1e-15, 0.5, "[]")
        self.subtree_raising = _checks.flag("subtree_raising", subtree_raising)

    def prune(self, tree: Tree, context: PruningContext) -> Tree:
        level = float(np.float32(self.confidence))
        raising = context._raising if self.subtree_raising else None
        return tree._with(
            context._evidence().error_based(tree._core, level, -NormalDist().inv_cdf(level), raising)
        )
