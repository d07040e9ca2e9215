"""C4.5's error-based pruning."""

from statistics import NormalDist

import numpy as np

from .._input import checks
from .._model.tree import Tree
from .._plugins.pruner import Pruner, PruningContext


class ErrorBased(Pruner):
    """C4.5's pruning by an upper confidence limit on the errors.

    Parameters
    ----------
    confidence : float, default=0.25
        The chance that a leaf's error rate exceeds the limit, above 0 and at most 0.5. A lower one prunes
        more.
    subtree_raising : bool, default=True
        Whether a node may also be replaced by the subtree of its heaviest child.
    """

    task = "classification"

    def __init__(self, confidence: float = 0.25, subtree_raising: bool = True) -> None:
        self.confidence = checks.real("confidence", confidence, 1e-15, 0.5, "[]")
        self.subtree_raising = checks.flag("subtree_raising", subtree_raising)

    def prune(self, tree: Tree, context: PruningContext) -> Tree:
        level = float(np.float32(self.confidence))
        raising = context._raising if self.subtree_raising else None
        return tree._with(
            context._error_counts(self).error_based(tree._core, level, -NormalDist().inv_cdf(level), raising)
        )
