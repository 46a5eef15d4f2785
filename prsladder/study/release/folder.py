"""The release folder: protected results, and a manifest that vouches for every file."""

import hashlib
import json
import platform
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import metadata
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import pandas as pd

from prsladder import __version__
from prsladder.arguments import path
from prsladder.errors import InputError
from prsladder.results import Result, result
from prsladder.study.plan.overrides import MAIN
from prsladder.study.release.facts import Facts
from prsladder.study.release.result_files import column_types, csv_parts, read_result
from prsladder.study.release.writing import (
    MANIFEST,
    drafting,
    file_hash,
    files_in,
    finish_commit,
    write_manifest,
    write_texts,
)

if TYPE_CHECKING:
    from prsladder.disclosure.policy import Policy

# Version 2 can split a table into `parts`. A release with none is still written as version 1.
FORMAT_VERSION = 2
MODEL, AUDIT_NOTE = "model.json", "disclosure-audit.txt"
CHECKER = "checker"  # the folder, never in a release, of what only the output checker may see
POOLED_KINDS, OVERVIEW_KINDS = ("pooled", "pooled_overview"), ("overview", "pooled_overview")
MOST_PARTS = 100_000
LIBRARIES = ("numpy", "scipy", "pandas", "numba", "lifelines", "matplotlib", "great-tables")
REMEDY = "Copy the whole folder again, or run the study again."


@dataclass(frozen=True)
class ListedAnalysis:
    """An analysis in the manifest of an overview. `left_out` is the reason, if the data could not support it."""

    endpoint: str
    analysis: str
    endpoint_label: str
    label: str
    folder: str | None
    left_out: str | None
    plan: dict[str, Any]
    filters: list[str] = field(default_factory=list)
    kind: str = "study"
    event_labels: dict[str, str] = field(default_factory=dict)
    adaptations: dict[str, Any] = field(default_factory=dict)
    conditions: list[dict[str, Any]] = field(default_factory=list)  # their definitions, a row per table
    warnings: list[str] = field(default_factory=list)

    @property
    def is_main(self) -> bool:
        return self.analysis == MAIN


@result
class Release(Result):
    """A release folder as read from disk. `results` has one protected table per file of `results/`."""

    folder: Path
    manifest: dict[str, Any]
    results: dict[str, pd.DataFrame]

    @property
    def policy(self) -> "Policy":
        return _policy(self.manifest)

    @cached_property
    def facts(self) -> Facts:
        try:
            return Facts.from_json(self.manifest.get("facts") or {})
        except ValueError as error:
            raise InputError(f"{MANIFEST} in '{self.folder}' has damaged facts. {REMEDY}") from error

    @cached_property
    def analyses(self) -> list[ListedAnalysis]:
        """Those of an overview, also the ones that were left out."""
        try:
            return [ListedAnalysis(**entry) for entry in self.manifest.get("analyses", [])]
        except TypeError as error:
            raise InputError(f"{MANIFEST} in '{self.folder}' has damaged analyses. {REMEDY}") from error

    def nested(self, analysis: ListedAnalysis) -> "Release":
        """The release of one of an overview's analyses that has a `folder`."""
        folder = (self.folder / (analysis.folder or "")).resolve()
        if self.folder not in folder.parents:
            raise InputError(f"{MANIFEST} in '{self.folder}' names a folder outside the release. {REMEDY}")
        return read_release(folder)

    def endpoints(self) -> dict[str, "Release"]:
        """The release of each endpoint's main analysis."""
        return {each.endpoint: self.nested(each) for each in self.analyses if each.is_main and each.folder}

    @property
    def results_hash(self) -> str:
        """Of all the results files, which rendering leaves as they are."""
        hashes = [
            digest for name, digest in self.manifest["files"].items() if Path(name).match("results/*.csv")
        ]
        return hashlib.sha256(" ".join(sorted(hashes)).encode()).hexdigest()

    def files_of(self, table: str) -> list[str]:
        return _files_of(table, self.manifest)

    def unlisted_files(self) -> list[str]:
        """Files in the folder that the manifest does not vouch for."""
        return [name for name in files_in(self.folder) if name not in {MANIFEST, *self.manifest["files"]}]

    def _blocks(self) -> Iterator[str]:
        yield f"Release ({self.manifest['kind']}) in {self.folder}, with {len(self.results)} tables"


@dataclass(frozen=True)
class ReleaseContent:
    """What is to be written. `nested` has the releases of single analyses, by their folders inside an overview's."""

    manifest: Mapping[str, Any]
    results: Mapping[str, pd.DataFrame]
    files: Mapping[str, str] = field(default_factory=dict)
    nested: Mapping[str, "ReleaseContent"] = field(default_factory=dict)


class _Manifest(dict[str, Any]):
    """Each reader needs other keys, so one that was edited out is reported when it is asked for."""

    folder: Path

    def __missing__(self, key: str) -> NoReturn:
        raise InputError(f"{MANIFEST} in '{self.folder}' is damaged: it lacks '{key}'. {REMEDY}")


def read_release(folder: str | PathLike[str]) -> Release:
    """Read a release folder, or the output folder that holds one. Changed results are refused."""
    folder = locate_release(folder)
    manifest = read_manifest(folder)
    tables = {name: _files_of(name, manifest) for name in manifest["tables"]}
    for name in [*chain(*tables.values()), *([MODEL] if MODEL in manifest["files"] else [])]:
        if not (folder / name).is_file():
            raise InputError(f"The release in '{folder}' lacks '{name}'. {REMEDY}")
        if file_hash(folder / name) != manifest["files"].get(name):
            raise InputError(f"'{name}' in '{folder}' was changed after it was written. {REMEDY}")
    try:
        results = {
            name: read_result([folder / file for file in files], manifest["tables"][name])
            for name, files in tables.items()
        }
    except (ValueError, AttributeError) as error:
        raise InputError(f"{MANIFEST} in '{folder}' does not describe its results. {REMEDY}") from error
    return Release(folder, manifest, results)


