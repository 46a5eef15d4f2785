"""A study's tables are those of the public functions, and a part that fails takes nothing else with it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import prsladder as prs
from prsladder.models.export import export_from_dict
from tests.disclosure.cohorts import (
    COMPETING,
    RECRUITMENT,
    analysed,
    awkward_study,
    plan_for,
    protected_overview,
)

pytestmark = pytest.mark.filterwarnings("ignore::prsladder.PrsladderWarning")
SCORES = {"onset": 1.1, "progression": 1.3, "outcome": 1.15}
FULL = "onset+progression+outcome"


def biobank(n, seed, scores=SCORES, **more):
    data = prs.simulate_prs_data(n, seed, scores, competing_risk=0.15, id_prefix=f"S{seed}-", **more)
    ancestry = np.random.default_rng([seed, 1]).choice(["EUR", "AFR", "EAS"], n, p=[0.85, 0.1492, 0.0008])
    return data.assign(ancestry=ancestry)[data["recruited"]].reset_index(drop=True)


@pytest.fixture(scope="module")
def large():
    data = biobank(20_000, 1)
    plan = plan_for(
        data,
        COMPETING | RECRUITMENT,
        thresholds=[0.2, 0.4],
        pairs=[["progression+onset", "onset"], ["onset", "outcome"]],
        subgroups=["sex", "ancestry"],
        validation={"n_boot": 3, "seed": 5},
    )
    return prs.prs_cohort(data, **plan["cohort"]), plan, analysed(data, plan)


@pytest.mark.slow
def test_twenty_thousand_persons_lose_little(large):
    _, _, analysis = large
    n_hidden, n_cells = 0, analysis.facts.audit.n_cells
    for name, table in analysis.protected.items():
        flagged = table["suppressed"].str.split(";").explode()
        flagged = flagged[flagged != ""]
        if name.startswith("subgroup_"):  # only the tiny group loses cells, and the one that protects it
            assert flagged.empty or set(table.loc[flagged.index, "subgroup"]) <= {"EAS", "AFR"}
            apart = list(table.select_dtypes("number"))
        else:  # a difference counts once, and not again for its error and limits
            apart = list(table.filter(regex="^(delta|nri)_.*_(se|lower|upper)$"))
        counted = table[table["threshold"].isin([0.2, 0.4])] if "threshold" in table else table
        n_cells -= counted[apart].size
        n_hidden += (~flagged.isin(apart)).sum()
    assert n_hidden <= 0.05 * n_cells
    for name in ("ladder_table", "ladder_coefficients", "ladder_competing_coefficients", "ladder_tests"):
        assert (analysis.protected[name]["suppressed"] == "").all()
    for name in (
        "discrimination_models",
        "discrimination_pairs",
        "calibration_models",
        "standardized_risk_risks",
    ):
        assert (analysis.protected[name]["suppressed"] == "").all()
    assert analysis.protected["cumulative_risk_risks"]["risk"].notna().sum() == 3 * 5 * 2
    assert analysis.facts["calibration_groups"] == 10
    assert analysis.export is not None


@pytest.mark.slow
def test_auto_fits_t1_for_hazard_ratios_and_the_pick_for_risks(large):
    cohort, _, analysis = large
    pick = prs.check_design(cohort).design
    assert [analysis.facts["design"][use] for use in ("hazard_ratios", "risks")] == ["t1", pick]
    assert analysis.export["settings"]["design"] == pick
    expected = prs.fit_ladder(cohort).coefficients
    assert np.allclose(
        analysis.protected["ladder_coefficients"]["estimate"], expected["estimate"], rtol=5e-6, atol=0
    )
    auc = prs.assess_discrimination(
        prs.fit_ladder(cohort, design=pick), [5, 10], validation=prs.bootstrap_plan(3, 5)
    )
    assert np.allclose(
        analysis.protected["discrimination_models"]["auc"], auc.models["auc"], rtol=5e-6, atol=0
    )


@pytest.mark.slow
def test_prespecified_pairs_come_first_in_any_spelling(large):
    tests, pairs = (large[2].protected[name] for name in ("ladder_tests", "discrimination_pairs"))
    assert tests[["full", "reduced", "prespecified"]].iloc[0].tolist() == ["onset+progression", "onset", True]
    assert (len(tests), tests["prespecified"].sum()) == (19, 1)  # the second pair is not nested
    assert pairs["reduced"].head(2).tolist() == ["onset", "outcome"]


@pytest.mark.slow
def test_a_subgroup_that_is_too_small_is_reported_as_such(large):
    cohort, _, analysis = large
    counts = analysis.protected["subgroup_counts"].set_index("subgroup")
    assert counts["analysed"].to_dict() == {
        "Male": True,
        "Female": True,
        "AFR": True,
        "EAS": False,
        "EUR": True,
    }
    assert "n_events" in counts.loc["EAS", "suppressed"]
    women = analysis.protected["subgroup_discrimination"].query("subgroup == 'Female'")
    assert (women["n"] == (cohort.data["sex"] == "Female").sum()).all()
    assert analysis.protected["subgroup_tests"]["df"].tolist() == [1] * 6


@pytest.mark.slow
def test_facts(large):
    facts = json.loads(json.dumps(large[2].facts.to_json(), allow_nan=False))
    assert facts["independent_check"]["subsample"]
    assert facts["independent_check"]["max_difference"] < 1e-6
    se = large[2].exact["ladder_coefficients"].query("model == @FULL and term == 'onset'")["se"].item()
    assert facts["detectable_hr"]["onset"] == round(np.exp((1.96 + 0.8416) * se), 2)
    assert facts["decision_grid"] == "both"
    assert {0.2, 0.4} < set(facts["decision_thresholds"])


@pytest.mark.slow
def test_the_calibration_curve_is_read_at_round_risks(large):
    curve = large[2].protected["calibration_curve"]
    assert np.allclose(curve["predicted"], curve["predicted"].round(4), rtol=0, atol=1e-12)
    ladder = prs.fit_ladder(large[0], design=large[2].facts["design"]["risks"])
    own = prs.assess_calibration(ladder, 10).curve.query("model == @FULL")
    shown = curve.query("model == @FULL and horizon == 10 and evaluation == 'apparent'")
    assert len(shown) >= 30
    assert np.allclose(
        shown["observed"], np.interp(shown["predicted"], own["predicted"], own["observed"]), rtol=1e-3
    )


@pytest.mark.slow
def test_every_file_is_documented(large):
    documented = (Path(__file__).parents[2] / "docs/results.md").read_text()
    for name in large[2].protected:
        assert f"`{name}`" in documented or f"_{name.rpartition('_')[2]}`" in documented


@pytest.mark.slow
def test_external_validation(large):
    _, plan, analysis = large
    data, export = biobank(3000, 2, baseline_risk=0.4), export_from_dict(analysis.export)
    external = analysed(data, plan, export)
    expected = prs.assess_calibration(export, [5, 10], newdata=prs.prs_cohort(data, reference=export)).models
    assert np.allclose(external.protected["calibration_models"]["oe_ratio"], expected["oe_ratio"], rtol=5e-6)
    assert (external.facts["kind"], external.facts["evaluation"], external.export) == (
        "external",
        "external",
        None,
    )
    assert {"case_mix_models", "net_benefit_models", "predictiveness_models", "subgroup_calibration"} <= set(
        external.protected
    )
    assert not [name for name in external.protected if name.startswith(("ladder", "stability"))]


@pytest.mark.slow
def test_mgus2_still_reads_as_a_study(tmp_path):
    study = prs.load_study(Path(__file__).parents[2] / "reports/mgus2.yml", out=tmp_path, progress=False)
    release = study.write()
    results = release.results
    assert results["cohort_counts"][["n", "n_events", "n_competing"]].iloc[0].tolist() == [1360, 114, 849]
    for name in (
        "ladder_coefficients",
        "ladder_competing_coefficients",
        "discrimination_models",
        "cohort_table",
    ):
        assert (results[name]["suppressed"] == "").all()
    by_group = results["cumulative_risk_risks"]  # its groups are those that the last time can fill
    late = by_group.query("time == 10")
    assert late.groupby("score").size().tolist() == [5, 5]
    assert (late["suppressed"] == "").all()
    assert by_group.query("n_at_risk >= 50")["competing_risk"].notna().all()
    assert results["calibration_groups"].query("horizon == 10")["observed_risk"].notna().all()
    assert release.facts["export"]["released"]
    assert release.facts["independent_check"]["max_difference"] < 1e-6


@pytest.mark.slow
def test_two_runs_agree():
    first, second = (analysed(*awkward_study(21)) for _ in range(2))
    assert (first.facts, first.export, first.audit_note) == (second.facts, second.export, second.audit_note)
    for name, table in first.protected.items():
        pd.testing.assert_frame_equal(table, second.protected[name], check_exact=True)


def test_hazard_ratios_survive_a_competing_event_too_rare_to_model():
    data, plan = awkward_study(2)
    analysis = analysed(data, plan)
    censored = plan["cohort"] | {"status_codes": {"censored": [0, 2], "event": 1}}
    expected = prs.fit_ladder(prs.prs_cohort(data, **censored)).coefficients
    pd.testing.assert_frame_equal(analysis.exact["ladder_coefficients"], expected)
    assert "competing event" in analysis.facts["omitted"]["assessment"]
    assert "discrimination_models" not in analysis.protected
    assert analysis.protected["cumulative_risk_overall_risks"]["risk"].notna().all()


def test_no_supported_horizon_is_a_stated_omission():
    data = biobank(800, 3)
    analysis = analysed(data, plan_for(data, COMPETING, horizons=[60]))
    assert analysis.facts["omitted"]["assessment"].startswith("No horizon is supported")
    assert (analysis.facts["horizons"], analysis.facts["unsupported_horizons"]) == ([], [60])
    assert analysis.protected["ladder_coefficients"]["hr"].notna().all()


@pytest.mark.slow
def test_five_scores_compare_each_score_first_and_last():
    data = biobank(1500, 4, dict.fromkeys("abcde", 1.2))
    analysis = analysed(
        data, plan_for(data, COMPETING, horizons=[10], subgroups=["sex"], ladder={"models": "all"})
    )
    tables = analysis.protected
    assert [
        len(tables[name]) for name in ("ladder_tests", "discrimination_models", "discrimination_pairs")
    ] == [211, 32, 11]
    assert tables["subgroup_discrimination"]["model"].unique().tolist() == ["base", *"abcde", "a+b+c+d+e"]


def test_the_overview_is_protected_too():
    overview = protected_overview(*awkward_study(2))
    assert overview["participants_flow"]["suppressed"].tolist()[:2] == ["n", "n_excluded"]
    assert overview["cohort_counts"]["suppressed"].tolist() == ["n_competing;n_censored"]
