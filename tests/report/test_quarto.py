"""Finding and installing Quarto, with stand-ins for the program and for the download."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from prsladder import InputError
from prsladder.report import quarto as module
from prsladder.report.conda_mirror import channel_address
from prsladder.report.quarto import SETTING, RenderError, find_quarto
from prsladder.report.render import render

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")


def stand_in(folder, version):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "quarto").write_text(f"#!/bin/sh\necho {version}\n")
    (folder / "quarto").chmod(0o755)
    return folder / "quarto"


@pytest.fixture
def installs(tmp_path, monkeypatch):
    """A machine without Quarto. The list gets each prefix that is installed into."""
    prefixes = []

    async def install(prefix, channel):
        prefixes.append(prefix)
        time.sleep(0.2)
        stand_in(prefix / "bin", "1.9.38")

    monkeypatch.delenv(SETTING, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    monkeypatch.setattr(module, "user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.setattr(module, "_install", install)
    return prefixes


def test_a_recent_quarto_on_the_path_is_used_and_the_setting_comes_first(installs, tmp_path, monkeypatch):
    on_path = stand_in(tmp_path / "bin", "1.10.2")
    assert find_quarto(pytest.fail).program == on_path
    monkeypatch.setenv(SETTING, str(stand_in(tmp_path / "other", "2.0.0")))
    assert find_quarto(pytest.fail).program == tmp_path / "other" / "quarto"
    assert installs == []


def test_a_wrong_setting_is_an_error_and_no_reason_to_download(installs, tmp_path, monkeypatch):
    monkeypatch.setenv(SETTING, str(tmp_path / "gone"))
    with pytest.raises(InputError, match=SETTING):
        find_quarto(pytest.fail)
    assert installs == []


def test_an_old_quarto_is_passed_over_and_several_runs_install_once(installs, tmp_path):
    stand_in(tmp_path / "bin", "1.4.550")
    said = []
    with ThreadPoolExecutor(3) as threads:
        found = list(threads.map(find_quarto, [said.append] * 3))
    assert len(installs) == len(said) == 1 and "conda-forge" in said[0]
    assert {quarto.program for quarto in found} == {installs[0] / "bin" / "quarto"}


def test_what_a_killed_install_left_is_replaced(installs, tmp_path):
    stand_in(tmp_path / "cache" / "quarto-1.9" / "bin", "half")
    assert find_quarto(print).is_recent() and len(installs) == 1


def test_with_no_quarto_and_no_network_nothing_is_left_and_the_results_stay(installs, copy, monkeypatch):
    async def offline(prefix, channel):
        installs.append(stand_in(prefix / "bin", "half").parents[1])
        raise OSError("no route")

    monkeypatch.setattr(module, "_install", offline)
    before = sorted(copy.rglob("*"))
    with pytest.raises(RenderError, match=rf"conda-forge \(no route\).*{SETTING}"):
        render(copy)
    assert not installs[0].exists() and sorted(copy.rglob("*")) == before


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("CONDA", "MAMBA", "PIXI", "XDG_CONFIG"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize(
    "condarc",
    [
        "channel_alias: https://mirror.example/conda/",
        "custom_channels: {conda-forge: 'https://mirror.example/conda'}",
        "channels: [bioconda, 'https://mirror.example/conda/conda-forge']",
        "mirrored_channels: {conda-forge: ['https://mirror.example/conda/conda-forge']}",
        "custom_multichannels: {conda-forge: ['https://${MIRROR}/conda/conda-forge']}",
    ],
)
def test_the_users_conda_mirror_is_found(home, condarc, monkeypatch):
    monkeypatch.setenv("MIRROR", "mirror.example")
    (home / ".condarc").write_text(condarc)
    assert channel_address() == "https://mirror.example/conda/conda-forge"


def test_the_install_uses_the_mirror_and_never_prints_its_password(home, installs, monkeypatch):
    async def install(prefix, channel):
        installs.append(channel)
        stand_in(prefix / "bin", "1.9.38")

    monkeypatch.setattr(module, "_install", install)
    (home / ".condarc").write_text("channel_alias: https://overridden.example")
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", "https://me:secret@mirror.example")
    said = []
    find_quarto(said.append)
    assert installs == ["https://me:secret@mirror.example/conda-forge"]
    assert "mirror.example" in said[0] and "secret" not in said[0]
