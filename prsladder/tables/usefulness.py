"""What rests on thresholds of risk: accuracy, reclassification, net benefit and predictiveness."""

from prsladder.tables.declaration import (
    INTERVAL,
    QUANTILE_DIGITS,
    ResultColumn,
    ResultTable,
    differences,
    key_columns,
    measure,
    private_columns,
    private_table,
)
from prsladder.tables.kinds import Kind
from prsladder.tables.performance import EVALUATED, MODEL_KEYS, PAIR_KEYS, optimism_table

_AT_THRESHOLD = ["model", "horizon", "threshold"]
_ABOVE = ["n_above", "n_events_above", "n_competing_above", "n_censored_above"]

THRESHOLDS_MODELS = ResultTable(
    "thresholds_models",
    [*MODEL_KEYS, "threshold"],
    [
        *EVALUATED,
        measure("above", "Above the threshold", Kind.SHARE, decimals=1, percent=True),
        measure("sensitivity", "Sensitivity", Kind.CLASSIFICATION, decimals=1, percent=True),
        measure("false_positive_rate", "False-positive rate", Kind.CLASSIFICATION, decimals=1, percent=True),
        measure("ppv", "PPV", Kind.CLASSIFICATION, decimals=1, percent=True),
        measure("npv", "NPV", Kind.CLASSIFICATION, decimals=1, percent=True),
    ],
    rules="accuracy",
)
THRESHOLDS_PAIRS = ResultTable(
    "thresholds_pairs",
    PAIR_KEYS,
    [
        *EVALUATED,
        measure("nri_events", "Events", Kind.MOVED_EVENTS, decimals=1, percent=True, signed=True),
        measure("nri_nonevents", "Non-events", Kind.MOVED_NONEVENTS, decimals=1, percent=True, signed=True),
    ],
    rules="reclassification",
)
THRESHOLDS_OPTIMISM = optimism_table("thresholds", "threshold")
THRESHOLDS_THRESHOLD_COUNTS = private_table("thresholds_threshold_counts", _AT_THRESHOLD, _ABOVE)
THRESHOLDS_MOVE_COUNTS = private_table(
    "thresholds_move_counts",
    ["full", "reduced", "horizon"],
    ["n_events_up", "n_events_down", "n_nonevents_up", "n_nonevents_down"],
)

_BENEFITS = [
    measure("net_benefit", "Net benefit", Kind.CLASSIFICATION, decimals=3, paired=True),
    measure("standardized_net_benefit", "Standardized net benefit", Kind.CLASSIFICATION, decimals=3),
]
NET_BENEFIT_MODELS = ResultTable(
    "net_benefit_models",
    [*MODEL_KEYS, "threshold"],
    [*EVALUATED, *_BENEFITS, *private_columns("on_grid")],
    rules="net_benefit",
)
NET_BENEFIT_PAIRS = ResultTable(
    "net_benefit_pairs",
    [*PAIR_KEYS, "threshold"],
    [*EVALUATED, *differences(_BENEFITS), *private_columns("on_grid")],
    rules="net_benefit",
)
NET_BENEFIT_TREAT_ALL = ResultTable(
    "net_benefit_treat_all",
    ["horizon", "evaluation", "threshold"],
    [*EVALUATED, measure("prevalence", "Observed risk", Kind.RISK, decimals=1, percent=True), *_BENEFITS],
    rules="treat_all",
)
NET_BENEFIT_SMOOTH = ResultTable(
    "net_benefit_smooth",
    _AT_THRESHOLD,
    [
        ResultColumn("net_benefit", "Net benefit", digits=QUANTILE_DIGITS, decimals=3),
        *private_columns("n_above"),
    ],
    rules="smooth_net_benefit",
)
NET_BENEFIT_OPTIMISM = optimism_table("net_benefit", "threshold")
NET_BENEFIT_THRESHOLD_COUNTS = private_table("net_benefit_threshold_counts", _AT_THRESHOLD, _ABOVE)

_GAINS = [
    measure("tg", "Total gain", decimals=3, paired=True),
    measure("pev", "Explained variation", decimals=3, paired=True),
    measure("ptg", "Partial total gain", Kind.TAIL_OUTCOMES, decimals=3, paired=True),
    measure("ppev", "Partial explained variation", decimals=3, paired=True),
]
PREDICTIVENESS_MODELS = ResultTable(
    "predictiveness_models",
    MODEL_KEYS,
    [
        *EVALUATED,
        *_GAINS,
        ResultColumn("ptg_max", "Ceiling", Kind.TAIL_CEILING),
        ResultColumn("prevalence", "Observed risk", Kind.RISK, decimals=1, percent=True),
        ResultColumn("share_low", "Share of the low tail", Kind.LOW_SHARE, decimals=1, percent=True),
        ResultColumn("risk_low", "Low risk", Kind.LOW_RISK, digits=QUANTILE_DIGITS, decimals=1, percent=True),
        ResultColumn("npv", "NPV", Kind.LOW_OUTCOMES, decimals=1, percent=True),
        ResultColumn("share_high", "Share of the high tail", Kind.HIGH_SHARE, decimals=1, percent=True),
        ResultColumn(
            "risk_high", "High risk", Kind.HIGH_RISK, digits=QUANTILE_DIGITS, decimals=1, percent=True
        ),
        ResultColumn("ppv", "PPV", Kind.HIGH_OUTCOMES, decimals=1, percent=True),
        ResultColumn("intercept", "Intercept"),
        ResultColumn("slope", "Slope"),
        *key_columns("flagged"),
    ],
    rules="predictiveness",
)
PREDICTIVENESS_PAIRS = ResultTable(
    "predictiveness_pairs",
    PAIR_KEYS,
    [
        *EVALUATED,
        *differences(_GAINS),
        *(ResultColumn(f"delta_{gain.name}_p_value", "p", gain.kind) for gain in _GAINS),
    ],
    rules="predictiveness_pairs",
)
_CURVE_RISK = ResultColumn("risk", "Risk", Kind.QUANTILE, digits=QUANTILE_DIGITS, decimals=1, percent=True)
PREDICTIVENESS_CURVE = ResultTable(
    "predictiveness_curve", [*MODEL_KEYS, "percentile"], [_CURVE_RISK], rules="predictiveness_curve"
)
PREDICTIVENESS_OPTIMISM = optimism_table("predictiveness")
PREDICTIVENESS_TAIL_COUNTS = private_table(
    "predictiveness_tail_counts",
    ["model", "horizon", "tail"],
    ["n", "n_events", "n_competing", "n_censored", "scale"],
)

# One marker of a binary outcome is protected as one model at one horizon, with nobody censored.
_AS_A_MODEL = private_columns("model", "horizon", "n_censored")
_BY_MEASURE = [
    *(ResultColumn(name.lstrip("_")) for name in ("estimate", *INTERVAL)),
    ResultColumn("maximum", "Ceiling", Kind.TAIL_CEILING),
    *_AS_A_MODEL,
]
MARKER_MEASURES = ResultTable("marker_measures", ["measure"], _BY_MEASURE, rules="marker")
MARKER_TAILS = ResultTable("marker_tails", ["measure"], _BY_MEASURE, rules="marker")
MARKER_CURVE = ResultTable(
    "marker_curve",
    ["percentile"],
    [
        _CURVE_RISK,
        *(ResultColumn(limit, kind=Kind.QUANTILE, digits=QUANTILE_DIGITS) for limit in ("lower", "upper")),
        *_AS_A_MODEL,
    ],
    rules="predictiveness_curve",
)
