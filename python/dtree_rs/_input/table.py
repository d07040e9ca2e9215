"""X in any of the forms that users hold it in, behind one interface."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from .. import _core
from .checks import is_whole
from .column import EXACT_INTEGERS, Column, from_array
from .records import as_columns, as_record, as_records
from .types import Array, Encoded

ENGINE_TYPES = frozenset(map(np.dtype, (np.float64, np.float32, np.uint8)))
_TABLE_LIBRARIES = ("pandas", "polars", "pyarrow")


def is_sparse(data: Any) -> bool:
    # Nothing is sparse until SciPy has been imported, and importing it is slow.
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data)


def as_narwhals(data: Any) -> Any:
    """The narwhals frame or series for `data`, or else None."""
    if isinstance(data, np.ndarray | list | tuple) or not any(
        name in sys.modules for name in _TABLE_LIBRARIES
    ):
        return None
    import narwhals as nw

    if (arrow := sys.modules.get("pyarrow")) is not None and isinstance(data, arrow.RecordBatch):
        data = arrow.Table.from_batches([data])
    wrapped = nw.from_native(data, allow_series=True, pass_through=True)
    if isinstance(wrapped, nw.LazyFrame):
        raise TypeError("A lazy table cannot be read; collect it first.")
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.Series) else None


def read_column(values: Any, label: str) -> Column:
    """A flat array or a narwhals series."""
    if isinstance(values, np.ndarray):
        return from_array(values, label)
    from .frames import from_series

    return from_series(values, label)


def select(data: Any, names: tuple[str, ...]) -> Any:
    """Only these columns of named rows or a pandas table that has them all, so that others cannot get in
    the way."""
    if _is_pandas_frame(data):
        labels = data.columns.tolist()
        if tuple(labels) == names or not set(names) <= set(map(str, labels)):
            return data
        wanted = set(names)
        return data.iloc[:, [place for place, label in enumerate(labels) if str(label) in wanted]].rename(
            columns=str
        )
    if (rows := as_records(data)) is not None:
        by_position = _is_default(list(rows[0])) and not set(names) <= set(map(str, rows[0]))
        return data if by_position else as_columns(rows, names)
    if (row := as_record(data)) is not None:
        row = {str(label): value for label, value in row.items()}
        return {name: row[name] for name in names} if all(name in row for name in names) else data
    return data


def _is_pandas_frame(data: Any) -> bool:
    return isinstance(data, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def _is_default(labels: Sequence[Any]) -> bool:
    """Whether these are the labels that pandas gives to columns without names."""
    return all(is_whole(label) and label == place for place, label in enumerate(labels))


class Table:
    """Rows and columns. Their `names` are the columns' labels as text, if they have any."""

    names: tuple[str, ...] | None = None

    def __init__(self, data: Any) -> None:
        self._sparse = self._frame = None
        self._columns: list[Any] | None = None
        self._array: Array | None = None
        if type(data) is np.ndarray and data.dtype.names is None:
            self._array, shape = data, data.shape
        elif is_sparse(data):
            self._sparse, shape = data, data.shape
        elif isinstance(data, Mapping) or getattr(getattr(data, "dtype", None), "names", None):
            shape = self._read_named(data)
        elif (rows := as_records(data)) is not None:
            shape = self._read_named(as_columns(rows, dict.fromkeys(chain.from_iterable(rows))))
        elif (frame := as_narwhals(data)) is not None:
            self._frame, shape = frame, frame.shape
            self._name(getattr(frame, "columns", ()))
        else:
            self._array = as_array(data)
            shape = self._array.shape
        if len(shape) != 2:
            raise ValueError(
                f"Expected a 2D array or a table for X, got shape {shape}. Reshape your data with "
                "X.reshape(-1, 1) if it has a single feature, or X.reshape(1, -1) if it is a single row."
            )
        self.n_rows, self.n_columns = shape
        if max(shape) > _core.MAX_SIZE:
            raise ValueError(f"X has shape {shape}; the limit for rows and for features is {_core.MAX_SIZE}.")

    def _name(self, names: Any) -> None:
        if not _is_default(names):
            self.names = tuple(map(str, names))
            if len(set(self.names)) < len(names):
                raise ValueError(
                    f"X has more than one column named {Counter(self.names).most_common(1)[0][0]!r}."
                )

    def _read_named(self, data: Any) -> tuple[int, int]:
        """A structured array, a dict of columns, or one row as a dict."""
        names = list(data) if isinstance(data, Mapping) else data.dtype.names
        self._name(names)
        columns = [data[name] for name in names]
        if all(np.ndim(column) == 0 for column in columns):
            columns = [[column] for column in columns]
        self._columns = [as_array(one) if (series := as_narwhals(one)) is None else series for one in columns]
        shapes = {column.shape for column in self._columns}
        if len(shapes) > 1 or any(len(shape) != 1 for shape in shapes):
            raise ValueError(
                f"The columns of X must be flat and equally long; their shapes are {sorted(shapes)}."
            )
        return (shapes.pop()[0] if shapes else 0), len(names)

    def label(self, index: int) -> str:
        return f"Column {index if self.names is None else self.names[index]!r}"

    @property
    def is_sparse(self) -> bool:
        return self._sparse is not None

    def column(self, index: int) -> Column:
        if self._frame is not None and self._columns is None:
            self._columns = list(self._frame.iter_columns())
        if self._columns is not None:
            return read_column(self._columns[index], self.label(index))
        if self._array is None:
            raise NotImplementedError(
                "Categorical features not supported with sparse inputs, nor are dates. Use X.toarray()."
            )
        return from_array(self._array[:, index], self.label(index))

    def numbers(self, rows: Array | None = None, booleans: bool = False) -> Encoded | None:
        """The whole table for the engine, if it is all numbers that need no look at single columns.

        With `booleans`, a frame's boolean columns count as numbers too.
        """
        if self._sparse is not None:
            return _as_engine_sparse(self._sparse, rows)
        array = self._array
        if self._frame is not None:
            from .frames import as_numbers

            array = as_numbers(self._frame, booleans)
        if array is None or array.dtype.kind not in "biuf" or array.itemsize > 8 or np.ma.is_masked(array):
            return None
        array = np.asarray(array if rows is None else array[rows])
        if array.dtype in ENGINE_TYPES and array.flags.aligned:
            return array
        if array.dtype.kind == "f":
            return array.astype(np.float64 if array.itemsize == 8 else np.float32)
        least, most = int(array.min(initial=0)), int(array.max(initial=0))
        size = max(-least, most)
        if size > EXACT_INTEGERS:
            return None
        return array.astype(
            np.uint8 if least >= 0 and most < 256 else np.float32 if size <= 2**24 else np.float64
        )


def as_array(data: Any) -> Array:
    if isinstance(data, np.ma.MaskedArray):
        return data
    array = np.asarray(data)
    # NumPy turns a mix of numbers and strings into strings, and large integers among floats into floats.
    lossy = array.dtype.kind in "US" or (array.dtype.kind == "f" and (np.abs(array) >= EXACT_INTEGERS).any())
    return np.array(data, dtype=object) if lossy and isinstance(data, list | tuple) else array


def _as_engine_sparse(matrix: Any, rows: Array | None) -> _core.Sparse:
    if matrix.dtype.kind == "c":
        raise ValueError("Complex data not supported: X holds complex numbers.")
    matrix = matrix.tocsr() if rows is None else matrix.tocsr()[rows]
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    stored = slice(matrix.indptr[-1])
    if Column("number", matrix.data[stored]).merges_as_float():
        raise ValueError("X holds numbers that differ by too little for float64 to tell them apart.")
    values = np.require(matrix.data[stored], np.float64, ["C", "A"])
    indices = np.require(matrix.indices[stored], np.int32, ["C", "A"])
    return _core.Sparse(matrix.indptr.astype(np.uintp), indices.view(np.uint32), values, matrix.shape[1])
