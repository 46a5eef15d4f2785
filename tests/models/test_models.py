"""The ladder, its predictions and its checks: documented behaviour, errors and brute force."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import prsladder
from prsladder import DataError, FitError, InputError, PrsladderWarning
from prsladder.models.replicates import Execution
from prsladder.models.standardized import Standardization
from tests.cohorts import COMPETING, FULL, RECRUITED, biobank, biobank_ladder, cohort_of

DATA = biobank(600, competing_risk=0)


def test_models_terms_and_printed_form():
    ladder = prsladder.fit_ladder(
        cohort_of(DATA, scores={"a": "PC1", "b": "PC2", "c": "PC3"}, covariates="sex")
    )
    assert list(ladder.models) == ["base", "a", "b", "c", "a+b", "a+c", "b+c", "a+b+c"]
    assert ladder.models["b+c"].terms[:4] == ["b", "c", "sexFemale", "natural_spline(age_t1, df = 3)1"]
    assert len(ladder.summary()) == 12 and len(prsladder.compare_ladder(ladder)) == 19
    assert repr(biobank_ladder()).splitlines()[0].endswith("design t1 with competing events")
    assert "t1_statusprevalent" in biobank_ladder("t1_entry").models["base"].terms
    with pytest.raises(InputError, match="not nested"):
        prsladder.compare_ladder(ladder, [("a", "b")])


@pytest.mark.parametrize(
    ("data", "rules", "arguments", "message"),
    [
        (DATA, {}, {"design": "index"}, "needs a cohort under the recruitment index"),
        (DATA, {**RECRUITED, "prevalent": "drop"}, {"design": "t1_entry"}, "same t1_status"),
        (
            biobank(600, competing_risk=0, incident_probability=0.99),
            RECRUITED,
            {"design": "index", "spline_df": None},
            "more than 10 persons",
        ),
        (DATA.assign(exit_status=0), {}, {}, "has no events"),
        (DATA, COMPETING, {}, "no competing events"),
        (DATA.assign(age_at_diagnosis=30), {}, {}, "one distinct age"),
        (
            DATA.assign(x=np.arange(600) < 9).astype({"x": int}),
            {"covariates": "x"},
            {"spline_df": {"x": 2}},
            "percentiles are equal",
        ),
        (
            DATA.assign(x=np.arange(600) % 3),
            {"covariates": "x"},
            {"spline_df": {"x": 3}},
            "too few distinct values",
        ),
        (DATA, {}, {"spline_df": {"age_t1": 30}}, "from 1 to 8"),
        (DATA, {"covariates": "sex"}, {"spline_df": {"sex": 2}}, "must be one of 'age_t1'"),
        (
            DATA.assign(progression_score=2 * DATA["onset_score"]),
            {},
            {},
            "'progression' is collinear with 'onset'",
        ),
        (
            DATA.assign(progression_score=DATA["onset_score"] / 3e5 + DATA["PC1"] * 1e-9),
            {},
            {},
            "'progression' is nearly collinear with 'onset':",
        ),
        (
            DATA.assign(born=2000 - DATA["age_at_diagnosis"] + DATA["PC1"], year=2000 + DATA["PC1"]),
            {"covariates": ["sex", "born", "year"]},
            {},
            "^'year' is collinear with the age at diagnosis and 'born', .* Remove 'year'",
        ),
        (
            DATA.assign(**{f"f{k}": (np.arange(600) % (80 + k)).astype(str) for k in range(4)}),
            {"covariates": ["f0", "f1", "f2", "f3"]},
            {},
            "327 coefficients, and the limit is 300 terms. Merge the levels of 'f3'",
        ),
        (
            DATA.assign(site=np.where((DATA["exit_status"] == 0) & (DATA["PC1"] > 1), "B", "A")),
            {"covariates": "site"},
            {},
            r"infinite \('siteB'\)",
        ),
        (DATA.assign(sexFemale=DATA["PC1"]), {"covariates": ["sex", "sexFemale"]}, {}, "Two coefficients"),
    ],
)
def test_fits_that_cannot_be(data, rules, arguments, message):
    with pytest.raises(prsladder.PrsladderError, match=message):
        prsladder.fit_ladder(cohort_of(data, **rules), **arguments)


def test_a_failure_names_the_competing_model_and_hides_the_level_in_public():
    data = biobank(600)
    data["site"] = np.where((data["exit_status"] < 2) & (data["PC1"] > 1), "Rare", "A")
    with pytest.raises(FitError, match=r"base \(competing event\).*siteRare") as error:
        prsladder.fit_ladder(cohort_of(data, covariates="site", **COMPETING))
    assert "('site')" in error.value.public and "Rare" not in error.value.public


def test_warnings_of_many_scores_and_few_events():
    with pytest.warns(PrsladderWarning) as caught:
        prsladder.fit_ladder(cohort_of(DATA[:150], scores=[f"PC{k}" for k in range(1, 6)]))
    assert "32 models" in str(caught[0].message) and "events per coefficient" in str(caught[1].message)


@pytest.mark.parametrize("design", ["t1", "t1_entry", "index"])
def test_the_two_incidences_and_survival_add_to_one(design):
    model, data = biobank_ladder(design).models[FULL], biobank_ladder().cohort.data
    risk = {
        (event, net): prsladder.predict_risk(model, data, 6, event, False if net else None)
        for event in ("event", "competing")
        for net in (False, True)
    }
    assert_allclose(
        risk["event", False] + risk["competing", False],
        1 - (1 - risk["event", True]) * (1 - risk["competing", True]),
        atol=1e-11,
    )
    assert_allclose(
        prsladder.predict_risk(model.competing, data, 6, competing=model), risk["competing", False]
    )


def test_missing_and_extreme_risks():
    model, row = (
        biobank_ladder("t1_entry").models[FULL],
        biobank_ladder().cohort.data.query("t1_status == 'prevalent'")[:1],
    )
    edge, sign = model.upper - row["start"].item(), np.sign(model.coefficients["onset"])
    rows = pd.concat(
        [
            row,
            row.assign(onset=np.nan),
            row.assign(sex=row["sex"].shift()),
            row.assign(start=0.0),
            row.assign(onset=1e4 * sign),
        ]
    )
    assert np.isnan(prsladder.predict_risk(model, rows, edge)).tolist() == [False, True, True, True, False]
    assert np.isnan(prsladder.predict_risk(model, row, edge + 1e-6)).all()
    infinite = pd.concat([row.assign(onset=np.inf * sign), row.assign(onset=-np.inf * sign)])
    assert prsladder.predict_risk(model, infinite, 5, competing=False).tolist() == [1, 0]
    assert prsladder.predict_risk(model, row[:0], 5).shape == (0,)
    for bad, message in [
        (infinite, "infinite"),
        (row.assign(start=-1), "0 or more"),
        (row.assign(sex="x"), "level 'x'"),
        (row[["start"]], "no column"),
    ]:
        with pytest.raises(DataError, match=message):
            prsladder.predict_risk(model, bad, 5)


def test_a_competing_model_must_be_a_partner():
    ladder = biobank_ladder()
    model, export = ladder.models[FULL], prsladder.export_ladder(ladder)
    others = {
        "event in both": ladder.models["base"],
        "design": biobank_ladder("index").models[FULL].competing,
        "other persons": prsladder.fit_ladder(cohort_of(DATA)).models[FULL],
        "same ladder or export": export.models[FULL].competing,
    }
    for message, other in others.items():
        with pytest.raises(InputError, match=message):
            prsladder.predict_risk(model, ladder.cohort.data, 5, competing=other)


def test_check_entry_equals_all_pairs():
    data = biobank(300)
    with pytest.warns(PrsladderWarning, match="tied"):
        cohort = cohort_of(data.assign(**data.filter(like="age_at").round()), **COMPETING, **RECRUITED)
    (entry, exit), exits = cohort.intervals, cohort.state > 0
    pair = (
        exits[:, None]
        & (entry < exit[:, None])
        & (exit >= exit[:, None])
        & ~(exits & (exit == exit[:, None]))
    )
    statistic, variance = (pair * np.sign(entry - entry[:, None])).sum(), 0
    for time, d in zip(*np.unique(exit[exits], return_counts=True), strict=True):
        sizes = np.unique(entry[(entry < time) & (exit >= time)], return_counts=True)[1]
        r = sizes.sum()
        variance += d * (r - d) / max(r - 1, 1) * (r**3 - (sizes**3).sum()) / (3 * r)
    found = prsladder.check_entry(cohort).iloc[0]
    assert_allclose(
        found[["n_pairs", "tau", "z"]], [pair.sum(), statistic / pair.sum(), statistic / np.sqrt(variance)]
    )


def test_checks_that_do_not_apply():
    with pytest.raises(DataError, match="same entry time"):
        prsladder.check_entry(cohort_of(DATA))
    with pytest.raises(DataError, match="recruitment index"):
        prsladder.check_design(cohort_of(DATA))
    with pytest.raises(DataError, match="no degrees of freedom"):
        prsladder.check_design(biobank_ladder().cohort, entry_cuts=50)


def test_risk_groups_have_labels_guards_and_shares():
    cohort = cohort_of(DATA, signs={"onset": -1})
    with pytest.warns(PrsladderWarning, match="fewer persons than `min_at_risk`"):
        top = prsladder.cumulative_risk(cohort, "onset", [8, 4], cut_probs=0.95)
    assert top.risks["label"].unique().tolist() == ["0-95% (raw 5-100%)", "95-100% (raw 0-5%)"]
    assert (
        top.risks["risk"].isna().tolist() == [False, False, True, True]
        and top.risks["case_share"].isna().all()
    )
    assert "runs against" in repr(top)
    thirds = prsladder.cumulative_risk(cohort, "progression", 5, groups=3).risks
    assert thirds["label"].tolist() == ["1 (lowest)", "2", "3 (highest)"] and thirds[
        "case_share"
    ].sum() == pytest.approx(1)
    for bad in (
        {"score": None, "groups": 5},
        {"groups": 2, "cut_probs": 0.5},
        {"reference": 6},
        {"score": "x"},
        {"times": 0},
    ):
        with pytest.raises(InputError):
            prsladder.cumulative_risk(cohort, **{"score": "onset", "times": 5} | bad)
    with pytest.raises(DataError, match="fewer than 5 distinct groups"):
        prsladder.cumulative_risk(
            cohort_of(DATA.assign(onset_score=DATA["PC1"].gt(0) * 1)), "onset", 5, groups=5
        )


@pytest.mark.parametrize("design", ["t1", "t1_entry", "index"])
def test_standardized_risk_is_the_mean_prediction_at_the_percentile(design):
    ladder = biobank_ladder(design)
    data, found = (
        ladder.cohort.data,
        prsladder.standardized_risk(ladder, "onset", 6, FULL, probs=[0.2, 0.7], reference=0.7),
    )
    moved = data.assign(onset=data["onset"].quantile(0.2), start=0.0, t1_duration=0.0, t1_status="incident")
    expected = [
        prsladder.predict_risk(ladder.models[FULL], moved, 6, event).mean()
        for event in ("event", "competing")
    ]
    assert_allclose(found.risks[["risk", "competing_risk"]].iloc[0], expected, atol=1e-11)
    assert found.risks["difference"].isna().tolist() == [False, True] and "Reference: 0.7" in repr(found)


def test_standardized_risk_bootstraps_and_refuses():
    ladder = biobank_ladder()
    found = prsladder.standardized_risk(ladder, "progression", 6, n_boot=20, seed=1)
    assert found.settings.n_boot_used == 20 and found.risks.eval("risk_lower < risk < risk_upper").all()
    for bad, message in [
        ({"times": 50}, "upper follow-up limit"),
        ({"model": "base"}, "does not have"),
        ({"reference": 0.3}, "one of `probs`"),
    ]:
        with pytest.raises(InputError, match=message):
            prsladder.standardized_risk(ladder, **{"score": "onset", "times": 5} | bad)
    late = prsladder.fit_ladder(cohort_of(biobank(900, incident_probability=0.003), **COMPETING, **RECRUITED))
    with pytest.raises(DataError, match="enter at the origin"):
        prsladder.standardized_risk(late, "onset", 5)


@pytest.mark.filterwarnings("ignore::prsladder.PrsladderWarning")
@pytest.mark.parametrize("rare", [False, True])
def test_scores_that_share_a_bootstrap_get_what_each_gets_alone(rare):
    data = biobank()
    if rare:  # a resample without the one carrier who has the event cannot be fitted
        cohort = biobank_ladder().cohort
        rows = [
            cohort.source_rows[cohort.state == state][:count] for state, count in [(0, 30), (1, 1), (2, 9)]
        ]
        data = data.assign(onset_score=np.isin(np.arange(len(data)), np.concatenate(rows)) * 1.0)
    ladder = prsladder.fit_ladder(cohort_of(data, covariates="sex", **COMPETING, **RECRUITED))
    models = {"onset": "onset", "progression": "progression"}
    planned = Standardization(
        ladder, models, times=[3, 6], probs=[0.1, 0.9], n_boot=20, seed=1, min_at_risk=50
    )
    together = planned.results(ladder, planned.bootstrap(ladder, Execution()))
    for score, found in together.items():
        alone = prsladder.standardized_risk(ladder, score, [3, 6], probs=[0.1, 0.9], n_boot=20, seed=1)
        pd.testing.assert_frame_equal(found.risks, alone.risks, rtol=0, atol=1e-8)
        assert found.settings == alone.settings
    assert together["progression"].settings.n_boot_used == 20
    assert (together["onset"].settings.n_boot_used < 20) == rare
