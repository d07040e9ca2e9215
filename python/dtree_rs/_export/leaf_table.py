"""A tree's leaves, judged on rows of the caller's choice."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from .._input import targets
from .._input.alignment import warn_if_misaligned
from .._input.types import Array, Encoded, Floats
from .._input.weights import read_weights, rows_with_weight
from .._model.tree import Tree
from .rules import rule_texts
from .view import View

_UPPER_TAIL = 0.975
"""For intervals of 95%."""


def leaf_table(
    model: Any, X: Any, y: Any, sample_weight: Any = None, *, label: Any = None
) -> list[dict[str, Any]]:
    """What each leaf predicts beside what its rows show, ready for pandas or polars.

    The leaves come in order of `predicted`, highest first. That order owes nothing to these rows, so on
    held-out ones `capture` is a fair gains curve.

    Parameters
    ----------
    model : estimator or Model
        A fitted single tree with one output.
    X : array-like, sparse matrix or table
        The rows, best ones that training did not see.
    y : array-like of shape (n_samples,)
        Each row's label or target value.
    sample_weight : array-like of shape (n_samples,), optional
        Each row's weight. A row of weight zero is left out.
    label : optional
        The class whose rate is shown. The default is the last.

    Returns
    -------
    list of dict
        Each has `node`, `rule`, `n_samples`, the leaf's `share` of the weight, its `predicted` rate or value,
        the `observed` rate or mean, and the `low` and `high` ends of a 95% interval for that: Wilson's for a
        rate, and Student's for a mean. For classes, `lift` is the observed rate over that of all rows, and
        `capture` the share of the class that this leaf and those before it hold. Figures that the rows do
        not give are NaN. If rows stop at an inner node, as ID3's do at an unknown level, it is listed too.

    Examples
    --------
    >>> from dtree_rs import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([[1], [9]], ["good", "bad"])
    >>> table = leaf_table(tree, [[2], [7], [8]], ["good", "bad", "good"], label="bad")
    >>> [(row["n_samples"], row["observed"], row["capture"]) for row in table]
    [(2, 0.5, 1.0), (1, 0.0, 1.0)]
    """
    view = View(model)
    tree, x = view.tree, view.schema.encode(X)
    if tree.n_outputs > 1:
        raise ValueError("leaf_table needs a tree with one output.")
    warn_if_misaligned(X, y=y, sample_weight=sample_weight)
    column = 0 if label is None and not view.is_classifier else view.model._class_index(label)
    outcomes = _read_outcomes(view, y, x.shape[0], column)
    weights = read_weights(sample_weight, x.shape[0])
    rows_with_weight(weights)
    ends = _Ends.of(tree, x, np.ones(x.shape[0]) if weights is None else weights / weights.max())
    outcomes = outcomes[ends.rows]

    counts, weight = np.bincount(ends.nodes, minlength=tree.node_count), ends.sum(ends.weights)
    with np.errstate(invalid="ignore", divide="ignore"):
        observed = ends.sum(ends.weights * outcomes) / weight
        # Kish's effective number of rows, which does not depend on the unit of the weights.
        size = weight**2 / ends.sum(ends.weights**2)
        if view.is_classifier:
            low, high = _wilson(observed, size)
        else:
            errors = outcomes - observed[ends.nodes]
            unit = np.abs(errors).max() or 1
            variance = ends.sum(ends.weights * (errors / unit) ** 2) / weight
            margin = stdtrit(size - 1, _UPPER_TAIL) * unit * np.sqrt(variance / (size - 1))
            low, high = observed - margin, observed + margin

        rules = dict(rule_texts(view, set(np.flatnonzero((tree.feature < 0) | (counts > 0)).tolist())))
        nodes = np.array(list(rules))
        nodes = nodes[np.argsort(-tree._values[nodes, column], kind="stable")]
        columns = {
            "n_samples": counts[nodes],
            "share": weight[nodes] / weight.sum(),
            "predicted": tree._values[nodes, column],
            "observed": observed[nodes],
            "low": low[nodes],
            "high": high[nodes],
        }
        if view.is_classifier:
            found = ends.sum(ends.weights * outcomes)[nodes].cumsum()
            columns["lift"] = observed[nodes] / (found[-1] / weight.sum())
            columns["capture"] = found / found[-1]
    figures = zip(*(values.tolist() for values in columns.values()), strict=True)
    return [
        {"node": node, "rule": _rule(view, node, rules[node]), **dict(zip(columns, row, strict=True))}
        for node, row in zip(nodes.tolist(), figures, strict=True)
    ]


def _read_outcomes(view: View, y: Any, n_rows: int, label: int) -> Floats:
    """Each row's value, or whether it is of the class."""
    columns = targets.columns_of(y, n_rows)
    if len(columns) > 1:
        raise ValueError(f"y has {len(columns)} columns, but leaf_table needs one.")
    if view.model.classes is None:
        return targets.read_values(columns).y[:, 0]
    truth, is_known = targets.match_classes(columns, view.model.classes)
    targets.refuse_unknown(is_known)
    return (truth.y[:, 0] == label).astype(np.float64)


@dataclass
class _Ends:
    """The nodes at which rows that have weight end. A row that C4.5 spreads ends at several, in part."""

    rows: Array
    nodes: Array
    weights: Floats
    n_nodes: int

    @classmethod
    def of(cls, tree: Tree, x: Encoded, weights: Floats) -> "_Ends":
        if tree._spreads:
            starts, nodes, shares = tree._core.paths(x)
            rows = np.arange(len(weights)).repeat(np.diff(starts))
            is_end = (tree.feature[nodes] < 0) | (nodes == tree._core.apply(x, 1)[rows])
            rows, nodes, weights = rows[is_end], nodes[is_end], (shares * weights[rows])[is_end]
        else:
            rows, nodes = np.arange(len(weights)), tree._core.apply(x, 1)
        kept = weights > 0
        return cls(rows[kept], nodes[kept], weights[kept], tree.node_count)

    def sum(self, values: Floats) -> Floats:
        return np.bincount(self.nodes, values, self.n_nodes).astype(np.float64)


def _wilson(rate: Floats, size: Floats) -> tuple[Floats, Floats]:
    pull = ndtri(_UPPER_TAIL) ** 2 / size
    centre = (rate + pull / 2) / (1 + pull)
    margin = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return np.clip(centre - margin, 0, rate), np.clip(centre + margin, rate, 1)


def _rule(view: View, node: int, rule: str) -> str:
    if view.tree.feature[node] < 0:
        return rule
    stop = f"{view.schema.name(int(view.tree.feature[node]))} has no branch"
    return stop if node == 0 else f"({rule}) and {stop}"
