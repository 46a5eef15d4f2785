"""The packet holds what a report needs, and tells the checker what lies behind it."""

import hashlib
import json
from pathlib import Path

import pandas as pd
import pytest
import yaml

from prsladder import load_study, simulate_prs_data
from prsladder.errors import InputError
from prsladder.study.packet import NOT_NEEDED, write_packet
from prsladder.study.release import read_release
from tests.disclosure.cohorts import plan_for

pytestmark = pytest.mark.filterwarnings("ignore::prsladder.PrsladderWarning")


def written(folder, **keys):
    data = simulate_prs_data(607, 3, {"onset": 1.3}).assign(
        town=["Zennor"] * 3 + ["Aton"] * 203 + ["Beeton"] * 401
    )
    data.to_csv(folder / "persons.csv", index=False)
    (folder / "s.yml").write_text(yaml.safe_dump(plan_for(data, subgroups=["town"], **keys)))
    return load_study(folder / "s.yml", jobs=1, progress=False).write()


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    keys = {
        "disclosure": {"max_rows": 40},
        "sensitivity": {"again": {"cohort": {"covariates": []}}},
        "horizons": [5],
    }
    release = written(tmp_path_factory.mktemp("packet"), **keys)
    return release, write_packet(release.folder.parent).folder


@pytest.mark.slow
def test_the_packet_reads_back_as_the_release_with_no_file_over_the_row_limit(packed):
    release, packet = packed
    (whole,), (copy,) = (read_release(each).endpoints().values() for each in (release.folder, packet))
    assert set(copy.results) == set(whole.results) - NOT_NEEDED
    for name, table in copy.results.items():
        pd.testing.assert_frame_equal(table, whole.results[name])
    assert copy.manifest["parts"]
    assert max(len(path.read_text().splitlines()) for path in packet.glob("release/**/*.csv")) == 40


@pytest.mark.slow
def test_the_checker_gets_each_file_the_exact_counts_and_a_reason_for_each_hidden_cell(packed):
    _, packet = packed
    files, counts, hidden = (
        pd.read_csv(packet / f"checker/{name}.csv") for name in ("files", "counts", "hidden-cells")
    )
    inside = {path.relative_to(packet / "release").as_posix() for path in packet.glob("release/**/*.*")}
    assert set(files["file"]) == inside
    assert files["description"].notna().all()
    assert files["smallest_count_behind"].min() >= 10
    rare = counts[counts["count"] == "town = (rare levels): persons"]
    assert set(zip(rare["exact"], rare["status"], strict=True)) == {(3, "hidden")}
    aton = hidden[hidden["row"].eq("variable=town, subgroup=Aton") & hidden["columns"].eq("n")]
    assert aton["reason"].tolist() == [
        "The count is 203. It is hidden to protect [town = (rare levels): persons] = 3."
    ]
    (endpoint,) = read_release(packet).endpoints().values()
    for name, table in endpoint.results.items():
        explained = (
            hidden.loc[hidden["file"].str.endswith(f"/{name}.csv"), "columns"].str.split(";").explode()
        )
        flagged = table["suppressed"][table["suppressed"] != ""].str.split(";").explode()
        assert (
            flagged.value_counts() <= explained.value_counts().reindex(flagged.value_counts().index)
        ).all()


@pytest.mark.slow
def test_sacro_metadata_lists_each_file_with_its_checksum(packed):
    _, packet = packed
    outputs = json.loads((packet / "results.json").read_text())["results"].values()
    names = [file["name"] for output in outputs for file in output["files"]]
    assert len(names) == len(list(packet.glob("release/**/*.*")))
    for name in names:
        assert (packet / f"checksums/{name}.txt").read_text() == hashlib.sha256(
            (packet / name).read_bytes()
        ).hexdigest()


@pytest.mark.slow
def test_a_packet_is_refused_for_unprotected_results_and_over_somebodys_files(packed, tmp_path):
    with pytest.raises(InputError, match="must not leave"):
        write_packet(written(tmp_path, disclosure="off", parts=["hazard_ratios"]).folder)
    with pytest.raises(InputError, match="is not a packet"):
        write_packet(packed[0].folder, tmp_path)
    with pytest.raises(InputError, match="not in a folder `private`"):
        write_packet(packed[1], tmp_path / "again")


def test_no_report_or_pooling_reads_a_table_that_the_packet_leaves_out():
    package = Path(__file__).parents[2] / "prsladder"
    source = "".join(
        path.read_text() for part in ("report", "pool") for path in (package / part).rglob("*.py")
    )
    assert not [table for table in NOT_NEEDED if table.upper() in source or table.pooled]


def test_a_stored_release_of_format_2_opens():
    release = read_release(Path(__file__).parent / "format-2")
    assert release.results["cohort_counts"]["group"].tolist() == ["all", "incident", "prevalent"]
    assert release.results["cohort_counts"]["n"].tolist() == [600, 400, 200]
