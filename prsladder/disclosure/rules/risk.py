"""Absolute risk: by score group and for the whole cohort, at given times and along curves."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from prsladder import tables
from prsladder.disclosure.coarsen import spaced
from prsladder.disclosure.context import DisclosureContext, ExactRow, RowRules
from prsladder.disclosure.ledger import AT_RISK, COHORT, PERSONS, Outcome, Population
from prsladder.disclosure.rule import KEY, UNSUPPORTED, Rule, Rules, jointly, quantile_decimals
from prsladder.disclosure.rules.populations import EXIT_COLUMNS, bands, level, score_ranking
from prsladder.tables import Kind

FEW_TIMES = 3
RISK_OF_COUNT = {"n_events": Kind.RISK, "n_competing": Kind.COMPETING_RISK}


def _grouping(row: ExactRow) -> dict[str, Any]:
    return {column: row[column] for column in ("score", "cut_prob") if column in row}


def _group(row: ExactRow, context: DisclosureContext) -> Population:
    """Enter the group of a row of risks, with its size."""
    context.ledger.count(COHORT, PERSONS, row["n_cohort"])
    if row["n"] == row["n_cohort"]:
        return COHORT
    groups = context.rows(row.table, **_grouping(row), time=row["time"])
    ranking, sizes = score_ranking(context, row.get("score", "")), [group["n"] for group in groups]
    return bands(context, COHORT, ranking, sizes, row["untied"])[row["group"] - groups[0]["group"]]


def _is_crowded(row: ExactRow, context: DisclosureContext) -> bool:
    """Of many times, a score's groups are shown only at those with `min_count` events between them in every group.

    The counts at the others would nearly all be hidden, one by one, and take some of these with them.
    """

    def kept() -> set[float]:
        rows = context.rows(row.table, **_grouping(row))
        times = sorted({each["time"] for each in rows}, reverse=True)
        events = [[each["n_events"] for each in rows if each["time"] == time] for time in times]
        if len(times) <= FEW_TIMES or len(events[0]) == 1 or not context.policy.enabled:
            return set(times)
        before_the_last = np.array(events[0], float) - np.array(events)
        return {
            times[0],
            *(
                times[place]
                for place in spaced(before_the_last, np.zeros(len(times), bool), context.policy.min_count)
            ),
        }

    return row["time"] not in context.cached((row.table, *_grouping(row).values()), kept)


def _risk(row: ExactRow, context: DisclosureContext, column: str) -> Rule:
    """Censoring blurs a risk too little to count on: times the group's size, it is close to the events."""
    population = _group(row, context)
    if _is_crowded(row, context):
        return UNSUPPORTED
    events = context.ledger.count(population, Outcome(EXIT_COLUMNS[column], "t1", row["time"]), row[column])
    return context.estimate(
        row[column],
        reveals=[(population, PERSONS), events],
        from_counts=context.barely_censored(row["n"], row["n_censored"]),
    )


def _contrast(row: ExactRow, own: Rule, reference: Rule) -> Rule:
    """The reference group has no contrast to hide."""
    return KEY if row["group"] == row["reference"] else jointly(own, reference)


def risks(row: ExactRow, context: DisclosureContext) -> Rules:
    groups = context.rows(row.table, **_grouping(row), time=row["time"])
    risk = {group["group"]: _risk(group, context, "n_events") for group in groups}
    population = _group(row, context)
    rules: Rules = {Kind.PERSONS: context.count(population, PERSONS, row["n"])}
    for column, counted in {**EXIT_COLUMNS, "n_at_risk": AT_RISK}.items():
        if column in row:
            outcome = Outcome(counted, "t1", row["time"])
            crowded = _is_crowded(row, context)
            rules[row.table.column(column).kind] = (
                UNSUPPORTED if crowded else context.count(population, outcome, row[column])
            )
    if "n_competing" in row:
        rules[Kind.COMPETING_RISK] = _risk(row, context, "n_competing")
    return rules | {
        Kind.RISK: risk[row["group"]],
        Kind.CONTRAST: _contrast(row, risk[row["group"]], risk[row["reference"]]),
        Kind.CASE_SHARE: jointly(*risk.values()) if len(risk) > 1 else KEY,
    }


