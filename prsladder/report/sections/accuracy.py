"""How accurate the predicted risks are: discrimination and calibration."""

from collections.abc import Iterator

from prsladder import tables
from prsladder.display import draw
from prsladder.display.table import Column
from prsladder.report.exhibits import Content, FigureExhibit, TableExhibit
from prsladder.report.findings import Findings, time_id
from prsladder.report.prose import heading, see, sentences, series
from prsladder.report.sections.common import (
    ResultColumns,
    by_horizon,
    entry_note,
    evaluation_note,
    pair_columns,
    table,
)
from prsladder.report.sections.estimation import test_name

_KEYS = ["model", "horizon"]


def discrimination_table(f: Findings, models: list[str], suffix: str = "") -> TableExhibit:
    rows = f.rows(tables.DISCRIMINATION_MODELS, model=models)
    column = ResultColumns(tables.DISCRIMINATION_MODELS, rows)
    auc, *overall = column.measures()
    concordance = column.beside(f, tables.CONCORDANCE_MODELS, _KEYS).measures()
    columns = [Column("Model", f.model_labels(rows["model"])), auc, *concordance, *overall]
    note = (
        "A higher AUC, C and scaled Brier score and a lower Brier score are better. The scaled Brier score "
        "is the gain over giving everyone the same risk."
    )
    title = f"Discrimination and overall accuracy{' of every model' if suffix else ''}, {f.evaluation}"
    return table(f"discrimination{suffix}", title, columns, groups=by_horizon(f, rows), notes=[note])


def discrimination(f: Findings) -> Iterator[Content]:
    yield heading("Discrimination", "discrimination")
    rows, pairs = (
        f.rows(tables.DISCRIMINATION_MODELS, model=f.main_models),
        f.main_pairs(f.rows(tables.DISCRIMINATION_PAIRS)),
    )
    if rows.empty:
        yield "Discrimination could not be estimated."
        return
    changes = []
    for horizon in f.horizons:
        base, full = (
            f.row(tables.DISCRIMINATION_MODELS, model=m, horizon=horizon)
            for m in (f.base_model, f.full_model)
        )
        if base.has("auc") and full.has("auc"):
            changes.append(
                f"from {base.number('auc', 3)} to {full.number('auc', 3)} at {f.duration(horizon)}"
            )
    drawn = f.shows(tables.DISCRIMINATION_MODELS, "auc")
    places = see("tbl-discrimination", drawn and "fig-discrimination")
    yield sentences(
        f"Discrimination is how well the predicted risks rank persons ({places}).",
        bool(changes)
        and f"Between the base model and the full model, the AUC goes {series(changes)} after {f.origin}.",
        len(pairs) > 0 and f"{see('tbl-gains')} gives the change that each addition makes.",
    )
    yield discrimination_table(f, f.main_models)
    if drawn:
        caption = f"Time-dependent AUC of the models, {f.evaluation}. Time runs from {f.origin}."
        yield f.figure("discrimination", caption, draw.draw_discrimination, rows)
    if len(pairs):
        column = ResultColumns(tables.DISCRIMINATION_PAIRS, pairs)
        auc, *overall = column.measures("Change in")
        concordance = column.beside(f, tables.CONCORDANCE_PAIRS, ["full", "reduced", "horizon"])
        columns = [*pair_columns(f, pairs), auc, *concordance.measures("Change in"), *overall]
        note = f"The {test_name(f)}, and not these changes, is the test of added information."
        title = f"Change in discrimination with added scores, {f.evaluation}"
        yield table(
            "gains", title, columns, groups=by_horizon(f, pairs), notes=[note] if f.kind == "study" else []
        )


