"""Thresholds, levels and answers as text."""

import math

import numpy as np

from ._input.column import TIME_KINDS
from ._input.schema import Feature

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


def show_threshold(
    value: float, below: float, above: float, about: Feature, exact: bool, decimals: int | None
) -> str:
    """With the fewest digits, and at least `decimals`, that separate the training values around it."""
    if about.kind in TIME_KINDS:
        candidates = () if exact else (value // size * size for size in _TIME_UNITS.values())
        return show_time(next((time for time in candidates if below <= time < above), value), about)
    if not exact and below < above:
        first = -math.ceil(math.log10(max(abs(below), abs(above)))) if decimals is None else decimals
        # Strictly between the two, so that no reader wonders about a value on the threshold.
        for digits in range(max(first, -307), 330):
            rounded = round(value, digits)
            if below < rounded < above or rounded == value:
                return (
                    show_float(rounded)
                    if decimals is None or digits > 17
                    else f"{rounded + 0.0:.{max(digits, 0)}f}"
                )
    return show_float(value)
