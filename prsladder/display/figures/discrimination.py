"""Forest plots of the AUC, the Brier score and Harrell's C, and of their differences between models."""

from typing import Any

import pandas as pd

from prsladder import arguments, tables
from prsladder.display import selection
from prsladder.display.figures.captions import HIDDEN_NOTE, evaluation_title, no_estimate
from prsladder.display.figures.forest import ForestRows, Panel, Scale, draw_forest
from prsladder.display.figures.layout import FigureLayout, StyledFigure
from prsladder.display.figures.style import COLUMN_AND_A_HALF, PAGE, styled
from prsladder.display.wording import DEFAULT_WORDING, Wording
from prsladder.errors import InputError

DISCRIMINATION = [*tables.DISCRIMINATION_MODELS.measures, *tables.DISCRIMINATION_PAIRS.measures]
CONCORDANCE = [*tables.CONCORDANCE_MODELS.measures, *tables.CONCORDANCE_PAIRS.measures]
_MEASURES = {column.name: column for column in (*DISCRIMINATION, *CONCORDANCE)}
_TEST = "the likelihood-ratio test of the added scores"


def _advice(measure: str, evaluation: str) -> str:
    if measure.startswith("delta_") and measure != "delta_brier" and evaluation == "apparent":
        return (
            "On the development persons, the comparison of nested models is conservative when the added "
            "scores have little effect: an interval that includes 0 is weak evidence of no gain. "
            f"See {_TEST}."
        )
    if measure.startswith("delta_") and evaluation == "optimism-corrected":
        return f"For a test, see {_TEST}."
    return ""


@styled
def draw_discrimination(
    frame: pd.DataFrame, measure: str = "auc", model: Any = None, wording: Wording = DEFAULT_WORDING
) -> StyledFigure:
    """A panel per horizon. `frame` holds the models, or the pairs for a measure that starts with `delta_`."""
    paired = arguments.choice("measure", measure, _MEASURES).startswith("delta_")
    if frame.empty:
        raise (
            InputError("The result has no pair of models at any horizon.")
            if paired
            else selection.no_horizon()
        )
    if paired:
        frame = frame.assign(model=list(zip(frame["full"], frame["reduced"], strict=True)))
        keys = list(dict.fromkeys(frame["model"]))
        labels = [f"{wording.model(full)} vs {wording.model(reduced)}" for full, reduced in keys]
    else:
        keys = selection.models(frame, model)
        labels = [wording.model(name) for name in keys]
    panels = [
        Panel.of(
            f"At {wording.time(horizon)} after {wording.origin}",
            selection.aligned(rows, "model", keys),
            measure,
        )
        for horizon, rows in frame.groupby("horizon", sort=False)
    ]
    with_limits = any(pd.notna(panel.lower + panel.upper).any() for panel in panels)
    declared = _MEASURES[measure]
    label = f"Difference in {declared.label}" if paired else declared.label
    scale = Scale(
        label + (" (95% CI)" if with_limits else ""),
        reference=0 if paired else None,
        digits=declared.decimals + 2 if declared.percent else declared.decimals,
        shared=measure != "brier",  # a Brier score grows with the risk at the horizon
    )
    layout = FigureLayout(COLUMN_AND_A_HALF if len(panels) == 1 else PAGE, wording, evaluation_title(frame))
    draw_forest(layout, ForestRows(labels), panels, scale)
    notes = [
        no_estimate(frame, measure),
        _advice(measure, frame["evaluation"].iloc[0]),
        HIDDEN_NOTE if any(p.hidden.any() for p in panels) else "",
    ]
    return layout.finish(notes)
