"""Outcomes at a horizon, with inverse probability of censoring weights and their influence.

The censoring distribution G is the reverse Kaplan-Meier estimate, one per stratum. At a tied time, events
leave its risk set before the censorings. An event has weight 1/G(T-), a person past the horizon 1/G(h), and a
censored person 0 (Gerds and Schumacher 2006).
"""

import math

import numpy as np

from prsladder.survival.compiled import Floats, Integers, dot, kernel, reducing_kernel
from prsladder.survival.counts import Counts, require_counts
from prsladder.survival.times import TOLERANCE

CENSORED, EVENT, COMPETING, EVENT_FREE = 0, 1, 2, 3


@kernel
def _product_limit(slot: Integers, state: Integers, counts: Counts, bounds: Integers) -> tuple[Floats, ...]:
    """Per slot: the persons censored, the persons who stay past it, and G just before it."""
    censored, staying, before = np.zeros(bounds[-1]), np.zeros(bounds[-1]), np.empty(bounds[-1])
    for i in range(len(slot)):
        staying[slot[i]] += counts[i]
        censored[slot[i]] += counts[i] * (state[i] == CENSORED)
    for stratum in range(len(bounds) - 1):
        later = 0.0
        for k in range(bounds[stratum + 1] - 1, bounds[stratum] - 1, -1):
            staying[k], later = later, later + staying[k]
        survival = 1.0
        for k in range(bounds[stratum], bounds[stratum + 1]):
            before[k] = survival
            survival *= staying[k] / (staying[k] + censored[k]) if censored[k] > 0 else 1.0
    weights = np.empty(len(slot))
    for i in range(len(slot)):
        weights[i] = (state[i] != CENSORED) / before[slot[i]] if counts[i] > 0 else 0.0
    return censored, staying, before, weights


@kernel
def _influence(
    direct: Floats, slot: Integers, state: Integers, censored: Floats, staying: Floats, bounds: Integers
) -> Floats:
    later, passed, own = np.zeros(len(censored)), np.empty(len(censored)), np.empty(len(censored))
    for i in range(len(slot)):
        later[slot[i]] += direct[i]
    for stratum in range(len(bounds) - 1):
        total = 0.0
        for k in range(bounds[stratum + 1] - 1, bounds[stratum] - 1, -1):
            later[k], total = total, total + later[k]
        total = 0.0
        for k in range(bounds[stratum], bounds[stratum + 1]):
            passed[k], own[k] = total, 0.0
            if censored[k] > 0 and staying[k] > 0:
                own[k] = later[k] / (staying[k] + censored[k])
                total += own[k] - later[k] / staying[k]
    values = np.empty(len(slot))
    for i in range(len(slot)):
        values[i] = direct[i] + passed[slot[i]] + own[slot[i]] * (state[i] == CENSORED)
    return values


@reducing_kernel
def _squares(first: Floats, second: Floats, times: float, counts: Counts, n: float) -> float:
    mean, squares = 0.0, 0.0
    for i in range(len(first)):
        mean += counts[i] * (first[i] - times * second[i])
    for i in range(len(first)):
        squares += counts[i] * (first[i] - times * second[i] - mean / n) ** 2
    return squares


class Outcomes:
    """Each person's state at one horizon, from the time since entry (near-ties already merged).

    A slot is a distinct time of a stratum. Every stratum ends on one more slot, for the persons past the
    horizon.
    """

    def __init__(self, time: Floats, state: Integers, stratum: Integers, horizon: float) -> None:
        time = np.where(np.abs(time - horizon) <= TOLERANCE, horizon, time)
        self.horizon, self.stratum = horizon, stratum
        self.time = np.minimum(time, horizon)
        self.reaches = (time >= horizon).astype(float)
        self.state = np.where(time > horizon, EVENT_FREE, state).astype(np.uint8)
        self.is_case = (self.state == EVENT).astype(float)
        self.slot = np.empty(len(time), np.uint32)
        self.slot_times: list[Floats] = []
        bounds = [0]
        for value in range(stratum.max() + 1):
            members = stratum == value
            times, slots = np.unique(np.where(time > horizon, np.inf, time)[members], return_inverse=True)
            self.slot[members] = bounds[-1] + slots
            self.slot_times.append(times[np.isfinite(times)])
            bounds.append(bounds[-1] + len(self.slot_times[-1]) + 1)
        self.bounds = np.array(bounds)


class Weighted:
    """The outcomes of a sample in which person i stands `counts[i]` times."""

    def __init__(self, outcomes: Outcomes, counts: Counts) -> None:
        self.outcomes, self.counts = outcomes, require_counts(counts)
        self._censored, self._staying, self._before, self.censoring_weights = _product_limit(
            outcomes.slot, outcomes.state, counts, outcomes.bounds
        )
        self.weights = counts * self.censoring_weights
        self.cases = self.weights * outcomes.is_case
        self.controls = self.weights - self.cases
        self.n, self.case_weight = counts.sum(), self.cases.sum()
        self.control_weight = self.controls.sum() or np.nan  # without a control, no share of them exists

    @property
    def state_counts(self) -> Integers:
        """Persons censored, with the event, with a competing event, and free of both."""
        return np.bincount(self.outcomes.state, self.counts, 4).astype(int)

    @property
    def n_events(self) -> float:
        return dot(self.counts, self.outcomes.is_case)

    @property
    def n_at_risk(self) -> float:
        return dot(self.counts, self.outcomes.reaches)

    @property
    def censoring_survival(self) -> float:
        """The smallest G(h) among the strata."""
        return float(self._before[self.outcomes.bounds[1:] - 1].min())

    def censoring_curves(self) -> list[tuple[Floats, Floats]]:
        """Per stratum, its times and G: 1 at first, and then the value after each time."""
        bounds = self.outcomes.bounds
        return list(zip(self.outcomes.slot_times, np.split(self._before, bounds[1:-1]), strict=True))

    def influence(self, direct: Floats) -> Floats:
        """The derivative of a statistic with respect to each person's count.

        `direct` is that derivative with the censoring weights held fixed, times the count. The result adds
        the exact change through the product-limit weights.
        """
        outcomes = self.outcomes
        return _influence(
            direct, outcomes.slot, outcomes.state, self._censored, self._staying, outcomes.bounds
        )

    def standard_error(self, influence: Floats, less: Floats | None = None, times: float = 1.0) -> float:
        """The SD of n (influence - times * less), over the root of n. Counts must be 0 or 1."""
        less, times = (influence, 0.0) if less is None else (less, times)
        return math.sqrt(_squares(influence, less, times, self.counts, self.n) * self.n / max(self.n - 1, 1))
