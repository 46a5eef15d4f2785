"""The risk since diagnosis that complete follow-up would have shown, where censoring depends on the predictors.

Working models fill in the follow-up of the censored persons, and a life table gives the risk. Without delayed
entry, that is the share of cases when each censored person counts as a fraction of one.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from prsladder.cohort.build import Cohort
from prsladder.models.censoring import working_terms
from prsladder.survival.censoring import CENSORED, EVENT_FREE
from prsladder.survival.compiled import Floats, Integers, dot
from prsladder.survival.intervals import risk_interval, with_limits
from prsladder.survival.times import TOLERANCE, merge_near_ties
from prsladder.survival.working_models import WorkingModels, WorkingTerms, sum_of_later, time_in_intervals


def _life_table(events: Floats, presence: Floats, cause: int) -> tuple[float, Floats, Floats]:
    """The risk of one cause, and its derivatives with respect to each person's count and to `events`.

    `events` is causes by intervals by persons, and `presence` the part of each interval after a person's entry.
    """
    exits = events.sum(axis=0)
    present = presence * (1 - exits.cumsum(axis=0) + exits)
    at_risk = np.maximum(present.sum(axis=1), 1e-9)
    hazards = events.sum(axis=2) / at_risk
    hazards /= np.maximum(hazards.sum(axis=0), 1)  # late entrants can have more events than time at risk
    survival = np.append(1, np.cumprod(1 - hazards.sum(axis=0)))
    gains = survival[:-1] * hazards[cause]
    later = sum_of_later(gains) / np.maximum(survival[1:], 1e-9)
    by_events = survival[:-1] * (np.eye(len(events))[cause][:, None] - later) / at_risk
    by_at_risk = -(by_events * hazards).sum(axis=0)
    by_count = np.einsum("ck,cki->i", by_events, events) + np.einsum("k,ki->i", by_at_risk, present)
    return gains.sum(), by_count, by_events[:, :, None] - sum_of_later(by_at_risk[:, None] * presence)


def _at_time(cohort: Cohort, terms: WorkingTerms, group: Integers, time: float) -> Iterator[Floats]:
    """Per group: the risk and its error, for each of the two causes."""
    entry, exit = merge_near_ties(cohort.intervals)
    state, entered = np.where(exit > time + TOLERANCE, EVENT_FREE, cohort.state), entry < time - TOLERANCE
    working = WorkingModels(
        terms,
        entry=entry,
        exit=np.minimum(exit, time),
        state=state,
        persons=np.flatnonzero(entered),
        horizon=time,
    )
    n_causes, n_intervals, _ = working.chances.shape
    for number in range(group.max() + 1):
        members, censored = np.flatnonzero(entered & (group == number)), group[working.censored] == number
        at_exit = working.interval[members] == np.arange(n_intervals)[:, None]
        events = np.array([at_exit & (state[members] == cause + 1) for cause in range(n_causes)], float)
        unobserved = state[members] == CENSORED
        events[:, :, unobserved] = working.chances[:, :, censored]
        presence = time_in_intervals(working.edges, entry[members], time) / np.diff(working.edges)[:, None]
        found = np.zeros((2, 2))
        for cause in range(n_causes):
            risk, by_count, by_events = _life_table(events, presence, cause)
            by_chance = np.zeros(working.chances.shape)
            by_chance[:, :, censored] = by_events[:, :, unobserved]
            influence = working.influence(by_chance)
            influence[members] += by_count
            found[cause] = risk, np.sqrt(dot(influence, influence))
        yield found


def adjusted_risks(cohort: Cohort, group: Integers, risks: pd.DataFrame) -> pd.DataFrame:
    """The adjusted counterparts of the columns of `risks`, which has a row per group and time."""
    terms = working_terms(cohort, further=(group == np.arange(1, group.max() + 1)[:, None]).astype(float))
    names = ["risk", "competing_risk"] if cohort.has_competing else ["risk"]
    found = np.full((len(risks), 2, 2), np.nan)
    for time in risks.dropna(subset=names, how="all")["time"].unique():
        found[risks["time"] == time] = list(_at_time(cohort, terms, group, time))
    columns: dict[str, Floats] = {}
    for cause, name in enumerate(names):
        risk, se = np.where(risks[name].notna(), found[:, cause].T, np.nan)
        columns |= with_limits(name, risk, se, risk_interval(risk, se))
    return pd.DataFrame(columns)
