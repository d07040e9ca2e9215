"""Notices numbers and dates that arrive as text, which would silently train as categories."""

import re
from collections import Counter
from typing import Any

from .._types import Array

# Signs, currencies, percent, exponents, and any way of writing decimals and thousands.
_NUMBER = re.compile(r"[\s(+\-\u2212$€£¥]*(\d[\d.,'\u2019\s]*|[.,]\d+)([eE][+-]?\d+)?[\s)%$€£¥\-]*")
_UNIT = re.compile(r"[-+\d.,]*\d( ?[^\d\s.,]{1,10})")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|t?ember|ober)?\.?"
_DAYS = (
    r"\d{1,4}([-/.])\d{1,2}\2\d{1,4}",
    rf"\d{{1,4}}[-/. ]{_MONTH}[-/. ]\d{{1,4}}",
    rf"{_MONTH} \d{{1,2}},? \d{{4}}",
)
_DATE = re.compile(rf"\s*({'|'.join(_DAYS)})(,?[ T]\d.*)?\s*", re.IGNORECASE)
_FEW_LEVELS = 20
"""Up to this many whole numbers written as text are taken to be codes."""


def refuse_disguised(label: str, levels: list[Any], counts: Array) -> None:
    """`counts` are the rows that hold each level."""
    texts = list(map(str, levels))
    dates = [text for text in texts if _DATE.fullmatch(text)]
    if len(dates) > max(_FEW_LEVELS, len(texts) / 2):
        _refuse(f"{label} holds dates written as text, such as {dates[0]!r}.", "dates")
    # The same unit after many different numbers, as in "12 kg", is part of how they are written.
    units = Counter(found[1] for text in texts if (found := _UNIT.fullmatch(text)))
    unit = next((unit for unit, count in units.most_common(1) if count > _FEW_LEVELS), "")
    is_number = [_NUMBER.fullmatch(text.removesuffix(unit)) is not None for text in texts]
    numbers = [text for text, number in zip(texts, is_number, strict=True) if number]
    others = [text for text, number in zip(texts, is_number, strict=True) if not number]
    many = len(numbers) > max(_FEW_LEVELS, len(others))
    if others and (many or (len(numbers) > len(others) and counts[is_number].sum() > counts.sum() / 2)):
        _refuse(
            f"{label} is mostly numbers but also holds {others[0]!r}.", "numbers, with NaN for missing values"
        )
    odd = [text for text in numbers if not text.strip().lstrip("+-").isdecimal()]
    if not others and (many or odd):
        _refuse(f"{label} holds numbers written as text, such as {(odd or numbers)[0]!r}.", "numbers")


def _refuse(problem: str, target: str) -> None:
    raise ValueError(
        f"{problem} Convert it to {target}; or, if its values are categories, give it a category type "
        "or list it in categorical_features."
    )
