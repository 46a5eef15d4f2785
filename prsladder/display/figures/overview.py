"""The figures that open a report: several scores, or several endpoints, side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from prsladder.display import cells, score_groups, selection
from prsladder.display.figures import scales
from prsladder.display.figures.captions import HIDDEN_NOTE, ROUNDED_NOTE
from prsladder.display.figures.forest import ForestRows, Panel, Scale, draw_forest
from prsladder.display.figures.hazard_ratios import HAZARD_RATIO
from prsladder.display.figures.layout import FigureLayout, StyledFigure
from prsladder.display.figures.style import BLUE, PAGE, REFERENCE, SMALL, styled
from prsladder.display.wording import DEFAULT_WORDING, Wording

_SCALES = {"hr": HAZARD_RATIO, "delta_auc": Scale("Gain in AUC (95% CI)", reference=0, digits=3)}
_PANEL_HEIGHT = 2.0
_MOST_LABELLED_POINTS = 20  # across the page


@styled
def draw_gradients(
    risks: pd.DataFrame, column: str, overall: float, wording: Wording = DEFAULT_WORDING
) -> StyledFigure:
    """A panel per score, with each group's risk at one time. `overall` is the risk of all persons."""
    by_score = dict(list(risks.groupby("score", sort=False)))
    layout = FigureLayout(PAGE, wording)
    panels = layout.grid(
        [wording.name(score) for score in by_score],
        len(by_score),
        _PANEL_HEIGHT * len(by_score) / (PAGE - 0.9),
        "Group of the score, from lowest to highest",
        f"Risk of {wording.event('event', in_phrase=True)} (%)",
    )
    estimates = [Panel.of("", rows, column) for rows in by_score.values()]
    top = scales.round_limits(0, *(values for risk in estimates for values in (risk.estimate, risk.upper)))[1]
    for axes, risk in zip(panels, estimates, strict=True):
        x = np.arange(1, len(risk.estimate) + 1)
        axes.axhline(overall, **REFERENCE)
        axes.vlines(x, risk.lower, risk.upper, color=BLUE, linewidth=1)
        axes.plot(x, risk.estimate, "o", color=BLUE, clip_on=False)
        for place, value, lower in zip(x, risk.estimate, risk.lower, strict=True):
            if len(risks) <= _MOST_LABELLED_POINTS and not np.isnan(value + lower):
                under: dict[str, Any] = {
                    "xytext": (0, -3),
                    "textcoords": "offset points",
                    "ha": "center",
                    "va": "top",
                }
                backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
                axes.annotate(
                    cells.format_number(100 * value, 1), (place, lower), size=SMALL, bbox=backing, **under
                )
        axes.set_xticks(x[:: int(np.ceil(len(risks) / 30))])
        axes.set_xlim(0.4, len(x) + 0.6)
        scales.risk_y(axes, top)
    notes = [
        f"{score_groups.estimator(risks)} estimates with 95% intervals."
        if column == "risk"
        else "Bars are 95% intervals.",
        "" if np.isnan(overall) else "The dashed line is the risk of all persons.",
        "A group without a point is too small, or hidden." if risks[column].isna().any() else "",
    ]
    return layout.finish(notes)


@styled
def draw_estimates(
    estimates: pd.DataFrame,
    columns: Mapping[str, str],
    titles: Sequence[str],
    measure: str = "hr",
    wording: Wording = DEFAULT_WORDING,
) -> StyledFigure:
    """A forest with a row for each `heading` and `label` of `estimates`, and a panel for each of its `panel`.

    `columns` gives the headings and names of counts to print beside the rows. `titles` orders the panels.
    """
    # Two rows can have one label, so each also has its number among them.
    frame = estimates.assign(repeat=estimates.groupby(["heading", "label", "panel"]).cumcount())
    names = list(zip(frame["heading"], frame["label"], frame["repeat"], strict=True))
    places: dict[tuple[str, str | None, int], int] = {}
    for heading in frame["heading"].unique():
        for key in [*([(heading, None, 0)] if heading else []), *(key for key in names if key[0] == heading)]:
            places.setdefault(key, len(places))
    frame["row"] = [places[key] for key in names]
    headings = [place for (_, label, _), place in places.items() if label is None]
    counts = selection.aligned(frame.drop_duplicates("row"), "row", places.values())
    beside = {
        name: [
            "" if place in headings else cell.text for place, cell in enumerate(cells.count(counts, column))
        ]
        for name, column in columns.items()
    }
    panels = [
        Panel.of(title, selection.aligned(frame[frame["panel"] == title], "row", places.values()), measure)
        for title in titles
    ]
    layout = FigureLayout(PAGE, wording)
    labels = [heading if label is None else label for heading, label, _ in places]
    draw_forest(layout, ForestRows(labels, beside, headings), panels, _SCALES[measure])
    rounds = any(cells.rounded(frame, column).any() for column in columns.values())
    hides = any(cells.hidden(frame, column).any() for column in (measure, *columns.values()))
    return layout.finish([HIDDEN_NOTE if hides else "", ROUNDED_NOTE if rounds else ""])
