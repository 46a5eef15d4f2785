"""The performance of models from elsewhere before and after their recalibration: at one site, and pooled."""

from collections.abc import Iterator

import pandas as pd

from prsladder import tables
from prsladder.display.figures.recalibration import draw_recalibration
from prsladder.display.table import Column
from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings
from prsladder.report.prose import heading, see, sentences
from prsladder.report.sections.common import ResultColumns, aligned, by_horizon, table, text_column
from prsladder.report.sources import cite

_KEYS = ["model", "horizon"]
_ESTIMATED = {
    "baseline": "its baseline hazard was estimated again in this cohort, with the linear predictor as an offset",
    "slope": "its baseline hazard and one factor for all its coefficients were estimated in this cohort",
}


def recalibration(f: Findings) -> Iterator[Content]:
    if not f.facts.recalibration:
        return
    yield heading("Recalibration", "recalibration")
    after = f.rows(tables.RECALIBRATED_CALIBRATION, model=f.full_model)
    if after.empty:
        yield sentences("The models were not recalibrated.", f.omitted("recalibration"))
        return
    evaluation, last = after["evaluation"][0], {"model": f.full_model, "horizon": after["horizon"].max()}
    was, now = (
        f.row(result, **last) for result in (tables.CALIBRATION_MODELS, tables.RECALIBRATED_CALIBRATION)
    )
    slope = f.row(tables.RECALIBRATION_SLOPES, model=f.full_model, event="event")
    drawn = f.shows(tables.RECALIBRATED_CURVE, "observed", model=f.full_model)
    yield sentences(
        f"Each model was recalibrated: {_ESTIMATED[f.facts.recalibration]} "
        f"({see('tbl-recalibration', drawn and 'fig-recalibration')}).",
        slope.has("slope") and f"The full model’s factor is {slope.estimate('slope')}.",
        was.has("oe_risk_ratio")
        and now.has("oe_risk_ratio")
        and f"At {f.horizon(last['horizon'])}, the observed over the full model’s predicted risk goes from "
        f"{was.estimate('oe_risk_ratio')} to {now.estimate('oe_risk_ratio')}.",
        "A model fits the persons that it was recalibrated to, so only a further cohort can test it.",
        f.omitted("export") or "The recalibrated models are in the file model.json of this release.",
    )
    before = aligned(after[_KEYS], f.rows(tables.CALIBRATION_MODELS), _KEYS)
    ranking = (
        aligned(after[_KEYS], f.rows(result), _KEYS)
        for result in (tables.DISCRIMINATION_MODELS, tables.RECALIBRATED_DISCRIMINATION)
    )
    rows = _alternating(before, after)
    column = ResultColumns(tables.CALIBRATION_MODELS, rows)
    accuracy = ResultColumns(tables.DISCRIMINATION_MODELS, _alternating(*ranking))
    columns = [
        text_column("Stage", ["Before", "After"] * len(after)),
        column("oe_risk_ratio", "Observed/ predicted risk"),
        column("slope", "Slope"),
        column("ici", "ICI, points"),
        accuracy("auc"),
        accuracy("brier"),
    ]
    title = f"The full model before recalibration (external) and after it ({evaluation})"
    yield table("recalibration", title, columns, groups=by_horizon(f, rows))
    if drawn:
        curves = (
            f.figure_rows(result, model=f.full_model)
            for result in (tables.CALIBRATION_CURVE, tables.RECALIBRATED_CURVE)
        )
        caption = f"Calibration curves of the full model as it came, and recalibrated ({evaluation})."
        yield f.figure("recalibration", caption, draw_recalibration, *curves)


def _alternating(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([first, second]).sort_index(kind="stable").reset_index(drop=True)


def recalibration_methods(f: Findings) -> str:
    if tables.RECALIBRATED_CALIBRATION not in f.results:
        return ""
    is_corrected = f.row(tables.RECALIBRATED_CALIBRATION)["evaluation"] == "optimism-corrected"
    return sentences(
        f"Each model was then recalibrated {cite('houwelingen-validation')}: {_ESTIMATED[str(f.facts.recalibration)]}.",
        f.competing and f"So was the model of {f.event('competing')}.",
        is_corrected
        and "The performance after that was corrected for optimism, with the recalibration repeated in each resample.",
    )


def pooled_recalibration(f: Findings) -> Iterator[Content]:
    rows = f.rows(tables.POOLED_RECALIBRATED, model=f.main_models, measure="auc")
    if not f.shows(tables.POOLED_RECALIBRATED, "value", measure="auc"):
        return
    yield heading("Recalibration", "recalibration")
    yield (
        f"Some sites recalibrated the models. {see('tbl-recalibration')} pools their AUC after that. Each site’s "
        "calibration is then right on average by construction."
    )
    column = ResultColumns(tables.POOLED_RECALIBRATED, rows)
    columns = [
        Column("Model", f.model_labels(rows["model"])),
        text_column("Recalibrated", rows["method"]),
        column("value", "AUC", decimals=3),
        text_column("Sites", rows["sites"]),
    ]
    yield table("recalibration", "Pooled AUC after recalibration", columns, groups=by_horizon(f, rows))
