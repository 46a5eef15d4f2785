"""The fitted models: coefficients, tests, the checks of entry and design, and the case mix."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from prsladder import tables
from prsladder.disclosure.context import DisclosureContext, ExactRow, RowRules
from prsladder.disclosure.ledger import COHORT, COMPETING, EVENTS, PERSONS, CountId, Outcome
from prsladder.disclosure.policy import Policy
from prsladder.disclosure.rule import KEY, RARE, Rule, Rules
from prsladder.disclosure.rules.populations import (
    EXIT_COLUMNS,
    bands,
    level,
    outcome_counts,
    score_ranking,
    totals,
)
from prsladder.tables import Kind

ALIKE_WITHIN = 3  # a ratio of two counts
EXACT_UNDER, BLURRED_FROM = 3, 50  # times `min_count` events


def all_persons(row: ExactRow, context: DisclosureContext) -> Rules:
    n = totals(context)["n"]
    return {Kind.ESTIMATE: context.estimate(n, influence=1 / n)}


def all_events(row: ExactRow, context: DisclosureContext) -> Rules:
    return {Kind.ESTIMATE: context.estimate(totals(context)["n_events"])}


def own_counts(row: ExactRow, context: DisclosureContext) -> Rules:
    """An estimate from some of the persons, whose numbers stand in the row's private columns."""
    behind = [value for column, value in row.items() if column in ("n", "n_events", "n_competing")]
    return {Kind.ESTIMATE: context.estimate(totals(context)["n_events"], *behind)}


def fit(row: ExactRow, context: DisclosureContext) -> Rules:
    events, per_event = (COHORT, EVENTS), row["events_per_parameter"] / row["n_events"]
    return outcome_counts(context, COHORT, row) | {
        Kind.ESTIMATE: context.estimate(row["n_events"]),
        Kind.CONCORDANCE: context.estimate(row["n_events"]),
        Kind.EVENTS_PER_PARAMETER: context.estimate(
            reveals=[events], formula=lambda shown: shown(events) * per_event
        ),
    }


def coefficients(events: str, row: ExactRow, context: DisclosureContext) -> Rules:
    """A level's coefficient rests on that level and on the reference; any other on the whole cohort."""
    groups = context.rows(tables.LADDER_TERMS, term=row["term"])
    needs = [group[column] for group in [*groups, totals(context)] for column in ("n", events)]
    supported = min(needs) >= context.policy.min_count
    reveals = events_of_levels(context, groups, events) if supported else []
    rules: Rules = {Kind.TERM: KEY, Kind.ESTIMATE: context.estimate(*needs, reveals=reveals)}
    for group in groups:
        if group["names_level"] and context.policy.is_small(group["n"]):
            rules[Kind.TERM] = Rule(label=group["variable"] + RARE)
    return rules


def events_of_levels(
    context: DisclosureContext, groups: Sequence[Mapping[str, Any]], events: str
) -> list[CountId]:
    """The counts that the hazard ratio of two levels gives away."""
    outcome, found = Outcome(EXIT_COLUMNS[events]), []
    for group in groups:
        if isinstance(group["level"], str) and gives_events(
            group[events], [each[events] for each in groups], context.policy
        ):
            population = level(context, group["variable"], group["level"])
            counted = context.ledger.counts[population]
            # A model of imputed values, or of one period, has other counts than the cohort's table.
            if (
                counted.setdefault(PERSONS, group["n"]) == group["n"]
                and counted.setdefault(outcome, group[events]) == group[events]
            ):
                found.append((population, outcome))
    return found


def gives_events(n_events: int, of_both_groups: Sequence[int], policy: Policy) -> bool:
    """The error of a hazard ratio is nearly the root of 1 / a + 1 / b, for groups with a and b events.

    That is good to a percent or two, so it gives the smaller count, and the larger if the two are alike.
    """
    return n_events <= min(ALIKE_WITHIN * min(of_both_groups), BLURRED_FROM * policy.min_count)


def score_groups(row: ExactRow, context: DisclosureContext) -> Rules:
    """The hazard ratio of a quantile group, or of the top percentiles, gives the group's events as a level's does.

    No table shows that count over all follow-up. So it matters where it is the count by some time, or where it is
    low enough to come out exactly, and then gives the few events after that time.
    """
    cohort, own = totals(context), own_counts(row, context)[Kind.ESTIMATE]
    if "cut_prob" in row:
        groups = [(cohort["n"] - row["n"], cohort["n_events"] - row["n_events"]), (row["n"], row["n_events"])]
    else:
        groups = [(group["n"], group["n_events"]) for group in context.rows(row.table, term=row["term"])]
    sizes, events = zip(*groups, strict=True)
    if (sum(sizes), sum(events)) != (cohort["n"], cohort["n_events"]):  # of one period only
        return {Kind.ESTIMATE: own}
    populations = bands(context, COHORT, score_ranking(context, row["term"]), sizes)
    counts = [context.ledger.count(group, EVENTS, n) for group, n in zip(populations, events, strict=True)]
    population, _ = count = counts[-1 if "cut_prob" in row else row["group"] - 1]
    by_time = [
        n
        for outcome, n in context.ledger.counts[population].items()
        if outcome.kind == EVENTS.kind and outcome.clock
    ]
    exact = row["n_events"] < EXACT_UNDER * context.policy.min_count or row["n_events"] in by_time
    return {Kind.ESTIMATE: replace(own, reveals=(count,)) if exact else own}


def entry_check(row: ExactRow, context: DisclosureContext) -> Rules:
    exits = [(COHORT, EVENTS), *([(COHORT, COMPETING)] if "n_competing" in totals(context) else [])]
    prevalent = context.row(tables.COHORT_COUNTS, group="prevalent")["n"]
    return {
        # Pairs are counted among many, but a few late entrants would be all that the statistic rests on.
        Kind.ESTIMATE: context.estimate(row["n_exits"], prevalent),
        Kind.PERSONS: context.count(COHORT, PERSONS, row["n"]),
        Kind.EXITS: context.estimate(reveals=exits, formula=lambda shown: sum(map(shown, exits))),
    }


def design_tests(row: ExactRow, context: DisclosureContext) -> Rules:
    groups = context.rows(tables.COHORT_COUNTS)
    return {
        Kind.ESTIMATE: context.estimate(*(group[count] for group in groups for count in ("n", "n_events")))
    }


def subgroup_coefficients(row: ExactRow, context: DisclosureContext) -> Rules:
    counts = outcome_counts(context, level(context, row["variable"], row["subgroup"]), row)
    return counts | {Kind.ESTIMATE: context.estimate(row["n"], row["n_events"])}


def subgroup_tests(row: ExactRow, context: DisclosureContext) -> Rules:
    subgroups = context.rows(tables.SUBGROUP_COEFFICIENTS, variable=row["variable"])
    return {Kind.ESTIMATE: context.estimate(*(subgroup["n_events"] for subgroup in subgroups))}


RULES: dict[str, RowRules] = {
    "all_persons": all_persons,
    "all_events": all_events,
    "own_counts": own_counts,
    "fit": fit,
    "coefficients": partial(coefficients, "n_events"),
    "competing_coefficients": partial(coefficients, "n_competing"),
    "score_groups": score_groups,
    "entry_check": entry_check,
    "design_tests": design_tests,
    "subgroup_coefficients": subgroup_coefficients,
    "subgroup_tests": subgroup_tests,
}
