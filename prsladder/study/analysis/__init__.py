"""From a cohort and its plan to exact tables, which stay in the biobank."""

from prsladder.study.analysis.run import AnalysisResult, analyse, describe

__all__ = ["AnalysisResult", "analyse", "describe"]
