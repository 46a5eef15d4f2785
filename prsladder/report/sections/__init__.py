"""The content of the reports. A section is a function from a release's findings to sentences and exhibits."""

from collections.abc import Callable, Iterator

from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings
from prsladder.report.prose import fenced
from prsladder.report.sections import (
    appendix,
    checklist,
    ladder,
    limitations,
    methods,
    participants,
    pooled,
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
        "summary": summary.external,
        "participants": participants.participants,
        "transport": transport.transport,
        **_ONE_SITE,
    },
    "pooled": {
        "summary": pooled.pooled_summary,
        "sites": pooled.sites,
        "ladder": pooled.ladder,
        "performance": pooled.performance,
        "methods": pooled.pooled_methods,
        **_CLOSING,
        "appendix": pooled.appendix,
    },
}


def compose(release: Release) -> dict[str, list[Content]]:
    """Every section of a release's report, in reading order. No figure is drawn yet."""
    findings = Findings(release)
    writers = {"title": summary.title, **SECTIONS[findings.kind]}
    sections = {name: list(filter(None, write(findings))) for name, write in writers.items()}
    text = [c for contents in sections.values() for c in contents if isinstance(c, str)]
    return sections | {"references": [fenced("sources", *cited_in(text))]}
