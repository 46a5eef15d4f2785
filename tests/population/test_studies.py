"""From a plan to a release and its report: the whole biobank, missing covariates and the screen."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

import prsladder
from prsladder.report.findings import Findings
from prsladder.report.sections.population import bias_verdict
from tests.population.biobanks import (
    CODES,
    COLUMNS,
    R,
    cohort_of,
    liability_population,
    patients_of,
    r_population,
)
from tests.report.studies import exhibits, prose
from tests.report.test_content import check_reads_well
from tests.study.studies import write

pytestmark = pytest.mark.filterwarnings("ignore::prsladder.PrsladderWarning")
COHORT = COLUMNS | {"status_codes": CODES, "scores": ["prs"], "covariates": ["sex"], "diagnosed": "diagnosed"}
QUICK = {"validation": "none", "parts": ["hazard_ratios"], "horizons": [5, 10]}
INCOMPLETE = COHORT | {"covariates": ["other", "sex", "bmi", "smoking"]}


def study(folder, data, cohort=COHORT, files=None, **keys):
    keys = QUICK | {"data": "d.csv", "cohort": cohort} | keys
    return prsladder.load_study(write(folder, {"d.csv": data} | (files or {}), **keys), jobs=1)


def dated(everyone):
    """Born on one day, and followed to 70 or, as patients, to their exit. The second event alone ends nothing."""

    def day(age):
        return pd.Timestamp("1921-03-04") + pd.to_timedelta((age * 365.25 + 0.01).round(), unit="D")

    is_patient = everyone["diagnosed"] == 1
    return everyone[["id", "prs", "other", "sex"]].assign(
        born="1921-03-04",
        joined=day(everyone["recruited"]),
        dx=day(everyone["age"]).where(is_patient),
        mi=day(everyone["exit"].where(is_patient, 62)).where(everyone["state"] == 1),
        left=day(everyone["exit"].where(is_patient, 70)),
    )


@pytest.mark.parametrize("layout", ["dates", "ages"])
@pytest.mark.parametrize("name", ["from_birth", "from_recruitment"])
def test_the_onset_of_a_study_equals_r(tmp_path, layout, name):
    data, cohort = r_population(), COHORT | {"scores": ["prs", "other"], "signs": {"other": -1}}
    recruited = {"index": "recruitment"} if name == "from_recruitment" else {}
    if layout == "dates":
        dates = {"birth": "born", "diagnosis": "dx", "event": "mi", "end": "left"}
        data, cohort = dated(data), {key: cohort[key] for key in ("id", "scores", "signs", "covariates")}
        cohort["dates"] = dates | ({"recruitment": "joined"} if recruited else {})
    elif recruited:
        cohort["age_at_recruitment"] = "recruited"
    found = study(tmp_path, data, cohort | recruited).results["onset_coefficients"]
    for column, expected in R[name].items():
        assert_allclose(found[column], expected, rtol=1e-7)


def test_a_study_corrects_as_the_library_does_and_only_with_undiagnosed_persons(tmp_path):
    everyone = liability_population(4000, 1).round(6)
    ladder = prsladder.fit_ladder(cohort_of(patients_of(everyone), covariates="sex"))
    expected = prsladder.index_event_bias(ladder, everyone, "diagnosed").corrected
    pd.testing.assert_frame_equal(study(tmp_path, everyone).results["index_event_bias"], expected)
    stragglers = everyone[(everyone["diagnosed"] == 1) | (everyone.index < 150)]
    unscored = everyone.assign(prs=everyone["prs"].where(everyone["diagnosed"] == 1))
    for data, keys in [(stragglers, {}), (unscored, {}), (everyone, {"onset": False})]:
        assert not {"onset_coefficients", "index_event_bias"} & set(study(tmp_path, data, **keys).results)


def test_a_fault_among_the_undiagnosed_costs_only_their_analysis(tmp_path):
    everyone = liability_population(3000, 1)
    everyone.loc[everyone["diagnosed"].idxmin(), "prs"] = -999
    release = study(tmp_path, everyone).write()
    assert "code for a missing value" in release.facts.omitted["onset"]
    assert "ladder_coefficients" in release.results and "onset_coefficients" not in release.results


@pytest.mark.slow
@pytest.mark.parametrize(
    ("hr", "words"),
    [(1, "does not survive: an unmeasured cause"), (1.6, "survives:"), (1.19, "could be hiding")],
)
def test_the_summary_says_whether_the_finding_survives(tmp_path, hr, words):
    release = study(tmp_path, liability_population(40_000, 5, hr=hr)).write()
    assert words in bias_verdict(Findings(release)) and words in prose(release)["summary"]


@pytest.mark.slow
def test_a_study_that_loses_many_adds_imputation_by_itself(tmp_path):
    found = study(tmp_path, r_population(), INCOMPLETE, ladder={"spline_df": "none"})
    exact, release, patients = found.results, found.write(), patients_of(r_population())
    imputed = exact["imputed_coefficients"].iloc[0]
    assert (imputed.estimate, imputed.se) == pytest.approx(
        (R["imputed"]["estimate"][0], R["imputed"]["se"][0]), rel=0.05
    )
    assert imputed.n == len(patients) > 1.4 * len(found.cohort.data)

    risks = exact["incomplete_risks"].query("group == 'everyone'")
    assert_allclose(
        risks["risk"], prsladder.cumulative_risk(cohort_of(patients), None, [5, 10]).risks["risk"]
    )
    lacking = patients[["bmi", "smoking"]].isna().any(axis=1)
    score = patients["prs"].groupby(lacking).agg(["mean", "var"])
    comparison = exact["incomplete_comparison"].set_index("variable")
    assert comparison["standardized_difference"]["prs"] == pytest.approx(
        np.diff(score["mean"])[0] / score["var"].mean() ** 0.5
    )
    assert comparison.loc[["sex", "smoking"], ["mean_complete", "mean_incomplete"]].isna().all(axis=None)
    for name in ("imputed_coefficients", "incomplete_risks", "incomplete_comparison", "onset_coefficients"):
        assert not {"n", "n_events"} & set(release.results[name])
    check_reads_well(release)
    assert {"imputation", "incomplete", "incomplete-risks", "onset"} <= {
        each.id for each in exhibits(release)
    }


def test_a_study_that_loses_few_adds_nothing(tmp_path):
    data = patients_of(r_population())[:1000]
    data = data.assign(other=data["other"].mask(data.index < 50))
    assert not [
        name for name in study(tmp_path, data, COHORT | {"covariates": "other"}).results if "imput" in name
    ]


@pytest.mark.slow
def test_a_plan_that_imputes_gives_the_librarys_numbers_also_as_a_row_of_the_overview(tmp_path):
    patients, impute = patients_of(r_population())[:900], {"missing_covariates": "impute"}
    copies = prsladder.impute_covariates(cohort_of(patients, covariates=["sex", "bmi"]), patients)
    expected = prsladder.pool_imputations(prsladder.fit_ladder(copy, strata="sex") for copy in copies)
    cohort, keys = COHORT | {"covariates": ["sex", "bmi"]}, {"ladder": {"strata": "sex"}}
    alone = study(tmp_path / "a", patients, cohort | impute, **keys)
    assert_allclose(alone.results["ladder_coefficients"]["se"], expected.coefficients["se"])
    assert_allclose(alone.results["ladder_tests"]["p_value"], expected.tests["p_value"])
    check_reads_well(release := alone.write())
    assert "Rubin" in prose(release)["methods"] and "likelihood-ratio" not in prose(release)["methods"]
    both = study(tmp_path / "b", patients, cohort, sensitivity={"imputed": {"cohort": impute}}, **keys)
    row = both.write().results["overview"].iloc[1]
    assert (row.n, row.hr) == pytest.approx(
        (900, expected.coefficients.query("term == 'prs'")["hr"].iloc[0]), rel=1e-5
    )


def screened(everyone, n_scores=12, seed=3):
    noise = np.random.default_rng(seed).standard_normal((n_scores, len(everyone)))
    noise[:2] += 0.5 * (everyone["state"] == 1).to_numpy()
    scores = pd.DataFrame(
        {f"PGS{k:06}": values for k, values in enumerate(noise.round(5))}, index=everyone["id"]
    )
    scores.iloc[::7, 3] = np.nan
    return scores


def as_pgsc_calc(scores):
    long = scores.rename_axis("IID").reset_index().melt("IID", var_name="PGS", value_name="SUM")
    long = long.assign(sampleset="bank", PGS=long["PGS"] + "_hmPOS_GRCh38")
    return pd.concat([long.assign(sampleset="reference", SUM=0), long]).to_csv(sep="\t", index=False)


FORMS = {
    "s.csv": lambda x: x.to_csv(),
    "shuffled.csv": lambda x: (
        "Scores, second release\n" + x.sample(frac=1, random_state=1).to_csv(na_rep="NA")
    ),
    "semicolons.csv": lambda x: x.to_csv(sep=";", decimal=","),
    "coded.csv": lambda x: x.to_csv(na_rep="-999"),
    "s.sscore": lambda x: (
        x.add_suffix("_AVG").assign(ALLELE_CT=7).rename_axis("#IID").to_csv(sep="\t", na_rep="nan")
    ),
    "s.parquet": lambda x: x[::-1].reset_index().to_parquet(row_group_size=300),
    "aggregated_scores.txt": as_pgsc_calc,
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_file_gives_the_librarys_screen(tmp_path, name, monkeypatch):
    monkeypatch.setattr("prsladder.models.screen.VALUES_IN_A_BLOCK", 3000)
    monkeypatch.setattr("prsladder.study.inputs.files.delimited.BLOCK_CHARACTERS", 30_000)
    everyone = r_population()[:1000]
    scores, keys = screened(everyone), {"screen": {"file": name, "missing": -999}, "onset": False}
    expected = prsladder.screen_scores(cohort_of(patients_of(everyone), covariates="sex"), scores)
    found = study(tmp_path, everyone, files={name: FORMS[name](scores)}, **keys).results["screen_scores"]
    pd.testing.assert_frame_equal(found, expected)


def test_scores_are_chosen_by_name_and_rare_carriers_get_no_estimate(tmp_path):
    everyone = r_population()[:1000]
    scores = screened(everyone).assign(carrier=(everyone.index % 100 == 0) * 1)
    screen = {"file": "s.csv", "scores": ["pgs00001*", "carrier"]}
    found = study(tmp_path, everyone, files={"s.csv": scores.to_csv()}, screen=screen).results[
        "screen_scores"
    ]
    assert found["score"].tolist() == ["PGS000010", "PGS000011", "carrier"]
    assert found["hr"].notna().tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda x: pd.concat([x, x]), "more than once"),
        (lambda x: x.set_axis(x.index + 10**6), "Hardly any person"),
        (lambda x: x.assign(PGS000004="high"), "'PGS000004' of 's.csv' has cells that are not numbers"),
    ],
)
def test_a_faulty_file_costs_only_the_screen(tmp_path, damage, reason):
    everyone = r_population()[:600]
    found = study(tmp_path, everyone, files={"s.csv": damage(screened(everyone)).to_csv()}, screen="s.csv")
    assert reason in found.results["omitted_parts"].set_index("part")["message"]["screen"]


def test_an_absent_file_is_refused_before_anything_is_fitted(tmp_path):
    with pytest.raises(prsladder.InputError, match="does not exist"):
        study(tmp_path, r_population()[:600], screen="s.csv")


@pytest.mark.slow
def test_two_sites_pool_their_endpoints_screens_and_onsets(tmp_path):
    endpoints = {"one": {}, "two": {"cohort": {"covariates": ["sex", "other"]}}}
    releases = []
    for seed, site in enumerate(["north", "south"]):
        everyone = liability_population(6000, seed)
        files = {"s.csv": screened(everyone, seed=seed + 7).to_csv()}
        releases.append(
            study(tmp_path / site, everyone, files=files, screen="s.csv", endpoints=endpoints).write()
        )
    own = [release.endpoints()["one"] for release in releases]
    for release in (releases[0], own[0]):
        check_reads_well(release)
        assert {"onset", "screen"} <= {each.id for each in exhibits(release)}
        assert "needs other persons for its validation" in " ".join(prose(release).values())

    pooled = prsladder.pool_results([release.folder for release in releases]).analyses["one", "main"].tables
    for name in ("screen_scores", "onset_coefficients", "index_event_bias"):
        estimates, weights = (
            np.array([each.results[name][c] for each in own], float) for c in ("estimate", "se")
        )
        assert_allclose(pooled[f"pooled_{name}"]["fixed_estimate"], np.average(estimates, 0, weights**-2))
    screen = pooled["pooled_screen_scores"]
    first = screen.iloc[0]
    assert first.fixed_p_value / (2 * norm.sf(first.fixed_estimate / first.fixed_se)) == pytest.approx(1)
    assert first.fdr / first.fixed_p_value == pytest.approx(12)
    assert (screen["fdr"] < 1e-6).tolist() == [True] * 2 + [False] * 10
