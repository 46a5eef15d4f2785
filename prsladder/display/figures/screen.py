"""The screen of many scores, as a volcano plot."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from scipy.special import log_ndtr

from prsladder.display.figures import scales
from prsladder.display.figures.layout import FigureLayout, StyledFigure
from prsladder.display.figures.style import BLUE, COLUMN_AND_A_HALF, GREY, REFERENCE, SMALL, styled
from prsladder.display.table import plain
from prsladder.display.wording import DEFAULT_WORDING, Wording

FALSE_DISCOVERY_RATE = 0.05
_MOST_NAMED = 5
_NAME_HEIGHT = 0.055  # of the panel


@styled
def draw_screen(screen: pd.DataFrame, wording: Wording = DEFAULT_WORDING) -> StyledFigure:
    """A point per row that has a p-value. The strongest discoveries are named."""
    rows = screen.dropna(subset="p_value")
    p_value, z = rows["p_value"].to_numpy(float), (rows["estimate"] / rows["se"]).abs().to_numpy(float)
    # A p-value below 1e-308 is stored as 0.
    y = np.where(
        p_value > 0, -np.log10(np.maximum(p_value, 1e-308)), -(log_ndtr(-z) + np.log(2)) / np.log(10)
    )
    x, found = rows["hr"].to_numpy(float), rows["fdr"].to_numpy(float) < FALSE_DISCOVERY_RATE
    layout = FigureLayout(COLUMN_AND_A_HALF, wording)
    (axes,) = layout.grid([""], 1, 0.6, "Hazard ratio per SD", "−log10 p")
    limits, top = scales.ratio_limits(x), scales.round_limits([0, 2], 1.05 * y)[1]
    scales.log_x(axes, limits, layout.extent(axes)[1])
    axes.set_ylim(0, top)
    scales.linear(axes.yaxis)
    axes.axvline(1, **REFERENCE)
    kinds = {
        "Other scores": (~found, GREY),
        f"False discovery rate below {FALSE_DISCOVERY_RATE:.0%}": (found, BLUE),
    }
    for own, colour in kinds.values():
        axes.scatter(x[own], y[own], 9, colour, alpha=0.7, linewidths=0, rasterized=len(x) > 2000)
    ceiling = {True: top, False: top}  # on each side of 1, the lowest name so far
    for row in [row for row in np.argsort(-y) if found[row]][:_MOST_NAMED]:
        is_right = bool(x[row] > 1)
        if y[row] < ceiling[is_right]:
            place: dict[str, Any] = {
                "xytext": (-4 if is_right else 4, 0),
                "textcoords": "offset points",
                "va": "center",
            }
            name = plain(wording.name(str(rows["score"].iloc[row])))[:30]
            axes.annotate(name, (x[row], y[row]), size=SMALL, ha="right" if is_right else "left", **place)
            ceiling[is_right] = y[row] - _NAME_HEIGHT * top
    marks = [
        (Line2D([], [], color=c, marker="o", markersize=3, linestyle=""), name)
        for name, (_, c) in kinds.items()
    ]
    layout.legend(marks[::-1])
    return layout.finish(["Each point is a score, fitted alone beside the base model."])
