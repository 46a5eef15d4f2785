import errno
import json
import os
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

from prsladder import PrsladderError, load_study, read_release
from prsladder.commands.console import exit_on_fault
from prsladder.errors import warn
from prsladder.report.quarto import SETTING
from prsladder.study import pipeline
from prsladder.study.plan.parameters_file import read_parameters
from prsladder.study.release import writing
from prsladder.study.release.folder import extend_release
from tests.study.studies import REPORTS, SIMULATED, contents, prsladder, quick_study, simulated

COMMAND = [sys.executable, "-c", "from prsladder.cli import main; main()"]


def run(path, *more):
    return prsladder("run", path, "--formats", "none", "--jobs", 1, *more)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A run in a folder with a space and an accent, with three persons excluded."""
    data = simulated().assign(IID=lambda frame: "PLANTED" + frame["IID"])
    data.loc[:1, "onset_score"] = None
    data.loc[2, "age_at_exit"] = data.loc[2, "age_at_diagnosis"]
    path = quick_study(tmp_path_factory.mktemp("étude 1"), data)
    return path, run(path)


def test_help_loads_no_heavy_library():
    script = "import sys, prsladder.cli; print({'numpy', 'pandas', 'pydantic', 'yaml'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


def test_ids_and_paths_stay_in_private(finished):
    path, result = finished
    assert result.exit_code == 0, result.output
    assert "Persons: 597" in result.output and "Warning:" in result.output
    release, private = (contents(path.parent / "study" / name) for name in ("release", "private"))
    assert {"manifest.json", "model.json", "disclosure-audit.txt", "results/ladder_table.csv"} < set(release)
    for text in [result.output.encode(), *release.values()]:
        assert b"PLANTED" not in text
    for text in release.values():
        assert b"tude 1" not in text and b"data.csv" not in text
    assert private["excluded.csv"].count(b"PLANTED") == 3
    assert b"PLANTED" in private["log.txt"]
    assert read_release(path.parent / "study").manifest["warnings"]


def test_python_and_the_command_write_the_same_release(finished, tmp_path):
    path, _ = finished
    with pytest.warns(match="tied ages"):
        study = load_study(path, out=tmp_path, jobs=1)
    assert study.results["cohort_counts"]["n"][0] == 597
    assert not any(tmp_path.iterdir())
    assert contents(study.write().folder) == contents(path.parent / "study/release")


def test_check_shows_protected_counts_and_writes_nothing(finished, tmp_path):
    result = prsladder("check", finished[0], "--out", tmp_path / "out")
    lines = [line.split() for line in result.output.splitlines()]
    assert result.exit_code == 0 and not (tmp_path / "out").exists()
    assert ["onset", "hidden"] in lines and any(line[:2] == ["all", "597"] for line in lines)
    assert "genotyping" in result.output and "PLANTED" not in result.output


def changed(**columns):
    return {"data": simulated().assign(**columns)}


FAULTS = {
    "missing file": ({"sites": {"a": {"data": "dta.csv"}}}, "does not exist. Did you mean 'data.csv'"),
    "missing column": ({"cohort": SIMULATED | {"covariates": "sexe"}}, "Did you mean 'sex'"),
    "unknown key": ({"threshold": 0.1}, "unknown key 'threshold'"),
    "code with no role": (
        {"cohort": SIMULATED | {"status_codes": {"censored": 0, "event": 1}}},
        "no role: '2'",
    ),
    "unknown policy": ({"disclosure": "all-of-uk"}, "all-of-us"),
    "no events": (changed(exit_status=0), "event"),
    "constant score": (changed(onset_score=1), "zero standard deviation"),
    "collinear scores": (
        changed(twin=lambda frame: 2 * frame["onset_score"])
        | {"cohort": SIMULATED | {"scores": ["onset_score", "twin"]}},
        "twin",
    ),
    "separated covariate": (changed(sex=lambda frame: frame["exit_status"] == 1), "separates persons"),
    "model not made": ({"sites": {"a": {"model": "b"}, "b": {}}}, "Run that site first"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_user_s_fault_gets_one_message_and_no_output(fault, tmp_path):
    keys, message = FAULTS[fault]
    result = run(quick_study(tmp_path, **keys), *(["--site", "a"] if "sites" in keys else []))
    assert result.exit_code == 2
    assert result.output.count("Error: ") == 1 and message in result.output
    assert {name for name in contents(tmp_path) if not name.endswith("errors.txt")} == {
        "data.csv",
        "study.yml",
    }


def test_details_of_an_error_go_to_private(tmp_path):
    data = simulated()
    data.loc[:1, "IID"] = "PLANTED"
    result = run(quick_study(tmp_path, data))
    assert result.exit_code == 2 and "duplicate id" in result.output and "PLANTED" not in result.output
    assert "PLANTED" in (tmp_path / "study/private/errors.txt").read_text()


def test_warnings_that_differ_only_in_private_are_printed_once(capsys):
    with exit_on_fault():
        warn("3.1 events per term.", public="Few events.")
        warn("2.8 events per term.", public="Few events.")
    assert capsys.readouterr().err == "Warning: Few events.\n"


def test_a_crash_shows_no_value(tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "load_analyses", lambda *given: {}["PLANTED".lower()])
    result = run(quick_study(tmp_path))
    assert result.exit_code == 1 and "KeyError" in result.output and "planted" not in result.output
    assert "planted" in (tmp_path / "study/private/errors.txt").read_text()


def test_no_supported_horizon_still_gives_hazard_ratios(tmp_path):
    result = run(quick_study(tmp_path, horizons=[80]))
    release = read_release(tmp_path / "study")
    assert result.exit_code == 0 and release.facts["unsupported_horizons"] == [80]
    assert "Left out: " in result.output
    assert "ladder_coefficients" in release.results and "discrimination_models" not in release.results


def test_a_folder_that_cannot_be_written(finished, tmp_path):
    (tmp_path / "file").write_text("mine")
    result = run(finished[0], "--out", tmp_path / "file/out")
    assert result.exit_code == 2 and "Choose a folder that you can write to" in result.output
    assert contents(tmp_path) == {"file": b"mine"}


def test_a_file_in_place_of_a_folder_is_refused_before_the_work(finished, tmp_path):
    (tmp_path / "release").write_text("mine")
    results = [
        run(finished[0], "--out", tmp_path),
        prsladder("render", finished[0].parent / "study", "--formats", "none", "--out", tmp_path / "release"),
    ]
    for result in results:
        assert result.exit_code == 2 and "release' (Not a directory). Choose" in result.output
    assert contents(tmp_path) == {"release": b"mine"}


@pytest.mark.slow
def test_a_report_that_the_run_did_not_write_is_flagged(finished, tmp_path):
    (tmp_path / "release").mkdir()
    (tmp_path / "release/report.html").write_text("of an earlier run, whose manifest is lost")
    output = run(finished[0], "--out", tmp_path).output
    assert "also holds report.html, which this run neither wrote nor checked" in output
    assert "Report:" not in output and (tmp_path / "release/report.html").exists()


def test_a_full_disk_under_the_console_s_own_file(monkeypatch):
    def full(content):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(writing, "json_text", full)
    result = prsladder("schema")
    assert (result.exit_code, result.output) == (1, "Error: No space left on device. Free some space.\n")


@pytest.mark.slow
def test_nothing_is_written_into_or_over_a_site_s_release(finished, tmp_path):
    out = finished[0].parent / "study"
    before = contents(out)
    assert "Choose an output folder outside it" in run(finished[0], "--out", out / "release/more").output
    other = quick_study(tmp_path / "b", simulated(seed=2))
    assert run(other).exit_code == 0
    result = prsladder("pool", out, other.parent / "study", "--out", out, "--formats", "none")
    assert result.exit_code == 2 and "holds a site's own release" in result.output
    assert contents(out) == before


@pytest.mark.slow
def test_a_failed_render_leaves_the_results_and_the_earlier_release(tmp_path):
    def fails(folder):
        raise PrsladderError("No Quarto.")

    def renders(folder):
        with extend_release(folder) as draft:
            (draft / "report.html").write_text("report")

    out = tmp_path / "study"
    first, second = (load_study(quick_study(tmp_path, title=title), jobs=1) for title in ("first", "second"))
    with pytest.raises(PrsladderError):
        first.write(fails)
    assert read_release(out).manifest["title"] == "first"
    earlier = contents(first.write(renders).folder)
    with pytest.raises(PrsladderError, match=r"prsladder render .*release-unrendered"):
        second.write(fails)
    assert contents(out / "release") == earlier
    assert read_release(out / "release-unrendered").manifest["title"] == "second"
    (out / "private/notes.txt").write_text("mine")
    assert second.write(renders).manifest["title"] == "second"
    assert sorted(path.name for path in out.glob("[!.]*")) == ["private", "release"]
    assert (out / "private/notes.txt").read_text() == "mine"


@pytest.mark.slow
def test_one_site_s_failure_does_not_stop_the_rest(tmp_path):
    sites = {"waits": {"model": "broken"}, "broken": {"data": "gone.csv"}, "sound": None}
    result = run(quick_study(tmp_path, sites=sites))
    assert result.exit_code == 2 and "2 of 3 sites failed: broken, waits" in result.output
    assert [path.name for path in (tmp_path / "study").iterdir()] == ["sound"]
    assert read_release(tmp_path / "study/sound").manifest["site"] == "sound"


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
def test_a_stopped_run_resumes_to_the_same_release(tmp_path):
    path = quick_study(tmp_path, validation={"n_boot": 400})
    assert run(path, "--out", tmp_path / "straight").exit_code == 0
    cache = tmp_path / "study/private/cache"
    process = subprocess.Popen(
        [*COMMAND, "run", path, "--formats", "none", "--jobs", "1"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while process.poll() is None and not (cache.exists() and any(cache.rglob("*.*"))):
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    assert b"Stopped" in process.communicate()[1] and process.returncode == 130
    assert not (tmp_path / "study/release").exists()
    expected = contents(tmp_path / "straight/release")
    assert run(path).exit_code == 0 and contents(tmp_path / "study/release") == expected
    for name, content in contents(cache).items():
        (cache / name).write_bytes(content[: len(content) // 2])
    assert run(path).exit_code == 0 and contents(tmp_path / "study/release") == expected


def test_init_writes_a_file_that_passes_check(tmp_path):
    data = simulated()
    data.drop(columns=["PC1", "PC2"]).to_csv(tmp_path / "my data.csv", sep=";", decimal=",", index=False)
    data[["IID", "PC1"]].rename(columns={"IID": "eid"}).to_parquet(tmp_path / "pcs.parquet")
    arguments = [
        "init",
        tmp_path / "my data.csv",
        tmp_path / "pcs.parquet",
        "--out",
        tmp_path / "a/study.yml",
    ]
    assert prsladder(*arguments).exit_code == 0
    cohort = load_study(tmp_path / "a/study.yml").cohort
    assert cohort.rules.score_names == ["onset_score", "progression_score", "outcome_score"]
    assert (cohort.covariates, cohort.has_competing) == (["sex", "birth_year", "PC1"], True)
    assert json.loads((tmp_path / "a/prsladder.schema.json").read_text()) == json.loads(
        prsladder("schema").output
    )
    (tmp_path / "a/study.yml").write_text("mine")
    assert prsladder(*arguments).exit_code == 2 and (tmp_path / "a/study.yml").read_text() == "mine"


def test_init_leaves_empty_what_it_cannot_guess(tmp_path):
    site = REPORTS / "data/biobanks/ukb"
    path = tmp_path / "study.yml"
    assert (
        prsladder("init", site / "participants.csv.gz", site / "scores.sscore.gz", "--out", path).exit_code
        == 0
    )
    assert "`cohort.dates.diagnosis` is required" in prsladder("check", path).output
    text = path.read_text()
    for key, value in {"diagnosis": "p130708", "event": "p131298", "end": "2022-01-01"}.items():
        text = text.replace(f"    {key}:", f"    {key}: {value}")
    path.write_text(text)
    assert read_parameters(path).cohort.dates.birth.month == "p52"
    assert prsladder("check", path).exit_code == 0


@pytest.mark.slow
def test_the_demo_recovers_its_truth_and_replaces_nobody_s_file(tmp_path):
    assert prsladder("demo", "--out", tmp_path, "--formats", "none").exit_code == 0
    table = pd.read_csv(tmp_path / "release/results/ladder_coefficients.csv").set_index(["model", "term"])
    for term, truth in {"onset": 1.1, "progression": 1.3}.items():
        assert (
            table.loc["onset+progression", term]["hr_lower"]
            < truth
            < table.loc["onset+progression", term]["hr_upper"]
        )
    (tmp_path / "study.yml").write_text("mine")
    assert prsladder("demo", "--out", tmp_path, "--formats", "none").exit_code == 2
    assert (tmp_path / "study.yml").read_text() == "mine"


@pytest.mark.slow
def test_without_quarto_the_results_are_written_and_the_message_says_what_next(tmp_path, monkeypatch):
    monkeypatch.setenv(SETTING, str(tmp_path / "no-quarto"))
    result = prsladder("run", quick_study(tmp_path), "--formats", "html")
    assert result.exit_code != 0 and "Traceback" not in result.output
    assert f"prsladder render {tmp_path / 'study/release'}" in result.output
    assert "ladder_table" in read_release(tmp_path / "study").results
