"""Release folders in, a pooled release folder out."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from math import nan
from os import PathLike
from pathlib import Path
from typing import Any

from prsladder import tables
from prsladder.arguments import flag, listed
from prsladder.disclosure.policy import OFF, Policy
from prsladder.errors import InputError
from prsladder.pool.combine import PooledResults, combine_sites
from prsladder.pool.overview import combine_overviews
from prsladder.pool.sites import Site
from prsladder.study.comparability import SiteAnalysis, require_comparable
from prsladder.study.plan.overrides import MAIN
from prsladder.study.release.folder import (
    MODEL,
    POOLED_KINDS,
    ListedAnalysis,
    Release,
    ReleaseContent,
    kind_of_release,
    read_release,
    write_release,
)
from prsladder.study.release.publishing import Renderer, publishing

SHARED = ["title", "authors", "time_unit", "labels", "seed"]
ROUNDED = "Some sites rounded their counts, so the totals of persons and events are approximate."
BySite = Mapping[str, Release]


def pool_results(
    releases: Any, out: str | PathLike[str] | None = None, *, same_outcome: bool = False
) -> PooledResults:
    """Meta-analysis of the release folders of two or more biobanks that ran the same plan.

    With `out`, the pooled release folder is also written there, ready for ``prsladder render``.
    `same_outcome` vouches that the sites studied one outcome, though they name it differently.
    """
    pooled, content = _pool(releases, flag("same_outcome", same_outcome))
    if out is not None:
        _write(content, Path(out), None)
    return pooled


def pool_releases(
    folders: Any, out: str | PathLike[str], render: Renderer | None = None, same_outcome: bool = False
) -> Release:
    """Pool, and return the release written to ``out/release``, to which `render` adds the reports."""
    return _write(_pool(folders, same_outcome)[1], Path(out), render)


def _pool(folders: Any, same_outcome: bool) -> tuple[PooledResults, ReleaseContent]:
    by_name = _read(folders)
    overviews = [name for name, release in by_name.items() if release.manifest["kind"] == "overview"]
    if len(overviews) == len(by_name):
        return _pool_overviews(by_name, same_outcome)
    if overviews:
        raise InputError(
            f"The site '{overviews[0]}' has several analyses, and another site has one. To pool one endpoint "
            f"with it, give that endpoint's folder, under {by_name[overviews[0]].folder / 'endpoints'}."
        )
    stated = {
        name: SiteAnalysis(*(release.manifest[key] for key in ("plan", "event_labels", "title")))
        for name, release in by_name.items()
    }
    require_comparable(stated, same_outcome)
    return _pool_analysis(by_name)


def _read(folders: Any) -> dict[str, Release]:
    releases = [read_release(folder) for folder in listed(folders)]
    if len(releases) < 2:
        raise InputError("Pooling needs the release folders of at least two sites.")
    by_name: dict[str, Release] = {}
    for release, name in zip(releases, _names(releases), strict=True):
        if release.manifest["kind"] in POOLED_KINDS:
            raise InputError(f"{release.folder} is itself pooled. Give the sites' own release folders.")
        if name in by_name:
            raise InputError(
                f"The site '{name}' is given twice, as {by_name[name].folder} and {release.folder}. "
                "Leave one of them out."
            )
        by_name[name] = release
    return by_name


def _names(releases: list[Release]) -> list[str]:
    """A release without a site takes the name of its nearest folder that no other release lies in."""
    # An endpoint's folder is named after the endpoint, so it goes by the release that holds it.
    paths = [next(filter(kind_of_release, each.folder.parents), each.folder) for each in releases]

    def folder_name(path: Path) -> str:
        taken = {part for other in paths if other != path for part in other.parts} | {"release"}
        return next((part for part in reversed(path.parts) if part not in taken), path.parent.name)

    return [
        release.manifest["site"] or folder_name(path) for release, path in zip(releases, paths, strict=True)
    ]


def _sources(by_name: BySite) -> dict[str, str]:
    """The model that each external site validated. Models are the same only if their files are."""
    models = {
        name: release.manifest["adaptations"]["model"]
        for name, release in by_name.items()
        if release.manifest["kind"] == "external"
    }
    labels = {model["sha256"]: model["site"] for model in models.values() if model["site"]}
    labels |= {
        release.manifest["files"][MODEL]: name
        for name, release in by_name.items()
        if release.manifest["kind"] == "study" and MODEL in release.manifest["files"]
    }

    def label(digest: str) -> str:
        site = labels.get(digest, "model")
        return site if list(labels.values()).count(site) == 1 else f"{site} {digest[:8]}"

    return {name: label(model["sha256"]) for name, model in models.items()}


def _pool_analysis(by_name: BySite) -> tuple[PooledResults, ReleaseContent]:
    """Pool the releases of one analysis."""
    sources = _sources(by_name)
    sites = [_site(name, release, sources.get(name, "")) for name, release in by_name.items()]
    manifests = [release.manifest for release in by_name.values()]
    plan = manifests[0]["plan"]
    two_stage = (plan["validation"] or {}).get("interval") == "two-stage"
    pooled = combine_sites(sites, plan["scores"], two_stage)
    manifest = _manifest("pooled", by_name, pooled.notes) | {
        "event_labels": {
            role: label for each in manifests[::-1] for role, label in (each["event_labels"] or {}).items()
        },
        "conditions": _definitions(by_name),
        "plan": plan,
        "plan_hash": manifests[0]["plan_hash"],
    }
    return pooled, ReleaseContent(manifest, pooled.tables)


def _definitions(by_name: BySite) -> list[dict[str, Any]]:
    """Each definition of a condition once, with the sites that used it."""
    rows: dict[str, dict[str, Any]] = {}
    for name, release in by_name.items():
        for row in release.manifest.get("conditions", []):
            rows.setdefault(repr(row), row | {"sites": []})["sites"].append(name)
    order = [row["condition"] for row in rows.values()]
    return sorted(rows.values(), key=lambda row: order.index(row["condition"]))


def _site(name: str, release: Release, source: str) -> Site:
    counts = release.results.get(tables.COHORT_COUNTS)
    n, n_events = (nan, nan) if counts is None else counts.set_index("group").loc["all", ["n", "n_events"]]
    return Site(
        name=name,
        kind=release.manifest["kind"],
        policy=release.policy.label,
        design=design.risks if (design := release.facts.design) else "",
        source=source,
        n=float(n),
        n_events=float(n_events),
        results=release.results,
        comparators=list(release.facts.comparators),
        is_earlier=release.facts.evaluation is not None and release.facts.censoring is None,
    )


def _pool_overviews(by_name: BySite, same_outcome: bool) -> tuple[PooledResults, ReleaseContent]:
    """Pool every analysis over the sites that have it, and in full each one that has a folder."""
    planned: dict[tuple[str, str], dict[str, ListedAnalysis]] = {}
    for name, release in by_name.items():
        for each in release.analyses:
            planned.setdefault((each.endpoint, each.analysis), {})[name] = each
    endpoints = list(dict.fromkeys(endpoint for endpoint, _ in planned))
    entries, in_full, nested = [], {}, {}
    for key in sorted(planned, key=lambda key: endpoints.index(key[0])):
        done = {name: each for name, each in planned[key].items() if not each.left_out}
        # A named endpoint is the same at every site. A plan with only `sensitivity` has just its title.
        stated = {
            name: SiteAnalysis(each.plan, each.event_labels, each.endpoint_label if key[0] == MAIN else None)
            for name, each in done.items()
        }
        require_comparable(stated, same_outcome, f" in the endpoint '{key[0]}', analysis '{key[1]}'")
        releases = {name: by_name[name].nested(each) for name, each in done.items() if each.folder}
        folder = next(
            (each.folder.relative_to(by_name[name].folder).as_posix() for name, each in releases.items()),
            None,
        )
        entries.append(replace(_listed(planned[key], done), folder=folder))
        if folder:
            in_full[key], nested[folder] = _pool_analysis(releases)
    if not any(sum(not each.left_out for each in by_site.values()) > 1 for by_site in planned.values()):
        raise InputError(
            "No two sites have an endpoint in common. Run every site from the same parameters file."
        )
    sites = [_site(name, release, "") for name, release in by_name.items()]
    pooled = combine_overviews(sites, [(each.endpoint, each.analysis) for each in entries], in_full)
    for name, release in by_name.items():
        own = {each.endpoint for each in release.analyses if not each.left_out}
        lacking = [each.endpoint_label for each in entries if each.is_main and each.endpoint not in own]
        pooled.notes.extend(f"The site {name} has no results for ‘{label}’." for label in lacking)
    manifest = _manifest("pooled_overview", by_name, pooled.notes) | {"analyses": list(map(asdict, entries))}
    return pooled, ReleaseContent(manifest, pooled.tables, nested=nested)


def _listed(planned: Mapping[str, ListedAnalysis], done: Mapping[str, ListedAnalysis]) -> ListedAnalysis:
    """The pooled overview's entry for an analysis. It is left out only if it was at every site."""
    reasons = [f"{name}: {each.left_out}" for name, each in planned.items() if each.left_out]
    return replace(
        next(iter((done or planned).values())),
        kind="pooled",
        left_out=None if done else " ".join(reasons),
        adaptations={},
        conditions=[],  # the codes differ by site
        warnings=[
            *(reasons if done else []),
            *(f"{name}: {text}" for name, each in done.items() for text in each.warnings),
        ],
    )


