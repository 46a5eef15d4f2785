"""Forest plots of the scores' hazard ratios, across the ladder and across subgroups."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from prsladder.display import cells, selection
from prsladder.display.figures.captions import HIDDEN_NOTE
from prsladder.display.figures.forest import MOST_PANELS, ForestRows, Panel, Scale, draw_forest
from prsladder.display.figures.layout import FigureLayout, StyledFigure
from prsladder.display.figures.style import BLUE, COLUMN_AND_A_HALF, PAGE, TITLE, VERMILION, styled
from prsladder.display.table import plain
from prsladder.display.wording import DEFAULT_WORDING, Wording
from prsladder.errors import InputError

HAZARD_RATIO = Scale("Hazard ratio per SD (95% CI)", log=True, reference=1)


@styled
def draw_ladder(
    coefficients: pd.DataFrame,
    competing_coefficients: pd.DataFrame | None,
    scores: Sequence[str],
    event: str = "event",
    model: Any = None,
    wording: Wording = DEFAULT_WORDING,
    hazard: str = "cause-specific",
) -> StyledFigure:
    """A column of panels per score and a row of panels per event, all on one axis."""
    competing = competing_coefficients is not None
    events = selection.events(event, competing)
    models = selection.models(coefficients[coefficients["term"].isin(scores)], model)
    if len(scores) > MOST_PANELS:
        return _draw_ladder_by_score(
            coefficients, competing_coefficients, scores, events, models, wording, hazard
        )
    blocks = {}
    for name in events:
        frame = coefficients if competing_coefficients is None or name == "event" else competing_coefficients
        colour = BLUE if name == "event" else VERMILION
        blocks[name] = [
            Panel.of(
                wording.name(score),
                selection.aligned(frame[frame["term"] == score], "model", models),
                "hr",
                colour=colour,
            )
            for score in scores
        ]
    panels = [panel for block in blocks.values() for panel in block]
    layout = FigureLayout(COLUMN_AND_A_HALF if len(scores) == 1 else PAGE, wording)
    for name, block in blocks.items():
        layout.paragraph(wording.event(name) + (f" ({hazard} hazard ratios)" if competing else ""), TITLE)
        draw_forest(
            layout,
            ForestRows([wording.model(m) for m in models]),
            block,
            HAZARD_RATIO,
            HAZARD_RATIO.limits(panels),
        )
    notes = [
        "Each row is a model and each panel a score, with Wald intervals.",
        HIDDEN_NOTE if any(panel.hidden.any() for panel in panels) else "",
    ]
    return layout.finish(notes)


def _draw_ladder_by_score(
    coefficients: pd.DataFrame,
    competing_coefficients: pd.DataFrame | None,
    scores: Sequence[str],
    events: Sequence[str],
    models: Sequence[str],
    wording: Wording,
    hazard: str,
) -> StyledFigure:
    """With many scores most models lack most of them, so each score heads the rows of its own models."""
    frames = {"event": coefficients, "competing": competing_coefficients}
    held = set(zip(coefficients["term"], coefficients["model"], strict=True))
    keys = [
        (score, model) for score in scores for model in ["", *models] if not model or (score, model) in held
    ]
    panels = [
        Panel.of(
            wording.event(name),
            frame.set_index(["term", "model"]).reindex(keys),
            "hr",
            colour=BLUE if name == "event" else VERMILION,
        )
        for name in events
        if (frame := frames[name]) is not None
    ]
    labels = [wording.model(model) if model else wording.name(score) for score, model in keys]
    layout = FigureLayout(PAGE, wording)
    headings = [row for row, (_, model) in enumerate(keys) if not model]
    draw_forest(layout, ForestRows(labels, headings=headings), panels, HAZARD_RATIO)
    notes = [
        "Under each score are the models that hold it, with Wald intervals.",
        f"They are {hazard} hazard ratios." if competing_coefficients is not None else "",
        HIDDEN_NOTE if any(panel.hidden.any() for panel in panels) else "",
    ]
    return layout.finish(notes)


@styled
def draw_subgroups(
    coefficients: pd.DataFrame, tests: pd.DataFrame | None = None, wording: Wording = DEFAULT_WORDING
) -> StyledFigure:
    """A panel per score, and a row per subgroup under a heading for each `variable`."""
    if coefficients.empty:
        raise InputError("There is no subgroup to draw.")
    frame = coefficients if "variable" in coefficients else coefficients.assign(variable="")
    keys: list[tuple[str, Any]] = []
    for variable, rows in frame.groupby("variable", sort=False):
        if variable:
            keys.append((variable, None))  # its heading
        keys += [(variable, subgroup) for subgroup in rows["subgroup"].unique()]
    frame = frame.assign(
        row=[keys.index(key) for key in zip(frame["variable"], frame["subgroup"], strict=True)]
    )
    places = range(len(keys))
    headings = [i for i in places if keys[i][1] is None]
    counts = selection.aligned(frame.drop_duplicates("row"), "row", places)
    columns = {
        label: ["" if i in headings else cell.text for i, cell in enumerate(cells.count(counts, column))]
        for label, column in {"Persons": "n", "Events": "n_events"}.items()
        if column in frame
    }
    panels = []
    for term, rows in frame.groupby("term", sort=False):
        remarks = {i: _interaction(tests, keys[i][0], term) for i in headings}
        panels.append(
            Panel.of(wording.name(term), selection.aligned(rows, "row", places), "hr", remarks=remarks)
        )
    labels = [wording.name(variable) if subgroup is None else plain(subgroup) for variable, subgroup in keys]
    layout = FigureLayout(COLUMN_AND_A_HALF if len(panels) == 1 else PAGE, wording)
    draw_forest(layout, ForestRows(labels, columns, headings), panels, HAZARD_RATIO)
    blank = (frame["hr"].isna() & ~cells.hidden(frame, "hr")).any()
    notes = [
        "The p-values test whether a hazard ratio differs between the subgroups."
        if any(any(panel.remarks.values()) for panel in panels)
        else "",
        "A subgroup with no estimate is too small to fit." if blank else "",
        HIDDEN_NOTE if any(cells.hidden(frame, column).any() for column in ("hr", "n", "n_events")) else "",
    ]
    return layout.finish(notes)


def _interaction(tests: pd.DataFrame | None, variable: str, term: str) -> str:
    if tests is None:
        return ""
    rows = selection.where(tests, {"term": term} | ({"variable": variable} if "variable" in tests else {}))
    if rows.empty or pd.isna(p := cells.values(rows, "p_value")[0]):
        return ""
    text = cells.format_p(p)
    return f"p = {text}" if text[0].isdigit() else f"p {text[0]} {text[1:]}"
