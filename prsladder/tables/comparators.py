"""Comparators and recalibration. A comparator's estimates are rows of the usual tables of performance."""

from prsladder.tables.declaration import POOLED_DIGITS, ResultTable, measure, private_columns, private_table
from prsladder.tables.performance import (
    ASSESSMENT_COUNTS,
    CALIBRATION_CURVE,
    CALIBRATION_MODELS,
    DISCRIMINATION_MODELS,
    MODEL_KEYS,
)

COMPARATOR_COUNTS = private_table(
    "comparator_counts", ["model", "horizon"], [column.name for column in ASSESSMENT_COUNTS.columns]
)

RECALIBRATED_KEYS = ["method", *MODEL_KEYS]
RECALIBRATED_DISCRIMINATION, RECALIBRATED_CALIBRATION, RECALIBRATED_CURVE = (
    ResultTable(f"recalibrated_{name}", RECALIBRATED_KEYS, like.columns, rules=like.rules)
    for name, like in {
        "discrimination": DISCRIMINATION_MODELS,
        "calibration": CALIBRATION_MODELS,
        "curve": CALIBRATION_CURVE,
    }.items()
)
RECALIBRATION_SLOPES = ResultTable(
    "recalibration_slopes",
    ["model", "event"],
    [measure("slope", "Slope", digits=POOLED_DIGITS, scale="identity"), *private_columns("n_events")],
    rules="own_counts",
)
