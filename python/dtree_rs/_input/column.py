"""One column of any origin, as numbers or as codes for levels."""

import datetime as dt
import sys
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Number
from typing import Any, Literal, SupportsFloat

import numpy as np

from .types import Array

Kind = Literal["number", "boolean", "text", "datetime", "zoned datetime", "duration"]
TIME_KINDS = ("datetime", "zoned datetime", "duration")
EXACT_INTEGERS = 2**53


@dataclass(slots=True)
class Column:
    """With `levels`, `values` are indices into them and -1 is missing. Otherwise they are numbers or
    NumPy times, missing where they are NaN or NaT or where `missing` says so."""

    kind: Kind
    values: Array
    missing: Array | None = None
    levels: list[Any] | None = None
    declared: bool = False
    """Whether its type is a category or an enum."""
    ordered: bool = False

    def take(self, rows: Array, name: str) -> "Column":
        """These rows, with the kind that their own values have."""
        if self.kind == "text" and self.levels is not None and not self.ordered:
            used, codes = np.unique(self.values[rows], return_inverse=True)
            return from_codes(
                codes,
                [None if code < 0 else self.levels[code] for code in used],
                name,
                self.declared,
                self.ordered,
            )
        return replace(
            self, values=self.values[rows], missing=None if self.missing is None else self.missing[rows]
        )

    def is_missing(self) -> Array:
        if self.levels is not None:
            return self.values < 0
        return np.isnan(self.values) if self.missing is None else np.isnan(self.values) | self.missing

    def numbers(self) -> Array:
        """The values as floats, with NaN for missing. Times count microseconds."""
        values = self.values
        if self.levels is not None:
            return np.array([*self.levels, np.nan], dtype=np.float64)[values]
        if values.dtype.kind in "mM":
            whole = values.astype(f"{values.dtype.kind}8[us]")
            one = np.timedelta64(1, "us")
            numbers = np.where(np.isnat(values), np.nan, whole.view(np.int64).astype(np.float64))
            values = (
                numbers + (values - whole) / one if np.datetime_data(values.dtype)[0] == "ns" else numbers
            )
        return values if self.missing is None else np.where(self.missing, np.nan, values)

    def merges_as_float(self) -> bool:
        """Whether float64 would make two different values equal."""
        if self.levels is not None:
            return len(set(map(float, self.levels))) < len(self.levels)
        if self.values.dtype.kind in "fb" and self.values.itemsize <= 8:
            return False
        exact = self.values[~self.is_missing()]
        if exact.dtype.kind in "mM":
            ticks = exact.view(np.int64)
            if (
                not ticks.size
                or np.datetime_data(exact.dtype)[0] not in ("us", "ns")
                or not (ticks % 1000).any()
            ):
                return False
        elif (
            exact.dtype.kind != "f"
            and -EXACT_INTEGERS <= exact.min(initial=0) <= exact.max(initial=0) <= EXACT_INTEGERS
        ):
            return False
        distinct = np.unique(exact)
        return len(np.unique(Column(self.kind, distinct).numbers().astype(np.float64))) < len(distinct)

    def coded(self) -> tuple[Array, list[Any]]:
        """Codes and levels, also for a column of numbers."""
        if self.levels is not None:
            return self.values, self.levels
        known = ~self.is_missing()
        levels, inverse = np.unique(
            (self.numbers() if self.kind in TIME_KINDS else self.values)[known], return_inverse=True
        )
        codes = np.full(len(known), -1)
        codes[known] = inverse
        return codes, levels.tolist()


def is_null(value: Any) -> bool:
    if value is None or value is np.ma.masked:
        return True
    if type(value) is str:
        return False
    pandas = sys.modules.get("pandas")
    return (pandas is not None and value is pandas.NA) or bool(value != value)


def factorize(values: list[Any], name: str) -> tuple[Array, list[Any]]:
    """Codes in order of first appearance, and the distinct values, nulls among them."""
    try:
        places = {value: place for place, value in enumerate(dict.fromkeys(values))}
    except TypeError as error:
        raise TypeError(
            f"{name}: each argument must be a string or a real number, but found {error}"
        ) from error
    return np.fromiter(map(places.__getitem__, values), np.intp, len(values)), list(places)


