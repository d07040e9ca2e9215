"""The values of a table with one row, read without a look at each column."""

import sys
from functools import cache
from typing import Any

import numpy as np

_NUMPY_NUMBERS = frozenset(np.dtype(code).type for code in "?bhilqBHILQefd")
_NUMPY_TYPES = frozenset(type(np.dtype(one)) for one in (*_NUMPY_NUMBERS, object))
_INTEGER_NAMES = [f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
_NUMBER_NAMES = (*_INTEGER_NAMES, "Float32", "Float64", "Boolean")
"""What both pandas and polars call their nullable types."""


def read_single_row(data: Any, names: list[str]) -> list[Any] | None:
    """The Python values of a pandas or polars table with one row and exactly these columns, all of numbers,
    booleans or text; or else None."""
    if type(data) is getattr(sys.modules.get("pandas"), "DataFrame", None):
        return _from_pandas(data, names)
    if type(data) is getattr(sys.modules.get("polars"), "DataFrame", None):
        return _from_polars(data, names)
    return None


def _from_pandas(frame: Any, names: list[str]) -> list[Any] | None:
    if len(frame) != 1 or np.asarray(frame.columns).tolist() != names:
        return None
    dtypes = frame.dtypes.tolist()
    if _NUMPY_TYPES.issuperset(map(type, dtypes)):
        return frame.to_numpy(object)[0].tolist()
    if not all(_is_pandas_text(dtype) for dtype in dtypes if type(dtype) not in _plain_pandas_types()):
        return None
    # Beside text, each number keeps its own type in a row, which is quicker to get than an array.
    values, missing = frame.iloc[0].tolist(), sys.modules["pandas"].NA
    values = [None if value is missing else value for value in values]
    return [value.item() if type(value) in _NUMPY_NUMBERS else value for value in values]


@cache
def _plain_pandas_types() -> frozenset[type]:
    """NumPy's types, and the nullable ones of numbers and booleans."""
    pandas = sys.modules["pandas"]
    return _NUMPY_TYPES | {getattr(pandas, f"{name}Dtype") for name in _NUMBER_NAMES}


def _is_pandas_text(dtype: Any) -> bool:
    pandas = sys.modules["pandas"]
    if isinstance(dtype, pandas.CategoricalDtype):
        return dtype.categories.inferred_type == "string"
    return isinstance(dtype, pandas.StringDtype)


def _from_polars(frame: Any, names: list[str]) -> list[Any] | None:
    if frame.height != 1 or frame.columns != names:
        return None
    if not _polars_types().issuperset(map(type, frame.dtypes)):
        return None
    return list(frame.row(0))


@cache
def _polars_types() -> frozenset[type]:
    polars = sys.modules["polars"]
    return frozenset(getattr(polars, name) for name in (*_NUMBER_NAMES, "String", "Categorical", "Enum"))
