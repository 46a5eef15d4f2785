"""Efron's partial likelihood with its score and information, without a p by p update per person.

With m the expected events of each row and M the risk-set means, the score is X'(events - m) and the
information is X' diag(m) X - M'M. Matrices are terms by rows, and `columns` picks a model's terms.
"""

import math
from typing import NamedTuple

import numpy as np

from prsladder.survival.compiled import Floats, Integers, combine, dot, exp, kernel
from prsladder.survival.risk_sets import Sets, exchange_exactly, sum_at_risk


class State(NamedTuple):
    """The sums at one value of the coefficients."""

    risk: Floats  # per row: count times exp(linear predictor)
    expected: Floats  # per row: expected events
    at_risk: Floats  # per time: sum of `risk` over the risk set
    dying: Floats  # per time: sum of `risk` over the events
    hazard: Floats  # per time: Efron's step of the baseline
    spared: Floats  # per time: the part of that step which a person with a tied event does not take
    lossy: np.ndarray  # one flag: sums must avoid subtraction


def new_state(sets: Sets) -> State:
    (risk, expected), (at_risk, dying, hazard, spared) = (
        np.empty((2, len(sets.counts))),
        np.empty((4, len(sets.deaths))),
    )
    return State(risk, expected, at_risk, dying, hazard, spared, np.zeros(1, bool))


@kernel
def _sum_over_events(sets: Sets, values: Floats, out: Floats) -> None:
    total, previous = 0.0, np.uint32(0)
    for i in sets.events:  # in order of time, and every time has one
        total = values[i] + (total if sets.hi[i] == previous else 0.0)
        out[np.uint32(sets.hi[i] - 1)], previous = total, sets.hi[i]


@kernel
def expect(sets: Sets, state: State, hazard: Floats, spared: Floats, out: Floats) -> None:
    """Each row's expected events under the given steps of the baseline."""
    if state.lossy[0]:
        exchange_exactly(sets, out, hazard, not state.lossy[0])
    else:
        cumulative = np.zeros(len(hazard) + 1)
        total = 0.0
        for k in range(len(hazard)):
            total += hazard[k]
            cumulative[k + 1] = total
        for i in range(len(out)):
            out[i] = cumulative[sets.hi[i]] - cumulative[sets.lo[i]]
    for i in sets.events:
        out[i] -= spared[np.uint32(sets.hi[i] - 1)]
    for i in range(len(out)):
        out[i] *= state.risk[i]


@kernel
def evaluate(
    sets: Sets, matrix: Floats, columns: Integers, coefficients: Floats, state: State, score: Floats
) -> float:
    """Fill `state` and `score`, and give the log partial likelihood."""
    risk, loglik = state.risk, 0.0
    combine(matrix, columns, coefficients, risk)
    for i in sets.events:
        loglik += sets.counts[i] * risk[i]
    for i in range(len(risk)):
        risk[i] = sets.counts[i] * exp(risk[i])
    state.lossy[0] = sum_at_risk(sets, risk, state.at_risk)
    if state.lossy[0]:
        exchange_exactly(sets, risk, state.at_risk, state.lossy[0])
    _sum_over_events(sets, risk, state.dying)
    product = 1.0  # of the denominators, to spare a logarithm for each
    for k in range(len(sets.deaths)):
        hazard, spared, share = 0.0, 0.0, 1 / sets.deaths[k]
        for tied in range(int(sets.deaths[k])):
            denominator = state.at_risk[k] - tied * share * state.dying[k]
            hazard += 1 / denominator
            spared += tied * share * (1 / denominator)
            product *= denominator
            if not 1e-100 < product < 1e100:
                loglik, product = loglik - math.log(product), 1.0
        state.hazard[k], state.spared[k] = hazard, spared
    expect(sets, state, state.hazard, state.spared, state.expected)
    residual = state.expected.copy()
    for i in sets.events:
        residual[i] -= sets.counts[i]
    for j in range(len(columns)):
        score[j] = -dot(matrix[columns[j]], residual)
    return loglik - math.log(product)


@kernel
def risk_set_means(sets: Sets, matrix: Floats, columns: Integers, state: State) -> tuple[Floats, Integers]:
    """M, as terms by entries, and the time of each entry.

    Efron's means at a tied time all lie in the plane of two sums, so two entries carry their cross-products.
    """
    n_times = len(sets.deaths)
    time, n_entries = np.empty(2 * n_times + 1, np.uint32), n_times
    of_all, of_dying, of_rest = np.empty(n_times), np.empty(n_times), np.empty(n_times)
    for k in range(n_times):
        plain, mixed, squared, share = 0.0, 0.0, 0.0, 1 / sets.deaths[k]
        for tied in range(int(sets.deaths[k])):
            weight = 1 / (state.at_risk[k] - tied * share * state.dying[k]) ** 2
            plain, mixed = plain + weight, mixed + tied * share * weight
            squared += (tied * share) ** 2 * weight
        of_all[k] = math.sqrt(plain)
        of_dying[k] = mixed / of_all[k]
        of_rest[k] = math.sqrt(abs(squared - of_dying[k] ** 2))
        time[k], time[n_entries] = k, k
        n_entries += sets.deaths[k] > 1
    means, values = np.empty((len(columns), n_entries)), np.empty(len(state.risk))
    at_risk, dying = np.empty(n_times), np.empty(n_times)
    for j in range(len(columns)):
        column, mean = matrix[columns[j]], means[j]
        for i in range(len(values)):
            values[i] = state.risk[i] * column[i]
        if state.lossy[0]:
            exchange_exactly(sets, values, at_risk, state.lossy[0])
        else:
            sum_at_risk(sets, values, at_risk)
        _sum_over_events(sets, values, dying)
        for k in range(n_times):
            mean[k] = of_all[k] * at_risk[k] - of_dying[k] * dying[k]
        for entry in range(n_times, n_entries):
            mean[entry] = of_rest[time[entry]] * dying[time[entry]]
    return means, time[:n_entries]
