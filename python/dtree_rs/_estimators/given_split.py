"""From the cut that a user names, and from a fitted tree's own splits, to the engine's `GivenSplit`."""

from collections.abc import Iterable
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from .._input.column import TIME_KINDS, from_array, is_null
from .._input.feature import Feature
from .._input.schema import Schema
from .._input.types import Floats
from .._model.tree import Tree
from .settings import GivenSplit


def read_cut(schema: Schema, feature: int, threshold: Any, categories: Any) -> GivenSplit:
    name, about = schema.name(feature), schema.feature(feature)
    if threshold is not None and categories is not None:
        raise ValueError("Give either threshold or categories, not both.")
    if threshold is not None:
        if about.is_categorical:
            raise ValueError(f"{name!r} has unordered levels, so it takes categories and not a threshold.")
        return GivenSplit(feature, threshold=_read_threshold(schema, feature, threshold))
    if categories is None:
        return GivenSplit(feature)
    if about.levels is None:
        raise ValueError(f"{name!r} has no levels, so it takes a threshold and not categories.")
    is_list = isinstance(categories, Iterable) and not isinstance(categories, str | bytes)
    levels = list(categories) if is_list else [categories]
    known = [level for level in levels if not is_null(level)]
    codes = sorted(set(_encode(schema, feature, known).astype(int).tolist()))
    has_missing = len(known) < len(levels)
    if not about.ordered:
        return GivenSplit(feature, left_codes=codes, missing_left=has_missing)
    if not codes or codes != list(range(len(codes))):
        raise ValueError(
            f"{name!r} has ordered levels, so categories must be the first few of {list(about.levels)[:10]}."
        )
    return GivenSplit(feature, threshold=_after_level(about, codes[-1]), missing_left=has_missing or None)


def _read_threshold(schema: Schema, feature: int, threshold: Any) -> float:
    about = schema.feature(feature)
    is_number = isinstance(threshold, Real | Decimal | np.bool_)
    if is_number and threshold == np.inf:
        return np.inf
    is_plain = about.levels is None and about.kind not in TIME_KINDS
    if np.ndim(threshold) or is_null(threshold) or (is_plain and not is_number):
        raise ValueError(f"The threshold {threshold!r} is no value of {schema.name(feature)!r}.")
    value = float(threshold) if is_plain else float(_encode(schema, feature, [threshold])[0])
    return _after_level(about, value) if about.ordered else value


def _after_level(about: Feature, code: float) -> float:
    """The threshold after an ordered level. Only missing values come after the last."""
    return code + 0.5 if code + 1 < len(about.codes) else np.inf


def _encode(schema: Schema, feature: int, values: list[Any]) -> Floats:
    """Values of one feature as the model holds them. None may be new to it."""
    if not values:
        return np.empty(0)
    name, about = schema.name(feature), schema.feature(feature)
    column = from_array(np.fromiter(values, object, len(values)), f"The cut of {name!r}")
    encoded = about.encode(column, f"The cut of {name!r}", unseen=-1, warns=False)
    if (unknown := np.flatnonzero(encoded < 0)).size and about.levels is not None:
        raise ValueError(f"{name!r} has no level {values[unknown[0]]!r}; it has {list(about.levels)[:10]}.")
    return encoded


def splits_above(tree: Tree, node: int) -> list[GivenSplit]:
    """The splits that lead from the root to a node, each with the branch to take."""
    parents, splits = tree._core.parents(), []
    while node:
        child, node = node, int(parents[node])
        splits.append(_split_at(tree, node, tree.children(node).index(child)))
    return splits[::-1]


def _split_at(tree: Tree, node: int, branch: int) -> GivenSplit:
    test = tree._test(node)
    if not np.isnan(test.threshold):
        return GivenSplit(test.feature, test.threshold, missing_left=test.missing == 0, branch=branch)
    if test.n_branches > 2 or test.unlisted < 0:
        return GivenSplit(test.feature, branch=branch)
    listed = dict(test.levels)
    codes = range(len(tree._schema.feature(test.feature).codes))
    left = [code for code in codes if listed.get(code, test.unlisted) == 0]
    return GivenSplit(test.feature, left_codes=left, missing_left=test.missing == 0, branch=branch)
