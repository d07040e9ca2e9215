"""The built-in stopping rules, and the nodes and splits that rules are shown."""

import math

import numpy as np

from . import _checks
from ._plugins.stopping_rule import Node, Split, StoppingRule
from ._types import Floats
from .criteria import Entropy

__all__ = ["MDL", "ChiSquare", "MinImpurity", "Node", "Split"]


def _class_counts(rule: StoppingRule, node: Node, split: Split) -> Floats:
    """Children by the classes that occur among them."""
    counts = np.array([child.stats for child in split.children])
    if (
        node.task != "classification"
        or node.n_outputs > 1
        or not math.isclose(counts.sum(), node.weight, rel_tol=1e-5)
    ):
        raise ValueError(
            f"{rule!r} needs class counts: one column of classes, and a criterion without row_stats."
        )
    return counts[:, counts.any(axis=0)] * node.count_scale


class MinImpurity(StoppingRule):
    """Stops at nodes whose impurity is at most `threshold`."""

    def __init__(self, threshold: float = 0.05) -> None:
        self.threshold = _checks.real("threshold", threshold)

    def stop(self, node: Node) -> bool:
        if math.isnan(node.impurity):
            raise ValueError(f"{self!r} needs a criterion that defines an impurity.")
        return node.impurity <= self.threshold


class ChiSquare(StoppingRule):
    """Rejects a split unless Pearson's test finds branch and class dependent at level `alpha`."""

    def __init__(self, alpha: float = 0.05) -> None:
        self.alpha = _checks.real("alpha", alpha, 0, 1, "(]")

    def reject(self, node: Node, split: Split) -> bool:
        from scipy.special import chdtrc

        counts = _class_counts(self, node, split)
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0) / counts.sum())
        freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
        return bool(chdtrc(freedom, ((counts - expected) ** 2 / expected).sum()) > self.alpha)


class MDL(StoppingRule):
    """Rejects a split whose information gain does not pay for describing it (Fayyad and Irani, 1993)."""

    def reject(self, node: Node, split: Split) -> bool:
        children = _class_counts(self, node, split)
        counts = np.vstack([children.sum(axis=0), children])
        entropies, sizes, n_classes = Entropy().impurity(counts), counts.sum(axis=1), (counts > 0).sum(axis=1)
        saved = sizes[0] * entropies[0] - sizes[1:] @ entropies[1:]
        code_books = n_classes[0] * entropies[0] - n_classes[1:] @ entropies[1:]
        cost = math.log2(max(sizes[0] - 1, 1)) + math.log2(3 ** int(n_classes[0]) - 2) - code_books
        return bool(saved <= cost)
