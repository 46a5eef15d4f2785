import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from prsladder import InputError, pool_results, tables
from prsladder.disclosure.policy import resolve_policy
from prsladder.pool.headline import headline
from prsladder.pool.meta_analysis import meta_analyse
from prsladder.study.pooling import pool_releases
from prsladder.study.release.folder import read_release, write_release

METAFOR = json.loads(Path(__file__).with_name("metafor.json").read_text())["cases"]["three_sites"]
AUC, AUC_SE = np.array([0.61, 0.66, 0.72]), np.array([0.01, 0.02, 0.015])
OE, OE_SE = np.array([0.8, 1.1, 1.3]), np.array([0.04, 0.06, 0.09])
SLOPE, SLOPE_SE = np.array([0.9, 0.7, 1.05]), np.array([0.05, 0.1, 0.08])
GAIN, GAIN_SE = np.array([0.02, 0.031, 0.012]), np.array([0.004, 0.008, 0.006])


@pytest.fixture
def site(tmp_path):
    """Writes the release of the i-th of three small biobanks, with the changes asked for."""

    def write(
        name,
        i,
        *,
        model=None,
        design="t1",
        hide=(),
        horizons=(5,),
        policy=None,
        folder=None,
        stated=(),
        **plan,
    ):
        plan = {"scores": ["018"], "horizons": [5, 10], "validation": {"interval": "analytic"}, **plan}
        evaluation = "external" if model else "optimism-corrected" if plan["validation"] else "apparent"
        rows = [
            {"model": "018", "horizon": h, "evaluation": evaluation, "n": 1000 * (i + 1)} for h in horizons
        ]
        calibration = {"oe_ratio": OE[i], "oe_ratio_se": OE_SE[i], "slope": SLOPE[i], "slope_se": SLOPE_SE[i]}
        risks = {"observed_risk": 0.2 * OE[i], "observed_risk_se": 0.1 * OE_SE[i], "expected_risk": 0.25}
        given = {
            "cohort_counts": [{"group": "all", "n": 1000 * (i + 1), "n_events": 100 + i}],
            "discrimination_models": [row | {"auc": AUC[i], "auc_se": AUC_SE[i]} for row in rows],
            "discrimination_pairs": [
                row | {"full": "018", "reduced": "base", "delta_auc": GAIN[i], "delta_auc_se": GAIN_SE[i]}
                for row in rows
            ],
            "concordance_models": [row | {"concordance": AUC[i], "concordance_se": 0} for row in rows],
            "calibration_models": [row | calibration | risks | {"observed_events": 50 + i} for row in rows],
        }
        if not model:
            fit = {"model": "018", "estimate": METAFOR["y"][i], "se": METAFOR["se"][i]}
            given["ladder_coefficients"] = [fit | {"term": "sexM"}, fit | {"term": "018"}]
            women = {
                "variable": "sex",
                "subgroup": ["Female", "female", "FEMALE"][i],
                "n": 500,
                "n_events": 40,
            }
            given["subgroup_coefficients"] = [fit | women | {"term": "018"}]
        results = {}
        for table, records in given.items():
            hidden = [column for column in hide if column in records[0]]
            changes = dict.fromkeys(hidden, np.nan) | {"suppressed": ";".join(hidden)}
            results[table] = pd.DataFrame(records).assign(**changes)
        manifest = {
            "kind": "external" if model else "study",
            "site": name,
            "plan": plan,
            "reporting": {"purpose": "Prognosis", "recruitment": f"At {name}"},
            "warnings": ["Few events."] * i,
            "policy": resolve_policy(policy).to_dict(),
            "facts": {"design": {"requested": "auto", "hazard_ratios": "t1", "risks": design, "reason": ""}},
            "adaptations": {"model": {"site": "ukb", "sha256": model}} if model else {},
            **dict.fromkeys(["title", "authors", "time_unit", "labels", "event_labels", "plan_hash", "seed"]),
            **dict(stated),
        }
        return write_release(tmp_path / (folder or name) / "release", manifest, results).folder

    return write