def curves(risk_table: str, row: ExactRow, context: DisclosureContext) -> Rules:
    group = context.row(risk_table, **_grouping(row), group=row["group"])
    population = _group(group, context)
    rules: Rules = dict.fromkeys((Kind.AT_RISK, Kind.EVENTS, Kind.COMPETING, *RISK_OF_COUNT.values()), KEY)
    if row["at_origin"]:
        at_risk = Outcome(AT_RISK, "t1", row["time"])
        rules[Kind.AT_RISK] = context.count(population, at_risk, row["n_at_risk"])
        if population == COHORT and context.rows(tables.COHORT_COUNTS, group="incident"):
            context.ledger.derive(
                {(COHORT, at_risk): 1, (level(context, "t1_status", "incident"), PERSONS): -1}
            )
        return rules
    if not math.isnan(row["n_at_risk"]):  # only a policy that is off leaves a number at risk here
        rules[Kind.AT_RISK] = context.estimate(0)
    for column, kind in RISK_OF_COUNT.items():
        if column in row and row[column] == row[column]:
            step = Outcome(EXIT_COLUMNS[column], "curve", row["time"])
            rules[row.table.column(column).kind] = context.count(
                population, step, row[column], curve_point=True
            )
            rules[kind] = context.estimate(
                row[column],
                reveals=[(population, PERSONS), (population, step)],
                from_counts=context.barely_censored(group["n"], group["n_censored"]),
                curve_point=True,
            )
    return rules


def smooth_curves(row: ExactRow, context: DisclosureContext) -> Rules:
    """The model expects as many events as there were by the curves' end, and no count besides."""
    groups = context.rows(tables.CUMULATIVE_RISK_RISKS, **_grouping(row), time=row["end"])
    rules: Rules = {}
    for column, kind in RISK_OF_COUNT.items():
        if column in groups[0] and row["follows_groups"]:
            rules[kind] = replace(
                jointly(*(_risk(group, context, column) for group in groups)), from_counts=False
            )
        elif column in groups[0]:
            total = sum(group[column] for group in groups)
            events = context.ledger.count(COHORT, Outcome(EXIT_COLUMNS[column], "t1", row["end"]), total)
            rules[kind] = context.estimate(total, reveals=[events], influence=0.0)
    return rules


def time_lost(risk_table: str, row: ExactRow, context: DisclosureContext) -> Rules:
    """Time lost is shown only with its risk, which the growth of time lost between two times would bound."""
    groups = {group["group"]: group for group in context.rows(risk_table, **_grouping(row), time=row["time"])}
    own = groups[row["group"]]

    def area(group: ExactRow, column: str = "n_events") -> Rule:
        return replace(_risk(group, context, column), from_counts=False)

    rules: Rules = {kind: area(own, column) for column, kind in RISK_OF_COUNT.items() if column in own}
    return rules | {Kind.CONTRAST: _contrast(own, area(own), area(groups[own["reference"]]))}


def risk_test(row: ExactRow, context: DisclosureContext) -> Rules:
    rows = context.rows(tables.CUMULATIVE_RISK_RISKS, **_grouping(row))
    last = [group for group in rows if group["time"] == rows[-1]["time"]]
    n_events = sum(group["n_events"] for group in last)
    return {Kind.ESTIMATE: context.estimate(n_events, *(group["n"] for group in last))}


def _near_overall(whole: ExactRow, context: DisclosureContext, column: str) -> Rule:
    """At the median of a weak score, the standardized risk is the whole cohort's, and so counts its events."""
    risk = _risk(whole, context, column)
    return replace(risk, from_counts=False) if risk.from_counts else context.estimate(whole[column])


def standardized(row: ExactRow, context: DisclosureContext) -> Rules:
    whole = context.row(tables.CUMULATIVE_RISK_OVERALL_RISKS, time=row["time"])
    beyond = whole["n"] * min(row["prob"], 1 - row["prob"])
    raw = context.row(tables.COHORT_SCORES, name=row["score"])
    rules: Rules = {
        Kind.QUANTILE: context.estimate(beyond, decimals=quantile_decimals(1), influence=1 / whole["n"]),
        Kind.RAW_QUANTILE: context.estimate(
            beyond, decimals=quantile_decimals(raw["sd"]), influence=raw["sd"] / whole["n"]
        ),
        # On a clock of its own, since one design counts the incident persons only.
        Kind.AT_RISK: context.count(COHORT, Outcome(AT_RISK, "standardized", row["time"]), row["n_at_risk"]),
        Kind.CONTRAST: context.estimate(whole["n_events"]),
    }
    for column, kind in RISK_OF_COUNT.items():
        if column in whole:
            rules[kind] = _near_overall(whole, context, column)
    return rules


RULES: dict[str, RowRules] = {
    "risks": risks,
    "curves": partial(curves, tables.CUMULATIVE_RISK_RISKS),
    "overall_curves": partial(curves, tables.CUMULATIVE_RISK_OVERALL_RISKS),
    "smooth_curves": smooth_curves,
    "time_lost": partial(time_lost, tables.CUMULATIVE_RISK_RISKS),
    "overall_time_lost": partial(time_lost, tables.CUMULATIVE_RISK_OVERALL_RISKS),
    "risk_test": risk_test,
    "standardized_risks": standardized,
}
