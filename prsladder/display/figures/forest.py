"""Forest plots: named rows, and panels of estimates with their intervals."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from prsladder.display import cells
from prsladder.display.figures import scales
from prsladder.display.figures.layout import MARGIN, TICKS, FigureLayout
from prsladder.display.figures.style import BLUE, FAINT, GREY, INK, REFERENCE, height_of, width_of, wrap
from prsladder.display.table import HIDDEN, SHADE, plain

_GAP = 0.14
_ROW_PADDING = 0.055
_NARROWEST_PANEL = 1.0
MOST_PANELS = 4  # side by side
_TALLEST_BLOCK = 7.0  # inches of rows that fit on a page with their titles and axis


@dataclass(frozen=True)
class Panel:
    """One value per row of the forest. A row with none is blank, or says that it is hidden."""

    title: str
    estimate: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    hidden: np.ndarray
    colour: str = BLUE
    remarks: Mapping[int, str] = field(default_factory=dict)  # text for rows that have no value

    @classmethod
    def of(cls, title: str, frame: pd.DataFrame, column: str, **options: Any) -> "Panel":
        """From a frame with one row per row of the forest, and the limits in `_lower` and `_upper`."""
        estimate, lower, upper = (cells.values(frame, column + end) for end in ("", "_lower", "_upper"))
        return cls(title, estimate, lower, upper, cells.hidden(frame, column), **options)

    def take(self, rows: Sequence[int]) -> "Panel":
        arrays = {name: getattr(self, name)[list(rows)] for name in ("estimate", "lower", "upper", "hidden")}
        remarks = {place: self.remarks[row] for place, row in enumerate(rows) if row in self.remarks}
        return replace(self, **arrays, remarks=remarks)


@dataclass(frozen=True)
class Scale:
    label: str
    log: bool = False
    reference: float | None = None
    digits: int = 2
    shared: bool = True

    def limits(self, panels: Sequence[Panel]) -> tuple[float, float]:
        values = [array for panel in panels for array in (panel.estimate, panel.lower, panel.upper)]
        if self.log:
            return scales.ratio_limits(*values)
        shown = scales.finite([*values, [] if self.reference is None else [self.reference]])
        padding = 0.03 * np.ptp(shown) if len(shown) else 0
        return scales.round_limits(shown - padding, shown + padding, ticks=4)


@dataclass(frozen=True)
class ForestRows:
    """The rows' names, and columns of text beside them. Some rows are headings, some are summaries."""

    labels: Sequence[str]
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    headings: Sequence[int] = ()
    diamonds: Sequence[int] = ()
    ranges: Sequence[int] = ()  # an interval with no estimate of its own
    weights: np.ndarray | None = None  # in percent; they size the markers

    def take(self, rows: Sequence[int]) -> "ForestRows":
        def places(kind: Sequence[int]) -> list[int]:
            return [place for place, row in enumerate(rows) if row in kind]

        return ForestRows(
            [self.labels[row] for row in rows],
            {name: [texts[row] for row in rows] for name, texts in self.columns.items()},
            headings=places(self.headings),
            diamonds=places(self.diamonds),
            ranges=places(self.ranges),
            weights=None if self.weights is None else self.weights[list(rows)],
        )


class _RowLabels:
    """The left part of a forest, wrapped to about `room` inches. It sets the height of each row."""

    def __init__(self, rows: ForestRows, room: float) -> None:
        self.rows = rows
        is_heading = np.isin(np.arange(len(rows.labels)), rows.headings)
        self.lefts = MARGIN + 0.1 * (~is_heading & is_heading.any())
        longest = max(1.3, min(2.7, room) - 0.4 * len(rows.columns))
        self.labels = [wrap(plain(label), longest) for label in rows.labels]
        self.right = (self.lefts + [width_of(label) for label in self.labels])[~is_heading].max()
        self.edges = []
        for name, texts in rows.columns.items():
            self.right += _GAP + max(map(width_of, [name, *texts]))
            self.edges.append(self.right)
        for i in rows.headings:  # a heading may run over the columns of text
            self.labels[i] = wrap(plain(rows.labels[i]), max(longest, self.right - MARGIN))
            self.right = max(self.right, MARGIN + width_of(self.labels[i]))
        self.heights = np.array([height_of(label or "-") + _ROW_PADDING for label in self.labels])
        above = 0.08 * is_heading * (np.arange(len(is_heading)) > 0)
        self.depths = (self.heights + above).cumsum() - self.heights / 2 + 0.03

    def draw(self, layout: FigureLayout, top: float) -> None:
        for label, left, depth in zip(self.labels, self.lefts, self.depths, strict=True):
            layout.text(left, top + depth, label, va="center" if "\n" in label else "center_baseline")
        for edge, (name, texts) in zip(self.edges, self.rows.columns.items(), strict=True):
            layout.text(edge, top - 0.055, name, ha="right", va="baseline")
            _column(layout, edge, top + self.depths, texts)


