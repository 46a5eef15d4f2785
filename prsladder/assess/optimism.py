"""One bootstrap for all measures: refit once, predict once, and evaluate on the resample and on the cohort."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from prsladder.assess.measure import Measure, Quantity, Values
from prsladder.assess.plan import BootstrapPlan
from prsladder.assess.scene import Forecast, Sample
from prsladder.assess.support import Guard
from prsladder.errors import FitError
from prsladder.models.fitting import Fitter
from prsladder.models.model import RiskModel
from prsladder.models.replicates import DRAWS, Tally
from prsladder.models.terms import SplineError
from prsladder.models.windows import Windows
from prsladder.survival.compiled import Floats, Integers, dot
from prsladder.survival.risk_sets import Sets
from prsladder.survival.streams import bootstrap_indices

FATES = ("n_boot_used", "failed_refit", "failed_spline", "failed_guard", "failed_risk")
_USED, _REFIT, _SPLINE, _GUARD, _RISK = range(len(FATES))


class Layout:
    """Where each quantity lies in one flat vector. The arrays of a quantity start with the horizon."""

    def __init__(self, quantities: Sequence[Quantity], apparent: Values) -> None:
        self.shapes = {quantity.name: apparent[quantity.name].shape for quantity in quantities}
        sizes = [int(np.prod(shape)) for shape in self.shapes.values()]
        self.spans = {
            name: slice(end - size, end)
            for name, size, end in zip(self.shapes, sizes, np.cumsum(sizes), strict=True)
        }
        self.tabled = np.repeat(np.array([quantity.tabled for quantity in quantities], bool), sizes)

    def blank(self) -> Floats:
        return np.full(len(self.tabled), np.nan)

    def view(self, vector: Floats, name: str) -> Floats:
        return vector[self.spans[name]].reshape(self.shapes[name])

    def put(self, vector: Floats, place: int, values: Values) -> None:
        for name, value in values.items():
            self.view(vector, name)[place] = value


def mean_of_half(total: Floats, used: Floats, planned: int) -> Floats:
    """The mean over the replicates used, where they are at least half of those planned."""
    return total / np.where(2 * used >= planned, used, np.nan)


@dataclass
class _Replicate:
    fates: Floats  # horizons by FATES, with a 1 in each row
    on_resample: Floats
    optimism: Floats
    samples: list[Sample | None]
    extras: Tally


@dataclass(frozen=True, eq=False)
class Validation:
    """The job that a worker gets. `places` says where each row of the cohort lies in the arrays."""

    fitter: Fitter
    models: list[RiskModel]
    windows: Windows
    samples: list[Sample]
    measures: list[Measure]
    layout: Layout
    guard: Guard
    plan: BootstrapPlan
    places: Integers
    chosen: Floats  # 1 for the persons to evaluate

    @property
    def is_two_stage(self) -> bool:
        return self.plan.interval == "two-stage" and bool(self.layout.tabled.any())

    @property
    def size(self) -> int:
        return len(self.places) * (1 + self.plan.n_inner * self.is_two_stage)

    def _counts(self, persons: Integers) -> Floats:
        return np.bincount(persons, minlength=len(self.places)).astype(float)

    def _replicate(
        self, counts: Floats, tested: Sets, tests: Sequence[Sample | None], outer: bool
    ) -> _Replicate:
        """Refit on `counts`. It is tested on `tests` at the horizons, and on `tested` over all follow-up."""
        layout = self.layout
        found = _Replicate(
            np.zeros((len(tests), len(FATES))), layout.blank(), layout.blank(), [None] * len(tests), {}
        )
        try:
            design, models = self.fitter.refit(counts, self.models[-1].predictors, self.models)
        except FitError as error:
            found.fates[:, _SPLINE if isinstance(error, SplineError) else _REFIT] = 1
            return found
        refit, on_test = Forecast(models, design.matrix, self.windows), layout.blank()
        del design  # with a spline, the largest array of a replicate
        covered, counts = self.windows.covered(models[0]), counts * self.chosen
        for place, test in enumerate(tests):
            if test is None:
                continue
            horizon = test.outcomes.horizon
            has_risk = covered[list(self.windows.horizons).index(horizon)].astype(float)
            sample = Sample(test.outcomes, counts * has_risk)
            fate = (
                _GUARD
                if not self.guard.passes(sample)
                else _RISK
                if dot(test.counts, has_risk) < test.n
                else _USED
            )
            found.fates[place, fate] = 1
            if fate != _USED:
                continue
            found.samples[place], predictions = sample, refit.at(horizon)
            for measure in self.measures:
                layout.put(found.on_resample, place, measure.estimates(predictions, sample))
                layout.put(on_test, place, measure.estimates(predictions, test))
            sample.forget()
            for measure in self.measures if outer else []:
                found.extras |= measure.tally(predictions, test)
        found.optimism = found.on_resample - on_test
        for measure in self.measures:
            for name, optimism in measure.overall(refit, tested).items():
                layout.view(found.on_resample, name)[:], layout.view(found.optimism, name)[:] = 1, optimism
        return found

    def __call__(self, replicate: int) -> Iterator[Tally]:
        n, plan = len(self.places), self.plan
        persons = self.places[bootstrap_indices(plan.seed, n, replicate)]
        counts = self._counts(persons)
        outer = self._replicate(counts, self.fitter.risk_sets[0].whole, self.samples, outer=True)
        yield {"fates": outer.fates, "moments": _moments(outer.optimism), **outer.extras}
        if self.is_two_stage and not np.isnan(outer.on_resample).all():
            moments, tested = np.zeros((3, len(outer.optimism))), self.fitter.risk_sets[0].weighted(counts)
            for inner in range(1, plan.n_inner + 1):
                drawn = self._counts(persons[bootstrap_indices(plan.seed, n, replicate, inner)])
                moments += _moments(self._replicate(drawn, tested, outer.samples, outer=False).optimism)
                yield {}
            corrected = outer.on_resample - mean_of_half(moments[1], moments[0], plan.n_inner)
            yield {DRAWS: corrected[self.layout.tabled][None]}


def _moments(optimism: Floats) -> Floats:
    """Whether each value counts, the value, and its square."""
    used = np.isfinite(optimism)
    value = np.where(used, optimism, 0)
    return np.array([used, value, value**2])
