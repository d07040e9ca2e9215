"""Users' text in matplotlib: drawn as it is, in fonts that have its characters."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.ft2font import FT2Font


def text_style(texts: Iterable[str]) -> dict[str, Any]:
    """Keywords for drawing these texts. None is read as TeX."""
    default = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    lacking = {
        one for one in set().union(*texts) if one.isprintable() and not default.get_char_index(ord(one))
    }
    families = list(rcParams["font.family"])
    for path, name in _installed() if lacking else ():
        font = FT2Font(path)
        if found := {one for one in lacking if font.get_char_index(ord(one))}:
            if name not in font_manager.get_font_names():
                font_manager.fontManager.addfont(path)
            families.append(name)
            lacking -= found
        if not lacking:
            break
    return {"parse_math": False, "usetex": False, "fontfamily": families}


@cache
def _installed() -> list[tuple[str, str]]:
    """The path and family of each upright font, sans-serif ones first. matplotlib's own list may be stale."""
    fonts = []
    for path in sorted(font_manager.findSystemFonts()):
        with suppress(RuntimeError, OSError):
            font = FT2Font(path)
            if font.scalable and font.style_name in ("Regular", "Book", "Normal", "Medium", "Roman"):
                fonts.append((path, font.family_name))
    return sorted(fonts, key=lambda font: "Sans" not in font[1])
