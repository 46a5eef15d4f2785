"""Every person's cumulative incidence under two cause-specific hazards, in O(persons + event times).

A person enters only through the relative hazards a and b and a window of the time axis. A step with baseline
jumps p and q, after baseline hazards x and y, adds

    a p * integral over u in (0, 1) of exp(-a (x + u p) - b (y + u q))

(Benichou and Gail 1990). Within a short block of steps, measured from its middle, the sum of these terms is a
polynomial in a and b whose coefficients are running sums shared by all persons. The error is below 1e-11.
"""

import math

import numpy as np

from prsladder.survival.compiled import Floats, Integers, exp, inlined, kernel

_TERMS = 11  # powers 0 to 10 of an exponent within +-0.5
_BLOCK = 1.0  # the most cumulative hazard that any person has in one block
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(6)  # exact up to degree 11
_RECIPROCALS = 1 / np.arange(1.0, _TERMS + 2)
_BAND = 4.0  # persons whose total hazards differ by this factor get their own blocks


@inlined
def _horner(c: Floats, first: int, length: int, z: float) -> float:
    total = c[first + length - 1]
    for j in range(length - 2, -1, -1):
        total = total * z + c[first + j]
    return total


@inlined
def _polynomial(c: Floats, a: float, b: float) -> float:
    """The sum of c[12 k + j] a^j b^k up to total degree 10. Written out, so that it compiles without loops."""
    total = c[120] * b + _horner(c, 108, 2, a)
    total = (total * b + _horner(c, 96, 3, a)) * b + _horner(c, 84, 4, a)
    total = (total * b + _horner(c, 72, 5, a)) * b + _horner(c, 60, 6, a)
    total = (total * b + _horner(c, 48, 7, a)) * b + _horner(c, 36, 8, a)
    total = (total * b + _horner(c, 24, 9, a)) * b + _horner(c, 12, 10, a)
    return total * b + _horner(c, 0, 11, a)


@inlined
def _add_step(sums: Floats, powers: Floats, x: float, y: float, p: float, q: float) -> None:
    """Add a step's coefficients. Without a competing jump they have a closed form, and need one pass."""
    for node in range(len(_NODES) if q > 0 else 1):
        if q > 0:
            u = (_NODES[node] + 1) / 2
            height, term = y + u * q, p * _WEIGHTS[node] / 2
            for j in range(12):
                powers[j] = term
                term *= -(x + u * p) * _RECIPROCALS[j]
        else:
            height, before, after = y, -1.0, -1.0
            for j in range(12):
                before, after = before * (-x * _RECIPROCALS[j]), after * (-(x + p) * _RECIPROCALS[j])
                powers[j] = after - before
        term = 1.0
        for k in range(_TERMS):
            for j in range(12):
                sums[12 * k + j] += term * powers[j]
            term *= -height * _RECIPROCALS[k]


@kernel
def _add_sums(sums: Floats, a: Floats, b: Floats, reach: Floats, risk: Floats) -> None:
    for i in range(len(risk)):
        risk[i] += reach[i] * _polynomial(sums, a[i], b[i])


