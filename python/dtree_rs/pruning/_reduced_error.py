"""Reduced error pruning."""

from .._input import checks
from .._input.types import Floats
from .._model.tree import Tree
from .._plugins.pruner import Pruner, PruningContext
from ._resampling import hold_out


class ReducedError(Pruner):
    """Grows a tree on most rows, and keeps its smallest subtree with the least error on the others.

    Parameters
    ----------
    validation_fraction : float, default=0.25
        The share of the rows to hold out, stratified for classes. `dtree_rs.prune` ignores it, and uses all
        the rows that it is given.
    """

    def __init__(self, validation_fraction: float = 0.25) -> None:
        self.validation_fraction = checks.real("validation_fraction", validation_fraction, 0, 1, "()")

    def prune(self, tree: Tree, context: PruningContext) -> Tree:
        held_out = None
        if context._own_loss is not None:
            context._own_loss.require(repr(self))
        if context._grow is not None:
            train, held_out = hold_out(self.validation_fraction, context._targets, context.random_state)
            tree = context.grow(train)
        if context._own_loss is not None:
            return tree.collapse(_without_benefit(tree, context._decreases(tree, held_out)[1]))
        return tree._with(context._pruning_set(held_out).reduced_error(tree._core))


def _without_benefit(tree: Tree, decreases: Floats) -> list[int]:
    """The nodes whose best pruned subtree takes nothing off their own loss."""
    benefits, sizes, parents = decreases.tolist(), abs(decreases).tolist(), tree._core.parents().tolist()
    nodes = []
    for node in reversed(range(tree.node_count)):
        if benefits[node] <= 1e-10 * sizes[node]:
            nodes.append(node)
        elif node:
            benefits[parents[node]] += benefits[node]
    return nodes
