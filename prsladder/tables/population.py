"""What other persons and other scores add: the onset, index event bias, imputation and the screen."""

from prsladder.tables.declaration import ResultColumn, ResultTable, measure, private_columns
from prsladder.tables.models import HAZARD_RATIO

_BEHIND = private_columns("n", "n_events")

ONSET_COEFFICIENTS = ResultTable(
    "onset_coefficients",
    ["term"],
    [
        *_BEHIND,
        ResultColumn("approximate_n", "Persons", digits=2, decimals=0),
        ResultColumn("approximate_events", "Diagnoses", digits=2, decimals=0),
        *HAZARD_RATIO,
    ],
    rules="own_counts",
)
INDEX_EVENT_BIAS = ResultTable(
    "index_event_bias", ["term", "shared_variance", "shared_hr"], HAZARD_RATIO, rules="coefficients"
)
INDEX_EVENT_TIPPING_POINTS = ResultTable(
    "index_event_tipping_points",
    ["term", "shared_variance"],
    [
        ResultColumn("shared_hr_estimate", "Estimate", digits=3),
        ResultColumn("shared_hr_interval", "Interval", digits=3),
    ],
    rules="coefficients",
)
INDEX_EVENT_LIABILITY = ResultTable(
    "index_event_liability",
    ["term"],
    [
        ResultColumn("share_diagnosed", "Diagnosed", digits=2, decimals=1, percent=True),
        ResultColumn("correlation", "Correlation with liability", digits=3),
    ],
    rules="coefficients",
)
IMPUTED_COEFFICIENTS = ResultTable(
    "imputed_coefficients",
    ["model", "term"],
    [
        *_BEHIND,
        *HAZARD_RATIO,
        ResultColumn("missing_information", "Missing information", digits=2, decimals=0, percent=True),
    ],
    rules="coefficients",
)
INCOMPLETE_COMPARISON = ResultTable(
    "incomplete_comparison",
    ["variable"],
    [
        *_BEHIND,
        ResultColumn("mean_complete", "Complete", digits=3),
        ResultColumn("mean_incomplete", "Incomplete", digits=3),
        ResultColumn("standardized_difference", "Standardized difference", digits=2),
    ],
    rules="own_counts",
)
INCOMPLETE_RISKS = ResultTable(
    "incomplete_risks",
    ["group", "time"],
    [*_BEHIND, measure("risk", "Risk", digits=3, decimals=1, percent=True)],
    rules="own_counts",
)
SCREEN_SCORES = ResultTable(
    "screen_scores", ["score"], [*_BEHIND, *HAZARD_RATIO, ResultColumn("fdr", "FDR")], rules="own_counts"
)
