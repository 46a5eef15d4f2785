"""Absolute risk: by score group and for the whole cohort, at given times and along curves."""

from dataclasses import replace

from prsladder.tables.declaration import (
    N_AT_RISK,
    N_CENSORED,
    N_COMPETING,
    N_EVENTS,
    P_VALUE,
    QUANTILE_DIGITS,
    N,
    ResultColumn,
    ResultTable,
    key_columns,
    measure,
    private_columns,
)
from prsladder.tables.kinds import Kind

_GROUP = ["group", "label", "time"]
_RISKS = [
    measure("risk", "Risk", Kind.RISK, decimals=1, percent=True),
    measure("competing_risk", "Risk of the competing event", Kind.COMPETING_RISK, decimals=1, percent=True),
]
# Where censoring depends on the predictors, a group has its adjusted risks beside the plain ones. The whole cohort
# leads with the adjusted risks, and has the plain ones beside them.
_BESIDE = [
    replace(risk, name=f"{word}_{risk.name}", label=f"{word.capitalize()} {risk.label.lower()}")
    for word in ("adjusted", "unadjusted")
    for risk in _RISKS
]
_DIFFERENCE = measure("difference", "Difference", Kind.CONTRAST, decimals=1, percent=True)
_AT_TIMES = [
    *(N, N_EVENTS, N_COMPETING, N_CENSORED, N_AT_RISK, *_RISKS, *_BESIDE, _DIFFERENCE),
    ResultColumn("ratio", "Ratio", Kind.CONTRAST, suffixes=("_lower", "_upper")),
    ResultColumn("log_ratio_se", "SE of the log ratio", Kind.CONTRAST, decimals=3),
    measure("case_share", "Share of cases", Kind.CASE_SHARE, decimals=1, percent=True),
    *private_columns("min_at_risk_before", "n_cohort", "untied", "reference"),
]
_CURVES = [
    *(N_AT_RISK, N_EVENTS, N_COMPETING, *_RISKS),
    *key_columns("supported"),
    *private_columns("at_origin"),
]
_TIME_LOST = [
    measure("rmtl", "Time lost", Kind.RISK),
    measure("competing_rmtl", "Time lost to the competing event", Kind.COMPETING_RISK),
    measure("rmtl_difference", "Difference", Kind.CONTRAST),
]

CUMULATIVE_RISK_RISKS = ResultTable("cumulative_risk_risks", ["score", *_GROUP], _AT_TIMES, rules="risks")
CUMULATIVE_RISK_TOP = ResultTable(
    "cumulative_risk_top", ["score", "cut_prob", *_GROUP], _AT_TIMES, rules="risks"
)
CUMULATIVE_RISK_CURVES = ResultTable("cumulative_risk_curves", ["score", *_GROUP], _CURVES, rules="curves")
CUMULATIVE_RISK_SMOOTH = ResultTable(
    "cumulative_risk_smooth",
    ["score", "group", "time"],
    [
        *(replace(risk, suffixes=(), digits=QUANTILE_DIGITS) for risk in _RISKS),
        *private_columns("end", "follows_groups"),
    ],
    rules="smooth_curves",
)
CUMULATIVE_RISK_TIME_LOST = ResultTable(
    "cumulative_risk_time_lost", ["score", *_GROUP], _TIME_LOST, rules="time_lost"
)
CUMULATIVE_RISK_TEST = ResultTable(
    "cumulative_risk_test",
    ["score"],
    [ResultColumn("statistic", "χ²", decimals=1), *key_columns("df"), P_VALUE],
    rules="risk_test",
)
CUMULATIVE_RISK_OVERALL_RISKS = ResultTable("cumulative_risk_overall_risks", _GROUP, _AT_TIMES, rules="risks")
CUMULATIVE_RISK_OVERALL_CURVES = ResultTable(
    "cumulative_risk_overall_curves", _GROUP, _CURVES, rules="overall_curves"
)
CUMULATIVE_RISK_OVERALL_TIME_LOST = ResultTable(
    "cumulative_risk_overall_time_lost", _GROUP, _TIME_LOST, rules="overall_time_lost"
)
STANDARDIZED_RISK_RISKS = ResultTable(
    "standardized_risk_risks",
    ["score", "model", "prob", "time"],
    [
        ResultColumn("score_value", "Score, SD", Kind.QUANTILE),
        ResultColumn("raw_score", "Raw score", Kind.RAW_QUANTILE),
        *(N_AT_RISK, *_RISKS, _DIFFERENCE),
        measure("ratio", "Ratio", Kind.CONTRAST),
        *private_columns("min_at_risk_before"),
    ],
    rules="standardized_risks",
)
