"""The fitted models: coefficients, tests, the checks of entry and design, and the case mix."""

from functools import partial

from prsladder.disclosure.declared.sets import level, outcome_counts
from prsladder.disclosure.ledger import COHORT, COMPETING, EVENTS, PERSONS
from prsladder.disclosure.rules import (
    POOLED_DIGITS,
    RARE,
    Declaration,
    Desk,
    Row,
    Rule,
    Rules,
    each,
    keys,
)

LIKELIHOOD_DIGITS = 8  # their differences are what a reader uses
HAZARD_RATIO = ("estimate", "se", "hr", "hr_lower", "hr_upper")


def _all_events(desk: Desk) -> int:
    return desk.row("cohort_counts")["n_events"]


def _hazard_ratio(desk: Desk, *needs: int) -> Rules:
    pooled = desk.estimate(*needs, digits=POOLED_DIGITS)
    return keys("model", "term") | each(pooled, *HAZARD_RATIO) | {"p_value": desk.estimate(*needs)}


def ladder_table(row: Row, desk: Desk) -> Rules:
    events, per_event = (COHORT, EVENTS), row["events_per_parameter"] / row["n_events"]
    return {
        **keys("model", "scores", "n_scores"),
        **outcome_counts(desk, COHORT, row),
        **each(desk.estimate(row["n_events"], digits=LIKELIHOOD_DIGITS), "loglik", "aic"),
        **each(desk.estimate(row["n_events"], digits=POOLED_DIGITS), "concordance", "concordance_se"),
        **each(desk.estimate(row["n_events"]), "heuristic_shrinkage", "ph_p_value"),
        "events_per_parameter": desk.estimate(
            reveals=[events], formula=lambda shown: shown(events) * per_event
        ),
    }


def coefficients(events: str, row: Row, desk: Desk) -> Rules:
    """A level's coefficient rests on that level and on the reference; any other on the whole cohort."""
    behind = [*desk.rows("ladder_terms", term=row["term"]), desk.row("cohort_counts")]
    rules = _hazard_ratio(desk, *(persons[column] for persons in behind for column in ("n", events)))
    for persons in behind:
        if persons.get("names_level") and desk.policy.is_small(persons["n"]):
            rules["term"] = Rule(label=persons["variable"] + RARE)
    return rules


def ladder_tests(row: Row, desk: Desk) -> Rules:
    rules = keys("full", "reduced", "added", "df", "prespecified")
    rules |= each(desk.estimate(_all_events(desk), digits=POOLED_DIGITS), "chisq", "delta_aic")
    return rules | each(desk.estimate(_all_events(desk)), "p_value", "delta_concordance")


def entry_check(row: Row, desk: Desk) -> Rules:
    totals = desk.row("cohort_counts")
    exits = [(COHORT, EVENTS), *([(COHORT, COMPETING)] if "n_competing" in totals else [])]
    prevalent = desk.row("cohort_counts", group="prevalent")["n"]
    # Pairs are counted among many, but a few late entrants would be all that the statistic rests on.
    test = desk.estimate(row["n_exits"], prevalent)
    return each(test, "n_pairs", "tau", "z", "p_value") | {
        "n": desk.count(COHORT, PERSONS, row["n"]),
        "n_exits": desk.estimate(reveals=exits, digits=15, formula=lambda shown: sum(map(shown, exits))),
    }


def design_tests(row: Row, desk: Desk) -> Rules:
    test = desk.estimate(
        *(group[column] for group in desk.rows("cohort_counts") for column in ("n", "n_events"))
    )
    return keys("test", "null_model", "df", "rejected") | each(test, "statistic", "p_value")


def subgroup_coefficients(row: Row, desk: Desk) -> Rules:
    counts = outcome_counts(desk, level(desk, row["variable"], row["subgroup"]), row)
    return keys("variable", "subgroup") | counts | _hazard_ratio(desk, row["n"], row["n_events"])


def subgroup_tests(row: Row, desk: Desk) -> Rules:
    subgroups = desk.rows("subgroup_coefficients", variable=row["variable"])
    test = desk.estimate(*(subgroup["n_events"] for subgroup in subgroups))
    return keys("variable", "model", "term", "df") | each(test, "chisq", "p_value")


def case_mix(row: Row, desk: Desk) -> Rules:
    columns = [f"lp_{moment}_{sample}" for moment in ("mean", "sd") for sample in ("development", "external")]
    estimate = desk.estimate(desk.row("cohort_counts")["n"])
    return keys("model") | each(estimate, *columns, "lp_mean_difference", "lp_sd_ratio")


TABLES: dict[str, Declaration] = {
    "ladder_table": ladder_table,
    "ladder_coefficients": partial(coefficients, "n_events"),
    "ladder_competing_coefficients": partial(coefficients, "n_competing"),
    "ladder_tests": ladder_tests,
    "entry_check": entry_check,
    "design_tests": design_tests,
    "subgroup_coefficients": subgroup_coefficients,
    "subgroup_tests": subgroup_tests,
    "case_mix_models": case_mix,
}