def calibration_table(f: Findings, models: list[str], suffix: str = "") -> TableExhibit:
    rows = f.rows(tables.CALIBRATION_MODELS, model=models)
    uncorrected = "Apparent." if f.evaluation == "optimism-corrected" else None
    column = ResultColumns(tables.CALIBRATION_MODELS, rows)
    columns = [
        Column("Model", f.model_labels(rows["model"])),
        column("observed_risk", "Observed", spanner="Risk, %"),
        column("expected_risk", "Predicted", spanner="Risk, %", note=uncorrected),
        column("oe_risk_ratio", "O/E") or column("oe_ratio", "O/E"),
        column("slope", "Slope"),
        *(column(error, error.upper(), spanner="Error, points") for error in ("ici", "e50", "e90")),
    ]
    note = (
        f"O/E: {'observed over mean predicted risk' if 'oe_risk_ratio' in rows else 'observed over expected events'}; "
        "above 1, the model predicts too little. A slope below 1 means "
        "that the predictions are too extreme. ICI, E50 and E90: the mean, median and 90th percentile of "
        "the distance between the smooth calibration curve and the predicted risks, in percentage points."
    )
    title = f"Calibration{' of every model' if suffix else ''}, {f.evaluation}"
    return table(f"calibration{suffix}", title, columns, groups=by_horizon(f, rows), notes=[note])


def calibration(f: Findings) -> Iterator[Content]:
    yield heading("Calibration", "calibration")
    if tables.CALIBRATION_MODELS not in f.results:
        yield "Calibration could not be estimated."
        return
    figures = calibration_figures(f)
    full = f.row(tables.CALIBRATION_MODELS, model=f.full_model, horizon=f.horizons[-1])
    places = see("tbl-calibration", *(f"fig-{figure.id}" for figure in figures.values()))
    yield sentences(
        f"Calibration is how well the predicted risks agree with the observed ones ({places}).",
        full.has("expected_risk", "observed_risk")
        and f"At {f.horizon(f.horizons[-1])}, the full model predicts a mean risk of "
        f"{full.percent('expected_risk')}, and {full.percent('observed_risk')} was observed.",
        f.omitted("calibration_curve"),
        f.kind == "study"
        and "A model always fits its own cohort on average, so only another cohort can really test this.",
    )
    yield calibration_table(f, f.main_models)
    on_first_page = f.horizons[-1] if f.kind == "external" else None
    yield from (figure for horizon, figure in figures.items() if horizon != on_first_page)


def calibration_figures(f: Findings) -> dict[float, FigureExhibit]:
    """A plot for each horizon that has points or a curve to show."""
    figures = {}
    for horizon in f.horizons if tables.CALIBRATION_MODELS in f.results else []:
        where = {"model": [f.base_model, f.full_model], "horizon": horizon}
        if f.shows(tables.CALIBRATION_GROUPS, "observed_risk", **where) or f.shows(
            tables.CALIBRATION_CURVE, "observed", **where
        ):
            names = (tables.CALIBRATION_MODELS, tables.CALIBRATION_GROUPS, tables.CALIBRATION_CURVE)
            frames = (f.figure_rows(name, **where) for name in names)
            caption = f"Observed against predicted risk of {f.event()} at {f.horizon(horizon)}."
            id = f"calibration-{time_id(horizon)}"
            figures[horizon] = f.figure(id, caption, draw.draw_calibration, *frames, horizon)
    return figures


def introduction(f: Findings) -> str:
    removed = [
        f"{row.count('n_removed')} at {f.duration(horizon)}"
        for horizon in f.horizons
        if (row := f.row(tables.DISCRIMINATION_MODELS, horizon=horizon))["n_removed"] > 0
    ]
    return sentences(
        f"Each model predicts the risk of {f.event()} within "
        f"{series(map(f.duration, f.horizons), 'or')} of {f.origin}.",
        entry_note(f),
        f.omitted("horizons"),
        f.omitted("replicates"),
        evaluation_note(f.evaluation),
        f.evaluation == "optimism-corrected" and "Whatever cannot be corrected is labelled apparent.",
        bool(removed)
        and f"Persons whose horizon lies beyond the models’ follow-up get no prediction and are left out: "
        f"{series(removed)}.",
        len(f.main_models) < len(f.models)
        and f"For the models that are not shown here, see {see('sec-appendix')}.",
    )
