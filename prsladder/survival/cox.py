"""The Cox model with Efron ties, delayed entry, strata, resample counts and sampling weights, and its score tests."""

from dataclasses import dataclass

import numpy as np

from prsladder.survival.compiled import Floats, Integers, dot, factorize, gram, kernel, solve
from prsladder.survival.likelihood import (
    State,
    efron_moments,
    evaluate,
    expect,
    new_state,
    risk_set_means,
    sum_term,
)
from prsladder.survival.risk_sets import Sets

_CONVERGED, _ALIASED, _INFINITE, _UNFINISHED = range(4)
_MAX_ITERATIONS = 50
_PRECISION = 1e-9  # of the linear predictor, as a root mean square over the events


class CoxFailure(Exception):
    """A fit that has no finite, unique answer. `terms` are the places of the coefficients to blame.

    If they run off to infinity, `limit` is the fit at which the others have stopped moving.
    """

    def __init__(self, aliased: bool, terms: list[int], limit: "CoxFit | None" = None) -> None:
        super().__init__(aliased, terms)
        self.aliased, self.terms, self.limit = aliased, terms, limit


@kernel
def _gather(matrix: Floats, persons: Integers, counts: Floats, total: float) -> tuple[Floats, Floats]:
    """The sample's rows of each term, centred, and the means."""
    centred, means = np.empty((len(matrix), len(persons))), np.empty(len(matrix))
    for j in range(len(matrix)):
        source, column = matrix[j], centred[j]
        for i in range(len(persons)):
            column[i] = source[persons[i]]
        mean = means[j] = dot(column, counts) / total
        for i in range(len(persons)):
            column[i] -= mean
    return centred, means


@kernel
def _information(sets: Sets, matrix: Floats, columns: Integers, state: State) -> tuple[Floats, Floats]:
    """The information, and the second moments that it is a part of."""
    means, _ = risk_set_means(sets, matrix, columns, state)
    moments, information = gram(matrix, columns, state.expected), np.empty((len(columns), len(columns)))
    for j in range(len(columns)):
        for k in range(j + 1):
            information[j, k] = information[k, j] = moments[j, k] - dot(means[j], means[k])
    return information, moments


@kernel
def _newton(
    sets: Sets, matrix: Floats, columns: Integers, start: Floats, guess: Floats, state: State
) -> tuple[int, int, float, Floats, Floats]:
    """Newton's method with step halving: the status, any aliased term, the likelihood, the estimates and last step.

    An information matrix is kept for as long as it gives fast progress. `guess` is a first one, or zeros.
    """
    p, coefficients = len(columns), start.copy()
    score, step = np.empty(p), np.zeros(p)
    n_events, weight = dot(sets.deaths, np.ones(len(sets.deaths))), dot(sets.deaths, sets.event_weight)
    tolerance, negligible = _PRECISION**2 * weight, 1e-8 * (weight / n_events)
    factor, aliased = factorize(guess, guess)
    guessed, best, decrement = aliased < 0, -np.inf, 0.0
    for iteration in range(_MAX_ITERATIONS):
        loglik = evaluate(sets, matrix, columns, coefficients, state, score)
        if iteration and not best - 1e-10 * abs(best) <= loglik < np.inf:
            for j in range(p):
                step[j] /= 2
                coefficients[j] -= step[j]
            continue
        best, previous = loglik, decrement
        if iteration or guessed:
            solve(factor, score, step)
            decrement = dot(step, score)
        if (decrement > 1e-4 * p * previous and decrement > tolerance) if iteration else not guessed:
            information, moments = _information(sets, matrix, columns, state)
            factor, aliased = factorize(information, moments)
            if aliased >= 0:
                return (_INFINITE if iteration else _ALIASED), aliased, loglik, coefficients, step
            solve(factor, score, step)
            decrement = dot(step, score)
            # On the way to an infinite estimate the gain dies away, but each step is as long as the last.
            if iteration and 0.1 * previous < decrement < negligible and decrement > 1e4 * tolerance:
                return _INFINITE, -1, loglik, coefficients, step
        if decrement <= tolerance:
            return _CONVERGED, -1, loglik, coefficients, step
        for j in range(p):
            coefficients[j] += step[j]
    return _UNFINISHED, -1, best, coefficients, step


