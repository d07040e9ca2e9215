"""The built-in pruners."""

from .._plugins.pruner import PruningContext
from ._cost_complexity import CostComplexityCV
from ._error_based import ErrorBased
from ._minimum_error import MinimumError
from ._pessimistic import Pessimistic
from ._reduced_error import ReducedError

__all__ = ["CostComplexityCV", "ErrorBased", "MinimumError", "Pessimistic", "PruningContext", "ReducedError"]
