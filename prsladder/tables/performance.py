"""Discrimination, calibration and stability, for all persons and in subgroups."""

from prsladder.tables.declaration import (
    N_EVENTS,
    POOLED_DIGITS,
    N,
    ResultColumn,
    ResultTable,
    count,
    differences,
    measure,
    private_columns,
    private_table,
)
from prsladder.tables.kinds import Kind

MODEL_KEYS = ["model", "horizon", "evaluation"]
PAIR_KEYS = ["full", "reduced", "horizon", "evaluation"]
EVALUATED = [N, count("n_removed", "Persons without a prediction", Kind.LEFT_OUT)]
N_BOOT_USED = count("n_boot_used", "Replicates", Kind.REPLICATES)
_SUBGROUP_KEYS = ["variable", "subgroup", *MODEL_KEYS]

# A measure that is added to one of these three lists is released, pooled on its scale, and reported.
# fmt: off
_DISCRIMINATION = [
    measure("auc", "AUC", Kind.AUC, digits=POOLED_DIGITS, decimals=3, scale="logit", paired=True, phrase="the AUC"),
    measure("brier", "Brier score", Kind.BRIER, decimals=4, paired=True, phrase="the Brier score"),
    measure("scaled_brier", "Scaled Brier", Kind.SCALED_BRIER, decimals=1, percent=True,
            phrase="the scaled Brier score"),
]
_CONCORDANCE = [
    measure("concordance", "Harrell’s C", Kind.CONCORDANCE, digits=POOLED_DIGITS, decimals=3, scale="logit",
            paired=True),
    measure("uno_c", "Uno’s C", Kind.CONCORDANCE, digits=POOLED_DIGITS, decimals=3, scale="logit", paired=True),
]
_CALIBRATION = [
    measure("oe_risk_ratio", "Observed/predicted risk", Kind.RISK, digits=POOLED_DIGITS, scale="log",
            phrase="the ratio of observed to predicted risk"),
    measure("oe_ratio", "Observed/expected events", Kind.OE_RATIO, digits=POOLED_DIGITS, scale="log",
            phrase="the ratio of observed to expected events"),
    measure("slope", "Calibration slope", Kind.SLOPE, digits=POOLED_DIGITS, scale="identity",
            phrase="the calibration slope"),
    measure("ici", "ICI", decimals=1, percent=True),
    measure("e50", "E50", decimals=1, percent=True),
    measure("e90", "E90", decimals=1, percent=True),
]
# fmt: on
_MEAN_RISKS = [
    ResultColumn("expected_risk", "Predicted", Kind.PREDICTED_RISK, decimals=1, percent=True),
    ResultColumn("observed_risk", "Observed", Kind.RISK, suffixes=("_se",), decimals=1, percent=True),
]
_CALIBRATION_COLUMNS = [
    *EVALUATED,
    count("observed_events", "Observed events", Kind.EVENTS),
    ResultColumn("expected_events", "Expected events", Kind.EXPECTED_EVENTS, decimals=1),
    *_MEAN_RISKS,
    *_CALIBRATION,
]


def optimism_table(topic: str, *further_keys: str) -> ResultTable:
    return ResultTable(
        f"{topic}_optimism",
        ["model", "full", "reduced", "horizon", *further_keys, "measure"],
        [
            ResultColumn("apparent", "Apparent", Kind.APPARENT, decimals=4),
            ResultColumn("optimism", "Optimism", decimals=4, signed=True),
            ResultColumn("optimism_mcse", "Monte Carlo error", decimals=4),
            N_BOOT_USED,
        ],
        rules="optimism",
    )


_OUTCOMES = ["n", "n_removed", "n_events", "n_competing", "n_censored", "n_event_free"]
ASSESSMENT_COUNTS = private_table("assessment_counts", ["horizon"], _OUTCOMES)
SUBGROUP_ASSESSMENT_COUNTS = private_table(
    "subgroup_assessment_counts", ["variable", "subgroup", "horizon"], _OUTCOMES
)

