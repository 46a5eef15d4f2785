"""Whether censoring depends on the predictors, and the terms by which working models then allow for it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, starmap
from typing import Any, get_args

import numpy as np

from prsladder import arguments, ranges
from prsladder.cohort.build import Cohort
from prsladder.models.terms import Term, read_variables
from prsladder.survival.censoring import CENSORED
from prsladder.survival.compiled import Floats, dot
from prsladder.survival.cox import CoxData, score_test
from prsladder.survival.intervals import chi_square_p
from prsladder.survival.risk_sets import Order, RiskSets
from prsladder.survival.splines import truncated_basis
from prsladder.survival.times import TOLERANCE, merge_near_ties
from prsladder.survival.working_models import WorkingTerms

MARGINAL, CONDITIONAL = "marginal", "conditional"
_SIGNIFICANCE = 0.001
_SMALLEST_HAZARD_RATIO = 1.05  # of censoring, per SD of its linear predictor
_AGE_DF, _DURATION_DF = 3, 2


def time_since_entry(cohort: Cohort) -> Floats:
    start, stop = cohort.intervals
    return merge_near_ties(stop - start)


def _spline(values: Floats, df: int) -> Floats:
    if df > 1 and values.max() > values.min():
        # Without the smallest value, since every incident person has the smallest duration.
        knots = np.unique(np.quantile(values[values > values.min()], np.linspace(0.05, 0.95, df + 1)))
        if len(knots) > 2:
            return truncated_basis(values, knots)
    return values[None]


def working_terms(
    cohort: Cohort, spline_df: Mapping[str, int] | None = None, further: Floats | None = None
) -> WorkingTerms:
    """The main terms are time to entry, the scores, age and any `further`. Curvatures and covariates follow.

    Numeric terms are made uncorrelated, with an SD of 1, so that one penalty suits them all.
    """
    df = dict(spline_df or {})
    df["age_t1"] = max(df.get("age_t1", 1), _AGE_DF)

    def columns_of(name: str, levels: Sequence[str] | None = None) -> Floats:
        term = Term(name, None if levels is None else tuple(levels))
        variables = read_variables([term], cohort.data)
        return term.columns(variables) if levels else _spline(term.values(variables), df.get(name, 1))

    splines = [
        _spline(cohort.intervals[0], _DURATION_DF),
        *map(columns_of, [*cohort.rules.score_names, "age_t1"]),
    ]
    main = [cohort.stratum[None].astype(float), *(spline[:1] for spline in splines)]
    main += [] if further is None else [further]
    others = [*(spline[1:] for spline in splines), *starmap(columns_of, cohort.rules.levels.items())]
    kept = dict(_standardized(chain(*main, *others)))
    matrix = np.array(list(kept.values())).reshape(-1, len(cohort.data))
    return WorkingTerms(matrix, by_period=np.array(list(kept)) < sum(map(len, main)))


def _standardized(columns: Iterable[Floats]) -> Iterator[tuple[int, Floats]]:
    """Each column that adds something, with its number. An indicator keeps its scale."""
    numeric: list[Floats] = []
    for number, column in enumerate(columns):
        low, high, centred = column.min(), column.max(), column - column.mean()
        if low == high:
            continue
        if ((column == low) | (column == high)).all():
            yield number, centred / (high - low)
            continue
        residual = centred
        for earlier in numeric:
            residual = residual - earlier * (dot(earlier, residual) / len(earlier))
        if residual.std() > 1e-5 * centred.std():
            numeric.append(residual / residual.std())
            yield number, numeric[-1]


def depends_on_predictors(cohort: Cohort, horizon: float) -> bool:
    """By the score test of a Cox model for censoring before the horizon, within incident and prevalent persons."""
    time = time_since_entry(cohort)
    censored = (cohort.state == CENSORED) & (time < horizon - TOLERANCE)
    if not censored.any() or not len(terms := working_terms(cohort).matrix):
        return False
    # An event leaves before a censoring at the same time.
    order = Order.of((-np.ones(len(time)), time - TOLERANCE / 2 * (cohort.state != CENSORED)), cohort.stratum)
    null = CoxData(RiskSets(order, censored).whole, terms).at(np.zeros(len(terms)))
    statistic, df = score_test(null.score(), null.information)
    matters = (statistic - df) / censored.sum() > np.log(_SMALLEST_HAZARD_RATIO) ** 2
    return bool(matters and chi_square_p(statistic, df) < _SIGNIFICANCE)


def chosen_censoring(censoring: Any, cohort: Cohort, horizon: float) -> str:
    """The method that the argument `censoring` names, or that the check picks for follow-up to `horizon`."""
    if arguments.choice("censoring", censoring, get_args(ranges.Censoring)) != "auto":
        return str(censoring)
    return CONDITIONAL if depends_on_predictors(cohort, horizon) else MARGINAL
