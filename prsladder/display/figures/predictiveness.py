"""Predictiveness curves: risk against its percentile, with the prevalence and the tails."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.patches import Patch

from prsladder.display import cells, selection
from prsladder.display.figures import scales
from prsladder.display.figures.captions import evaluation_title
from prsladder.display.figures.layout import FigureLayout, StyledFigure
from prsladder.display.figures.style import (
    COLUMN,
    COLUMN_AND_A_HALF,
    FAINT,
    PAGE,
    REFERENCE,
    series_style,
    styled,
)
from prsladder.display.wording import DEFAULT_WORDING, Wording

_SAME_TAIL = 0.005  # ties move a tail's share a little from one model to the next


def _draw(
    layout: FigureLayout, curves: Mapping[str, pd.DataFrame], summary: pd.DataFrame, ylabel: str
) -> list[str]:
    """Draw named curves, each with a row of `summary`, and return the notes."""
    (axes,) = layout.grid([""], 1, 0.62 if len(curves) > 1 else 0.75, "Percentile of risk", ylabel)
    prevalence = scales.finite([cells.values(summary, "prevalence")])
    shares = np.nan_to_num([cells.values(summary, "share_low"), cells.values(summary, "share_high")])
    same_tails = np.ptp(shares, axis=1).max() <= _SAME_TAIL
    entries: list[tuple[Artist, str]] = []
    heights = [prevalence]
    for i, (label, curve) in enumerate(curves.items()):
        x = curve["percentile"].to_numpy(float)
        risk, lower, upper = (cells.values(curve, column) for column in ("risk", "lower", "upper"))
        heights += [risk, upper]
        style = series_style(i)
        entries.append((axes.plot(x, risk, label=label, **style)[0], label))
        if np.isfinite(upper).any():
            axes.fill_between(x, lower, upper, color=style["color"], alpha=0.2, linewidth=0)
        if not same_tails and len(prevalence):
            tails = (x <= shares[0, i]) | (x >= 1 - shares[1, i])
            axes.fill_between(x, risk, prevalence[0], where=tails, color=style["color"], alpha=0.15, lw=0)
    if len(prevalence):
        entries.append((axes.axhline(prevalence[0], **REFERENCE), "Prevalence"))
    if same_tails and shares.any():
        low, high = shares[:, 0]
        for start, end in ((0, low), (1 - high, 1)):
            if end > start:
                axes.axvspan(start, end, color=FAINT, linewidth=0, zorder=0)
        entries.append((Patch(color=FAINT), "Low- and high-risk tails"))
    axes.set_xlim(0, 1)
    scales.linear(axes.xaxis, 5, percent=True)
    scales.risk_y(axes, min(1, scales.round_limits(0, *heights)[1]))
    layout.legend(entries)
    hidden = any(cells.hidden(curve, "risk").any() or curve.empty for curve in curves.values())
    hidden |= any(cells.hidden(summary, column).any() for column in ("prevalence", "share_low", "share_high"))
    return [
        "The further a curve lies from the prevalence, the better it separates low from high risks.",
        "Bands are pointwise 95% intervals."
        if any(np.isfinite(cells.values(c, "upper")).any() for c in curves.values())
        else "",
        "Each model's tails are shaded in its colour." if not same_tails and len(prevalence) > 0 else "",
        "Parts of the figure are hidden by disclosure control." if hidden else "",
    ]


@styled
def draw_predictiveness(
    models: pd.DataFrame,
    curve: pd.DataFrame,
    horizon: float,
    model: Any = None,
    wording: Wording = DEFAULT_WORDING,
) -> StyledFigure:
    """The curves of a ladder's models at one horizon."""
    models, curve = selection.at(models, "horizon", horizon), selection.near(curve, "horizon", horizon)
    names = selection.models(models, model)
    width = COLUMN if len(names) == 1 else COLUMN_AND_A_HALF if len(names) <= 8 else PAGE
    layout = FigureLayout(width, wording, evaluation_title(curve if len(curve) else models))
    summary = selection.aligned(models, "model", names)
    curves = {wording.model(name): curve[curve["model"] == name] for name in names}
    notes = _draw(layout, curves, summary, f"Risk at {wording.time(horizon)} (%)")
    flat = ", ".join(map(wording.model, summary.index[cells.values(summary, "flagged") == 1]))
    notes.append(f"Flat, because higher predictions do not go with higher risks: {flat}." if flat else "")
    return layout.finish(["Risks are recalibrated on the evaluated persons.", *notes])


@styled
def draw_marker_predictiveness(
    markers: Mapping[str, Mapping[str, pd.DataFrame]], wording: Wording = DEFAULT_WORDING
) -> StyledFigure:
    """The curves of named markers of a binary outcome, each from its frames `curve` and `tails`."""
    rows = []
    for frames in markers.values():
        tails = frames["tails"]
        hidden = ";".join(tails.loc[cells.hidden(tails, "estimate"), "measure"])
        rows.append(dict(zip(tails["measure"], tails["estimate"], strict=True)) | {"suppressed": hidden})
    layout = FigureLayout(COLUMN if len(markers) == 1 else COLUMN_AND_A_HALF, wording)
    curves = {name: frames["curve"] for name, frames in markers.items()}
    return layout.finish(_draw(layout, curves, pd.DataFrame(rows), "Risk (%)"))
