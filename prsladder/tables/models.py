"""The fitted models: coefficients, tests, the checks of entry and design, and the case mix."""

from prsladder.tables.declaration import (
    N_EVENTS,
    P_VALUE,
    POOLED_DIGITS,
    N,
    ResultColumn,
    ResultTable,
    key_columns,
    private_columns,
    private_table,
)
from prsladder.tables.kinds import Kind

LIKELIHOOD_DIGITS = 8  # a reader uses their differences
HAZARD_RATIO = [
    ResultColumn("estimate", "Log HR", digits=POOLED_DIGITS, decimals=3, scale="identity"),
    ResultColumn("se", "SE", digits=POOLED_DIGITS, decimals=3),
    ResultColumn("hr", "HR", suffixes=("_lower", "_upper"), digits=POOLED_DIGITS),
    P_VALUE,
]
_TERM = ResultColumn("term", "Term", Kind.TERM)
_DF = ResultColumn("df", "df", Kind.KEY, decimals=0)

LADDER_TABLE = ResultTable(
    "ladder_table",
    ["model"],
    [
        *key_columns("scores", "n_scores"),
        *(N, N_EVENTS),
        ResultColumn("loglik", "Log-likelihood", digits=LIKELIHOOD_DIGITS, decimals=1),
        ResultColumn("aic", "AIC", digits=LIKELIHOOD_DIGITS, decimals=1),
        ResultColumn(
            "concordance", "C", Kind.CONCORDANCE, suffixes=("_se",), digits=POOLED_DIGITS, decimals=3
        ),
        ResultColumn("events_per_parameter", "Events per coefficient", Kind.EVENTS_PER_PARAMETER, decimals=0),
        ResultColumn("heuristic_shrinkage", "Heuristic shrinkage factor"),
        ResultColumn("ph_p_value", "p of proportional hazards"),
    ],
    rules="fit",
)
LADDER_COEFFICIENTS = ResultTable(
    "ladder_coefficients", ["model", "term"], [_TERM, *HAZARD_RATIO], rules="coefficients"
)
LADDER_COMPETING_COEFFICIENTS = ResultTable(
    "ladder_competing_coefficients", ["model", "term"], [_TERM, *HAZARD_RATIO], rules="competing_coefficients"
)
LADDER_TERMS = private_table(
    "ladder_terms", ["term"], ["variable", "level", "names_level", "n", "n_events", "n_competing"]
)
LADDER_TESTS = ResultTable(
    "ladder_tests",
    ["full", "reduced"],
    [
        *key_columns("added", "prespecified"),
        _DF,
        ResultColumn("chisq", "χ²", digits=POOLED_DIGITS, decimals=1),
        P_VALUE,
        ResultColumn("delta_aic", "Change in AIC", digits=POOLED_DIGITS, decimals=1, signed=True),
        ResultColumn("delta_concordance", "Change in C", decimals=3, signed=True),
    ],
    rules="all_events",
)
_TEST = [ResultColumn("chisq", "χ²", decimals=1), _DF, P_VALUE]
_BEHIND = private_columns("n", "n_events")
PROPORTIONAL_HAZARDS = ResultTable("proportional_hazards", ["model", "term"], _TEST, rules="all_events")
PERIOD_COEFFICIENTS = ResultTable(
    "period_coefficients", ["term", "start", "end"], [*_BEHIND, *HAZARD_RATIO], rules="own_counts"
)
SCORE_SPLINE = ResultTable(
    "score_spline", ["term", "score_value"], [*_BEHIND, *HAZARD_RATIO], rules="own_counts"
)
SCORE_SPLINE_TESTS = ResultTable("score_spline_tests", ["term"], _TEST, rules="all_events")
QUANTILE_COEFFICIENTS = ResultTable(
    "quantile_coefficients",
    ["term", "group", "from_prob", "to_prob"],
    [*_BEHIND, *HAZARD_RATIO],
    rules="score_groups",
)
TOP_COEFFICIENTS = ResultTable(
    "top_coefficients", ["term", "cut_prob"], [*_BEHIND, *HAZARD_RATIO], rules="score_groups"
)
ENTRY_CHECK = ResultTable(
    "entry_check",
    [],
    [
        N,
        ResultColumn("n_exits", "Exits", Kind.EXITS, digits=15, decimals=0),
        ResultColumn("n_pairs", "Comparable pairs", decimals=0),
        ResultColumn("tau", "Conditional Kendall’s tau", decimals=3),
        ResultColumn("z", "z"),
        P_VALUE,
    ],
    rules="entry_check",
)
DESIGN_TESTS = ResultTable(
    "design_tests",
    ["test"],
    [*key_columns("null_model", "rejected"), _DF, ResultColumn("statistic", "χ²", decimals=1), P_VALUE],
    rules="design_tests",
)
SUBGROUP_COEFFICIENTS = ResultTable(
    "subgroup_coefficients",
    ["variable", "subgroup", "model", "term"],
    [N, N_EVENTS, *HAZARD_RATIO],
    rules="subgroup_coefficients",
)
SUBGROUP_TESTS = ResultTable(
    "subgroup_tests",
    ["variable", "model", "term"],
    _TEST,
    rules="subgroup_tests",
)
SUBGROUP_TRENDS = ResultTable(
    "subgroup_trends", ["variable", "model", "term"], [_TEST[0], *HAZARD_RATIO], rules="subgroup_tests"
)
CASE_MIX_MODELS = ResultTable(
    "case_mix_models",
    ["model"],
    [
        ResultColumn("lp_mean_development", "Mean"),
        ResultColumn("lp_sd_development", "SD"),
        ResultColumn("lp_mean_external", "Mean"),
        ResultColumn("lp_sd_external", "SD"),
        ResultColumn("lp_mean_difference", "Difference in means", signed=True),
        ResultColumn("lp_sd_ratio", "Ratio of SDs"),
    ],
    rules="all_persons",
)
