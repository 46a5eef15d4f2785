"""Who was studied: the flow, missing values, the cohort table, follow-up and the scores' distributions."""

from dataclasses import replace

from prsladder import tables
from prsladder.disclosure.context import DisclosureContext, ExactRow, RowRules
from prsladder.disclosure.ledger import (
    AT_RISK,
    CENSORED,
    COHORT,
    PERSONS,
    Outcome,
    Population,
    PopulationSum,
    minus,
)
from prsladder.disclosure.rule import KEY, Rules, quantile_decimals
from prsladder.disclosure.rules.populations import bands, level, outcome_counts, score_ranking
from prsladder.tables import Kind
from prsladder.tables.declaration import READER_DIGITS

EXCLUDED_AS_MISSING = ("missing", "no_recruitment_age")
STEPS_BEFORE_THE_COHORT = ("read", "filters", "no_diagnosis")
EVERYONE: Population = ("input", "", "everyone")  # never counted: it holds all the sets of the input files
STATUSES = ("censored", "event", "competing")


def _left_after(context: DisclosureContext, step: ExactRow) -> Population:
    return COHORT if step["n"] == context.rows(step.table)[-1]["n"] else ("input", "", int(step["n"]))


def _candidates(context: DisclosureContext) -> ExactRow:
    """The step of the flow among whose persons missing values and matches are counted."""
    steps = context.rows(tables.PARTICIPANTS_FLOW)
    return [step for step in steps if step["step"] in STEPS_BEFORE_THE_COHORT][-1]


def flow(row: ExactRow, context: DisclosureContext) -> Rules:
    steps, left = context.rows(row.table), _left_after(context, row)
    rules: Rules = {Kind.LEFT_OUT: KEY, Kind.PERSONS: context.count(left, PERSONS, row["n"])}
    context.ledger.top(EVERYONE, "input", {left: 1}, row["n"])
    if row is not steps[0]:
        before = steps[[step["step"] for step in steps].index(row["step"]) - 1]
        excluded: Population = ("input", "", "excluded", row["step"])
        rules[Kind.LEFT_OUT] = context.count(excluded, PERSONS, row["n_excluded"])
        context.ledger.difference(minus({_left_after(context, before): 1}, {left: 1}, {excluded: 1}))
        if row["step"] in EXCLUDED_AS_MISSING:
            context.ledger.top(EVERYONE, "missing", {excluded: 1}, row["n_excluded"])
    return rules


def files(row: ExactRow, context: DisclosureContext) -> Rules:
    """Which file holds which other is not known, so all sizes are taken as nested."""
    rules: Rules = {}
    candidates = _candidates(context)
    for column in ("n_rows", "n_matched"):
        population: Population = ("input", "", row["file"], column)
        rules[row.table.column(column).kind] = context.count(population, PERSONS, row[column])
        context.ledger.top(EVERYONE, "input", {population: 1}, row[column])
    unmatched = minus({_left_after(context, candidates): 1}, {population: 1})
    context.ledger.top(EVERYONE, "missing", unmatched, candidates["n"] - row["n_matched"])
    return rules


def missing(row: ExactRow, context: DisclosureContext) -> Rules:
    def lacking(variable: ExactRow) -> Population:
        return "input", "", "missing", variable["variable"]

    count = context.count(lacking(row), PERSONS, row["n_missing"])
    variables = context.rows(row.table)
    for reasons in (EXCLUDED_AS_MISSING[:1], EXCLUDED_AS_MISSING):
        steps = [step for reason in reasons for step in context.rows(tables.PARTICIPANTS_FLOW, step=reason)]
        excluded: PopulationSum = {("input", "", "excluded", step["step"]): 1 for step in steps}
        counted = [
            other for other in variables if len(reasons) > 1 or other["variable"] != "age_at_recruitment"
        ]
        # The sum over variables exceeds the excluded by those who lack several. Equal counts may be the same persons.
        for summed in (counted, {other["n_missing"]: other for other in counted}.values()):
            context.ledger.difference(minus(dict.fromkeys(map(lacking, summed), 1), excluded))
    if sum(other["n_missing"] for other in variables) != sum(step["n_excluded"] for step in steps):
        # Some persons lack several variables, so those who lack one may all lack another.
        context.ledger.top(EVERYONE, "missing", {lacking(row): 1}, row["n_missing"])
    return {Kind.PERSONS: count}


def cohort_counts(row: ExactRow, context: DisclosureContext) -> Rules:
    population = COHORT if row["group"] == "all" else level(context, "t1_status", row["group"])
    # The median of the reverse Kaplan-Meier estimate is a time of censoring, and can be the very last.
    follow_up = context.estimate(row.get("n_censored", 0), row.get("n_beyond_median", 0))
    return outcome_counts(context, population, row) | {Kind.QUANTILE: follow_up}


