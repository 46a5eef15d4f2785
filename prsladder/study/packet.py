"""The packet for an output checker: the files that should leave and, for the checker alone, their counts."""

import datetime
import json
import math
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from prsladder import __version__, tables
from prsladder.disclosure.note import hidden_cells
from prsladder.disclosure.policy import Policy
from prsladder.errors import InputError, command, short
from prsladder.study.release import writing
from prsladder.study.release.folder import (
    AUDIT_NOTE,
    CHECKER,
    MODEL,
    POOLED_KINDS,
    Release,
    ReleaseContent,
    read_release,
    write_content,
)
from prsladder.study.release.publishing import require_outside_release
from prsladder.study.release.result_files import csv_text

# Neither a report nor a meta-analysis reads these.
NOT_NEEDED = {
    tables.COHORT_SCORES_BY_STATUS,
    tables.CUMULATIVE_RISK_OVERALL_CURVES,
    tables.CUMULATIVE_RISK_OVERALL_TIME_LOST,
    tables.THRESHOLDS_OPTIMISM,
    tables.NET_BENEFIT_OPTIMISM,
    tables.PREDICTIVENESS_OPTIMISM,
}
DESCRIPTIONS = {
    writing.MANIFEST: "The analysis plan, warnings without counts, and the hash of every file. It holds no count.",
    AUDIT_NOTE: "What was hidden, what was audited and what was not. Read it first.",
    MODEL: "The fitted models: coefficients, rounded means and knots, and coarse baseline hazards.",
}
SACRO_METADATA, ACRO_VERSION = "results.json", "1.1.0"  # acro reads only its own version's files


@dataclass(frozen=True)
class Packet:
    folder: Path
    n_files: int

    def lines(self) -> Iterator[str]:
        release = self.folder / "release"
        yield f"To be released, {self.n_files} files: {short(release)}"
        yield f"For the checker's eyes only, with exact counts: {short(self.folder / CHECKER)}"
        yield f"For SACRO Viewer: {short(self.folder / SACRO_METADATA)}"
        yield f"Outside, this rebuilds the reports: {command('render', Path('release'))} --out reports"


def write_packet(folder: str | PathLike[str], out: str | PathLike[str] | None = None) -> Packet:
    """`folder` is a run's output folder, or the release in it. The packet goes beside that release by default."""
    release = read_release(folder)
    if not release.policy.enabled:
        raise InputError(
            "This release was made with `disclosure: off`, so it must not leave. Set a policy, and run again."
        )
    sheets = _exact_sheets(release)
    out = (release.folder.parent / "packet" if out is None else Path(out).expanduser()).resolve()
    require_outside_release(out)
    if out.exists() and not (out / CHECKER / "files.csv").is_file() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"'{out}' exists already, and is not a packet. Choose another folder with --out.")
    with writing.writing_to(out):
        written = write_content(out / "release", _needed(release), release.policy.max_rows)
        names = [writing.MANIFEST, *written.manifest["files"]]
        whole = {
            part: file for each in _with_nested(written) for part, file in _whole_files(each, written).items()
        }
        sheets = {name: sheet[sheet["file"].isin(whole.values())] for name, sheet in sheets.items()}
        files = _files_sheet(written, names, whole, sheets.get("counts"))
        texts = {
            f"{CHECKER}/{name}.csv": csv_text(sheet) for name, sheet in {"files": files, **sheets}.items()
        }
        shutil.rmtree(out / "checksums", ignore_errors=True)
        writing.write_texts(out, texts | _for_sacro(written, files) | {f"{CHECKER}/.gitignore": "*\n"})
    return Packet(out, len(names))


def _exact_sheets(release: Release) -> dict[str, pd.DataFrame]:
    """Those that the run left in private/. A pooled release holds only numbers that were released before."""
    if release.manifest["kind"] in POOLED_KINDS:
        return {}
    private = release.folder.parent / "private"
    try:
        if json.loads((private / writing.MANIFEST).read_bytes())["release"] == release.results_hash:
            return {
                name: pd.read_csv(
                    private / CHECKER / f"{name}.csv", dtype={"row": str}, keep_default_na=False
                )
                for name in ("counts", "hidden-cells")
            }
    except (OSError, ValueError, LookupError):
        pass
    raise InputError(
        f"The exact counts behind '{release.folder}' are not in a folder `private` beside it. "
        "Make the packet inside the biobank, from the output folder of the last run, or run the study again."
    )


