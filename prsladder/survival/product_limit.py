"""Kaplan-Meier and Aalen-Johansen estimates with delayed entry, their errors, and the time lost.

Without a competing event the errors are Greenwood's. With one they are the infinitesimal jackknife, from
running sums rather than a persons by times array.
"""

from functools import cached_property

import numpy as np

from prsladder.survival.compiled import Floats, Integers, dot
from prsladder.survival.times import TOLERANCE, count_up_to


def _from_zero(steps: Floats) -> Floats:
    return np.concatenate([[0.0], np.cumsum(steps)])


class ProductLimit:
    """Curves of one group. `state` is 0 for censored, else the cause; near-ties are already merged.

    A curve has one value before the first event time and one after each.
    """

    def __init__(self, entry: Floats, exit: Floats, state: Integers, competing: bool) -> None:
        self.state, self.competing = state, competing
        self.times = np.unique(exit[state > 0])
        self.lo, self.hi = count_up_to(self.times, entry), count_up_to(self.times, exit)
        self.at_risk = np.cumsum(self._tally(self.lo) - self._tally(self.hi))[:-1]
        self.events = {cause: self._tally(self.hi[state == cause])[1:] for cause in (1, 2)}
        self.exits = self.events[1] + self.events[2]
        self.survival = np.concatenate([[1.0], np.cumprod(1 - self.exits / self.at_risk)])

    def places(self, times: Floats) -> Integers:
        """Where to read a curve at each time. An event that all but equals the time has happened."""
        return np.searchsorted(self.times, times + TOLERANCE, side="right")

    def _tally(self, places: Integers, values: Floats | None = None) -> Floats:
        return np.bincount(places, values, len(self.times) + 1).astype(float)

    @cached_property
    def _per_survivor(self) -> Floats:
        """1 / (at risk - exits), and 0 where nobody survives, since no weight can then change the curve."""
        survivors = self.at_risk - self.exits
        return np.divide(1, survivors, out=np.zeros(len(survivors)), where=survivors > 0)

    def risk(self, cause: int = 1) -> Floats:
        if not self.competing:
            return 1 - self.survival
        return _from_zero(self.survival[:-1] * self.events[cause] / self.at_risk)

    def _influence(self, cause: int, on_cause: Floats, on_exit: Floats) -> tuple[Floats, Floats]:
        """The influence of a weighted sum of both kinds of residual over time.

        Gives the drift that all persons at risk share, and each person's final value.
        """
        on_cause, on_exit = on_cause / self.at_risk, on_exit * self._per_survivor
        drift = -_from_zero((on_cause * self.events[cause] + on_exit * self.exits) / self.at_risk)
        own = np.append(0, on_cause)[self.hi] * (self.state == cause) + np.append(0, on_exit)[self.hi] * (
            self.state > 0
        )
        return drift, drift[self.hi] - drift[self.lo] + own

    def _sum_of_products(self, first: tuple[Floats, Floats], second: tuple[Floats, Floats]) -> Floats:
        """At each time, the sum over persons of the product of two influences."""
        (u, final_u), (v, final_v) = first, second

        def still_at_risk(values: Floats) -> Floats:
            return np.cumsum(self._tally(self.lo, values) - self._tally(self.hi, values))

        u0, v0 = u[self.lo], v[self.lo]
        moving = still_at_risk(np.ones(len(u0))) * u * v - u * still_at_risk(v0) - v * still_at_risk(u0)
        return moving + still_at_risk(u0 * v0) + np.cumsum(self._tally(self.hi, final_u * final_v))

    def risk_se(self, cause: int = 1) -> Floats:
        if not self.competing:
            return self.survival * np.sqrt(_from_zero(self.exits / self.at_risk * self._per_survivor))
        risk = self.risk(cause)
        # A person's influence at t is `fixed` less the risk at t times `scaled`.
        fixed = self._influence(cause, self.survival[:-1], risk[1:])
        scaled = self._influence(cause, np.zeros(len(self.times)), np.ones(len(self.times)))
        squares = self._sum_of_products(fixed, fixed) + risk**2 * self._sum_of_products(scaled, scaled)
        variance = squares - 2 * risk * self._sum_of_products(fixed, scaled)
        return np.sqrt(np.where(variance > 1e-13 * squares, variance, 0))

    def final_risk(self) -> tuple[float, float]:
        """The last value of the risk curve of the first cause, and its error."""
        risk = self.risk()
        if not self.competing:
            return risk[-1], self.risk_se()[-1]
        _, influence = self._influence(1, self.survival[:-1], risk[1:] - risk[-1])
        return risk[-1], np.sqrt(dot(influence, influence))

    def time_lost(self, until: float, cause: int = 1) -> tuple[float, float]:
        """The area under the risk curve up to a time, and its standard error (Andersen 2013)."""
        remaining = np.maximum(until - self.times, 0)
        gains = remaining * np.diff(self.risk(cause))
        later = gains.sum() - np.cumsum(gains)
        if self.competing:
            _, influence = self._influence(cause, remaining * self.survival[:-1], -later)
            return float(gains.sum()), float(np.sqrt(dot(influence, influence)))
        area_after = remaining * self.survival[1:] - later
        variance = dot(area_after**2, self.exits / self.at_risk * self._per_survivor)
        return float(gains.sum()), float(np.sqrt(variance))
