"""The one-page note that tells an output checker what was done to a release."""

import textwrap
from collections.abc import Mapping
from typing import Any

import pandas as pd

from prsladder.disclosure.gate import ProtectedTables
from prsladder.disclosure.policy import Policy

WIDTH = 100


def hidden_cells(table: pd.DataFrame) -> int:
    return sum(len(names.split(";")) for names in table["suppressed"] if names)


def audit_facts(protected: ProtectedTables, policy: Policy) -> dict[str, Any]:
    """The gate returns only after an audit that pinned nothing."""
    return {
        "n_cells": protected.n_cells,
        "n_hidden_cells": sum(map(hidden_cells, protected.tables.values())),
        "n_hidden_counts": len(protected.hidden),
        "n_pinned": 0 if policy.enabled else None,
        "passed": policy.enabled,
    }


def audit_note(protected: ProtectedTables, policy: Policy, export: Mapping[str, Any] | None) -> str:
    """`export` says whether model.json is released, and if not why; None where a study has no model to export."""
    facts = audit_facts(protected, policy)
    types = f" Allowed file types: {', '.join(policy.file_types)}." if policy.file_types else ""
    source = f" Source: {policy.source}." if policy.source else ""
    sections = {
        "Policy": f"{policy.label}. {policy.describe()}{types}{source}",
        "Files": (
            f"results/ holds {len(protected.tables)} tables of aggregates, with no id, minimum or maximum. Any report, "
            "table or figure is drawn from them alone. manifest.json holds the analysis plan, warnings without "
            "counts, and the name and SHA-256 hash of every file. " + _export_sentence(export, policy)
        ),
        "Hidden": _hidden_sentences(protected.tables, facts),
        "Audit": _audit_sentences(policy, facts["n_hidden_counts"]),
        "Not covered": (
            "Differences between this release and another from the same persons, numbers published elsewhere, "
            "and text that the authors typed. The decision to release is the custodian's."
        ),
    }
    title = policy.stamp.upper() or "DISCLOSURE AUDIT: NOTE FOR THE OUTPUT CHECKER"
    paragraphs = [
        f"{name}\n{textwrap.fill(text.strip(), WIDTH, break_on_hyphens=False)}"
        for name, text in sections.items()
    ]
    return "\n\n".join([title, *paragraphs]) + "\n"


def _export_sentence(export: Mapping[str, Any] | None, policy: Policy) -> str:
    if export is None:
        return ""
    if not export["released"]:
        return f"model.json is left out. {export['reason']}"
    return (
        "model.json holds the fitted models: coefficients, means, spline knots, and baseline hazards in steps of "
        f"at least {max(10, policy.min_count)} events that keep clear of the counts in the tables."
    )


def _hidden_sentences(tables: Mapping[str, pd.DataFrame], facts: Mapping[str, Any]) -> str:
    by_table = {name: count for name, table in tables.items() if (count := hidden_cells(table))}
    if not by_table:
        return "No cell is hidden."
    return (
        f"{facts['n_hidden_cells']:,} of {facts['n_cells']:,} cells are empty and named in their row's "
        "`suppressed` column. Small counts, the counts that protect them and estimates from too few persons or "
        "events are marked alike. Points of curves that could not be shown are left out. Cells by table: "
        + ", ".join(f"{name} {count}" for name, count in by_table.items())
        + "."
    )


def _audit_sentences(policy: Policy, n_hidden: int) -> str:
    if not policy.enabled:
        return "None was run. These results must not leave the secure environment."
    return (
        f"Passed. Each of the {n_hidden} hidden counts, and each small difference between counts, was bounded by "
        "linear programming from the shown numbers of all tables together and their relations: totals, "
        "complements, percentages, exclusion steps, successive times, neighbouring thresholds and subgroups. "
        "None is pinned to one value, even for a reader who knows which counts are small; only a hidden zero, "
        "which counts nobody, may follow from the rest."
    )
