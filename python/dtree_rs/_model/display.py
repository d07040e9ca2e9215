"""Thresholds, levels and answers as text."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._input.column import TIME_KINDS
from .._input.feature import Feature

_TIME_UNITS = {"D": 86_400_000_000, "m": 60_000_000, "s": 1_000_000, "ms": 1_000, "us": 1}


def show_float(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")


def show_rounded(value: float, decimals: int) -> str:
    """At this many decimals, or as many significant digits where those would leave none."""
    tiny = value != 0 and abs(value) < 10**-decimals
    return f"{value:.{max(decimals, 1)}g}" if tiny or abs(value) >= 1e16 else f"{value:.{decimals}f}"


def show_time(microseconds: float, about: Feature) -> str:
    """In the coarsest unit that holds it."""
    unit, size = next(
        ((unit, size) for unit, size in _TIME_UNITS.items() if microseconds % size == 0), ("ns", 1e-3)
    )
    ticks = (
        int(microseconds // size)
        if unit != "ns"
        else int(microseconds // 1) * 1000 + int(microseconds % 1 * 1000)
    )
    if about.kind == "duration":
        return str(np.timedelta64(ticks, unit))  # type: ignore[call-overload]
    if about.kind == "zoned datetime" and unit == "D":
        ticks, unit = ticks * 1440, "m"
    return str(np.datetime64(ticks, unit)).replace("T", " ") + " UTC" * (about.kind == "zoned datetime")  # type: ignore[call-overload]


def show_level(level: str | float, about: Feature) -> str:
    return show_time(float(level), about) if about.kind in TIME_KINDS else repr(level)


def show_label(label: Any) -> str:
    return label.decode(errors="backslashreplace") if isinstance(label, bytes) else str(label)


class Bound(NamedTuple):
    """A threshold, with the training values on either side of it."""

    value: float
    below: float = math.nan
    above: float = math.nan


def show_threshold(bound: Bound, about: Feature, decimals: int | None = None, row: float = math.nan) -> str:
    """A threshold in the terms of its feature. It stays on the same side of a `row`'s value."""
    value, below, above = bound
    if about.kind not in TIME_KINDS:
        return show_number_threshold(value, below, above, decimals, row)
    times = (value // size * size for size in _TIME_UNITS.values())
    suitable = (time for time in times if below <= time < above and (row <= time) == (row <= value))
    return show_time(next(suitable, value), about)


def show_number_threshold(
    value: float, below: float, above: float, decimals: int | None = None, row: float = math.nan
) -> str:
    """With six significant digits, or else `decimals`; and with more where the training values around it,
    or the value of a `row`, would fall on its other side."""
    if below < above:
        first = 5 - math.floor(math.log10(abs(value) or 1)) if decimals is None else decimals
        for digits in range(max(first, -307), 330):
            rounded = round(value, digits) if abs(value) < 1e308 else value
            # Strictly between the two, so that no reader wonders about a value on the threshold. C4.5's
            # threshold is a training value, which float32 data spells in its own fewer digits.
            is_same = rounded == value or (below == value and _as_float32(rounded) == value)
            if (below < rounded < above or is_same) and (row <= rounded) == (row <= value):
                is_plain = decimals is None or digits > 17
                return show_float(rounded) if is_plain else f"{rounded + 0.0:.{max(digits, 0)}f}"
    return show_float(value)


def _as_float32(value: float) -> float:
    return float(np.float32(value)) if abs(value) < 3e38 else value


def show_levels(levels: list[Any], about: Feature, max_length: int | None) -> str:
    """The levels, or as many as fit in about `max_length` characters and a count of the others."""
    if max_length is None:
        return ", ".join(show_level(level, about) for level in levels)
    shown: list[str] = []
    for level in levels:
        text = show_level(level, about)
        if shown and sum(map(len, shown)) + 2 * len(shown) + len(text) > max_length:
            return f"{', '.join(shown)} and {len(levels) - len(shown)} more"
        shown.append(text if len(text) <= max_length else f"{text[:max_length]}\u2026")
    return ", ".join(shown)
