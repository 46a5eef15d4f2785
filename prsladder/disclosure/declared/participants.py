"""Who was studied: the flow, missing values, the cohort table, follow-up and the scores' distributions."""

from dataclasses import replace

from prsladder.disclosure.declared.sets import band, level, outcome_counts
from prsladder.disclosure.ledger import AT_RISK, CENSORED, COHORT, PERSONS, Persons, What, Who, minus
from prsladder.disclosure.rules import (
    KEY,
    QUANTILE_DIGITS,
    READER_DIGITS,
    Declaration,
    Desk,
    Row,
    Rules,
    each,
    keys,
    quantile_decimals,
)

EXCLUDED_AS_MISSING = ("missing", "no_recruitment_age")
STEPS_BEFORE_THE_COHORT = ("read", "filters", "no_diagnosis")
EVERYONE: Who = ("input", "", "everyone")  # never counted: the top of the rankings of unrelated sizes
STATUSES = ("censored", "event", "competing")


def _left_after(desk: Desk, step: Row) -> Who:
    return COHORT if step["n"] == desk.rows("participants_flow")[-1]["n"] else ("input", "", step["n"])


def _candidates(desk: Desk) -> Row:
    """The step of the flow among whose persons missing values and matches are counted."""
    return [step for step in desk.rows("participants_flow") if step["step"] in STEPS_BEFORE_THE_COHORT][-1]


def flow(row: Row, desk: Desk) -> Rules:
    steps, left = desk.rows("participants_flow"), _left_after(desk, row)
    rules = keys("step", "n_excluded") | {"n": desk.count(left, PERSONS, row["n"])}
    desk.ledger.top(EVERYONE, "input", {left: 1}, row["n"])
    if row is not steps[0]:
        before = steps[[step["step"] for step in steps].index(row["step"]) - 1]
        excluded: Who = ("input", "", "excluded", row["step"])
        rules["n_excluded"] = desk.count(excluded, PERSONS, row["n_excluded"])
        desk.ledger.difference(minus({_left_after(desk, before): 1}, {left: 1}, {excluded: 1}))
        if row["step"] in EXCLUDED_AS_MISSING:
            desk.ledger.top(EVERYONE, "missing", {excluded: 1}, row["n_excluded"])
    return rules


def files(row: Row, desk: Desk) -> Rules:
    """Which file holds which other is not known, so all sizes are taken as nested."""
    rules, candidates = keys("file"), _candidates(desk)
    for column in ("n_rows", "n_matched"):
        who: Who = ("input", "", row["file"], column)
        rules[column] = desk.count(who, PERSONS, row[column])
        desk.ledger.top(EVERYONE, "input", {who: 1}, row[column])
    unmatched = minus({_left_after(desk, candidates): 1}, {who: 1})
    desk.ledger.top(EVERYONE, "missing", unmatched, candidates["n"] - row["n_matched"])
    return rules


def missing(row: Row, desk: Desk) -> Rules:
    def lacking(variable: Row) -> Who:
        return "input", "", "missing", variable["variable"]

    count = desk.count(lacking(row), PERSONS, row["n_missing"])
    variables = desk.rows("participants_missing")
    for reasons in (EXCLUDED_AS_MISSING[:1], EXCLUDED_AS_MISSING):
        steps = [step for reason in reasons for step in desk.rows("participants_flow", step=reason)]
        excluded: Persons = {("input", "", "excluded", step["step"]): 1 for step in steps}
        counted = [
            other for other in variables if len(reasons) > 1 or other["variable"] != "age_at_recruitment"
        ]
        # The sum over variables exceeds the excluded by those who lack several. Equal counts may be the same persons.
        for summed in (counted, {other["n_missing"]: other for other in counted}.values()):
            desk.ledger.difference(minus(dict.fromkeys(map(lacking, summed), 1), excluded))
    if sum(other["n_missing"] for other in variables) != sum(step["n_excluded"] for step in steps):
        desk.ledger.top(EVERYONE, "missing", {lacking(row): 1}, row["n_missing"])  # they overlap, so may nest
    return keys("variable") | {"n_missing": count}


def counts(row: Row, desk: Desk) -> Rules:
    who = COHORT if row["group"] == "all" else level(desk, "t1_status", row["group"])
    # The median of the reverse Kaplan-Meier estimate is a time of censoring, and can be the very last.
    follow_up = desk.estimate(row["n_censored"], row["n_beyond_median"], digits=QUANTILE_DIGITS)
    return keys("group") | outcome_counts(desk, who, row) | {"median_followup": follow_up}


