"""Find Quarto, or install conda-forge's build into the user's cache, and run it."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from jupyter_core.utils import run_sync
from platformdirs import user_cache_path

from prsladder.errors import InputError, PrsladderError
from prsladder.locks import file_lock
from prsladder.report.conda_mirror import CHANNEL, channel_address

SETTING = "PRSLADDER_QUARTO"
OLDEST = (1, 9)  # the first whose Typst places PDF figures
SERIES = "1.9"
SOLVE_SECONDS = 60  # a firewall that drops packets would otherwise hold the run for many minutes
LOG_LINES = 15


class RenderError(PrsladderError):
    """The reports could not be made. The results are not affected."""


@dataclass(frozen=True)
class Quarto:
    program: Path
    environment: dict[str, str] = field(default_factory=dict)

    def variables(self) -> dict[str, str]:
        """The whole environment in which this Quarto runs, with this interpreter for its kernels."""
        own = {"QUARTO_PYTHON": sys.executable, "NO_COLOR": "1"}
        own["QUARTO_DENO_V8_OPTIONS"] = "--min-semi-space-size=64"  # fewer garbage collections
        if os.environ.get("LC_ALL") in ("C", "POSIX"):  # pandoc could then open no path with an accent
            own["LC_ALL"] = "C.UTF-8"
        return os.environ | self.environment | own

    def run(self, *arguments: str, folder: Path | None = None) -> str:
        done = subprocess.run(
            [self.program, *arguments],
            cwd=folder,
            env=self.variables(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode:
            log = "\n".join(done.stdout.strip().splitlines()[-LOG_LINES:])
            raise RenderError(f"`quarto {' '.join(arguments)}` failed:\n{log}")
        return done.stdout

    def is_recent(self) -> bool:
        try:
            version = re.search(r"^(\d+)\.(\d+)", self.run("--version"), re.MULTILINE)
        except (OSError, RenderError):
            return False
        return version is not None and (int(version[1]), int(version[2])) >= OLDEST


def find_quarto(announce: Callable[[str], None]) -> Quarto:
    """The Quarto that the setting names, else one on PATH, else the cached one, installed if need be."""
    if named := os.environ.get(SETTING):
        quarto = Quarto(Path(shutil.which(named) or named).absolute())
        if not quarto.is_recent():
            raise InputError(
                f"{SETTING} names '{named}', which is not a working Quarto {SERIES} or later. "
                "Point it at the quarto program, or unset it."
            )
        return quarto
    # An environment that is not activated has its programs beside the interpreter.
    for path in (None, str(Path(sys.executable).parent)):
        found = shutil.which("quarto", path=path)
        if found and (quarto := Quarto(Path(found).absolute())).is_recent():
            return quarto
    return _cached(user_cache_path("prsladder") / f"quarto-{SERIES}", announce)


def _cached(prefix: Path, announce: Callable[[str], None]) -> Quarto:
    # conda packages record their prefix, so the folder cannot be built aside and moved. It counts as
    # installed only once the marker, written last, is there.
    marker = prefix / "installed"
    if marker.exists():
        return _conda_build(prefix)
    source = CHANNEL
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with file_lock(Path(f"{prefix}.lock"), "Waiting for another command that is installing Quarto."):
            if not marker.exists():
                channel = channel_address()
                if host := urlsplit(channel).hostname:  # the rest of an address may hold a password
                    source = f"the mirror of {CHANNEL} at {host}"
                announce(f"Quarto {SERIES} was not found. Installing it from {source} into {prefix}, once.")
                try:
                    shutil.rmtree(prefix, ignore_errors=True)
                    run_sync(_install)(prefix, channel)  # unlike asyncio.run, this works inside a notebook
                    _conda_build(prefix).run("--version")
                    marker.touch()
                finally:
                    if not marker.exists():
                        shutil.rmtree(prefix, ignore_errors=True)
    except Exception as error:  # rattler's errors share no base class
        cause = str(error).strip().partition("\n")[0] or "no answer from the network"
        raise RenderError(
            f"Quarto {SERIES} or later was not found, and could not be installed from {source} ({cause}). "
            f"Install Quarto and put it on PATH, or name it in {SETTING}."
        ) from error
    return _conda_build(prefix)


async def _install(prefix: Path, channel: str) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    downloads = prefix / "downloads"
    solving = solve(
        [channel],
        [f"quarto {SERIES}.*"],
        gateway=Gateway(cache_dir=downloads),
        virtual_packages=VirtualPackage.detect(),
    )
    records = await asyncio.wait_for(solving, SOLVE_SECONDS)
    await install(records, target_prefix=prefix, cache_dir=downloads, show_progress=False)
    shutil.rmtree(downloads, ignore_errors=True)


def _conda_build(prefix: Path) -> Quarto:
    """conda-forge ships Quarto's tools as separate packages, and Quarto finds them by these variables."""
    windows = sys.platform == "win32"
    root = prefix / "Library" if windows else prefix
    path = os.pathsep.join(map(str, [root / "bin", prefix / "bin", prefix / "Scripts"]))
    tools = {"DENO": "deno", "PANDOC": "pandoc", "TYPST": "typst", "DART_SASS": "sass", "ESBUILD": "esbuild"}
    environment = {f"QUARTO_{name}": shutil.which(tool, path=path) or tool for name, tool in tools.items()}
    environment["QUARTO_SHARE_PATH"] = str(root / "share" / "quarto")
    environment["QUARTO_CONDA_PREFIX"] = str(root)
    for library in (root / "lib").glob("*deno_dom*"):
        environment["QUARTO_DENO_DOM"] = str(library)
    return Quarto(root / "bin" / ("quarto.cmd" if windows else "quarto"), environment)
