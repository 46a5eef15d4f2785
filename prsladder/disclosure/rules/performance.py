"""Discrimination, calibration and stability, and the optimism of any measure."""

import math
from dataclasses import replace

from prsladder import tables
from prsladder.disclosure.coarsen import untied
from prsladder.disclosure.context import DisclosureContext, ExactRow, RowRules
from prsladder.disclosure.ledger import PERSONS
from prsladder.disclosure.rounding import Z
from prsladder.disclosure.rule import Rule, Rules
from prsladder.disclosure.rules.populations import bands, evaluated
from prsladder.tables import Kind


def discrimination(row: ExactRow, context: DisclosureContext) -> Rules:
    persons = evaluated(row, context)
    measure = persons.measure()
    # A Brier score is close to p (1 - p), and with the scaled score it gives that exactly, under any censoring.
    brier = persons.prevalence() if "model" in row else persons.near_prevalence(measure)
    return persons.count_rules | {
        Kind.CONCORDANCE: persons.share_of_pairs(measure),
        Kind.AUC: persons.share_of_pairs(measure),
        (Kind.CONCORDANCE, "_se"): measure,
        (Kind.AUC, "_se"): measure,
        Kind.BRIER: replace(brier, supported=measure.supported, from_counts=False),
        Kind.SCALED_BRIER: replace(brier, supported=measure.supported),
        Kind.ESTIMATE: measure,
    }


def calibration(row: ExactRow, context: DisclosureContext) -> Rules:
    persons = evaluated(row, context)
    events, n_events, ratio = persons.events(), row["observed_events"], row["oe_ratio"]
    on_events = context.estimate(n_events)
    rules = persons.count_rules | {
        Kind.EVENTS: context.count(*events, n_events),
        Kind.EXPECTED_EVENTS: context.estimate(
            n_events,
            reveals=[events],
            formula=lambda shown: row["expected_events"] * shown(events) / n_events,
        ),
        Kind.PREDICTED_RISK: persons.near_prevalence(
            persons.part_of_whole(persons.measure(), persons.persons)
        ),
        Kind.RISK: persons.prevalence(),
        Kind.OE_RATIO: persons.part_of_whole(on_events, events),
        Kind.SLOPE: on_events,
        Kind.ESTIMATE: persons.measure(),
    }
    if row["evaluation"] != "optimism-corrected":  # the error of log O/E is then 1 / sqrt(events)
        formulas = {
            "_se": lambda shown: ratio / shown(events) ** 0.5,
            "_lower": lambda shown: ratio * math.exp(-Z / shown(events) ** 0.5),
            "_upper": lambda shown: ratio * math.exp(Z / shown(events) ** 0.5),
        }
        for suffix, formula in formulas.items():
            rules[Kind.OE_RATIO, suffix] = replace(on_events, reveals=(events,), formula=formula)
    return rules


def _risk_group(row: ExactRow, context: DisclosureContext) -> tuple[Rule, Rule]:
    """Count the persons and the events of a group of predicted risk."""
    persons = evaluated(row, context)
    persons.events()
    sizes = [group["n"] for group in context.rows(row.table, model=row["model"], horizon=row["horizon"])]
    group = bands(context, persons.population, persons.ranking(row["model"]), sizes, untied(sizes))[
        row["group"] - 1
    ]
    return context.count(group, PERSONS, row["n"]), context.count(group, persons.event, row["n_events"])


def calibration_groups(row: ExactRow, context: DisclosureContext) -> Rules:
    size, events = _risk_group(row, context)
    # A group of the same size at the horizon before holds much the same persons, even where the ranking moves.
    alike = context.rows(row.table, model=row["model"], group=row["group"])
    earlier = [
        other for other in alike if other["horizon"] < row["horizon"] and abs(other["n"] - row["n"]) <= 1
    ]
    for other in earlier[-1:]:
        context.ledger.derive({events.reveals[0]: 1, _risk_group(other, context)[1].reveals[0]: -1})
    observed = context.estimate(
        row["n_events"],
        reveals=size.reveals + events.reveals,
        from_counts=context.barely_censored(row["n"], row["n_censored"]),
    )
    # The groups' means and the overall mean would solve for sizes that ties made unequal.
    unequal = [count for count in size.reveals if count[0] not in context.ledger.shares]
    return {
        Kind.PERSONS: size,
        Kind.EVENTS: events,
        Kind.PREDICTED_RISK: evaluated(row, context).near_prevalence(
            context.estimate(row["n"], reveals=unequal)
        ),
        Kind.RISK: observed,
    }


