"""Decision curves."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from prsladder import arguments
from prsladder.display import cells, selection
from prsladder.display.figures import scales
from prsladder.display.figures.captions import evaluation_title, no_estimate
from prsladder.display.figures.forest import Panel
from prsladder.display.figures.layout import FigureLayout, StyledFigure
from prsladder.display.figures.style import COLUMN_AND_A_HALF, INK, PAGE, series_style, styled
from prsladder.display.wording import DEFAULT_WORDING, Wording

_TREAT_ALL = {"color": "#8C8C8C", "linestyle": "-"}
_SMOOTH_NOTE = (
    "With so few events, the lines are apparent estimates from the smooth calibration curves. The points, with 95% "
    "intervals, are the observed values that disclosure control shows."
)


def _strategy(axes: Axes, rows: pd.DataFrame, column: str, label: str, bands: bool, style: dict) -> Line2D:
    rows = rows.sort_values("threshold")
    x, benefit = rows["threshold"].to_numpy(float), Panel.of("", rows, column)
    label += " (hidden)" if benefit.hidden.all() else ""
    known = np.pad(~np.isnan(benefit.estimate), 1)
    alone = known[1:-1] & ~known[:-2] & ~known[2:]  # no line would show such a value
    if bands:
        bounded = np.isfinite(benefit.lower + benefit.upper)
        axes.fill_between(
            x, benefit.lower, benefit.upper, where=bounded, color=style["color"], alpha=0.1, lw=0
        )
        axes.vlines(x[alone], benefit.lower[alone], benefit.upper[alone], color=style["color"], linewidth=0.8)
    marks = {"marker": "o", "markevery": alone} if alone.any() else {}
    return axes.plot(x, benefit.estimate, label=label, **style, **marks)[0]


@styled
def draw_net_benefit(
    models: pd.DataFrame,
    treat_all: pd.DataFrame,
    horizon: float,
    model: Any = None,
    standardized: bool = False,
    conf_int: bool = True,
    wording: Wording = DEFAULT_WORDING,
    smooth: pd.DataFrame | None = None,
) -> StyledFigure:
    """The net benefit of each model, of treating all and of treating nobody, against the threshold.

    Where too few thresholds can be shown for a curve, `smooth` has model-based curves, and the rest are points.
    """
    models, treat_all = (
        selection.at(models, "horizon", horizon),
        selection.near(treat_all, "horizon", horizon),
    )
    smooth = None if smooth is None or smooth.empty else smooth
    names = selection.models(models if smooth is None else smooth, model)
    models = models[models["model"].isin(names)]
    standardized, conf_int = (
        arguments.flag("standardized", standardized),
        arguments.flag("conf_int", conf_int),
    )
    column = "standardized_net_benefit" if standardized else "net_benefit"

    layout = FigureLayout(
        COLUMN_AND_A_HALF if len(names) <= 8 else PAGE,
        wording,
        evaluation_title(models) if smooth is None else "",
    )
    xlabel = f"Threshold of the risk by {wording.time(horizon)} after {wording.origin} (%)"
    (axes,) = layout.grid([""], 1, 0.58, xlabel, column.replace("_", " ").capitalize(), left=0.65)
    prevalence = scales.finite([cells.values(treat_all, "prevalence")])
    thresholds = scales.finite([models["threshold"], [] if smooth is None else smooth["threshold"]])
    if smooth is not None and len(prevalence):  # treating all depends on the observed risk alone
        grid = np.linspace(*scales.round_limits(thresholds), 40)
        benefit = prevalence[0] - (1 - prevalence[0]) * grid / (1 - grid)
        treat_all = pd.DataFrame({"threshold": grid, column: benefit})
    references = [
        _strategy(axes, treat_all, column, "Treat all", conf_int, _TREAT_ALL),
        axes.axhline(0, color=INK, linewidth=0.7, label="Treat none"),
    ]
    lines = []
    for i, name in enumerate(names):
        own, style = models[models["model"] == name], series_style(i)
        curve = own if smooth is None else smooth[smooth["model"] == name]
        lines.append(_strategy(axes, curve, column, wording.model(name), conf_int, style))
        if smooth is not None:
            points = Panel.of("", own, column)
            axes.vlines(own["threshold"], points.lower, points.upper, color=style["color"], linewidth=0.8)
            axes.plot(own["threshold"], points.estimate, "o", color=style["color"], clip_on=False)
    # No strategy can gain more than the prevalence. Where that is hidden, the curves set the range.
    top = (
        prevalence[0]
        if len(prevalence) and prevalence[0] > 0
        else scales.round_limits(0, cells.values(models, column))[1]
    )
    top = 1 if standardized else top
    axes.set(xlim=scales.round_limits(thresholds), ylim=(-0.1 * top, top))
    scales.linear(axes.xaxis, 8, percent=True)
    scales.linear(axes.yaxis, 7)
    axes.grid(axis="y")
    layout.legend((line, str(line.get_label())) for line in lines + references)
    notes = [
        "A model is useful at the thresholds where it lies above both treating all and treating none.",
        "Bands are pointwise 95% intervals." if conf_int and smooth is None else "",
        "" if smooth is None else _SMOOTH_NOTE,
        no_estimate(models, column),
        "Gaps are hidden by disclosure control."
        if smooth is None and any(cells.hidden(f, column).any() for f in (models, treat_all))
        else "",
    ]
    return layout.finish(notes)
