"""Absolute risk: of all persons, by score group, at the top of a score, and standardized."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from prsladder import tables
from prsladder.display import cells, draw
from prsladder.display.table import Cell, Column
from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings, each_row, percentile, recorded, share
from prsladder.report.prose import heading, see, sentences, series
from prsladder.report.sections.common import ResultColumns, aligned, last_shown, sign_note, table

_ADJUSTED = "Adjusted for censoring that depends on the predictors. The other columns and the curves are not."
_UNADJUSTED = "Without the adjustment for censoring."
_MOST_CURVES = 5  # more are hard to tell apart, so the gradient is drawn as well


def risk(f: Findings) -> Iterator[Content]:
    yield from _overall(f)
    if tables.CUMULATIVE_RISK_OVERALL_RISKS not in f.results:
        return
    if tables.CUMULATIVE_RISK_RISKS in f.results:
        yield heading("By score group", "risk-groups")
        yield (
            "Persons were divided by each score into groups of equal size, as far as ties allow. These "
            f"risks are observed, and not adjusted for differences in age or anything else. {sign_note(f)}"
        )
        for score in f.scores:
            yield from _by_group(f, score)
        yield from _time_lost(f)
    else:
        reasons = dict.fromkeys(f.omitted(f"cumulative_risk:{score}") for score in f.scores)
        yield sentences("Score groups were not compared.", *reasons)
    yield from _top(f)
    if f.kind == "study":
        yield from _standardized(f)


def _overall(f: Findings) -> Iterator[Content]:
    rows = f.rows(tables.CUMULATIVE_RISK_OVERALL_RISKS)
    if rows.empty:
        yield f.omitted("cumulative_risk") or "The follow-up does not support observed risks."
        return
    shown = [
        f"{r.estimate('risk', 1, percent=True)} at {f.duration(r['time'])}"
        for r in each_row(rows)
        if r.has("risk")
    ]
    yield sentences(
        "Risks in this section run from diagnosis"
        + (
            f", for persons still free of events {f.duration(f.facts.entry_lag)} later"
            if f.facts.entry_lag
            else ""
        )
        + ".",
        f.competing
        and f"They are cumulative incidences: the chance of {f.event()} before {f.event('competing')}.",
        f"Among all persons the risk of {f.event()} was {series(shown)} ({see('tbl-risk-overall')})."
        if shown
        else f"No risk of the whole cohort can be shown ({see('tbl-risk-overall')}).",
        f.facts.censoring == "conditional"
        and "These risks are adjusted for censoring that depends on the predictors. The curves below are not.",
        f.omitted("risk_times"),
    )
    column = ResultColumns(tables.CUMULATIVE_RISK_OVERALL_RISKS, rows)
    columns = [
        Column("Time", map(f.after_diagnosis, rows["time"])),
        column("n_at_risk"),
        column("n_events", spanner=f.event_labels["event"]),
        column("risk", spanner=f.event_labels["event"]),
        column("unadjusted_risk", "Unadjusted, %", spanner=f.event_labels["event"], note=_UNADJUSTED),
        column("n_competing", "Events", spanner=f.event_labels["competing"]),
        column("competing_risk", "Risk, %", spanner=f.event_labels["competing"]),
    ]
    yield table("risk-overall", "Observed risk among all persons", columns, notes=[_support_note(f, rows)])


def _support_note(f: Findings, rows: pd.DataFrame) -> str:
    note = f"A risk is given only while at least {f.plan['guards']['min_at_risk']} persons are at risk."
    return note if (rows["risk"].isna() & ~cells.hidden(rows, "risk")).any() else ""


def _contrast(column: Column | None, is_reference: pd.Series) -> Column | None:
    """A column of contrasts, with the reference rows named as such."""
    if column is None:
        return None
    marked = [
        Cell("Reference") if flag else cell for cell, flag in zip(column.cells, is_reference, strict=True)
    ]
    return Column(column.label, marked, column.spanner)


def _contrasts(column: ResultColumns, is_reference: pd.Series) -> list[Column | None]:
    return [
        _contrast(column("difference", "Difference, points"), is_reference),
        _contrast(column("ratio"), is_reference),
    ]


def _has_curves(f: Findings, score: str) -> bool:
    return bool((cells.values(drawn_curves(f, score), "risk") > 0).any())


def smooth_curves(f: Findings, score: str) -> pd.DataFrame | None:
    """None for a release of format 1."""
    has_them = tables.CUMULATIVE_RISK_SMOOTH in f.results
    return f.rows(tables.CUMULATIVE_RISK_SMOOTH, score=score) if has_them else None


def drawn_curves(f: Findings, score: str) -> pd.DataFrame:
    smooth = smooth_curves(f, score)
    is_shown = smooth is not None and smooth["risk"].notna().any()
    return f.rows(tables.CUMULATIVE_RISK_SMOOTH if is_shown else tables.CUMULATIVE_RISK_CURVES, score=score)


def curve_inputs(f: Findings, score: str) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]:
    """The risks, curves and settings that the figures of one score take."""
    settings = {"score": score, "sign": f.facts.signs[score], "delayed_entry": f.facts.delayed_entry}
    return (
        f.rows(tables.CUMULATIVE_RISK_RISKS, score=score),
        f.figure_rows(tables.CUMULATIVE_RISK_CURVES, score=score),
        settings,
    )


def _by_group(f: Findings, score: str) -> Iterator[Content]:
    rows, name, id = f.rows(tables.CUMULATIVE_RISK_RISKS, score=score), f.score(score), f.score_id(score)
    if rows.empty:
        yield sentences(f"Groups of {name} were not compared.", f.omitted(f"cumulative_risk:{score}"))
        return
    rows = rows.sort_values(["time", "group"])
    groups, test = int(rows["group"].max()), f.row(tables.CUMULATIVE_RISK_TEST, score=score)
    ends = [
        [f.row(tables.CUMULATIVE_RISK_RISKS, score=score, time=t, group=g) for g in (1, groups)]
        for t in rows["time"].unique()
    ]
    low, high = next((pair for pair in reversed(ends) if all(end.has("risk") for end in pair)), (None, None))
    drawn, graded = _has_curves(f, score), groups > _MOST_CURVES and low is not None
    places = see(drawn and f"fig-risk-{id}", f"tbl-risk-{id}", graded and f"fig-gradient-{id}")
    lowest, highest = ("lower", "higher") if groups == 2 else ("lowest", "highest")
    yield sentences(
        f"For {name}, the risk at {f.after_diagnosis(low['time'])} was {low.percent('risk')} in the "
        f"{lowest} of {groups} groups and {high.percent('risk')} in the {highest} ({places})."
        if low and high
        else f"The {groups} groups of {name} are compared in {places}.",
        test.has("p_value") and f"Over all follow-up, the test of equal hazards gives {test.p()}.",
    )
    risks, curves, settings = curve_inputs(f, score)
    if drawn:
        caption = f"Risk of {f.event()} by group of {name}."
        options = {"conf_int": not graded, "smooth": smooth_curves(f, score)}
        yield f.figure(f"risk-{id}", caption, draw.draw_risk, risks, curves, settings, **options)
    column = ResultColumns(tables.CUMULATIVE_RISK_RISKS, rows)
    columns = [
        Column("Group", rows["label"]),
        *map(column, ("n", "n_events", "risk")),
        column("adjusted_risk", note=_ADJUSTED),
        *_contrasts(column, rows["group"] == recorded(f.facts.risk).reference[score]),
        column("case_share", decimals=0),
    ]
    title = f"Observed risk of {f.event()} by group of {name}"
    notes = [_support_note(f, rows)]
    yield table(f"risk-{id}", title, columns, groups=map(f.after_diagnosis, rows["time"]), notes=notes)
    if graded and low:
        caption = f"Risk of {f.event()} at {f.after_diagnosis(low['time'])} by group of {name}."
        yield f.figure(f"gradient-{id}", caption, draw.draw_gradient, risks, settings, low["time"])


def _time_lost(f: Findings) -> Iterator[Content]:
    rows = last_shown(f, tables.CUMULATIVE_RISK_TIME_LOST, "rmtl")
    if rows.empty:
        return
    within = f"within {f.duration(rows['time'][0])} of diagnosis"
    yield heading("Time lost", "time-lost")
    yield (
        f"{see('tbl-time-lost')} turns the risks into time: the mean number of {f.unit} that a person loses "
        f"to {f.event()} {within}, which is the area under the risk curve."
    )
    event = f.event_labels["event"]
    is_reference = rows["group"] == rows["score"].map(recorded(f.facts.risk).reference)
    column = ResultColumns(tables.CUMULATIVE_RISK_TIME_LOST, rows)
    columns = [
        Column("Group", rows["label"]),
        column("rmtl", spanner=event),
        _contrast(column("rmtl_difference", spanner=event), is_reference),
        column("competing_rmtl", "Time lost", spanner=f.event_labels["competing"]),
    ]
    title = f"Restricted mean time lost {within}, in {f.unit}"
    yield table("time-lost", title, columns, groups=f.score_headings(rows["score"]))


def _top(f: Findings) -> Iterator[Content]:
    yield heading("At the top of each score", "top")
    rows = last_shown(f, tables.CUMULATIVE_RISK_TOP, "risk")
    if rows.empty:
        yield "The data do not support a comparison of the top percentiles of a score with the rest."
        return
    top = rows[(rows["group"] == 2) & (rows["risk"].notna() | cells.hidden(rows, "risk"))]
    rest = aligned(top, rows[rows["group"] == 1], ["score", "cut_prob"])
    yield sentences(
        f"{see('tbl-top')} compares the persons with the highest scores with everyone else. A top group that "
        "holds no more than its own share of the cases is no better than a random choice.",
        len(top) < len(f.scores) * len(f.plan["risk"]["cut_probs"])
        and "Top groups with too few persons or events are left out.",
    )
    column = ResultColumns(tables.CUMULATIVE_RISK_TOP, top)
    columns = [
        Column("Group", [f"Top {share(1 - cut)}" for cut in top["cut_prob"]]),
        *map(column, ("n_events", "risk")),
        ResultColumns(column.result, rest.filter(["risk", "suppressed"]))("risk", "Risk of the rest, %"),
        column("difference", "Difference, points"),
        *map(column, ("ratio", "case_share")),
    ]
    title = f"Observed risk of {f.event()} at {f.after_diagnosis(rows['time'][0])} in the top percentiles"
    notes = [_UNADJUSTED] if f.facts.censoring == "conditional" else []
    yield table("top", title, columns, groups=f.score_headings(top["score"]), notes=notes)


def _standardized(f: Findings) -> Iterator[Content]:
    yield heading("Standardized risks", "standardized")
    rows = f.rows(tables.STANDARDIZED_RISK_RISKS)
    if rows.empty:
        yield f.omitted("standardized_risk") or "Standardized risks could not be estimated."
        return
    rows = rows.assign(order=rows["score"].map(f.scores.index)).sort_values(["order", "time", "prob"])
    only = "the model with that score alone" if (rows["model"] == rows["score"]).all() else "the full model"
    yield (
        f"{see('tbl-standardized')} gives the mean predicted risk if everyone had the score of one "
        f"percentile and kept their other characteristics, from {only}. Unlike the observed risks, these "
        "are adjusted. They describe an association, and not the effect of changing a score."
    )
    column = ResultColumns(tables.STANDARDIZED_RISK_RISKS, rows)
    columns = [
        Column("Percentile", [percentile(prob) for prob in rows["prob"]]),
        *map(column, ("score_value", "risk")),
        *_contrasts(column, rows["prob"] == recorded(f.facts.standardized).reference),
        column("competing_risk", f"{f.event_labels['competing']}, %"),
    ]
    groups = [f"{f.label(row['score'])}, {f.after_diagnosis(row['time'])}" for row in each_row(rows)]
    yield table(
        "standardized",
        f"Standardized risk of {f.event()} at percentiles of each score",
        columns,
        groups=groups,
    )
