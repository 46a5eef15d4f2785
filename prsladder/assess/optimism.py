"""One bootstrap for all measures: refit once, predict once, and evaluate on the resample and on the cohort."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from prsladder.assess.measure import Measure, Values, all_estimates
from prsladder.assess.plan import BootstrapPlan
from prsladder.assess.predictions import LadderPredictions
from prsladder.assess.quantity_index import QuantityIndex
from prsladder.assess.samples import Sample
from prsladder.assess.support import Guard
from prsladder.errors import FitError
from prsladder.models.fitting import Fitter
from prsladder.models.model import RiskModel
from prsladder.models.replicates import DRAWS, Tally
from prsladder.models.terms import SplineError, Term, names_of
from prsladder.models.windows import Windows
from prsladder.survival.compiled import Floats, Integers, dot
from prsladder.survival.counts import Counts
from prsladder.survival.risk_sets import Sets
from prsladder.survival.streams import resample_counts

# At each horizon a replicate is used, or fails for one of four reasons.
REPLICATE_STATUS = ("n_boot_used", "failed_refit", "failed_spline", "failed_guard", "failed_risk")
_USED, _FAILED_REFIT, _FAILED_SPLINE, _FAILED_GUARD, _FAILED_RISK = range(len(REPLICATE_STATUS))


def mean_of_half(total: Floats, used: Floats, planned: int) -> Floats:
    """The mean over the replicates used, where they are at least half of those planned."""
    return total / np.where(2 * used >= planned, used, np.nan)


def moments_of(optimism: Floats) -> Floats:
    """The terms of a count, a sum and a sum of squares, which skip missing values."""
    used = np.isfinite(optimism)
    value = np.where(used, optimism, 0)
    return np.array([used, value, value**2])


@dataclass(frozen=True, eq=False, kw_only=True)
class Refitter:
    """Fits the `models` again, and predicts for the whole cohort. `terms` are those of the full model."""

    fitter: Fitter
    models: list[RiskModel]
    terms: Sequence[Term]
    windows: Windows

    def predict(self, counts: Counts) -> LadderPredictions:
        design, models = self.fitter.refit(counts, self.terms, self.models)
        return LadderPredictions(
            models, matrix=design.matrix, terms=names_of(self.terms), windows=self.windows
        )


@dataclass(frozen=True, kw_only=True)
class _Replicate:
    status: list[int]  # per horizon
    resamples: list[Sample | None]  # per horizon; None where the replicate failed
    on_resample: Floats
    optimism: Floats
    tally: Tally


@dataclass(frozen=True, eq=False, kw_only=True)
class OptimismBootstrap:
    """The job that a worker gets. Its arrays hold the cohort's rows in the order `rows`."""

    refitter: Refitter
    samples: list[Sample]
    measures: list[Measure]
    index: QuantityIndex
    guard: Guard
    plan: BootstrapPlan
    rows: Integers
    chosen: Floats  # 1 for the persons to evaluate

    @property
    def is_two_stage(self) -> bool:
        return self.plan.interval == "two-stage" and bool(self.index.tabled.any())

    @property
    def size(self) -> int:
        return len(self.rows) * (1 + self.plan.n_inner if self.is_two_stage else 1)

    def _counts(self, replicate: int, inner: int = 0) -> Counts:
        return resample_counts(self.plan.seed, len(self.rows), replicate, inner)[self.rows]

    def _failed(self, error: FitError) -> _Replicate:
        n, missing = len(self.samples), self.index.vector([], {})
        status = _FAILED_SPLINE if isinstance(error, SplineError) else _FAILED_REFIT
        return _Replicate(
            status=[status] * n, resamples=[None] * n, on_resample=missing, optimism=missing, tally={}
        )

    def _resample(
        self, counts: Counts, refit: LadderPredictions, test: Sample | None
    ) -> tuple[int, Sample | None]:
        """The replicate's status at a horizon, and its resample if it is used."""
        if test is None:
            return _FAILED_GUARD, None
        if self.plan.lenient:
            resample = test.resampled(counts * (test.counts > 0))
            return (_USED, resample) if resample.n_events and resample.n_at_risk else (_FAILED_GUARD, None)
        has_risk = refit.has_risk(test.outcomes.horizon)
        resample = test.resampled(counts * self.chosen * has_risk)
        if not self.guard.passes(resample):
            return _FAILED_GUARD, None
        return (_FAILED_RISK, None) if dot(test.counts, has_risk) < test.n else (_USED, resample)

    def _replicate(
        self, counts: Counts, *, tests: Sequence[Sample | None], test_sets: Sets, with_tally: bool
    ) -> _Replicate:
        """Refit on `counts`, and test on `tests` at the horizons and on `test_sets` over all follow-up."""
        try:
            refit = self.refitter.predict(counts)
        except FitError as error:
            return self._failed(error)
        found = [self._resample(counts, refit, test) for test in tests]
        on_resample: list[Values] = [{} for _ in tests]
        on_test: list[Values] = [{} for _ in tests]
        tally: Tally = {}
        for row, ((_, resample), test) in enumerate(zip(found, tests, strict=True)):
            if resample is None or test is None:
                continue
            predictions = refit.at(test.outcomes.horizon)
            on_resample[row] = all_estimates(self.measures, predictions, resample)
            resample.clear_cache()
            on_test[row] = all_estimates(self.measures, predictions, test)
            for measure in self.measures if with_tally else []:
                tally |= measure.tally(predictions, test)
        if with_tally:
            as_given = np.empty(len(counts))
            as_given[self.rows] = counts
            for measure in self.measures:
                tally |= measure.tally_of_models(refit, as_given)
        overall = {name: x for m in self.measures for name, x in m.overall(refit, test_sets).items()}
        own = self.index.vector(on_resample, {name: np.ones_like(x) for name, x in overall.items()})
        return _Replicate(
            status=[status for status, _ in found],
            resamples=[resample for _, resample in found],
            on_resample=own,
            optimism=own - self.index.vector(on_test, overall),
            tally=tally,
        )

    def __call__(self, replicate: int) -> Iterator[Tally]:
        counts, risk_sets = self._counts(replicate), self.refitter.fitter.risk_sets[0]
        outer = self._replicate(counts, tests=self.samples, test_sets=risk_sets.whole, with_tally=True)
        status = np.eye(len(REPLICATE_STATUS))[outer.status]
        yield {"status": status, "moments": moments_of(outer.optimism), **outer.tally}
        if self.is_two_stage and not np.isnan(outer.on_resample).all():
            moments, test_sets = np.zeros((3, len(outer.optimism))), risk_sets.resampled(counts)
            for inner in range(1, self.plan.n_inner + 1):
                found = self._replicate(
                    self._counts(replicate, inner),
                    tests=outer.resamples,
                    test_sets=test_sets,
                    with_tally=False,
                )
                moments += moments_of(found.optimism)
                yield {}  # the run can stop here
            corrected = outer.on_resample - mean_of_half(moments[1], moments[0], self.plan.n_inner)
            yield {DRAWS: corrected[self.index.tabled][None]}
