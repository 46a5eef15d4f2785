"""A Cox model of one or two terms from a start near its answer, which a validation fits thousands of times.

With so few terms, one pass gives the score and the whole information, and two passes are usually enough. Whatever
does not converge at once goes to the general fit of `cox`.
"""

from typing import NamedTuple

import numpy as np

from prsladder.survival.compiled import Floats, Integers, exp, kernel, reducing_kernel
from prsladder.survival.cox import CoxData
from prsladder.survival.risk_sets import Sets

_MAX_PASSES = 6
# The last step is taken without another pass. That leaves an error of about its square, as a root mean square of
# the linear predictor. A small sample can afford a finer one.
_LAST_STEP, _EVENTS_FOR_LAST_STEP = 5e-4, 2500


class _Deaths(NamedTuple):
    """An entry per event, counting a person as often as drawn: where its sums lie, and Efron's fraction."""

    time: Integers
    first_tied: Integers  # per time, its first place in `Sets.events`; and then the end
    fraction: Floats
    early_rows: Integers  # those that exit before the last event time


@kernel
def _deaths(sets: Sets) -> tuple[Integers, Integers, Floats]:
    n_deaths = 0
    for count in sets.deaths:
        n_deaths += int(count)
    time, fraction, entry = np.empty(n_deaths, np.uint32), np.empty(n_deaths), 0
    for k in range(len(sets.deaths)):
        for tied in range(int(sets.deaths[k])):
            time[entry], fraction[entry], entry = k, tied / sets.deaths[k], entry + 1
    first_tied = np.full(len(sets.deaths) + 1, len(sets.events), np.uint32)
    for place in range(len(sets.events) - 1, -1, -1):
        first_tied[sets.hi[sets.events[place]] - 1] = place
    return time, first_tied, fraction


@reducing_kernel
def _totals(risk: Floats, u: Floats, v: Floats, out: Floats) -> None:
    """The sums of the risk times 1, u, v, uu, uv and vv."""
    s = su = sv = suu = suv = svv = 0.0
    for i in range(len(risk)):
        ru, rv = risk[i] * u[i], risk[i] * v[i]
        s, su, sv = s + risk[i], su + ru, sv + rv
        suu, suv, svv = suu + ru * u[i], suv + ru * v[i], svv + rv * v[i]
    out[0], out[1], out[2], out[3], out[4], out[5] = s, su, sv, suu, suv, svv


@kernel
def _totals_from_each(rows: Integers, risk: Floats, u: Floats, v: Floats, out: Floats) -> None:
    """The same sums over `rows` from each onwards, added to those in the last row of `out`."""
    s, su, sv, suu, suv, svv = out[-1, 0], out[-1, 1], out[-1, 2], out[-1, 3], out[-1, 4], out[-1, 5]
    for place in range(len(rows) - 1, -1, -1):
        i, j = rows[np.uint32(place)], np.uint32(place)
        ru, rv = risk[i] * u[i], risk[i] * v[i]
        s, su, sv = s + risk[i], su + ru, sv + rv
        suu, suv, svv = suu + ru * u[i], suv + ru * v[i], svv + rv * v[i]
        out[j, 0], out[j, 1], out[j, 2], out[j, 3], out[j, 4], out[j, 5] = s, su, sv, suu, suv, svv


