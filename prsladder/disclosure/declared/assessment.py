"""Discrimination, calibration and stability, and the optimism of any measure."""

import math
from dataclasses import replace
from functools import partial
from statistics import NormalDist

from prsladder.disclosure.coarsen import untied
from prsladder.disclosure.declared.sets import Evaluated, band, evaluated
from prsladder.disclosure.rules import (
    POOLED_DIGITS,
    READER_DIGITS,
    Declaration,
    Desk,
    Row,
    Rule,
    Rules,
    each,
    keys,
    with_interval,
)

ROW_KEYS = ("variable", "subgroup", "model", "full", "reduced", "horizon", "evaluation", "threshold")
Z = NormalDist().inv_cdf(0.975)


def row_keys(persons: Evaluated) -> Rules:
    return keys(*ROW_KEYS) | persons.columns


def discrimination(row: Row, desk: Desk) -> Rules:
    persons = evaluated(row, desk)
    pooled = persons.measure(POOLED_DIGITS)
    brier = persons.near_prevalence(persons.part_of_whole(persons.measure(), persons.persons))
    return {
        **row_keys(persons),
        **with_interval(pooled, "concordance", "delta_concordance"),
        **with_interval(persons.share_of_pairs(pooled), "auc", "delta_auc"),
        **each(pooled, "auc_se", "delta_auc_se"),
        **with_interval(brier if persons.barely_censored else persons.measure(), "brier", "delta_brier"),
        # With the Brier score, it gives that of the null model, p (1 - p).
        **with_interval(
            persons.prevalence() if persons.barely_censored else persons.measure(), "scaled_brier"
        ),
    }


def calibration(row: Row, desk: Desk) -> Rules:
    persons = evaluated(row, desk)
    events, n_events, ratio = persons.events(), row["observed_events"], row["oe_ratio"]
    pooled = desk.estimate(n_events, digits=POOLED_DIGITS)
    rules = {
        **row_keys(persons),
        "observed_events": desk.count(*events, n_events),
        "expected_events": desk.estimate(
            n_events,
            reveals=[events],
            formula=lambda shown: row["expected_events"] * shown(events) / n_events,
        ),
        "expected_risk": persons.near_prevalence(persons.part_of_whole(persons.measure(), persons.persons)),
        **each(persons.prevalence(), "observed_risk", "observed_risk_se"),
        **with_interval(persons.part_of_whole(pooled, events), "oe_ratio"),
        **with_interval(pooled, "slope"),
        **with_interval(persons.measure(), "ici", "e50", "e90"),
    }
    if row["evaluation"] != "optimism-corrected":  # the error of log O/E is then 1 / sqrt(events)
        poisson = replace(pooled, reveals=(events,))
        rules |= {
            "oe_ratio_se": replace(poisson, formula=lambda shown: ratio / shown(events) ** 0.5),
            "oe_ratio_lower": replace(
                poisson, formula=lambda shown: ratio * math.exp(-Z / shown(events) ** 0.5)
            ),
            "oe_ratio_upper": replace(
                poisson, formula=lambda shown: ratio * math.exp(Z / shown(events) ** 0.5)
            ),
        }
    return rules


def _risk_group(row: Row, desk: Desk) -> tuple[Rule, Rule]:
    """Count the persons and the events of a quantile group of predicted risk."""
    persons = evaluated(row, desk)
    persons.events()
    sizes = persons.group_sizes(row["model"])
    who = (*persons.ranking(row["model"]), "group", row["group"])
    size = band(desk, persons.who, "groups", who, row["n"], untied(sizes))
    return size, desk.count(who, persons.event, row["n_events"])


def calibration_groups(row: Row, desk: Desk) -> Rules:
    size, events = _risk_group(row, desk)
    for other in desk.rows("calibration_groups", model=row["model"], group=row["group"]):
        # A group of the same size holds much the same persons, even where the ranking moves.
        if other["horizon"] < row["horizon"] and abs(other["n"] - row["n"]) <= 1:
            desk.ledger.compare(*events.reveals, *_risk_group(other, desk)[1].reveals)
    exact = desk.barely_censored(row["n"], row["n_censored"])
    observed = desk.estimate(row["n_events"], reveals=size.reveals + events.reveals, exact=exact)
    # The groups' means and the overall mean would solve for sizes that ties made unequal.
    expected = desk.estimate(
        row["n"], reveals=[key for key in size.reveals if key[0] not in desk.ledger.shares]
    )
    return {
        **keys(*ROW_KEYS, "group"),
        "n": size,
        "n_events": events,
        "expected_risk": evaluated(row, desk).near_prevalence(expected),
        **each(observed, "observed_risk", "observed_risk_se"),
    }


