"""Working models, which say what the censored persons would have gone on to (after Li, Greene and Hu 2018).

Each cause has a piecewise exponential model of the follow-up to a horizon. Its baseline is constant within
intervals that have about equal numbers of events. The main terms have a coefficient for each of up to three
periods, and so has any other term whose hazards are clearly not proportional. Giving them to all would add much
error, since a late period lacks the oldest patients and the latest years of diagnosis. A light ridge penalty gives
every fit an answer, also with a level that has no events.
"""

from typing import NamedTuple

import numpy as np

from prsladder.survival.censoring import CENSORED, COMPETING, EVENT
from prsladder.survival.compiled import Flags, Floats, Integers, dot, gram
from prsladder.survival.counts import Counts
from prsladder.survival.intervals import chi_square_p

_PERIODS, MAX_INTERVALS, _EVENTS_PER_INTERVAL = 3, 9, 10
# The penalty is a normal prior on the log hazard ratios: SD 1 for their mean over the periods, 0.3 about it.
_PRECISION_OF_MEAN, _PRECISION_OF_PERIOD = 1.0, 10.0
_PROPORTIONAL = 1e6  # the precision that keeps a coefficient the same in all periods
_SIGNIFICANCE = 0.001
_MAX_ITERATIONS = 50


class WorkingTerms(NamedTuple):
    matrix: Floats  # terms by persons
    by_period: Flags  # the main terms


def _over(numerator: np.ndarray, denominator: Floats) -> Floats:
    return numerator / np.where(denominator > 0, denominator, np.inf)


def sum_of_later(values: Floats) -> Floats:
    """Per row, the sum of the rows after it."""
    return values.sum(axis=0) - values.cumsum(axis=0)


