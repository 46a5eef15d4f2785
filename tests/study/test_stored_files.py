"""Users keep their parameters files and releases. When a test here fails, mend the reader, not `format-1/`."""

import re
import shutil
from datetime import date
from pathlib import Path

import numpy as np
import pytest

from prsladder import InputError, load_study, pool_results, read_release
from prsladder.report.composition import compose
from prsladder.study.plan.parameters_file import read_parameters
from tests.study.studies import simulated

STORED = Path(__file__).with_name("format-1")
pytestmark = pytest.mark.filterwarnings("ignore::prsladder.PrsladderWarning")


@pytest.fixture
def study(tmp_path):
    simulated(800, seed=2).to_csv(tmp_path / "data.csv", index=False)
    shutil.copytree(STORED / "first", tmp_path / "study/first/release")
    return shutil.copy(STORED / "study.yml", tmp_path)


def onset(table):
    return table.set_index(["model", "term"]).loc["onset", "onset"]


def test_a_stored_parameters_file_keeps_its_meaning():
    parameters = read_parameters(STORED / "study.yml", "by_dates")
    book, records, _, components = parameters.data
    assert (book.date_origin, components.first_year) == (date(1899, 12, 30), 1925)
    assert (records.filters["code"].include, parameters.filters["consent"].exclude) == (["018"], ["no"])
    assert (parameters.cohort.status, parameters.cohort.dates.end) == (None, ["p191", "2022-10-31"])


def test_a_stored_release_is_read_and_reported():
    release = read_release(STORED / "first")
    row = onset(release.results["ladder_coefficients"])
    assert (row["estimate"], row["se"]) == (0.0480501, 0.0581029)
    assert (release.policy.min_count, release.policy.round_to) == (10, 5)
    text = " ".join(
        block for blocks in compose(release).values() for block in blocks if isinstance(block, str)
    )
    assert re.search(r"1\.05\s\(.*0\.94\sto\s1\.18\)", text)


@pytest.mark.slow
def test_a_stored_release_is_pooled_with_one_of_today(study):
    releases = [read_release(STORED / "first"), load_study(study, "second", jobs=1).write()]
    rows = [onset(release.results["ladder_coefficients"]) for release in releases]
    results = pool_results([release.folder for release in releases])
    assert any(note.startswith("An earlier prsladder made the release of first.") for note in results.notes)
    assert set(results.performance.query("measure == 'uno_c'")["left_out"]) == {"first (not estimated)"}
    pooled = onset(results.coefficients)
    expected = np.average([row["estimate"] for row in rows], weights=[row["se"] ** -2 for row in rows])
    assert pooled["fixed_estimate"] == pytest.approx(expected, abs=1e-6)


def test_a_stored_release_s_model_is_validated(study):
    model = load_study(study, "validating").inputs.export.models["onset"]
    assert model.coefficients["onset"] == pytest.approx(0.0480501, abs=1e-7)


def test_a_release_stands_for_its_folder():
    release = read_release(STORED / "first")
    with pytest.raises(InputError, match="given twice"):
        pool_results([release, release.folder])
    with pytest.raises(InputError, match="must be a path"):
        read_release(3)


def test_a_stored_overview_opens_with_its_endpoint():
    release = read_release(STORED / "overview")
    assert [each.analysis for each in release.analyses] == ["main", "women", "adjusted"]
    own = onset(release.endpoints()["cad"].results["ladder_coefficients"])
    assert release.results["overview"]["hr"][0] == own["hr"]
    assert compose(release)["summary"]
