"""Predictiveness curves and their summary measures (Sachs and Zhou 2013), for a marker and for a ladder."""

from prsladder.assess.predictiveness.binary import (
    Predictiveness,
    PredictivenessComparison,
    compare_predictiveness,
    predictiveness,
)
from prsladder.assess.predictiveness.ladder import PredictivenessAssessment, assess_predictiveness

__all__ = [
    "Predictiveness",
    "PredictivenessAssessment",
    "PredictivenessComparison",
    "assess_predictiveness",
    "compare_predictiveness",
    "predictiveness",
]
