"""What earlier releases have shown. Each output folder remembers its own, as a file per analysis in private/history."""

import gzip
import json
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from prsladder import tables
from prsladder.arguments import listed
from prsladder.disclosure.disclosed import Disclosed, Origin
from prsladder.disclosure.ledger import COHORT, EVENTS, PERSONS, CountId, Outcome
from prsladder.disclosure.note import cost_of_other_analyses
from prsladder.disclosure.policy import Policy
from prsladder.errors import InputError, warn
from prsladder.study.release import writing
from prsladder.study.release.folder import kind_of_release, read_release

HISTORY, ENDING = Path("private", "history"), ".json.gz"


@dataclass(frozen=True)
class History:
    """The output folders whose releases a run must give way to: its own, other `sites`' and the `named` ones."""

    out: Path
    sites: Sequence[Path] = ()
    named: Sequence[Path] = ()

    def read(self, forget: bool = False) -> list[Disclosed]:
        folders = {
            Origin.HISTORY: [] if forget else [self.out],
            Origin.NAMED: self.named,
            Origin.SITE: self.sites,
        }
        return [
            disclosed
            for origin, outs in folders.items()
            for out in outs
            if origin == Origin.HISTORY or out != self.out
            for disclosed in _disclosed_by(out, origin)
        ]

    def locked(self) -> AbstractContextManager[None]:
        """Sites that run at once must each see the other's record."""
        return writing.locked(self.out.parent / "history") if self.sites else nullcontext()

    def add(self, analyses: Iterable[Disclosed], earlier: Iterable[Disclosed]) -> None:
        """Before the release is put in place, so that no release is without its record.

        An `earlier` release of this folder that has no record gets one, as it is about to be replaced.
        """
        folder = self.out / HISTORY
        unrecorded = [each for each in earlier if each.origin == Origin.HISTORY and not each.sets]
        with writing.writing_to(folder):
            for disclosed in [*unrecorded, *analyses]:
                if disclosed.digest:  # with the policy off there is none, and nothing may leave
                    folder.mkdir(parents=True, exist_ok=True)
                    text = json.dumps(disclosed.to_json(), default=lambda number: number.item())
                    (folder / "draft").write_bytes(gzip.compress(text.encode(), 1, mtime=0))
                    (folder / "draft").replace(folder / (disclosed.digest + ENDING))

    def keep_only(self, analyses: Iterable[Disclosed]) -> None:
        kept = {disclosed.digest + ENDING for disclosed in analyses}
        for path in (self.out / HISTORY).glob(f"*{ENDING}"):
            if path.name not in kept:
                path.unlink()


def warn_of_costs(analyses: Sequence[Disclosed], policy: Policy) -> None:
    """Say what other releases have cost this one. What the plan's own analyses cost each other is in its report."""
    costs = {cost_of_other_analyses(each, policy): each.yielded_to for each in analyses}
    advice = " If no earlier release left the biobank, run again with --forget-earlier."
    for cost, origins in costs.items():
        if set(origins) - {Origin.PLAN}:
            warn(cost + advice if Origin.HISTORY in origins else cost)


def named_folders(disclosure: Any, beside: Path) -> list[Path]:
    """The output folders under `disclosure.earlier`. One that holds the folders of sites stands for them all."""
    folders = []
    for name in listed(disclosure.get("earlier") or []) if isinstance(disclosure, Mapping) else []:
        folder = (beside / Path(str(name)).expanduser()).resolve()
        if kind_of_release(folder) and (folder.parent / HISTORY).is_dir():
            folder = folder.parent
        found = [folder] if _has_releases(folder) else sorted(filter(_has_releases, folder.glob("*/")))
        if not found:
            raise InputError(
                f"`disclosure.earlier` names '{name}', which holds no release. "
                "Give the output folder of an earlier run, relative to the parameters file."
            )
        folders += found
    return folders


def _has_releases(out: Path) -> bool:
    return (out / HISTORY).is_dir() or bool(kind_of_release(out / "release") or kind_of_release(out))


def _disclosed_by(out: Path, origin: Origin) -> Iterator[Disclosed]:
    paths = sorted((out / HISTORY).glob(f"*{ENDING}"))
    for path in paths:
        try:
            yield Disclosed.from_json(json.loads(gzip.decompress(path.read_bytes())), origin)
        except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError) as error:
            raise InputError(
                f"The record of an earlier release, '{path}', cannot be read. Restore it. If no release of that "
                "folder has left the biobank, run its study with --forget-earlier."
            ) from error
    if not paths:
        yield from _from_its_tables(out, origin)


def _from_its_tables(out: Path, origin: Origin) -> Iterator[Disclosed]:
    """A release without a record, as from version 0.1. Only its totals and its events by each horizon are compared."""
    folder = next((each for each in (out / "release", out) if kind_of_release(each)), None)
    try:
        release = read_release(folder) if folder else None
    except InputError:
        if origin == Origin.NAMED:
            raise
        return  # a damaged release is about to be replaced, and running again is its remedy
    if release is None or not release.policy.enabled:
        return
    for each in [release, *release.endpoints().values()]:
        if tables.COHORT_COUNTS in each.results:
            totals = each.results[tables.COHORT_COUNTS].iloc[0]
            shown = {(COHORT, PERSONS): totals["n"], (COHORT, EVENTS): totals["n_events"]}
            for row in each.results.get(tables.HORIZON_SUPPORT, pd.DataFrame()).to_dict("records"):
                shown[COHORT, Outcome(EVENTS.kind, "follow-up", row["horizon"])] = row["n_events"]
            counts: dict[CountId, int] = {count: int(n) for count, n in shown.items() if pd.notna(n)}
            if each.policy.round_to == 1 and not totals.get("rounded"):
                digest = writing.file_hash(each.folder / "results" / f"{tables.COHORT_COUNTS}.csv")[:32]
                yield Disclosed(digest, counts, frozenset(counts), origin=origin)
