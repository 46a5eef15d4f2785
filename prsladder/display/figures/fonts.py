"""Fonts for the scripts that matplotlib's own font lacks, such as Chinese, Thai and Devanagari."""

import unicodedata
from functools import cache
from pathlib import Path

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font, StyleFlags

FONT = "DejaVu Sans"  # comes with matplotlib, so figures look the same on every machine


def own_font() -> FT2Font:
    return font_manager.get_font(font_manager.findfont(FONT))


@cache
def _installed() -> list[str]:
    """The machine's font files, sans-serif first. Matplotlib's own list misses fonts newer than its cache."""
    return sorted(
        font_manager.findSystemFonts(), key=lambda path: ("sans" not in Path(path).stem.lower(), path)
    )


@cache
def _characters(path: str) -> frozenset[int]:
    """What a regular, scalable font can draw."""
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):
        return frozenset()
    return frozenset(font.get_charmap() if font.scalable and font.style_flags == StyleFlags.NORMAL else ())


@cache
def _family(path: str) -> str:
    font_manager.fontManager.addfont(path)
    return FT2Font(path).family_name


def fallback_fonts(text: str) -> tuple[list[str], str]:
    """The font families that draw what `FONT` cannot, and the characters that no installed font has."""
    font = own_font()
    visible = {ord(character) for character in set(text) if unicodedata.category(character)[0] not in "CZ"}
    lacking, families = {code for code in visible if not font.get_char_index(code)}, []
    while lacking:
        best = max(_installed(), key=lambda path: len(lacking & _characters(path)), default=None)
        if best is None or not lacking & _characters(best):
            break
        families.append(_family(best))
        lacking -= _characters(best)
    return families, "".join(map(chr, sorted(lacking)))


def missing_font_message(characters: str) -> str:
    return (
        f"No installed font has the characters {characters[:12]}{'…' if characters[12:] else ''}, so figures and "
        "PDF files show boxes for them. Install a font that has them, such as Noto (on Debian: fonts-noto-core "
        "and fonts-noto-cjk), and draw or render again."
    )
