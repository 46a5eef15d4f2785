"""The overview's methods, limitations and settings: those of its endpoints, each said once."""

from collections.abc import Callable, Iterator

from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings
from prsladder.report.overview.findings import OverviewFindings
from prsladder.report.overview.merging import listed_numbers, merge
from prsladder.report.prose import bullet, heading, plural, see, sentences, series
from prsladder.report.sections import authors
from prsladder.report.sections import limitations as endpoint_limitations
from prsladder.report.sections import methods as endpoint_methods
from prsladder.report.sections import reproducibility as endpoint_reproducibility
from prsladder.report.sections.pooled_methods import pooled_methods
from prsladder.report.sources import cite

_MOST_NAMED = 3


def _merged(o: OverviewFindings, write: Callable[[Findings], Iterator[Content]]) -> Iterator[Content]:
    for content in merge({number: list(write(f)) for number, f in o.general.items()}):
        yield (
            content.replace(authors.CHECKLIST, "endpoints’ checklists")
            if isinstance(content, str)
            else content
        )


def methods(o: OverviewFindings) -> Iterator[Content]:
    yield sentences(
        "An endpoint is a first diagnosis and a second event that can follow it.",
        len(o.endpoints) > 1
        and "Each was analysed on its own persons, by the methods below. A sentence that holds for only some endpoints "
        "gives their numbers in square brackets.",
        o.is_tested.sum() > 1
        and f"The p-values of all scores in all main analyses were adjusted together by Holm’s method {cite('holm')}, "
        "which holds however the endpoints overlap. An association is called clear if its adjusted p-value is below "
        "0.05.",
    )
    yield from _merged(o, pooled_methods if o.is_pooled else endpoint_methods.methods)


def limitations(o: OverviewFindings) -> Iterator[Content]:
    yield from _merged(o, endpoint_limitations.biases)
    yield heading("Warnings", "warnings")
    general = o.release.manifest.get("warnings") or []
    warned: dict[str, list[str]] = {}
    left_out: dict[str, list[str]] = {}
    for each in o.analyses:
        name = f"‘{each.endpoint_label}’" if each.is_main else f"‘{each.endpoint_label}’ ({each.label})"
        for warning in each.warnings:
            if warning not in general:
                warned.setdefault(warning, []).append(name)
        if each.left_out and (each.is_main or not o.endpoints[each.endpoint].left_out):
            left_out.setdefault(each.left_out, []).append(name)
    yield "The analyses raised these warnings:" if general or warned else "The analyses raised no warnings."
    yield from map(bullet, general)
    for warning, names in warned.items():
        yield bullet(
            f"In {series(names) if len(names) <= _MOST_NAMED else f'{len(names)} analyses'}: {warning}"
        )
    if left_out:
        yield "These analyses were left out:"
        yield from (bullet(f"{series(names)}: {reason}") for reason, names in left_out.items())
    omitted: dict[str, list[int]] = {}
    for endpoint, f in o.findings.items():
        for reason in dict.fromkeys(f.facts.omitted.values()):
            omitted.setdefault(reason, []).append(o.numbers[endpoint])
    if omitted:
        yield "Parts of the main analyses were left out, for these reasons:"
    for reason, numbers in omitted.items():
        yield bullet(f"{plural('Endpoint', len(numbers))} {listed_numbers(numbers)}: {reason}")
    yield from _merged(o, endpoint_limitations.interpretation)


def reproducibility(o: OverviewFindings) -> Iterator[Content]:
    yield heading("Plan, seed and versions", "plan")
    yield sentences(
        o.releases and f"{see('tbl-plan')} records the plan of the main analyses.",
        f"{see('tbl-versions')} gives the software.",
        endpoint_reproducibility.REPEATABLE,
    )
    yield from _merged(o, lambda f: iter([endpoint_reproducibility.plan_table(f)]))
    yield endpoint_reproducibility.versions_table(o.release.manifest, o.release.policy, {})
    yield from _merged(o, endpoint_reproducibility.availability)
