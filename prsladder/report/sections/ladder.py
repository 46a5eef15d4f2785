"""The ladder: hazard ratios, tests of added information, fit, and the checks of the assumptions."""

from collections.abc import Iterator

import pandas as pd

from prsladder.display import cells, draw
from prsladder.display.table import Column
from prsladder.report.exhibits import Block, TableExhibit
from prsladder.report.findings import Findings, each_row
from prsladder.report.prose import heading, see, sentences, series
from prsladder.report.sections.common import (
    SIGNIFICANCE,
    adjustment,
    aligned,
    counts,
    estimates,
    p_values,
    pair_columns,
    sign_note,
    table,
    words,
)

_DESIGN_TESTS = {
    "entry_terms": "The hazard does not depend on how and when a person entered",
    "entry_bands": "Any excess hazard of prevalent persons is constant after entry",
    "index_duration": "The effect of time from diagnosis to entry is constant",
}
_FEW_EVENTS_PER_PARAMETER, _MUCH_SHRINKAGE = 10, 0.9


def ladder(f: Findings) -> Iterator[Block]:
    both = "ladder_competing_coefficients" in f.results
    large = len(f.main_models) < len(f.models)
    yield sentences(
        f"The ladder has {len(f.models)} Cox models, one for each subset of the scores. Each also holds "
        f"{adjustment(f)}, and the base model holds only those.",
        large and f"This section shows the main models; for the others, see {see('sec-appendix')}.",
        f"{see('tbl-hazard-ratios')} gives the hazard ratios per SD.",
        f.omitted("competing_coefficients"),
        both
        and f"They are cause-specific: a score can also change the risk of {f.event()} through its effect on "
        f"{f.event('competing')}, so both are shown.",
    )
    yield hazard_ratios(f, f.main_models)
    if f.shows("ladder_coefficients", "hr", term=f.scores):
        frames = [
            f.rows(name, model=f.main_models, term=f.scores)
            for name in ("ladder_coefficients", "ladder_competing_coefficients")
        ]
        yield (
            f"{see('fig-ladder')} draws them."
            + " A hazard ratio that moves towards 1 when another score joins the model reflects "
            "information that "
            "the two share." * (len(f.scores) > 1)
        )
        yield f.figure(
            "ladder",
            "Hazard ratios per SD across the ladder.",
            draw.draw_ladder,
            frames[0],
            frames[1] if both else None,
            f.scores,
            event="both" if both else "event",
        )
    yield from _tests(f)
    yield from _fit(f)
    yield from _entry(f)


def hazard_ratios(f: Findings, models: list[str], suffix: str = "") -> TableExhibit:
    rows = f.rows("ladder_coefficients", model=models, term=f.scores)
    rows = rows.sort_values("term", key=lambda terms: terms.map(f.scores.index), kind="stable")
    event, competing = f.event_labels["event"], f.event_labels["competing"]
    columns = [
        Column("Model", f.model_labels(rows["model"])),
        estimates("HR per SD", rows, "hr", spanner=event),
        p_values(rows, event),
    ]
    if "ladder_competing_coefficients" in f.results:
        other = aligned(rows, f.rows("ladder_competing_coefficients"), ["model", "term"])
        columns += [estimates("HR per SD", other, "hr", spanner=competing), p_values(other, competing)]
    notes = [f"HR: hazard ratio, adjusted for {adjustment(f)}. Wald intervals and p-values.", sign_note(f)]
    groups = [f"Score: {f.label(term)}" for term in rows["term"]]
    title = "Hazard ratios of the scores" + " in every model" * bool(suffix)
    return table(f"hazard-ratios{suffix}", title, columns, groups=groups, notes=notes)


def tests(f: Findings, rows: pd.DataFrame, suffix: str = "") -> TableExhibit:
    columns = [
        *pair_columns(f, rows),
        estimates("χ²", rows, "chisq", 1),
        counts("df", rows, "df"),
        p_values(rows),
        estimates("Change in AIC", rows, "delta_aic", 1, signed=True),
        estimates("Change in C", rows, "delta_concordance", 3, signed=True),
    ]
    groups = ["Pre-specified" if named else "Descriptive" for named in rows["prespecified"]]
    note = (
        "The p-values are not adjusted for multiple testing. A fall in AIC favours the larger model. "
        "C: Harrell’s concordance over all follow-up, apparent."
    )
    title = "Likelihood-ratio tests of " + ("nested models" if suffix else "added scores")
    return table(
        f"tests{suffix}", title, columns, groups=groups if any(rows["prespecified"]) else None, notes=[note]
    )


