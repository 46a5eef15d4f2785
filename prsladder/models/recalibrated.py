"""Models whose baselines, and perhaps slopes, were estimated again in another cohort."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from prsladder.cohort.build import Cohort
from prsladder.errors import FitError
from prsladder.models.fitting import Design, Fitter
from prsladder.models.ladder import Ladder, headline
from prsladder.models.model import ModelSet, RiskModel
from prsladder.models.terms import Term, design_matrix, names_of, read_variables
from prsladder.results import result
from prsladder.survival.counts import Counts
from prsladder.survival.cox import CoxData, CoxFailure, CoxFit

METHODS = ("baseline", "slope")


@result
class Recalibration(ModelSet[RiskModel]):
    """Recalibrated models, and the cohort that they were recalibrated to. See `recalibrate`."""

    cohort: Cohort
    design: str
    method: str
    slopes: pd.DataFrame

    def _blocks(self) -> Iterator[str | pd.DataFrame]:
        yield headline(f"Recalibration ({self.method})", len(self.models), self.cohort.rules, self.design)
        if len(self.slopes):
            yield self.slopes


class Recalibrator(Fitter):
    """A fitter that takes each model's terms and knots as given, and its linear predictor as an offset or a term."""

    def __init__(self, cohort: Cohort, full: RiskModel, method: str) -> None:
        # The design "t1_entry" has the time scale of "t1", and its further terms need not vary in this cohort.
        super().__init__(cohort, {}, "index" if full.design == "index" else "t1")
        self.method, self.terms, self.names = method, list(full.predictors), names_of(full.predictors)
        self.variables = read_variables(self.terms, cohort.data)
        self._matrix = design_matrix(self.terms, self.variables)

    def design_for(self, counts: Counts, terms: Sequence[Term] | None = None) -> Design:
        return Design(self.terms, self._matrix, self.limits(counts))

    def recalibrated(
        self, design: Design, counts: Counts, cause: int, model: RiskModel
    ) -> tuple[RiskModel, CoxFit]:
        risk_sets = self.risk_sets[cause - 1]
        data = CoxData(risk_sets.resampled(counts), model.linear_predictor(design.matrix, self.names)[None])
        try:
            fit = data.fit(start=np.ones(1)) if self.method == "slope" else data.at(np.ones(1))
        except CoxFailure:
            raise FitError(
                f"The slope of the model {model.name} cannot be estimated in this cohort. "
                "Recalibrate only its baseline."
            ) from None
        slope = fit.coefficients[0]
        to_centre = float(np.exp(-slope * data.means[0]))  # a fit's baseline is that of the mean predictor
        strata = tuple(baseline.scaled(to_centre) for baseline in self.baselines(design, cause, fit))
        arrays = slope * model.beta, model.centre, model.term_means
        return RiskModel(model.name, model.design, model.predictors, *arrays, strata, None), fit

    def refit(
        self, counts: Counts, terms: Sequence[Term], like: Sequence[RiskModel]
    ) -> tuple[Design, list[RiskModel]]:
        design = self.design_for(counts)

        def refitted(model: RiskModel, cause: int) -> RiskModel:
            competing = None if model.competing is None else refitted(model.competing, 2)
            return replace(self.recalibrated(design, counts, cause, model)[0], competing=competing)

        return design, [refitted(model, 1) for model in like]


def fitter_of(models: Ladder | Recalibration, cohort: Cohort) -> Fitter:
    """What fitted `models`, for their cohort in any order of its rows."""
    if isinstance(models, Recalibration):
        return Recalibrator(cohort, models.full_model, models.method)
    return Fitter(cohort, models.spline_df, models.design)
