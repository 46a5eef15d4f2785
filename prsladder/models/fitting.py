"""Fitting the rungs of a ladder to a cohort, and again to its resamples, from one set of sorted arrays."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prsladder.arguments import quoted
from prsladder.cohort.build import Cohort
from prsladder.errors import DataError, FitError, InputError
from prsladder.models.estimable import explain, require_estimable, require_few_terms
from prsladder.models.model import LIMIT_PERSONS, Baseline, RiskModel, on_time_scale
from prsladder.models.terms import Term, all_terms, design_matrix, names_of, read_variables, variables_of
from prsladder.survival.compiled import Floats, Integers
from prsladder.survival.counts import Counts
from prsladder.survival.cox import CoxData, CoxFailure, CoxFit
from prsladder.survival.proportional_hazards import kaplan_meier_scale
from prsladder.survival.quantiles import order_statistics
from prsladder.survival.risk_sets import Order, RiskSets
from prsladder.survival.times import merge_near_ties


@dataclass(frozen=True, eq=False)
class Design:
    """The terms with one sample's knots, and their columns for all persons."""

    terms: list[Term]
    matrix: Floats
    limits: list[tuple[float, float]]


class Fitter:
    """A cohort, sorted once for one design. `counts` say how often each person stands in a sample."""

    # Whether a resample may do without a term that it cannot estimate, such as a rare level that has no event in it.
    lenient = False

    def __init__(
        self, cohort: Cohort, spline_df: dict[str, int], design: str, competing: bool = True
    ) -> None:
        causes = (1, 2) if competing and cohort.has_competing else (1,)
        require_estimable(cohort, design, causes)
        self.design = design
        self.terms = all_terms(cohort.rules, spline_df, design)
        require_few_terms(self.terms)
        self.names = names_of(self.terms)
        if twice := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InputError(
                f"Two coefficients would have the name {quoted(twice)}. Rename a covariate or a level."
            )
        self.variables = read_variables(self.terms, cohort.data)
        self._spline_orders = [
            np.argsort(term.values(self.variables)) if term.df > 1 else None for term in self.terms
        ]
        self._fixed_matrix: Floats | None = None
        intervals, self.stratum = on_time_scale(design, cohort.intervals, cohort.stratum)
        self.intervals, self.state = merge_near_ties(intervals), cohort.state
        if (self.intervals[0] == self.intervals[1]).any():
            raise DataError(
                f"Under the design '{design}', a person's time since entry is too short to tell from zero. "
                "Remove the persons who exit as they enter."
            )
        self.order = Order.of(self.intervals, self.stratum)
        self.risk_sets = [RiskSets(self.order, self.state == cause) for cause in causes]

    def limits(self, counts: Counts, outside: int = LIMIT_PERSONS) -> list[tuple[float, float]]:
        """Per stratum, the midpoints that leave `outside` entries before and `outside` exits after."""
        limits, ranks = [], [outside, outside + 1]
        for by_entry, by_exit in self.order.earliest_and_latest:
            lower = order_statistics(self.intervals[0], by_entry, counts, ranks).mean()
            limits.append((lower, order_statistics(self.intervals[1], by_exit, counts, ranks).mean()))
        if self.design == "index" and np.isnan(limits).any() and not self.lenient:
            raise FitError(
                f"The design 'index' needs more than {outside} persons with each value of t1_status. "
                "Use the design 't1'."
            )
        return limits

    def design_for(self, counts: Counts, terms: Sequence[Term] | None = None) -> Design:
        placed = [
            term if order is None else term.with_knots(term.values(self.variables), order, counts)
            for term, order in zip(terms or self.terms, self._spline_orders, strict=True)
        ]
        matrix = design_matrix(placed, self.variables) if self._fixed_matrix is None else self._fixed_matrix
        if all(term.spline is None for term in placed):  # then every sample has the same
            self._fixed_matrix = matrix
        return Design(placed, matrix, self.limits(counts))

    def fits(
        self,
        design: Design,
        counts: Counts,
        cause: int,
        rungs: Mapping[str, Sequence[Term]],
        starts: Sequence[Floats] | None = None,
    ) -> Iterator[tuple[RiskModel, CoxFit]]:
        """One cause's model for each name and terms of `rungs`. `starts` are their original estimates, if known.

        The models are much alike. So each fit starts from its original estimates, shifted by the change that the
        earlier fits made, and all borrow the information matrix of the first.
        """
        risk_sets = self.risk_sets[cause - 1]
        data, moved, near = (
            CoxData(risk_sets.resampled(counts), design.matrix),
            np.zeros(len(self.names)),
            None,
        )
        for place, (rung, terms) in enumerate(rungs.items()):
            variables = {term.variable for term in terms}
            predictors = tuple(term for term in design.terms if term.variable in variables)
            columns = np.array([self.names.index(name) for name in names_of(predictors)])
            name = rung if cause == 1 else f"{rung} (competing event)"
            start = 0 if starts is None else starts[place]
            try:
                fit = self._fit(data, columns, start + moved[columns], near)
            except CoxFailure as failure:
                raise explain(failure, name, names_of(predictors), variables_of(predictors)) from None
            moved[columns] = fit.coefficients - start
            if place == 0 and len(rungs) > 1:
                near = data.at(np.bincount(columns, fit.coefficients, len(self.names)).astype(float))
            strata, means = self.baselines(design, cause, fit), data.means[columns]
            yield RiskModel(name, self.design, predictors, fit.coefficients, means, means, strata, None), fit

    def _fit(self, data: CoxData, columns: Integers, start: Floats, near: CoxFit | None) -> CoxFit:
        try:
            return data.fit(columns, start, near)
        except CoxFailure as failure:
            if not (self.lenient and 0 < len(failure.terms) < len(columns)):
                raise
            kept, coefficients = np.delete(np.arange(len(columns)), failure.terms), np.zeros(len(columns))
            coefficients[kept] = self._fit(data, columns[kept], start[kept], near).coefficients
            return data.at(coefficients, columns)

    def baselines(self, design: Design, cause: int, fit: CoxFit) -> tuple[Baseline, ...]:
        """Per stratum, at the means of the fit's terms."""
        risk_sets = self.risk_sets[cause - 1]
        efron, breslow = (
            risk_sets.accumulate(fit.data.sets, steps) for steps in (fit.efron_steps, fit.breslow_steps)
        )
        return tuple(
            Baseline(np.append(-np.inf, risk_sets.times[k]), efron[k], breslow[k], *limits)
            for k, limits in enumerate(design.limits)
        )

    def refit(
        self, counts: Counts, terms: Sequence[Term], like: Sequence[RiskModel]
    ) -> tuple[Design, list[RiskModel]]:
        """The models `like` on a resample, with its own knots and limits. Raises `FitError` if one fails."""
        design, rungs = self.design_for(counts, terms), {model.name: model.predictors for model in like}
        models = [model for model, _ in self.fits(design, counts, 1, rungs, [model.beta for model in like])]
        if starts := [model.competing.beta for model in like if model.competing is not None]:
            others = self.fits(design, counts, 2, rungs, starts)
            models = [
                replace(model, competing=other) for model, (other, _) in zip(models, others, strict=True)
            ]
        return design, models

    def kaplan_meier_scale(self) -> Floats:
        return kaplan_meier_scale(self.intervals, self.state == 1, self.risk_sets[0].whole)
