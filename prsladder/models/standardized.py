"""The cohort's mean risk if everyone had the score of a given percentile."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd

from prsladder import arguments, ranges
from prsladder.errors import DataError, FitError, InputError, warn
from prsladder.models.contrasts import of_reference
from prsladder.models.cumulative import is_supported, support_counts
from prsladder.models.fitting import Fitter
from prsladder.models.ladder import Ladder, require_ladder
from prsladder.models.model import RiskModel
from prsladder.models.replicates import (
    DRAWS,
    Execution,
    ExecutionOptions,
    Tally,
    checked_seed,
)
from prsladder.models.terms import design_matrix, read_variables
from prsladder.models.windows import Windows, causes_of, relative_hazard
from prsladder.results import Record, Result, result
from prsladder.survival.compiled import Flags, Floats
from prsladder.survival.counts import Counts
from prsladder.survival.intervals import with_limits
from prsladder.survival.product_limit import ProductLimit
from prsladder.survival.quantiles import quantiles
from prsladder.survival.streams import resample_counts
from prsladder.survival.times import TOLERANCE, merge_near_ties

_ESTIMATES = ("risk", "competing_risk", "difference", "ratio")
STANDARDIZED_DRAWS = f"standardized {DRAWS}"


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
        limits = ["risk_lower", "risk_upper"] if settings.n_boot else []
        yield self.risks.filter(["prob", "time", "risk", *limits, *_ESTIMATES[1:]])


class _Standardizer:
    """Everyone starts at the origin as an incident person, and keeps all predictors but the score."""

    def __init__(
        self, ladder: Ladder, model: str, *, score: str, probs: list[float], reference: int, times: Floats
    ) -> None:
        self.model, self.score, self.probs, self.reference = ladder.models[model], score, probs, reference
        origin, self.size = ladder.cohort.entry_lag, len(ladder.cohort.data)
        entry = {"t1_status": np.zeros(self.size), "t1_duration": np.full(self.size, origin)}
        self.variables = read_variables(self.model.predictors, ladder.cohort.data) | entry
        self.order = np.argsort(self.variables[score])
        start = np.array([0.0 if ladder.design == "index" else origin])
        self.windows = Windows(causes_of(self.model), start, np.zeros(1, np.uint8), list(times - origin))

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(_ESTIMATES), len(self.probs), len(self.windows.horizons)

    def score_values(self, counts: Counts) -> Floats:
        return quantiles(self.variables[self.score], self.probs, counts, self.order)

    def estimates(self, model: RiskModel, counts: Counts) -> Floats:
        """The four `_ESTIMATES`, each as probabilities by times."""
        causes, place, drawn = causes_of(model), model.terms.index(self.score), np.flatnonzero(counts)
        variables = {name: values.take(drawn) for name, values in self.variables.items()}
        matrix = design_matrix(model.predictors, variables | {self.score: np.zeros(len(drawn))})
        values = self.score_values(counts)[:, None]
        relatives = [  # of each person at each percentile, end to end
            relative_hazard(cause.linear_predictor(matrix, model.terms) + cause.beta[place] * values).ravel()
            for cause in causes
        ]
        means = np.full((2, *self.shape[1:]), np.nan)
        for cause, risks in enumerate(self.windows.risks_in_common(causes, relatives)):
            by_person = risks.reshape(len(risks), len(values), len(drawn))
            means[cause] = np.einsum("tpi,i->pt", by_person, counts.take(drawn)) / self.size
        base = of_reference(means[0], self.reference)
        return np.array([*means, means[0] - base, means[0] / np.where(base > 0, base, np.nan)])


class Standardization:
    """The standardized risks of each score that `models` gives a model for, before any resampling.

    Its replicates come from its own bootstrap, or from the refits of a validation with the same seed.
    """

    def __init__(
        self,
        ladder: Ladder,
        models: dict[str, str],
        *,
        times: Sequence[float] | float,
        probs: Sequence[float] | float,
        reference: float | None = None,
        n_boot: int,
        seed: int | None,
        min_at_risk: int,
        lenient: bool = False,
    ) -> None:
        cohort, self.lenient = ladder.cohort, lenient
        grid = np.sort(arguments.distinct("times", times, cohort.entry_lag))
        probs = arguments.increasing("probs", probs, 0, 1)
        reference = probs[0] if reference is None else arguments.number("reference", reference, 0, 1)
        place = int(np.abs(np.array(probs) - reference).argmin())
        if abs(probs[place] - reference) > TOLERANCE:
            raise InputError(f"`reference` must be one of `probs`, {probs}. Add {reference} to them.")
        self.n_boot, self.seed = ranges.OPTIONAL_REPLICATES.check("n_boot", n_boot), checked_seed(seed)
        min_at_risk = ranges.COUNT.check("min_at_risk", min_at_risk)
        self.standardizers = [
            _Standardizer(ladder, model, score=score, probs=probs, reference=place + 1, times=grid)
            for score, model in models.items()
        ]
        _require_covered(ladder, self.standardizers[0], grid)  # all models have the same limits
        counted = (cohort.stratum == 0) | (ladder.design != "index")
        entry, exit = merge_near_ties(cohort.intervals)[:, counted]
        support = support_counts(ProductLimit(entry, exit, cohort.state[counted], False), entry, exit, grid)
        self.supported = is_supported(support, min_at_risk)
        self.support = {"time": grid.tolist(), **support.to_dict("list")}
        self.settings: dict[str, Any] = {
            "design": ladder.design,
            "probs": probs,
            "reference": probs[place],
            "times": grid.tolist(),
            "n_boot": self.n_boot,
            "min_at_risk": min_at_risk,
            "competing": cohort.has_competing,
            "index": cohort.index,
            "origin": cohort.entry_lag,
        }

    def tally(self, refits: Mapping[str, RiskModel], counts: Counts) -> Tally:
        """One replicate, from refits by their names. It is NaN for a score whose refit is missing or of no use."""
        draws = np.full((len(self.standardizers), *self.standardizers[0].shape), np.nan)
        for draw, standardizer in zip(draws, self.standardizers, strict=True):
            model = refits.get(standardizer.model.name)
            if model is not None and (
                self.lenient or standardizer.windows.covered(model)[self.supported].all()
            ):
                draw[:] = standardizer.estimates(model, counts)
        return {STANDARDIZED_DRAWS: draws[None]}

    def bootstrap(self, ladder: Ladder, execution: Execution) -> Tally:
        return (
            execution.run(_Bootstrap(self, ladder), self.n_boot)
            if self.n_boot and self.supported.any()
            else {}
        )

    def results(self, ladder: Ladder, tally: Tally) -> dict[str, StandardizedRisk]:
        all_draws = tally.get(
            STANDARDIZED_DRAWS, np.empty((0, len(self.standardizers), *self.standardizers[0].shape))
        )
        support = pd.DataFrame(self.support).astype({"min_at_risk_before": "Int64"})
        results = {}
        for standardizer, draws in zip(self.standardizers, all_draws.swapaxes(0, 1), strict=True):
            used = draws[~np.isnan(draws).all(axis=(1, 2, 3))]
            if self.supported.any() and len(used) < self.n_boot:
                failed = "bootstrap replicates of the standardized risk failed and were dropped."
                warn(f"{self.n_boot - len(used)} of {self.n_boot} {failed}", public=f"Some {failed}")
            scale = ladder.cohort.scores.set_index("name").loc[standardizer.score]
            risks = _percentiles(standardizer, scale).merge(support, how="cross")
            settings = StandardizedSettings(
                score=standardizer.score,
                sign=int(scale["sign"]),
                model=standardizer.model.name,
                n_boot_used=len(used),
                **self.settings,
            )
            columns = _columns(standardizer, used, self.n_boot, self.supported)
            results[standardizer.score] = StandardizedRisk(risks.assign(**columns), settings)
        return results


class _Bootstrap:
    """Several scores share each resample and its design."""

    def __init__(self, standardization: Standardization, ladder: Ladder) -> None:
        self.standardization, self.size = standardization, len(ladder.cohort.data)
        self.fitter, self.terms = (
            Fitter(ladder.cohort, ladder.spline_df, ladder.design),
            ladder.full_model.predictors,
        )
        self.fitter.lenient = standardization.lenient
        self.models = list({each.model.name: each.model for each in standardization.standardizers}.values())

    def _refits(self, counts: Counts, like: Sequence[RiskModel]) -> list[RiskModel]:
        try:
            return self.fitter.refit(counts, self.terms, like)[1]
        except FitError:
            return (
                [] if len(like) == 1 else [refit for model in like for refit in self._refits(counts, [model])]
            )

    def __call__(self, replicate: int) -> Iterator[Tally]:
        counts = resample_counts(self.standardization.seed, self.size, replicate)
        yield self.standardization.tally(
            {model.name: model for model in self._refits(counts, self.models)}, counts
        )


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
    arguments.choice("score", score, require_ladder(ladder).cohort.rules.score_names)
    models = {
        score: arguments.choice(
            "model", ladder.spec.own_model(score) if model is None else model, ladder.models
        )
    }
    if score not in ladder.spec.parse(models[score]).scores:
        raise InputError(f"The model '{model}' does not have the score '{score}'. Name one that has.")
    planned = Standardization(
        ladder,
        models,
        times=times,
        probs=probs,
        reference=reference,
        n_boot=n_boot,
        seed=seed,
        min_at_risk=min_at_risk,
    )
    return planned.results(ladder, planned.bootstrap(ladder, Execution.of(execution)))[score]


def _percentiles(standardizer: _Standardizer, scale: pd.Series) -> pd.DataFrame:
    values = standardizer.score_values(np.ones(standardizer.size))
    raw = values * scale["sign"] * scale["sd"] + scale["mean"]
    return pd.DataFrame({"prob": standardizer.probs, "score_value": values, "raw_score": raw})


def _columns(standardizer: _Standardizer, draws: Floats, n_boot: int, supported: Flags) -> dict[str, Floats]:
    """Each estimate, with its error and limits where half of the replicates remain."""
    estimates = standardizer.estimates(standardizer.model, np.ones(standardizer.size))
    spread = np.full((3, *estimates.shape), np.nan)
    if len(draws) >= max(n_boot / 2, 2):
        spread = np.array([draws.std(axis=0, ddof=1), *np.quantile(draws, [0.025, 0.975], axis=0)])
    shown = np.where(supported, np.array([estimates, *spread]), np.nan).reshape(4, len(_ESTIMATES), -1)
    columns: dict[str, Floats] = {}
    for name, (estimate, se, lower, upper) in zip(_ESTIMATES, shown.swapaxes(0, 1), strict=True):
        if name != "competing_risk" or standardizer.model.competing:
            columns |= with_limits(name, estimate, se, (lower, upper))
    return columns
