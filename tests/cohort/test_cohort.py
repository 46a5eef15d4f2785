"""Exclusions, rules, errors and the summary, on persons worked out by hand."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import prsladder
from prsladder import DataError, InputError, PrsladderWarning
from tests.cohorts import COMPETING, RECRUITED, biobank, cohort_of

NAN = np.nan
PERSONS = pd.DataFrame(
    [
        ("incident", 1, 50, 55, 48, 1.0, "b"),
        ("prevalent", 0, 50, 60, 53, 2.0, "a"),
        ("recruited at T1", 2, 50, 52, 50, 6.0, "b"),
        ("missing", 1, 50, 49, NAN, NAN, "a"),
        ("prior_event", 1, 50, 49, NAN, 0.0, "a"),
        ("no_recruitment_age", 0, 50, 55, NAN, 0.0, "a"),
        ("historical", 1, 50, 52, 53, 0.0, "c"),
        ("nonpositive_followup", 2, 50, 52, 53, 0.0, "a"),
    ],
    columns=["IID", "exit_status", "age_at_diagnosis", "age_at_exit", "age_at_recruitment", "raw", "site"],
)
RULES = {"scores": {"my score": "raw"}, "covariates": "site", **COMPETING, **RECRUITED}


def test_each_person_is_removed_for_the_first_reason_that_applies():
    cohort = cohort_of(PERSONS, **RULES, signs={"my score": -1}, entry_lag=1)
    assert cohort.excluded["id"].tolist() == cohort.excluded["reason"].tolist() == PERSONS["IID"][3:].tolist()
    assert list(cohort.n_excluded.values()) == [1, 1, 1, 1, 0, 1]
    data = cohort.data
    assert list(data) == [
        "id",
        "start",
        "stop",
        "status",
        "competing",
        "age_t1",
        "t1_status",
        "t1_duration",
        "my score",
        "site",
    ]
    assert (data["start"].tolist(), data["stop"].tolist()) == ([1, 3, 1], [5, 10, 2])
    assert data["t1_status"].tolist() == ["incident", "prevalent", "prevalent"]
    assert data["my score"].tolist() == approx(np.array([2, 1, -3]) / np.sqrt(7))
    assert cohort.rules.levels == {"site": ["a", "b"]} and cohort.raw_scores()["my score"].tolist() == approx(
        [1, 2, 6]
    )
    assert "3 persons, 1 events, 1 competing" in repr(cohort) and "Entry lag: 1" in repr(cohort)


def test_summary_by_hand():
    summary = cohort_of(PERSONS, **RULES).summary()
    assert summary.counts.fillna(-1).to_numpy().tolist() == [
        ["all", 3, 1, 1, 7],
        ["incident", 1, 1, 0, -1],
        ["prevalent", 2, 0, 1, 7],
    ]
    assert summary.scores.iloc[0, 1:].tolist() == approx([3, np.sqrt(7), 1.5, 2, 4])
    assert summary.scores_by_status["mean"].tolist() == approx([2, 1, 6])
    assert "median_followup" in repr(summary) and "<table" in summary._repr_html_()


def test_nullable_types_flags_text_codes_and_any_index_give_the_same_cohort():
    data = biobank(300).assign(smoker=lambda d: d["PC1"] > 0)
    expected = cohort_of(data, covariates=["sex", "smoker"], **COMPETING)
    other = (
        data.assign(exit_status=data["exit_status"].map(dict(enumerate("CED"))))
        .convert_dtypes()
        .set_index(np.zeros(300))
    )
    found = cohort_of(
        other,
        covariates=["sex", "smoker"],
        status_codes={"censored": "C", "event": "E", "competing": ["D", "X"]},
    )
    pd.testing.assert_frame_equal(found.data.drop(columns="id"), expected.data.drop(columns="id"))
    assert found.rules.levels == {"sex": ["Male", "Female"], "smoker": ["FALSE", "TRUE"]}


def test_warnings_of_ties_impossible_ages_and_constants():
    data = biobank(50, competing_risk=0).assign(batch="one")
    data.loc[:2, "exit_status"] = [1, 0, 0]
    data.loc[:2, "age_at_exit"] = data["age_at_diagnosis"][:3] - [0, 0, 1]
    with pytest.warns(PrsladderWarning) as caught:
        assert cohort_of(data, covariates=["batch", "sex"]).covariates == ["sex"]
    texts = [str(warning.message) for warning in caught]
    assert (
        "2 person(s) with tied ages" in texts[0]
        and "1 person(s) with an exit before" in texts[1]
        and "'batch' is constant" in texts[2]
    )
    assert caught[0].filename.endswith("cohorts.py")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scores": {"base": "raw"}}, "cannot name a score"),
        ({"scores": {"a+b": "raw"}}, "cannot name a score"),
        ({"scores": []}, "at least one score"),
        ({"scores": {"site": "raw"}}, "has the name of a score"),
        ({"covariates": ["raw"]}, "'raw' has two roles"),
        ({"covariates": "Site"}, "no column 'Site'. Did you mean 'site'"),
        ({"signs": {"my score": 2}}, "1 or -1"),
        ({"signs": {"other": 1}}, "signs"),
        ({"status_codes": {"censored": 0, "event": 1}}, "the code '2' with no role"),
        ({"status_codes": {"censored": [0, 2], "event": [1, 2]}}, "two roles"),
        ({"status_codes": {"censored": "0", "event": "1"}}, "holds numbers"),
        ({"status_codes": {"censored": 0, "event": "1"}}, "all numbers or all text"),
        ({"status_codes": {"event": 1}}, "role 'censored'"),
        ({"event_labels": {"event": "x", "competing": "x"}}, "must differ"),
        ({"age_at_recruitment": None}, "needs the column"),
        ({"index": "diagnosis"}, "needs `index` 'recruitment'"),
        ({"entry_lag": -1}, "entry_lag"),
        ({"entry_lag": 30}, "No person remains"),
        ({"prevalent": "drop"}, "zero standard deviation"),
    ],
)
def test_bad_rules(changes, message):
    with pytest.raises(prsladder.PrsladderError, match=message):
        cohort_of(PERSONS, **RULES | changes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"IID": "same"}, "repeated"),
        ({"IID": None}, "missing value"),
        ({"raw": np.inf}, "infinite"),
        ({"age_at_exit": "60"}, "must be numeric"),
        ({"site": pd.Timestamp("2020")}, "must hold categories"),
    ],
)
def test_bad_data(change, message):
    with pytest.raises(DataError, match=message):
        cohort_of(PERSONS.assign(**change), **RULES)


def test_a_reference_lends_its_scales_and_levels():
    cohort = cohort_of(PERSONS, **RULES)
    other = prsladder.prs_cohort(PERSONS[:1], reference=cohort)
    pd.testing.assert_frame_equal(other.data, cohort.data[:1])
    with pytest.raises(DataError, match="level 'c'"):
        prsladder.prs_cohort(PERSONS.assign(site="c"), reference=cohort)
    with pytest.raises(InputError, match="Leave out 'entry_lag'"):
        prsladder.prs_cohort(PERSONS, reference=cohort, entry_lag=0)


def test_prediction_data_gives_the_cohorts_predictors():
    cohort = cohort_of(PERSONS, **RULES, entry_lag=1)
    found = prsladder.prediction_data(PERSONS[:3], cohort, "age_at_recruitment")
    pd.testing.assert_frame_equal(found, cohort.data[list(found)])
    followed = prsladder.prediction_data(
        PERSONS[:3].assign(raw=None), cohort, "age_at_recruitment", "incident"
    )
    assert (
        followed[["start", "t1_status", "t1_duration"]].iloc[1].tolist() == [3, "incident", 1]
        and followed["my score"].isna().all()
    )
    assert list(prsladder.prediction_data(PERSONS[:0], cohort)) == list(found)
    with pytest.raises(DataError, match="missing age"):
        prsladder.prediction_data(PERSONS, cohort, "age_at_recruitment")
    with pytest.raises(InputError, match="needs a cohort under the recruitment index, and"):
        prsladder.prediction_data(PERSONS, cohort, t1_status="incident")


@pytest.mark.parametrize(
    "bad",
    [
        {"n": 0},
        {"hazard_ratios": {}},
        {"score_correlation": 1},
        {"baseline_risk": NAN},
        {"competing_hazard_ratios": {"other": 2}},
        {"covariate_hazard_ratios": {"PC9": 2}},
        {"diagnosis_age_range": (70, 40)},
        {"recruitment_offset_range": (0, 12)},
        {"end_year": 2009},
        {"duration_hazard_ratio": 1e300},
    ],
)
def test_the_simulator_names_a_bad_argument(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        prsladder.simulate_prs_data(**bad)
