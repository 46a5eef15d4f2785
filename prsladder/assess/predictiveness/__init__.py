"""Predictiveness curves and their summary measures, for a binary outcome and for a ladder."""

from prsladder.assess.predictiveness.binary import (
    Predictiveness,
    PredictivenessComparison,
    compare_predictiveness,
    predictiveness,
)

__all__ = ["Predictiveness", "PredictivenessComparison", "compare_predictiveness", "predictiveness"]
