"""A figure laid out in inches from the top down, whose height follows from its content.

Placing things by measured text costs nothing at drawing time. Matplotlib's layout engines would draw each
figure twice for every file.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from itertools import pairwise
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from prsladder.display.figures.fonts import fallback_fonts, missing_font_message
from prsladder.display.figures.style import (
    COLUMN,
    COLUMN_AND_A_HALF,
    GREY,
    LINE,
    PAGE,
    SMALL,
    TEXT,
    TITLE,
    VERMILION,
    height_of,
    styled,
    width_of,
    wrap,
)
from prsladder.display.table import plain
from prsladder.display.wording import STAMP, Wording
from prsladder.errors import warn

MARGIN = 0.06
TICKS = 0.19  # room for the tick labels under a panel
LEFT_AXIS = 0.55  # room for the tick labels and the title beside a panel
TALLEST_PANEL, TALLEST_SQUARE = 2.3, 2.7  # so that a wide figure leaves room on its page
_HANDLE = 2.4  # length of a legend's sample line, in ems


class StyledFigure(Figure):
    """A figure that keeps its style whenever it is drawn, and shows in a notebook without pyplot."""

    caption = ""  # the figure's notes, whether or not they are drawn
    breaks: Sequence[float] = ()  # where a figure too tall for a page can be cut, in inches from the top
    has_other_scripts = False  # its looks then depend on the fonts of the machine

    @styled
    def draw(self, renderer: Any) -> None:
        super().draw(renderer)

    @styled
    def savefig(self, *args: Any, **kwargs: Any) -> None:
        super().savefig(*args, **kwargs)

    def pages(self, tallest: float) -> Iterator[Bbox]:
        """The boxes of the pages of a figure taller than `tallest` inches. Each time, the rest is invisible."""
        width, height = self.get_size_inches()
        cuts = [0.0]
        for cut, following in pairwise([*(depth for depth in self.breaks if depth < height - 0.8), height]):
            if following - cuts[-1] > tallest:
                cuts.append(cut)
        if len(cuts) == 1:
            return
        levels: dict[Artist, float] = {text: text.get_position()[1] for text in self.texts}
        levels |= {axes: axes.get_position().y0 for axes in self.axes}
        for top, bottom in pairwise([*cuts, height]):
            for artist, level in levels.items():
                artist.set_visible(top - 0.01 <= height * (1 - level) < bottom - 0.01)
            yield Bbox([[0, height - bottom], [width, height - top + 0.02]])
        for artist in levels:
            artist.set_visible(True)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        file = BytesIO()
        self.savefig(file, format="png", dpi=240)
        return file.getvalue(), {"width": round(120 * self.get_figwidth())}


class FigureLayout:
    """Builds one figure; use it in a `styled` function. `y` is the depth that the content has reached."""

    def __init__(self, width: float, wording: Wording, subtitle: str = "", widen: bool = True) -> None:
        """`width` is the least that the content needs. With `widen`, a report makes it that of the page."""
        self.width = PAGE if widen and wording.full_width else width
        self.figure = StyledFigure((self.width, 1), dpi=100, facecolor="white")
        self._wording = wording
        self.y = MARGIN
        self._panels: list[tuple[Axes, float, float, float, float]] = []
        self._placed: list[tuple[Any, float, float]] = []
        if wording.stamp:
            self.paragraph(STAMP, TITLE, color=VERMILION)
        self.paragraph(subtitle, TITLE)

    def text(self, x: float, y: float, text: str, size: float = TEXT, **options: Any) -> Text:
        options.setdefault("va", "top")
        artist = self.figure.text(0, 0, text, size=size, linespacing=1.25, **options)
        self._placed.append((artist.set_position, x, y))
        return artist

    def swatch(self, x: float, y: float, colour: Any) -> None:
        square = Line2D([], [], marker="s", markersize=4, color=colour, transform=self.figure.transFigure)
        self.figure.add_artist(square)
        self._placed.append((lambda place: square.set_data([place[0]], [place[1]]), x, y))

    def paragraph(self, text: str, size: float = TEXT, left: float = MARGIN, **options: Any) -> None:
        if text:
            text = wrap(plain(text), self.width - left - MARGIN, size)
            self.text(left, self.y, text, size, **options)
            self.y += height_of(text, size) + 0.06

    def allow_break(self) -> None:
        self.figure.breaks = [*self.figure.breaks, self.y]

    def place(self, axes: Axes, left: float, width: float, height: float) -> None:
        """Give a panel its place, with its upper edge at `y`."""
        self._panels.append((axes, left, self.y, width, height))

    def extent(self, axes: Axes) -> tuple[float, float]:
        """The left edge and the width of a panel."""
        return next((left, width) for panel, left, _, width, _ in self._panels if panel is axes)

    def row(self, titles: Sequence[str], left: float, width: float, height: float, gap: float) -> list[Axes]:
        """Titled panels of one size side by side; `y` moves to their lower edge."""
        room = min(width + gap - 0.08, self.width - MARGIN - left - (len(titles) - 1) * (width + gap))
        titles = [wrap(title, room) for title in titles]
        self.y += max(map(height_of, titles)) + 0.05
        panels = [self.figure.add_axes((0, 0, 1, 1)) for _ in titles]
        for i, (axes, title) in enumerate(zip(panels, titles, strict=True)):
            self.place(axes, left + i * (width + gap), width, height)
            axes.set_title(title)
        self.y += height
        return panels

    def grid(
        self,
        titles: Sequence[str],
        columns: int,
        aspect: float,
        xlabel: str,
        ylabel: str,
        left: float = LEFT_AXIS,
        gap: float = 0.24,
        right: float = 0.14,
    ) -> list[Axes]:
        """Rows of panels that fill the width, with one title for each axis. `aspect` is height / width."""
        width = (self.width - left - right - gap * (columns - 1)) / columns
        height = min(aspect * width, TALLEST_SQUARE if aspect == 1 else TALLEST_PANEL)
        panels: list[Axes] = []
        for first in range(0, len(titles), columns):
            if first:
                self.allow_break()
            panels += self.row(titles[first : first + columns], left, width, height, gap)
            self.y += TICKS
        for i, axes in enumerate(panels):
            axes.tick_params(labelleft=i % columns == 0)
        top, bottom = self._panels[-len(panels)][2], self.y - TICKS
        ylabel = wrap(ylabel, max(bottom - top + 0.2, 0.56 * width_of(ylabel)))
        if len(panels) <= columns:
            panels[0].set_ylabel(ylabel, labelpad=3)
        else:
            self.text(left - 0.38, (top + bottom) / 2, ylabel, rotation=90, ha="center", va="center")
        self.axis_title(panels, xlabel, left, self.width - right)
        return panels

    def axis_title(self, panels: Sequence[Axes], label: str, left: float, right: float) -> None:
        """The title of the horizontal axis: a lone panel's own, or one under several panels."""
        middle = (left + right) / 2
        label = wrap(label, 2 * min(middle, self.width - middle) - 2 * MARGIN)
        if len(panels) == 1:
            panels[0].set_xlabel(label, labelpad=3)
        else:
            self.text(middle, self.y, label, ha="center")
        self.y += height_of(label) + 0.08

    def legend(self, entries: Iterable[tuple[Artist, str]], title: str = "") -> None:
        """A key under the content, in as many columns as fit, read down each column."""
        handles, labels = zip(*entries, strict=True)
        room, sample = self.width - 2 * MARGIN, (_HANDLE + 1.9) * TEXT / 72
        texts = [wrap(label, room - sample) for label in labels]
        rows = math.ceil(len(texts) / max(1, int(room / (max(map(width_of, texts)) + sample))))
        if title:
            self.paragraph(title)
            self.y -= 0.04
        legend = self.figure.legend(
            handles,
            ["-"] * len(texts),  # matplotlib would drop a name that starts with an underscore
            ncols=math.ceil(len(texts) / rows),
            loc="upper left",
            handlelength=_HANDLE,
            handletextpad=0.5,
            columnspacing=1.4,
            labelspacing=0.35,
            borderpad=0,
            borderaxespad=0,
        )
        for artist, text in zip(legend.get_texts(), texts, strict=True):
            artist.set_text(text)
        self._placed.append((legend.set_bbox_to_anchor, MARGIN, self.y))
        heights = sorted(height_of(text) + 0.1 * TEXT * LINE for text in texts)
        self.y += sum(heights[-rows:]) + 0.06

    def finish(self, notes: Iterable[str]) -> StyledFigure:
        """Add the notes, fix the height, and move everything to its place."""
        self.figure.caption = " ".join(dict.fromkeys(filter(None, notes)))
        if self._wording.caption:
            self.paragraph(self.figure.caption, SMALL, color=GREY)
        width, height = self.width, math.ceil(100 * self.y) / 100
        self.figure.set_size_inches(width, height)
        for axes, left, top, wide, high in self._panels:
            axes.set_position((left / width, 1 - (top + high) / height, wide / width, high / height))
        for move, x, y in self._placed:
            move((x / width, 1 - y / height))
        self._choose_fonts()
        return self.figure

    def _choose_fonts(self) -> None:
        """Give users' words in other scripts a font that has them."""
        texts = [*self.figure.texts, *(text for legend in self.figure.legends for text in legend.get_texts())]
        for axes in self.figure.axes:
            titles = [child for child in axes.get_children() if isinstance(child, Text)]
            texts += [*titles, axes.xaxis.label, axes.yaxis.label]
        families, missing = fallback_fonts("".join(text.get_text() for text in texts))
        self.figure.has_other_scripts = bool(families or missing)
        for text in texts if families else []:
            text.set_fontfamily([*text.get_fontfamily(), *families])
        if missing:
            warn(missing_font_message(missing))


def panel_layout(panels: int) -> tuple[float, int]:
    """The figure width and the number of columns for so many square panels."""
    if panels == 1:
        return COLUMN, 1
    return (COLUMN_AND_A_HALF, 2) if panels in (2, 4) else (PAGE, 3 if panels in (3, 5, 6, 9) else 4)
