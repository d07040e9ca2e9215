"""The built-in stopping rules, and the nodes and splits that rules are shown."""

import math

import numpy as np

from ._input import checks
from ._input.types import Floats
from ._plugins.stopping_rule import Node, Split, StoppingRule
from .criteria import Entropy

__all__ = ["MDL", "ChiSquare", "MinImpurity", "Node", "Split"]


def _class_counts(rule: StoppingRule, node: Node, split: Split) -> Floats:
    """Children by the classes that occur among them."""
    if (
        node.task != "classification"
        or node.n_outputs > 1
        or not math.isclose(sum(child.stats.sum() for child in split.children), node.weight, rel_tol=1e-5)
    ):
        raise ValueError(
            f"{rule!r} needs class counts: one column of classes, and a criterion without row_stats."
        )
    counts = np.array([child._class_counts() for child in split.children])
    return counts[:, counts.any(axis=0)]


class MinImpurity(StoppingRule):
    """Stops at nodes whose impurity is at most `threshold`.

    Parameters
    ----------
    threshold : float, default=0.05
        The greatest impurity that makes a leaf, in the criterion's units.
    """

    def __init__(self, threshold: float = 0.05) -> None:
        self.threshold = checks.real("threshold", threshold)

    def stop(self, node: Node) -> bool:
        if math.isnan(node.impurity):
            raise ValueError(f"{self!r} needs a criterion that defines an impurity.")
        return node.impurity <= self.threshold


class ChiSquare(StoppingRule):
    """Rejects a split unless a chi-square test finds branch and class dependent at level `alpha`.

    The split is the best of many, so its p-value is adjusted for the cuts and the features that were
    searched. On noise, a node splits with a probability of at most about `alpha`.

    Parameters
    ----------
    alpha : float, default=0.05
        The significance level, above 0 and at most 1. A lower one gives a smaller tree.
    """

    def __init__(self, alpha: float = 0.05) -> None:
        self.alpha = checks.real("alpha", alpha, 0, 1, "(]")

    def reject(self, node: Node, split: Split) -> bool:
        from scipy.special import chdtrc, xlogy

        counts = _class_counts(self, node, split)
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0) / counts.sum())
        # Where few rows are expected, either statistic can be far too large, but seldom both.
        pearson, likelihood_ratio = (
            ((counts - expected) ** 2 / expected).sum(),
            2 * xlogy(counts, counts / expected).sum(),
        )
        statistic = max(min(pearson, likelihood_ratio), 0)
        n_branches, n_classes = counts.shape
        p_value = chdtrc((n_branches - 1) * (n_classes - 1), statistic)
        if split.categories is None:
            # Neighbouring thresholds are nearly the same test (Miller and Siegmund, 1982).
            p_value *= min(split.n_candidates, 1 + statistic * math.log(split.n_candidates))
        else:
            # No subset of the levels has a higher statistic than all of them apart.
            n_levels = sum(map(len, split.categories))
            by_subsets = p_value * split.n_candidates if math.isfinite(split.n_candidates) else 1
            p_value = min(by_subsets, chdtrc(n_levels * (n_classes - 1), statistic))
        return bool(min(p_value * split._n_searched, 1) > self.alpha)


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
