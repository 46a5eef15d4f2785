"""Observed against predicted risk."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.lines import Line2D

from prsladder.display import cells, selection
from prsladder.display.figures import scales
from prsladder.display.figures.captions import evaluation_title, no_estimate
from prsladder.display.figures.layout import FigureLayout, StyledFigure, panel_layout
from prsladder.display.figures.style import BLUE, GREY, INK, REFERENCE, styled
from prsladder.display.score_groups import named_groups
from prsladder.display.table import HIDDEN
from prsladder.display.wording import DEFAULT_WORDING, Wording
from prsladder.survival.intervals import risk_interval

_POINT: dict[str, Any] = {"marker": "o", "linestyle": "none", "color": INK, "markersize": 2.8}
_CURVE: dict[str, Any] = {"color": BLUE, "linewidth": 1.3}
_APPARENT: dict[str, Any] = {"color": BLUE, "linewidth": 1, "linestyle": (0, (1, 1.2))}


def _title(row: pd.DataFrame, wording: Wording) -> str:
    """A model's name, with its O/E ratio and slope unless they are apparent, and so 1 by construction."""
    lines = [wording.model(row["model"].iloc[0])]
    if row["evaluation"].iloc[0] != "apparent":
        # A published risk has no expected events, and so only the ratio of risks.
        of_events = pd.notna(row["oe_ratio"].iloc[0]) or "oe_risk_ratio" not in row
        oe, label = ("oe_ratio", "O/E") if of_events else ("oe_risk_ratio", "Observed/predicted")
        ratio, lower, upper, slope, se = (
            cells.values(row, name)[0] for name in (oe, f"{oe}_lower", f"{oe}_upper", "slope", "slope_se")
        )
        ratio_text = cells.format_interval(
            ratio, *((lower, upper) if np.isfinite(lower + upper) else (None, None))
        )
        slope_text = cells.format_number(slope) + (
            f" (SE {cells.format_number(se)})" if np.isfinite(se) else ""
        )
        lines.append(f"{label} {HIDDEN.text if cells.hidden(row, oe)[0] else ratio_text}")
        lines.append(f"Slope {HIDDEN.text if cells.hidden(row, 'slope')[0] else slope_text}")
    return "\n".join(lines)


def _points(groups: pd.DataFrame) -> pd.DataFrame:
    """The groups' risks, with limits on the log scale of the observed risk."""
    risk, se = cells.values(groups, "observed_risk"), cells.values(groups, "observed_risk_se")
    lower, upper = risk_interval(risk, se)
    return groups[["model", "group"]].assign(
        x=cells.values(groups, "expected_risk"),
        y=risk,
        lower=lower,
        upper=upper,
        hidden=cells.hidden(groups, "observed_risk") | cells.hidden(groups, "expected_risk"),
    )


def _named(points: pd.DataFrame, chosen: pd.Series, wording: Wording) -> str:
    if len(points) and chosen.all():
        return "all groups"
    return "; ".join(
        f"{named_groups(rows['group'].astype(int))} of {wording.model(model)}"
        for model, rows in points[chosen].groupby("model", sort=False)
    )


@styled
def draw_calibration(
    models: pd.DataFrame,
    groups: pd.DataFrame,
    curve: pd.DataFrame,
    horizon: float,
    model: Any = None,
    wording: Wording = DEFAULT_WORDING,
) -> StyledFigure:
    """A panel per model, with its groups of predicted risk as points under its smooth curve."""
    models = selection.at(models, "horizon", horizon)
    names = selection.models(models, model)
    groups, curve = (selection.near(f[f["model"].isin(names)], "horizon", horizon) for f in (groups, curve))
    points = _points(groups)
    curve = curve.assign(x=cells.values(curve, "predicted"), y=cells.values(curve, "observed"))
    curve = curve.dropna(subset=["x", "y"])
    corrected = models["evaluation"].iloc[0] == "optimism-corrected"
    top = min(1, scales.round_limits(0, points[["x", "y", "upper"]], curve[["x", "y"]])[1])

    width, columns = panel_layout(len(names))
    layout = FigureLayout(width, wording, evaluation_title(models), widen=len(names) > 1)
    titles = [_title(models[models["model"] == name], wording) for name in names]
    panels = layout.grid(
        titles,
        columns,
        1,
        f"Predicted risk at {wording.time(horizon)} after {wording.origin} (%)",
        "Observed risk (%)",
    )
    for axes, name in zip(panels, names, strict=True):
        axes.plot([0, top], [0, top], **REFERENCE)
        own = points[points["model"] == name].dropna(subset=["x", "y"])
        axes.vlines(own["x"], own["lower"], own["upper"], color=GREY, linewidth=0.7)
        axes.plot(own["x"], own["y"], clip_on=False, **_POINT)
        for evaluation, rows in curve[curve["model"] == name].groupby("evaluation", sort=False):
            axes.plot(
                rows["x"], rows["y"], **(_APPARENT if corrected and evaluation == "apparent" else _CURVE)
            )
        scales.risk_square(axes, top, 5 if columns < 4 else 4)

    entries: list[tuple[Artist, str]] = [(Line2D([], [], **_POINT), "Risk groups (95% CI)")]
    if len(curve):
        entries.append((Line2D([], [], **_CURVE), "Corrected curve" if corrected else "Smooth curve"))
        if corrected:
            entries.append((Line2D([], [], **_APPARENT), "Apparent curve"))
    layout.legend([*entries, (Line2D([], [], **REFERENCE), "Perfect calibration")])
    unfollowed = _named(points, points["y"].isna() & ~points["hidden"], wording)
    hidden = _named(points, points["hidden"], wording)
    bare = ", ".join(wording.model(name) for name in names if name not in set(curve["model"]))
    notes = [
        "The points are the apparent groups, not corrected for optimism." if corrected else "",
        no_estimate(models[models["model"].isin(names)], "oe_ratio") if corrected else "",
        f"Nobody is at risk at the horizon in {unfollowed}." if unfollowed else "",
        f"Hidden by disclosure control: {hidden}." if hidden else "",
        f"No smooth curve for {bare}." if bare else "",
    ]
    return layout.finish(notes)