def test_hazard_ratios_of_the_scores_equal_metafor(site):
    pooled, expected = pool_results([site(name, i) for i, name in enumerate("abc")]), METAFOR["values"]
    (row,) = pooled.coefficients.to_dict("records")
    assert [row[key] for key in ("model", "term", "sites", "left_out")] == ["018", "018", "a; b; c", ""]
    assert (row["n_sites"], row["n"], row["n_events"]) == (3, 6000, 303)
    assert row["hk_p_value"] == pytest.approx(expected["p_value"], rel=1e-6)
    for key in ("estimate", "se", "se_hk", "tau2", "i_squared", "fixed_estimate"):
        assert row[key] == pytest.approx(expected[key], rel=1e-6)
    for key in ("lower", "upper", "prediction_lower", "prediction_upper"):
        assert row[f"hr_hk_{key}"] == pytest.approx(np.exp(expected[key]), rel=1e-6)
    y, se = np.array(METAFOR["y"]), np.array(METAFOR["se"])
    head = headline(y, se, meta_analyse(y, se), 0.1)
    found = [row["hr_lower"], row["hr_upper"], row["hr_prediction_lower"], row["p_value"]]
    assert found == pytest.approx([*np.exp([head.lower, head.upper, head.prediction_lower]), head.p_value])
    assert pooled.site_coefficients["weight"].tolist() == pytest.approx(METAFOR["weights"], rel=1e-6)
    assert pooled.site_coefficients["hr_lower"][0] == pytest.approx(np.exp(0.262 - 1.959964 * 0.021))


def test_each_measure_is_pooled_on_its_own_scale(site):
    pooled = pool_results([site(name, i, model="1" * 64) for i, name in enumerate("abc")])
    table = pooled.performance.set_index("measure")
    for measure, estimates, errors, back, prior in [
        ("auc", logit(AUC), AUC_SE / (AUC * (1 - AUC)), expit, 0.2),
        ("oe_ratio", np.log(OE), OE_SE / OE, np.exp, 0.3),
        ("oe_risk_ratio", np.log(0.8 * OE), 0.5 * OE_SE / OE, np.exp, 0.3),  # from an earlier release's risks
        ("slope", SLOPE, SLOPE_SE, np.array, 0.2),
    ]:
        meta = meta_analyse(estimates, errors)
        lower = headline(estimates, errors, meta, prior).lower
        found = table.loc[measure, ["value", "value_hk_lower", "value_lower", "value_fixed"]].tolist()
        assert found == pytest.approx(back([meta.estimate, meta.lower, lower, meta.fixed_estimate]))
    assert table.loc["auc", ["source", "n_events"]].tolist() == ["ukb", 153]
    assert table.loc["concordance", "left_out"].count("(no standard error)") == 3
    assert pooled.coefficients.empty


@pytest.mark.parametrize(
    ("validation", "has_calibration"),
    [(None, False), ({"interval": "analytic"}, False), ({"interval": "two-stage"}, True)],
)
def test_calibration_on_development_persons_needs_two_stages(site, validation, has_calibration):
    pooled = pool_results([site("a", 0, validation=validation), site("b", 1, validation=validation)])
    assert ({"oe_ratio", "slope"} & set(pooled.performance["measure"]) != set()) == has_calibration


def test_evaluations_designs_and_validated_models_are_never_mixed(site):
    one, other = "1" * 64, "2" * 64
    pooled = pool_results(
        [
            site("a", 0),
            site("b", 1, design="index"),
            site("c", 2),
            site("d", 0, model=one),
            site("e", 1, model=other),
            site("f", 2, model=one),
        ]
    )
    auc = pooled.performance.query("measure == 'auc'")
    assert auc[["evaluation", "design", "source", "sites", "left_out"]].to_numpy().tolist() == [
        ["optimism-corrected", "index", "", "b", ""],
        ["optimism-corrected", "t1", "", "a; c", ""],
        ["external", "t1", "ukb 11111111", "d; f", ""],
        ["external", "t1", "ukb 22222222", "e", ""],
    ]
    assert pooled.coefficients["sites"].tolist() == ["a; b; c"]
    assert "b: index" in repr(pooled)


