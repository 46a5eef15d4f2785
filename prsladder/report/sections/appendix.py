"""The appendix: every model of a large ladder, all coefficients, and the detail behind the main tables."""

import re
from collections.abc import Iterator

import pandas as pd

from prsladder import tables
from prsladder.display import draw
from prsladder.display.table import Column
from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings, each_row
from prsladder.report.prose import heading, see, sentences, series
from prsladder.report.sections import accuracy, ladder, risk
from prsladder.report.sections.common import (
    MOST_MODELS_LISTED,
    ResultColumns,
    by_horizon,
    table,
)

_MEASURES = {
    "auc": "AUC",
    **{measure.name: measure.label for measure in tables.CONCORDANCE_MODELS.measures},
    "brier": "Brier score",
    "log_oe_ratio": "Log O/E",
    "slope": "Calibration slope",
}
_FAILURES = {
    "failed_refit": "Refit",
    "failed_spline": "Spline",
    "failed_guard": "Support",
    "failed_risk": "Prediction",
}


def appendix(f: Findings) -> Iterator[Content]:
    parts = (_every_model, _coefficients, _both_events, _calibration_groups, _optimism)
    yield from [content for part in parts for content in part(f)] or ["The main text holds all the results."]


def _every_model(f: Findings) -> Iterator[Content]:
    if len(f.main_models) == len(f.models):
        return
    if len(f.models) > MOST_MODELS_LISTED:
        yield f"The {len(f.models)} models are too many to list. The folder results/ has them all."
        return
    exhibits = []
    if f.kind == "study":
        tests = ladder.tests(f, f.rows(tables.LADDER_TESTS), "-all")
        exhibits += [ladder.hazard_ratios(f, f.models, "-all"), tests, ladder.fit(f, f.models, "-all")]
    if tables.DISCRIMINATION_MODELS in f.results:
        exhibits.append(accuracy.discrimination_table(f, f.models, "-all"))
    if tables.CALIBRATION_MODELS in f.results:
        exhibits.append(accuracy.calibration_table(f, f.models, "-all"))
    if exhibits:
        yield heading("Every model of the ladder", "every-model")
        yield (
            f"The main tables are repeated for all {len(f.models)} models in "
            f"{series(see(f'tbl-{exhibit.id}') for exhibit in exhibits)}. The folder results/ has the other "
            "measures."
        )
        yield from exhibits


def _term(f: Findings, term: str) -> str:
    """A coefficient's name for a reader: 'Sex: Male' for `sexMale`."""
    if term in [*f.scores, *f.covariates]:
        return f.label(term)
    names = {"age_t1": "Age at diagnosis", "t1_duration": "Time from diagnosis to entry"} | f.labels
    if spline := re.fullmatch(r"\w+_spline\((.+), df = \d+\)(\d+)", term):
        return f"{names.get(spline[1], spline[1])}, spline {spline[2]}"
    factor = max((name for name in f.covariates if term.startswith(name)), key=len, default="")
    return f"{f.label(factor)}: {term.removeprefix(factor)}" if factor else names.get(term, term)


def _coefficients(f: Findings) -> Iterator[Content]:
    rows = f.rows(tables.LADDER_COEFFICIENTS, model=f.full_model)
    if rows.empty:
        return
    yield heading("The full model", "coefficients")
    yield (
        f"{see('tbl-coefficients')} lists every term of the full model. A score’s hazard ratio is per SD, a "
        "numeric covariate’s per unit, and a level’s against the first level. The columns of a spline mean "
        "nothing alone."
    )
    event, competing = f.event_labels["event"], f.event_labels["competing"]
    column = ResultColumns(tables.LADDER_COEFFICIENTS, rows)
    other = column.beside(f, tables.LADDER_COMPETING_COEFFICIENTS, ["model", "term"])
    columns = [
        Column("Term", [_term(f, term) for term in rows["term"]]),
        *(column(name, spanner=event) for name in ("estimate", "se", "hr", "p_value")),
        *(other(name, spanner=competing) for name in ("hr", "p_value")),
    ]
    yield table(
        "coefficients",
        "Coefficients of the full model",
        columns,
        notes=["HR: hazard ratio. SE: standard error."],
    )


def _every_group_has_both_events(f: Findings, score: str) -> bool:
    curves = risk.drawn_curves(f, score)
    return len(curves) > 0 and bool(
        (curves.groupby("group")[["risk", "competing_risk"]].max() > 0).all(axis=None)
    )


def _both_events(f: Findings) -> Iterator[Content]:
    scores = [score for score in f.scores if f.competing and _every_group_has_both_events(f, score)]
    if not scores:
        return
    yield heading("Both events together", "both-events")
    yield (
        f"A group can have a low risk of {f.event()} because {f.event('competing')} comes first, so the two "
        f"are stacked in {series(see(f'fig-stacked-{f.score_id(score)}') for score in scores)}."
    )
    for score in scores:
        caption = f"Cumulative incidence of both events by group of {f.score(score)}."
        yield f.figure(
            f"stacked-{f.score_id(score)}",
            caption,
            draw.draw_stacked,
            *risk.curve_inputs(f, score),
            smooth=risk.smooth_curves(f, score),
        )


def _calibration_groups(f: Findings) -> Iterator[Content]:
    rows = f.rows(tables.CALIBRATION_GROUPS, model=f.full_model)
    if rows.empty:
        return
    yield heading("Calibration by group", "calibration-groups")
    yield (
        f"{see('tbl-calibration-groups')} has the numbers behind the full model’s points in the calibration "
        "plots."
    )
    column = ResultColumns(tables.CALIBRATION_GROUPS, rows)
    risks = {"expected_risk": "Predicted", "observed_risk": "Observed", "observed_risk_se": "Standard error"}
    columns = [
        Column("Group of predicted risk", [f"{group:g}" for group in rows["group"]]),
        *map(column, ("n", "n_events")),
        *(column(name, label, spanner="Risk, %") for name, label in risks.items()),
    ]
    title = f"Calibration of the full model by group, {rows['evaluation'][0]}"
    yield table("calibration-groups", title, columns, groups=by_horizon(f, rows))


def _optimism(f: Findings) -> Iterator[Content]:
    results = (tables.DISCRIMINATION_OPTIMISM, tables.CONCORDANCE_OPTIMISM, tables.CALIBRATION_OPTIMISM)
    frames = [
        f.rows(name, model=f.full_model, measure=list(_MEASURES), horizon=f.horizons) for name in results
    ]
    if not any(map(len, frames)):
        return
    rows = pd.concat([frame for frame in frames if len(frame)]).sort_values("horizon", kind="stable")
    yield heading("Optimism", "optimism")
    failures = [
        f"At {f.horizon(row['horizon'])}, {row.count('n_boot_used')} replicates were used; the others failed "
        "at: "
        + ", ".join(
            f"{cause.lower()} ({row.count(column)})" for column, cause in _FAILURES.items() if row[column] > 0
        )
        + "."
        for row in each_row(f.rows(tables.VALIDATION_REPLICATES))
        if any(row[column] > 0 for column in _FAILURES)
    ]
    yield sentences(
        f"{see('tbl-optimism')} shows how much the correction took off the full model’s apparent performance.",
        *failures,
    )
    columns = [
        Column("Measure", [_MEASURES[measure] for measure in rows["measure"]]),
        *map(ResultColumns(results[0], rows), ("apparent", "optimism", "optimism_mcse", "n_boot_used")),
    ]
    yield table("optimism", "Optimism of the full model", columns, groups=by_horizon(f, rows))
