"""A refit of the full model with lifelines, as a check of the coefficients by code that prsladder did not write."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from prsladder.disclosure.rounding import significant
from prsladder.errors import FitError
from prsladder.models.ladder import Ladder
from prsladder.models.model import on_time_scale
from prsladder.study.analysis.parts import Analysis, PartResult, stated
from prsladder.study.release.facts import Facts, IndependentCheck
from prsladder.survival.cox import CoxData, CoxFailure
from prsladder.survival.risk_sets import Order, RiskSets

MOST_PERSONS = 2000  # with delayed entry, the time that lifelines takes grows with their square
FEWEST_EVENTS_PER_TERM = 5
NOISE = 1e-10  # a difference below this depends on the machine


def independent_check(analysis: Analysis, ladder: Ladder) -> Iterator[PartResult]:
    import lifelines

    model = ladder.models[analysis.spec.full.name]
    rows = _subsample(model.events, analysis.parameters.seed)
    subsample = len(rows) < len(model.events)
    matrix = model.design_matrix(ladder.cohort.data.iloc[rows]).to_numpy()
    intervals, events = model.intervals[:, rows], model.events[rows]
    stratum = on_time_scale(ladder.design, model.intervals, ladder.cohort.stratum)[1][rows]
    if subsample:  # a rare level may have no event in it
        commonest = np.array([np.unique(column, return_counts=True)[1].max() for column in matrix[events].T])
        matrix = matrix[:, events.sum() - commonest >= FEWEST_EVENTS_PER_TERM]
    persons = pd.DataFrame(matrix).rename(columns=str).assign(stop=intervals[1], event=events)
    options = {}
    if np.ptp(intervals[0]):
        persons["start"], options["entry_col"] = intervals[0], "start"
    if np.ptp(stratum):
        persons["stratum"], options["strata"] = stratum, "stratum"
    with warnings.catch_warnings(action="ignore"):
        try:
            ours = model.beta
            if subsample:
                sets = RiskSets(Order.of(intervals, stratum), events).whole
                refit = CoxData(sets, np.ascontiguousarray(matrix.T)).fit(np.arange(matrix.shape[1]))
                ours = refit.coefficients
            theirs = lifelines.CoxPHFitter().fit(
                persons, "stop", "event", fit_options={"precision": 1e-14, "r_precision": 1e-15}, **options
            )
        except (CoxFailure, lifelines.exceptions.ConvergenceError) as error:
            public = "The refit for the check with lifelines did not converge."
            raise FitError(f"{public} {error}", public) from None
    difference = np.abs(theirs.params_.to_numpy() - ours).max()
    check = IndependentCheck(
        library="lifelines",
        version=lifelines.__version__,
        model=model.name,
        subsample=subsample,
        max_difference=significant(max(difference, NOISE), 1),
    )
    yield stated(Facts(independent_check=check))


def _subsample(events: np.ndarray, seed: int) -> np.ndarray:
    """Any persons serve to compare two programs, so events are drawn more often where they are rare."""
    if len(events) <= MOST_PERSONS:
        return np.arange(len(events))
    weights = np.where(events, max(1, 0.25 / events.mean()), 1)
    generator = np.random.default_rng(abs(seed))
    return np.sort(generator.choice(len(events), MOST_PERSONS, replace=False, p=weights / weights.sum()))
