"""SVG elements, and text that is measured, wrapped and escaped for them."""

import math
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from html import escape

from .view import one_line

INK = "#1c2127"
MUTED = "#4a525c"
FONT = f'font-family="Helvetica, Arial, sans-serif" fill="{INK}"'


@dataclass(frozen=True)
class Drawing:
    """Some elements, with the size that they take."""

    markup: str
    width: float
    height: float


@lru_cache(maxsize=4096)
def _character_width(character: str) -> float:
    if unicodedata.combining(character):
        return 0.0
    if unicodedata.east_asian_width(character) in "WF" or character in "mwMW%@\u2026":
        return 1.0
    if character in " iljI.,'\u00b7":
        return 0.31
    if character in 'ftr:;!|/\\-()[]"':
        return 0.41
    return 0.63 if character.isascii() and (character.islower() or character.isdigit()) else 0.78


def text_width(content: str, size: float, bold: bool = False) -> float:
    """An estimate that allows for DejaVu Sans, the widest of the fonts that renderers fall back on."""
    return sum(map(_character_width, content)) * size * (1.13 if bold else 1)


def _fitting_length(content: str, size: float, width: float) -> int:
    for length, character in enumerate(content):
        width -= _character_width(character) * size
        if width < 0:
            return max(length, 1)
    return len(content)


def shorten(content: str, size: float, width: float) -> str:
    """The text on one line, with an ellipsis in place of what does not fit."""
    content = one_line(content)
    if _fitting_length(content, size, width) == len(content):
        return content
    return content[: _fitting_length(content, size, width - size)] + "\u2026"


def wrap(content: str, size: float, width: float) -> list[str]:
    """Lines that break at spaces, or anywhere in a word that is wider than a line."""
    lines = []
    while (length := _fitting_length(content, size, width)) < len(content):
        space = content.rfind(" ", 1, length + 1)
        end = space if space > 0 else length
        lines.append(content[:end])
        content = content[end:].lstrip(" ")
    return [*lines, content] if content else lines


def show_share(share: float) -> str:
    """A percentage, which is 0% or 100% only if the share is."""
    if 1e-12 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1 - 1e-12:
        return ">99.9%"
    return f"{100 * share:.1f}".removesuffix(".0") + "%"


def show_number(value: float, digits: int = 4) -> str:
    """With about this many significant digits, and an exponent only if it is very large or small."""
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value + 0.0:.{digits}g}"
    decimals = max(digits - 1 - math.floor(math.log10(abs(value))), 0)
    shown = f"{value:,.{decimals}f}"
    return shown.rstrip("0").removesuffix(".") if decimals else shown


def show_count(count: float, noun: str) -> str:
    shown = f"{count:,.1f}".removesuffix(".0")
    return f"{shown} {noun}" if shown == "1" else f"{shown} {noun}s"


def length(value: float) -> str:
    return f"{value:.2f}".rstrip("0").removesuffix(".")


def text(
    content: str,
    x: float,
    y: float,
    size: float,
    *,
    anchor: str = "middle",
    colour: str | None = None,
    bold: bool = False,
) -> str:
    style = f'font-size="{size}" text-anchor="{anchor}"'
    if colour is not None:
        style += f' fill="{colour}"'
    if bold:
        style += ' font-weight="bold"'
    return f'<text x="{length(x)}" y="{length(y)}" {style}>{escape(one_line(content), quote=False)}</text>'


def title(lines: Iterable[str]) -> str:
    """What a browser shows on hover."""
    content = "\n".join(map(one_line, lines))
    return f"<title>{escape(content, quote=False)}</title>"


def rect(x: float, y: float, width: float, height: float, fill: str, attributes: str = "") -> str:
    shape = f'x="{length(x)}" y="{length(y)}" width="{length(width)}" height="{length(height)}"'
    return f'<rect {shape} fill="{fill}" {attributes}/>'


def moved(markup: str, x: float, y: float) -> str:
    return f'<g transform="translate({length(x)} {length(y)})">{markup}</g>'


def document(drawing: Drawing) -> str:
    """A standalone SVG on white, which shrinks to the width of a page."""
    width, height = math.ceil(drawing.width), math.ceil(drawing.height)
    frame = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    style = 'style="max-width: 100%; height: auto"'
    background = rect(0, 0, width, height, "#ffffff")
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {frame} {style} {FONT}>'
    return f"{opening}\n{background}\n{drawing.markup}\n</svg>\n"
