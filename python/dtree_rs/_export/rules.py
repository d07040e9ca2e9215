"""A tree as a table of rules."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._model.conditions import Condition
from .view import View


def export_rules(model: Any) -> list[dict[str, Any]]:
    """A rule for each leaf, ready for pandas or polars. Thresholds are given in full.

    Parameters
    ----------
    model : estimator or Model
        A fitted single tree.

    Returns
    -------
    list of dict
        Each has `node`, `rule`, `prediction`, `n_samples` and `support` (the leaf's share of the training
        weight). With one column of classes it also has `confidence` (the predicted class's share of the leaf)
        and `lift` (that over the class's share of all rows). If rows had unequal weights, these figures are
        weighted ones, and `weighted` is True.

    Examples
    --------
    >>> from dtree_rs import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([[20], [40], [50]], ["no", "yes", "no"])
    >>> [row["rule"] for row in export_rules(tree)]
    ['feature_0 <= 30', '30 < feature_0 <= 45', 'feature_0 > 45 or missing']
    """
    view, rows = View(model), []
    tree, weights = view.tree, view.tree.weighted_n_node_samples
    for node, rule in rule_texts(view, set(np.flatnonzero(tree.feature < 0).tolist())):
        row = {
            "node": node,
            "rule": rule,
            "prediction": view.prediction(node),
            "n_samples": int(tree.n_node_samples[node]),
            "support": float(weights[node] / weights[0]),
        }
        if view.model.is_weighted:
            row["weighted"] = True
        if len(view.class_names) == 1 and view.has_shares:
            best = view.class_indices[node]
            row["confidence"] = float(tree._values[node, best])
            row["lift"] = row["confidence"] / (float(tree._values[0, best]) or float("nan"))
        rows.append(row)
    return rows


def rule_texts(view: View, nodes: set[int]) -> Iterator[tuple[int, str]]:
    """These nodes depth first, each with what a row must meet to reach it."""
    # For each depth on the current path, each feature's merged condition and its text.
    path: list[dict[int, tuple[Condition, str]]] = []
    for node, depth, _, condition in view.walk():
        merged = dict(path[depth - 1]) if depth else {}
        if condition is not None:
            if condition.feature in merged:
                condition = merged[condition.feature][0] & condition
            merged[condition.feature] = condition, condition.describe(exact=True)
        path[depth:] = [merged]
        if node in nodes:
            terms = [
                f"({text})" if len(merged) > 1 and (one.missing or one.spread) else text
                for one, text in merged.values()
            ]
            yield node, " and ".join(terms) or "always"
