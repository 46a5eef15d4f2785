"""Weighted logistic regression by Newton's method, guarded against far outliers.

Separated outcomes have no finite answer. There the fit takes the steps of R's ``glm``, and stops where it does.
"""

import math
from dataclasses import dataclass

import numpy as np

from prsladder.survival.compiled import (
    Floats,
    combine,
    dot,
    exp,
    factorize,
    gram,
    kernel,
    reducing_kernel,
    solve,
)

_MAX_ITERATIONS = 200  # an outlier at 10^k standard deviations holds the fit back for about 5k of them
_GLM_ITERATIONS = 25
_QUICK_ITERATIONS, _LAST_STEP = 5, 3e-4  # the error of a logit is then below half the square of that step
_GLM_SATURATED, _GLM_HELD = 30.0, 36.04365338911715  # glm holds any logit beyond the first at the second
_SATURATED = 200.0  # keeps products of probabilities above the slow, subnormal numbers


@dataclass(frozen=True)
class LogisticFit:
    """Under separation the fit stops unconverged, with large coefficients that still rank persons."""

    coefficients: Floats
    converged: bool


@kernel
def expit(logits: Floats) -> Floats:
    out = np.empty(len(logits))
    for i in range(len(logits)):
        out[i] = 1 / (1 + exp(-logits[i]))
    return out


@kernel
def _iterate(matrix: Floats, outcome: Floats, weights: Floats, coefficients: Floats, warm: bool) -> int:
    """Iteratively reweighted least squares. Gives 1 on convergence, 0 without, -1 for an aliased column."""
    p, n = matrix.shape
    columns, score, step = np.empty(p, np.int64), np.empty(p), np.zeros(p)
    logit, variance, response = np.empty(n), np.empty(n), np.empty(n)
    for j in range(p):
        columns[j] = j
    for i in range(n):
        logit[i] = math.log(3.0) * (2 * outcome[i] - 1)
    gain, separated = 0.0, False  # the gain is the slope of the likelihood along the step, at its start
    for iteration in range(_MAX_ITERATIONS):
        on_model, misplaced = warm or iteration > 0, 0
        if on_model:
            combine(matrix, columns, coefficients, logit)
        limit, held = (_GLM_SATURATED, _GLM_HELD) if separated else (_SATURATED, _SATURATED)
        for i in range(n):
            odds = exp(logit[i] if abs(logit[i]) <= limit else math.copysign(held, logit[i]))
            against = 1 / (1 + odds)
            variance[i] = weights[i] * odds * against * against
            residual = (outcome[i] - (1 - outcome[i]) * odds) * against
            response[i] = weights[i] * residual + variance[i] * logit[i] * (not on_model)
            misplaced += (outcome[i] != (logit[i] > 0)) & (weights[i] > 0)
        for j in range(p):
            score[j] = dot(matrix[j], response)
        separated |= on_model and misplaced == 0
        if gain > 0 and dot(score, step) < -0.1 * gain:  # it went well past the peak
            gain /= 2
            for j in range(p):
                step[j] /= 2
                coefficients[j] -= step[j]
            continue
        information = gram(matrix, columns, variance)
        factor, aliased = factorize(information, information)
        if aliased >= 0:
            return 0 if iteration else -1
        solve(factor, score, step)
        for j in range(p):
            coefficients[j] += step[j]
        gain = dot(step, score) * on_model
        small = on_model and gain < 1e-9 * (dot(variance, np.ones(n)) + 0.1)
        if separated and (small or iteration + 1 >= _GLM_ITERATIONS):
            return 0
        if small:  # the gain is also small while an outlier, whose logit still moves, holds the others back
            combine(matrix, columns, step, response)
            moving = 0
            for i in range(n):
                moving += abs(response[i]) > 1e-4 * (1 + abs(logit[i]))
            if not moving:
                return 1
    return 0


@reducing_kernel
def _derivatives(residual: Floats, variance: Floats, u: Floats, v: Floats) -> tuple[Floats, Floats]:
    """The score and the information of an intercept, `u` and `v`."""
    r = ru = rv = s = su = sv = suu = suv = svv = 0.0
    for i in range(len(u)):
        r, ru, rv = r + residual[i], ru + residual[i] * u[i], rv + residual[i] * v[i]
        wu, wv = variance[i] * u[i], variance[i] * v[i]
        s, su, sv, suu, suv, svv = (
            s + variance[i],
            su + wu,
            sv + wv,
            suu + wu * u[i],
            suv + wu * v[i],
            svv + wv * v[i],
        )
    return np.array([r, ru, rv]), np.array([[s, su, sv], [su, suu, suv], [sv, suv, svv]])


@kernel
def _refine(matrix: Floats, outcome: Floats, weights: Floats, start: Floats) -> tuple[bool, Floats]:
    """Plain Newton steps for an intercept and one or two terms. Gives whether they converged at once."""
    p, n = matrix.shape
    u, v, coefficients = matrix[1], matrix[p - 1], start.copy()
    residual, variance, step = np.empty(n), np.empty(n), np.empty(p)
    for _ in range(_QUICK_ITERATIONS):
        a, b, c = coefficients[0], coefficients[1], coefficients[2] if p > 2 else 0.0
        for i in range(n):
            risk = 1 / (1 + exp(-(a + b * u[i] + c * v[i])))
            residual[i], variance[i] = weights[i] * (outcome[i] - risk), weights[i] * risk * (1 - risk)
        score, information = _derivatives(residual, variance, u, v)
        own = information[:p, :p].copy()
        factor, aliased = factorize(own, own)
        if aliased >= 0:
            break
        solve(factor, score[:p], step)
        moving, second = 0, step[2] if p > 2 else 0.0
        for j in range(p):
            coefficients[j] += step[j]
        for i in range(n):
            moving += not abs(step[0] + step[1] * u[i] + second * v[i]) < _LAST_STEP
        if not moving:
            return True, coefficients
    return False, coefficients


def fit_logistic(
    matrix: Floats, outcome: Floats, weights: Floats, start: Floats | None = None
) -> LogisticFit | None:
    """Fit `outcome` (shares from 0 to 1) on `matrix` (terms by persons, the intercept first).

    None means an aliased column. A `start` near the answer saves iterations.
    """
    if start is not None and len(matrix) in (2, 3):
        converged, refined = _refine(matrix, outcome, weights, start)
        if converged:
            return LogisticFit(refined, converged=True)
    coefficients = np.zeros(len(matrix)) if start is None else start.copy()
    status = _iterate(matrix, outcome, weights, coefficients, start is not None)
    if status < 1 and start is not None:
        return fit_logistic(matrix, outcome, weights)
    return None if status < 0 else LogisticFit(coefficients, status == 1)
