"""Efron's partial likelihood with its score and information, without a p by p update per person.

With m the expected events of each row and M the risk-set means, the score is X'(events - m) and the
information is X' diag(m) X - M'M. Matrices are terms by rows, and `columns` picks a model's terms.
"""

import math
from typing import NamedTuple

import numpy as np

from prsladder.survival.compiled import Floats, Integers, combine, dot, exp, kernel
from prsladder.survival.risk_sets import Sets
from prsladder.survival.sums import (
    add_retained_at_risk,
    add_retained_follow_up,
    sum_at_risk,
    sum_at_risk_exactly,
    sum_over_events,
    sum_over_follow_up,
    sum_over_follow_up_exactly,
)


class State(NamedTuple):
    """The sums at one value of the coefficients."""

    risk: Floats  # per row: weight times exp(linear predictor)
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
def expect(sets: Sets, state: State, hazard: Floats, spared: Floats, out: Floats) -> None:
    """Each row's expected events under the given steps of the baseline."""
    if state.lossy[0]:
        sum_over_follow_up_exactly(sets, hazard, out)
    else:
        sum_over_follow_up(sets, hazard, out)
    add_retained_follow_up(sets, hazard, out)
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
        loglik += sets.weights[i] * risk[i]
    for i in range(len(risk)):
        risk[i] = sets.weights[i] * exp(risk[i])
    state.lossy[0] = sum_at_risk(sets, risk, state.at_risk)
    if state.lossy[0]:
        sum_at_risk_exactly(sets, risk, state.at_risk)
    add_retained_at_risk(sets, risk, state.at_risk)
    sum_over_events(sets, risk, state.dying)
    product = 1.0  # of the denominators, to spare a logarithm for each
    for k in range(len(sets.deaths)):
        hazard, spared, share, weight = 0.0, 0.0, 1 / sets.deaths[k], sets.event_weight[k]
        for tied in range(int(sets.deaths[k])):
            denominator = state.at_risk[k] - tied * share * state.dying[k]
            hazard += 1 / denominator
            spared += tied * share * (1 / denominator)
            if weight == 1:
                product *= denominator
            else:
                loglik -= weight * math.log(denominator)
            if not 1e-100 < product < 1e100:
                loglik, product = loglik - math.log(product), 1.0
        state.hazard[k], state.spared[k] = weight * hazard, weight * spared
    expect(sets, state, state.hazard, state.spared, state.expected)
    residual = state.expected.copy()
    for i in sets.events:
        residual[i] -= sets.weights[i]
    for j in range(len(columns)):
        score[j] = -dot(matrix[columns[j]], residual)
    return loglik - math.log(product)


@kernel
def sum_term(sets: Sets, column: Floats, state: State, at_risk: Floats, dying: Floats) -> None:
    """Fill `at_risk` and `dying` with their sums of a term times the risk."""
    values = np.empty(len(column))
    for i in range(len(values)):
        values[i] = state.risk[i] * column[i]
    if state.lossy[0]:
        sum_at_risk_exactly(sets, values, at_risk)
    else:
        sum_at_risk(sets, values, at_risk)
    add_retained_at_risk(sets, values, at_risk)
    sum_over_events(sets, values, dying)


@kernel
def efron_moments(sets: Sets, state: State) -> Floats:
    """Per time, the sums of 1, f and f^2 over the squared denominators, where f = 0, 1/d, ... for d tied events."""
    moments = np.empty((3, len(sets.deaths)))
    for k in range(len(sets.deaths)):
        plain, mixed, squared, share = 0.0, 0.0, 0.0, 1 / sets.deaths[k]
        for tied in range(int(sets.deaths[k])):
            weight = sets.event_weight[k] / (state.at_risk[k] - tied * share * state.dying[k]) ** 2
            plain, mixed = plain + weight, mixed + tied * share * weight
            squared += (tied * share) ** 2 * weight
        moments[0, k], moments[1, k], moments[2, k] = plain, mixed, squared
    return moments


@kernel
def risk_set_means(sets: Sets, matrix: Floats, columns: Integers, state: State) -> tuple[Floats, Integers]:
    """M, as terms by entries, and the time of each entry.

    Efron's means at a tied time all lie in the plane of two sums, so two entries carry their cross-products.
    """
    n_times = len(sets.deaths)
    time, n_entries = np.empty(2 * n_times + 1, np.uint32), n_times
    of_all, of_dying, of_rest = np.empty(n_times), np.empty(n_times), np.empty(n_times)
    moments = efron_moments(sets, state)
    for k in range(n_times):
        of_all[k] = math.sqrt(moments[0, k])
        of_dying[k] = moments[1, k] / of_all[k]
        of_rest[k] = math.sqrt(abs(moments[2, k] - of_dying[k] ** 2))
        time[k], time[n_entries] = k, k
        n_entries += sets.deaths[k] > 1
    means = np.empty((len(columns), n_entries))
    at_risk, dying = np.empty(n_times), np.empty(n_times)
    for j in range(len(columns)):
        mean = means[j]
        sum_term(sets, matrix[columns[j]], state, at_risk, dying)
        for k in range(n_times):
            mean[k] = of_all[k] * at_risk[k] - of_dying[k] * dying[k]
        for entry in range(n_times, n_entries):
            mean[entry] = of_rest[time[entry]] * dying[time[entry]]
    return means, time[:n_entries]