@kernel
def _newton(sets: Sets, deaths: _Deaths, u: Floats, v: Floats, start: Floats) -> tuple[bool, Floats, Floats]:
    """Whether it converged, both coefficients, and Efron's steps. With one term, `v` is 0."""
    n_deaths, last = len(deaths.time), len(deaths.early_rows)
    is_tied, is_late = n_deaths > len(sets.deaths), len(sets.late) > 0
    tolerance = n_deaths * _LAST_STEP**2 * min(n_deaths / _EVENTS_FOR_LAST_STEP, 1.0)
    staying, entering = np.empty((last + 1, 6)), np.empty((len(sets.late) + 1, 6))
    dying, at_risk = np.empty((len(sets.events) + 1, 6)), np.empty(6)
    entering[-1], dying[-1] = 0.0, 0.0
    risk, means, steps = np.empty(len(u)), np.empty((n_deaths, 3)), np.zeros(len(sets.deaths))
    a, b, observed_u, observed_v = start[0], start[1] if len(start) > 1 else 0.0, 0.0, 0.0
    for i in sets.events:
        observed_u, observed_v = observed_u + sets.counts[i] * u[i], observed_v + sets.counts[i] * v[i]
    for _ in range(_MAX_PASSES):
        for i in range(len(u)):
            risk[i] = sets.counts[i] * exp(a * u[i] + b * v[i])
        _totals(risk[last:], u[last:], v[last:], staying[-1])
        _totals_from_each(deaths.early_rows, risk, u, v, staying)
        _totals_from_each(sets.late, risk, u, v, entering)
        if is_tied:
            _totals_from_each(sets.events, risk, u, v, dying)
        score_u, score_v, uu, uv, vv, is_lossy = observed_u, observed_v, 0.0, 0.0, 2.0 - len(start), False
        for entry in range(n_deaths):
            k = deaths.time[entry]
            row = sets.exit_from[k]
            for m in range(6):
                at_risk[m] = staying[row, m]
            if is_late:
                for m in range(6):
                    at_risk[m] -= entering[sets.late_from[k], m]
                is_lossy |= staying[row, 0] > 1e5 * at_risk[0]
            if is_tied:
                first, end = deaths.first_tied[k], deaths.first_tied[k + np.uint32(1)]
                for m in range(6):
                    at_risk[m] -= deaths.fraction[entry] * (dying[first, m] - dying[end, m])
            step = 1 / at_risk[0]
            mean_u, mean_v = at_risk[1] * step, at_risk[2] * step
            means[entry, 0], means[entry, 1], means[entry, 2] = step, mean_u, mean_v
            score_u, score_v = score_u - mean_u, score_v - mean_v
            uu += at_risk[3] * step - mean_u * mean_u
            uv += at_risk[4] * step - mean_u * mean_v
            vv += at_risk[5] * step - mean_v * mean_v
        determinant = uu * vv - uv * uv
        if is_lossy or not (uu > 1e-9 * n_deaths and determinant > 1e-6 * uu * vv):
            break
        move_a, move_b = (
            (vv * score_u - uv * score_v) / determinant,
            (uu * score_v - uv * score_u) / determinant,
        )
        a, b = a + move_a, b + move_b
        if move_a * score_u + move_b * score_v < tolerance:
            for entry in range(n_deaths):
                shift = move_a * means[entry, 1] + move_b * means[entry, 2]
                steps[deaths.time[entry]] += means[entry, 0] * (1 - shift + shift * shift / 2)
            return True, np.array([a, b]), steps
    return False, start, steps


class SmallCox:
    """The risk sets of one sample, which has events and no sampling weights."""

    def __init__(self, sets: Sets) -> None:
        self.sets, self._zeros = sets, np.zeros(len(sets.counts))
        time, first_tied, fraction = _deaths(sets)
        self._deaths = _Deaths(
            time, first_tied, fraction, early_rows=np.arange(sets.exit_from[-1], dtype=np.uint32)
        )

    @property
    def event_rows(self) -> Integers:
        """Per event time, a row with an event then."""
        return self.sets.events.take(self._deaths.first_tied[:-1])

    def null_steps(self) -> Floats:
        """Efron's steps without any term."""
        return CoxData(self.sets, np.zeros((1, self.sets.persons.max() + 1))).at(np.zeros(1)).efron_steps

    def fit(self, matrix: Floats, start: Floats) -> tuple[Floats, Floats]:
        """The coefficients of `matrix` (terms by rows of the sets), and Efron's steps where the terms are 0.

        The terms must lie about 0. Raises `CoxFailure` where the general fit does.
        """
        second = matrix[1] if len(matrix) > 1 else self._zeros
        converged, coefficients, steps = _newton(self.sets, self._deaths, matrix[0], second, start)
        if converged:
            return coefficients[: len(matrix)], steps
        data = CoxData(self.sets._replace(persons=np.arange(matrix.shape[1], dtype=np.uint32)), matrix)
        fit = data.fit(start=start)
        return fit.coefficients, fit.efron_steps * np.exp(-(data.means * fit.coefficients).sum())
