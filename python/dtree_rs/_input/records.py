"""Rows that carry the names of their columns."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

Record = Mapping[Any, Any]


def as_record(row: Any) -> Record | None:
    """A dict, named tuple, dataclass, pandas series, NumPy record or database row, by name; or else None."""
    if isinstance(row, Mapping):
        return row
    if isinstance(row, np.void) and row.dtype.names:
        return {name: row[name] for name in row.dtype.names}
    if dataclasses.is_dataclass(row):
        return {field.name: getattr(row, field.name) for field in dataclasses.fields(row)}
    # Named tuples and SQLAlchemy have the first, and Spark the second.
    names = getattr(row, "_fields", None) or getattr(row, "__fields__", None)
    if isinstance(names, list | tuple):
        return dict(zip(names, row, strict=True))
    if hasattr(row, "keys") and getattr(row, "ndim", 1) == 1:
        return dict(zip(row.keys(), row, strict=True))
    return None


def as_records(data: Any) -> list[Record] | None:
    """A list of rows that all carry names, or else None."""
    if not isinstance(data, list | tuple) or not data or as_record(data[0]) is None:
        return None
    rows = [record for record in map(as_record, data) if record is not None]
    if len(rows) < len(data):
        raise ValueError("Some rows of X have column names, and some do not.")
    return rows


def as_columns(rows: Sequence[Record], names: Iterable[Any]) -> dict[Any, list[Any]]:
    """The named columns. A name may be the text of a label."""
    labels = {str(label): label for label in rows[0]}
    try:
        return {name: [row[labels.get(name, name)] for row in rows] for name in names}
    except KeyError as error:
        raise ValueError(f"A row of X lacks the column {error}. Use None for a missing value.") from None