def from_array(values: Array, name: str) -> Column:
    """A column from a one-dimensional NumPy array."""
    missing = np.ma.getmaskarray(values) if np.ma.is_masked(values) else None
    kind = values.dtype.kind
    if kind in "OUST":
        return from_codes(*factorize(values.tolist(), name), name)
    if kind == "c":
        raise ValueError(f"Complex data not supported: {name} holds complex numbers.")
    kinds: dict[str, Kind] = {
        "b": "boolean",
        "M": "datetime",
        "m": "duration",
        **dict.fromkeys("iuf", "number"),
    }
    if kind not in kinds:
        raise TypeError(f"{name} has the unsupported type {values.dtype}.")
    return Column(kinds[kind], np.asarray(values, values.dtype.newbyteorder("=")), missing)


def from_codes(
    codes: Array, levels: list[Any], name: str, declared: bool = False, ordered: bool = False
) -> Column:
    """A column from Python values of any type, given as codes into `levels`."""
    if set(map(type, levels)) <= {str}:
        return Column("text", codes, None, levels, declared, ordered)
    known = np.array([not is_null(level) for level in levels], dtype=bool)
    if not known.all():
        codes = np.append(np.where(known, np.cumsum(known) - 1, -1), -1)[codes]
        levels = [level for level, keep in zip(levels, known, strict=True) if keep]
    levels = [level if type(level) is str else _as_time_if_so(level) for level in levels]
    types = set(map(type, levels))
    if types <= {str}:
        return Column("text", codes, None, levels, declared, ordered)
    kind: Kind = "text"
    if any(issubclass(one, complex | np.complexfloating) for one in types):
        raise ValueError(f"Complex data not supported: {name} holds complex numbers.")
    if all(issubclass(one, dt.date | np.datetime64) for one in types):
        zoned = {getattr(level, "tzinfo", None) is not None for level in levels}
        if len(zoned) > 1:
            raise ValueError(f"{name} mixes times with and without a time zone.")
        kind = "zoned datetime" if zoned.pop() else "datetime"
    elif all(issubclass(one, dt.timedelta | np.timedelta64) for one in types):
        kind = "duration"
    elif all(issubclass(one, Number | np.bool_) for one in types):
        kind = "boolean" if types <= {bool, np.bool_} else "number"
    if kind in TIME_KINDS:
        times = _as_times(levels, "m8" if kind == "duration" else "M8")
        if not declared:
            return Column(kind, times[codes])
        levels = Column(kind, times[:-1]).numbers().tolist()
    else:
        levels = [_plain(level, name) for level in levels]
    return Column(kind, codes, None, levels, declared, ordered)


def _as_time_if_so(value: Any) -> Any:
    """A time of day as the time since midnight, and a pandas period as its start."""
    if isinstance(value, dt.time):
        return dt.datetime.combine(dt.date.min, value, None) - dt.datetime.min
    return getattr(value, "start_time", value)


def _as_times(levels: list[Any], code: str) -> Array:
    """The levels and then NaT. Nanoseconds span only six centuries, and wrap around beyond them."""
    times = list(map(_as_numpy_time, levels))
    coarse = np.array([time.astype(f"{code}[us]") for time in times])
    is_far = (np.abs(coarse.view(np.int64)) >= 2**63 // 1000).any()
    return np.append(coarse if is_far else np.array(times), np.array(["NaT"], f"{code}[us]"))


def _as_numpy_time(value: Any) -> Any:
    if hasattr(value, "to_numpy"):
        return value.to_numpy()
    if getattr(value, "tzinfo", None) is not None:
        value = value.astimezone(dt.UTC).replace(tzinfo=None)
    return np.timedelta64(value) if isinstance(value, dt.timedelta | np.timedelta64) else np.datetime64(value)


def _plain(value: Any, name: str) -> str | int | float:
    """A level as a string or a built-in number."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, int):
        if abs(value) > sys.float_info.max:
            raise ValueError(f"{name} holds an integer that is too large for float64.")
        return value if type(value) is bool else int(value)
    if isinstance(value, SupportsFloat) and not isinstance(value, str):
        number = float(value)
        # Databases hand over large identifiers as decimals.
        if isinstance(value, Decimal) and EXACT_INTEGERS <= abs(number) < np.inf and value == int(value):
            return int(value)
        return number
    return str.__str__(value) if isinstance(value, str) else str(value)