@kernel
def _survive(a: Floats, b: Floats, x: Floats, y: Floats, to_x: float, to_y: float, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = a[i] * exp(a[i] * (x[i] - to_x) + b[i] * (y[i] - to_y))


@kernel
def _sweep(x: Floats, y: Floats, lo: Integers, hi: Integers, a: Floats, b: Floats, risks: Floats) -> None:
    """One pass along the time axis. Windows are in order, so each step concerns a run of persons."""
    n, n_horizons, max_a, max_b = len(a), len(hi), 0.0, 0.0
    x0, y0, reach, so_far = np.empty(n), np.empty(n), np.empty(n), np.zeros(n)
    for i in range(n):
        x0[i], y0[i] = x[lo[i]], y[lo[i]]
        max_a, max_b = a[i] if a[i] > max_a else max_a, b[i] if b[i] > max_b else max_b
    sums, powers, finished = np.zeros(12 * _TERMS), np.empty(12), np.zeros(n_horizons, np.int64)
    begin, entered, oldest, final = np.int64(lo[0]), 0, 0, np.int64(hi[n_horizons - 1, n - 1])
    while True:
        end = begin + 1 if begin < final else begin
        while end < final and max_a * (x[end + 1] - x[begin]) + max_b * (y[end + 1] - y[begin]) <= _BLOCK:
            end += 1
        exact = max_a * (x[end] - x[begin]) + max_b * (y[end] - y[begin]) > _BLOCK  # one large jump
        mid_x, mid_y = (x[begin], y[begin]) if exact else ((x[begin] + x[end]) / 2, (y[begin] + y[end]) / 2)
        active = entered
        while active < n and (lo[active] < end or begin == final):
            active += 1
        # Those whose windows are over, or who are all but sure to have had an event, need no more work.
        oldest = oldest if oldest > finished[n_horizons - 1] else finished[n_horizons - 1]
        while (
            oldest < entered
            and a[oldest] * (x[begin] - x0[oldest]) + b[oldest] * (y[begin] - y0[oldest]) > 45
        ):
            reach[oldest] = 0.0
            oldest += 1
        _survive(
            a[oldest:active],
            b[oldest:active],
            x0[oldest:active],
            y0[oldest:active],
            mid_x,
            mid_y,
            reach[oldest:active],
        )
        for j in range(len(sums)):
            sums[j] = 0.0
        for step in range(begin, end + (begin == final)):
            while entered < active and lo[entered] == step:
                if step > begin:
                    so_far[entered] = -reach[entered] * _polynomial(sums, a[entered], b[entered])
                entered += 1
            for h in range(n_horizons):
                first = last = finished[h]
                while last < n and hi[h, last] == step:
                    risks[h, last] = so_far[last]
                    last += 1
                if last > first and step > begin:
                    _add_sums(sums, a[first:last], b[first:last], reach[first:last], risks[h][first:last])
                finished[h] = last
            if step < end and x[step + 1] > x[step] and not exact:
                _add_step(
                    sums,
                    powers,
                    x[step] - mid_x,
                    y[step] - mid_y,
                    x[step + 1] - x[step],
                    y[step + 1] - y[step],
                )
        if begin == final:
            return
        if not exact:
            _add_sums(sums, a[oldest:active], b[oldest:active], reach[oldest:active], so_far[oldest:active])
        elif x[end] > x[begin]:
            for i in range(oldest, active):
                total = a[i] * (x[end] - x[begin]) + b[i] * (y[end] - y[begin])
                so_far[i] -= reach[i] * (x[end] - x[begin]) * math.expm1(-total) / total
        begin = end


def cumulative_incidence(x: Floats, y: Floats, lo: Integers, hi: Integers, a: Floats, b: Floats) -> Floats:
    """The risk of the first cause, as horizons by persons.

    `x` and `y` are the cumulative baselines of both causes on one grid, and `a` and `b` the persons' relative
    hazards. Person i's window runs from grid point lo[i] to hi[h, i]. Both must rise with i, and `hi` with h.
    """
    risks = np.zeros(hi.shape)
    if not risks.size:
        return risks
    total = a * (x[hi[-1, -1]] - x[lo[0]]) + b * (y[hi[-1, -1]] - y[lo[0]])
    if total.max() <= _BAND**2:
        _sweep(x, y, lo, hi, a, b, risks)
    else:
        band = np.log(np.maximum(total, _BAND)) // np.log(_BAND)
        for value in np.unique(band):
            rows = np.flatnonzero(band == value)
            part = np.zeros((len(hi), len(rows)))
            _sweep(x, y, lo[rows], hi.take(rows, axis=1), a[rows], b[rows], part)
            risks[:, rows] = part
    return _tidy(x, lo, hi, risks)


@kernel
def _tidy(x: Floats, lo: Integers, hi: Integers, risks: Floats) -> Floats:
    """Keep rounding from taking a risk past 0 or 1, or off 0 in a window without an event."""
    for h in range(len(hi)):
        for i in range(len(lo)):
            risk = risks[h, i] if x[hi[h, i]] > x[lo[i]] and risks[h, i] > 0 else 0.0
            risks[h, i] = risk if risk < 1 else 1.0
    return risks
