"""The built-in criteria, stopping rules, pruners and losses, registered like any other plugin.

Whatever looks a name up takes the function for that from here, so that these are always among the names.
"""

import sys
from typing import Any

from . import criteria, losses, pruning, stopping
from ._plugins.gradients import as_loss
from ._plugins.hooks import hookimpl
from ._plugins.pruner import as_pruner
from ._plugins.registry import available, provide_builtins, register, unregister
from ._plugins.scoring import as_criterion
from ._plugins.stopping import as_rules

__all__ = ["as_criterion", "as_loss", "as_pruner", "as_rules", "available", "register", "unregister"]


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


@hookimpl
def dtree_losses() -> dict[str, Any]:
    return {
        "squared_error": losses.SquaredError(),
        "absolute_error": losses.AbsoluteError(),
        "huber": losses.Huber(),
        "quantile": losses.Quantile(),
        "poisson": losses.Poisson(),
        "gamma": losses.Gamma(),
        "log_loss": losses.LogLoss(),
        "exponential": losses.Exponential(),
    }


provide_builtins(sys.modules[__name__])
