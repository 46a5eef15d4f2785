"""The cohort's mean risk if everyone had the score of a given percentile."""

from collections.abc import Iterator, Sequence
from typing import Unpack

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.errors import DataError, FitError, InputError, warn
from prsladder.models.contrasts import of_reference
from prsladder.models.cumulative import is_supported, support_counts
from prsladder.models.fitting import Fitter, scores_of
from prsladder.models.ladder import Ladder, require_ladder
from prsladder.models.model import RiskModel
from prsladder.models.replicates import (
    DRAWS,
    MAX_REPLICATES,
    Execution,
    ExecutionOptions,
    Tally,
    checked_seed,
)
from prsladder.models.terms import design_matrix, read_variables
from prsladder.models.windows import Windows, causes_of, relative_hazard
from prsladder.results import Record, Result, result
from prsladder.survival.compiled import Flags, Floats, dot
from prsladder.survival.intervals import with_limits
from prsladder.survival.product_limit import ProductLimit
from prsladder.survival.quantiles import quantiles
from prsladder.survival.streams import bootstrap_indices
from prsladder.survival.times import TOLERANCE, merge_near_ties

_ESTIMATES = ("risk", "competing_risk", "difference", "ratio")


@result
class StandardizedSettings(Record):
    score: str
    sign: int
    model: str
    design: str
    probs: list[float]
    reference: float
    times: list[float]
    n_boot: int
    n_boot_used: int
    min_at_risk: int
    competing: bool
    index: str
    origin: float


@result
class StandardizedRisk(Result):
    risks: pd.DataFrame
    settings: StandardizedSettings

    def _blocks(self) -> Iterator[str | pd.DataFrame]:
        settings = self.settings
        yield f"Standardized risk by percentile of {settings.score} (model {settings.model}, design {settings.design})"
        yield f"Reference: {settings.reference:g}. Replicates: {settings.n_boot_used} of {settings.n_boot}."
        limits = ["risk_lower", "risk_upper"] * bool(settings.n_boot)
        yield self.risks.filter(["prob", "time", "risk", *limits, *_ESTIMATES[1:]])


class _Standardizer:
    """Everyone starts at the origin as an incident person, and keeps all predictors but the score."""

    def __init__(
        self, ladder: Ladder, model: str, score: str, probs: list[float], reference: int, times: Floats
    ) -> None:
        self.model, self.score, self.probs, self.reference = ladder.models[model], score, probs, reference
        origin, self.size = ladder.cohort.entry_lag, len(ladder.cohort.data)
        entry = {"t1_status": np.zeros(self.size), "t1_duration": np.full(self.size, origin)}
        self.variables = read_variables(self.model.predictors, ladder.cohort.data) | entry
        self.order = np.argsort(self.variables[score])
        start = np.full(self.size, 0.0 if ladder.design == "index" else origin)
        self.windows = Windows(
            causes_of(self.model), start, np.zeros(self.size, np.uint8), list(times - origin)
        )

    def score_values(self, counts: Floats) -> Floats:
        return quantiles(self.variables[self.score], self.probs, counts, self.order)

    def estimates(self, model: RiskModel, counts: Floats) -> Floats:
        """The four `_ESTIMATES`, each as probabilities by times."""
        causes, place = causes_of(model), model.terms.index(self.score)
        matrix = design_matrix(model.predictors, self.variables | {self.score: np.zeros(self.size)})
        rest = [cause.linear_predictor(matrix, model.terms) for cause in causes]
        means = np.full((2, len(self.probs), len(self.windows.horizons)), np.nan)
        for row, value in enumerate(self.score_values(counts)):
            hazards = [
                (c, relative_hazard(lp + c.beta[place] * value)) for c, lp in zip(causes, rest, strict=True)
            ]
            for k, own in enumerate(hazards):
                risks = (
                    self.windows.incidence(*own, *hazards[1 - k])
                    if model.competing
                    else self.windows.net_risks(*own)
                )
                means[k, row] = [dot(at_time, counts) / self.size for at_time in risks]
        base = of_reference(means[0], self.reference)
        return np.array([*means, means[0] - base, means[0] / np.where(base > 0, base, np.nan)])


class _Bootstrap:
    def __init__(self, ladder: Ladder, standardizer: _Standardizer, supported: Flags, seed: int) -> None:
        self.standardizer, self.supported, self.seed, self.size = (
            standardizer,
            supported,
            seed,
            standardizer.size,
        )
        self.fitter = Fitter(ladder.cohort, ladder.spline_df, ladder.design)
        self.terms = list(ladder.models.values())[-1].predictors

    def __call__(self, replicate: int) -> Iterator[Tally]:
        counts = np.bincount(bootstrap_indices(self.seed, self.size, replicate), minlength=self.size).astype(
            float
        )
        try:
            _, (model,) = self.fitter.refit(counts, self.terms, [self.standardizer.model])
        except FitError:
            return
        if self.standardizer.windows.covered(model)[self.supported].all():
            yield {DRAWS: self.standardizer.estimates(model, counts)[None]}


