"""The guard that decides whether a sample can support a horizon."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from prsladder import arguments, ranges
from prsladder.cohort.build import Cohort, require_cohort
from prsladder.models.censoring import time_since_entry
from prsladder.survival.censoring import CENSORED, Outcomes, Weighted
from prsladder.survival.compiled import Floats
from prsladder.survival.counts import Counts
from prsladder.survival.times import TOLERANCE


@dataclass(frozen=True)
class Guard:
    min_events: int
    min_at_risk: int
    min_censoring_survival: float

    @classmethod
    def of(cls, min_events: Any, min_at_risk: Any, min_censoring_survival: Any) -> "Guard":
        return cls(
            ranges.COUNT.check("min_events", min_events),
            ranges.COUNT.check("min_at_risk", min_at_risk),
            ranges.CENSORING_SURVIVAL.check("min_censoring_survival", min_censoring_survival),
        )

    def passes(self, sample: Weighted) -> bool:
        return bool(
            sample.n_events >= self.min_events
            and sample.n_at_risk >= self.min_at_risk
            and sample.censoring_survival >= self.min_censoring_survival
        )


def follow_up_to(horizon: float, cohort: Cohort, counts: Counts, guard: Guard) -> Floats:
    """The time since entry. Where follow-up ends at the horizon for about everyone, those followed to it pass it.

    Otherwise they count as censored, as in R, and the persons followed beyond the horizon stand in for them.
    """
    time = time_since_entry(cohort)
    ends = (cohort.state == CENSORED) & (np.abs(time - horizon) <= TOLERANCE)
    if not ends.any():
        return time
    extended = np.where(ends, np.inf, time)
    passes = [
        guard.passes(Weighted(Outcomes(t, cohort.state, cohort.stratum, horizon), counts))
        for t in (time, extended)
    ]
    return extended if passes == [False, True] else time


def support_table(cohort: Cohort, horizons: Sequence[float], guard: Guard) -> pd.DataFrame:
    """The table of `horizon_support`, and the persons censored by each horizon."""
    ones, rows = np.ones(len(cohort.data)), []
    for horizon in horizons:
        time = follow_up_to(horizon, cohort, ones, guard)
        sample = Weighted(Outcomes(time, cohort.state, cohort.stratum, horizon), ones)
        counts = len(time), int(sample.n_events), int(sample.n_at_risk)
        rows.append(
            (horizon, *counts, sample.censoring_survival, guard.passes(sample), sample.state_counts[CENSORED])
        )
    names = ["horizon", "n", "n_events", "n_at_risk", "censoring_survival", "supported", "n_censored"]
    return pd.DataFrame(rows, columns=names)


def horizon_support(
    cohort: Cohort,
    horizons: Sequence[float] | float,
    min_events: int = 10,
    min_at_risk: int = 50,
    min_censoring_survival: float = 0.02,
) -> pd.DataFrame:
    """Whether the cohort can support an evaluation at each horizon, a time since entry.

    A horizon h needs `min_events` T2 events by h, `min_at_risk` persons followed for at least h, and a
    censoring survival G(h) of `min_censoring_survival`, which caps the weights 1/G (Gerds and Schumacher 2006).
    G is the reverse Kaplan-Meier estimate, in which events leave before tied censorings. With incident and
    prevalent persons it is the smaller of their two. The ``assess_*`` functions apply this guard to the persons
    who have a prediction. Where follow-up ends at h for about everyone, those followed to h are event-free at it.
    """
    guard = Guard.of(min_events, min_at_risk, min_censoring_survival)
    table = support_table(require_cohort("cohort", cohort), arguments.distinct("horizons", horizons), guard)
    return table.drop(columns="n_censored")
