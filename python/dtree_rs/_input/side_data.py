"""Data that plugins get for each row, besides its features and its target."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .types import Array


def read_side_data(side_data: Any, n_rows: int) -> Any:
    """An array, a table or a dict of such, with one row for each row of X; or None."""
    if side_data is None:
        return None
    if isinstance(side_data, Mapping):
        return {name: _read(column, n_rows, f"side_data[{name!r}]") for name, column in side_data.items()}
    return _read(side_data, n_rows, "side_data")


def _read(data: Any, n_rows: int, name: str) -> Any:
    data = data if hasattr(data, "shape") else np.asarray(data)
    if data.shape[:1] != (n_rows,):
        raise ValueError(f"{name} has shape {data.shape}, but X has {n_rows} rows.")
    return data


def take_rows(side_data: Any, rows: Array | None) -> Any:
    """Some rows of what `read_side_data` gave, by their indices. None stands for all."""
    from sklearn.utils import _safe_indexing

    if side_data is None or rows is None:
        return side_data
    if isinstance(side_data, dict):
        return {name: take_rows(column, rows) for name, column in side_data.items()}
    return side_data[rows] if isinstance(side_data, np.ndarray) else _safe_indexing(side_data, rows)