def draw_forest(
    layout: FigureLayout,
    rows: ForestRows,
    panels: Sequence[Panel],
    scale: Scale,
    limits: tuple[float, float] | None = None,
) -> list[Axes]:
    """Draw the panels side by side, in as many blocks as it takes for each block to fit on a page."""
    shared = limits or (scale.limits(panels) if scale.shared else None)
    drawn: list[Axes] = []
    for across in np.array_split(np.arange(len(panels)), math.ceil(len(panels) / MOST_PANELS)):
        chosen = [panels[i] for i in across]
        ends = [shared or scale.limits([panel]) for panel in chosen]
        room = layout.width - 0.2 - len(chosen) * (_NARROWEST_PANEL + _GAP)
        for down in _pages(rows, _RowLabels(rows, room).depths):
            names = _RowLabels(rows.take(down), room)
            drawn += _draw_block(layout, names, [panel.take(down) for panel in chosen], scale, ends)
            layout.allow_break()
    return drawn


def _pages(rows: ForestRows, depths: np.ndarray) -> Iterator[list[int]]:
    """The rows of each page. A page never ends on a heading, and repeats the heading of the rows it continues."""
    pages = math.ceil(depths[-1] / _TALLEST_BLOCK)
    cuts = np.searchsorted(depths, depths[-1] * np.arange(1, pages) / pages).tolist()
    cuts = [cut - 1 if cut - 1 in rows.headings else cut for cut in cuts]
    for start, end in pairwise([0, *cuts, len(depths)]):
        continued = [] if start in rows.headings else [row for row in rows.headings if row < start][-1:]
        yield [*continued, *range(start, end)]


def _draw_block(
    layout: FigureLayout,
    names: _RowLabels,
    panels: Sequence[Panel],
    scale: Scale,
    limits: Sequence[tuple[float, float]],
) -> list[Axes]:
    """Each panel has its numbers as text beside it, where the width allows."""
    rows = names.rows
    left, depths, heights = names.right + _GAP, names.depths, names.heights
    height = depths[-1] + heights[-1] / 2 + 0.03
    slot = (layout.width - left - MARGIN + _GAP) / len(panels)
    numbers = [_numbers(panel, rows, scale) for panel in panels]
    beside = max(width_of(text) for texts in numbers for text in texts)
    beside += 0.1
    with_numbers = beside > 0.3 and slot - beside - _GAP >= _NARROWEST_PANEL
    width = slot - _GAP - (beside if with_numbers else 0.08 if scale.log else 0.04 * scale.digits + 0.1)

    if rows.columns and not any(panel.title for panel in panels):
        layout.y += 0.1  # room for the columns' headings
    drawn = layout.row([panel.title for panel in panels], left, width, height, slot - width)
    top = layout.y - height
    names.draw(layout, top)
    for i, (axes, panel, ends) in enumerate(zip(drawn, panels, limits, strict=True)):
        _frame(axes, scale, ends, width, height)
        if not with_numbers and len(panels) > 1:  # lines that lead the eye from a name to its far panels
            axes.hlines(depths, *ends, color=FAINT, linewidth=0.5, zorder=0)
        _marks(axes, panel, rows, depths)
        _remarks(axes, panel, depths)
        if with_numbers:
            _column(layout, left + (i + 1) * slot - _GAP, top + depths, numbers[i])
    layout.y += TICKS
    layout.axis_title(drawn, scale.label, left, left + (len(panels) - 1) * slot + width)
    return drawn


