"""The score test that coefficients do not vary with time: Grambsch and Therneau (1994), as in R's ``cox.zph``."""

import numpy as np

from prsladder.survival.compiled import Flags, Floats, Integers
from prsladder.survival.cox import CoxFit, score_test
from prsladder.survival.risk_sets import Sets
from prsladder.survival.robust import variance_of_sums


def kaplan_meier_scale(intervals: Floats, event: Flags, sets: Sets) -> Floats:
    """One minus the Kaplan-Meier curve of all strata together, just before each event time of `sets`."""
    entry, exit = np.sort(intervals)
    times, deaths = np.unique(intervals[1][event], return_counts=True)
    at_risk = np.searchsorted(entry, times) - np.searchsorted(exit, times)
    before = np.cumprod(np.concatenate([[1], 1 - deaths / at_risk]))
    of_sets = np.empty(len(sets.deaths))
    of_sets[sets.hi[sets.events] - 1] = intervals[1][sets.persons[sets.events]]
    return 1 - before[np.searchsorted(times, of_sets)]


class ProportionalHazards:
    """The tests of one fit against a change along `scale`, which has a value per event time.

    With a `cluster` for each person, the variance of the score is the robust one.
    """

    def __init__(self, fit: CoxFit, scale: Floats, cluster: Integers | None = None) -> None:
        deaths = fit.data.sets.deaths
        centred = scale - (scale * deaths).sum() / deaths.sum()
        self._information, self._score = fit.information, fit.score(centred)
        self._cross, self._own = fit.weighted_information(centred), fit.weighted_information(centred**2)
        self._robust = None
        if cluster is not None:
            efficient = fit.score_residuals(centred) - self._cross @ fit.covariance @ fit.score_residuals()
            self._robust = variance_of_sums(efficient, cluster[fit.data.sets.persons])

    def test(self, terms: Integers | None = None) -> tuple[float, int]:
        """The statistic for these terms, or for all, and its rank: less than their number if events are too few."""
        n_fitted = len(self._score)
        terms = np.arange(n_fitted) if terms is None else terms
        if self._robust is not None:
            return score_test(self._score[terms], self._robust[np.ix_(terms, terms)])
        cross, own = self._cross[terms], self._own[np.ix_(terms, terms)]
        score = np.concatenate([np.zeros(n_fitted), self._score[terms]])
        return score_test(score, np.block([[self._information, cross.T], [cross, own]]), n_fitted)