def test_a_site_left_out_is_named_with_its_reason(site):
    pooled = pool_results(
        [site("a", 0, horizons=(5, 10)), site("b", 1, hide=["estimate", "se"]), site("c", 2)]
    )
    (row,) = pooled.coefficients.to_dict("records")
    assert (row["sites"], row["left_out"], row["n"]) == ("a; c", "b (hidden)", 4000)
    assert row["fixed_estimate"] == pytest.approx(np.average([0.262, 0.334], weights=[0.021**-2, 0.047**-2]))
    assert np.isnan(row["hr_prediction_lower"])
    assert pooled.site_coefficients["suppressed"].tolist() == ["", "estimate;se;hr;hr_lower;hr_upper", ""]
    late = pooled.performance.query("measure == 'auc' and horizon == 10").iloc[0]
    assert (late["left_out"], late["value"]) == ("b (not estimated); c (not estimated)", pytest.approx(0.61))


def test_an_estimate_that_every_site_hid_is_hidden(site):
    (row,) = pool_results([site("a", 0, hide=["se"]), site("b", 1, hide=["se"])]).coefficients.to_dict(
        "records"
    )
    assert row["n_sites"] == 0
    assert np.isnan(row["hr"])
    assert "hr" in row["suppressed"].split(";")


def test_no_total_stands_beside_a_hidden_count(site, tmp_path):
    releases = [site("a", 0), site("b", 1, hide=["n_events", "observed_events"]), site("c", 2)]
    results = pool_releases(releases, tmp_path / "pooled").results
    for table in (results["pooled_coefficients"], results["pooled_performance"].query("n_sites > 0")):
        assert table["n_events"].isna().all()
        assert set(table["suppressed"]) == {"n_events"}
    assert results["pooled_sites"]["suppressed"].tolist() == ["", "n_events", ""]


def test_the_pooled_release_reads_back(site, tmp_path):
    releases = [site("no", 0, policy="opensafely"), site("=b", 1, policy="all-of-us").parent]
    pool_results(releases, tmp_path / "pooled")
    pooled, release = pool_results(releases, tmp_path / "pooled"), read_release(tmp_path / "pooled")
    assert (release.manifest["kind"], release.manifest["sites"]) == ("pooled", ["no", "=b"])
    assert release.manifest["reporting"] == {"purpose": "Prognosis"}
    assert release.manifest["warnings"] == ["=b: Few events."]
    assert (release.policy.min_count, release.policy.file_types) == (8, None)
    assert release.results["pooled_coefficients"]["term"].tolist() == ["018"]
    assert release.results["pooled_coefficients"]["se"].tolist() == pooled.coefficients["se"].tolist()
    assert str(tmp_path) not in "".join(file.read_text() for file in release.folder.rglob("*.*"))


def test_one_unprotected_site_stamps_the_pooled_release(site, tmp_path):
    assert pool_releases([site("a", 0), site("b", 1, policy="off")], tmp_path / "pooled").policy.stamp


def test_releases_without_a_site_are_named_by_their_folders(site):
    pooled = pool_results([site(None, 0, folder="north/study"), site(None, 1, folder="south/study")])
    assert pooled.sites["site"].tolist() == ["north", "south"]


def test_different_plans_are_refused_with_the_difference(site):
    with pytest.raises(InputError, match=r"'a' and 'b' ran different plans: `entry_lag` is 0 against 0\.5"):
        pool_results([site("a", 0, entry_lag=0), site("b", 1, entry_lag=0.5)])


