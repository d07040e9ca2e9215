"""Checks of parameter values."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, NoReturn

import numpy as np

_LARGEST = 2**31 - 1


def refuse(name: str, value: Any, wanted: str) -> NoReturn:
    raise ValueError(f"The {name!r} parameter must be {wanted}. Got {value!r} instead.")


def is_whole(value: Any) -> bool:
    return type(value) is int or isinstance(value, Integral)


def whole(name: str, value: Any, least: int) -> int:
    """An integer of at least `least`. One too large for any data set to reach is capped."""
    if not is_whole(value) or value < least:
        refuse(name, value, f"an integer of at least {least}")
    return min(int(value), _LARGEST)


def optional_whole(name: str, value: Any, least: int) -> int | None:
    return None if value is None else whole(name, value, least)


def real(name: str, value: Any, low: float = 0, high: float = math.inf, ends: str = "[)") -> float:
    """A number in an interval, whose `ends` are written as in mathematics."""
    if not (
        (type(value) is float or isinstance(value, Real))
        and (float(value) > low or (value == low and ends[0] == "["))
        and (value < high or (value == high and ends[1] == "]"))
    ):
        refuse(name, value, f"a number in {ends[0]}{low}, {high}{ends[1]}")
    return float(value)


def count_or_share(name: str, value: Any, least: int, total: int, ends: str) -> int:
    """An integer as it is, or a share of `total` rounded up."""
    if is_whole(value):
        return whole(name, value, least)
    return max(least, math.ceil(real(name, value, 0, 1, ends) * total))


def choice(name: str, value: Any, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        refuse(name, value, "one of " + ", ".join(map(repr, options)))
    return value


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        refuse(name, value, "True or False")
    return bool(value)
