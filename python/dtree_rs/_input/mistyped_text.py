"""Notices numbers and dates that arrive as text, which would silently train as categories."""

import re
import unicodedata
from collections import Counter
from itertools import compress
from typing import Any, NoReturn

from .types import Array

_FEW_LEVELS = 20
"""Up to this many whole numbers, times or numbers with one unit are taken to be codes."""

# Digits in any grouping, between signs, brackets and currency symbols, with a word before or after.
_NUMBER = re.compile(
    r"(?P<before>[^\W\d]{1,3}\$|[^\W\d]{2,3}\.?(?=\s?[\d,]+[.,]\d))?[\s(+\-\u2212$]*"
    r"(\d[\d.,'\u2019\s]*|[.,]\d+)([eE][+-]?\d+)?[\s)%$\-]*(?P<after>[^\d\s.,]{1,10})?"
)
_MONTH = r"(jan|feb|ma[ry]|apr|ju[nl]|aug|sept?|oct|nov|dec)(r?uary|ch|il|e|y|ust|e?m?o?ber)?\.?"
_TIME = re.compile(
    rf"\s*(\d{{1,4}}([-/.])\d\d?\2\d{{1,4}}|(19|20)\d\d[-/](0\d|1[012])|(0?\d|1[012])/(19|20)\d\d"
    rf"|(\d+[-/. ])?{_MONTH}[-/. ]\d+|\d\d?:\d\d(:[\d.]+)?( ?[ap]m)?)(,?[ T]\d.*)?\s*",
    re.IGNORECASE,
)


def refuse_mistyped(label: str, levels: list[Any], counts: Array) -> None:
    """`counts` are the rows that hold each level."""
    texts = list(map(str, levels))
    times = list(filter(_TIME.fullmatch, texts))
    if len(times) > max(_FEW_LEVELS, len(texts) / 2):
        _refuse(f"{label} holds times or dates written as text, such as {times[0]!r}.", "dates")
    units = list(map(_unit, texts))
    # The same word beside many different numbers, as in "12 kg", is part of how they are written.
    shared = {unit for unit, count in Counter(units).items() if unit == "" or (unit and count > _FEW_LEVELS)}
    is_number = [unit in shared for unit in units]
    numbers = list(compress(texts, is_number))
    others = [text for text, number in zip(texts, is_number, strict=True) if not number]
    many = len(numbers) > max(_FEW_LEVELS, len(others))
    if others and (many or (len(numbers) > len(others) and counts[is_number].sum() > counts.sum() / 2)):
        _refuse(
            f"{label} is mostly numbers but also holds {others[0]!r}.", "numbers, with NaN for missing values"
        )
    odd = [text for text in numbers if not text.strip().lstrip("+-").isdecimal()]
    if not others and (many or odd):
        _refuse(f"{label} holds numbers written as text, such as {(odd or numbers)[0]!r}.", "numbers")


def _unit(text: str) -> str | None:
    """The word that is written with a number, which may be empty; or None if the text is no number."""
    if not text.isascii():
        text = "".join("$" if unicodedata.category(one) == "Sc" else one for one in text)
    found = _NUMBER.fullmatch(text)
    return found and (found["before"] or "") + (found["after"] or "")


def _refuse(problem: str, target: str) -> NoReturn:
    raise ValueError(
        f"{problem} Convert it to {target}; or, if its values are categories, give it a category type "
        "or list it in categorical_features."
    )
