"""Pooling plans of several endpoints and analyses, where the sites do not all have the same ones."""

import numpy as np
import pandas as pd
import pytest

from prsladder import InputError, load_study, pool_results, read_release
from tests.study.studies import quick_study, simulated

pytestmark = pytest.mark.slow
KEYS = ["endpoint", "analysis", "term"]
ENDPOINTS = {
    "death": {"cohort": {"status_codes": {"censored": 0, "event": 2, "competing": 1}}},
    "cad": {"cohort": {"event_labels": {"event": "CAD"}}},
}
SENSITIVITY = {"women": {"filters": {"sex": "Female"}, "cohort": {"covariates": ["PC1"]}}}


def run(folder, seed, **keys):
    folder.mkdir()
    plan = {"endpoints": ENDPOINTS, "sensitivity": SENSITIVITY, "parts": "hazard_ratios"} | keys
    return load_study(quick_study(folder, simulated(1200, seed), **plan)).write()


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    root, with_gains = (
        tmp_path_factory.mktemp("sites"),
        {"parts": ["performance"], "validation": {"n_boot": 10}},
    )
    cad = {"cad": ENDPOINTS["cad"] | with_gains}
    return [
        run(root / "north", 1, endpoints=cad),
        run(root / "south", 2, endpoints=ENDPOINTS | cad),
        run(root / "west", 3, endpoints=ENDPOINTS | cad),
    ]


def test_every_analysis_is_pooled_over_the_sites_that_have_it(sites, tmp_path):
    pooled = pool_results(sites, tmp_path / "all")
    rows = pd.concat(site.results["overview"] for site in sites)
    expected = rows.groupby(KEYS)[["estimate", "se"]].apply(
        lambda x: np.average(x.estimate, weights=x.se**-2)
    )
    table = pooled.overview.set_index(KEYS)
    assert table["fixed_estimate"].to_dict() == pytest.approx(expected.to_dict())
    assert table["n"].to_dict() == rows.groupby(KEYS)["n"].sum().to_dict()
    assert pooled.overview[["endpoint", "analysis", "left_out"]].drop_duplicates().to_numpy().tolist() == [
        ["cad", "main", ""],
        ["cad", "women", ""],
        ["death", "main", "north (not estimated)"],
        ["death", "women", "north (not estimated)"],
    ]
    assert pooled.notes == ["The site north has no results for ‘death’."]

    release = read_release(tmp_path / "all")
    assert release.manifest["kind"] == "pooled_overview"
    assert {name: each.manifest["sites"] for name, each in release.endpoints().items()} == {
        "cad": ["north", "south", "west"],
        "death": ["south", "west"],
    }
    alone = pool_results([site.endpoints()["cad"] for site in sites])
    pd.testing.assert_frame_equal(pooled.analyses["cad", "main"].performance, alone.performance)
    gains = alone.gains.query("measure == 'delta_auc' and reduced == 'base'").set_index(["full", "horizon"])
    for (_, analysis, _), row in table.loc[["cad"]].iterrows():
        if analysis == "main":
            gain = gains.loc[sites[0].endpoints()["cad"].facts.full_model, row["horizon"]]
            assert (row["delta_auc"], row["delta_auc_lower"]) == (gain["value"], gain["value_lower"])
    assert table.loc["death", "delta_auc"].isna().all()


def test_what_cannot_be_pooled_is_refused(sites, tmp_path):
    north, south, _ = sites
    with pytest.raises(InputError, match=r"give that endpoint's folder"):
        pool_results([north, south.endpoints()["cad"]])
    with pytest.raises(InputError, match=r"different outcomes: the title is 'cad' against 'death'"):
        pool_results([north.endpoints()["cad"], south.endpoints()["death"]])
    with pytest.raises(InputError, match="No two sites have an endpoint in common"):
        pool_results([north, run(tmp_path / "east", 4, endpoints={"death": ENDPOINTS["death"]})])
    other = {"women": SENSITIVITY["women"] | {"cohort": {"covariates": ["PC2"]}}}
    with pytest.raises(
        InputError, match=r"different plans in the endpoint 'death', analysis 'women': `covariates`"
    ):
        pool_results(
            [south, run(tmp_path / "far", 4, endpoints={"death": ENDPOINTS["death"]}, sensitivity=other)]
        )
