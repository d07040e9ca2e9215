"""Columns of pandas, polars and Arrow tables."""

import sys
from typing import Any

import narwhals as nw
import numpy as np

from .column import EXACT_INTEGERS, Column, from_array, from_codes
from .types import Array

_NUMBERS = (nw.Float64, nw.Float32, nw.Int64, nw.Int32, nw.Int16, nw.Int8, nw.UInt32, nw.UInt16, nw.UInt8)


def as_numbers(frame: "nw.DataFrame[Any]", booleans: bool) -> Array | None:
    """The frame as one array, if it is all numbers that stay exact in one."""
    array: Array
    if frame.implementation.is_pandas():
        native, kinds = frame.to_native(), "biuf" if booleans else "iuf"
        declared = set(native.dtypes.tolist())
        types: set[Any] = {_numpy_type(one) for one in declared}
        if not types or not all(isinstance(one, np.dtype) and one.kind in kinds for one in types):
            return None
        if all(isinstance(one, np.dtype) for one in declared):
            array = native.to_numpy(np.result_type(*types))
        else:
            array = native.to_numpy(np.float64, na_value=np.nan)
        has_integers = any(one.kind != "f" for one in types)
    else:
        types = {one.base_type() for one in frame.schema.values()}
        if booleans and nw.Boolean in types and frame.implementation.is_polars():
            frame = nw.from_native(_with_booleans_as_numbers(frame.to_native()), eager_only=True)
            types = types - {nw.Boolean} | {nw.UInt8}
        if not types or not types <= set(_NUMBERS):
            return None
        array, has_integers = frame.to_numpy(), nw.Int64 in types
    rounded = has_integers and array.dtype.kind == "f" and (np.abs(array) >= EXACT_INTEGERS).any()
    return None if rounded else array


def _numpy_type(dtype: Any) -> Any:
    """The NumPy type of a pandas column's values, if it is a nullable one."""
    return getattr(dtype, "numpy_dtype", dtype)


def _with_booleans_as_numbers(frame: Any) -> Any:
    polars = sys.modules["polars"]
    return frame.cast({polars.Boolean: polars.UInt8})


def from_series(series: "nw.Series[Any]", name: str) -> Column:
    native, is_pandas = series.to_native(), series.implementation.is_pandas()
    if is_pandas and isinstance(native.dtype, np.dtype) and native.dtype != object:
        return from_array(native.to_numpy(), name)
    dtype = series.dtype
    declared = dtype in (nw.Categorical, nw.Enum)
    if is_pandas and declared and not hasattr(native.dtype, "categories"):
        import pyarrow as pa

        return from_series(nw.from_native(pa.table({"x": pa.array(native)})["x"], series_only=True), name)
    if is_pandas and (declared or dtype in (nw.String, nw.Object, nw.Unknown)):
        if declared:
            array = native.array
            return from_codes(array.codes, array.categories.tolist(), name, True, array.ordered)
        if dtype != nw.String:
            return from_array(native.to_numpy(), name)
        codes, levels = native.factorize()
        return from_codes(codes, levels.tolist(), name)
    if declared or dtype == nw.String:
        return _from_text(series, name, declared)
    if dtype.is_float():
        return from_array(
            native.to_numpy(np.float64, na_value=np.nan) if is_pandas else series.to_numpy(), name
        )
    if (dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128)) or dtype == nw.Boolean:
        zero = False if dtype == nw.Boolean else 0
        if is_pandas:
            filled = native.to_numpy(_numpy_type(native.dtype), na_value=zero)
            return from_array(np.ma.array(filled, mask=np.asarray(native.array.isna())), name)
        if not series.null_count():
            return from_array(series.to_numpy(), name)
        filled = series.fill_null(zero).to_numpy()
        return from_array(np.ma.array(filled, mask=series.is_null().to_numpy()), name)
    if dtype in (nw.Datetime, nw.Duration, nw.Date):
        zoned = getattr(dtype, "time_zone", None) is not None
        if dtype == nw.Date:
            series = series.cast(nw.Datetime("ms"))
        column = from_array(series.to_numpy(), name)
        column.kind = "zoned datetime" if zoned else column.kind
        return column
    if dtype.is_nested():
        raise TypeError(f"{name} has the unsupported type {dtype}.")
    return from_array(np.fromiter(series.to_list(), object, len(series)), name)


def _from_text(series: "nw.Series[Any]", name: str, declared: bool) -> Column:
    # Older releases of polars call every Categorical ordered.
    is_arrow = series.implementation.is_pyarrow()
    ordered = series.dtype == nw.Enum or (declared and is_arrow and nw.is_ordered_categorical(series))
    if is_arrow:
        array = (
            series.to_native() if declared else series.to_native().cast("large_string").dictionary_encode()
        ).combine_chunks()
        codes = array.indices.cast("int64").fill_null(-1).to_numpy()
        return from_codes(codes, array.dictionary.to_pylist(), name, declared, ordered)
    dtype = series.dtype
    levels = list(dtype.categories) if isinstance(dtype, nw.Enum) else series.drop_nulls().unique().to_list()
    if not levels:
        return from_codes(np.full(len(series), -1), [], name, declared, ordered)
    if series.implementation.is_polars():
        # A cast to these levels is many times faster than a replacement.
        as_levels = series.to_native().cast(str).cast(sys.modules["polars"].Enum(levels))
        codes = np.nan_to_num(as_levels.to_physical().to_numpy(), nan=-1)
        return from_codes(codes.astype(np.intp), levels, name, declared, ordered)
    numbered = series.cast(nw.String).replace_strict(levels, range(len(levels)), return_dtype=nw.Int64)
    return from_codes(numbered.fill_null(-1).to_numpy(), levels, name, declared, ordered)
