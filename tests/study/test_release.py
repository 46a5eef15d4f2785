import errno
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from prsladder import InputError, PrsladderError, PrsladderWarning
from prsladder.disclosure.policy import resolve_policy
from prsladder.study.release.folder import extend_release, read_release, write_release
from prsladder.study.release.writing import file_hash
from tests.study.studies import contents

TEXTS = ["018", "no", "NA", "=1+1", "'quoted", "-1", "@a", 'a,\n"b"', " +x", "é", None]
TABLE = pd.DataFrame(
    {
        "level": pd.Series(TEXTS, dtype=object),
        "n": np.arange(11),
        "n_events": [np.nan, *range(10)],
        "estimate": np.random.default_rng(1).normal(size=11),
        "supported": True,
        "suppressed": pd.Series(["n_events", *[""] * 10], dtype=object),
    }
)


def write(folder, name="first", policy=None):
    manifest = {"kind": "study", "title": name, "policy": resolve_policy(policy).to_dict()}
    return write_release(folder, manifest, {name: TABLE, "both": TABLE[: len(name)]}, {"model.json": name})


@pytest.fixture
def release(tmp_path):
    return write(tmp_path / "release").folder


def assert_whole(folder):
    files = read_release(folder).manifest["files"]
    assert files == {name: file_hash(folder / name) for name in contents(folder) if name != "manifest.json"}


def test_tables_come_back_unchanged_and_hold_no_formula(release):
    pd.testing.assert_frame_equal(read_release(release.parent).results["first"], TABLE, check_exact=True)
    cells = pd.read_csv(release / "results/first.csv", dtype=str, keep_default_na=False)
    assert cells["level"].tolist()[:7] == ["018", "no", "NA", "'=1+1", "''quoted", "-1", "'@a"]
    assert cells["n_events"].tolist()[:2] == ["", "0"]


def test_a_new_release_replaces_the_old_one_but_nobody_s_own_files(release):
    with extend_release(release) as draft:
        (draft / "figures").mkdir()
        for name in ("figures/a.png", "report.html", "report.docx"):
            (draft / name).write_text("ours")
    assert_whole(release)
    (release / "results/notes.txt").write_text("mine")
    (release / "report.docx").write_text("edited by me")
    with pytest.warns(PrsladderWarning, match="'report.docx' was not as prsladder wrote it"):
        write(release, "second")
    names = {"manifest.json", "model.json", "results/both.csv", "results/second.csv", "results/notes.txt"}
    assert set(contents(release)) == names
    assert list(contents(release.with_name("release-kept")).values()) == [b"edited by me"]


def test_another_program_s_manifest_is_kept(tmp_path):
    (tmp_path / "release").mkdir()
    (tmp_path / "release/manifest.json").write_text('{"name": "my app"}')
    with pytest.warns(PrsladderWarning):
        write(tmp_path / "release")
    assert list(contents(tmp_path / "release-kept").values()) == [b'{"name": "my app"}']


def test_a_manifest_cannot_have_a_file_outside_deleted(release):
    outside = release.with_name("precious.txt")
    outside.write_text("mine")
    manifest = json.loads((release / "manifest.json").read_text())
    manifest["files"]["../precious.txt"] = file_hash(outside)
    (release / "manifest.json").write_text(json.dumps(manifest))
    write(release, "second")
    assert outside.read_text() == "mine"


def test_the_policy_s_file_types_are_obeyed(tmp_path):
    release = write(tmp_path / "release", policy="opensafely").folder
    with extend_release(release) as draft:
        (draft / "report.html").write_text("barred")
        (draft / "figure.png").write_text("allowed")
    assert [path.name for path in release.glob("[fr]*.*")] == ["figure.png"]


def test_a_failed_extension_changes_nothing(release):
    before = contents(release)
    with pytest.raises(KeyboardInterrupt), extend_release(release) as draft:
        (draft / "report.html").write_text("half")
        raise KeyboardInterrupt
    assert contents(release) == before
    assert not draft.exists()


def test_a_full_disk_leaves_the_earlier_release(release, monkeypatch):
    before, write_bytes = contents(release), Path.write_bytes

    def fills_up(path, content):
        if path.name == "manifest.json":
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_bytes(path, content)

    monkeypatch.setattr(Path, "write_bytes", fills_up)
    with pytest.raises(PrsladderError, match=r"No space left on device.*Free some space"):
        write(release, "second")
    assert contents(release) == before


@pytest.mark.parametrize("part", ["", "results"])
def test_a_write_protected_release_stays_whole_and_readable(release, monkeypatch, part):
    before, access = contents(release.parent), os.access
    # Modes do not bind root, who runs the tests in a container.
    monkeypatch.setattr(os, "access", lambda path, mode: path != release / part and access(path, mode))
    with pytest.raises(InputError, match="Permission denied"):
        write(release, "second")
    assert read_release(release).manifest["title"] == "first"
    assert contents(release.parent) == before


def test_a_key_that_was_edited_out_is_named(release):
    with pytest.raises(InputError, match="damaged: it lacks 'plan'"):
        read_release(release).manifest["plan"]


@pytest.mark.parametrize("moves", range(4))
def test_a_commit_cut_short_is_finished_by_the_next_reader(release, monkeypatch, moves):
    left, replace = iter(range(moves)), Path.replace

    def killed(path, target):
        if next(left, None) is None:
            raise SystemExit
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Path, "replace", killed)
        write(release, "second")
    assert read_release(release).manifest["title"] == "second"
    assert_whole(release)


@pytest.mark.filterwarnings("ignore:Waiting")
def test_writers_at_once_do_not_collide(release):
    def add(name):
        with extend_release(release) as draft:
            (draft / name).write_text(name)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(add, "abcd"))
    assert set("abcd") < set(contents(release))
    assert_whole(release)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: shutil.rmtree(folder), "is not a release folder"),
        (lambda folder: (folder / "results/first.csv").unlink(), "lacks 'results/first.csv'"),
        (lambda folder: (folder / "results/first.csv").write_text("n\n1\n"), "was changed"),
        (lambda folder: (folder / "model.json").write_text("{}"), "was changed"),
        (lambda folder: (folder / "manifest.json").write_text('{"format_ver'), "is damaged"),
        (lambda folder: (folder / "manifest.json").write_text('{"format_version": 1}'), "is damaged"),
        (lambda folder: (folder / "manifest.json").write_text('{"format_version": 99}'), "later prsladder"),
    ],
)
def test_a_damaged_release_is_refused(release, damage, message):
    damage(release)
    with pytest.raises(InputError, match=message):
        read_release(release)
