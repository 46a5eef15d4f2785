"""Multiple imputation of a cohort's covariates, and Rubin's rules for the ladders that are fitted to the copies."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from prsladder import arguments, ranges
from prsladder.cohort.build import Cohort, require_cohort
from prsladder.cohort.incomplete import incomplete_covariates, with_incomplete_persons
from prsladder.cores import usable_cores
from prsladder.errors import DataError, InputError
from prsladder.models.ladder import Ladder, require_ladder
from prsladder.models.regression import Estimates
from prsladder.results import Result, result
from prsladder.survival.compiled import Floats
from prsladder.survival.product_limit import ProductLimit
from prsladder.survival.robust import wald_test
from prsladder.survival.times import merge_near_ties

N_IMPUTATIONS = 20
_FEWEST_KNOWN = 10


@result
class ImputedLadder(Result):
    """The result of `pool_imputations`."""

    coefficients: pd.DataFrame
    competing_coefficients: pd.DataFrame | None
    tests: pd.DataFrame
    n: int
    n_events: int
    n_imputations: int


def _outcome(cohort: Cohort) -> list[Floats]:
    """Per cause, who had it and the Nelson-Aalen hazard over each person's follow-up (White and Royston 2009)."""
    entry, exit = merge_near_ties(cohort.intervals)
    curve, columns = ProductLimit(entry, exit, cohort.state, competing=True), []
    for cause in (1, 2):
        hazard = np.append(0, np.cumsum(curve.events[cause] / curve.at_risk))
        columns += [(cohort.state == cause).astype(float), hazard[curve.hi] - hazard[curve.lo]]
    return columns


def _standardized(values: Floats) -> Floats:
    return (values - np.nanmean(values)) / np.nanstd(values)


def _imputation_matrix(cohort: Cohort, incomplete: Sequence[str]) -> Floats:
    """Persons by variables: the incomplete covariates, and then all else that the Cox models hold."""
    data, first = cohort.data, []
    for name in incomplete:
        if data[name].notna().sum() < _FEWEST_KNOWN:
            raise DataError(
                f"Hardly any person has the covariate '{name}', so it cannot be imputed. Remove it."
            )
        is_number = cohort.rules.levels[name] is None
        values = data[name] if is_number else data[name].cat.codes.replace(-1, np.nan)
        first.append(_standardized(values.to_numpy(float)) if is_number else values.to_numpy(float))
    names = [*cohort.rules.score_names, *cohort.covariates, "age_t1", "t1_status", "t1_duration"]
    complete = pd.get_dummies(data[[n for n in names if n in data and n not in incomplete]], drop_first=True)
    others = [*complete.to_numpy(float).T, _standardized(data["age_t1"].to_numpy()) ** 2, *_outcome(cohort)]
    return np.array([*first, *(_standardized(column) for column in others if np.ptp(column) > 0)]).T


def completed_cohorts(cohort: Cohort, n_imputations: int, seed: int, jobs: int | None) -> list[Cohort]:
    """`cohort` is one from `with_incomplete_persons`. The copies share the columns that were complete."""
    from threadpoolctl import threadpool_limits

    from prsladder.models.chained_equations import completed

    incomplete = incomplete_covariates(cohort)
    if not incomplete:
        return [cohort] * n_imputations
    matrix = _imputation_matrix(cohort, incomplete)
    known = [
        np.unique(column[~np.isnan(column)], return_index=True) for column in matrix.T[: len(incomplete)]
    ]

    def copy(number: int) -> Cohort:
        filled, data = completed(matrix, (abs(seed), number)), cohort.data.copy(deep=False)
        for name, column, (values, first) in zip(incomplete, filled.T, known, strict=False):
            # Every drawn value is a known one, so it can be looked up and need not be scaled back.
            data[name] = cohort.data[name].dropna().array.take(first[np.searchsorted(values, column)])
        return replace(cohort, data=data)

    pool = ThreadPoolExecutor(jobs or usable_cores())
    try:
        with threadpool_limits(1):  # sums that are split among threads would depend on the machine
            return list(pool.map(copy, range(n_imputations)))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def impute_covariates(
    cohort: Cohort,
    data: pd.DataFrame,
    n_imputations: int = N_IMPUTATIONS,
    seed: int = 1,
    *,
    jobs: int | None = None,
) -> list[Cohort]:
    """Copies of a cohort that also hold the persons who lacked only covariates, with those imputed.

    Chained equations draw numbers by predictive mean matching and levels from a multinomial logistic model. Each
    equation has the scores, the other covariates, the age, the entry terms and, for each cause, the outcome and the
    cumulative hazard (White and Royston 2009). Values must be missing at random given these. Scores, ages and
    outcomes are never imputed. Fit a ladder to each copy, and give the ladders to `pool_imputations`.

    Parameters
    ----------
    data
        The table that `cohort` was made from.
    jobs
        Threads, which change no result. Default: one per core.
    """
    return completed_cohorts(
        with_incomplete_persons(require_cohort("cohort", cohort), data),
        arguments.whole("n_imputations", n_imputations, 2, 1000),
        ranges.SEED.check("seed", seed),
        None if jobs is None else arguments.whole("jobs", jobs),
    )