def test_gains_and_subgroups_are_pooled(site):
    pooled = pool_results([site(name, i) for i, name in enumerate("abc")])
    (gain,) = pooled.gains.to_dict("records")
    assert (gain["measure"], gain["full"], gain["scale"], gain["n_events"]) == (
        "delta_auc",
        "018",
        "identity",
        153,
    )
    assert gain["value_fixed"] == pytest.approx(np.average(GAIN, weights=GAIN_SE**-2))
    assert gain["value_lower"] == pytest.approx(
        headline(GAIN, GAIN_SE, meta_analyse(GAIN, GAIN_SE), 0.01).lower
    )
    (women,) = pooled.tables["pooled_subgroup_coefficients"].to_dict("records")
    assert (women["subgroup"], women["n_sites"], women["n"], women["n_events"]) == ("Female", 3, 1500, 120)
    assert women["estimate"] == pytest.approx(METAFOR["values"]["estimate"], rel=1e-6)


def test_every_released_column_with_a_scale_is_pooled_once():
    sources = [(table, column.name) for pooling in tables.POOLINGS for table, column in pooling.sources]
    released = [table for table in tables.DECLARED.values() if table.rules]
    declared = [(table, column.name) for table in released for column in table.pooled]
    assert sorted(sources) == sorted([*declared, (tables.OVERVIEW, "estimate")])


def labelled(event, title=None):
    return {"stated": {"event_labels": {"event": event} if event else {}, "title": title}}


def coded(diagnosis, event, label=None):
    return {"conditions": {"diagnosis": diagnosis, "event": event}} | labelled(label)


@pytest.mark.parametrize(
    ("first", "second", "difference"),
    [
        (labelled("CKD"), labelled("Stroke"), "event is 'CKD' against 'Stroke'"),
        (
            labelled(None, "Diabetes to CKD"),
            labelled("CKD", "Diabetes to stroke"),
            "title is 'Diabetes to CKD'",
        ),
        (coded(["t2d"], ["mi"]), coded(["t2d"], ["mi", "hf"]), "event is 'mi' against 'hf, mi'"),
        (coded(["t2d"], ["mi"]), coded(["af"], ["mi"]), "diagnosis is 't2d' against 'af'"),
        (coded(["t2d"], ["mi"], "MI"), labelled("Stroke"), "event is 'MI' against 'Stroke'"),
        (labelled("Kidney disease", "One"), labelled("kidney  disease", "Two"), None),
        (labelled(None, "CKD in north"), labelled(None, "CKD in the southern biobank"), None),
        (labelled("CKD"), labelled(None), None),
        (coded(["t2d"], ["mi"], "MI"), coded(["t2d"], ["mi"], "Infarkti"), None),
        (coded(["t2d"], ["mi"], "MI"), labelled("MI"), None),
    ],
)
def test_different_outcomes_are_refused(site, first, second, difference):
    releases = [site("east", 2), site("north", 0, **first), site("south", 1, **second)]
    if difference:
        with pytest.raises(
            InputError, match=f"'north' and 'south' studied different outcomes: the {difference}"
        ):
            pool_results(releases)
    assert pool_results(releases, same_outcome=bool(difference)).coefficients["n_sites"].tolist() == [3]


def test_a_site_given_twice_is_refused(site, tmp_path):
    first, unnamed = site("a", 0), site(None, 1, folder="b")
    copy = shutil.copytree(unnamed, tmp_path / "copy")
    for releases in [
        [first, first.parent],
        [first, site("a", 1, folder="rerun")],
        [first, site("renamed", 0, policy="cms")],
        [unnamed, first, unnamed],
        [unnamed, first, copy],
    ]:
        with pytest.raises(InputError, match="given twice"):
            pool_results(releases)


def test_other_refusals(site, tmp_path):
    releases = [site("a", 0), site("b", 1)]
    with pytest.raises(InputError, match="at least two"):
        pool_results(releases[0])
    with pytest.raises(InputError, match="not a release folder"):
        pool_results([releases[0], tmp_path])
    with pytest.raises(InputError, match="itself pooled"):
        pool_results([pool_releases(releases, tmp_path / "pooled").folder, site("c", 2)])
    for out in (releases[0], releases[0].parent):
        with pytest.raises(InputError, match=r"Choose an(other| output) folder"):
            pool_results(releases, out)
    assert read_release(releases[0]).manifest["kind"] == "study"
