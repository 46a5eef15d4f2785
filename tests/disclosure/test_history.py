"""What an output folder remembers of its releases, through the commands."""

import json
import shutil

import pandas as pd
import pytest
import yaml
from click.testing import CliRunner

from prsladder import simulate_prs_data
from prsladder.cli import main
from prsladder.study.plan.shared import content_hash
from prsladder.study.release import read_release
from tests.disclosure.cohorts import plan_for

pytestmark = pytest.mark.slow
DATA = simulate_prs_data(607, 3, {"onset": 1.3})


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(name, data, *options, status=0, **keys):
    data.to_csv("persons.csv", index=False)
    with open(f"{name}.yml", "w") as file:  # noqa: PTH123
        yaml.safe_dump(plan_for(data, parts=["hazard_ratios"], **keys), file, sort_keys=False)
    done = CliRunner().invoke(main, ["run", f"{name}.yml", "--formats", "none", "--jobs", "1", *options])
    assert done.exit_code == status, done.output
    return " ".join(done.output.split())


def persons(out):
    return read_release(out).results["cohort_counts"]["n"][0]


def test_a_rerun_after_withdrawals_is_rounded_and_says_why_until_the_earlier_one_is_forgotten(tmp_path):
    assert "--forget-earlier" not in run("s", DATA)
    said = run("s", DATA[3:])
    assert persons("s") == 610
    assert "Persons: about 610" in said
    assert "run again with --forget-earlier" in said
    assert not list(tmp_path.glob("s/release/**/*.gz"))
    run("s", DATA[3:], "--forget-earlier")
    assert persons("s") == 604
    assert "The analyst stated" in (tmp_path / "s/release/disclosure-audit.txt").read_text()
    run("s", DATA[3:])
    assert persons("s") == 604


def test_earlier_names_other_folders_with_or_without_their_records(tmp_path):
    run("old", DATA)
    shutil.copytree("old/release", "exported")
    for name in ("old", "old/release", "exported"):
        run("new", DATA[3:], "--forget-earlier", disclosure={"earlier": name})
        assert persons("new") == 610
    assert "exported" not in (tmp_path / "new/release/manifest.json").read_text()
    assert "names 'lost', which holds no release" in run(
        "new", DATA, status=2, disclosure={"earlier": ["lost"]}
    )


def test_a_release_without_a_record_still_counts_after_it_is_replaced():
    run("s", DATA)
    shutil.rmtree("s/private")
    for gone in (3, 4):
        run("s", DATA[gone:])
        assert persons("s") == 610


def test_a_damaged_record_stops_the_run(tmp_path):
    run("s", DATA)
    next(tmp_path.glob("s/private/history/*.gz")).write_bytes(b"\x1f\x8b")
    assert "cannot be read" in run("s", DATA[3:], status=2)
    assert persons("s") == 607


def test_sites_that_read_the_same_file_give_way_to_each_other_and_are_forgotten_together():
    sites = {"all": {}, "most": {"filters": {"IID": {"exclude": DATA["IID"][5:8].tolist()}}}}
    run("s", DATA, sites=sites)
    assert (persons("s/all"), persons("s/most")) == (607, 610)
    run("s", DATA[1:], "--forget-earlier", sites=sites)
    assert (persons("s/all"), persons("s/most")) == (606, 610)


def test_the_hash_of_the_mapping_cannot_be_searched_for_an_id(tmp_path):
    run("s", DATA, filters={"IID": {"exclude": [DATA["IID"][7]]}})
    mapping = json.loads((tmp_path / "s/private/manifest.json").read_text())["mapping"]
    assert read_release("s").manifest["mapping_hash"] != content_hash(mapping)
    assert DATA["IID"][7] in str(mapping)
    assert pd.read_csv("s/release/results/cohort_counts.csv")["n"][0] == 606
