"""Which sections each kind of report has, in reading order."""

from collections.abc import Callable, Iterator

from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings
from prsladder.report.overview import OVERVIEW_SECTIONS
from prsladder.report.overview.findings import OverviewFindings
from prsladder.report.prose import fenced
from prsladder.report.sections import (
    appendix,
    checklist,
    external_summary,
    ladder,
    limitations,
    methods,
    participants,
    pooled,
    pooled_methods,
    pooled_summary,
    reproducibility,
    risk,
    subgroups,
    summary,
    transport,
    usefulness,
)
from prsladder.report.sources import cited_in
from prsladder.study.release.folder import Release

SectionWriter = Callable[[Findings], Iterator[Content]]

_SECTION_OF_PART = {"risks": "risk", "performance": "performance", "subgroups": "subgroups"}
_CLOSING: dict[str, SectionWriter] = {
    "limitations": limitations.limitations,
    "checklist": checklist.checklist,
    "reproducibility": reproducibility.reproducibility,
}
_ONE_SITE: dict[str, SectionWriter] = {
    "risk": risk.risk,
    "performance": usefulness.performance,
    "subgroups": subgroups.subgroups,
    "methods": methods.methods,
    **_CLOSING,
    "appendix": appendix.appendix,
}
SECTIONS: dict[str, dict[str, SectionWriter]] = {
    "study": {
        "summary": summary.study,
        "participants": participants.participants,
        "ladder": ladder.ladder,
        **_ONE_SITE,
    },
    "external": {
        "summary": external_summary.external,
        "participants": participants.participants,
        "transport": transport.transport,
        **_ONE_SITE,
    },
    "pooled": {
        "summary": pooled_summary.pooled_summary,
        "sites": pooled.sites,
        "ladder": pooled.ladder,
        "performance": pooled.performance,
        "methods": pooled_methods.pooled_methods,
        **_CLOSING,
        "appendix": pooled.appendix,
    },
}


def compose(release: Release) -> dict[str, list[Content]]:
    """Every section of a release's report, in reading order. No figure is drawn yet."""
    written = {"title": summary.title(release)}
    if release.manifest["kind"] in SECTIONS:
        findings = Findings(release)
        written |= {name: write(findings) for name, write in SECTIONS[findings.kind].items()}
        # The template has a heading for each, which the filters drop together with this mark.
        unasked = [_SECTION_OF_PART[part] for part in findings.facts.parts_not_asked]
        written |= {name: iter([fenced("not-asked")]) for name in unasked}
    else:
        overview = OverviewFindings(release)
        written |= {name: write(overview) for name, write in OVERVIEW_SECTIONS.items()}
    sections = {name: list(filter(None, contents)) for name, contents in written.items()}
    text = [c for contents in sections.values() for c in contents if isinstance(c, str)]
    return sections | {"references": [fenced("sources", *cited_in(text))]}
