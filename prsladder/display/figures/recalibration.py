"""A model's calibration curves before and after its recalibration."""

import pandas as pd
from matplotlib.lines import Line2D

from prsladder.display import cells, selection
from prsladder.display.figures import scales
from prsladder.display.figures.layout import FigureLayout, StyledFigure, panel_layout
from prsladder.display.figures.style import BLUE, REFERENCE, VERMILION, styled
from prsladder.display.wording import DEFAULT_WORDING, Wording

_STYLES: dict[str, dict] = {
    "As it came": {"color": VERMILION, "linestyle": (0, (5, 1.5))},
    "Recalibrated": {"color": BLUE, "linewidth": 1.3},
}


@styled
def draw_recalibration(
    before: pd.DataFrame, after: pd.DataFrame, wording: Wording = DEFAULT_WORDING
) -> StyledFigure:
    """A panel per horizon of `after`. Both frames hold the points of one model's curves."""
    horizons = list(after["horizon"].unique())
    width, columns = panel_layout(len(horizons))
    layout = FigureLayout(width, wording, widen=len(horizons) > 1)
    titles = [f"At {wording.time(horizon)} after {wording.origin}" for horizon in horizons]
    panels = layout.grid(titles, columns, 1, "Predicted risk (%)", "Observed risk (%)")
    values = [
        cells.values(frame, column) for frame in (before, after) for column in ("predicted", "observed")
    ]
    top = min(1, scales.round_limits(0, *values)[1])
    for axes, horizon in zip(panels, horizons, strict=True):
        axes.plot([0, top], [0, top], **REFERENCE)
        for frame, style in zip((before, after), _STYLES.values(), strict=True):
            curve = selection.near(frame, "horizon", horizon)
            axes.plot(cells.values(curve, "predicted"), cells.values(curve, "observed"), **style)
        scales.risk_square(axes, top, 5 if columns < 4 else 4)
    entries = [(Line2D([], [], **style), label) for label, style in _STYLES.items()]
    layout.legend([*entries, (Line2D([], [], **REFERENCE), "Perfect calibration")])
    return layout.finish([])
