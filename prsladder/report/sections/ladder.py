"""The ladder: hazard ratios, tests of added information, fit, and the checks of the assumptions."""

from collections.abc import Iterator

import pandas as pd

from prsladder import tables
from prsladder.display import cells, draw
from prsladder.display.table import Column
from prsladder.report.exhibits import Content, TableExhibit
from prsladder.report.findings import Findings, ResultRow, each_row, recorded
from prsladder.report.prose import heading, see, sentences, series
from prsladder.report.sections import estimation, incomplete, population, score_effects, screen
from prsladder.report.sections.common import (
    TIME_SCALES,
    ResultColumns,
    adjustment,
    in_score_order,
    pair_columns,
    sign_note,
    table,
    text_column,
)
from prsladder.report.significance import SIGNIFICANCE
from prsladder.specification import ModelSpec

_DESIGN_TESTS = {
    "entry_terms": "The hazard does not depend on how and when a person entered",
    "entry_bands": "Any excess hazard of prevalent persons is constant after entry",
    "index_duration": "The effect of time from diagnosis to entry is constant",
}
_FEW_EVENTS_PER_PARAMETER, _MUCH_SHRINKAGE = 10, 0.9


def ladder(f: Findings) -> Iterator[Content]:
    both = tables.LADDER_COMPETING_COEFFICIENTS in f.results
    large = len(f.main_models) < len(f.models)
    yield sentences(
        f"The ladder has {len(f.models)} Cox models, one for {estimation.which_models(f)}. Each also holds "
        f"{adjustment(f)}, and the base model holds only those.",
        estimation.blocks(f),
        large and f"This section shows the main models; for the others, see {see('sec-appendix')}.",
        f"{see('tbl-hazard-ratios')} gives the hazard ratios per SD.",
        f.omitted("competing_coefficients"),
        estimation.ratio_note(f),
        both
        and not estimation.is_subdistribution(f)
        and f"They are cause-specific: a score can also change the risk of {f.event()} through its effect on "
        f"{f.event('competing')}, so both are shown.",
    )
    yield hazard_ratios(f, f.main_models)
    if f.shows(tables.LADDER_COEFFICIENTS, "hr", term=f.scores):
        frames = [
            f.rows(name, model=f.main_models, term=f.scores)
            for name in (tables.LADDER_COEFFICIENTS, tables.LADDER_COMPETING_COEFFICIENTS)
        ]
        yield sentences(
            f"{see('fig-ladder')} draws them.",
            len(f.scores) > 1
            and "A hazard ratio that moves towards 1 when another score joins the model reflects "
            "information that the two share.",
        )
        yield f.figure(
            "ladder",
            "Hazard ratios per SD across the ladder.",
            draw.draw_ladder,
            frames[0],
            frames[1] if both else None,
            f.scores,
            event="both" if both else "event",
            hazard=estimation.option(f, "hazard") or "cause-specific",
        )
    yield from _tests(f)
    yield from score_effects.shape(f)
    yield from _fit(f)
    yield from _entry(f)
    yield from incomplete.imputed_ratios(f)
    yield from population.population(f)
    yield from screen.screen(f)


def hazard_ratios(f: Findings, models: list[str], suffix: str = "") -> TableExhibit:
    rows = in_score_order(f, f.rows(tables.LADDER_COEFFICIENTS, model=models, term=f.scores))
    event = ResultColumns(tables.LADDER_COEFFICIENTS, rows)
    competing = event.beside(f, tables.LADDER_COMPETING_COEFFICIENTS, ["model", "term"])
    columns: list[Column | None] = [Column("Model", f.model_labels(rows["model"]))]
    for role, column in {"event": event, "competing": competing}.items():
        cause = f.event_labels[role]
        columns += [column("hr", "HR per SD", spanner=cause), column("p_value", spanner=cause)]
    also = ", and for any block in the model’s name" if f.spec.covariate_blocks else ""
    notes = [
        f"HR: hazard ratio, adjusted for {adjustment(f)}{also}. Wald intervals and p-values.",
        estimation.ratio_note(f),
        sign_note(f),
    ]
    groups = f.score_headings(rows["term"])
    title = "Hazard ratios of the scores" + (" in every model" if suffix else "")
    return table(f"hazard-ratios{suffix}", title, columns, groups=groups, notes=notes)


def tests(f: Findings, rows: pd.DataFrame, suffix: str = "") -> TableExhibit:
    columns = [
        *pair_columns(f, rows),
        *map(
            ResultColumns(tables.LADDER_TESTS, rows),
            ("chisq", "df", "p_value", "delta_aic", "delta_concordance"),
        ),
    ]
    groups = ["Pre-specified" if named else "Descriptive" for named in rows["prespecified"]]
    note = sentences(
        "The p-values are not adjusted for multiple testing.",
        not estimation.is_robust(f) and "A fall in AIC favours the larger model.",
        "C: Harrell’s concordance over all follow-up, apparent.",
    )
    title = (
        ("Robust Wald" if estimation.is_robust(f) else "Likelihood-ratio")
        + " tests of "
        + ("nested models" if suffix or f.spec.covariate_blocks else "added scores")
    )
    return table(
        f"tests{suffix}", title, columns, groups=groups if any(rows["prespecified"]) else None, notes=[note]
    )


def _test_result(f: Findings, test: ResultRow) -> str:
    def names(model: ModelSpec) -> str:
        return series(f.score(b.name) if b.is_score else f.in_words(b.name) for b in model.blocks)

    full, reduced = f.spec.parse(test["full"]), f.spec.parse(test["reduced"])
    start = f"the model with {names(reduced)}" if reduced.blocks else "the base model"
    verdict = "improved" if test["p_value"] < SIGNIFICANCE else "did not clearly improve"
    return f"Adding {names(full.added_to(reduced))} to {start} {verdict} the fit ({test.p()})."


