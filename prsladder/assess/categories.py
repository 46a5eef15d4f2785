"""Persons in the risk categories that thresholds define. A risk equal to a threshold is at or above it."""

from typing import Any

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.assess.evaluation import Evaluation
from prsladder.assess.predictions import Predictions
from prsladder.assess.ranking import rankings
from prsladder.assess.samples import Sample
from prsladder.survival.censoring import CENSORED, COMPETING, EVENT
from prsladder.survival.compiled import Floats, Integers, kernel, reducing_kernel
from prsladder.survival.counts import Counts

MAX_THRESHOLDS = 1000


def checked_thresholds(thresholds: Any, name: str = "thresholds") -> tuple[float, ...]:
    checked = arguments.increasing(name, thresholds, 0, 1)
    arguments.whole(f"the number of {name}", len(checked), 1, MAX_THRESHOLDS)
    return tuple(checked)


@kernel
def _categorize(risk: Floats, thresholds: Floats) -> Integers:
    category = np.zeros(len(risk), np.uint16)
    for threshold in thresholds:
        for i in range(len(risk)):
            category[i] += risk[i] >= threshold
    return category


@reducing_kernel
def _count_above(risk: Floats, counts: Counts, thresholds: Floats) -> Floats:
    totals = np.empty(len(thresholds))
    for k in range(len(thresholds)):
        total = 0.0
        for i in range(len(risk)):
            total += counts[i] * (risk[i] >= thresholds[k])
        totals[k] = total
    return totals


def categories(predictions: Predictions, thresholds: tuple[float, ...]) -> list[Integers]:
    """Per model, the number of thresholds that each person reaches."""
    cuts = np.array(thresholds)
    return predictions.cached(thresholds, lambda: [_categorize(risk, cuts) for risk in predictions.risks])


def sides(predictions: Predictions, sample: Sample, thresholds: tuple[float, ...]) -> Floats:
    """The weight at or above each threshold, and below it: side by (cases, controls) by model by threshold."""
    return np.stack([each.sides(thresholds) for each in rankings(predictions, sample)], axis=2)


def persons_above(predictions: Predictions, counts: Counts, thresholds: tuple[float, ...]) -> Floats:
    """Models by thresholds."""
    cuts = np.array(thresholds)
    return np.array([_count_above(risk, counts, cuts) for risk in predictions.risks])


def threshold_counts(evaluation: Evaluation, thresholds: tuple[float, ...]) -> pd.DataFrame:
    """The persons at or above each threshold, by their state at the horizon."""
    kinds = {"n_events_above": EVENT, "n_competing_above": COMPETING, "n_censored_above": CENSORED}
    counts: dict[str, list[Floats]] = {name: [] for name in ("n_above", *kinds)}
    for predictions, sample in evaluation.by_horizon:
        counts["n_above"].append(persons_above(predictions, sample.counts, thresholds))
        for name, state in kinds.items():
            counts[name].append(
                persons_above(predictions, sample.counts * (sample.outcomes.state == state), thresholds)
            )
    keys = evaluation.keys(thresholds=thresholds)[["model", "horizon", "threshold"]]
    return keys.assign(**{name: np.array(values, int).ravel() for name, values in counts.items()})
