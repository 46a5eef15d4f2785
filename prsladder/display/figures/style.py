"""The one style of all figures, and the measuring and wrapping of text in it."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

import matplotlib as mpl
from matplotlib.ft2font import LoadFlags

from prsladder.display.figures.fonts import FONT, own_font

P = ParamSpec("P")
T = TypeVar("T")

COLUMN, COLUMN_AND_A_HALF, PAGE = 3.5, 5.0, 7.0  # a journal's figure widths, in inches
TITLE, TEXT, SMALL = 8.0, 7.0, 6.5  # type sizes, in points
LINE = 1.3 / 72  # inches from one line to the next, per point of type size

INK, GREY, FAINT = "#1A1A1A", "#5F5F5F", "#EDEDED"
# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness, less their yellow.
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
REFERENCE: dict[str, Any] = {"color": GREY, "linewidth": 0.6, "linestyle": (0, (4, 2))}
_COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY)
_ORDERED = {
    1: (BLUE,),
    2: (BLUE, VERMILION),
    3: (BLUE, GREEN, VERMILION),
    4: (BLUE, SKY, ORANGE, VERMILION),
    5: (BLUE, SKY, GREEN, ORANGE, VERMILION),
}
_DASHES = ("-", (0, (5, 1.5)), (0, (1.2, 1.2)), (0, (5, 1.2, 1.2, 1.2)))

_DRAWING = {"axes", "font", "text", "lines", "markers", "scatter", "patch", "path", "legend", "grid"}
_DRAWING |= {"xtick", "ytick", "figure", "savefig", "pdf"}
_SETTINGS = {
    "font.size": TEXT,
    "text.color": INK,
    "text.parse_math": False,
    "text.hinting": "no_hinting",  # so that text is as wide as it was measured
    "axes.edgecolor": INK,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": TEXT,
    "axes.titlelocation": "left",
    "axes.titlepad": 4,
    "axes.titley": 1.0,
    "grid.color": FAINT,
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "savefig.dpi": 300,
    "pdf.fonttype": 42,  # journals refuse matplotlib's default, Type 3
    "ps.fonttype": 42,
    "svg.hashsalt": "prsladder",
}
_TICKS = {"color": INK, "major.size": 2.5, "major.width": 0.6, "major.pad": 2}


@cache
def settings() -> dict[Any, Any]:
    defaults = {key: value for key, value in mpl.rcParamsDefault.items() if key.split(".")[0] in _DRAWING}
    ticks = {f"{axis}tick.{key}": value for axis in "xy" for key, value in _TICKS.items()}
    return {**defaults, **_SETTINGS, **ticks, "font.family": [FONT]}


def styled(function: Callable[P, T]) -> Callable[P, T]:
    """Run a function under our settings; the user's come back after it."""

    @wraps(function)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> T:
        with mpl.rc_context(settings()):
            return function(*args, **kwargs)

    return in_style


def ordered_colours(n: int) -> list[Any]:
    """Cool to warm for the lowest to the highest of `n` groups."""
    return list(_ORDERED.get(n) or [mpl.colormaps["cividis"](0.9 * i / (n - 1)) for i in range(n)])


def series_style(i: int) -> dict[str, Any]:
    """Colour and dashes of the i-th line; the dashes tell lines apart in grey print."""
    cycle, colour = divmod(i, len(_COLOURS))
    return {"color": _COLOURS[colour], "linestyle": _DASHES[(colour + cycle) % len(_DASHES)]}


@cache
def _advance(character: str) -> float:
    """A character's width in ems; one em for those that come from another font, unless they are marks."""
    font = own_font()
    if not font.get_char_index(ord(character)):
        return 0.0 if unicodedata.category(character) == "Mn" else 1.0
    font.set_size(100, 72)
    return font.load_char(ord(character), LoadFlags.NO_HINTING).linearHoriAdvance / 65536 / 100


def width_of(text: str, size: float = TEXT) -> float:
    """The width of a text's longest line, in inches."""
    return max(sum(map(_advance, line)) for line in text.split("\n")) * size / 72


def height_of(text: str, size: float = TEXT) -> float:
    return (text.count("\n") + 1) * size * LINE if text else 0.0


def wrap(text: str, inches: float, size: float = TEXT) -> str:
    """Break lines at spaces and after + and _, and inside a word only when it is longer than a line."""
    lines: list[str] = []
    for paragraph in text.split("\n"):
        lines.append("")
        for word in re.split(r"(?<=[ +_])(?=[^ \d])|(?<= )", paragraph):
            for piece in word if width_of(word.rstrip(), size) > inches else [word]:
                is_mark = unicodedata.category(piece[:1] or " ").startswith("M")  # stays with its letter
                if lines[-1] and not is_mark and width_of((lines[-1] + piece).rstrip(), size) > inches:
                    lines.append("")
                lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)
