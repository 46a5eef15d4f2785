"""The studies in reports/, run as their comments say."""

import gzip
import runpy

import pytest

from prsladder import read_release
from tests.study.studies import REPORTS, contents, prsladder

pytestmark = pytest.mark.slow


def run(name, out):
    result = prsladder("run", REPORTS / name, "--out", out, "--formats", "none")
    assert result.exit_code == 0, result.output
    return result.output


def row(table, **keys):
    return table.set_index(list(keys)).sort_index().loc[[tuple(keys.values())]].squeeze()


def test_mgus2(tmp_path):
    assert "Persons: 1,360; Progression: 114; Death: 849" in run("mgus2.yml", tmp_path)
    found = row(read_release(tmp_path).results["ladder_coefficients"], model="mspike+hgb", term="mspike")
    assert [round(found[name], 2) for name in ("hr", "hr_lower", "hr_upper")] == [1.67, 1.39, 2.01]


def test_rotterdam_validated_on_gbsg(tmp_path):
    run("rotterdam.yml", tmp_path)
    developed, validated = (read_release(tmp_path / site) for site in ("rotterdam", "gbsg"))
    assert [release.results["cohort_counts"]["n"][0] for release in (developed, validated)] == [2982, 686]
    assert validated.manifest["kind"] == "external"
    assert validated.manifest["plan_hash"] == developed.manifest["plan_hash"]
    model = {"site": "rotterdam", "sha256": developed.manifest["files"]["model.json"]}
    assert validated.manifest["adaptations"]["model"] == model
    base, full = (
        row(validated.results["discrimination_models"], model=m, horizon=5) for m in ("base", "nodes+pgr")
    )
    assert full["evaluation"] == "external" and full["auc_lower"] > base["auc"]


def test_three_biobanks_from_development_to_pooling(tmp_path):
    run("biobanks.yml", tmp_path / "sites")
    releases = {folder.name: read_release(folder) for folder in (tmp_path / "sites").iterdir()}
    assert [releases[site].policy.name for site in ("ukb", "finngen", "aou")] == [
        "uk-biobank",
        "finngen",
        "all-of-us",
    ]
    adapted = releases["finngen-validation"].manifest["adaptations"]
    assert adapted["standardized_locally"] == ["onset", "progression"]
    assert adapted["held_at_development_means"] == ["PC1", "PC2"]

    folders = [release.folder for release in releases.values()]
    assert prsladder("pool", *folders, "--out", tmp_path / "pooled", "--formats", "none").exit_code == 0
    pooled = read_release(tmp_path / "pooled").results
    found = row(pooled["pooled_coefficients"], model="onset+progression", term="progression")
    assert found["n_sites"] == 3 and found["hr"] == pytest.approx(1.3, abs=0.06)
    keys = {"measure": "slope", "model": "onset+progression", "horizon": 10, "evaluation": "external"}
    slope = row(pooled["pooled_performance"], **keys)
    assert slope["n_sites"] == 2 and slope["value_fixed_lower"] < 1 < slope["value_fixed_upper"]


def test_the_script_makes_the_committed_biobanks(tmp_path):
    folder = REPORTS / "data/biobanks"
    runpy.run_path(str(folder / "simulate.py"))["write"](tmp_path)
    made = contents(tmp_path)
    assert len(made) == len(list(folder.rglob("*.gz")))
    for name, content in made.items():
        assert gzip.decompress(content) == gzip.decompress((folder / name).read_bytes())
