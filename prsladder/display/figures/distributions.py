"""Histograms of the scores."""

import numpy as np
import pandas as pd

from prsladder.display import cells
from prsladder.display.figures import scales
from prsladder.display.figures.layout import FigureLayout, StyledFigure
from prsladder.display.figures.style import BLUE, COLUMN, PAGE, SKY, styled
from prsladder.display.table import SHADE
from prsladder.display.wording import DEFAULT_WORDING, Wording
from prsladder.errors import InputError


def _bars(bins: pd.DataFrame) -> pd.DataFrame:
    """Each bin as a bar whose area is its share. An open-ended bin is drawn one SD wide."""
    lower, upper, n, density = (cells.values(bins, name) for name in ("lower", "upper", "n", "density"))
    open_ended = np.isnan(lower) | np.isnan(upper)
    lower = np.where(np.isnan(lower), upper - 1, lower)
    upper = np.where(np.isnan(upper), lower + 1, upper)
    per_person = scales.finite([density * (upper - lower) / np.where(n > 0, n, np.nan)])
    share = n * (per_person[0] if len(per_person) else 1 / np.nansum(n) if np.nansum(n) else np.nan)
    height = np.where(np.isnan(density), share / (upper - lower), density)
    return pd.DataFrame({"lower": lower, "upper": upper, "height": height, "open": open_ended}).dropna(
        subset="lower"
    )


@styled
def draw_score_distributions(histogram: pd.DataFrame, wording: Wording = DEFAULT_WORDING) -> StyledFigure:
    """A panel per standardized score."""
    if histogram.empty:
        raise InputError("There is no score distribution to draw.")
    scores = {wording.name(score): _bars(bins) for score, bins in histogram.groupby("score", sort=False)}
    bars = pd.concat(scores.values())
    reach = np.ceil(np.abs(scales.finite([bars[["lower", "upper"]], 3])).max())
    layout = FigureLayout(COLUMN if len(scores) == 1 else PAGE, wording)
    columns = min(len(scores), 4)
    aspect = 0.85 if columns > 2 else 0.55 if columns * COLUMN == layout.width else 0.28
    panels = layout.grid(list(scores), columns, aspect, "Standardized score (SD)", "Density")
    for axes, own in zip(panels, scores.values(), strict=True):
        shown = own.dropna()
        colours = np.where(shown["open"], SKY, BLUE).tolist()
        widths = shown["upper"] - shown["lower"]
        axes.bar(
            shown["lower"], shown["height"], widths, align="edge", color=colours, edgecolor="white", lw=0.3
        )
        for lower, upper in own.loc[own["height"].isna(), ["lower", "upper"]].to_numpy():
            axes.axvspan(lower, upper, color=f"#{SHADE}", linewidth=0)
        axes.set(xlim=(-reach, reach), ylim=scales.round_limits(0, 1.05 * bars["height"]))
        scales.linear(axes.xaxis, 8 if len(scores) < 3 else 5)
        scales.linear(axes.yaxis, 6)
    notes = [
        "The area of a bar is its share of the persons.",
        "The pale outer bars hold everyone beyond the inner ones, however extreme."
        if bars["open"].any()
        else "",
        "Grey ranges are hidden by disclosure control." if bars["height"].isna().any() else "",
    ]
    return layout.finish(notes)
