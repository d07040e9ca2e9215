"""Pessimistic error pruning."""

from .._model.tree import Tree
from .._plugins.pruner import Pruner, PruningContext


class Pessimistic(Pruner):
    """Quinlan's pessimistic error pruning, from the training errors alone."""

    task = "classification"

    def prune(self, tree: Tree, context: PruningContext) -> Tree:
        return tree._with(context._error_counts(self).pessimistic(tree._core))
