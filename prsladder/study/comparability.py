"""Whether the analyses of several sites answer one question, so that they may be pooled."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from prsladder.errors import InputError
from prsladder.study.plan.shared import OUTCOME, plan_differences

REMEDY = (
    "Pool each outcome on its own. If they are one outcome under two names, give the sites the same "
    "`cohort.event_labels`, or pool with --same-outcome (in Python, `same_outcome=True`)."
)


@dataclass(frozen=True)
class SiteAnalysis:
    """What a release says about one of its analyses."""

    plan: Mapping[str, Any]
    event_labels: Mapping[str, str] | None
    title: str | None


def require_comparable(analyses: Mapping[str, SiteAnalysis], same_outcome: bool, place: str = "") -> None:
    """`analyses` are by site, and `place` names them among a site's others."""
    for (one, first), (other, second) in combinations(analyses.items(), 2):
        sites = f"The sites '{one}' and '{other}'"
        if not same_outcome and (outcomes := _different_outcomes({one: first, other: second})):
            raise InputError(f"{sites} studied different outcomes{place}: {outcomes}. {REMEDY}")
        if differences := plan_differences({**first.plan, OUTCOME: None}, {**second.plan, OUTCOME: None}):
            raise InputError(
                f"{sites} ran different plans{place}: {'; '.join(differences)}. "
                "Run every site from the same parameters file."
            )


def _different_outcomes(pair: Mapping[str, SiteAnalysis]) -> str:
    """The firmest evidence that both sites give decides: conditions, else the event's label, else the title."""

    def conditions(role: str) -> list[str | None]:
        return [", ".join(sorted(each.plan.get(OUTCOME, {}).get(role, []))) for each in pair.values()]

    labels = [(each.event_labels or {}).get("event") for each in pair.values()]
    titles = [each.title for each in pair.values()]
    if any(site.casefold() in (each.title or "").casefold().split() for site, each in pair.items()):
        titles = [None, None]  # titles that name their sites differ for that reason
    events = [("event", conditions("event")), ("event", labels), ("title", titles)]
    evidence = [("diagnosis", conditions("diagnosis")), *[each for each in events if all(each[1])][:1]]
    for what, (first, second) in evidence:
        if first and second and first.casefold().split() != second.casefold().split():
            return f"the {what} is '{first}' against '{second}'"
    return ""
