"""Subgroups: their sizes, the scores' hazard ratios in each, and how the whole-cohort model does in each."""

from collections.abc import Iterator

from prsladder.display import cells, draw
from prsladder.display.table import Column
from prsladder.report.exhibits import Block
from prsladder.report.findings import Findings, each_row
from prsladder.report.prose import paragraphs, see, sentences, series
from prsladder.report.sections.common import SIGNIFICANCE, aligned, counts, estimates, table

_KEYS = ["variable", "subgroup"]


def subgroups(f: Findings) -> Iterator[Block]:
    variables = f.plan.get("subgroups") or []
    if not variables:
        yield "The plan named no subgroups, so the results say nothing on how they vary with ancestry or sex."
        return
    rows = f.rows("subgroup_counts")
    small = [
        f"{row['subgroup']} ({f.label(row['variable'])})" for row in each_row(rows) if not row["analysed"]
    ]
    yield sentences(
        f"The plan named subgroups by {series(map(f.label, variables))}"
        + f" ({see('tbl-subgroups')})" * bool(len(rows))
        + ".",
        bool(small) and f"Too small for estimates, and so not analysed: {'; '.join(small)}.",
        *(reason for part, reason in f.facts["omitted"].items() if part.startswith("subgroups:")),
    )
    for variable, reason in (f.reporting.get("subgroups") or {}).items():
        yield from paragraphs(reason, f"Reason for {f.label(variable)}")
    if rows.empty:
        return
    columns = [
        Column("Subgroup", rows["subgroup"]),
        counts("Persons", rows, "n"),
        counts(f.event_labels["event"], rows, "n_events"),
        counts(f.event_labels["competing"], rows, "n_competing"),
        Column("Analysed", ["Yes" if analysed else "No, too small" for analysed in rows["analysed"]]),
    ]
    yield table("subgroups", "Size of the subgroups", columns, groups=map(f.label, rows["variable"]))
    yield from _hazard_ratios(f)
    yield from _performance(f)


def _hazard_ratios(f: Findings) -> Iterator[Block]:
    effects, tests = f.rows("subgroup_coefficients"), f.rows("subgroup_tests")
    if not f.shows("subgroup_coefficients", "hr"):
        return
    tested = [row for row in each_row(tests) if row.has("p_value")]
    differing = [
        f"{f.score(row['term'])} by {f.label(row['variable'])} ({row.p()})"
        for row in tested
        if row["p_value"] < SIGNIFICANCE
    ]
    yield sentences(
        f"{see('tbl-subgroup-hazard-ratios')} and {see('fig-subgroups')} give the full model’s hazard "
        "ratios in each subgroup.",
        f"The test of interaction suggests a difference for {series(differing)}; with {len(tested)} "
        f"unadjusted test{'s' * (len(tested) > 1)}, that may be chance."
        if differing
        else bool(tested)
        and "No test of interaction gives clear evidence of a difference; such tests have low power.",
    )
    rows = effects.sort_values("term", key=lambda terms: terms.map(f.scores.index), kind="stable")
    first = ~rows.duplicated(["term", "variable"])
    interaction = aligned(rows, tests, ["variable", "term"])
    p = cells.p_value(interaction) if len(tests) else None
    columns = [
        Column("Subgroup", [f"{f.label(row['variable'])}: {row['subgroup']}" for row in each_row(rows)]),
        counts("Persons", rows, "n"),
        counts("Events", rows, "n_events"),
        estimates("HR per SD", rows, "hr"),
        Column("Interaction, p", [cell if top else "" for cell, top in zip(p, first, strict=True)])
        if p
        else None,
    ]
    groups = [f"Score: {f.label(term)}" for term in rows["term"]]
    note = "HR: hazard ratio. The SD is that of the whole cohort."
    title = f"Hazard ratios of {f.event()} by subgroup"
    yield table("subgroup-hazard-ratios", title, columns, groups=groups, notes=[note])
    caption = "Hazard ratios per SD by subgroup in the full model."
    yield f.figure("subgroups", caption, draw.draw_subgroups, effects, tests if len(tests) else None)


def _performance(f: Findings) -> Iterator[Block]:
    rows = f.rows("subgroup_discrimination", model=f.full_model)
    if rows.empty:
        return
    rows = rows.sort_values("horizon", kind="stable")
    keys = [*_KEYS, "horizon"]
    base = aligned(rows, f.rows("subgroup_discrimination", model="base"), keys)
    fit = aligned(rows, f.rows("subgroup_calibration", model=f.full_model), keys)
    yield (
        f"{see('tbl-subgroup-performance')} applies the whole cohort’s models, unchanged, to each subgroup. "
        "A subgroup is listed only at the horizons that its own follow-up supports."
    )
    columns = [
        Column("Subgroup", [f"{f.label(row['variable'])}: {row['subgroup']}" for row in each_row(rows)]),
        estimates("AUC", base, "auc", 3, spanner="Base model"),
        estimates("AUC", rows, "auc", 3, spanner="Full model"),
        estimates("O/E", fit, "oe_ratio", spanner="Full model"),
        estimates("Slope", fit, "slope", spanner="Full model"),
    ]
    title = f"Discrimination and calibration by subgroup, {rows['evaluation'].iloc[0]}"
    note = "O/E: observed over expected events."
    yield table("subgroup-performance", title, columns, groups=f.spans(rows["horizon"]), notes=[note])
