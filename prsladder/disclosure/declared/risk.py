"""Absolute risk: by score group and for the whole cohort, at given times and along curves."""

import math
from dataclasses import replace
from functools import partial

from prsladder.disclosure.declared.sets import EXIT_COLUMNS, band, level
from prsladder.disclosure.ledger import AT_RISK, COHORT, PERSONS, What, Who
from prsladder.disclosure.rules import (
    KEY,
    Declaration,
    Desk,
    Row,
    Rule,
    Rules,
    each,
    jointly,
    keys,
    quantile_decimals,
    with_interval,
)

CAUSES = {"": "n_events", "competing_": "n_competing"}
GROUP_KEYS = ("score", "cut_prob", "group", "label", "time")


def _grouping(row: Row) -> Row:
    return {column: row[column] for column in ("score", "cut_prob") if column in row}


def _group(row: Row, desk: Desk) -> Who:
    """Enter the group of a row of risks, with its size."""
    desk.ledger.count(COHORT, PERSONS, row["n_cohort"])
    if row["n"] == row["n_cohort"]:
        return COHORT
    who = ("score", row.get("score"), row.get("cut_prob"), row["group"])
    band(desk, COHORT, row.get("cut_prob"), who, row["n"], row["untied"])
    return who


def _risk(row: Row, desk: Desk, column: str) -> Rule:
    """Censoring blurs a risk too little to count on: times the group's size, it is close to the events."""
    who = _group(row, desk)
    events = desk.ledger.count(who, What(EXIT_COLUMNS[column], "t1", row["time"]), row[column])
    exact = desk.barely_censored(row["n"], row["n_censored"])
    return desk.estimate(row[column], reveals=[(who, PERSONS), events], exact=exact)


def _contrast(row: Row, own: Rule, reference: Rule) -> Rule:
    """The reference group has no contrast to hide."""
    return KEY if row["group"] == row["reference"] else jointly(own, reference)


def risks(table: str, row: Row, desk: Desk) -> Rules:
    # All groups are entered first, because a ranking takes its bands in order.
    groups = desk.rows(table, **_grouping(row), time=row["time"])
    risk = {group["group"]: _risk(group, desk, "n_events") for group in groups}
    who = _group(row, desk)
    rules = keys(*GROUP_KEYS) | {"n": desk.count(who, PERSONS, row["n"])}
    for column, kind in {**EXIT_COLUMNS, "n_at_risk": AT_RISK}.items():
        if column in row:
            rules[column] = desk.count(who, What(kind, "t1", row["time"]), row[column])
    if "n_competing" in row:
        rules |= with_interval(_risk(row, desk, "n_competing"), "competing_risk")
    contrast = _contrast(row, risk[row["group"]], risk[row["reference"]])
    return {
        **rules,
        **with_interval(risk[row["group"]], "risk"),
        **with_interval(contrast, "difference"),
        **each(contrast, "ratio", "log_ratio_se", "ratio_lower", "ratio_upper"),
        **with_interval(jointly(*risk.values()) if len(risk) > 1 else KEY, "case_share"),
    }


def curves(table: str, row: Row, desk: Desk) -> Rules:
    group = desk.row(table, **_grouping(row), group=row["group"])
    who, rules = _group(group, desk), keys(*GROUP_KEYS, "supported")
    if row["at_origin"]:
        rules["n_at_risk"] = desk.count(who, What(AT_RISK, "t1", row["time"]), row["n_at_risk"])
        if who == COHORT and desk.rows("cohort_counts", group="incident"):
            incident = level(desk, "t1_status", "incident")
            desk.ledger.compare((who, What(AT_RISK, "t1", row["time"])), (incident, PERSONS))
        return rules | keys(*CAUSES.values()) | with_interval(Rule(), "risk", "competing_risk")
    # Only a policy that is off leaves a number at risk here.
    rules |= {"n_at_risk": KEY if math.isnan(row["n_at_risk"]) else desk.estimate(0)}
    for prefix, column in CAUSES.items():
        if column in row and row[column] == row[column]:
            step = What(EXIT_COLUMNS[column], "curve", row["time"])
            rules[column] = desk.count(who, step, row[column], optional=True)
            exact = desk.barely_censored(group["n"], group["n_censored"])
            risk = desk.estimate(
                row[column], reveals=[(who, PERSONS), (who, step)], exact=exact, optional=True
            )
            rules |= with_interval(risk, prefix + "risk")
        else:
            rules |= keys(column) | with_interval(Rule(), prefix + "risk")
    return rules


def time_lost(table: str, row: Row, desk: Desk) -> Rules:
    """Time lost goes with its risk, which the growth of time lost between two times would bound."""
    groups = {group["group"]: group for group in desk.rows(table, **_grouping(row), time=row["time"])}
    own = groups[row["group"]]

    def area(group: Row, column: str = "n_events") -> Rule:
        return replace(_risk(group, desk, column), exact=False)

    rules = keys(*GROUP_KEYS) | with_interval(area(own), "rmtl")
    if "n_competing" in own:
        rules |= with_interval(area(own, "n_competing"), "competing_rmtl")
    return rules | with_interval(_contrast(own, area(own), area(groups[own["reference"]])), "rmtl_difference")


def test(row: Row, desk: Desk) -> Rules:
    rows = desk.rows("cumulative_risk_risks", **_grouping(row))
    last = [group for group in rows if group["time"] == rows[-1]["time"]]
    estimate = desk.estimate(sum(group["n_events"] for group in last), *(group["n"] for group in last))
    return keys("score", "df") | each(estimate, "statistic", "p_value")


def _near_overall(whole: Row, desk: Desk, column: str) -> Rule:
    """At the median of a weak score, the standardized risk is the whole cohort's, and so counts its events."""
    risk = _risk(whole, desk, column)
    return replace(risk, exact=False) if risk.exact else desk.estimate(whole[column])


def standardized(row: Row, desk: Desk) -> Rules:
    whole = desk.row("cumulative_risk_overall_risks", time=row["time"])
    beyond, raw = whole["n"] * min(row["prob"], 1 - row["prob"]), desk.row("cohort_scores", name=row["score"])
    return {
        **keys("score", "model", "prob", "time"),
        "score_value": desk.estimate(beyond, decimals=quantile_decimals(1)),
        "raw_score": desk.estimate(beyond, decimals=quantile_decimals(raw["sd"])),
        # On a clock of its own, since one design counts the incident persons only.
        "n_at_risk": desk.count(COHORT, What(AT_RISK, "standardized", row["time"]), row["n_at_risk"]),
        **with_interval(desk.estimate(whole["n_events"]), "difference", "ratio"),
        **{
            name: rule
            for prefix, column in CAUSES.items()
            if column in whole
            for name, rule in with_interval(_near_overall(whole, desk, column), prefix + "risk").items()
        },
    }


TABLES: dict[str, Declaration] = {
    **{
        f"{topic}_{declare.__name__}": partial(declare, f"{topic}_risks")
        for topic in ("cumulative_risk", "cumulative_risk_overall")
        for declare in (risks, curves, time_lost)
    },
    "cumulative_risk_top": partial(risks, "cumulative_risk_top"),
    "cumulative_risk_test": test,
    "standardized_risk_risks": standardized,
}
