"""A plan of several endpoints and sensitivity analyses: each is what it would be alone, in one release."""

import numpy as np
import pandas as pd
import pytest

from prsladder import (
    DataError,
    InputError,
    PrsladderWarning,
    fit_ladder,
    load_study,
    pool_results,
    prs_cohort,
    read_release,
)
from prsladder.study import running
from prsladder.study.plan.parameters_file import read_plan, site_names
from prsladder.study.release.folder import extend_release
from tests.study.studies import SIMULATED, contents, prsladder, quick_study, simulated, write

ENDPOINTS = {
    "cad": {"title": "Coronary disease"},
    "death": {"cohort": {"status_codes": {"censored": 0, "event": 2, "competing": 1}}},
}
SENSITIVITY = {
    "women": {"filters": {"sex": "Female"}, "cohort": {"covariates": ["PC1"]}},
    "adjusted": {"cohort": {"covariates": {"PC2": "PC2"}}},
}
DATA = simulated(1500)


def whole_study(folder, data=DATA, **keys):
    plan = {"endpoints": ENDPOINTS, "sensitivity": SENSITIVITY, "parts": "hazard_ratios"} | keys
    return quick_study(folder, data, **plan)


@pytest.fixture
def computed(monkeypatch):
    """The titles of the analyses that were run."""
    titles, analyse = [], running.analyse

    def noting(inputs, **options):
        titles.append(inputs.parameters.title)
        return analyse(inputs, **options)

    monkeypatch.setattr(running, "analyse", noting)
    return titles


def test_overrides_apply_site_first_then_endpoint_then_analysis(tmp_path):
    path = write(
        tmp_path,
        data="a.csv",
        endpoints={
            "one": {"horizons": 1, "thresholds": 0.1},
            "two": None,
            "three": {"sensitivity": {"late": None}},
        },
        sensitivity={"late": {"horizons": 9}},
        sites={
            "here": {"horizons": 3, "endpoints": {"one": {"thresholds": 0.2}}},
            "there": {"endpoints": {"one": None}},
        },
    )
    found = {each.key: each.parameters for each in read_plan(path, "here").analyses}
    assert {key: (*each.horizons, each.thresholds) for key, each in found.items()} == {
        ("one", "main"): (1, [0.2]),
        ("one", "late"): (9, [0.2]),
        ("two", "main"): (3, None),
        ("two", "late"): (9, None),
        ("three", "main"): (3, None),
    }
    assert (len(found["one", "main"].parts), found["one", "late"].parts) == (4, ["hazard_ratios"])
    assert {each.endpoint for each in read_plan(path, "there").analyses} == {"two", "three"}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"sensitivity": {"main": {}}}, "'main' under `sensitivity` cannot name"),
        ({"endpoints": {"../up": {}}}, "cannot name a folder"),
        ({"endpoints": {"a": {}, "A": {}}}, "distinct name"),
        ({"endpoints": ["a", "b"]}, "must map each name"),
        ({"endpoints": {"a": {"disclosure": "off"}}}, "`disclosure` cannot be set"),
        (
            {"endpoints": {"a": {}}, "sensitivity": {"b": {"horizon": 3}}},
            "endpoint 'a', analysis 'b', unknown key",
        ),
        ({"parts": ["hazard_ratio"]}, "`parts` must"),
        (
            {
                "endpoints": dict.fromkeys(map(str, range(40))),
                "sensitivity": dict.fromkeys(map(str, range(40))),
            },
            "limit",
        ),
    ],
)
def test_a_faulty_plan_is_refused(tmp_path, keys, words):
    with pytest.raises(InputError, match=words):
        read_plan(write(tmp_path, data="a.csv", **keys))


def test_a_site_runs_after_one_whose_model_a_single_analysis_validates(tmp_path):
    sites = {"c": {"model": "b"}, "b": {"sensitivity": {"external": {"model": "a"}}}, "a": None}
    assert site_names(write(tmp_path, data="a.csv", sites=sites)) == ["a", "b", "c"]


