"""The concordance that complete follow-up would give, when censored persons have chances of an event.

Time runs in the intervals of the working models. A person has a chance of T2 in each, which is 0 or 1 for all but
the censored. Two events in one interval are taken to come in either order.
"""

import numpy as np

from prsladder.assess.ranking import weight_below
from prsladder.assess.samples import ConditionalSample
from prsladder.survival.compiled import Floats, Integers, kernel
from prsladder.survival.concordance import Concordance
from prsladder.survival.working_models import sum_of_later


@kernel
def _concordant(risk: Floats, order: Integers, counts: Floats, rows: Integers, chances: Floats) -> float:
    """Person i has the `chances` of row `rows[i]`."""
    n_intervals = chances.shape[1]
    below, tied = np.zeros(n_intervals), np.zeros(n_intervals)  # the events of lower, and of equal, risk
    n_below = n_tied = concordant = 0.0
    has_events = False
    for place in range(len(order)):
        person = np.uint32(order[place])
        n_tied += counts[person]
        if counts[person] * rows[person] > 0:
            has_events = True
            for k in range(n_intervals):
                tied[k] += counts[person] * chances[rows[person], k]
        if place + 1 == len(order) or risk[np.uint32(order[place + 1])] != risk[person]:
            outlasting = n_below + n_tied / 2
            for k in range(n_intervals if has_events else 0):
                events = below[k] + tied[k] / 2
                concordant += tied[k] * (outlasting - events / 2)
                outlasting, below[k], tied[k] = outlasting - events, below[k] + tied[k], 0.0
            n_below, n_tied, has_events = n_below + n_tied, 0.0, False
    return concordant


class ConditionalPairs:
    """What the concordances of all models share on one sample."""

    def __init__(self, sample: ConditionalSample) -> None:
        working, n_intervals = sample.working, sample.chances.shape[1]
        self.counts, self.working = sample.counts, working
        # Row 0 is of a person without T2. Those of a case in each interval follow, and then the censored.
        self.chances = np.concatenate([np.zeros((1, n_intervals)), np.eye(n_intervals), sample.chances[0].T])
        self.rows = ((working.interval + 1) * sample.outcomes.is_case).astype(np.uint32)
        self.rows[working.censored] = np.arange(n_intervals + 1, len(self.chances))
        self.events = np.einsum(
            "r,rk->k", np.bincount(self.rows, sample.counts, len(self.chances)), self.chances
        )
        self.outlasting = sample.n - self.events.cumsum() + self.events / 2
        self.n_pairs = float((self.events * self.outlasting).sum())

    def concordance(self, risk: Floats, order: Integers, *, influence: bool) -> Concordance:
        concordant = _concordant(risk, order, self.counts, self.rows, self.chances)
        values = self._influence(risk, order, concordant / self.n_pairs) if influence else None
        return Concordance(self.n_pairs, concordant, values)

    def _influence(self, risk: Floats, order: Integers, estimate: float) -> Floats:
        counts, working = self.counts, self.working
        chances = self.chances[self.rows].T
        outlasts = 1 - chances.cumsum(axis=0) + chances / 2
        # Per interval and person: the concordant pairs less `estimate` times all pairs, in each of the two roles.
        as_case = np.array([weight_below(risk, order, counts * each) for each in outlasts])
        as_case -= estimate * self.outlasting[:, None]
        as_other = (1 - estimate) * self.events[:, None]
        as_other = as_other - np.array([weight_below(risk, order, counts * each) for each in chances])
        direct = counts * (chances * as_case + outlasts * as_other).sum(axis=0)
        by_chance = np.zeros(working.chances.shape)
        by_chance[0] = (as_case - sum_of_later(as_other) - as_other / 2)[:, working.censored]
        return (direct + working.influence(by_chance)) / self.n_pairs
