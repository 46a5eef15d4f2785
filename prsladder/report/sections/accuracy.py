"""How accurate the predicted risks are: discrimination and calibration."""

from collections.abc import Iterator

from prsladder.display import draw
from prsladder.display.table import Column
from prsladder.report.exhibits import Block, TableExhibit
from prsladder.report.findings import Findings, time_id
from prsladder.report.prose import heading, see, sentences, series
from prsladder.report.sections.common import (
    aligned,
    by_horizon,
    estimates,
    evaluation_note,
    pair_columns,
    table,
)

_KEYS = ["model", "horizon"]


def discrimination_table(f: Findings, models: list[str], suffix: str = "") -> TableExhibit:
    rows = f.rows("discrimination_models", model=models)
    concordance = aligned(rows, f.rows("concordance_models"), _KEYS)
    columns = [
        Column("Model", f.model_labels(rows["model"])),
        estimates("AUC", rows, "auc", 3),
        estimates("Harrell’s C", concordance, "concordance", 3),
        estimates("Brier score", rows, "brier", 4),
        estimates("Scaled Brier, %", rows, "scaled_brier", 1, percent=True),
    ]
    note = (
        "A higher AUC, C and scaled Brier score and a lower Brier score are better. The scaled Brier score "
        "is the gain over giving everyone the same risk."
    )
    title = f"Discrimination and overall accuracy{' of every model' * bool(suffix)}, {f.evaluation}"
    return table(f"discrimination{suffix}", title, columns, groups=by_horizon(f, rows), notes=[note])


def discrimination(f: Findings) -> Iterator[Block]:
    yield heading("Discrimination", "discrimination")
    rows, pairs = (
        f.rows("discrimination_models", model=f.main_models),
        f.main_pairs(f.rows("discrimination_pairs")),
    )
    if rows.empty:
        yield "Discrimination could not be estimated."
        return
    changes = []
    for horizon in f.horizons:
        base, full = (
            f.row("discrimination_models", model=m, horizon=horizon) for m in ("base", f.full_model)
        )
        if base.has("auc") and full.has("auc"):
            changes.append(f"from {base.number('auc', 3)} to {full.number('auc', 3)} at {f.span(horizon)}")
    drawn = f.shows("discrimination_models", "auc")
    places = series([see("tbl-discrimination"), *[see("fig-discrimination")] * drawn])
    yield sentences(
        f"Discrimination is how well the predicted risks rank persons ({places}).",
        bool(changes) and f"Between the base model and the full model, the AUC goes {series(changes)}.",
        len(pairs) > 0 and f"{see('tbl-gains')} gives the change that each addition makes.",
    )
    yield discrimination_table(f, f.main_models)
    if drawn:
        caption = f"Time-dependent AUC of the models, {f.evaluation}."
        yield f.figure("discrimination", caption, draw.draw_discrimination, rows)
    if len(pairs):
        concordance = aligned(pairs, f.rows("concordance_pairs"), ["full", "reduced", "horizon"])
        columns = [
            *pair_columns(f, pairs),
            estimates("AUC", pairs, "delta_auc", 3, signed=True, spanner="Change in"),
            estimates("Harrell’s C", concordance, "delta_concordance", 3, signed=True, spanner="Change in"),
            estimates("Brier score", pairs, "delta_brier", 4, signed=True, spanner="Change in"),
        ]
        note = "The likelihood-ratio test, and not these changes, is the test of added information."
        if not f.shows("discrimination_pairs", "delta_auc_lower"):
            note += " A corrected change has a valid interval only with the two-stage bootstrap."
        title = f"Change in discrimination with added scores, {f.evaluation}"
        yield table("gains", title, columns, groups=by_horizon(f, pairs), notes=[note * (f.kind == "study")])


def calibration_table(f: Findings, models: list[str], suffix: str = "") -> TableExhibit:
    rows = f.rows("calibration_models", model=models)
    uncorrected = "Apparent." if f.evaluation == "optimism-corrected" else None
    columns = [
        Column("Model", f.model_labels(rows["model"])),
        estimates("Observed", rows, "observed_risk", 1, percent=True, spanner="Risk, %"),
        estimates("Predicted", rows, "expected_risk", 1, percent=True, spanner="Risk, %", note=uncorrected),
        estimates("O/E", rows, "oe_ratio"),
        estimates("Slope", rows, "slope"),
        *(
            estimates(e.upper(), rows, e, 1, percent=True, spanner="Error, points")
            for e in ("ici", "e50", "e90")
        ),
    ]
    note = (
        "O/E: observed over expected events; above 1, the model predicts too few. A slope below 1 means "
        "that the predictions are too extreme. ICI, E50 and E90: the mean, median and 90th percentile of "
        "the distance between the smooth calibration curve and the predicted risks, in percentage points."
    )
    title = f"Calibration{' of every model' * bool(suffix)}, {f.evaluation}"
    return table(f"calibration{suffix}", title, columns, groups=by_horizon(f, rows), notes=[note])


def calibration(f: Findings) -> Iterator[Block]:
    yield heading("Calibration", "calibration")
    if "calibration_models" not in f.results:
        yield "Calibration could not be estimated."
        return
    models = ["base", f.full_model]
    drawn = [
        horizon
        for horizon in f.horizons
        if f.shows("calibration_groups", "observed_risk", model=models, horizon=horizon)
        or f.shows("calibration_curve", "observed", model=models, horizon=horizon)
    ]
    full = f.row("calibration_models", model=f.full_model, horizon=f.horizons[-1])
    places = series([see("tbl-calibration"), *(see(f"fig-calibration-{time_id(h)}") for h in drawn)])
    yield sentences(
        f"Calibration is how well the predicted risks agree with the observed ones ({places}).",
        full.has("expected_risk", "observed_risk")
        and f"At {f.span(f.horizons[-1])}, the full model predicts a mean risk of "
        f"{full.percent('expected_risk')}, and {full.percent('observed_risk')} was observed.",
        f.kind == "study"
        and "A model always fits its own cohort on average, so only another cohort can really test this.",
    )
    yield calibration_table(f, f.main_models)
    for horizon in drawn:
        frames = (
            f.drawn_rows(name, model=models, horizon=horizon)
            for name in ("calibration_models", "calibration_groups", "calibration_curve")
        )
        caption = f"Observed against predicted risk of {f.event()} at {f.span(horizon)}."
        yield f.figure(f"calibration-{time_id(horizon)}", caption, draw.draw_calibration, *frames, horizon)


def introduction(f: Findings) -> str:
    removed = [
        f"{row.count('n_removed')} at {f.span(horizon)}"
        for horizon in f.horizons
        if (row := f.row("discrimination_models", horizon=horizon))["n_removed"] > 0
    ]
    return sentences(
        f"Each model predicts the risk of {f.event()} within {series(map(f.span, f.horizons), 'or')} of a "
        "person’s entry into follow-up.",
        evaluation_note(f.evaluation),
        f.evaluation == "optimism-corrected" and "Whatever cannot be corrected is labelled apparent.",
        bool(removed)
        and f"Persons whose horizon lies beyond the models’ follow-up get no prediction and are left out: "
        f"{series(removed)}.",
        len(f.main_models) < len(f.models)
        and f"For the models that are not shown here, see {see('sec-appendix')}.",
    )
