"""Notices pandas inputs whose labels do not line up with their positions."""

import sys
import warnings
from collections.abc import Sequence
from typing import Any


def warn_if_misaligned(X: Any, **others: Any) -> None:
    """Warns if another input has the index of X in a different order. Rows are paired by position."""
    if (pandas := sys.modules.get("pandas")) is None or not isinstance(X, pandas.DataFrame):
        return
    for name, other in others.items():
        if not isinstance(other, pandas.DataFrame | pandas.Series) or other.index.equals(X.index):
            continue
        if len(other) == len(X) and other.index.isin(X.index).all() and X.index.isin(other.index).all():
            warnings.warn(
                f"X and {name} have the same index in different orders, but rows are paired by position. "
                f"To pair them by index, pass {name}.loc[X.index].",
                stacklevel=4,
            )


def has_own_labels(value: Any) -> bool:
    """Whether it is a pandas series or table with labels other than the default 0, 1, 2."""
    if (pandas := sys.modules.get("pandas")) is None:
        return False
    is_pandas = isinstance(value, pandas.DataFrame | pandas.Series)
    return is_pandas and any(list(axis) != list(range(len(axis))) for axis in value.axes)


def in_column_order(name: str, value: Any, columns: Sequence[str] | None, default: Any) -> Any:
    """A labelled series as a list with an item for each named column. Anything else stays as it is."""
    if columns is None or not has_own_labels(value) or value.ndim != 1:
        return value
    by_label = {str(label): item for label, item in value.items()}
    if unknown := sorted(by_label.keys() - set(columns)):
        raise ValueError(f"{name} names {unknown[0]!r}, which is not a column of X.")
    return [by_label.get(column, default) for column in columns]