def _numbers(panel: Panel, rows: ForestRows, scale: Scale) -> list[str]:
    texts = []
    for i, (estimate, lower, upper) in enumerate(zip(panel.estimate, panel.lower, panel.upper, strict=True)):
        if i in rows.ranges and not np.isnan(lower + upper):
            texts.append(
                f"({cells.format_number(lower, scale.digits)} to {cells.format_number(upper, scale.digits)})"
            )
        else:
            texts.append(
                "" if np.isnan(estimate) else cells.format_interval(estimate, lower, upper, scale.digits)
            )
    return texts


def _column(layout: FigureLayout, right: float, depths: np.ndarray, texts: Sequence[str]) -> None:
    for depth, text in zip(depths, texts, strict=True):
        if text:
            layout.text(right, depth, text, ha="right", va="center_baseline", **hidden_box(text))


def hidden_box(text: str) -> dict:
    """The options that shade the text of a hidden value, as in the tables."""
    return {"bbox": {"facecolor": f"#{SHADE}", "edgecolor": "none", "pad": 1}} if text == HIDDEN.text else {}


def _frame(axes: Axes, scale: Scale, limits: tuple[float, float], width: float, height: float) -> None:
    axes.set_ylim(height, 0)
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
    if scale.log:
        scales.log_x(axes, limits, width)
    else:
        axes.set_xlim(limits)
        scales.linear(axes.xaxis, max(2, int(width / (0.16 + 0.065 * scale.digits))))
    axes.grid(axis="x")
    if scale.reference is not None:
        axes.axvline(scale.reference, **REFERENCE)


def _marks(axes: Axes, panel: Panel, rows: ForestRows, depths: np.ndarray) -> None:
    low, high = axes.get_xlim()
    summary, spread = (np.isin(np.arange(len(depths)), kind) for kind in (rows.diamonds, rows.ranges))
    bounded = ~np.isnan(panel.lower) & ~np.isnan(panel.upper) & (spread | ~np.isnan(panel.estimate))
    # A diamond that would run past the axis becomes a line with arrows.
    diamond = summary & (panel.lower >= low) & (panel.upper <= high)
    bars = bounded & ~diamond
    colours = np.where(summary | spread, INK, panel.colour)[bars].tolist()
    lower, upper = panel.lower[bars].clip(low, high), panel.upper[bars].clip(low, high)
    axes.hlines(depths[bars], lower, upper, colors=colours, linewidth=1)
    for marker, edge, beyond in (("<", low, panel.lower < low), (">", high, panel.upper > high)):
        if (cut := bounded & beyond).any():
            axes.plot([edge] * cut.sum(), depths[cut], marker, color=INK, markersize=3, clip_on=False)
    for i in np.flatnonzero(summary):
        if diamond[i]:
            x = [panel.lower[i], panel.estimate[i], panel.upper[i], panel.estimate[i]]
            axes.fill(x, depths[i] + np.array([0, 0.05, 0, -0.05]), color=INK, linewidth=0, zorder=3)
        else:
            axes.plot(panel.estimate[i], depths[i], "D", color=INK, markersize=4)
    squares = (panel.estimate >= low) & (panel.estimate <= high) & ~summary & ~spread
    areas = 13.0 if rows.weights is None else 7 + 0.6 * np.nan_to_num(rows.weights[squares])
    axes.scatter(panel.estimate[squares], depths[squares], areas, panel.colour, marker="s", lw=0, zorder=3)


def _remarks(axes: Axes, panel: Panel, depths: np.ndarray) -> None:
    """The shaded marks of hidden rows, and the remarks."""
    text: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "va": "center_baseline"}
    for depth in depths[panel.hidden]:
        axes.axhspan(depth - 0.075, depth + 0.075, color=f"#{SHADE}", linewidth=0, zorder=2.5)
        axes.text(0.5, depth, HIDDEN.text, ha="center", **text)
    for i, remark in panel.remarks.items():
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        axes.text(1, depths[i], remark, ha="right", color=GREY, bbox=backing, **text)
