"""Predictiveness of the ladder's models, and of one marker of a binary outcome."""

import math
from dataclasses import replace

from prsladder import tables
from prsladder.disclosure.context import DisclosureContext, ExactRow, RowRules
from prsladder.disclosure.rule import KEY, UNSUPPORTED, Rules, jointly
from prsladder.disclosure.rules.populations import Evaluated, evaluated
from prsladder.disclosure.rules.thresholds import share_above, split_by_risk
from prsladder.tables import Kind

TAIL_KINDS = {
    "low": (Kind.LOW_SHARE, Kind.LOW_RISK, Kind.LOW_OUTCOMES),
    "high": (Kind.HIGH_SHARE, Kind.HIGH_RISK, Kind.HIGH_OUTCOMES),
}


def _measures(persons: Evaluated, model: str) -> Rules:
    name = ("predictiveness", model, persons.counts["horizon"])
    return persons.context.cached(name, lambda: _rules_of_model(persons, model))


def _rules_of_model(persons: Evaluated, model: str) -> Rules:
    context, total = persons.context, persons.counts
    tails = context.rows(tables.PREDICTIVENESS_TAIL_COUNTS, model=model, horizon=total["horizon"])
    rules: Rules = {
        kind: KEY for kinds in TAIL_KINDS.values() for kind in kinds
    }  # for a tail that is not used
    rules[Kind.ESTIMATE] = persons.measure()
    for tail in tails:
        share, risk, outcomes = TAIL_KINDS[tail["tail"]]
        at_percentile = tail["scale"] == "percentile"
        n, n_events, n_censored = (
            tail[column] if tail["tail"] == "high" else total[column] - tail[column]
            for column in ("n", "n_events", "n_censored")
        )
        rules[share] = context.estimate() if at_percentile else share_above(persons, model, n)
        rules[risk] = persons.near_prevalence(context.estimate(tail["n"], total["n"] - tail["n"]))
        rules[outcomes] = split_by_risk(persons, model, n, n_events, n_censored, at_percentile)
    rules[Kind.RISK] = persons.prevalence()
    rules[Kind.TAIL_CEILING] = jointly(rules[Kind.RISK], rules[Kind.LOW_SHARE], rules[Kind.HIGH_SHARE])
    gain = jointly(persons.measure(), rules[Kind.LOW_OUTCOMES], rules[Kind.HIGH_OUTCOMES])
    if not gain.supported and not persons.barely_censored:
        # The gain rests on both tails together, but with one predictive value it would give the other.
        gain = context.estimate(sum(tail["n_events"] for tail in tails), *(tail["n"] for tail in tails))
        if gain.supported:
            rules[Kind.LOW_OUTCOMES] = rules[Kind.HIGH_OUTCOMES] = UNSUPPORTED
    return rules | {Kind.TAIL_OUTCOMES: gain}


def models(row: ExactRow, context: DisclosureContext) -> Rules:
    persons = evaluated(row, context)
    return persons.count_rules | _measures(persons, row["model"])


def pairs(row: ExactRow, context: DisclosureContext) -> Rules:
    persons = evaluated(row, context)
    full, reduced = _measures(persons, row["full"]), _measures(persons, row["reduced"])
    kinds = (Kind.ESTIMATE, Kind.TAIL_OUTCOMES)
    return persons.count_rules | {kind: jointly(full[kind], reduced[kind]) for kind in kinds}


def curve(row: ExactRow, context: DisclosureContext) -> Rules:
    """A point is a quantile of risk. It is kept with `min_count` persons between it and the next, and beyond."""
    persons, hundredths = evaluated(row, context), round(100 * row["percentile"])
    n = persons.counts["n"]
    beyond = n * min(hundredths, 100 - hundredths) / 100
    point = context.estimate(persons.counts["n_events"], beyond, curve_point=True)
    step = math.ceil(100 * context.policy.min_count / n) if context.policy.enabled else 1
    return {
        Kind.QUANTILE: replace(point, supported=False)
        if hundredths % step
        else persons.near_prevalence(point)
    }


def marker(row: ExactRow, context: DisclosureContext) -> Rules:
    """Each row is one measure, with the rule that it has as a column of a model."""
    rules = _measures(evaluated(row, context), row["model"])
    return rules | {Kind.ESTIMATE: rules[tables.PREDICTIVENESS_MODELS.column(row["measure"]).kind]}


RULES: dict[str, RowRules] = {
    "predictiveness": models,
    "predictiveness_pairs": pairs,
    "predictiveness_curve": curve,
    "marker": marker,
}
