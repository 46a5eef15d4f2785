"""The Cox model with Efron ties, delayed entry, strata and frequency weights, and its score tests."""

from dataclasses import dataclass

import numpy as np

from prsladder.survival.compiled import Floats, Integers, dot, factorize, gram, kernel, solve
from prsladder.survival.likelihood import State, evaluate, expect, new_state, risk_set_means
from prsladder.survival.risk_sets import Sets

_CONVERGED, _ALIASED, _INFINITE, _UNFINISHED = range(4)
_MAX_ITERATIONS = 50
_PRECISION = 1e-9  # of the linear predictor, as a root mean square over the events


class CoxFailure(Exception):
    """A fit that has no finite, unique answer. `terms` are the places of the coefficients to blame."""

    def __init__(self, aliased: bool, terms: list[int]) -> None:
        super().__init__(aliased, terms)
        self.aliased, self.terms = aliased, terms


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
    sets: Sets,
    matrix: Floats,
    columns: Integers,
    coefficients: Floats,
    state: State,
    step: Floats,
    factor: Floats,
) -> tuple[int, int, float]:
    """Newton's method with step halving.

    An information matrix is kept for as long as it gives fast progress. `factor` holds a guess at it, or zeros.
    """
    p, score = len(columns), np.empty(len(columns))
    tolerance = _PRECISION**2 * dot(sets.deaths, np.ones(len(sets.deaths)))
    guessed, best, decrement = factorize(factor, factor.copy()) < 0, -np.inf, 0.0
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
            factor, moments = _information(sets, matrix, columns, state)
            aliased = factorize(factor, moments)
            if aliased >= 0:
                return (_INFINITE if iteration else _ALIASED), aliased, loglik
            solve(factor, score, step)
            decrement = dot(step, score)
            # On the way to an infinite estimate the gain dies away, but each step is as long as the last.
            if iteration and 0.1 * previous < decrement < 1e-8 and decrement > 1e4 * tolerance:
                return _INFINITE, -1, loglik
        if decrement <= tolerance:
            return _CONVERGED, -1, loglik
        for j in range(p):
            coefficients[j] += step[j]
    return _UNFINISHED, -1, best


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
        coefficients = np.zeros(len(columns)) if start is None else start.copy()
        state, step = new_state(self.sets), np.zeros(len(columns))
        guess = np.zeros((len(columns),) * 2) if near is None else near.information[np.ix_(columns, columns)]
        status, term, loglik = _newton(self.sets, self.matrix, columns, coefficients, state, step, guess)
        if status == _CONVERGED:
            return CoxFit(self, columns, coefficients, loglik, state)
        if start is not None or near is not None:
            return self.fit(columns)
        if status == _ALIASED:
            raise CoxFailure(True, [term])
        running = np.abs(step) * np.ptp(self.matrix[columns], axis=1) > 0.1
        raise CoxFailure(False, np.flatnonzero(running).tolist())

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
        return self.data.sets.deaths / self.state.at_risk

    def _expected(self, time_weights: Floats) -> Floats:
        state, expected = self.state, np.empty(len(self.state.risk))
        expect(self.data.sets, state, state.hazard * time_weights, state.spared * time_weights, expected)
        return expected

    def score(self, time_weights: Floats | None = None) -> Floats:
        """The score, with each event time's share multiplied by its weight."""
        sets = self.data.sets
        time_weights = np.ones(len(sets.deaths)) if time_weights is None else time_weights
        residual = -self._expected(time_weights)
        residual[sets.events] += sets.counts[sets.events] * time_weights[sets.hi[sets.events] - 1]
        return np.array([dot(self.data.matrix[column], residual) for column in self.columns])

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


def proportional_hazards_test(
    fit: CoxFit, transformed: Floats, terms: Integers | None = None
) -> tuple[float, int]:
    """The score test that the chosen `terms` (all by default) do not vary with the transformed event times.

    Grambsch and Therneau (1994), in the exact form of R's ``cox.zph``.
    """
    deaths = fit.data.sets.deaths
    centred = transformed - (transformed * deaths).sum() / deaths.sum()
    terms = np.arange(len(fit.columns)) if terms is None else terms
    cross = fit.weighted_information(centred)[terms]
    own = fit.weighted_information(centred**2)[np.ix_(terms, terms)]
    score = np.concatenate([np.zeros(len(fit.columns)), fit.score(centred)[terms]])
    return score_test(score, np.block([[fit.information, cross.T], [cross, own]]), len(fit.columns))