def _edges(event_times: Floats, origin: float, horizon: float) -> Floats:
    n = int(np.clip(len(event_times) // _EVENTS_PER_INTERVAL, 1, MAX_INTERVALS))
    cuts = np.sort(event_times)[np.arange(1, n) * len(event_times) // n - 1]
    return np.array([origin, *np.unique(cuts[cuts < horizon]), horizon])


def time_in_intervals(edges: Floats, start: Floats, end: Floats | float) -> Floats:
    """Intervals by persons."""
    return np.maximum(np.minimum(end, edges[1:, None]) - np.maximum(start, edges[:-1, None]), 0)


def _relative_hazards(coefficients: Floats, matrix: Floats) -> Floats:
    """Periods by persons. einsum, unlike BLAS, gives the same digits on any number of cores."""
    return np.exp(np.einsum("pj,ji->pi", coefficients, matrix).clip(-30, 30))


class _Cause:
    """The model of one cause. `exposure` and `events` are intervals by persons."""

    def __init__(self, terms: WorkingTerms, exposure: Floats, events: Floats) -> None:
        self.matrix, self.exposure, self.n_events = terms.matrix, exposure, events.sum(axis=1)
        self.interval_of_event, self.with_event = np.nonzero(events)
        self.n_periods = min(_PERIODS, len(exposure))
        self.period = np.arange(len(exposure)) * self.n_periods // len(exposure)
        self.penalty = self._penalty(terms.by_period)
        self._fit(np.zeros((self.n_periods, len(self.matrix))))
        if self.n_periods > 1 and (changing := self._not_proportional() & ~terms.by_period).any():
            self.penalty = self._penalty(terms.by_period | changing)
            self._fit(self.coefficients)
        self.residuals = events - self._expected(self.relative, self.baseline)
        self.period_residuals = self.by_period(self.residuals)

    def _penalty(self, by_period: Flags) -> Floats:
        mean = np.full((self.n_periods, self.n_periods), 1 / self.n_periods)
        of_mean = np.kron(mean, np.eye(len(by_period))) * _PRECISION_OF_MEAN / self.n_periods
        about_mean = np.diag(np.where(by_period, _PRECISION_OF_PERIOD, _PROPORTIONAL))
        return of_mean + np.kron(np.eye(self.n_periods) - mean, about_mean)

    def _not_proportional(self) -> Flags:
        """Per term, the Wald test of equal coefficients, one Newton step towards the fit in which all may differ."""
        p, free = len(self.matrix), self._penalty(np.ones(len(self.matrix), bool))
        covariance = np.linalg.inv(self.information - self.penalty + free)
        fitted = self.coefficients.ravel()
        freed = fitted + covariance @ ((self.penalty - free) @ fitted)
        contrasts, statistics = np.diff(np.eye(self.n_periods), axis=0), np.empty(p)
        for term in range(p):
            changes = contrasts @ freed[term::p]
            variance = contrasts @ covariance[term::p, term::p] @ contrasts.T
            statistics[term] = changes @ np.linalg.solve(variance, changes)
        return chi_square_p(statistics, self.n_periods - 1) < _SIGNIFICANCE

    def by_period(self, by_interval: Floats) -> Floats:
        return np.array([by_interval[self.period == p].sum(axis=0) for p in range(self.n_periods)])

    def _expected(self, relative: Floats, baseline: Floats) -> Floats:
        return self.exposure * relative[self.period] * baseline[:, None]

    def _baseline(self, relative: Floats, counts: Counts) -> Floats:
        weighted = relative * counts
        at_risk = np.array(
            [dot(years, weighted[p]) for years, p in zip(self.exposure, self.period, strict=True)]
        )
        return _over(np.bincount(self.interval_of_event, counts[self.with_event], len(at_risk)), at_risk)

    def _score(self, baseline: Floats, counts: Counts) -> Floats:
        """Of the penalized likelihood at the current coefficients, with the baseline profiled out."""
        residuals = np.zeros(self.relative.shape)
        for period, years, rate in zip(self.period, self.exposure, baseline, strict=True):
            residuals[period] -= rate * years
        residuals *= self.relative
        residuals[self.period[self.interval_of_event], self.with_event] += 1
        return np.einsum("pi,ji->pj", residuals * counts, self.matrix).ravel() - self._shrinkage(
            self.coefficients
        )

    def _shrinkage(self, coefficients: Floats) -> Floats:
        return np.einsum("ij,j", self.penalty, coefficients.ravel())

    def _fit(self, coefficients: Floats) -> None:
        """Newton's method with step halving."""
        ones, best = np.ones(self.matrix.shape[1]), -np.inf
        step: Floats = np.zeros(coefficients.shape)
        for _ in range(_MAX_ITERATIONS):
            relative = _relative_hazards(coefficients, self.matrix)
            baseline = self._baseline(relative, ones)
            rates = (
                baseline[self.interval_of_event]
                * relative[self.period[self.interval_of_event], self.with_event]
            )
            loglik = np.log(rates).sum() - dot(coefficients.ravel(), self._shrinkage(coefficients)) / 2
            if loglik < best - 1e-10 * abs(best):
                step = step / 2
                coefficients = coefficients - step
                continue
            best, self.coefficients, self.relative, self.baseline = loglik, coefficients, relative, baseline
            self.means, self.information = self._information()
            self.covariance, score = np.linalg.inv(self.information), self._score(baseline, ones)
            step = self._solve(score)
            if dot(step.ravel(), score) < 1e-12:
                return
            coefficients = coefficients + step

    def _information(self) -> tuple[Floats, Floats]:
        """The terms' means in each interval's risk set, and the information."""
        expected, p = self._expected(self.relative, self.baseline), len(self.matrix)
        means = _over(np.einsum("ki,ji->kj", expected, self.matrix), self.n_events[:, None])
        information = self.penalty.copy()
        explained = self.by_period(np.einsum("k,ki,kj->kij", self.n_events, means, means))
        for period, weights in enumerate(self.by_period(expected)):
            own = slice(period * p, (period + 1) * p)
            information[own, own] += gram(self.matrix, np.arange(p), weights) - explained[period]
        return means, information

    def _solve(self, score: Floats) -> Floats:
        return np.einsum("ij,j", self.covariance, score.ravel()).reshape(self.coefficients.shape)

    def rates(self, persons: Integers, counts: Counts | None) -> Floats:
        """Intervals by `persons`. With `counts`, one Newton step from the fit stands in for a refit."""
        relative, baseline = self.relative, self.baseline
        if counts is not None:
            step = self._solve(self._score(self._baseline(relative, counts), counts))
            relative = _relative_hazards(self.coefficients + step, self.matrix)
            baseline = self._baseline(relative, counts)
        return relative.take(persons, axis=1)[self.period] * baseline[:, None]

    def influence(self, by_log_baseline: Floats, by_coefficient: Floats) -> Floats:
        """Each person's influence on a statistic, given its derivatives with respect to the parameters."""
        direction = self._solve(by_coefficient - self.by_period(by_log_baseline[:, None] * self.means))
        by_interval = _over(by_log_baseline, self.n_events) - (direction[self.period] * self.means).sum(
            axis=1
        )
        by_person = np.einsum("pj,ji->pi", direction, self.matrix)
        return np.einsum("k,ki->i", by_interval, self.residuals) + np.einsum(
            "pi,pi->i", by_person, self.period_residuals
        )


class WorkingModels:
    """Fitted to the `persons` among those of the other arrays. `exit` and `state` are cut at the horizon.

    `chances` are causes by intervals by `censored` persons: the chance of that event in that interval, for a
    person who was free of events when censored.
    """

    def __init__(
        self,
        terms: WorkingTerms,
        *,
        entry: Floats,
        exit: Floats,
        state: Integers,
        persons: Integers,
        horizon: float,
    ) -> None:
        self.persons, self.n = persons, len(state)
        matrix, entry, exit, state = (
            terms.matrix.take(persons, axis=1),
            entry[persons],
            exit[persons],
            state[persons],
        )
        self.edges = _edges(exit[state == EVENT], entry.min(), horizon)
        self.interval = np.full(self.n, -1)  # of each person's exit
        self.interval[persons] = np.searchsorted(self.edges[1:-1], exit)
        # Where times are coarse, such as whole years, an event came on average half a step before its time.
        times, place = np.unique(exit, return_inverse=True)
        midpoints = np.maximum(np.append(0, times)[place], entry) / 2 + exit / 2
        exposure = time_in_intervals(
            self.edges, entry, np.where(np.isin(state, (EVENT, COMPETING)), midpoints, exit)
        )
        at_exit = self.interval[persons] == np.arange(len(exposure))[:, None]
        causes = (EVENT, COMPETING) if (state == COMPETING).any() else (EVENT,)
        self._causes = [
            _Cause(terms._replace(matrix=matrix), exposure, at_exit & (state == cause)) for cause in causes
        ]
        self._censored = np.flatnonzero(state == CENSORED)
        self.censored, self._censored_matrix = persons[self._censored], matrix.take(self._censored, axis=1)
        self._unobserved = time_in_intervals(self.edges, exit[self._censored], horizon)
        self._hazards = self._cumulative_hazards(None)
        self.chances = _chances(self._hazards)
        of_first_cause = np.zeros(self.chances.shape)
        of_first_cause[0] = 1
        self._risk_derivatives = self._by_log_rate(of_first_cause)

    def _cumulative_hazards(self, counts: Counts | None) -> Floats:
        return np.array([cause.rates(self._censored, counts) * self._unobserved for cause in self._causes])

    def resampled_chances(self, counts: Counts) -> Floats:
        """The `chances` when the models are fitted to a resample."""
        return _chances(self._cumulative_hazards(counts.take(self.persons)))

    def _by_log_rate(self, by_chance: Floats) -> list[tuple[Floats, Floats]]:
        """Per cause, a statistic's derivatives with respect to the log rates: by interval, and summed by period."""
        own, total = by_chance * self.chances, self._hazards.sum(axis=0).clip(1e-6, 700)
        both = own.sum(axis=0)
        derivatives = own + self._hazards * (both * (1 / np.expm1(total) - 1 / total) - sum_of_later(both))
        return [(each, cause.by_period(each)) for cause, each in zip(self._causes, derivatives, strict=True)]

    def _influence(self, derivatives: list[tuple[Floats, Floats]], factors: Floats) -> Floats:
        values = np.zeros(self.n)
        values[self.persons] = sum(
            cause.influence(
                np.einsum("ki,i->k", by_interval, factors),
                np.einsum("pi,ji->pj", by_period * factors, self._censored_matrix),
            )
            for cause, (by_interval, by_period) in zip(self._causes, derivatives, strict=True)
        )
        return values

    def influence(self, by_chance: Floats) -> Floats:
        """Each person's influence, through the fit, on a statistic with these derivatives by the `chances`."""
        return self._influence(self._by_log_rate(by_chance), np.ones(len(self.censored)))

    def influence_through_risks(self, by_risk: Floats) -> Floats:
        """The same for a statistic that reads only each censored person's risk of the first cause."""
        return self._influence(self._risk_derivatives, by_risk)


def _chances(hazards: Floats) -> Floats:
    total = hazards.sum(axis=0)
    survival = np.exp(-total.cumsum(axis=0))
    return hazards * _over(-np.diff(survival, axis=0, prepend=1), total)