def cohort_table(row: ExactRow, context: DisclosureContext) -> Rules:
    outcome = PERSONS if row["column"] == "all" else Outcome(row["column"])
    column = context.ledger.count(COHORT, outcome, row["n_column"])
    rules: Rules = dict.fromkeys(
        (Kind.PERSONS, Kind.SHARE, Kind.MEAN, Kind.SD, Kind.QUANTILE, Kind.EXTREME), KEY
    )
    if row["n"] != row["n"]:  # continuous
        # Means are hidden with their counts: else the overall mean would give that of a small column.
        spread = context.row(row.table, variable=row["variable"], column="all")["sd"]
        place, influence = quantile_decimals(spread), spread / max(row["n_column"], 1)
        mean = sd = context.estimate(
            row["n_column"], unless_small=[row["n_apart"]], reveals=[column], influence=influence
        )
        if abs(row["mean"]) >= 10 ** (READER_DIGITS - 1 - place):  # far from zero, as a year of birth is
            mean = replace(mean, decimals=place + 1)
        quartile = context.estimate(
            row["n_column"] / 4, unless_small=[row["n_apart"]], decimals=place, influence=influence
        )
        return rules | {Kind.MEAN: mean, Kind.SD: sd, Kind.QUANTILE: quartile, Kind.EXTREME: quartile}
    population = level(context, row["variable"], row["level"]) if isinstance(row["level"], str) else COHORT
    if row["role"] == "outcome":
        outcome = Outcome({"status": "event", "competing": "competing"}[row["variable"]])
    rules[Kind.PERSONS], count = context.count(population, outcome, row["n"]), (population, outcome)
    # The number of coefficients tells how many levels were merged, and two small ones that make 18 hold 9 each.
    if outcome == PERSONS and row["n"] in (row["n_merged"], row["n_merged"] * (context.policy.min_count - 1)):
        context.ledger.sensitive.add(count)
    if row["role"] != "persons":
        rules[Kind.SHARE] = context.estimate(
            reveals=[count, column], formula=lambda shown: 100 * shown(count) / shown(column)
        )
    return rules


def scores(row: ExactRow, context: DisclosureContext) -> Rules:
    return context.rules_of(context.row(tables.COHORT_TABLE, variable=row["name"], column="all"))


def scores_by_status(row: ExactRow, context: DisclosureContext) -> Rules:
    status = STATUSES[row["status"]]
    rules = context.rules_of(context.row(tables.COHORT_TABLE, variable=row["name"], column=status))
    return rules | {Kind.PERSONS: context.count(COHORT, Outcome(status), row["n"])}


def histogram(row: ExactRow, context: DisclosureContext) -> Rules:
    bins = context.rows(row.table, score=row["score"])
    populations = bands(context, COHORT, score_ranking(context, row["score"]), [each["n"] for each in bins])
    population = next(band for band, each in zip(populations, bins, strict=True) if each is row)
    count, width = context.count(population, PERSONS, row["n"]), row["upper"] - row["lower"]
    inside, total = (population, PERSONS), (COHORT, PERSONS)
    density = context.estimate(
        reveals=[inside, total], formula=lambda shown: shown(inside) / shown(total) / width
    )
    return {Kind.PERSONS: count, Kind.SHARE: density if width == width else KEY}


def horizon_support(row: ExactRow, context: DisclosureContext) -> Rules:
    def by_horizon(kind: str) -> Outcome:
        return Outcome(kind, "follow-up", row["horizon"])

    censored = context.ledger.count(COHORT, by_horizon(CENSORED.kind), row["n_censored"])
    return {
        Kind.PERSONS: context.count(COHORT, PERSONS, row["n"]),
        Kind.EVENTS: context.count(COHORT, by_horizon("event"), row["n_events"]),
        Kind.AT_RISK: context.count(COHORT, by_horizon(AT_RISK), row["n_at_risk"]),
        Kind.SHARE: context.estimate(
            unless_small=[row["n_at_risk"]], reveals=[censored], influence=1 / row["n"]
        ),
    }


def subgroup_counts(row: ExactRow, context: DisclosureContext) -> Rules:
    return outcome_counts(context, level(context, row["variable"], row["subgroup"]), row)


RULES: dict[str, RowRules] = {
    "flow": flow,
    "files": files,
    "missing": missing,
    "cohort_counts": cohort_counts,
    "cohort_table": cohort_table,
    "scores": scores,
    "scores_by_status": scores_by_status,
    "histogram": histogram,
    "horizon_support": horizon_support,
    "subgroup_counts": subgroup_counts,
}
