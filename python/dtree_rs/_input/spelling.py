"""One value written in several ways, or held in another type."""

import datetime as dt
import unicodedata
import warnings
from collections.abc import Sequence
from typing import Any

from .column import Kind


def plainly(text: str) -> str:
    """Text without its case, spacing, quotes and Unicode form."""
    text = text if text.isascii() else unicodedata.normalize("NFKC", text)
    return " ".join(text.split()).strip("\"'").casefold()


def parse(text: str, kind: Kind) -> Any:
    """The number, boolean or time that the text spells, or None. Times are written as in ISO 8601."""
    text = text.strip()
    try:
        if kind in ("datetime", "zoned datetime"):
            return dt.datetime.fromisoformat(text)
        if kind == "duration":
            return dt.time.fromisoformat(text) if ":" in text else None
        if text.lower() in ("true", "false"):
            return text.lower() == "true"
        return int(text) if text.lstrip("+-").isdecimal() else float(text)
    except ValueError:
        return None


def _differ_in_letters(texts: Sequence[str]) -> bool:
    """A quick proof, on all texts at once, that no two are plainly the same."""
    letters = "".join(unicodedata.normalize("NFKC", "\0".join(texts)).split())
    each = letters.replace('"', "").replace("'", "").casefold().split("\0")
    return len(set(each)) == len(each)


def warn_of_variants(label: str, levels: Sequence[Any]) -> None:
    """Warns if two levels or labels are one text written in two ways."""
    if set(map(type, levels)) <= {str} and _differ_in_letters(levels):
        return
    seen: dict[str, str] = {}
    for level in levels:
        if isinstance(level, str) and (first := seen.setdefault(plainly(level), level)) != level:
            warnings.warn(
                f"{label} holds both {str(first)!r} and {str(level)!r}, which are taken to be different. "
                "If they mean the same, write them alike.",
                stacklevel=2,
            )
            return
