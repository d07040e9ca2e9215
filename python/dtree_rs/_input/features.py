"""Learns a schema from the training table."""

from itertools import compress
from typing import Any, Literal

import numpy as np

from . import checks
from .alignment import in_column_order
from .column import Column
from .feature import NUMBER, Feature
from .mistyped_text import refuse_mistyped
from .schema import Schema, stack
from .spelling import warn_of_variants
from .table import Table
from .types import Array, Encoded

Algorithm = Literal["cart", "id3", "c45"]


def refuse_empty(table: Table) -> None:
    if table.n_rows == 0 or table.n_columns == 0:
        what = "sample(s)" if table.n_rows == 0 else "feature(s)"
        raise ValueError(
            f"Found array with 0 {what} (shape={(table.n_rows, table.n_columns)}) "
            "while a minimum of 1 is required."
        )


def learn(
    table: Table, categorical_features: Any, algorithm: Algorithm, rows: Array | None
) -> tuple[Schema, Encoded]:
    """The schema and the encoded features of the given rows."""
    listed = _listed(categorical_features, table)
    if not listed and algorithm != "id3" and (numbers := table.numbers(rows)) is not None:
        return Schema(table.n_columns, table.names), numbers
    if table.is_sparse and algorithm == "id3":
        raise TypeError("ID3 does not take sparse input; convert X with X.toarray().")
    special, encoded = {}, []
    for index in range(table.n_columns):
        column, label = table.column(index), table.label(index)
        column = column if rows is None else column.take(rows, label)
        chosen = None if listed is None else index in listed
        feature = _describe(column, label, chosen, algorithm)
        if feature != NUMBER:
            special[index] = feature
        encoded.append(feature.encode(column, label, np.nan))
        if encoded[-1].dtype.kind == "f" and np.isinf(encoded[-1]).any():
            raise ValueError(f"{label} contains infinity.")
    return Schema(table.n_columns, table.names, special, unseen_is_missing=algorithm != "id3"), stack(encoded)


def _listed(wanted: Any, table: Table) -> set[int] | None:
    """The columns that `categorical_features` names, or None to go by their types."""
    if isinstance(wanted, str) and wanted == "from_dtype":
        return None
    if getattr(getattr(wanted, "dtype", None), "kind", None) == "b":
        wanted = in_column_order("categorical_features", wanted, table.names, False)
    items = np.asarray([] if wanted is None else wanted)
    items = np.array(items.tolist()) if items.dtype == object else items
    if items.ndim != 1 or (items.size and items.dtype.kind not in "biuUO"):
        checks.refuse(
            "categorical_features", wanted, "'from_dtype' or a list of names, of indices or of booleans"
        )
    if items.dtype.kind == "b":
        if len(items) != table.n_columns:
            checks.refuse("categorical_features", wanted, f"a mask over all {table.n_columns} features")
        return set(np.flatnonzero(items).tolist())
    places: dict[Any, int] = {
        index: index % table.n_columns for index in range(-table.n_columns, table.n_columns) if items.size
    }
    places.update((name, index) for index, name in enumerate(table.names or ()))
    keys = [item if item in places else str(item) for item in (() if wanted is None else wanted)]
    if absent := [item for item, key in zip(items.tolist(), keys, strict=True) if key not in places]:
        raise ValueError(f"categorical_features lists {absent[0]!r}, which is not a column of X.")
    return {places[key] for key in keys}


def _refuse_merged(label: str) -> None:
    raise ValueError(
        f"{label} holds values that differ by too little for float64 to tell them apart. Subtract an "
        "offset or round them; or, if they are whole identifiers, list the column in categorical_features."
    )


def _describe(column: Column, label: str, chosen: bool | None, algorithm: Algorithm) -> Feature:
    """`chosen` is whether `categorical_features` lists the column, or None if it goes by type."""
    if column.kind == "text" and column.is_missing().all():
        return Feature("text", ())
    is_text = column.kind == "text"
    if algorithm != "id3" and not chosen and not is_text and not (column.declared and chosen is None):
        if column.merges_as_float():
            _refuse_merged(label)
        return Feature(column.kind)
    if algorithm != "id3" and chosen is False:
        raise ValueError(f"{label} holds text, but categorical_features does not list it.")
    codes, levels = column.coded()
    counts = np.bincount(codes + 1, minlength=len(levels) + 1)[1:]
    is_ordered = column.ordered and algorithm == "cart"
    if not is_ordered:
        levels, counts = list(compress(levels, counts.tolist())), counts[counts > 0]
    if is_text:
        if not chosen and not column.declared:
            refuse_mistyped(label, levels, counts)
        warn_of_variants(label, levels)
    if is_text and set(map(type, levels)) <= {str} and not is_ordered:
        return Feature("text", tuple(sorted(dict.fromkeys(levels))))
    if any(type(level) is float and np.isinf(level) for level in levels):
        raise ValueError(f"{label} contains infinity.")
    if not is_text and len(set(levels)) < len(levels):
        _refuse_merged(label)
    if not chosen and not column.declared and column.kind == "number" and any(level % 1 for level in levels):
        raise ValueError(
            f"{label} holds numbers that are not whole, which ID3 cannot split. Use C45Classifier."
        )
    levels = list(
        dict.fromkeys(int(one) if type(one) is float and one.is_integer() else one for one in levels)
    )
    if is_ordered:
        return Feature(column.kind, tuple(levels), ordered=True)
    return Feature(column.kind, tuple(sorted(levels, key=lambda level: (type(level) is str, level))))
