"""From a site's cohort and plan to exact tables, and through the gate to what may be released."""

from prsladder.study.analysis.run import Analysis, analyse, protect_overview

__all__ = ["Analysis", "analyse", "protect_overview"]
