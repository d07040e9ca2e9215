"""A tree as one interactive page."""

import json
import math
from importlib.resources import files
from typing import Any

import numpy as np

from .._input import targets
from .._input.column import TIME_KINDS
from .._input.feature import Feature
from .._input.types import Array
from .._model.conditions import Condition
from .._model.display import show_level, show_rounded, show_time
from .picture import class_colour
from .view import View, one_line

_BARS = 16


def export_html(model: Any, X: Any = None, y: Any = None) -> str:
    """One page that needs no network, with folding nodes, class bars and a form that traces a row.

    Parameters
    ----------
    model : estimator or Model
        A fitted single tree.
    X : array-like, sparse matrix or table, optional
        Rows from which to show how each split's feature is distributed at its node. The page holds those
        counts and no rows.
    y : array-like of shape (n_samples,), optional
        The labels of X, to show the distributions by class.

    Returns
    -------
    str
        The HTML of the page.
    """
    view = View(model)
    tree, schema = view.tree, view.schema
    nodes: list[dict[str, Any]] = [{}] * tree.node_count
    answers = view.answers(np.arange(tree.node_count), 3)
    for node, _, _, condition in view.walk():
        nodes[node] = {
            "rows": int(tree.n_node_samples[node]),
            "weight": float(tree.weighted_n_node_samples[node]),
            "value": tree._values[node].tolist(),
            "label": view.class_indices[node] if view.is_classifier else None,
            "answer": one_line(answers[node]),
            "children": tree.children(node),
            "text": "all rows" if condition is None else one_line(view.describe(condition)),
            "test": condition and _test(condition),
        }
    if X is not None:
        _add_distributions(view, nodes, X, y)
    elif y is not None:
        raise ValueError("y is shown only together with X.")
    used = np.unique(tree.feature[tree.feature >= 0]).tolist()
    classes = view.class_names[0] if len(view.class_names) == 1 else []
    data = {
        "nodes": nodes,
        "features": [_field(index, schema.name(index), schema.feature(index)) for index in used],
        "classes": [
            {"name": one_line(name), "colour": class_colour(index)} for index, name in enumerate(classes)
        ],
        "spreads": tree._spreads,
        "hasShares": view.has_shares,
        "note": _note(view, X),
        "summary": f"{tree.n_leaves} leaves, depth {tree.max_depth}",
    }
    # With no "<" in it, the data cannot end its script element.
    payload = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    return files(__package__).joinpath("page.html").read_text("utf-8").replace("__DATA__", payload)


def _note(view: View, X: Any) -> str:
    """Which rows each figure counts."""
    note = "Counts and answers are those of the training rows."
    if view.model.is_weighted:
        note += " Shares and means are weighted."
    return note if X is None else f"{note} Histograms count the rows given to export_html, without weights."


def _test(condition: Condition) -> dict[str, Any]:
    test = {"feature": condition.feature, "missing": condition.missing}
    if condition.about.levels is not None:
        return test | {"codes": sorted(condition.codes), "negated": condition.negated}
    # As strings, which JavaScript reads back exactly and which can be infinite.
    return test | {
        side: str(getattr(condition, side).value).replace("inf", "Infinity") for side in ("low", "high")
    }


def _field(index: int, name: str, about: Feature) -> dict[str, Any]:
    levels = None if about.levels is None else [one_line(show_level(level, about)) for level in about.levels]
    return {"index": index, "name": one_line(name), "kind": about.kind, "levels": levels}


def _add_distributions(view: View, nodes: list[dict[str, Any]], X: Any, y: Any) -> None:
    x, classes = view.schema.encode(X), view.model.classes
    labels, n_labels = np.zeros(x.shape[0], np.intp), 1
    if y is not None and classes is not None and len(classes) == 1:
        truth, known = targets.match_classes(targets.columns_of(y, x.shape[0]), classes)
        if not known.all():
            raise ValueError(f"Row {known.argmin()} of y has a class that the tree was not fitted on.")
        labels, n_labels = truth.y[:, 0].astype(np.intp), len(classes[0])
    members, columns = view.tree._decision_path(x).tocsc(), None if isinstance(x, np.ndarray) else X.tocsc()
    for node in np.flatnonzero(view.tree.feature >= 0).tolist():
        rows, feature = (
            members.indices[members.indptr[node] : members.indptr[node + 1]],
            int(view.tree.feature[node]),
        )
        values = x[rows, feature] if isinstance(x, np.ndarray) else columns[:, [feature]].toarray()[rows, 0]  # type: ignore[index]
        known = values >= 0 if view.schema.feature(feature).levels is not None else ~np.isnan(values)
        if known.any():
            bars, chart = _bars(
                values[known].astype(np.float64),
                view.schema.feature(feature),
                float(view.tree.threshold[node]),
            )
            counts = np.bincount(bars * n_labels + labels[rows][known], minlength=(bars.max() + 1) * n_labels)
            nodes[node]["chart"] = chart | {
                "feature": one_line(view.schema.name(feature)),
                "counts": counts.reshape(-1, n_labels).tolist(),
                "missing": int((~known).sum()),
            }


def _bars(values: Array, about: Feature, threshold: float) -> tuple[Array, dict[str, Any]]:
    """Each value's bar, with the bars' names or the ends of their axis."""
    if about.levels is not None:
        codes, inverse, counts = np.unique(values.astype(np.intp), return_inverse=True, return_counts=True)
        shown = np.sort(np.argsort(-counts, kind="stable")[:_BARS])
        places = np.full(len(codes), len(shown))
        places[shown] = np.arange(len(shown))
        names = [one_line(show_level(about.levels[code], about)) for code in codes[shown]]
        return places[inverse], {"names": [*names, "other levels"]}
    low, high = values.min(), values.max()
    span = (high / 2 - low / 2) or 1
    ends = [
        show_time(end, about) if about.kind in TIME_KINDS else show_rounded(end, 2) for end in (low, high)
    ]
    cut = (threshold / 2 - low / 2) / span
    bars = np.minimum((values / 2 - low / 2) / span * _BARS, _BARS - 1).astype(np.intp)
    return bars, {"ends": ends, "cut": cut if math.isfinite(cut) and 0 <= cut <= 1 else None}
