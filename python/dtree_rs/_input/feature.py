"""What a model knows about one feature, and the encoding of a column by it."""

import datetime as dt
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from .column import TIME_KINDS, Column, Kind, from_codes
from .spelling import parse, plainly
from .types import Array

NUMERIC = ("number", "boolean")
_UNSEEN, _AMBIGUOUS = -1, -2


@dataclass(frozen=True)
class Feature:
    kind: Kind = "number"
    levels: tuple[Any, ...] | None = None
    """The categories that occurred in training, or all that an ordered type declares. A level's code is
    its place here."""
    ordered: bool = False
    """Whether splits are thresholds on the codes."""
    time_zone: str | None = None
    """For zoned times, the zone in which times without one are read. Without it they are refused."""

    @cached_property
    def codes(self) -> dict[Any, int]:
        return {level: code for code, level in enumerate(self.levels or ())}

    @property
    def is_categorical(self) -> bool:
        return self.levels is not None and not self.ordered

    def encode(self, column: Column, label: str, unseen: float, warns: bool = True) -> Array:
        """The column as floats. A level that training did not have becomes `unseen`."""
        if column.kind != self.kind and not (column.kind in NUMERIC and self.kind in NUMERIC):
            if column.is_missing().all() or self.levels == ():
                return np.full(len(column.values), np.nan, np.float32)
            column = self._converted(column, label)
        if self.levels is None:
            return column.numbers()
        codes, levels = column.coded()
        exact = self.codes.get
        table = np.array([*(exact(level, _UNSEEN) for level in levels), np.nan])
        if (unknown := np.flatnonzero(table < 0).tolist()) and self.levels:
            table[unknown] = [self._look_alike(levels[place], column.kind) for place in unknown]
            if warns:
                self._warn_of_unknown(label, table[codes])
        table[table < 0] = unseen
        return table.astype(np.float32 if len(self.levels) <= 2**24 else np.float64)[codes]

    def _converted(self, column: Column, label: str) -> Column:
        """A column of another kind as one that can be encoded, if it plainly holds this feature's values."""
        if self.kind == "text" and self._codes_as(column.kind):
            return column
        example = next((f", such as {one!r}" for one in column.levels or () if type(one) is str), "")
        # Numbers written as text are ambiguous, unless they name levels.
        if column.kind == "text" and (self.kind != "number" or self.levels is not None):
            column = column.take(np.arange(len(column.values)), label)
            levels = column.levels or []
            values = [parse(one, self.kind) if type(one) is str else one for one in levels]
            if None in values:
                example = f", such as {levels[values.index(None)]!r}"
            else:
                column = from_codes(column.values, values, label)
        if column.kind == "datetime" and self.time_zone is not None:
            column = _localized(column, self.time_zone)
        if column.kind == self.kind or (column.kind in NUMERIC and self.kind in NUMERIC):
            return column
        raise ValueError(
            f"{label} held {self.kind} values in training, but now holds {column.kind} values{example}."
        )

    def _look_alike(self, value: Any, kind: Kind) -> int:
        """The code of the one level that this value is, written another way or held in another type."""
        if type(value) is not str:
            return self._codes_as(kind).get(value if kind in TIME_KINDS else _rounded(value), _UNSEEN)
        if (code := self._codes_by_spelling.get(plainly(value))) is not None:
            return code
        return self.codes.get(parse(value, "number"), _UNSEEN) if self._has_numbers else _UNSEEN

    @cached_property
    def _has_numbers(self) -> bool:
        return any(type(level) is not str for level in self.codes)

    @cached_property
    def _codes_by_spelling(self) -> dict[Any, int]:
        return _unique((plainly(level), code) for level, code in self.codes.items() if type(level) is str)

    @cached_property
    def _codes_by_kind(self) -> dict[Kind, dict[Any, int]]:
        return {}

    def _codes_as(self, kind: Kind) -> dict[Any, int]:
        """The codes of the levels that can be read as values of this kind, by those values."""
        if kind not in self._codes_by_kind:
            values = ((_as_level(level, kind), code) for level, code in self.codes.items())
            self._codes_by_kind[kind] = _unique((value, code) for value, code in values if value is not None)
        return self._codes_by_kind[kind]

    def _warn_of_unknown(self, label: str, codes: Array) -> None:
        # Python remembers each different warning for ever, so these never quote the new values.
        if (codes == _AMBIGUOUS).any():
            problem = "holds a value that could be any of several training levels, so it counts as none"
            warnings.warn(f"{label} {problem}.", stacklevel=5)
        elif (codes == _UNSEEN).any() and not (codes >= 0).any():
            examples = list((self.levels or ())[:3])
            warnings.warn(
                f"{label} holds none of the levels that it held in training, such as {examples}.",
                stacklevel=5,
            )


NUMBER = Feature()


def _unique(pairs: Iterable[tuple[Any, int]]) -> dict[Any, int]:
    codes: dict[Any, int] = {}
    for key, code in pairs:
        codes[key] = _AMBIGUOUS if key in codes else code
    return codes


def _rounded(number: Any) -> Any:
    """A fraction as float32 holds it, so that both widths of it are one value."""
    return float(np.float32(number)) if type(number) is float and number % 1 > 0 else number


def _as_level(level: Any, kind: Kind) -> Any:
    """A level as a column of this kind would give it, or None."""
    if kind not in TIME_KINDS:
        return _rounded(parse(level, kind) if type(level) is str else level)
    if type(level) is not str or (time := parse(level, kind)) is None:
        return None
    column = from_codes(np.zeros(1, np.intp), [time], "")
    return column.numbers()[0] if column.kind == kind else None


def zone_named(name: str) -> dt.tzinfo:
    """A region such as "Europe/Paris", or an offset such as "+01:00" or "GMT+8"."""
    if (offset := re.fullmatch(r"(?:UTC|GMT|UT|Z)?(?:([+-])(\d\d?):?(\d\d)?)?", name)) is None:
        return ZoneInfo(name)
    sign, hours, minutes = offset.groups("0")
    return dt.timezone(dt.timedelta(hours=int(hours), minutes=int(minutes)) * (-1 if sign == "-" else 1))


def _localized(column: Column, time_zone: str) -> Column:
    """Wall-clock times as instants. A zone's offset changes only at quarter hours."""
    zone, numbers = zone_named(time_zone), column.numbers()
    quarters, places = np.unique(np.nan_to_num(numbers) // 900e6, return_inverse=True)
    clocks = (dt.datetime(1970, 1, 1) + dt.timedelta(minutes=15 * quarter) for quarter in quarters.tolist())
    offsets = np.array([(zone.utcoffset(clock) or dt.timedelta()).total_seconds() for clock in clocks])
    return replace(
        column, kind="zoned datetime", values=numbers - 1e6 * offsets[places], missing=None, levels=None
    )
