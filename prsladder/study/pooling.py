"""Release folders in, a pooled release folder out."""

from os import PathLike
from pathlib import Path
from typing import Any

from prsladder.arguments import listed
from prsladder.disclosure.policy import OFF, Policy
from prsladder.errors import InputError
from prsladder.pool.combine import PooledResults, combine_sites
from prsladder.pool.sites import Site
from prsladder.study.plan.shared import plan_differences
from prsladder.study.release.folder import MODEL, Release, read_release, write_release
from prsladder.study.release.publishing import Renderer, publishing

SHARED = ["title", "authors", "time_unit", "labels", "event_labels", "plan", "plan_hash", "seed"]


def pool_results(releases: Any, out: str | PathLike[str] | None = None) -> PooledResults:
    """Meta-analysis of the release folders of two or more biobanks that ran the same plan.

    With `out`, the pooled release folder is also written there, ready for ``prsladder render``.
    """
    by_name = _read(releases)
    pooled = _combine(by_name)
    if out is not None:
        _write(by_name, pooled, Path(out), None)
    return pooled


def pool_releases(folders: Any, out: str | PathLike[str], render: Renderer | None = None) -> Release:
    """Pool, and return the release written to ``out/release``, to which `render` adds the reports."""
    by_name = _read(folders)
    return _write(by_name, _combine(by_name), Path(out), render)


def _read(folders: Any) -> dict[str, Release]:
    releases = [read_release(folder) for folder in listed(folders)]
    if len(releases) < 2:
        raise InputError("Pooling needs the release folders of at least two sites.")
    by_name: dict[str, Release] = {}
    for release, name in zip(releases, _names(releases), strict=True):
        if release.manifest["kind"] == "pooled":
            raise InputError(f"{release.folder} is itself pooled. Give the sites' own release folders.")
        if name in by_name:
            raise InputError(
                f"The site '{name}' is given twice, as {by_name[name].folder} and {release.folder}. "
                "Leave one of them out."
            )
        by_name[name] = release
    (first, reference), *others = by_name.items()
    for name, release in others:
        if differences := plan_differences(reference.manifest["plan"], release.manifest["plan"]):
            raise InputError(
                f"The sites '{first}' and '{name}' ran different plans: {'; '.join(differences)}. "
                "Run every site from the same parameters file."
            )
    return by_name


def _names(releases: list[Release]) -> list[str]:
    """A release without a site takes the name of its nearest folder that no other release lies in."""
    paths = [release.folder.resolve() for release in releases]

    def folder_name(path: Path) -> str:
        taken = {part for other in paths if other != path for part in other.parts} | {"release"}
        return next((part for part in reversed(path.parts) if part not in taken), path.parent.name)

    return [
        release.manifest["site"] or folder_name(path) for release, path in zip(releases, paths, strict=True)
    ]


def _sources(by_name: dict[str, Release]) -> dict[str, str]:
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


def _combine(by_name: dict[str, Release]) -> PooledResults:
    sources, sites = _sources(by_name), []
    for name, release in by_name.items():
        totals = (
            release.results["cohort_counts"].set_index("group")[["n", "n_events"]].astype(float).loc["all"]
        )
        sites.append(
            Site(
                name=name,
                kind=release.manifest["kind"],
                policy=release.policy.label,
                design=design.risks if (design := release.facts.design) else "",
                source=sources.get(name, ""),
                results=release.results,
                **totals,
            )
        )
    plan = next(iter(by_name.values())).manifest["plan"]
    two_stage = (plan["validation"] or {}).get("interval") == "two-stage"
    return combine_sites(sites, plan["scores"], two_stage)


def _write(by_name: dict[str, Release], pooled: PooledResults, out: Path, render: Renderer | None) -> Release:
    first = next(iter(by_name.values()))
    # The pooled tables repeat each site's numbers, so they can claim only the weakest protection.
    policies = [release.policy for release in by_name.values()]
    weakest = Policy("custom", "Each site's own policy", min(policy.min_count for policy in policies))
    manifest = {key: first.manifest[key] for key in SHARED} | {
        "kind": "pooled",
        "site": None,
        "sites": list(by_name),
        "policy": (weakest if all(policy.enabled for policy in policies) else OFF).to_dict(),
        "notes": pooled.notes,
        "reporting": {
            key: text
            for key, text in first.manifest["reporting"].items()
            if all(release.manifest["reporting"].get(key) == text for release in by_name.values())
        },
        "warnings": [
            f"{name}: {text}" for name, release in by_name.items() for text in release.manifest["warnings"]
        ],
    }
    with publishing(out, render) as folder:
        write_release(folder, manifest, pooled.tables)
    return read_release(out)