def _manifest(kind: str, by_name: BySite, notes: list[str]) -> dict[str, Any]:
    first = next(iter(by_name.values()))
    # The pooled tables repeat each site's numbers, so they can claim only the weakest protection.
    policies = [release.policy for release in by_name.values()]
    weakest = Policy("custom", "Each site's own policy", min(policy.min_count for policy in policies))
    return {key: first.manifest[key] for key in SHARED} | {
        "kind": kind,
        "site": None,
        "sites": list(by_name),
        "policy": (weakest if all(policy.enabled for policy in policies) else OFF).to_dict(),
        "notes": [*notes, *([ROUNDED] if any(map(_has_rounded_totals, by_name.values())) else [])],
        "reporting": {
            key: text
            for key, text in first.manifest["reporting"].items()
            if all(release.manifest["reporting"].get(key) == text for release in by_name.values())
        },
        "warnings": [
            f"{name}: {text}" for name, release in by_name.items() for text in release.manifest["warnings"]
        ],
    }


def _has_rounded_totals(release: Release) -> bool:
    totals = [release.results.get(name, ()) for name in (tables.COHORT_COUNTS, tables.OVERVIEW)]
    return release.policy.round_to > 1 or any("rounded" in table for table in totals)


def _write(content: ReleaseContent, out: Path, render: Renderer | None) -> Release:
    with publishing(out, render) as folder:
        write_release(folder, content.manifest, content.results, nested=content.nested)
    return read_release(out)
