"""The built-in criteria, stopping rules and pruners, registered like any other plugin."""

from typing import Any

from .. import criteria, pruning, stopping
from .hooks import hookimpl


@hookimpl
def dtree_criteria() -> dict[str, Any]:
    return {
        "gini": criteria.Gini(),
        "entropy": criteria.Entropy(),
        "log_loss": criteria.Entropy(),
        "gain_ratio": criteria.GainRatio(),
        "squared_error": criteria.SquaredError(),
        "friedman_mse": criteria.SquaredError(),
        "mse": criteria.SquaredError(),
        "absolute_error": criteria.AbsoluteError(),
        "mae": criteria.AbsoluteError(),
        "poisson": criteria.Poisson(),
    }


@hookimpl
def dtree_stopping_rules() -> dict[str, Any]:
    return {"min_impurity": stopping.MinImpurity(), "chi_square": stopping.ChiSquare(), "mdl": stopping.MDL()}


@hookimpl
def dtree_pruners() -> dict[str, Any]:
    return {
        "ccp_cv": pruning.CostComplexityCV(),
        "reduced_error": pruning.ReducedError(),
        "pessimistic": pruning.Pessimistic(),
        "minimum_error": pruning.MinimumError(),
        "error_based": pruning.ErrorBased(),
    }
