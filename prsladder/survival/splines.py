"""Natural cubic splines, with the knots of the ladder and the basis of R's ``splines::ns``."""

from dataclasses import dataclass

import numpy as np

from prsladder.survival.compiled import Floats, Integers, combine, kernel
from prsladder.survival.counts import Counts
from prsladder.survival.quantiles import quantiles


@kernel
def truncated_basis(values: Floats, knots: Floats) -> Floats:
    """The restricted cubic basis (terms by persons), on a scale where the outer knots are 0 and 1."""
    basis, span = np.empty((len(knots) - 1, len(values))), knots[-1] - knots[0]
    scaled, last = basis[0], (knots[-2] - knots[0]) / span
    for i in range(len(values)):
        scaled[i] = (values[i] - knots[0]) / span
    for j in range(len(knots) - 2):
        column, knot = basis[j + 1], (knots[j] - knots[0]) / span
        for i in range(len(values)):
            own, inner, outer = scaled[i] - knot, scaled[i] - last, scaled[i] - 1
            own, inner, outer = own * (own > 0), inner * (inner > 0), outer * (outer > 0)
            column[i] = own**3 - (inner**3 * (1 - knot) - outer**3 * (last - knot)) / (1 - last)
    return basis


@dataclass(frozen=True, eq=False)
class Spline:
    """Knots, outer ones included, and the matrix that turns the truncated basis into the reported one."""

    knots: Floats
    mixing: Floats

    @classmethod
    def like_r(cls, knots: Floats) -> "Spline":
        from scipy.interpolate import BSpline

        padded = np.concatenate([knots[:1].repeat(3), knots, knots[-1:].repeat(3)])
        b_splines = BSpline(padded, np.eye(len(knots) + 2)[:, 1:], 3)
        unbent = np.linalg.qr(b_splines(knots[[0, -1]], nu=2).T, mode="complete")[0][:, 2:]
        # A natural spline is fixed by its values at the knots, and both bases vanish at the first.
        return cls(
            knots,
            np.linalg.solve(truncated_basis(knots[1:], knots).T, b_splines(knots[1:]) @ unbent).T.copy(),
        )

    def basis(self, values: Floats) -> Floats:
        truncated = truncated_basis(values, self.knots)
        basis, columns = np.empty_like(truncated), np.arange(len(truncated))
        for weights, out in zip(self.mixing, basis, strict=True):
            combine(truncated, columns, weights, out)
        return basis


def place_knots(values: Floats, order: Integers, counts: Counts, df: int) -> Floats:
    """Outer knots at the 5th and 95th percentiles, and inner ones at even quantiles of the values between."""
    low, high = quantiles(values, [0.05, 0.95], counts, order)
    inside = counts * ((values >= low) & (values <= high))
    inner = quantiles(values, np.arange(1, df) / df, inside, order) if inside.any() else np.full(df - 1, low)
    return np.array([low, *inner, high])
