"""Comparators and recalibration from the parameters file, through the release, the report and pooling."""

import numpy as np
import pandas as pd
import pytest
import yaml

import prsladder as prs
from prsladder.report.composition import compose
from prsladder.report.exhibits import FigureExhibit, TableExhibit
from prsladder.study.release.folder import read_release

CLINIC = {"clinic": {"risk": "published", "horizon": 5, "percent": True}}


def patients(seed, rate, n=1500):
    """Everyone is followed past the horizon, so that each measure is a plain mean."""
    random = np.random.default_rng(seed)
    score, other, age = *random.normal(size=(2, n)), random.uniform(40, 70, n)
    time, end = random.exponential(1 / (rate * np.exp(0.5 * score + 0.4 * other))), random.uniform(6, 9, n)
    columns = {"id": np.arange(n) + seed * n, "status": (time < end) * 1, "prs": score, "age_dx": age}
    return pd.DataFrame(columns).assign(
        age_exit=age + np.minimum(time, end), published=-100 * np.expm1(-0.2 * np.exp(0.4 * other))
    )


def run(folder, data, **keys):
    cohort = {"id": "id", "status": "status", "age_at_diagnosis": "age_dx", "age_at_exit": "age_exit"}
    sites = keys.pop("sites", {})
    for site, persons in data.items():
        persons.to_csv(folder / f"{site}.csv", index=False)
    plan = {
        "cohort": cohort | {"scores": ["prs"]},
        "horizons": [5],
        "thresholds": [0.2],
        "parts": ["hazard_ratios", "performance"],
        "validation": {"n_boot": 10},
        "sites": {site: {"data": f"{site}.csv"} | sites.get(site, {}) for site in data},
    }
    (folder / "study.yml").write_text(yaml.safe_dump(plan | keys))
    return {site: prs.load_study(folder / "study.yml", site, jobs=1).write() for site in data}


def exhibits(release):
    contents = (content for section in compose(release).values() for content in section)
    return {each.id: each for each in contents if isinstance(each, TableExhibit | FigureExhibit)}


def auc(persons):
    case = (persons["status"] == 1) & (persons["age_exit"] - persons["age_dx"] <= 5)
    return (persons["published"].rank()[case].mean() - (case.sum() + 1) / 2) / (~case).sum()


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    """At b three persons lack the published risk, and at c a fifth."""
    data = {"a": patients(1, 0.03), "b": patients(2, 0.07), "c": patients(3, 0.07)}
    data["b"].loc[:2, "published"] = data["c"].loc[:299, "published"] = np.nan
    own = {"b": {"model": "a", "recalibrate": "slope"}, "c": {"model": "b"}}
    return data, run(tmp_path_factory.mktemp("sites"), data, comparators=CLINIC, sites=own)


@pytest.mark.slow
def test_a_comparator_is_evaluated_as_it_stands_on_those_who_have_it(sites):
    for site in "ac":
        persons, results = sites[0][site].dropna(), sites[1][site].results
        (row,) = results["discrimination_models"].query("model == 'clinic'").itertuples()
        assert (row.auc, row.n, row.evaluation) == (
            pytest.approx(auc(persons), abs=1e-5),
            len(persons),
            "external",
        )
        mean = results["calibration_models"].query("model == 'clinic'")["expected_risk"].item()
        assert mean == pytest.approx(persons["published"].mean() / 100, rel=1e-3)
        assert results["cohort_counts"]["n"][0] == 1500
    results = sites[1]["a"].results
    aucs = results["discrimination_models"].set_index("model")["auc"]
    gain = results["discrimination_pairs"].query("full == 'prs' and reduced == 'clinic'")["delta_auc"].item()
    assert gain == pytest.approx(aucs["prs"] - aucs["clinic"], abs=1e-4)


@pytest.mark.slow
def test_the_few_persons_without_a_published_risk_cannot_be_counted(sites):
    for name, table in sites[1]["b"].results.items():
        assert not table.filter(["n", "n_removed"]).isin([1497, 3]).any(axis=None), name
    assert sites[1]["b"].results["discrimination_models"].query("model == 'clinic'")["auc"].notna().all()


@pytest.mark.slow
def test_the_recalibrated_model_fits_its_own_site_and_the_next(sites):
    def ratio(site, table):
        return sites[1][site].results[table].query("model == 'prs'").squeeze()

    after = ratio("b", "recalibrated_calibration")
    assert ratio("b", "calibration_models")["oe_risk_ratio"] > 1.7
    assert (after["oe_risk_ratio"], after["evaluation"]) == (pytest.approx(1, abs=0.03), "optimism-corrected")
    assert ratio("c", "calibration_models")["oe_risk_ratio"] == pytest.approx(1, abs=0.15)
    came, passed_on = (prs.load_export(sites[1][site].folder / "model.json").full_model for site in "ab")
    assert passed_on.beta == pytest.approx(came.beta * ratio("b", "recalibration_slopes")["slope"], rel=1e-5)


@pytest.mark.slow
def test_the_reports_show_them_only_where_asked_and_pooling_takes_every_site(sites, tmp_path):
    own = {site: exhibits(release) for site, release in sites[1].items()}
    assert {"comparator-1", "comparator-1-differences", "comparator-1-net-benefit"} <= set(own["a"])
    assert [site for site in own if "recalibration" in own[site]] == ["b"]
    own["b"]["recalibration"].draw()
    own["a"]["comparator-1-calibration"].draw()
    pooled = prs.pool_results([release.folder for release in sites[1].values()], tmp_path)
    assert pooled.performance.query("model == 'clinic' and measure == 'auc'")["sites"].tolist() == ["a; b; c"]
    assert {"comparators", "recalibration"} <= set(exhibits(read_release(tmp_path)))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"comparators": {"clinic": {"risk": "published", "horizon": 5}}}, "percent: true"),
        ({"comparators": {"clinic": {"risk": "prs", "horizon": 5}}}, "cannot be risks"),
        ({"comparators": {"clinic": {"risk": "published", "horizon": 3}}}, "add that time to `horizons`"),
        ({"comparators": {"prs": CLINIC["clinic"]}}, "rename it"),
        ({"recalibrate": "slope"}, "without a `model`"),
    ],
)
def test_faults_are_named(tmp_path, keys, message):
    with pytest.raises(prs.PrsladderError, match=message):
        run(tmp_path, {"a": patients(1, 0.03, n=200)}, **keys)