def calibration_curve(row: Row, desk: Desk) -> Rules:
    """The curve spans the 1st to the 99th percentile, which in a small study are all but the extremes."""
    persons = evaluated(row, desk)
    groups = desk.rows("calibration_groups", model=row["model"], horizon=row["horizon"])
    inside = groups[0]["expected_risk"] <= row["predicted"] <= groups[-1]["expected_risk"]
    beyond = min(groups[0]["n"], groups[-1]["n"]) if inside else persons.counts["n"] / 100
    point = persons.near_prevalence(desk.estimate(persons.counts["n_events"], beyond, optional=True))
    return keys(*ROW_KEYS) | each(point, "predicted", "observed")


def shrinkage(row: Row, desk: Desk) -> Rules:
    n_events = max(counts["n_events"] for counts in desk.rows("assessment_counts"))
    return keys("model") | with_interval(desk.estimate(n_events, digits=POOLED_DIGITS), "slope")


def stability(row: Row, desk: Desk) -> Rules:
    persons = evaluated(row, desk)
    return row_keys(persons) | keys("n_boot_used") | {"mape_mean": persons.measure()}


def stability_bins(row: Row, desk: Desk) -> Rules:
    """The sizes are left out: with ties, the bins would cut the ranking a few persons from its other cuts."""
    mean = desk.estimate(row["n"])
    risks = each(
        evaluated(row, desk).near_prevalence(mean), "risk", "refit_lower", "refit_median", "refit_upper"
    )
    return keys(*ROW_KEYS, "bin") | risks | {"mape": mean}


def replicates(row: Row, desk: Desk) -> Rules:
    return keys("horizon", "n_boot_used", "failed_refit", "failed_spline", "failed_guard", "failed_risk")


def optimism(topic: str, models: Declaration, pairs: Declaration, row: Row, desk: Desk) -> Rules:
    """An apparent value is released on the terms of the corrected value.

    Its optimism is a mean over refits to all persons, and counts nobody; a predictive value's rests on one side.
    """
    if row["measure"] == "shrinkage":
        rule = shrinkage(row, desk)["slope"]
    else:
        element, declare = ("models", models) if isinstance(row["model"], str) else ("pairs", pairs)
        match = {key: row[key] for key in ROW_KEYS if row.get(key) is not None and row[key] == row[key]}
        table = f"{topic}_{element}"
        corrected = desk.once((table, *match.items()), lambda: declare(desk.row(table, **match), desk))
        rule = corrected[row["measure"].removeprefix("log_")]
    apparent = correction = replace(rule, digits=READER_DIGITS, formula=None)
    if not rule.optional and row["measure"] not in ("shrinkage", "ppv", "npv"):
        correction = evaluated(row, desk).measure()
    rules = keys(*ROW_KEYS, "measure", "n_boot_used") | {"apparent": apparent}
    return rules | each(correction, "optimism", "optimism_mcse")


def topic_tables(topic: str, models: Declaration, pairs: Declaration) -> dict[str, Declaration]:
    corrections = partial(optimism, topic, models, pairs)
    return {f"{topic}_models": models, f"{topic}_pairs": pairs, f"{topic}_optimism": corrections}


TABLES: dict[str, Declaration] = {
    **topic_tables("discrimination", discrimination, discrimination),
    **topic_tables("concordance", discrimination, discrimination),
    "calibration_models": calibration,
    "calibration_groups": calibration_groups,
    "calibration_curve": calibration_curve,
    "calibration_shrinkage": shrinkage,
    "calibration_optimism": partial(optimism, "calibration", calibration, calibration),
    "stability_models": stability,
    "stability_bins": stability_bins,
    "validation_replicates": replicates,
    "subgroup_discrimination": discrimination,
    "subgroup_concordance": discrimination,
    "subgroup_calibration": calibration,
}