DISCRIMINATION_MODELS = ResultTable(
    "discrimination_models", MODEL_KEYS, [*EVALUATED, *_DISCRIMINATION], rules="discrimination"
)
DISCRIMINATION_PAIRS = ResultTable(
    "discrimination_pairs", PAIR_KEYS, [*EVALUATED, *differences(_DISCRIMINATION)], rules="discrimination"
)
DISCRIMINATION_OPTIMISM = optimism_table("discrimination")
SUBGROUP_DISCRIMINATION = ResultTable(
    "subgroup_discrimination", _SUBGROUP_KEYS, DISCRIMINATION_MODELS.columns, rules="discrimination"
)

CONCORDANCE_MODELS = ResultTable(
    "concordance_models", MODEL_KEYS, [*EVALUATED, *_CONCORDANCE], rules="discrimination"
)
CONCORDANCE_PAIRS = ResultTable(
    "concordance_pairs", PAIR_KEYS, [*EVALUATED, *differences(_CONCORDANCE)], rules="discrimination"
)
CONCORDANCE_OPTIMISM = optimism_table("concordance")
SUBGROUP_CONCORDANCE = ResultTable(
    "subgroup_concordance", _SUBGROUP_KEYS, CONCORDANCE_MODELS.columns, rules="discrimination"
)

CALIBRATION_MODELS = ResultTable("calibration_models", MODEL_KEYS, _CALIBRATION_COLUMNS, rules="calibration")
CALIBRATION_GROUPS = ResultTable(
    "calibration_groups",
    [*MODEL_KEYS, "group"],
    [N, N_EVENTS, *_MEAN_RISKS, *private_columns("n_competing", "n_censored")],
    rules="calibration_groups",
)
CALIBRATION_CURVE = ResultTable(
    "calibration_curve",
    MODEL_KEYS,
    [
        ResultColumn("predicted", "Predicted risk", Kind.PREDICTED_RISK, decimals=1, percent=True),
        ResultColumn("observed", "Observed risk", Kind.PREDICTED_RISK, decimals=1, percent=True),
    ],
    rules="calibration_curve",
)
CALIBRATION_SHRINKAGE = ResultTable(
    "calibration_shrinkage",
    ["model"],
    [measure("slope", "Bootstrap shrinkage factor", Kind.SLOPE, digits=POOLED_DIGITS)],
    rules="shrinkage",
)
CALIBRATION_OPTIMISM = optimism_table("calibration")
SUBGROUP_CALIBRATION = ResultTable(
    "subgroup_calibration", _SUBGROUP_KEYS, _CALIBRATION_COLUMNS, rules="calibration"
)

STABILITY_MODELS = ResultTable(
    "stability_models",
    ["model", "horizon"],
    [
        *(N, N_BOOT_USED),
        ResultColumn("mape_mean", "Mean absolute change in risk", percent=True),
        *private_columns("mape_max"),
    ],
    rules="stability",
)
STABILITY_BINS = ResultTable(
    "stability_bins",
    ["model", "horizon", "bin"],
    [
        ResultColumn("risk", "Predicted risk", Kind.PREDICTED_RISK, decimals=1, percent=True),
        ResultColumn("refit_lower", "Lower limit of refits", Kind.PREDICTED_RISK, decimals=1, percent=True),
        ResultColumn("refit_median", "Median of refits", Kind.PREDICTED_RISK, decimals=1, percent=True),
        ResultColumn("refit_upper", "Upper limit of refits", Kind.PREDICTED_RISK, decimals=1, percent=True),
        ResultColumn("mape", "Mean absolute change in risk", percent=True),
        # With ties, the bins would cut the ranking a few persons from its other cuts.
        *private_columns("n"),
    ],
    rules="stability_bins",
)
_STEPS = ("refit", "spline", "guard", "risk")
VALIDATION_REPLICATES = ResultTable(
    "validation_replicates",
    ["horizon"],
    [N_BOOT_USED, *(count(f"failed_{step}", step.capitalize(), Kind.REPLICATES) for step in _STEPS)],
    rules="replicates",
)
