import openpyxl
import pandas as pd
import pytest

from prsladder.disclosure.policy import resolve_policy
from prsladder.report.manuscript import write_catalog
from prsladder.report.manuscript.catalog_terms import MULTIPLE
from prsladder.study.release.folder import Release
from tests.display import frames
from tests.display.frames import around, frame, hide

SCORES = ["onset", "progression"]
MANIFEST = {
    "site": "ukb",
    "time_unit": "years",
    "policy": resolve_policy().to_dict(),
    "reporting": {
        "scores": {"onset": {"header": {"pgs_id": "PGS000018"}}},
        "ancestry_labels": {"EUR": "European"},
        "outcome": {"definition": "=1+1"},
    },
    "facts": {
        "scores": SCORES,
        "signs": {"onset": 1, "progression": -1},
        "full_model": "onset+progression",
        "covariates": ["sex"],
        "index": "diagnosis",
        "competing": False,
        "horizons": [5, 10],
        "event_labels": {"event": "CAD"},
    },
}


@pytest.fixture
def results():
    performance = frames.performance(frames.rungs(SCORES), evaluation="optimism-corrected")
    groups = {"variable": "ancestry", "subgroup": ["EUR", "AFR"], "n": [18000, 30], "n_events": [2700, 12]}
    described = {"variable": ["age_t1", "sex"], "role": ["age", "covariate"], "level": [None, "Male"]}
    return {
        "ladder_coefficients": hide(frames.coefficients(SCORES), [1], "hr"),
        "discrimination_models": performance,
        "concordance_models": performance.assign(**around("concordance", 0.59, 0.01)),
        "cohort_counts": frame([{"group": "all", "n": 20000, "n_events": 3000, "median_followup": 9.87}]),
        "cohort_table": frame(described | {"column": "all", "mean": 55.04, "sd": 8.61, "percent": 49.96}),
        "subgroup_counts": hide(frame(groups | {"analysed": [True, False]}), [0], "n_events"),
        "subgroup_coefficients": frames.coefficients(SCORES)[2:].assign(variable="ancestry", subgroup="EUR"),
    }


def sheets(results, folder, manifest=MANIFEST):
    paths = write_catalog(Release(folder, manifest, results), folder)
    return [pd.read_csv(path, dtype=str, keep_default_na=False).to_dict("records") for path in paths[:2]]


def test_performance_metrics(results, tmp_path):
    alone, together, hidden, *rest = sheets(results, tmp_path)[0]
    assert list(alone.values())[:9] == [
        *["PGS000018", "UKB", "CAD", "1.400 [1.300 - 1.500]", "", ""],
        *["0.600 [0.580 - 0.620]", "0.590 [0.580 - 0.600]", ""],
    ]
    assert alone["Other Metrics"].startswith(
        "AUROC at 5 years after diagnosis = 0.600 [0.580 - 0.620]; Brier"
    )
    assert "at 10 years after diagnosis, optimism-corrected" in alone["Other Information"]
    assert together["Covariates"] == "age at first diagnosis, sex, progression"
    assert (hidden["Hazard Ratio (HR)"], hidden["suppressed"]) == ("", "Hazard Ratio (HR)")
    assert [row["Sample Set ID"] for row in rest] == ["UKB", "UKB_ancestry_EUR", "UKB_ancestry_EUR"]


def test_a_reversed_score_has_the_hazard_ratio_of_the_score_as_deposited(results, tmp_path):
    results["ladder_coefficients"] = frames.coefficients(SCORES).assign(hr=1.25, hr_lower=1.0, hr_upper=2.0)
    results["subgroup_coefficients"] = results["ladder_coefficients"][2:].assign(
        variable="ancestry", subgroup="EUR"
    )
    ratios = {(row["Score Name/ID"], row["Hazard Ratio (HR)"]) for row in sheets(results, tmp_path)[0]}
    assert ratios == {("PGS000018", "1.250 [1.000 - 2.000]"), ("progression", "0.800 [0.500 - 1.000]")}


@pytest.mark.parametrize(
    ("reporting", "ancestry", "described"),
    [
        ({}, "Not reported", ""),
        ({"ancestry_broad": "european ancestry"}, "European", ""),
        ({"ancestry_broad": "European and South Asian"}, MULTIPLE, "European and South Asian"),
        (
            {"ancestry_labels": {"EUR": "European", "AFR": "African", "SAS": "South Asian"}},
            MULTIPLE,
            "European, African",
        ),
        ({"ancestry_labels": {"EUR": "European"}}, MULTIPLE, "European"),
        ({"ancestry_labels": {"EUR": "European", "AFR": "European"}}, "European", ""),
    ],
)
def test_the_whole_cohort_always_has_one_of_the_catalogs_ancestries(
    results, tmp_path, reporting, ancestry, described
):
    cohort = sheets(results, tmp_path, MANIFEST | {"reporting": reporting})[1][0]
    assert (cohort["Broad Ancestral Category"], cohort["Additional Ancestry Description"]) == (
        ancestry,
        described,
    )


@pytest.mark.parametrize(
    ("reporting", "id"),
    [
        ({"cohort_name": "UK Biobank"}, "UKB"),
        ({"cohort_name": "Northern Heart Study"}, ""),
        ({"cohort_name": "Northern Heart Study", "cohort_id": "NHS3"}, "NHS3"),
    ],
)
def test_a_cohort_is_given_by_its_short_id_and_its_name_is_kept(results, tmp_path, reporting, id):
    cohort = sheets(results, tmp_path, MANIFEST | {"reporting": reporting})[1][0]
    assert cohort["Cohort(s)"] == id
    assert reporting["cohort_name"] in cohort["Additional Sample/Cohort Information"]


def test_sample_descriptions(results, tmp_path):
    cohort, european = sheets(results, tmp_path)[1]
    assert list(cohort.values())[5:10] == [
        "20000",
        "3000",
        "17000",
        "50.0",
        "mean = 55.0 years; sd = 8.6 years",
    ]
    assert cohort["Follow-up Time"] == "median = 9.9 years"
    assert european["Broad Ancestral Category"] == "European"
    assert european["suppressed"] == "Number of Cases;Number of Controls"
    book = openpyxl.load_workbook(tmp_path / "pgs_catalog" / "submission.xlsx")
    assert {c.data_type for row in book["sample_descriptions"] for c in row if c.value == "=1+1"} == {"s"}


def test_an_external_site_has_no_hazard_ratio(results, tmp_path):
    manifest = MANIFEST | {"reporting": {}}
    kept = {name: results[name] for name in ("discrimination_models", "cohort_counts")}
    performance, samples = sheets(kept, tmp_path, manifest)
    assert {row["Hazard Ratio (HR)"] for row in performance} == {""}
    assert [row["Score Name/ID"] for row in performance] == ["onset", "onset", "progression", "progression"]
    assert len(samples) == 1
