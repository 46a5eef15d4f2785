"""The hazard ratios for the diagnosis beside R's, and the correction for index event bias beside a simulated truth."""

from statistics import NormalDist

import numpy as np
import pytest
from numpy.testing import assert_allclose

import prsladder
from tests.population.biobanks import R, cohort_of, liability_population, patients_of, r_population


@pytest.mark.parametrize(("name", "recruitment"), [("from_birth", None), ("from_recruitment", "recruited")])
def test_onset_equals_coxph_on_the_age_scale(name, recruitment):
    everyone = r_population()
    everyone["stage"] = everyone["exit"].rank().mod(3).where(everyone["diagnosed"] == 1)
    everyone["treated"] = everyone["diagnosed"] * everyone["id"] % 2
    covariates = ["sex", "stage", "treated"]  # the last two describe only patients
    cohort = cohort_of(patients_of(everyone), ["prs", "other"], covariates=covariates, signs={"other": -1})
    found = prsladder.fit_onset(cohort, everyone, "diagnosed", "age", recruitment)
    for column, expected in R[name].items():
        assert_allclose(found[column], expected, rtol=1e-7)


def bias_of(everyone, scores="prs", **rules):
    ladder = prsladder.fit_ladder(cohort_of(patients_of(everyone), scores, **rules), spline_df=None)
    fitted = ladder.coefficients.query("model == @ladder.spec.full.name").set_index("term")
    return fitted, prsladder.index_event_bias(ladder, everyone, "diagnosed")


def test_one_score_is_corrected_by_the_formula_of_the_liability_threshold():
    everyone = liability_population(5000, 1)
    fitted, found = bias_of(everyone)
    share, score = everyone["diagnosed"].mean(), everyone["prs"]
    t = NormalDist().inv_cdf(1 - share)
    i = NormalDist().pdf(t) / share
    k, a = i * (i - t), (patients_of(everyone)["prs"].mean() - score.mean()) / score.std() / i
    grid = found.corrected
    assert list(zip(grid["shared_variance"], grid["shared_hr"], strict=True)) == [
        (variance, hr) for variance in (0.1, 0.3, 0.5) for hr in (1.25, 1.5, 2)
    ]
    bias = -np.log(grid["shared_hr"]) * k * a * np.sqrt(grid["shared_variance"]) / np.sqrt(1 - k * a**2)
    for column in ("hr", "hr_lower", "hr_upper"):
        assert_allclose(grid[column], fitted[column]["prs"] / np.exp(bias), rtol=1e-10)
    assert found.liability["correlation"][0] == pytest.approx(a)


def test_at_a_tipping_point_the_estimate_or_its_limit_is_one():
    everyone = liability_population(30_000, 2, hr=1.0)
    ladder = prsladder.fit_ladder(cohort_of(patients_of(everyone)))
    point = prsladder.index_event_bias(ladder, everyone, "diagnosed").tipping_points.iloc[2]
    assumed = [point.shared_hr_estimate, point.shared_hr_interval]
    corrected = prsladder.index_event_bias(ladder, everyone, "diagnosed", 0.5, assumed).corrected
    assert 1 < assumed[1] < assumed[0]
    assert (corrected["hr"][0], corrected["hr_upper"][1]) == pytest.approx((1, 1))


def test_the_true_assumption_recovers_both_of_two_correlated_scores():
    fitted, found = bias_of(liability_population(300_000, 3), ["prs", "other"], covariates="sex")
    corrected = found.corrected.query("shared_variance == 0.5 and shared_hr == 2").set_index("term")["hr"]
    assert fitted["hr"]["prs"] < 0.95
    assert_allclose(corrected, [1.1**0.92, 1], atol=0.025)  # among patients the score's SD is 0.92


def test_a_reversed_score_gets_the_inverse():
    everyone = liability_population(3000, 4)
    plain, reversed_ = (bias_of(everyone, signs={"prs": sign})[1].corrected for sign in (1, -1))
    assert_allclose(plain["hr"] * reversed_["hr"], 1)


def test_a_population_of_patients_or_a_vague_flag_is_refused():
    everyone = r_population()
    cohort = cohort_of(patients_of(everyone))
    with pytest.raises(prsladder.DataError, match="persons without"):
        prsladder.fit_onset(cohort, patients_of(everyone), "diagnosed", "age")
    with pytest.raises(prsladder.DataError, match="must be 1 or 0"):
        prsladder.fit_onset(cohort, everyone, "state", "age")
    with pytest.raises(prsladder.DataError, match="after recruitment"):
        prsladder.fit_onset(cohort, everyone, "diagnosed", "age", "exit")
