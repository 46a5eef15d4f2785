"""Sums over the persons in the order of their risks."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from prsladder.assess.predictions import Predictions
from prsladder.assess.samples import Sample
from prsladder.survival.compiled import Floats, Integers, kernel


class Ranking(NamedTuple):
    """The distinct values of a marker, rising, with the weight of the cases and of the controls below each.

    The weights have one more entry, for the total. Persons of weight 0 drop out.
    """

    values: Floats
    cases: Floats
    controls: Floats

    @classmethod
    def of(cls, marker: Floats, order: Integers, *, cases: Floats, controls: Floats) -> "Ranking":
        return cls(*_accumulate(marker, order, cases, controls))

    def sides(self, thresholds: tuple[float, ...]) -> tuple[Floats, Floats]:
        """The weights at or above each threshold, and below it. Each has a row of cases and one of controls."""
        places = self.values.searchsorted(thresholds)
        below = np.array([self.cases[places], self.controls[places]])
        return np.array([[self.cases[-1]], [self.controls[-1]]]) - below, below


@kernel
def _accumulate(
    marker: Floats, order: Integers, cases: Floats, controls: Floats
) -> tuple[Floats, Floats, Floats]:
    values, of_cases, of_controls = (
        np.empty(len(order) + 2),
        np.empty(len(order) + 2),
        np.empty(len(order) + 2),
    )
    end, case_weight, control_weight = np.uint64(1), 0.0, 0.0
    of_cases[0] = of_controls[0] = 0.0
    # Each person is written, and stays if of some weight: in a resample the processor could not predict an `if`.
    for place in range(len(order)):
        i = np.uint32(order[place])
        as_case, as_control = cases[i], controls[i]
        case_weight, control_weight = case_weight + as_case, control_weight + as_control
        values[end], of_cases[end], of_controls[end] = marker[i], case_weight, control_weight
        end += np.uint64(as_case + as_control > 0)
    n, n_ties = np.int64(end), 0
    kept = values[1:n]
    for level in range(len(kept) - 1):
        n_ties += kept[level] == kept[level + 1]
    if n_ties:  # the last of equal values stays
        values[n], n = np.nan, np.int64(1)
        for level in range(1, np.int64(end)):
            values[n], of_cases[n], of_controls[n] = values[level], of_cases[level], of_controls[level]
            n += values[level] != values[level + 1]
    return values[1:n], of_cases[:n], of_controls[:n]


def rankings(predictions: Predictions, sample: Sample) -> Iterable[Ranking]:
    """Of each model's risks. It may be an iterator, so read it once and in order."""
    ranked = zip(predictions.risks, predictions.orders, strict=True)
    found = (Ranking.of(risk, order, cases=sample.cases, controls=sample.controls) for risk, order in ranked)
    return predictions.cached_if_small(("rankings", sample), found)


@kernel
def weight_below(risk: Floats, order: Integers, weights: Floats) -> Floats:
    """Per person, the weight of those with a lower risk, and half that of those with the same."""
    below, total, first = np.empty(len(risk)), 0.0, 0
    while first < len(order):
        person = np.uint32(order[np.uint32(first)])
        last, tied = first + 1, weights[person]
        while last < len(order) and risk[np.uint32(order[np.uint32(last)])] == risk[person]:
            last, tied = last + 1, tied + weights[np.uint32(order[last])]
        below[person] = total + tied / 2
        while first + 1 < last:
            first += 1
            below[order[first]] = below[person]
        total, first = total + tied, last
    return below