def table(row: Row, desk: Desk) -> Rules:
    rules = keys("variable", "role", "level", "column")
    what = PERSONS if row["column"] == "all" else What(row["column"])
    column = desk.ledger.count(COHORT, what, row["n_column"])
    summaries = ("mean", "sd", "q25", "median", "q75", *(() if desk.policy.enabled else ("min", "max")))
    if row["n"] != row["n"]:  # continuous
        # Means are hidden with their counts: else the overall mean would give that of a small column.
        place = quantile_decimals(desk.row("cohort_table", variable=row["variable"], column="all")["sd"])
        mean = desk.estimate(row["n_column"], unless_small=[row["n_apart"]], reveals=[column])
        if abs(row["mean"]) >= 10 ** (READER_DIGITS - 1 - place):  # far from zero, as a year of birth is
            rules["mean"] = replace(mean, decimals=place + 1)
        quartile = desk.estimate(row["n_column"] / 4, unless_small=[row["n_apart"]], decimals=place)
        return keys("n", "percent") | each(quartile, *summaries) | each(mean, "mean", "sd") | rules
    who = level(desk, row["variable"], row["level"]) if isinstance(row["level"], str) else COHORT
    if row["role"] == "outcome":
        what = What({"status": "event", "competing": "competing"}[row["variable"]])
    count = desk.count(who, what, row["n"])
    # The number of coefficients tells how many levels were merged, and two small ones that make 18 hold 9 each.
    if what == PERSONS and row["n"] in (row["n_merged"], row["n_merged"] * (desk.policy.min_count - 1)):
        desk.ledger.telling.add((who, what))
    percent = desk.estimate(
        reveals=[(who, what), column], formula=lambda shown: 100 * shown((who, what)) / shown(column)
    )
    return rules | keys(*summaries) | {"n": count, "percent": KEY if row["role"] == "persons" else percent}


def scores(row: Row, desk: Desk) -> Rules:
    whole = desk.row("cohort_table", variable=row["name"], column="all")
    rules = table(whole, desk)
    return keys("name") | {column: rules[column] for column in ("mean", "sd", "q25", "median", "q75")}


def scores_by_status(row: Row, desk: Desk) -> Rules:
    status = STATUSES[row["status"]]
    rules = table(desk.row("cohort_table", variable=row["name"], column=status), desk)
    count = desk.count(COHORT, What(status), row["n"])
    return keys("name", "status") | {"n": count, "mean": rules["mean"], "sd": rules["sd"]}


def histogram(row: Row, desk: Desk) -> Rules:
    who = ("score", row["score"], "bin", str(row["lower"]))
    count, width = band(desk, COHORT, "histogram", who, row["n"]), row["upper"] - row["lower"]
    inside, total = (who, PERSONS), (COHORT, PERSONS)
    density = desk.estimate(
        reveals=[inside, total], formula=lambda shown: shown(inside) / shown(total) / width
    )
    return keys("score", "lower", "upper") | {"n": count, "density": density if width == width else KEY}


def correlations(row: Row, desk: Desk) -> Rules:
    return keys("score", "other") | {"correlation": desk.estimate(desk.row("cohort_counts")["n"])}


def horizon_support(row: Row, desk: Desk) -> Rules:
    def by_horizon(kind: str) -> What:
        return What(kind, "follow-up", row["horizon"])

    censored = desk.ledger.count(COHORT, by_horizon(CENSORED.kind), row["n_censored"])
    return keys("horizon", "supported") | {
        "n": desk.count(COHORT, PERSONS, row["n"]),
        "n_events": desk.count(COHORT, by_horizon("event"), row["n_events"]),
        "n_at_risk": desk.count(COHORT, by_horizon(AT_RISK), row["n_at_risk"]),
        "censoring_survival": desk.estimate(
            unless_small=[row["n_at_risk"]], reveals=[censored], digits=QUANTILE_DIGITS
        ),
    }


def subgroup_counts(row: Row, desk: Desk) -> Rules:
    who = level(desk, row["variable"], row["subgroup"])
    return keys("variable", "subgroup", "analysed") | outcome_counts(desk, who, row)


TABLES: dict[str, Declaration] = {
    "participants_flow": flow,
    "participants_files": files,
    "participants_missing": missing,
    "cohort_counts": counts,
    "cohort_table": table,
    "cohort_scores": scores,
    "cohort_scores_by_status": scores_by_status,
    "cohort_score_histogram": histogram,
    "cohort_score_correlations": correlations,
    "horizon_support": horizon_support,
    "subgroup_counts": subgroup_counts,
}
