"""Cost-complexity pruning, with alpha chosen by cross-validation."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from .._input import checks
from .._model.costs import pruned_at, pruning_core
from .._model.tree import Tree
from .._plugins.pruner import Pruner, PruningContext
from ._resampling import folds
from ._subtree_scores import scores_by_alpha

_REGRESSION_LOSSES = {"absolute_error": "mean absolute error", "poisson": "mean Poisson deviance"}


class CostComplexityCV(Pruner):
    """Chooses among the weakest-link subtrees by cross-validation, growing one tree per fold.

    Sets `ccp_alpha_` and `pruning_path_` on the estimator.

    Parameters
    ----------
    cv : int, splitter or iterable of (train, test), default=10
        A number gives shuffled folds, stratified for classification.
    rule : {"min", "1se"}, default="min"
        The tree with the best score, or the smallest within one standard error of it.
    scoring : str or callable, optional
        A scikit-learn scorer. The default is the negative of the cost under `cost_matrix`, of a plugin's
        `loss`, or else of the Brier score for classes and of the criterion's own error for regression.
    """

    def __init__(self, cv: Any = 10, rule: Literal["min", "1se"] = "min", scoring: Any = None) -> None:
        self.cv = checks.whole("cv", cv, 2) if checks.is_whole(cv) else cv
        if isinstance(cv, Iterator):
            self.cv = list(cv)
        self.rule, self.scoring = checks.choice("rule", rule, ("1se", "min")), scoring

    def prune(self, tree: Tree, context: PruningContext) -> Tree:
        from sklearn.utils import Bunch

        if self.scoring is None and context._own_loss is not None:
            context._own_loss.require(repr(self))
        starts, impurities, n_leaves = pruning_core(tree, context._costs).weakest_links()
        # A fold's tree has other critical values, so each subtree is tried in the middle of its range of
        # alphas, and the root alone at an alpha that is sure to leave nothing else.
        alphas = np.append(
            np.sqrt(starts[:-1]) * np.sqrt(starts[1:]), 2 * max(starts[-1], np.ptp(impurities))
        )
        alphas = effective_alphas(alphas, n_leaves[0] < tree.n_leaves)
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
        best = last_within(mean, 0)
        chosen = last_within(mean, error[best]) if self.rule == "1se" else best
        context.fitted["ccp_alpha_"] = float(alphas[chosen])
        context.fitted["pruning_path_"] = Bunch(
            ccp_alphas=alphas,
            impurities=impurities,
            n_leaves=n_leaves.astype(np.intp),
            mean_score=mean,
            std_error=error,
            score_name=self._score_name(context),
            is_negated_loss=self.scoring is None,
        )
        return pruned_at(tree, alphas[chosen], context._costs) if alphas[chosen] > 0 else tree

    def _score_name(self, context: PruningContext) -> str:
        """The scorer's name, or that of the loss whose negative is the default score."""
        if isinstance(self.scoring, str):
            return self.scoring
        if self.scoring is not None:
            return getattr(self.scoring, "__name__", None) or repr(self.scoring)
        if context._costs is not None:
            return "expected cost"
        if context._own_loss is not None:
            return f"loss of {type(context._own_loss.criterion).__name__}"
        if context.task == "classification":
            return "Brier score"
        return _REGRESSION_LOSSES.get(context._criterion, "mean squared error")


def effective_alphas(alphas: Any, has_idle_splits: bool) -> Any:
    """`ccp_alpha=0` prunes nothing, so the subtree without the splits that gain nothing needs more."""
    return np.maximum(alphas, np.finfo(float).tiny) if has_idle_splits else alphas


def last_within(scores: Any, margin: float) -> int:
    top = np.nanmax(scores)
    return int(np.flatnonzero(scores >= top - margin - 1e-10 * abs(top))[-1])