def rubin(estimates: Floats, variances: Floats, complete_df: Any) -> dict[str, Floats]:
    """Rubin's rules over the first axis, with the degrees of freedom of Barnard and Rubin (1999)."""
    m, estimate = len(estimates), estimates.mean(axis=0)
    between = (1 + 1 / m) * estimates.var(axis=0, ddof=1)
    total = variances.mean(axis=0) + between
    share = between / total
    observed_df = (complete_df + 1) / (complete_df + 3) * complete_df * (1 - share)
    df, se = 1 / (share**2 / (m - 1) + 1 / observed_df), np.sqrt(total)
    margin = special.stdtrit(df, 0.975) * se
    return {
        "estimate": estimate,
        "se": se,
        "hr": np.exp(estimate),
        "hr_lower": np.exp(estimate - margin),
        "hr_upper": np.exp(estimate + margin),
        "p_value": 2 * special.stdtr(df, -np.abs(estimate) / se),
        "missing_information": share + (1 - share) * 2 / (df + 3),
    }


def _pooled_coefficients(tables: Sequence[pd.DataFrame], n_events: int) -> pd.DataFrame:
    keys = tables[0][["model", "term"]]
    aligned = [keys.merge(table, how="left") for table in tables]
    estimates, errors = (np.array([table[name] for table in aligned]) for name in ("estimate", "se"))
    n_terms = keys.groupby("model")["term"].transform("size").to_numpy()
    return keys.assign(**rubin(estimates, errors**2, np.maximum(n_events - n_terms, 1)))


def _pooled_test(
    fits: Sequence[Mapping[str, Estimates]], full: str, reduced: str
) -> tuple[int, float, float]:
    """The Wald test D1 of the added coefficients (Li, Raghunathan and Rubin 1991): df, its chi-square and p."""
    added = [term for term in fits[0][full].terms if term not in fits[0][reduced].terms]
    if not added or any(not set(added) <= set(fit[full].terms) for fit in fits):
        return len(added), np.nan, np.nan
    own = [(fit[full], [fit[full].terms.index(term) for term in added]) for fit in fits]
    estimates = np.array([fit.coefficients[places] for fit, places in own])
    within = np.mean([fit.covariance[np.ix_(places, places)] for fit, places in own], axis=0)
    m, k = estimates.shape
    increase = (1 + 1 / m) * np.trace(np.linalg.solve(within, np.atleast_2d(np.cov(estimates.T)))) / k
    chisq, t, odds = (
        wald_test(estimates.mean(axis=0), within) / (1 + increase),
        k * (m - 1),
        1 / max(increase, 1e-4),
    )
    df = 4 + (t - 4) * (1 + (1 - 2 / t) * odds) ** 2 if t > 4 else t * (1 + 1 / k) * (1 + odds) ** 2 / 2
    return k, chisq, special.fdtrc(k, df, chisq / k)


def pool_imputations(ladders: Iterable[Ladder]) -> ImputedLadder:
    """Combine the ladders that were fitted alike to the cohorts of `impute_covariates`, by Rubin's rules (1987).

    Returns
    -------
    ImputedLadder
        `coefficients` and `competing_coefficients`, with t intervals and the fraction of `missing_information`;
        and `tests`, the Wald test of what each model adds to a nested one.
    """
    if isinstance(ladders, Ladder) or not isinstance(ladders, Iterable):
        raise InputError("`ladders` must be a ladder for each cohort from impute_covariates().")
    fits, own, competing, alike = [], [], [], set()
    for ladder in map(require_ladder, ladders):  # one at a time, as each holds arrays of all persons
        fits.append(ladder.estimates)
        own.append(ladder.coefficients)
        competing.append(ladder.competing_coefficients)
        alike.add((tuple(ladder.spec.names), len(ladder.cohort.data), ladder.design))
    if len(fits) < 2 or len(alike) > 1:
        raise InputError("`ladders` must be two or more ladders with the same persons, models and design.")
    spec, follow_up = ladder.spec, ladder.follow_up()
    n_events, n_competing = (int(follow_up.events(cause).sum()) for cause in (1, 2))
    tests = [
        (
            full,
            reduced,
            spec.parse(full).added_to(spec.parse(reduced)).name,
            *_pooled_test(fits, full, reduced),
        )
        for full, reduced in spec.nested_pairs()
    ]
    both = [table for table in competing if table is not None]
    return ImputedLadder(
        coefficients=_pooled_coefficients(own, n_events),
        competing_coefficients=_pooled_coefficients(both, n_competing) if len(both) == len(fits) else None,
        tests=pd.DataFrame(tests, columns=["full", "reduced", "added", "df", "chisq", "p_value"]),
        n=len(ladder.cohort.data),
        n_events=n_events,
        n_imputations=len(fits),
    )
