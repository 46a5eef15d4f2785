"""The flow of participants from the input files to the outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from prsladder.display.figures.captions import HIDDEN_NOTE
from prsladder.display.figures.forest import hidden_box
from prsladder.display.figures.layout import MARGIN, FigureLayout, StyledFigure
from prsladder.display.figures.style import COLUMN_AND_A_HALF, INK, height_of, styled, wrap
from prsladder.display.table import HIDDEN, Cell, plain
from prsladder.display.wording import DEFAULT_WORDING, Wording

Counted = tuple[str, str | Cell]
_PADDING, _ARROW, _LEFT = 0.07, 0.2, 0.2
_BOX_SHARE = 0.462  # of the figure's width, for the main boxes
_COUNT_COLUMN = 0.55


@dataclass(frozen=True)
class FlowStep:
    """A box of the diagram; `removed` lists who leaves between it and the next."""

    label: str
    count: str | Cell
    removed: Sequence[Counted] = ()


def _text(count: str | Cell) -> str:
    return count.text if isinstance(count, Cell) else count


def _outline(axes: Axes, left: float, top: float, width: float, height: float) -> None:
    axes.add_patch(Rectangle((left, top), width, height, fill=False, edgecolor=INK, linewidth=0.6))


def _boxes(axes: Axes, boxes: Sequence[Counted], centres: Sequence[float], width: float, top: float) -> float:
    """Boxes of one height side by side; returns their lower edge."""
    labels = [wrap(plain(label), width - 2 * _PADDING) for label, _ in boxes]
    line = top + _PADDING + max(map(height_of, labels)) + 0.02
    bottom = line + height_of("n") + _PADDING - 0.02
    for label, (_, count), centre in zip(labels, boxes, centres, strict=True):
        _outline(axes, centre - width / 2, top, width, bottom - top)
        axes.text(centre, top + _PADDING, label, ha="center", va="top", linespacing=1.25)
        shading = hidden_box(_text(count))
        axes.text(
            centre, line, f"n {'' if shading else '= '}{_text(count)}", ha="center", va="top", **shading
        )
    return bottom


def _arrow(axes: Axes, x: Sequence[float], y: Sequence[float]) -> None:
    """A line whose last stretch runs down or to the right, with a head at its end."""
    down = x[-1] == x[-2]
    axes.plot(x, y, color=INK, linewidth=0.6, solid_capstyle="butt")
    axes.plot(
        x[-1] - 0.025 * (not down), y[-1] - 0.025 * down, "v" if down else ">", color=INK, ms=3.2, mew=0
    )


def _exclusions(axes: Axes, removed: Sequence[Counted], top: float, centre: float, right: float) -> float:
    left = centre + 0.55
    axes.text(left + _PADDING, top + _PADDING, "Excluded", va="top")
    y = top + _PADDING + height_of("n") + 0.03
    for reason, count in removed:
        reason = wrap(plain(reason), right - left - 3 * _PADDING - _COUNT_COLUMN)
        axes.text(left + 2 * _PADDING, y, reason, va="top", linespacing=1.25)
        shading = hidden_box(_text(count))
        axes.text(right - _PADDING, y, _text(count), ha="right", va="top", linespacing=1.25, **shading)
        y += height_of(reason) + 0.025
    _outline(axes, left, top, right - left, y + 0.03 - top)
    _arrow(axes, [centre, left], [(top + y + 0.03) / 2] * 2)
    return y + 0.03


@styled
def draw_flow(
    steps: Sequence[FlowStep], outcomes: Sequence[Counted] = (), wording: Wording = DEFAULT_WORDING
) -> StyledFigure:
    """Steps down the left, exclusions to their right, and the outcomes of the last step in a row below."""
    layout = FigureLayout(COLUMN_AND_A_HALF, wording)
    axes = layout.figure.add_axes((0, 0, 1, 1))
    box = _BOX_SHARE * layout.width
    centre = _LEFT + box / 2 if any(step.removed for step in steps) else (_LEFT + layout.width - MARGIN) / 2
    y = 0.02
    for i, step in enumerate(steps, 1):
        y = start = _boxes(axes, [(step.label, step.count)], [centre], box, y)
        if step.removed:
            y = _exclusions(axes, step.removed, y + 0.1, centre, layout.width - MARGIN) - 0.08
        if i < len(steps):
            y += _ARROW
            _arrow(axes, [centre] * 2, [start, y])
    if outcomes:
        slot = (layout.width - _LEFT - MARGIN + 0.12) / len(outcomes)
        centres = [_LEFT + (slot - 0.12) / 2 + i * slot for i in range(len(outcomes))]
        for x in centres:
            _arrow(axes, [centre, centre, x, x], [start, y + 0.14, y + 0.14, y + 0.14 + _ARROW])
        y = _boxes(axes, outcomes, centres, slot - 0.12, y + 0.14 + _ARROW)
    height = y + 0.1
    axes.set(xlim=(0, layout.width), ylim=(height, 0))
    axes.set_axis_off()
    layout.place(axes, 0, layout.width, height)
    layout.y += height
    counts = [c for step in steps for _, c in [(step.label, step.count), *step.removed]] + [
        c for _, c in outcomes
    ]
    return layout.finish([HIDDEN_NOTE if HIDDEN.text in map(_text, counts) else ""])
