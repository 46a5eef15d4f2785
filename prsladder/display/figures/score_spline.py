"""The hazard ratio along a score."""

import numpy as np
import pandas as pd

from prsladder.display import cells
from prsladder.display.figures import scales
from prsladder.display.figures.layout import FigureLayout, StyledFigure, panel_layout
from prsladder.display.figures.style import BLUE, GREY, styled
from prsladder.display.wording import DEFAULT_WORDING, Wording


@styled
def draw_score_spline(
    curve: pd.DataFrame, straight: pd.DataFrame, wording: Wording = DEFAULT_WORDING
) -> StyledFigure:
    """A panel per score. `straight` has each score's log hazard ratio per SD."""
    scores = list(curve["term"].unique())
    width, columns = panel_layout(len(scores))
    layout = FigureLayout(width, wording)
    titles = [wording.name(score) for score in scores]
    panels = layout.grid(titles, columns, 0.75, "Score, in SDs from its mean", "Hazard ratio")
    limits = scales.ratio_limits(cells.values(curve, "hr_lower"), cells.values(curve, "hr_upper"))
    for axes, score in zip(panels, scores, strict=True):
        rows = curve[curve["term"] == score].sort_values("score_value")
        x = cells.values(rows, "score_value")
        ratio, lower, upper = (
            np.where(x == 0, 1, cells.values(rows, name)) for name in ("hr", "hr_lower", "hr_upper")
        )
        axes.axhline(1, color=GREY, linewidth=0.5)
        axes.fill_between(x, lower, upper, color=BLUE, alpha=0.18, linewidth=0)
        axes.plot(x, ratio, color=BLUE)
        for slope in cells.values(straight[straight["term"] == score], "estimate"):
            axes.plot(x, np.exp(slope * x), color=GREY, linestyle="--", linewidth=0.8)
        axes.set_xlim(-3, 3)
        scales.linear(axes.xaxis, 7)
        scales.log_y(axes, limits)
    return layout.finish(
        ["The curve is a spline with its 95% interval, against the mean. The dashed line is the linear fit."]
    )
