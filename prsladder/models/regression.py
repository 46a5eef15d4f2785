"""Cox regressions for hazard ratios and their tests, under a ladder's strata, clusters, weights, period and hazard."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from prsladder.errors import DataError
from prsladder.models.estimable import explain
from prsladder.models.options import HazardOptions
from prsladder.survival.compiled import Flags, Floats, Integers
from prsladder.survival.cox import CoxData, CoxFailure, CoxFit
from prsladder.survival.intervals import chi_square_p, wald
from prsladder.survival.risk_sets import Order, RiskSets, Sets, with_weights
from prsladder.survival.robust import robust_covariance, wald_test
from prsladder.survival.subdistribution import log_chance_observed, with_retained
from prsladder.survival.times import TOLERANCE


@dataclass(frozen=True, eq=False)
class Estimates:
    """The coefficients of one model. `covariance` is the robust one if `is_robust`."""

    terms: list[str]
    coefficients: Floats
    covariance: Floats
    loglik: float
    is_robust: bool = False

    def columns(self, first: int | None = None) -> dict[str, Floats]:
        """The columns of a table of hazard ratios, for all terms or the `first` so many."""
        return wald_columns(self.coefficients[:first], np.sqrt(np.diag(self.covariance))[:first])

    def test_against(self, reduced: "Estimates") -> tuple[float, int]:
        """The statistic and degrees of freedom of the added terms: the likelihood ratio, or the robust Wald."""
        added = np.flatnonzero(~np.isin(self.terms, reduced.terms))
        if self.is_robust:
            return wald_test(self.coefficients[added], self.covariance[np.ix_(added, added)]), len(added)
        return 2 * (self.loglik - reduced.loglik), len(self.terms) - len(reduced.terms)


def wald_columns(estimate: Floats, se: Floats) -> dict[str, Floats]:
    with np.errstate(over="ignore", invalid="ignore"):
        ratio, lower, upper = np.exp([estimate, *wald(estimate, se)])
        p_value = chi_square_p((estimate / se) ** 2, 1)
    return {
        "estimate": estimate,
        "se": se,
        "hr": ratio,
        "hr_lower": lower,
        "hr_upper": upper,
        "p_value": p_value,
    }


@dataclass(frozen=True, eq=False)
class Columns:
    """A design matrix (terms by rows), with each term's name and the variable that it comes from."""

    matrix: Floats
    names: list[str]
    variables: list[str]

    def after(self, matrix: Floats, names: list[str], variables: list[str]) -> "Columns":
        """With further terms in front."""
        return Columns(np.concatenate([matrix, self.matrix]), names + self.names, variables + self.variables)

    def of_rows(self, rows: Integers) -> "Columns":
        return replace(self, matrix=self.matrix.take(rows, axis=1))


def crossed(first: Integers, second: Integers) -> Integers:
    """A number from 0 for each combination that occurs."""
    combined = first.astype(np.int64) * (int(second.max()) + 1) + second
    return (np.cumsum(np.bincount(combined) > 0) - 1)[combined]


@dataclass(frozen=True, eq=False, kw_only=True)
class FollowUp:
    """The rows of a regression. The last axis of every array runs over them."""

    intervals: Floats
    state: Integers
    stratum: Integers
    # Leaving out the events of other times is all that a period needs: the risk sets of the rest stay the same.
    counted: Flags
    cluster: Integers | None  # with it, errors are robust
    weights: Floats | None
    log_chance: Floats | None  # these two are for Fine and Gray's weights
    stretch: Integers | None

    @classmethod
    def of(cls, intervals: Floats, state: Integers, stratum: Integers, options: HazardOptions) -> "FollowUp":
        stratum = stratum if options.strata is None else crossed(stratum, options.strata)
        own = np.arange(len(state)) if options.is_robust else None
        chance = (
            log_chance_observed(intervals, state > 0, stratum) if options.subdistribution else (None, None)
        )
        whole = cls(
            intervals=intervals,
            state=state,
            stratum=stratum,
            counted=np.ones(len(state), bool),
            cluster=own if options.cluster is None else options.cluster,
            weights=options.weights,
            log_chance=chance[0],
            stretch=chance[1],
        )
        return whole if options.period is None else whole.during(*options.period)

    def during(self, start: float | Floats, end: float | Floats) -> "FollowUp":
        exit = self.intervals[1] - TOLERANCE
        return replace(self, counted=self.counted & (exit > start) & (exit <= end))

    def of_rows(self, rows: Integers) -> "FollowUp":
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{name: x.take(rows, axis=-1) for name, x in arrays.items() if x is not None})

    def events(self, cause: int = 1) -> Flags:
        return (self.state == cause) & self.counted

    def risk_sets(self, cause: int = 1) -> Sets:
        if not (events := self.events(cause)).any():
            kind = "event" if cause == 1 else "competing event"
            raise DataError(f"No {kind} falls in the `period`. Choose one within the follow-up.")
        sets = RiskSets(Order.of(self.intervals, self.stratum), events).whole
        if self.weights is not None:
            sets = with_weights(sets, self.weights)
        if self.log_chance is not None and self.stretch is not None:
            sets = with_retained(sets, self.state == 3 - cause, self.log_chance, self.stretch, self.stratum)
        return sets


class Regression:
    """One cause's risk sets with all candidate terms. A model picks its terms by their places."""

    def __init__(self, follow_up: FollowUp, columns: Columns, cause: int = 1) -> None:
        self.follow_up, self.names, self.variables = follow_up, columns.names, columns.variables
        self._data = CoxData(follow_up.risk_sets(cause), columns.matrix)
        member = np.empty(int(follow_up.stratum.max()) + 1, np.int64)  # one row of each stratum
        member[follow_up.stratum] = np.arange(len(follow_up.stratum))
        member = member[follow_up.stratum]
        self._varies = [(term != term[member]).any() for term in columns.matrix]

    def fit(self, model: str, effects: Sequence[int], adjusted: Sequence[int]) -> tuple[CoxFit, Estimates]:
        """The model with these terms, of which only the `effects` must have an estimate.

        Strata or a period can leave a covariate nothing to explain, and it is then dropped. They can leave a level
        no events: its coefficient is then missing, and the others are at their limits, as in R.
        """
        kept, infinite = [place for place in adjusted if self._varies[place]], []
        while True:
            places = np.array([*effects, *kept], np.int64)
            try:
                fit = self._data.fit(places)
                break
            except CoxFailure as failure:
                spares_effects = bool(failure.terms) and min(failure.terms) >= len(effects)
                if spares_effects and failure.aliased:
                    kept.remove(places[failure.terms[0]])
                elif spares_effects and failure.limit is not None:
                    fit, infinite = failure.limit, failure.terms
                    break
                else:
                    names, variables = ([each[k] for k in places] for each in (self.names, self.variables))
                    raise explain(failure, model, names, variables) from None
        cluster, known = self.follow_up.cluster, np.ones(len(places))
        known[infinite] = np.nan
        covariance = fit.covariance if cluster is None else robust_covariance(fit, cluster)
        return fit, Estimates(
            terms=[self.names[place] for place in places],
            coefficients=fit.coefficients * known,
            covariance=covariance * np.outer(known, known),
            loglik=fit.loglik,
            is_robust=cluster is not None,
        )

    def estimates(self, model: str, effects: Sequence[int], adjusted: Sequence[int]) -> Estimates:
        return self.fit(model, effects, adjusted)[1]
