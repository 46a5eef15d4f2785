"""Persons in the risk categories that thresholds define. A risk equal to a threshold is at or above it."""

from typing import Any

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.assess.evaluation import Evaluation
from prsladder.assess.predictions import Predictions
from prsladder.survival.censoring import CENSORED, COMPETING, EVENT
from prsladder.survival.compiled import Floats, Integers, kernel

MAX_THRESHOLDS = 1000


def checked_thresholds(thresholds: Any, name: str = "thresholds") -> tuple[float, ...]:
    checked = arguments.increasing(name, thresholds, 0, 1)
    arguments.whole(f"the number of {name}", len(checked), 1, MAX_THRESHOLDS)
    return tuple(checked)


@kernel
def _categorize(risk: Floats, order: Integers, thresholds: Floats) -> Integers:
    category, passed = np.empty(len(risk), np.uint16), 0
    for person in order:
        while passed < len(thresholds) and risk[np.uint32(person)] >= thresholds[passed]:
            passed += 1
        category[np.uint32(person)] = passed
    return category


@kernel
def _split(
    risk: Floats, order: Integers, thresholds: Floats, first: Floats, second: Floats, third: Floats
) -> Floats:
    n_thresholds, i = len(thresholds), 0
    totals, sides = np.empty((n_thresholds + 1, 3)), np.empty((2, 3, n_thresholds))
    for k in range(n_thresholds + 1):
        a, b, c, limit = 0.0, 0.0, 0.0, thresholds[k] if k < n_thresholds else np.inf
        while i < len(order) and risk[np.uint32(order[i])] < limit:
            person = np.uint32(order[i])
            a, b, c, i = a + first[person], b + second[person], c + third[person], i + 1
        totals[k, 0], totals[k, 1], totals[k, 2] = a, b, c
    for kind in range(3):
        above = below = 0.0
        for k in range(n_thresholds):
            above, below = above + totals[n_thresholds - k, kind], below + totals[k, kind]
            sides[0, kind, n_thresholds - 1 - k], sides[1, kind, k] = above, below
    return sides


def categories(predictions: Predictions, thresholds: tuple[float, ...]) -> list[Integers]:
    """Per model, the number of thresholds that each person reaches."""
    ranked, cuts = zip(predictions.risks, predictions.orders, strict=True), np.array(thresholds)
    return predictions.cached(thresholds, lambda: [_categorize(risk, order, cuts) for risk, order in ranked])


def sides(predictions: Predictions, thresholds: tuple[float, ...], *weights: Floats) -> Floats:
    """Sums of three weights at or above each threshold, and below it: side by weight by model by threshold."""
    ranked, cuts = zip(predictions.risks, predictions.orders, strict=True), np.array(thresholds)
    return np.stack([_split(risk, order, cuts, *weights) for risk, order in ranked], axis=2)


def threshold_counts(evaluation: Evaluation, thresholds: tuple[float, ...]) -> pd.DataFrame:
    """The persons at or above each threshold, by their state at the horizon."""
    kinds = {"n_events_above": EVENT, "n_competing_above": COMPETING, "n_censored_above": CENSORED}
    counts: dict[str, list[Floats]] = {name: [] for name in ("n_above", *kinds)}
    for predictions, sample in evaluation.by_horizon:
        counts["n_above"].append(sides(predictions, thresholds, *[sample.counts] * 3)[0, 0])
        by_state = [sample.counts * (sample.outcomes.state == state) for state in kinds.values()]
        for name, above in zip(kinds, sides(predictions, thresholds, *by_state)[0], strict=True):
            counts[name].append(above)
    keys = evaluation.keys(thresholds=thresholds)[["model", "horizon", "threshold"]]
    return keys.assign(**{name: np.array(values, int).ravel() for name, values in counts.items()})