def test_each_row_is_what_the_library_gives_on_those_persons(tmp_path):
    study = load_study(whole_study(tmp_path))
    overview = study.results["overview"].set_index(["endpoint", "analysis"])
    assert len(overview) == 6
    women = DATA[DATA["sex"] == "Female"]
    for endpoint, codes in {"cad": SIMULATED, "death": ENDPOINTS["death"]["cohort"]}.items():
        for name, persons, covariates in [
            ("main", DATA, ["sex", "PC1"]),
            ("women", women, ["PC1"]),
            ("adjusted", DATA, ["sex", "PC1", "PC2"]),
        ]:
            cohort = prs_cohort(persons, **SIMULATED | codes | {"covariates": covariates})
            expected, row = fit_ladder(cohort).summary().iloc[-1], overview.loc[endpoint, name]
            assert (row["n"], row["n_events"]) == (len(cohort.data), cohort.data["status"].sum())
            assert np.allclose(
                [row["estimate"], row["se"]], [expected["estimate"], expected["se"]], atol=1e-8
            )
    assert len(study.analysis("death", "women").cohort.data) == overview.loc[("death", "women"), "n"]
    with pytest.raises(InputError, match="several endpoints"):
        _ = study.cohort
    with pytest.raises(InputError, match="protected together"):
        study.analysis("cad").write()


def test_a_sensitivity_analysis_adds_rows_and_no_folder(tmp_path):
    release = load_study(whole_study(tmp_path)).write()
    assert [each.folder for each in release.analyses] == [
        "endpoints/cad",
        None,
        None,
        "endpoints/death",
        None,
        None,
    ]
    assert [name for name in release.manifest["files"] if "audit" in name] == ["disclosure-audit.txt"]
    assert not release.unlisted_files()
    cad, overview = release.endpoints()["cad"], release.results["overview"]
    assert cad.manifest["title"] == "Coronary disease"
    assert cad.results["ladder_coefficients"].query("term == 'onset'")["hr"].item() == overview["hr"][0]
    assert "discrimination_models" not in cad.results
    assert not cad.facts.omitted
    exact = pd.read_csv(tmp_path / "study/private/results/overview.csv")
    assert np.allclose(overview["hr"], exact["hr"], rtol=1e-3)


def test_files_added_to_an_endpoint_join_the_whole_release(tmp_path):
    release = load_study(whole_study(tmp_path, sensitivity={})).write()
    with extend_release(release.folder / "endpoints/cad") as draft:
        (draft / "report.html").write_text("report")
    assert "endpoints/cad/report.html" in read_release(release.folder).manifest["files"]
    assert not load_study(whole_study(tmp_path, sensitivity={})).write().unlisted_files()


def test_an_analysis_that_the_data_cannot_support_is_left_out(tmp_path):
    nobody = {"nobody": {"filters": {"PC1": {"min": 50}}}, "few": {"filters": {"PC1": {"min": 2.8}}}}
    result = prsladder("run", whole_study(tmp_path, sensitivity=nobody), "--formats", "none")
    assert result.exit_code == 0
    assert "Left out: death, nobody. No person passes `filters`" in result.output
    release = read_release(tmp_path / "study")
    assert [bool(each.left_out) for each in release.analyses] == [False, True, True] * 2
    assert release.results["overview"]["analysis"].tolist() == ["main", "main"]
    assert "Left out: cad, nobody." in prsladder("check", tmp_path / "study.yml").output
    with pytest.raises(DataError, match="No person passes"):
        load_study(whole_study(tmp_path, filters={"PC1": {"min": 50}})).write()


@pytest.mark.slow
def test_a_rerun_computes_only_what_changed(tmp_path, computed):
    first = contents(load_study(whole_study(tmp_path)).write().folder)
    assert len(computed) == 6
    assert contents(load_study(whole_study(tmp_path)).write().folder) == first
    load_study(whole_study(tmp_path, labels={"onset": "Onset score"})).write()
    assert len(computed) == 6
    load_study(whole_study(tmp_path, DATA.assign(PC2=DATA["PC2"].round(1)))).write()
    assert computed[6:] == ["Coronary disease: adjusted", "death: adjusted"]
    saved = sorted((tmp_path / "study/private/cache").glob("analysis-*"))
    assert len(saved) == 6
    saved[0].write_bytes(saved[0].read_bytes()[:-9])
    load_study(tmp_path / "study.yml").write()
    assert len(computed) == 9


