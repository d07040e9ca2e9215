"""Minimum error pruning."""

from .._input import checks
from .._model.tree import Tree
from .._plugins.pruner import Pruner, PruningContext


class MinimumError(Pruner):
    """Collapses each node whose estimated error is at most that of its children.

    Parameters
    ----------
    m : float, optional
        The weight that the m-estimate gives to the root's class shares. The default is Laplace's rule.
    """

    task = "classification"

    def __init__(self, m: float | None = None) -> None:
        self.m = None if m is None else checks.real("m", m)

    def prune(self, tree: Tree, context: PruningContext) -> Tree:
        return tree._with(context._error_counts(self).minimum_error(tree._core, self.m))