def _tests(f: Findings) -> Iterator[Content]:
    yield heading("Tests of added information", "tests")
    rows = f.main_pairs(f.rows(tables.LADDER_TESTS))
    named = [row for row in each_row(rows) if row["prespecified"]]
    results = [_test_result(f, row) for row in named if row.has("p_value")]
    yield sentences(
        f"{see('tbl-tests')} tests whether added scores improve a model’s fit.",
        f"The plan named {'one comparison' if len(named) == 1 else 'these comparisons'} in advance."
        if named
        else "The plan named no comparison of nested models in advance, so these tests are descriptive.",
        *results,
    )
    yield tests(f, rows)


def fit(f: Findings, models: list[str], suffix: str = "") -> TableExhibit:
    rows = f.rows(tables.LADDER_TABLE, model=models)
    column = ResultColumns(tables.LADDER_TABLE, rows)
    columns = [
        Column("Model", f.model_labels(rows["model"])),
        column("aic"),
        column("concordance", note="Harrell’s concordance over all follow-up, apparent."),
        column("events_per_parameter"),
        column("heuristic_shrinkage", "Heuristic", spanner="Shrinkage factor"),
        column.beside(f, tables.CALIBRATION_SHRINKAGE, ["model"])(
            "slope", "Bootstrap", spanner="Shrinkage factor"
        ),
        column("ph_p_value", "Proportional hazards, p"),
    ]
    note = sentences(
        "A shrinkage factor near 1 means little overfitting.",
        bool((cells.values(rows, "heuristic_shrinkage") < 0).any())
        and "Below 0, the model fits no better than chance.",
    )
    return table(f"fit{suffix}", f"Fit of {'every model' if suffix else 'the models'}", columns, notes=[note])


def failed_checks(f: Findings) -> list[str]:
    """A sentence for each check that speaks against the full model."""
    full, entry = f.row(tables.LADDER_TABLE, model=f.full_model), f.row(tables.ENTRY_CHECK)
    found = [
        full["ph_p_value"] < SIGNIFICANCE
        and f"The full model departs from proportional hazards (global {full.p('ph_p_value')}), so its "
        "hazard ratios are averages over follow-up.",
        full["events_per_parameter"] < _FEW_EVENTS_PER_PARAMETER
        and f"The full model has fewer than {_FEW_EVENTS_PER_PARAMETER} events per coefficient.",
        full["heuristic_shrinkage"] < _MUCH_SHRINKAGE
        and f"The full model’s heuristic shrinkage factor of {full.number('heuristic_shrinkage')} points to "
        "overfitting: its predictions would be too extreme for new persons.",
        entry["p_value"] < SIGNIFICANCE
        and f"The time of entry is related to the time of exit ({entry.p()}), which can bias absolute risks.",
    ]
    return [sentence for sentence in found if sentence]


def _fit(f: Findings) -> Iterator[Content]:
    yield heading("Fit, shrinkage and proportional hazards", "fit")
    full = f.row(tables.LADDER_TABLE, model=f.full_model)
    yield sentences(
        f"{see('tbl-fit')} describes each model’s fit.",
        full.has("heuristic_shrinkage")
        and f"The full model has a heuristic shrinkage factor of {full.number('heuristic_shrinkage')}"
        + (", a sign of overfitting." if full["heuristic_shrinkage"] < _MUCH_SHRINKAGE else "."),
        full.has("ph_p_value")
        and f"Its global test gives {'' if full['ph_p_value'] < SIGNIFICANCE else 'no clear '}evidence "
        f"against proportional hazards ({full.p('ph_p_value')}).",
    )
    yield fit(f, f.main_models)
    yield from score_effects.over_time(f)


def _entry(f: Findings) -> Iterator[Content]:
    yield heading("Entry and time scale", "design")
    if f.plan["index"] == "diagnosis":
        yield ("Everyone entered at the same time since diagnosis, so there is no delayed entry to check.")
        return
    entry, rows = f.row(tables.ENTRY_CHECK), f.rows(tables.DESIGN_TESTS)
    if entry.has("tau", "p_value"):
        yield (
            "Delayed entry is valid only if the time of entry is quasi-independent of the time of exit. The "
            f"conditional Kendall’s tau is {entry.number('tau', 3)} ({entry.p()}), "
            + (
                "which speaks against this; absolute risks may be biased."
                if entry["p_value"] < SIGNIFICANCE
                else "which gives no evidence against this, although it cannot prove it."
            )
        )
    else:
        yield f.omitted("entry_check")
    design = recorded(f.facts.design)
    same = design.risks == design.hazard_ratios
    yield sentences(
        f"The time scale of hazard ratios and tests is {TIME_SCALES[design.hazard_ratios or design.risks]}, and "
        + (
            "so is that of absolute risks"
            if same
            else f"that of absolute risks is {TIME_SCALES[design.risks]}"
        )
        + f" ({see('sec-models')}).",
        design.reason,
        f.omitted("risk_design"),
        len(rows) > 0 and f"{see('tbl-design')} has the tests.",
    )
    if len(rows):
        columns = [
            Column("Null hypothesis", [_DESIGN_TESTS[test] for test in rows["test"]]),
            text_column("Time scale", [TIME_SCALES[name].capitalize() for name in rows["null_model"]]),
            *map(ResultColumns(tables.DESIGN_TESTS, rows), ("statistic", "df", "p_value")),
        ]
        note = (
            f"The second test alone picks the time scale of absolute risks: "
            f"{TIME_SCALES['index']} if it rejects at 5%, "
            f"and otherwise {TIME_SCALES['t1_entry']}."
        )
        yield table("design", "Tests of how the hazard depends on entry", columns, notes=[note])
