"""Tests of how the hazard depends on entry, and the design that they pick for absolute risks."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.cohort.build import Cohort, require_cohort
from prsladder.errors import DataError, FitError
from prsladder.models.fit_tables import required_test
from prsladder.models.fitting import Fitter
from prsladder.models.ladder import DEFAULT_SPLINE_DF
from prsladder.models.terms import checked_spline_df
from prsladder.results import Result, result
from prsladder.specification import BASE, join_names
from prsladder.survival.compiled import Flags, Floats
from prsladder.survival.cox import CoxData, CoxFit, score_test
from prsladder.survival.intervals import chi_square_p
from prsladder.survival.proportional_hazards import ProportionalHazards
from prsladder.survival.risk_sets import Order, RiskSets
from prsladder.survival.times import TOLERANCE


@result
class DesignCheck(Result):
    tests: pd.DataFrame
    design: str

    def _blocks(self) -> Iterator[str | pd.DataFrame]:
        yield self.tests
        yield f"Design for absolute risks: {self.design}"


def _fit_full(cohort: Cohort, spline_df: dict[str, int], design: str) -> tuple[Fitter, Floats, CoxFit]:
    fitter, everyone = Fitter(cohort, spline_df, design, competing=False), np.ones(len(cohort.data))
    try:
        placed = fitter.design_for(everyone)
        _, fit = next(
            fitter.fits(placed, everyone, 1, {join_names(cohort.rules.score_names) or BASE: fitter.terms})
        )
    except FitError as error:
        raise FitError(f"Design '{design}': {error}", f"Design '{design}': {error.public}") from None
    return fitter, placed.matrix, fit


def _band_test(
    fitter: Fitter, matrix: Floats, beta: Floats, prevalent: Flags, cuts: list[float]
) -> tuple[float, int]:
    """Split each prevalent person's follow-up at the cuts, and test the later bands' shifts at zero."""
    entry, exit = fitter.intervals
    edges = [entry, *(np.where(prevalent, entry + cut + TOLERANCE, np.inf) for cut in cuts), exit]
    pieces = [(np.flatnonzero(low < exit), low, np.minimum(high, exit)) for low, high in pairwise(edges)]
    persons = np.concatenate([rows for rows, _, _ in pieces])
    starts = np.concatenate([low[rows] for rows, low, _ in pieces])
    stops = np.concatenate([high[rows] for rows, _, high in pieces])
    band = np.repeat(np.arange(len(pieces)), [len(rows) for rows, _, _ in pieces])
    split = np.empty((len(matrix) + len(cuts), len(persons)))
    matrix.take(persons, axis=1, out=split[: len(matrix)], mode="clip")
    split[len(matrix) :] = band == np.arange(1, len(pieces))[:, None]
    event = (fitter.state[persons] == 1) & (stops == exit[persons])
    null = CoxData(RiskSets(Order.of((starts, stops)), event).whole, split).at(
        np.append(beta, np.zeros(len(cuts)))
    )
    return score_test(null.score(), null.information, len(beta))


def check_design(
    cohort: Cohort,
    spline_df: Mapping[str, int] | None = DEFAULT_SPLINE_DF,
    entry_cuts: Sequence[float] | float = (1, 2, 4, 7),
) -> DesignCheck:
    """Test how the hazard of T2 depends on entry, and pick the `design` of `fit_ladder` for absolute risks.

    All three tests use the model with every score, in a cohort with incident and prevalent persons.

    - ``entry_terms``: the likelihood-ratio test of "t1" within "t1_entry".
    - ``entry_bands``: the score test, at the "t1_entry" estimates, that the shift of prevalent persons is the
      same in the bands of time since entry that `entry_cuts` close on the right.
    - ``index_duration``: the proportional-hazards test of the duration term of "index" (Grambsch and Therneau 1994).

    The pick is "index" when ``entry_bands`` rejects at 5%, and otherwise "t1_entry": the R package's rule.
    """
    cohort = require_cohort("cohort", cohort)
    degrees, cuts = checked_spline_df(spline_df, cohort.rules), arguments.increasing("entry_cuts", entry_cuts)
    if cohort.index != "recruitment" or np.ptp(cohort.stratum) == 0:
        raise DataError(
            "check_design() needs a cohort under the recruitment index, with incident and prevalent persons. "
            "In any other cohort the design is 't1'."
        )
    fitter, _, fit = _fit_full(cohort, degrees, "index")
    duration = np.arange(len(fit.columns))[-fitter.terms[-1].df :]
    constant = required_test(
        ProportionalHazards(fit, fitter.kaplan_meier_scale()), duration, "of the design 'index'"
    )
    plain = _fit_full(cohort, degrees, "t1")[2].loglik
    fitter, matrix, fit = _fit_full(cohort, degrees, "t1_entry")
    bands = _band_test(fitter, matrix, fit.coefficients, cohort.stratum == 1, cuts)
    if not bands[1]:
        raise DataError(
            "The test entry_bands has no degrees of freedom: no event falls while prevalent persons are in two "
            "different bands. Choose `entry_cuts` within their follow-up."
        )
    statistic, df = zip((2 * (fit.loglik - plain), 2), bands, constant, strict=True)
    p_value = chi_square_p(statistic, df)
    tests = {
        "test": ["entry_terms", "entry_bands", "index_duration"],
        "null_model": ["t1", "t1_entry", "index"],
        **{"statistic": statistic, "df": df, "p_value": p_value, "rejected": p_value < 0.05},
    }
    return DesignCheck(pd.DataFrame(tests), "index" if p_value[1] < 0.05 else "t1_entry")
