"""Multiple imputation beside R's mice."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import prsladder
from prsladder.models.imputation import rubin
from tests.population.biobanks import R, cohort_of, patients_of, r_population

PATIENTS = patients_of(r_population())


def complete_cases(patients=PATIENTS):
    return cohort_of(patients, covariates=["other", "sex", "bmi", "smoking"])


def test_rubins_rules_equal_those_of_mice():
    given = R["five"]
    found = rubin(np.array(given["estimates"]), np.array(given["variances"]), 60 - 7)
    for name in ("estimate", "se", "hr_upper", "p_value", "missing_information"):
        assert found[name] == pytest.approx(given[name], rel=1e-9)


@pytest.mark.slow
def test_the_estimates_agree_with_200_imputations_of_mice():
    """Within three Monte Carlo errors of 40 imputations, which is a quarter of a standard error."""
    cohort, expected = complete_cases(), pd.DataFrame(R["imputed"])
    copies = prsladder.impute_covariates(cohort, PATIENTS, 40)
    pooled = prsladder.pool_imputations(prsladder.fit_ladder(copy, spline_df=None) for copy in copies)
    found = pooled.coefficients.query("model == 'prs'").reset_index()
    assert found["term"].tolist() == [*expected["term"][:-1], "age_t1"] and pooled.n == len(PATIENTS)
    assert_allclose((found["estimate"] - expected["estimate"]) / expected["se"], 0, atol=0.25)
    assert_allclose(found["se"], expected["se"], rtol=0.08)
    assert pooled.tests["chisq"][0] == pytest.approx((found["estimate"][0] / found["se"][0]) ** 2)
    biased = prsladder.fit_ladder(cohort, spline_df=None).summary()["estimate"][0]
    assert abs(biased - expected["estimate"][0]) > 3 * expected["se"][0]


def test_copies_keep_what_is_known_and_draw_only_possible_values():
    patients = PATIENTS[:400].assign(prs=PATIENTS["prs"].mask(PATIENTS.index == 3))
    first, second = prsladder.impute_covariates(complete_cases(patients), patients, 2, seed=5, jobs=2)
    again = prsladder.impute_covariates(complete_cases(patients), patients, 2, seed=5, jobs=1)
    pd.testing.assert_frame_equal(second.data, again[1].data)
    assert len(first.data) == 399 and not first.data.isna().any(axis=None)  # a score is never imputed
    for name in ("bmi", "smoking"):
        given = patients[name].iloc[first.source_rows].reset_index(drop=True)
        assert (first.data[name].astype(object) == given)[given.notna()].all()
        assert first.data[name].isin(given).all() and (first.data[name] != second.data[name]).any()


def test_without_missing_values_the_result_is_the_ladders_own():
    cohort = cohort_of(PATIENTS, covariates=["sex", "other"])
    ladders = [
        prsladder.fit_ladder(copy, blocks={"more": ["sex", "other"]})
        for copy in prsladder.impute_covariates(cohort, PATIENTS, 2)
    ]
    pooled = prsladder.pool_imputations(ladders)
    for name in ("coefficients", "competing_coefficients"):
        assert_allclose(*(getattr(x, name)[["estimate", "se"]] for x in (pooled, ladders[0])))
    own, test = ladders[0].estimates["more"], pooled.tests.query("full == 'more'").iloc[0]
    chisq = own.coefficients[:2] @ np.linalg.solve(own.covariance[:2, :2], own.coefficients[:2])
    assert (test.df, test.chisq, test.p_value) == pytest.approx((2, chisq, np.exp(-chisq / 2)), rel=1e-4)


def test_other_data_and_unlike_ladders_are_refused():
    with pytest.raises(prsladder.DataError, match="made from"):
        prsladder.impute_covariates(complete_cases(), PATIENTS[:100])
    ladders = [prsladder.fit_ladder(cohort_of(PATIENTS[:n])) for n in (800, 900)]
    for given in (ladders[0], ladders[:1], ladders):
        with pytest.raises(prsladder.InputError, match="`ladders` must be"):
            prsladder.pool_imputations(given)
