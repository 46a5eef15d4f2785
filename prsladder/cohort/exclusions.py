"""Each person's follow-up interval, and who cannot enter the analysis."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from prsladder.arguments import quoted
from prsladder.cohort.rules import Rules
from prsladder.errors import warn
from prsladder.survival.compiled import Flags, Floats, Integers
from prsladder.survival.times import TOLERANCE, merge_near_ties

REASONS = (
    "missing",
    "prior_event",
    "no_recruitment_age",
    "historical",
    "prevalent_dropped",
    "nonpositive_followup",
)
TIME_REASONS = ("prior_event", "historical", "nonpositive_followup")
KEPT = len(REASONS)


@dataclass(frozen=True)
class Intervals:
    """Each person is at risk on (start, stop], in time since the first diagnosis."""

    start: Floats
    stop: Floats
    prevalent: Flags
    reason: Integers  # the position in REASONS of the first reason that applies, or KEPT


def entry_time(age_t1: Floats, age_at_entry: Floats, entry_lag: float) -> tuple[Floats, Flags]:
    """The time since T1 at which a person enters, and whether T1 came first or at the same age."""
    return np.fmax(age_at_entry - age_t1, entry_lag), age_at_entry >= age_t1


def at_risk_intervals(rules: Rules, state: Integers, ages: dict[str, Floats], incomplete: Flags) -> Intervals:
    age_t1, age_at_exit = ages["age_at_diagnosis"], ages["age_at_exit"]
    age_at_recruitment = ages.get("age_at_recruitment", np.full(len(state), -np.inf))
    start, prevalent = entry_time(age_t1, age_at_recruitment, rules.entry_lag)
    stop = age_at_exit - age_t1
    applies = [
        incomplete | (state < 0) | np.isnan(stop),
        (state == 1) & (stop <= 0),
        np.isnan(age_at_recruitment),
        prevalent & (state == 1) & (age_at_exit <= age_at_recruitment),
        prevalent & (rules.prevalent == "drop"),
        stop <= start,
    ]
    reason = np.select(applies, range(KEPT), KEPT)
    # Times that are nearly tied get merged, which can empty a very short interval. The tolerance depends on
    # the remaining times, so this is repeated after each removal.
    while (
        len(kept := np.flatnonzero(reason == KEPT)) and (stop - start)[kept].min() < 1e-4 * stop[kept].max()
    ):
        merged = merge_near_ties(np.array([start[kept], stop[kept]]))
        if not (emptied := merged[0] == merged[1]).any():
            break
        reason[kept[emptied]] = REASONS.index("nonpositive_followup")
    return Intervals(start, stop, prevalent, reason)


def warn_of_faulty_ages(found: Intervals, state: Integers, ids: pd.Series) -> None:
    def report(persons: Flags, what: str, remedy: str) -> None:
        if persons.any():
            named = quoted(ids[persons].head(5)) + (", ..." if persons.sum() > 5 else "")
            warn(
                f"Removed {persons.sum()} person(s) with {what} (id {named}). {remedy}",
                public=f"Persons with {what} were removed. {remedy}",
            )

    removed_for_times = np.isin(found.reason, [REASONS.index(name) for name in TIME_REASONS])
    at_entry = (found.stop > found.start - TOLERANCE) | ((state == 1) & (found.stop == 0))
    report(
        removed_for_times & at_entry,
        "tied ages (an exit at the age of entry, or the second event at the age of the first diagnosis)",
        "Ages with decimals settle the order of two events in one year.",
    )
    report(
        (found.stop < 0) & (state != 1) & (state >= 0),
        "an exit before the first diagnosis",
        "That order is impossible: check their ages.",
    )