def test_a_warning_names_its_analyses(tmp_path):
    small = {"small": {"filters": {"PC1": {"min": 1.2}}}}
    with pytest.warns(PrsladderWarning, match=r"fewer than 10 events per coefficient.*\(cad, small"):
        _ = load_study(whole_study(tmp_path, sensitivity=small)).results


@pytest.mark.slow
def test_one_site_fits_and_validates_in_one_release(tmp_path):
    sites = {"a": {"data": "a.csv"}, "b": {"data": "b.csv", "sensitivity": {"external": {"model": "a"}}}}
    files = {"a.csv": simulated(3000), "b.csv": simulated(2000, seed=2)}
    path = write(tmp_path, files, cohort=SIMULATED, validation="none", endpoints=ENDPOINTS, sites=sites)
    assert prsladder("run", path, "--formats", "none").exit_code == 0
    a, b = read_release(tmp_path / "study/a"), read_release(tmp_path / "study/b")
    rows = b.results["overview"].query("endpoint == 'death'").set_index("analysis")
    assert rows["hr"].notna().tolist() == [True, False]
    external = b.nested(b.analyses[-1])
    assert (
        external.manifest["adaptations"]["model"]["sha256"]
        == a.manifest["files"]["endpoints/death/model.json"]
    )
    assert rows.loc["external", "delta_auc"] == external.results["discrimination_pairs"]["delta_auc"].item()


@pytest.mark.slow
def test_a_cluster_takes_whole_analyses_and_gives_the_same_release(tmp_path):
    distributed = pytest.importorskip("distributed")
    few = {"few": {"filters": {"PC1": {"min": 2.8}}}}
    endpoints = ENDPOINTS | {"all": {"parts": ["performance"], "validation": {"n_boot": 4}}}
    path = whole_study(tmp_path, endpoints=endpoints, sensitivity=few | {"women": SENSITIVITY["women"]})
    here = contents(load_study(path, out=tmp_path / "here").write().folder)
    local = {"n_workers": 1, "threads_per_worker": 2, "processes": False, "dashboard_address": None}
    with distributed.Client(**local) as client:
        assert contents(load_study(path, out=tmp_path / "there", client=client).write().folder) == here
        assert client.run(lambda dask_worker: dask_worker.state.executed_count).popitem()[1] >= 6


@pytest.mark.slow
def test_the_gain_in_the_overview_is_that_of_the_scores_beyond_a_block(tmp_path):
    keys = {"parts": ["performance"], "ladder": {"blocks": {"clinical": ["PC2"]}}, "sensitivity": {}}
    keys |= {"endpoints": {"cad": {}}, "disclosure": "off"}
    releases = [
        load_study(whole_study(tmp_path / site, simulated(1500, seed), **keys)).write()
        for seed, site in enumerate("ab")
    ]
    pair = "full == 'clinical+onset' and reduced == 'clinical' and horizon == 5"
    own = releases[0].endpoints()["cad"].results["discrimination_pairs"].query(pair)
    assert releases[0].results["overview"]["delta_auc"].item() == own["delta_auc"].item()
    pool_results(releases, tmp_path / "all")
    pooled = read_release(tmp_path / "all")
    gains = pooled.endpoints()["cad"].results["pooled_gains"].query(f"{pair} and measure == 'delta_auc'")
    assert pooled.results["pooled_overview"]["delta_auc"].item() == gains["value"].item()


@pytest.mark.slow
def test_a_horizon_beyond_the_follow_up_is_left_out_with_its_reason(tmp_path):
    path = quick_study(tmp_path, DATA, horizons=[5, 80], parts=["performance"])
    lines = prsladder("run", path, "--formats", "none").output.splitlines()
    assert [line for line in lines if line.startswith("Left out:") and "80" in line]
    assert read_release(tmp_path / "study").facts.horizons == [5]