def calibration_curve(row: ExactRow, context: DisclosureContext) -> Rules:
    """The curve spans the 1st to the 99th percentile, which in a small study are all but the extremes."""
    persons = evaluated(row, context)
    groups = context.rows(tables.CALIBRATION_GROUPS, model=row["model"], horizon=row["horizon"])
    inside = groups[0]["expected_risk"] <= row["predicted"] <= groups[-1]["expected_risk"]
    beyond = min(groups[0]["n"], groups[-1]["n"]) if inside else persons.counts["n"] / 100
    point = context.estimate(persons.counts["n_events"], beyond, curve_point=True)
    return {Kind.PREDICTED_RISK: persons.near_prevalence(point)}


def shrinkage(row: ExactRow, context: DisclosureContext) -> Rules:
    n_events = max(counts["n_events"] for counts in context.rows(tables.ASSESSMENT_COUNTS))
    return {Kind.SLOPE: context.estimate(n_events)}


def replicates(row: ExactRow, context: DisclosureContext) -> Rules:
    """A resample lacks all k events of a level with a chance of exp(-k), so the share of failures would give k.

    The numbers are hidden whenever a level is thin, since hiding them only after a failure would tell as much.
    """

    def rule() -> Rule:
        at = [
            each
            for each in context.rows(tables.VALIDATION_REPLICATES)
            if row.get("horizon") in (each["horizon"], None)
        ]
        at = at or context.rows(tables.VALIDATION_REPLICATES)
        groups = [*context.rows(tables.LADDER_TERMS), *context.rows(tables.COHORT_COUNTS)]
        thin = any(
            context.policy.is_small(group.get(n, 0)) for group in groups for n in ("n_events", "n_competing")
        )
        failed_fits = any(each["failed_refit"] or each["failed_spline"] for each in at)
        # A replicate that fails the guard had too few events by the horizon, or too few persons at risk.
        reveals = [
            count
            for each in at
            for support in context.rows(tables.HORIZON_SUPPORT, horizon=each["horizon"])
            for kind in (Kind.EVENTS, Kind.AT_RISK)
            for count in context.rules_of(support)[kind].reveals
            if each["failed_guard"] or each["failed_risk"]
        ]
        return Rule(supported=not (context.policy.enabled and (thin or failed_fits)), reveals=tuple(reveals))

    return {Kind.REPLICATES: context.cached(("replicates", str(row.get("horizon"))), rule)}


def stability(row: ExactRow, context: DisclosureContext) -> Rules:
    persons = evaluated(row, context)
    return persons.count_rules | replicates(row, context) | {Kind.ESTIMATE: persons.measure()}


def stability_bins(row: ExactRow, context: DisclosureContext) -> Rules:
    mean = context.estimate(row["n"])
    return {Kind.PREDICTED_RISK: evaluated(row, context).near_prevalence(mean), Kind.ESTIMATE: mean}


def optimism(row: ExactRow, context: DisclosureContext) -> Rules:
    """An apparent value is released on the terms of the corrected value.

    Its optimism is a mean over refits to all persons, and gives no count away. That of a predictive value is an
    exception: it rests on the persons on one side of a threshold.
    """
    if row["measure"] == "shrinkage":
        rule = shrinkage(row, context)[Kind.SLOPE]
    else:
        table = row.table.replace("_optimism", "_models" if isinstance(row["model"], str) else "_pairs")
        keys = [key for key in row.table.keys if key != "measure" and row.get(key) is not None]
        corrected = context.row(table, **{key: row[key] for key in keys if row[key] == row[key]})
        rule = context.rules_of(corrected)[corrected.table.column(row["measure"].removeprefix("log_")).kind]
    apparent = correction = replace(rule, formula=None) if rule.formula else rule
    if not rule.curve_point and row["measure"] not in ("shrinkage", "ppv", "npv"):
        correction = evaluated(row, context).measure()
    # A replicate with nobody above the threshold has no predictive value, so their number goes with the estimate.
    used = replicates(row, context)[Kind.REPLICATES]
    if rule.curve_point or row["measure"] in ("ppv", "npv"):
        supported, reveals = rule.supported and used.supported, rule.reveals + used.reveals
        used = Rule(supported=supported, reveals=reveals, curve_point=rule.curve_point)
    return {Kind.APPARENT: apparent, Kind.ESTIMATE: correction, Kind.REPLICATES: used}


RULES: dict[str, RowRules] = {
    "discrimination": discrimination,
    "calibration": calibration,
    "calibration_groups": calibration_groups,
    "calibration_curve": calibration_curve,
    "shrinkage": shrinkage,
    "stability": stability,
    "stability_bins": stability_bins,
    "optimism": optimism,
    "replicates": replicates,
}