class CoxData:
    """A sample's risk sets with all candidate terms; each model picks its `columns` among them."""

    def __init__(self, sets: Sets, matrix: Floats) -> None:
        self.sets = sets
        self.matrix, self.means = _gather(matrix, sets.persons, sets.counts, sets.counts.sum())

    def _columns(self, columns: Integers | None) -> Integers:
        return np.arange(len(self.matrix)) if columns is None else columns

    def fit(
        self, columns: Integers | None = None, start: Floats | None = None, near: "CoxFit | None" = None
    ) -> "CoxFit":
        """Maximize the partial likelihood, or raise `CoxFailure`. `near`, with every term, lends its information."""
        columns = self._columns(columns)
        first, state = np.zeros(len(columns)) if start is None else start, new_state(self.sets)
        guess = np.zeros((len(columns),) * 2) if near is None else near.information[np.ix_(columns, columns)]
        status, term, loglik, coefficients, step = _newton(
            self.sets, self.matrix, columns, first, guess, state
        )
        if status == _CONVERGED:
            return CoxFit(self, columns, coefficients, loglik, state)
        if start is not None or near is not None:
            return self.fit(columns)
        if status == _ALIASED:
            raise CoxFailure(True, [term])
        running = np.abs(step) * np.ptp(self.matrix[columns], axis=1) > 0.1
        limit = (
            CoxFit(self, columns, coefficients, loglik, state) if status == _INFINITE and term < 0 else None
        )
        raise CoxFailure(False, np.flatnonzero(running).tolist(), limit)

    def at(self, coefficients: Floats, columns: Integers | None = None) -> "CoxFit":
        """The likelihood at given coefficients, for a null model or a score test."""
        columns, state = self._columns(columns), new_state(self.sets)
        loglik = evaluate(self.sets, self.matrix, columns, coefficients, state, np.empty(len(columns)))
        return CoxFit(self, columns, coefficients, loglik, state)


@dataclass(eq=False)
class CoxFit:
    data: CoxData
    columns: Integers
    coefficients: Floats
    loglik: float
    state: State
    _means: tuple[Floats, Integers] | None = None
    _information: Floats | None = None

    @property
    def efron_steps(self) -> Floats:
        """The steps of the baseline hazard, at the means of the terms."""
        return self.state.hazard

    @property
    def breslow_steps(self) -> Floats:
        return self.data.sets.deaths * self.data.sets.event_weight / self.state.at_risk

    def _expected(self, time_weights: Floats) -> Floats:
        state, expected = self.state, np.empty(len(self.state.risk))
        expect(self.data.sets, state, state.hazard * time_weights, state.spared * time_weights, expected)
        return expected

    def score(self, time_weights: Floats | None = None) -> Floats:
        """The score, with each event time's share multiplied by its weight."""
        sets = self.data.sets
        time_weights = np.ones(len(sets.deaths)) if time_weights is None else time_weights
        residual = -self._expected(time_weights)
        residual[sets.events] += sets.weights[sets.events] * time_weights[sets.hi[sets.events] - 1]
        return np.array([dot(self.data.matrix[column], residual) for column in self.columns])

    def score_residuals(self, time_weights: Floats | None = None) -> Floats:
        """Terms by rows: each row's share of `score`, with its weight (Therneau and Grambsch 2000, section 4.5)."""
        sets, state = self.data.sets, self.state
        time_weights = np.ones(len(sets.deaths)) if time_weights is None else time_weights
        plain, mixed, squared = efron_moments(sets, state) * time_weights
        expected, events, time = self._expected(time_weights), sets.events, sets.hi[sets.events] - 1
        observed = sets.weights[events] * time_weights[time]
        residuals, (at_risk, dying) = np.empty((len(self.columns), len(expected))), np.empty((2, len(plain)))
        for residual, column in zip(residuals, self.columns, strict=True):
            term = self.data.matrix[column]
            sum_term(sets, term, state, at_risk, dying)
            # The expected events under steps that are multiplied by the term's mean in the risk set.
            expect(sets, state, at_risk * plain - dying * mixed, at_risk * mixed - dying * squared, residual)
            residual -= term * expected
            mean = (at_risk * state.hazard - dying * state.spared) / (sets.deaths * sets.event_weight)
            residual[events] += observed * (term[events] - mean[time])
        return residuals

    def weighted_information(self, time_weights: Floats) -> Floats:
        means, time = self._means = self._means or risk_set_means(
            self.data.sets, self.data.matrix, self.columns, self.state
        )
        moments = gram(self.data.matrix, self.columns, self._expected(time_weights))
        return moments - gram(means, np.arange(len(means)), time_weights[time])

    @property
    def information(self) -> Floats:
        if self._information is None:  # cached_property would make threads wait for each other on Python 3.11
            self._information = self.weighted_information(np.ones(len(self.data.sets.deaths)))
        return self._information

    @property
    def covariance(self) -> Floats:
        scale = np.outer(*[np.sqrt(np.diag(self.information))] * 2)
        return np.linalg.inv(self.information / scale) / scale


def score_test(score: Floats, information: Floats, n_fitted: int = 0) -> tuple[float, int]:
    """The efficient score statistic and its rank, for the terms after the first `n_fitted`.

    The score of the fitted terms is zero. A term that adds no information adds no degree of freedom.
    """
    remaining, score = information.copy(), np.concatenate([np.zeros(n_fitted), score[n_fitted:]])
    statistic, rank = 0.0, 0
    for j in range(len(score)):
        if remaining[j, j] > 1e-9 * information[j, j] > 0:
            statistic, rank = statistic + score[j] ** 2 / remaining[j, j], rank + (j >= n_fitted)
            ratios = remaining[:, j] / remaining[j, j]
            score -= ratios * score[j]
            remaining -= np.outer(ratios, remaining[j])
    return float(statistic), rank
