"""Subgroups: their sizes, the scores' hazard ratios in each, and how the whole-cohort model does in each."""

from collections.abc import Iterator

from prsladder import tables
from prsladder.display import cells, draw
from prsladder.display.table import Column
from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings, each_row
from prsladder.report.prose import paragraphs, plural, see, sentences, series
from prsladder.report.sections import estimation, score_effects
from prsladder.report.sections.common import (
    ResultColumns,
    aligned,
    in_score_order,
    table,
)
from prsladder.report.significance import SIGNIFICANCE

_KEYS = ["variable", "subgroup"]


def subgroups(f: Findings) -> Iterator[Content]:
    variables = f.plan.get("subgroups") or []
    if not variables:
        yield "The plan named no subgroups, so the results say nothing on how they vary with ancestry or sex."
        return
    rows = f.rows(tables.SUBGROUP_COUNTS)
    small = [
        f"{row['subgroup']} ({f.in_words(row['variable'])})" for row in each_row(rows) if not row["analysed"]
    ]
    yield sentences(
        f"The plan named subgroups by {series(map(f.in_words, variables))}"
        + (f" ({see('tbl-subgroups')})" if len(rows) else "")
        + ".",
        bool(small) and f"Too small for estimates, and so not analysed: {'; '.join(small)}.",
        *(reason for part, reason in f.facts.omitted.items() if part.startswith("subgroups:")),
    )
    for variable, reason in (f.reporting.get("subgroups") or {}).items():
        yield from paragraphs(reason, f"Reason for subgroups by {f.in_words(variable)}")
    if rows.empty:
        return
    column = ResultColumns(tables.SUBGROUP_COUNTS, rows)
    columns = [
        Column("Subgroup", rows["subgroup"]),
        column("n"),
        column("n_events", f.event_labels["event"]),
        column("n_competing", f.event_labels["competing"]),
        Column("Analysed", ["Yes" if analysed else "No, too small" for analysed in rows["analysed"]]),
    ]
    yield table("subgroups", "Size of the subgroups", columns, groups=map(f.label, rows["variable"]))
    yield from _hazard_ratios(f)
    yield from score_effects.trends(f)
    yield from _performance(f)


def _hazard_ratios(f: Findings) -> Iterator[Content]:
    effects, tests = f.rows(tables.SUBGROUP_COEFFICIENTS), f.rows(tables.SUBGROUP_TESTS)
    if not f.shows(tables.SUBGROUP_COEFFICIENTS, "hr"):
        return
    tested = [row for row in each_row(tests) if row.has("p_value")]
    differing = [
        f"{f.score(row['term'])} by {f.in_words(row['variable'])} ({row.p()})"
        for row in tested
        if row["p_value"] < SIGNIFICANCE
    ]
    yield sentences(
        f"{see('tbl-subgroup-hazard-ratios')} and {see('fig-subgroups')} give the full model’s hazard "
        "ratios in each subgroup.",
        f"The test of interaction suggests a difference for {series(differing)}; with {len(tested)} "
        f"unadjusted {plural('test', len(tested))}, that may be chance."
        if differing
        else bool(tested)
        and "No test of interaction gives clear evidence of a difference; such tests have low power.",
    )
    rows = in_score_order(f, effects)
    column = ResultColumns(tables.SUBGROUP_COEFFICIENTS, rows)
    first = ~rows.duplicated(["term", "variable"])
    interaction = aligned(rows, tests, ["variable", "term"])
    p = cells.p_value(interaction) if len(tests) else None
    columns = [
        Column("Subgroup", [f"{f.label(row['variable'])}: {row['subgroup']}" for row in each_row(rows)]),
        *map(column, ("n", "n_events")),
        column("hr", "HR per SD"),
        Column("Interaction, p", [cell if top else "" for cell, top in zip(p, first, strict=True)])
        if p
        else None,
    ]
    groups = f.score_headings(rows["term"])
    note = "HR: hazard ratio. The SD is that of the whole cohort."
    title = f"Hazard ratios of {f.event()} by subgroup"
    yield table(
        "subgroup-hazard-ratios", title, columns, groups=groups, notes=[note, estimation.ratio_note(f)]
    )
    caption = "Hazard ratios per SD by subgroup in the full model."
    yield f.figure("subgroups", caption, draw.draw_subgroups, effects, tests if len(tests) else None)


def _performance(f: Findings) -> Iterator[Content]:
    rows = f.rows(tables.SUBGROUP_DISCRIMINATION, model=f.full_model)
    if rows.empty:
        return
    rows = rows.sort_values("horizon", kind="stable")
    keys = [*_KEYS, "horizon"]
    full = ResultColumns(tables.SUBGROUP_DISCRIMINATION, rows)
    base = full.beside(f, tables.SUBGROUP_DISCRIMINATION, keys, model=f.base_model)
    fit = full.beside(f, tables.SUBGROUP_CALIBRATION, keys, model=f.full_model)
    yield (
        f"{see('tbl-subgroup-performance')} applies the whole cohort’s models, unchanged, to each subgroup. "
        "A subgroup is listed only at the horizons that its own follow-up supports."
    )
    columns = [
        Column("Subgroup", [f"{f.label(row['variable'])}: {row['subgroup']}" for row in each_row(rows)]),
        base("auc", spanner="Base model"),
        full("auc", spanner="Full model"),
        fit("oe_ratio", "O/E", spanner="Full model"),
        fit("slope", "Slope", spanner="Full model"),
    ]
    title = f"Discrimination and calibration by subgroup, {rows['evaluation'].iloc[0]}"
    note = "O/E: observed over expected events."
    yield table("subgroup-performance", title, columns, groups=map(f.horizon, rows["horizon"]), notes=[note])
