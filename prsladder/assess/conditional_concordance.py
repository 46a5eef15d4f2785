"""The concordance that complete follow-up would give, when censored persons have chances of an event.

Time runs in the intervals of the working models. A person has a chance of T2 in each, which is 0 or 1 for all but
the censored. Two events in one interval are taken to come in either order.
"""

import numpy as np

from prsladder.assess.ranking import weight_below
from prsladder.assess.samples import ConditionalSample
from prsladder.survival.compiled import Floats, Integers, kernel, reducing_kernel
from prsladder.survival.concordance import Concordance
from prsladder.survival.working_models import MAX_INTERVALS, sum_of_later


@kernel
def _possible_cases(risk: Floats, order: Integers, counts: Floats, rows: Integers) -> tuple[Integers, Floats]:
    """The persons with a chance of T2, by rising risk, and the persons below each. Ties count half."""
    below, cases, n = weight_below(risk, order, counts), np.empty(len(order) + 1, np.uint32), np.uint64(0)
    for place in range(len(order)):  # without an `if`, which the processor could not predict
        cases[n] = i = np.uint32(order[place])
        n += np.uint64(counts[i] * rows[i] > 0)
    return cases[: np.int64(n)], below


@reducing_kernel
def _concordant(
    risk: Floats, cases: Integers, below: Floats, counts: Floats, rows: Integers, chances: Floats
) -> float:
    """Person i has the `chances` of row `rows[i]`."""
    lower, tied, concordant = (
        np.zeros(MAX_INTERVALS),
        np.zeros(MAX_INTERVALS),
        0.0,
    )  # the events of lower and of equal risk
    for place in range(len(cases)):
        i = cases[place]
        row, count = rows[i], counts[i]
        for k in range(MAX_INTERVALS):
            tied[k] += count * chances[row, k]
        if place + 1 == len(cases) or risk[cases[place + 1]] != risk[i]:
            outlasting, pairs = below[i], 0.0
            for k in range(MAX_INTERVALS):
                events = lower[k] + tied[k] / 2
                pairs += tied[k] * (outlasting - events / 2)
                outlasting, lower[k], tied[k] = outlasting - events, lower[k] + tied[k], 0.0
            concordant += pairs
    return concordant


class ConditionalPairs:
    """What the concordances of all models share on one sample."""

    def __init__(self, sample: ConditionalSample) -> None:
        working, n_intervals = sample.working, sample.chances.shape[1]
        self.counts, self.working = sample.counts, working
        # Row 0 is of a person without T2. Those of a case in each interval follow, and then the censored.
        self.chances = np.concatenate([np.zeros((1, n_intervals)), np.eye(n_intervals), sample.chances[0].T])
        # A fixed number of intervals lets the compiler unroll the loops over them.
        self._padded = np.zeros((len(self.chances), MAX_INTERVALS))
        self._padded[:, :n_intervals] = self.chances
        self.rows = ((working.interval + 1) * sample.outcomes.is_case).astype(np.uint32)
        self.rows[working.censored] = np.arange(n_intervals + 1, len(self.chances))
        self.events = np.einsum(
            "r,rk->k", np.bincount(self.rows, sample.counts, len(self.chances)), self.chances
        )
        self.outlasting = sample.n - self.events.cumsum() + self.events / 2
        self.n_pairs = float((self.events * self.outlasting).sum())

    def concordance(self, risk: Floats, order: Integers, *, influence: bool) -> Concordance:
        cases, below = _possible_cases(risk, order, self.counts, self.rows)
        concordant = _concordant(risk, cases, below, self.counts, self.rows, self._padded)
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
