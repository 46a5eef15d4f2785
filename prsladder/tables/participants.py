"""Who was studied."""

from prsladder.tables.declaration import (
    N_AT_RISK,
    N_CENSORED,
    N_COMPETING,
    N_EVENTS,
    QUANTILE_DIGITS,
    N,
    ResultColumn,
    ResultTable,
    count,
    key_columns,
    private_columns,
    private_table,
)
from prsladder.tables.kinds import Kind

_MOMENTS = [ResultColumn("mean", "Mean", Kind.MEAN), ResultColumn("sd", "SD", Kind.SD)]
_QUARTILES = [
    ResultColumn("q25", "Lower quartile", Kind.QUANTILE),
    ResultColumn("median", "Median", Kind.QUANTILE),
    ResultColumn("q75", "Upper quartile", Kind.QUANTILE),
]

PARTICIPANTS_FLOW = ResultTable(
    "participants_flow", ["step"], [count("n_excluded", "Excluded", Kind.LEFT_OUT), N], rules="flow"
)
PARTICIPANTS_FILES = ResultTable(
    "participants_files",
    ["file"],
    [
        *key_columns("holds"),
        count("n_rows", "Rows", Kind.PERSONS),
        count("n_matched", "Eligible persons found in it", Kind.MATCHED),
    ],
    rules="files",
)
PARTICIPANTS_MISSING = ResultTable(
    "participants_missing",
    ["variable"],
    [count("n_missing", "Persons with no value", Kind.PERSONS)],
    rules="missing",
)
COHORT_COUNTS = ResultTable(
    "cohort_counts",
    ["group"],
    [
        *(N, N_EVENTS, N_COMPETING, N_CENSORED),
        ResultColumn(
            "median_followup", "Median follow-up", Kind.QUANTILE, digits=QUANTILE_DIGITS, decimals=1
        ),
        *private_columns("n_beyond_median"),
    ],
    rules="cohort_counts",
)
COHORT_TABLE = ResultTable(
    "cohort_table",
    ["variable", "role", "level", "column"],
    [
        N,
        ResultColumn("percent", "%", Kind.SHARE, decimals=1),
        *_MOMENTS,
        *_QUARTILES,
        ResultColumn("min", "Minimum", Kind.EXTREME),
        ResultColumn("max", "Maximum", Kind.EXTREME),
        *private_columns("n_column", "n_apart", "n_merged"),
    ],
    rules="cohort_table",
)
COHORT_NESTING = private_table("cohort_nesting", ["variable", "level"], ["outer_variable", "outer_level"])
COHORT_SCORES = ResultTable("cohort_scores", ["name"], [*_MOMENTS, *_QUARTILES], rules="scores")
COHORT_SCORES_BY_STATUS = ResultTable(
    "cohort_scores_by_status", ["name", "status"], [N, *_MOMENTS], rules="scores_by_status"
)
COHORT_SCORE_HISTOGRAM = ResultTable(
    "cohort_score_histogram",
    ["score", "lower", "upper"],
    [N, ResultColumn("density", "Density", Kind.SHARE)],
    rules="histogram",
)
COHORT_SCORE_CORRELATIONS = ResultTable(
    "cohort_score_correlations",
    ["score", "other"],
    [ResultColumn("correlation", "Correlation")],
    rules="all_persons",
)
HORIZON_SUPPORT = ResultTable(
    "horizon_support",
    ["horizon"],
    [
        *(N, N_EVENTS, N_AT_RISK),
        ResultColumn(
            "censoring_survival",
            "Chance of not being censored",
            Kind.SHARE,
            digits=QUANTILE_DIGITS,
            decimals=1,
            percent=True,
        ),
        *key_columns("supported"),
        *private_columns("n_censored"),
    ],
    rules="horizon_support",
)
SUBGROUP_COUNTS = ResultTable(
    "subgroup_counts",
    ["variable", "subgroup"],
    [N, N_EVENTS, N_COMPETING, *key_columns("analysed")],
    rules="subgroup_counts",
)
OMITTED_PARTS = private_table("omitted_parts", ["part"], ["message"])