def _tests(f: Findings) -> Iterator[Block]:
    yield heading("Tests of added information", "tests")
    rows = f.main_pairs(f.rows("ladder_tests"))
    named = [row for row in each_row(rows) if row["prespecified"]]
    results = [
        f"Adding {series(map(f.score, row['added'].split('+')))} to "
        + (
            "the base model"
            if row["reduced"] == "base"
            else f"the model with {series(map(f.score, row['reduced'].split('+')))}"
        )
        + f" {'improved' if row['p_value'] < SIGNIFICANCE else 'did not clearly improve'} the fit "
        f"({row.p()})."
        for row in named
        if row.has("p_value")
    ]
    yield sentences(
        f"{see('tbl-tests')} tests whether added scores improve a model’s fit.",
        f"The plan named {'one comparison' if len(named) == 1 else 'these comparisons'} in advance."
        if named
        else "The plan named no comparison of nested models in advance, so these tests are descriptive.",
        *results,
    )
    yield tests(f, rows)


def fit(f: Findings, models: list[str], suffix: str = "") -> TableExhibit:
    rows = f.rows("ladder_table", model=models)
    shrinkage = aligned(rows, f.rows("calibration_shrinkage"), ["model"])
    columns = [
        Column("Model", f.model_labels(rows["model"])),
        estimates("AIC", rows, "aic", 1),
        estimates("C", rows, "concordance", 3, note="Harrell’s concordance over all follow-up, apparent."),
        estimates("Events per coefficient", rows, "events_per_parameter", 0),
        estimates("Heuristic", rows, "heuristic_shrinkage", spanner="Shrinkage factor"),
        estimates("Bootstrap", shrinkage, "slope", spanner="Shrinkage factor"),
        Column("Proportional hazards, p", cells.p_value(rows, "ph_p_value")),
    ]
    note = sentences(
        "A shrinkage factor near 1 means little overfitting.",
        bool((cells.values(rows, "heuristic_shrinkage") < 0).any())
        and "Below 0, the model fits no better than chance.",
    )
    return table(f"fit{suffix}", f"Fit of {'every model' if suffix else 'the models'}", columns, notes=[note])


def doubts(f: Findings) -> list[str]:
    """A sentence for each check that speaks against the full model."""
    full, entry = f.row("ladder_table", model=f.full_model), f.row("entry_check")
    found = [
        full["ph_p_value"] < SIGNIFICANCE
        and f"The full model departs from proportional hazards (global {full.p('ph_p_value')}), so its "
        "hazard ratios are averages over follow-up. The test does not say which term is the cause.",
        full["events_per_parameter"] < _FEW_EVENTS_PER_PARAMETER
        and f"The full model has fewer than {_FEW_EVENTS_PER_PARAMETER} events per coefficient.",
        full["heuristic_shrinkage"] < _MUCH_SHRINKAGE
        and f"The full model’s heuristic shrinkage factor of {full.number('heuristic_shrinkage')} points to "
        "overfitting: its predictions would be too extreme for new persons.",
        entry["p_value"] < SIGNIFICANCE
        and f"The time of entry is related to the time of exit ({entry.p()}), which can bias absolute risks.",
    ]
    return [sentence for sentence in found if sentence]


def _fit(f: Findings) -> Iterator[Block]:
    yield heading("Fit, shrinkage and proportional hazards", "fit")
    full = f.row("ladder_table", model=f.full_model)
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


def _entry(f: Findings) -> Iterator[Block]:
    yield heading("Entry and design", "design")
    if f.plan["index"] == "diagnosis":
        yield (
            "Everyone entered at the same time since diagnosis, so there is no delayed entry or design to "
            "check."
        )
        return
    entry, rows = f.row("entry_check"), f.rows("design_tests")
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
    design = f.facts["design"]
    yield sentences(
        f"Hazard ratios and tests use the design ‘{design['hazard_ratios']}’, and absolute risks "
        + ("do too" if design["risks"] == design["hazard_ratios"] else f"use ‘{design['risks']}’")
        + f" (defined in {see('sec-models')}).",
        design["reason"],
        f.omitted("risk_design"),
        len(rows) > 0 and f"{see('tbl-design')} has the tests.",
    )
    if len(rows):
        columns = [
            Column("Null hypothesis", [_DESIGN_TESTS[test] for test in rows["test"]]),
            words("Design", rows["null_model"]),
            estimates("χ²", rows, "statistic", 1),
            counts("df", rows, "df"),
            p_values(rows),
        ]
        note = (
            "The second test alone picks the design: ‘index’ if it rejects at 5%, and otherwise ‘t1_entry’."
        )
        yield table("design", "Tests of how the hazard depends on entry", columns, notes=[note])
