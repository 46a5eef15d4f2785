"""Predictiveness of the ladder's models, and of one marker of a binary outcome."""

import math
from dataclasses import replace

from prsladder.disclosure.declared.assessment import ROW_KEYS, row_keys, topic_tables
from prsladder.disclosure.declared.sets import Evaluated, evaluated
from prsladder.disclosure.declared.thresholds import share_above, split_by_risk
from prsladder.disclosure.rules import (
    QUANTILE_DIGITS,
    Declaration,
    Desk,
    Row,
    Rule,
    Rules,
    each,
    jointly,
    keys,
    with_interval,
)

MEASURES = ("tg", "pev", "ptg", "ppev")
PREDICTIVE_VALUES = {"low": "npv", "high": "ppv"}


def _measures(persons: Evaluated, model: str) -> Rules:
    name = ("predictiveness", model, persons.counts["horizon"])
    return dict(persons.desk.once(name, lambda: _declare_measures(persons, model)))


def _declare_measures(persons: Evaluated, model: str) -> Rules:
    desk, total = persons.desk, persons.counts
    tails = desk.rows("predictiveness_tail_counts", model=model, horizon=total["horizon"])
    rules = keys("share_low", "risk_low", "npv", "share_high", "risk_high", "ppv")
    rules |= each(persons.measure(), "tg", "pev", "ppev", "intercept", "slope")
    for tail in tails:
        side, at_percentile = tail["tail"], tail["scale"] == "percentile"
        n, n_events, n_censored = (
            tail[column] if side == "high" else total[column] - tail[column]
            for column in ("n", "n_events", "n_censored")
        )
        rules[f"share_{side}"] = desk.estimate() if at_percentile else share_above(persons, model, n)
        rules[f"risk_{side}"] = persons.near_prevalence(
            desk.estimate(tail["n"], total["n"] - tail["n"], digits=QUANTILE_DIGITS)
        )
        rules[PREDICTIVE_VALUES[side]] = split_by_risk(persons, model, n, n_events, n_censored, at_percentile)
    rules["prevalence"] = persons.prevalence()
    rules["ptg_max"] = jointly(rules["prevalence"], rules["share_low"], rules["share_high"])
    rules["ptg"] = jointly(persons.measure(), rules["npv"], rules["ppv"])
    if not rules["ptg"].supported and not persons.barely_censored:
        # The gain rests on both tails together, but with one predictive value it would give the other.
        rules["ptg"] = desk.estimate(sum(tail["n_events"] for tail in tails), *(tail["n"] for tail in tails))
        if rules["ptg"].supported:
            rules |= each(Rule(digits=0, supported=False), "npv", "ppv")
    return rules


def models(row: Row, desk: Desk) -> Rules:
    persons = evaluated(row, desk)
    rules = _measures(persons, row["model"])
    for measure in MEASURES:
        rules |= with_interval(rules[measure], measure)
    return row_keys(persons) | keys("flagged") | rules


def pairs(row: Row, desk: Desk) -> Rules:
    persons = evaluated(row, desk)
    full, reduced, rules = (
        _measures(persons, row["full"]),
        _measures(persons, row["reduced"]),
        row_keys(persons),
    )
    for measure in MEASURES:
        difference = jointly(full[measure], reduced[measure])
        rules |= with_interval(difference, f"delta_{measure}") | {f"delta_{measure}_p_value": difference}
    return rules


def _point(row: Row, desk: Desk) -> Rule:
    """A point is a quantile of risk. It is kept with `min_count` persons between it and the next, and beyond."""
    persons, hundredths = evaluated(row, desk), round(100 * row["percentile"])
    n = persons.counts["n"]
    point = desk.estimate(
        persons.counts["n_events"],
        n * min(hundredths, 100 - hundredths) / 100,
        digits=QUANTILE_DIGITS,
        optional=True,
    )
    step = math.ceil(100 * desk.policy.min_count / n) if desk.policy.enabled else 1
    return replace(point, supported=False) if hundredths % step else persons.near_prevalence(point)


def curve(row: Row, desk: Desk) -> Rules:
    return keys(*ROW_KEYS, "percentile") | {"risk": _point(row, desk)}


def marker_curve(row: Row, desk: Desk) -> Rules:
    return keys("percentile") | each(_point(row, desk), "risk", "lower", "upper")


def marker_measures(row: Row, desk: Desk) -> Rules:
    rules = _measures(evaluated(row, desk), row["model"])
    estimates = each(rules[row["measure"]], "estimate", "se", "lower", "upper")
    return keys("measure") | estimates | {"maximum": rules["ptg_max"]}


TABLES: dict[str, Declaration] = {
    **topic_tables("predictiveness", models, pairs),
    "predictiveness_curve": curve,
    "marker_measures": marker_measures,
    "marker_tails": marker_measures,
    "marker_curve": marker_curve,
}
