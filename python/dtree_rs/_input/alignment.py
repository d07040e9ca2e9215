"""Notices pandas inputs whose rows do not line up."""

import sys
import warnings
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