def _files_of(table: str, manifest: Mapping[str, Any]) -> list[str]:
    parts = manifest.get("parts")
    n_parts = parts.get(table) if isinstance(parts, dict) else None
    further = range(2, min(n_parts, MOST_PARTS) + 1) if isinstance(n_parts, int) else ()
    return [f"results/{table}.csv", *(f"results/{table}.{number}.csv" for number in further)]


def read_manifest(folder: Path) -> dict[str, Any]:
    damaged = InputError(f"{MANIFEST} in '{folder}' is damaged. {REMEDY}")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except OSError as error:
        raise InputError(
            f"'{folder}' is not a release folder: its {MANIFEST} cannot be read ({error.strerror}). "
            "Give the `release` folder that `prsladder run` wrote."
        ) from error
    except (ValueError, RecursionError) as error:
        raise damaged from error
    if not isinstance(manifest, dict) or not isinstance(manifest.get("format_version"), int):
        raise damaged
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"The release in '{folder}' is from a later prsladder. Upgrade prsladder to read it."
        )
    needed = {"kind": str, "policy": dict, "tables": dict, "files": dict}
    if not all(isinstance(manifest.get(key), kind) for key, kind in needed.items()):
        raise damaged
    manifest = _Manifest(manifest)
    manifest.folder = folder
    return manifest


def write_release(
    folder: str | PathLike[str],
    manifest: Mapping[str, Any],
    results: Mapping[str, pd.DataFrame],
    files: Mapping[str, str] | None = None,
    nested: Mapping[str, ReleaseContent] | None = None,
) -> Release:
    """Replace the release in `folder` with protected `results`, further text `files` and `nested` releases."""
    return write_content(Path(folder), ReleaseContent(manifest, results, files or {}, nested or {}))


def write_content(folder: Path, content: ReleaseContent, max_rows: int | None = None) -> Release:
    """With `max_rows`, which counts the header, a longer table is split over several files."""
    with drafting(folder.resolve()) as draft:
        _write(draft, content, max_rows)
    return read_release(folder)


def _write(draft: Path, content: ReleaseContent, max_rows: int | None) -> None:
    for name, inner in content.nested.items():
        _write(draft / name, inner, max_rows)
    parts: dict[str, int] = {}
    for name, frame in content.results.items():
        pieces = csv_parts(frame, max_rows)
        parts |= {name: len(pieces)} if len(pieces) > 1 else {}
        write_texts(draft, dict(zip(_files_of(name, {"parts": parts}), pieces, strict=True)))
    write_texts(draft, content.files)
    types = content.manifest.get("tables", {})  # a copy keeps those of its original, and its versions
    manifest = {
        "format_version": 1,
        **content.manifest,
        "versions": content.manifest.get("versions") or _versions(),
        "tables": {name: types.get(name) or column_types(frame) for name, frame in content.results.items()},
        **({"format_version": FORMAT_VERSION, "parts": parts} if parts else {}),
    }
    _seal(draft, manifest, {})


@cache
def _versions() -> dict[str, str]:
    own = {"prsladder": __version__, "python": platform.python_version()}
    return own | {name: metadata.version(name) for name in LIBRARIES}


@contextmanager
def extend_release(folder: str | PathLike[str]) -> Iterator[Path]:
    """An empty folder whose files join the release when the block ends well.

    The manifest of an overview vouches for all that is added to it, inside its endpoints' folders too.
    """
    inner = locate_release(folder)
    read_manifest(inner)  # nothing is made beside a folder that holds no release
    folder = next((outer for outer in inner.parents if kind_of_release(outer) in OVERVIEW_KINDS), inner)
    with drafting(folder) as draft:
        manifest = read_manifest(folder)
        (draft / inner.relative_to(folder)).mkdir(parents=True, exist_ok=True)
        yield draft / inner.relative_to(folder)
        _seal(
            draft, manifest, {name: h for name, h in manifest["files"].items() if (folder / name).is_file()}
        )


def kind_of_release(folder: Path) -> str | None:
    """None if the folder holds no release."""
    try:
        return read_manifest(folder)["kind"]
    except InputError:
        return None


def copy_release(source: Path, folder: Path) -> None:
    """Replace the release in `folder` with the one in `source`."""
    with drafting(folder.resolve()) as draft:
        for name in files_in(source):  # copytree would bury a full disk's error in a list
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / name, draft / name)


def locate_release(given: str | PathLike[str] | Release) -> Path:
    folder = (given.folder if isinstance(given, Release) else path("folder", given)).resolve()
    if (folder / "release").is_dir() and not (folder / MANIFEST).exists():
        folder = (folder / "release").resolve()
    if folder.name:
        finish_commit(folder)
    return folder


def _policy(manifest: Mapping[str, Any]) -> "Policy":
    from prsladder.disclosure.policy import policy_from_dict

    return policy_from_dict(manifest["policy"])


def _seal(draft: Path, manifest: Mapping[str, Any], kept: Mapping[str, str]) -> None:
    """Drop the file types that the policy bars, and write the manifest with every file's hash."""
    policy = _policy(manifest)
    for name in files_in(draft):
        # The results and the model are the release itself, whatever else a policy bars.
        essential = Path(name).name in (MODEL, MANIFEST) or Path(name).match("results/*.csv")
        if not essential and not policy.allows(name):
            (draft / name).unlink()
    write_manifest(draft, manifest, kept)