def _require_covered(ladder: Ladder, standardizer: _Standardizer, times: Floats) -> None:
    covered = standardizer.windows.covered(standardizer.model)[:, 0]
    if standardizer.model.strata[0].lower > standardizer.windows.start[0] + TOLERANCE:
        raise DataError(
            "Too few persons enter at the origin for a risk from there: the model needs more than 10. "
            "A positive `entry_lag` moves the origin."
        )
    if not covered.all():
        limit = standardizer.model.strata[0].upper + ladder.cohort.entry_lag * (ladder.design == "index")
        message = f"The time {times[~covered][0]:g} is after the upper follow-up limit of the model"
        raise InputError(
            f"{message}, {limit:.4g}. Choose earlier `times`.", f"{message}. Choose earlier `times`."
        )


def standardized_risk(
    ladder: Ladder,
    score: str,
    times: Sequence[float] | float,
    model: str | None = None,
    probs: Sequence[float] | float = (0.1, 0.5, 0.9),
    reference: float | None = None,
    n_boot: int = 0,
    seed: int | None = None,
    min_at_risk: int = 50,
    **execution: Unpack[ExecutionOptions],
) -> StandardizedRisk:
    """The mean risk by `times` since T1 if everyone's `score` were at each of the percentiles `probs`.

    This is the G-formula ``mean(risk_i(t | score = z_p))`` (Makuch 1982; Ozenne et al. 2020), from `model`
    (by default the score's own). Each person keeps the other predictors, and is taken as incident. Differences
    and ratios are against `reference`, by default the first of `probs`. A time needs `min_at_risk` persons at
    risk then and at every earlier event time.

    With `n_boot`, each replicate refits the model and finds the percentiles again; the error is the SD of the
    replicates and the interval their 2.5 and 97.5% quantiles. `assess_all` explains `execution`.
    """
    cohort = require_ladder(ladder).cohort
    arguments.choice("score", score, cohort.rules.score_names)
    model = arguments.choice("model", score if model is None else model, ladder.models)
    if score not in scores_of(model):
        raise InputError(f"The model '{model}' does not have the score '{score}'. Name one that has.")
    grid = np.sort(arguments.distinct("times", times, cohort.entry_lag))
    probs = arguments.increasing("probs", probs, 0, 1)
    distance = np.abs(
        np.array(probs) - (probs[0] if reference is None else arguments.number("reference", reference, 0, 1))
    )
    if distance.min() > TOLERANCE:
        raise InputError(f"`reference` must be one of `probs`, {probs}. Add {reference} to them.")
    n_boot, min_at_risk = (
        arguments.whole("n_boot", n_boot, 0, MAX_REPLICATES),
        arguments.whole("min_at_risk", min_at_risk),
    )
    seed, runner = checked_seed(seed), Execution.of(execution)

    standardizer = _Standardizer(ladder, model, score, probs, int(distance.argmin()) + 1, grid)
    _require_covered(ladder, standardizer, grid)
    counted = (cohort.stratum == 0) | (ladder.design != "index")
    entry, exit = merge_near_ties(cohort.intervals)[:, counted]
    support = support_counts(ProductLimit(entry, exit, cohort.state[counted], False), entry, exit, grid)
    supported, everyone = is_supported(support, min_at_risk), np.ones(len(cohort.data))
    estimates = standardizer.estimates(standardizer.model, everyone)

    draws = np.empty((0, *estimates.shape))
    if n_boot and supported.any():
        job = _Bootstrap(ladder, standardizer, supported, seed)
        draws = runner.run(job, n_boot).get(DRAWS, draws)
        if len(draws) < n_boot:
            warn(
                f"{n_boot - len(draws)} of {n_boot} bootstrap replicates of the standardized risk "
                "failed and were dropped."
            )
    spread = np.full((3, *estimates.shape), np.nan)
    if len(draws) >= max(n_boot / 2, 2):
        spread = np.array([draws.std(axis=0, ddof=1), *np.quantile(draws, [0.025, 0.975], axis=0)])

    scale = cohort.scores.set_index("name").loc[score]
    values = standardizer.score_values(everyone)
    percentiles = pd.DataFrame(
        {
            "prob": probs,
            "score_value": values,
            "raw_score": values * scale["sign"] * scale["sd"] + scale["mean"],
        }
    )
    risks = percentiles.merge(support.assign(time=grid)[["time", *support]], how="cross")
    shown = np.where(supported, np.array([estimates, *spread]), np.nan).reshape(4, len(_ESTIMATES), -1)
    for name, (estimate, se, lower, upper) in zip(_ESTIMATES, shown.swapaxes(0, 1), strict=True):
        if name != "competing_risk" or cohort.has_competing:
            risks = risks.assign(**with_limits(name, estimate, se, (lower, upper)))
    settings = StandardizedSettings(
        score, int(scale["sign"]), model, ladder.design, probs, probs[distance.argmin()], grid.tolist(), n_boot,
        len(draws), min_at_risk, cohort.has_competing, cohort.index, cohort.entry_lag,
    )  # fmt: skip
    return StandardizedRisk(risks, settings)
