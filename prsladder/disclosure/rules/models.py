"""The fitted models: coefficients, tests, the checks of entry and design, and the case mix."""

from functools import partial

from prsladder import tables
from prsladder.disclosure.context import DisclosureContext, ExactRow, RowRules
from prsladder.disclosure.ledger import COHORT, COMPETING, EVENTS, PERSONS
from prsladder.disclosure.rule import KEY, RARE, Rule, Rules
from prsladder.disclosure.rules.populations import level, outcome_counts, totals
from prsladder.tables import Kind


def no_persons(row: ExactRow, context: DisclosureContext) -> Rules:
    return {}


def all_persons(row: ExactRow, context: DisclosureContext) -> Rules:
    return {Kind.ESTIMATE: context.estimate(totals(context)["n"])}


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
    behind = [*context.rows(tables.LADDER_TERMS, term=row["term"]), totals(context)]
    estimate = context.estimate(*(persons[column] for persons in behind for column in ("n", events)))
    rules: Rules = {Kind.TERM: KEY, Kind.ESTIMATE: estimate}
    for persons in behind:
        if persons.get("names_level") and context.policy.is_small(persons["n"]):
            rules[Kind.TERM] = Rule(label=persons["variable"] + RARE)
    return rules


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
    "no_persons": no_persons,
    "all_persons": all_persons,
    "all_events": all_events,
    "own_counts": own_counts,
    "fit": fit,
    "coefficients": partial(coefficients, "n_events"),
    "competing_coefficients": partial(coefficients, "n_competing"),
    "entry_check": entry_check,
    "design_tests": design_tests,
    "subgroup_coefficients": subgroup_coefficients,
    "subgroup_tests": subgroup_tests,
}
