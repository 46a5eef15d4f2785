"""How far predicted risks move when the model is refitted."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from prsladder.display import cells, selection
from prsladder.display.figures import scales
from prsladder.display.figures.captions import no_estimate
from prsladder.display.figures.layout import FigureLayout, StyledFigure, panel_layout
from prsladder.display.figures.style import BLUE, REFERENCE, styled
from prsladder.display.wording import DEFAULT_WORDING, Wording

_COLUMNS = ("risk", "refit_lower", "refit_median", "refit_upper")


@styled
def draw_stability(
    bins: pd.DataFrame, horizon: float, model: Any = None, wording: Wording = DEFAULT_WORDING
) -> StyledFigure:
    """A panel per model, with the spread of the refitted risks in each bin of the original risk."""
    bins = selection.at(bins, "horizon", horizon)
    names = selection.models(bins, model)
    bins = bins[bins["model"].isin(names)]
    values = np.column_stack([cells.values(bins, column) for column in _COLUMNS])
    top = min(1, scales.round_limits(0, values)[1])
    width, columns = panel_layout(len(names))
    layout = FigureLayout(width, wording, widen=len(names) > 1)
    xlabel = f"Original predicted risk at {wording.time(horizon)} (%)"
    panels = layout.grid([wording.model(name) for name in names], columns, 1, xlabel, "Refitted risk (%)")
    for axes, name in zip(panels, names, strict=True):
        risk, lower, median, upper = values[
            (bins["model"] == name).to_numpy() & ~np.isnan(values).any(axis=1)
        ].T
        axes.plot([0, top], [0, top], **REFERENCE)
        axes.fill_between(risk, lower, upper, color=BLUE, alpha=0.12, linewidth=0)
        axes.vlines(risk, lower, upper, color=BLUE, linewidth=0.8)
        axes.plot(risk, median, "o", color=BLUE, markersize=2.8)
        scales.risk_square(axes, top, 5 if columns < 4 else 4)
    spread = Line2D([], [], color=BLUE, marker="o", markersize=2.8, linewidth=0.8)
    layout.legend([(spread, "Median and central 95%"), (Line2D([], [], **REFERENCE), "No change")])
    notes = [
        "Each point is a bin of persons with similar original risks. Its bar covers their risks over the "
        "bootstrap refits, so it includes the spread within the bin.",
        no_estimate(bins, "refit_median"),
        "Some bins are hidden by disclosure control."
        if any(cells.hidden(bins, c).any() for c in _COLUMNS)
        else "",
    ]
    return layout.finish(notes)
