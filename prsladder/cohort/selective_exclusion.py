"""Whether the persons whom missing values exclude have other outcomes than those who stay."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from prsladder.cohort.exclusions import KEPT, Intervals
from prsladder.survival.compiled import Flags, Floats

MATERIAL_CHANGE = 0.05  # of the risk, relative to itself
GROSS_CHANGE = 0.25  # more than covariates that are missing at random will explain
FEWEST_EXCLUDED = 10
CRITICAL_Z = 3.29  # two-sided p = 0.001


def missing_follow_up(state: Floats, ages: Mapping[str, Floats]) -> dict[str, Flags]:
    """Who lacks the status or an age. An exit that cannot be true counts as missing."""
    missing = {"status": np.isnan(state)} | {role: np.isnan(values) for role, values in ages.items()}
    time = ages["age_at_exit"] - ages["age_at_diagnosis"]
    missing["age_at_exit"] |= (time < 0) & (state != 1)
    if 2 * (at_once := (time == 0) & (state == 0)).sum() > (state == 0).sum():
        missing["age_at_exit"] |= at_once
    # A row with no diagnosis and no follow-up is not a patient's.
    no_patient = missing["age_at_diagnosis"] & (missing["status"] | missing["age_at_exit"])
    return {role: persons & ~no_patient for role, persons in missing.items()}


@dataclass(frozen=True)
class ExclusionCheck:
    """`event` is 1 for a person with the event, 0 for one without, and NaN where that is unknown."""

    intervals: Intervals
    event: Floats
    drops_prevalent: bool
    doubtful: Flags | bool = (
        False  # an event with a placeholder for its date, which may mean that there was none
    )
    tolerated: float = MATERIAL_CHANGE

    def selective(self, missing: Mapping[str, Flags], accepted: Collection[str] = ()) -> list[str]:
        """The columns whose missing values could move the risk materially, alone or else together.

        Persons who lack one of the `accepted` columns are excluded in any case, and are not counted again.
        """
        found = self.intervals
        # An exit before entry excludes a person anyway, unless it is one that `missing_follow_up` doubts.
        would_enter = ~((found.stop <= found.start) & ((self.event == 1) | (found.stop > 0)))
        would_enter &= ~(found.prevalent & self.drops_prevalent) & (found.reason != KEPT)
        would_enter &= ~_any({name: missing[name] for name in accepted if name in missing}, len(self.event))
        lost = {name: rows & would_enter for name, rows in missing.items()}
        lost = {name: rows for name, rows in lost.items() if rows.any()}
        alone = [name for name, rows in lost.items() if self._moves_the_risk(rows)]
        return alone or (list(lost) if self._moves_the_risk(_any(lost, len(self.event))) else [])

    def _moves_the_risk(self, excluded: Flags) -> bool:
        if excluded.sum() < FEWEST_EXCLUDED:
            return False
        kept = self.intervals.reason == KEPT
        n_events, n_unknown = (
            self.event[kept].sum(),
            (excluded & (np.isnan(self.event) | self.doubtful)).sum(),
        )
        # Persons of unknown outcome could all be free of the event, or could add many events to a few.
        if n_unknown >= FEWEST_EXCLUDED and n_unknown > min(MATERIAL_CHANGE * kept.sum(), n_events / 2):
            return True
        known = excluded & ~np.isnan(self.event)
        observed, expected = self.event[known].sum(), self._expected_events(kept, known)
        differs = abs(observed - expected) > CRITICAL_Z * np.sqrt(
            max(expected, 1) * (1 + expected / max(n_events, 1))
        )
        return bool(differs and abs(observed - expected) > self.tolerated * (n_events + observed))

    def _expected_events(self, kept: Flags, others: Flags) -> float:
        """By the Nelson-Aalen hazard of those who stay, or their share of events for a time that is unknown."""
        start, stop = self.intervals.start, self.intervals.stop
        times = np.sort(stop[kept & (self.event == 1)])
        at_risk = np.searchsorted(np.sort(start[kept]), times) - np.searchsorted(np.sort(stop[kept]), times)
        hazard = np.append(0, np.cumsum(1 / at_risk))
        timed = others & (stop > start)
        at_start, at_stop = (hazard[np.searchsorted(times, t[timed], side="right")] for t in (start, stop))
        return float((at_stop - at_start).sum() + (others & ~timed).sum() * len(times) / kept.sum())


def _any(missing: Mapping[str, Flags], n: int) -> Flags:
    return np.logical_or.reduce([np.zeros(n, bool), *missing.values()])
