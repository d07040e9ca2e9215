"""How each split's feature is distributed among the given rows that reach its node."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from .._input import targets
from .._input.column import TIME_KINDS
from .._input.feature import Feature
from .._input.types import Array, Floats
from .._model.conditions import Condition
from .._model.display import show_level, show_time
from .._model.visits import visits_by_node
from .markup import show_number
from .view import View

_BINS = 16
_MAX_LEVELS = 6
_TAIL = 0.01
"""The share of rows at either end that joins the outer bin, so that outliers do not set the axis."""


@dataclass(frozen=True)
class Bins:
    """The bins of a histogram, or one bin for each of the commonest levels."""

    of_rows: Array
    count: int
    labels: list[str]
    """The name of each level, or the two ends of the axis."""
    are_levels: bool
    n_left: int | None = None
    """The number of bins that take the first of two branches, if the bins keep the branches apart."""


@dataclass(frozen=True)
class Distribution:
    feature_name: str
    bins: Bins
    counts: Array
    """Bins by classes. There is one column if the rows have no classes."""
    means: Floats | None
    """The mean target in each bin, for a regression that was given y."""
    n_missing: int


@dataclass(frozen=True)
class Distributions:
    by_node: dict[int, Distribution]
    n_rows: int
    has_targets: bool


def distributions(view: View, splits: Sequence[int], X: Any, y: Any) -> Distributions:
    """The distribution at each of these nodes that some row with a value reaches."""
    x = view.schema.encode(X)
    target = None if y is None else _first_output(view, y, x.shape[0])
    columns: Any = x if isinstance(x, np.ndarray) else X.tocsc()

    @lru_cache(1)
    def read_column(feature: int) -> Floats:
        column = columns[:, feature] if isinstance(x, np.ndarray) else columns[:, [feature]].toarray()[:, 0]
        return column.astype(np.float64)

    by_node = {}
    by_feature = np.array(sorted(splits, key=view.tree.feature.__getitem__), np.intp)
    for visits in visits_by_node(view.tree, x, by_feature):
        for node, rows in zip(visits.nodes.tolist(), np.split(visits.rows, visits.starts[1:-1]), strict=True):
            column = read_column(int(view.tree.feature[node]))
            known = rows[~np.isnan(column[rows])]
            if len(known):
                known_target = None if target is None else target[known]
                by_node[node] = _distribution(view, node, column[known], known_target, len(rows) - len(known))
    return Distributions(by_node, x.shape[0], target is not None)


def _first_output(view: View, y: Any, n_rows: int) -> Array:
    """Each row's class index or value."""
    columns = targets.columns_of(y, n_rows)
    if len(columns) != view.tree.n_outputs:
        raise ValueError(f"y has {len(columns)} columns, but the model has {view.tree.n_outputs} outputs.")
    if view.model.classes is None:
        return targets.read_values(columns).y[:, 0]
    truth, is_known = targets.match_classes(columns, view.model.classes)
    targets.refuse_unknown(is_known)
    return truth.y[:, 0].astype(np.intp)


def _distribution(
    view: View, node: int, values: Floats, target: Array | None, n_missing: int
) -> Distribution:
    feature = int(view.tree.feature[node])
    about = view.schema.feature(feature)
    if about.levels is not None or about.kind == "boolean":
        bins = _level_bins(values, about, view.tree.conditions(node))
    else:
        bins = _number_bins(values, about, float(view.tree.threshold[node]))
    counts = np.bincount(bins.of_rows, minlength=bins.count)[:, None]
    means = None
    if target is not None and view.is_classifier:
        n_classes = len(view.class_names[0])
        cells = bins.of_rows * n_classes + target
        counts = np.bincount(cells, minlength=bins.count * n_classes).reshape(bins.count, n_classes)
    elif target is not None:
        means = np.bincount(bins.of_rows, target, bins.count) / np.maximum(counts[:, 0], 1)
    return Distribution(view.schema.name(feature), bins, counts, means, n_missing)


def _level_bins(values: Floats, about: Feature, conditions: list[Condition]) -> Bins:
    """A bin for each of the commonest levels and one for the rest; at a binary split, for each branch."""
    codes, inverse, counts = np.unique(values.astype(np.intp), return_inverse=True, return_counts=True)
    order = np.arange(len(codes)) if about.ordered else np.argsort(-counts, kind="stable")
    groups = [order]
    if len(conditions) == 2 and about.levels is not None:
        goes_left = np.isin(codes[order], list(conditions[0].codes)) != conditions[0].negated
        groups = [order[goes_left], order[~goes_left]]
    limit = _MAX_LEVELS if len(codes) <= _MAX_LEVELS else _MAX_LEVELS // len(groups)
    places = np.empty(len(codes), np.intp)
    labels: list[str] = []
    for group in groups:
        n_named = len(group) if len(group) <= limit else limit - 1
        places[group] = len(labels) + np.minimum(np.arange(len(group)), n_named)
        labels += [_level_name(code, about) for code in codes[group[:n_named]].tolist()]
        if n_named < len(group):
            labels.append(f"{len(group) - n_named} more")
    n_left = min(len(groups[0]), limit) if len(groups) == 2 else None
    return Bins(places[inverse], len(labels), labels, are_levels=True, n_left=n_left)


def _level_name(code: int, about: Feature) -> str:
    if about.levels is None:
        return str(bool(code))
    if code < 0:
        return "(unseen)"
    level = about.levels[code]
    return level if isinstance(level, str) else show_level(level, about)


def _number_bins(values: Floats, about: Feature, threshold: float) -> Bins:
    """Bins of equal width, with an edge at the threshold so that none has rows of both branches."""
    ordered = np.sort(values)
    n_tail = int(_TAIL * len(ordered))
    low = float(ordered[n_tail])
    high = float(ordered[-1 - n_tail])
    has_threshold = math.isfinite(threshold)
    if has_threshold:
        first_right = int(np.searchsorted(ordered, threshold, side="right"))
        low = min(low, float(ordered[first_right - 1]) if first_right else threshold)
        high = max(high, float(ordered[first_right]) if first_right < len(ordered) else threshold)
    labels = [_axis_label(low, about), _axis_label(high, about)]
    if ordered[0] < low:
        labels[0] = f"\u2264{labels[0]}"
    if ordered[-1] > high:
        labels[1] = f"\u2265{labels[1]}"

    # Dividing first keeps the differences of the largest floats finite.
    largest = float(np.finfo(np.float64).max)
    low, high = np.clip([low, high], -largest, largest).tolist()
    width = (high / _BINS - low / _BINS) or 1.0
    if (values == np.round(values)).all():
        width = float(math.ceil(width))
    origin = threshold if has_threshold else high
    steps = np.ceil((np.clip(np.append(values, [low, high]), low, high) / 2 - origin / 2) / width * 2)
    first = min(int(steps[-2]), 0)
    last = max(int(steps[-1]), int(has_threshold))
    n_left = 1 - first if has_threshold else None
    return Bins(steps[:-2].astype(np.intp) - first, last - first + 1, labels, are_levels=False, n_left=n_left)


def _axis_label(value: float, about: Feature) -> str:
    return show_time(value, about) if about.kind in TIME_KINDS else show_number(value, 3)
