"""How far selection on the diagnosis could have moved the scores' hazard ratios, under a liability threshold.

A patient with a low score has, on average, more of the disease's other causes. If one of those also hastens the
event, the score looks more protective than it is.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from prsladder import arguments
from prsladder.cohort.population import Population, population_of
from prsladder.errors import DataError
from prsladder.models.ladder import Ladder, require_ladder
from prsladder.models.onset import columns_of
from prsladder.models.regression import wald_columns
from prsladder.results import Result, result
from prsladder.survival.compiled import Floats
from prsladder.survival.intervals import Z

SHARED_VARIANCES = (0.1, 0.3, 0.5)
SHARED_HAZARD_RATIOS = (1.25, 1.5, 2.0)
STRONGEST_CAUSE = 100  # a hazard ratio per SD beyond this, or below its inverse, is no explanation


@result
class IndexEventBias(Result):
    """The result of `index_event_bias`."""

    corrected: pd.DataFrame
    tipping_points: pd.DataFrame
    liability: pd.DataFrame


def selection_slopes(population: Population) -> tuple[Floats, Floats]:
    """Each score's correlation with the liability, and how a further cause depends on the score among patients.

    The latter is in SDs of the cause per SD of the patients' score, for a cause that would explain all of the
    liability. With one score and no covariate it is ``-k a / sqrt(1 - k a^2)``.
    """
    terms, diagnosed = columns_of(population).matrix, population.diagnosed
    n_scores, share = len(population.score_names), diagnosed.mean()
    threshold = -special.ndtri(share)
    intensity = np.exp(-(threshold**2) / 2) / np.sqrt(2 * np.pi) / share
    k = intensity * (intensity - threshold)
    terms = (terms - terms.mean(axis=1, keepdims=True)) / terms.std(axis=1, ddof=1, keepdims=True)
    a = terms[:, diagnosed].mean(axis=1) / intensity
    direct = np.linalg.lstsq(np.atleast_2d(np.corrcoef(terms)), a, rcond=1e-10)[0]  # each beside the others
    if not (explained := a @ direct) < 1:
        raise DataError(
            "The scores and covariates separate the patients from the others more sharply than a normal liability "
            "can, so the correction for index event bias does not apply."
        )
    slopes = -k * direct * np.sqrt(1 - k * a**2) / (1 - k * explained)
    return a[:n_scores], slopes[:n_scores]


def bias_analysis(
    estimates: pd.DataFrame,
    population: Population,
    shared_variances: Sequence[float] = SHARED_VARIANCES,
    shared_hrs: Sequence[float] = SHARED_HAZARD_RATIOS,
) -> IndexEventBias:
    """`estimates` has the `term`, `estimate` and `se` of the scores in one model."""
    correlations, slopes = selection_slopes(population)
    scores = estimates.set_index("term").loc[population.score_names, ["estimate", "se"]]
    scores = scores.assign(slope=slopes).reset_index()
    by_variance = scores.merge(pd.DataFrame({"shared_variance": shared_variances}), how="cross")
    by_variance["slope"] *= np.sqrt(by_variance["shared_variance"])

    grid = by_variance.merge(pd.DataFrame({"shared_hr": shared_hrs}), how="cross")
    corrected = grid["estimate"] - grid["slope"] * np.log(grid["shared_hr"])
    columns = wald_columns(corrected.to_numpy(), grid["se"].to_numpy())

    estimate, se, slope = by_variance[["estimate", "se", "slope"]].to_numpy().T
    nearer_limit = np.sign(estimate) * np.maximum(np.abs(estimate) - Z * se, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        needed = np.array([estimate, nearer_limit]) / slope
    to_null, to_limit = np.exp(np.where(np.abs(needed) <= np.log(STRONGEST_CAUSE), needed, np.nan))
    return IndexEventBias(
        corrected=grid[["term", "shared_variance", "shared_hr"]].assign(**columns),
        tipping_points=by_variance[["term", "shared_variance"]].assign(
            shared_hr_estimate=to_null, shared_hr_interval=to_limit
        ),
        liability=scores[["term"]].assign(
            share_diagnosed=population.diagnosed.mean(), correlation=correlations
        ),
    )


def index_event_bias(
    ladder: Ladder,
    population: pd.DataFrame,
    diagnosed: str,
    shared_variances: Sequence[float] | float = SHARED_VARIANCES,
    shared_hrs: Sequence[float] | float = SHARED_HAZARD_RATIOS,
) -> IndexEventBias:
    """The full model's hazard ratios of the scores, corrected for an unmeasured cause of both diagnosis and event.

    The cause explains a share of the variance of a normal liability to the diagnosis, is independent of the scores
    in the population, and has a hazard ratio per SD for the event. The correction is an approximation.

    Parameters
    ----------
    population, diagnosed
        As in `fit_onset`. The persons must not have been sampled by their diagnosis.
    shared_variances, shared_hrs
        The assumptions about the cause. Every combination is worked out.

    Returns
    -------
    IndexEventBias
        `corrected` hazard ratios; `tipping_points`, the cause's hazard ratio at which the estimate, or its interval,
        would reach 1 (missing beyond 100); and each score's correlation with the `liability`.
    """
    full = require_ladder(ladder).spec.full.name
    return bias_analysis(
        ladder.coefficients[ladder.coefficients["model"] == full],
        population_of(
            ladder.cohort, population, diagnosed, left_out=ladder.spec.left_out_of(ladder.spec.base)
        ),
        arguments.distinct("shared_variances", shared_variances, 0, 1),
        arguments.distinct("shared_hrs", shared_hrs),
    )
