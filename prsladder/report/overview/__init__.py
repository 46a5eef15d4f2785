"""The report that spans a plan's endpoints and sensitivity analyses, at one site or pooled over several."""

from collections.abc import Callable, Iterator

from prsladder.report.exhibits import Content
from prsladder.report.overview import methods, results, sensitivity
from prsladder.report.overview.findings import OverviewFindings

OVERVIEW_SECTIONS: dict[str, Callable[[OverviewFindings], Iterator[Content]]] = {
    "summary": results.summary,
    "endpoints": results.endpoints,
    "sensitivity": sensitivity.sensitivity,
    "methods": methods.methods,
    "limitations": methods.limitations,
    "reproducibility": methods.reproducibility,
    "appendix": sensitivity.appendix,
}