def _needed(release: Release) -> ReleaseContent:
    return ReleaseContent(
        manifest={key: value for key, value in release.manifest.items() if key not in ("files", "parts")},
        results={name: table for name, table in release.results.items() if name not in NOT_NEEDED},
        files={
            name: _vouched_text(release, name)
            for name in (AUDIT_NOTE, MODEL)
            if name in release.manifest["files"]
        },
        nested={each.folder: _needed(release.nested(each)) for each in release.analyses if each.folder},
    )


def _vouched_text(release: Release, name: str) -> str:
    if (
        not (release.folder / name).is_file()
        or writing.file_hash(release.folder / name) != release.manifest["files"][name]
    ):
        raise InputError(
            f"'{name}' in '{release.folder}' was changed after it was written. Run the study again."
        )
    return (release.folder / name).read_bytes().decode()


def _with_nested(release: Release) -> list[Release]:
    return [release, *(release.nested(each) for each in release.analyses if each.folder)]


def _whole_files(release: Release, top: Release) -> dict[str, str]:
    """For each results file, the file that holds its table when that is not split."""
    place = release.folder.relative_to(top.folder)
    return {
        (place / part).as_posix(): (place / "results" / f"{name}.csv").as_posix()
        for name in release.results
        for part in release.files_of(name)
    }


def _files_sheet(
    release: Release, names: list[str], whole: Mapping[str, str], counts: pd.DataFrame | None
) -> pd.DataFrame:
    lines: list[dict[str, Any]] = []
    for name in names:
        line: dict[str, Any] = {"file": name, "description": DESCRIPTIONS.get(Path(name).name)}
        if name in whole:
            table = pd.read_csv(release.folder / name, dtype=str, keep_default_na=False)
            line |= {
                "description": _described(tables.declared(Path(whole[name]).stem), table),
                "rows": len(table),
                "hidden_cells": hidden_cells(table),
            }
        if name in whole and counts is not None:
            behind = counts[
                (counts["file"] == whole[name]) & (counts["status"] != "hidden") & (counts["exact"] > 0)
            ]
            line["smallest_count_behind"] = behind["exact"].min() if len(behind) else math.nan
            of_cohort = counts[
                counts["file"] == (Path(name).parent / f"{tables.COHORT_COUNTS}.csv").as_posix()
            ]
            totals = of_cohort.set_index("count")["exact"]
            line |= {
                "persons": totals.get("all: persons", math.nan),
                "events": totals.get("all: events", math.nan),
            }
        lines.append(line)
    return pd.DataFrame(lines)


def _described(table: tables.ResultTable, frame: pd.DataFrame) -> str:
    keys = [key for key in table.keys if key in frame]
    labels = dict.fromkeys(column.label for column in table.columns if column.label and column.name in frame)
    per = f", a row per {', '.join(keys)}" if keys else ""
    return f"{table.replace('_', ' ').capitalize()}{per}: {'; '.join(labels)}."


def _for_sacro(release: Release, files: pd.DataFrame) -> dict[str, str]:
    """Metadata in the layout of the acro package, whose tests of tables are not run: each file is one to review."""
    now, texts = datetime.datetime.now().isoformat(), {}
    outputs: dict[str, Any] = {}
    for line in files.to_dict("records"):
        name, uid = f"release/{line['file']}", line["file"].replace("results/", "").replace("/", "-")
        hidden = line.get("hidden_cells", 0)
        outputs[uid] = {
            "uid": uid,
            "status": "review",
            "type": "custom",
            "properties": {},
            "files": [{"name": name, "sdc": {}}],
            "outcome": {},
            "command": "prsladder run",
            "summary": f"review; {hidden:.0f} cells hidden" if hidden > 0 else "review",
            "timestamp": now,
            "comments": [line["description"]],
            "exception": None,
            "fair": {},
        }
        texts[f"checksums/{name}.txt"] = writing.file_hash(release.folder / line["file"])
    metadata = {
        "version": ACRO_VERSION,
        "tool": {"name": "prsladder", "version": __version__},
        "results": outputs,
    }
    return texts | {
        SACRO_METADATA: writing.json_text(metadata),
        "config.json": _sacro_settings(release.policy),
    }


def _sacro_settings(policy: Policy) -> str:
    thresholds = dict.fromkeys(("safe_threshold", "survival_safe_threshold"), policy.min_count)
    return writing.json_text(thresholds | {"zeros_are_disclosive": policy.zeros == "hide"})
