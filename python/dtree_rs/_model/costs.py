"""What wrong predictions cost, and the classes that follow from that."""

from dataclasses import dataclass

import numpy as np

from .. import _core
from .._input.types import Array, Floats
from .tree import Tree

_TIE = 1e-12
"""Expected costs are tied when they differ by less than this share."""


@dataclass(frozen=True, eq=False)
class Costs:
    """`matrix[true, predicted]` is the cost of one prediction."""

    matrix: Floats

    def __post_init__(self) -> None:
        self.matrix.flags.writeable = False

    @property
    def of_errors(self) -> Floats:
        """What each prediction costs beyond the right one. The same classes follow from it."""
        return self.matrix - self.matrix.diagonal()[:, None]

    @property
    def class_factors(self) -> Floats:
        """CART's altered priors: each class weighs what its errors cost together."""
        totals = self.of_errors.sum(axis=1)
        return totals / totals.max() if totals.any() else np.ones(len(totals))

    def altered_weights(self, labels: Array, weights: Floats | None) -> Floats | None:
        """The weights of rows of these classes, times `class_factors` and scaled back to the same total."""
        if not np.ptp(self.class_factors):
            return weights
        factors = self.class_factors[labels]
        return factors / np.average(factors, weights=weights) * (1 if weights is None else weights)

    def cheapest(self, shares: Floats) -> Array:
        """For each row of class shares, the first class of least expected cost."""
        expected = shares @ self.of_errors
        is_tied = expected <= expected.min(axis=1, keepdims=True) * (1 + _TIE)
        return is_tied.argmax(axis=1)

    def priced(self, tree: Tree) -> Tree:
        """The same nodes with their expected costs as impurities, and what their splits save as gains."""
        nodes = tree._nodes.copy()
        nodes["impurity"] = (tree._values @ self.of_errors).min(axis=1)
        weighted = nodes["impurity"] * nodes["weight"]
        below = np.bincount(tree._core.parents()[1:], weighted[1:], tree.node_count)
        saved = np.maximum(weighted - below, 0) * (nodes["n_children"] > 0)
        nodes["gain"] = saved / np.where(nodes["weight"] > 0, nodes["weight"], 1)
        return tree._with_nodes(nodes, tree._values)


def pruning_core(tree: Tree, costs: Costs | None) -> _core.Tree:
    """The tree whose weakest links are those that cost-complexity pruning follows."""
    return tree._core if costs is None else costs.priced(tree)._core


def pruned_at(tree: Tree, alpha: float, costs: Costs | None) -> Tree:
    """The subtree with the least impurity, or expected cost, plus `alpha` for each leaf."""
    if costs is None:
        return tree._with(tree._core.prune_at(alpha))
    core = pruning_core(tree, costs)
    step = core.steps_at(np.array([alpha], np.float64))[0]
    return tree.collapse(np.flatnonzero(core.last_steps() <= step))
