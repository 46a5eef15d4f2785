"""The one-page note that tells an output checker what was done to a release, and what was not."""

import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from prsladder.disclosure.disclosed import Disclosed, Origin
from prsladder.disclosure.gate import ProtectedTables
from prsladder.disclosure.policy import Policy

WIDTH = 100
NOT_AUDITED = (
    "Estimates, such as coefficients, AUCs and slopes, were not bounded by linear programming. Each rests on enough "
    "persons and events, and is hidden with any count that it is known to give away. Also not audited: other "
    "releases than those above, the output of `prsladder check` or of Python calls, numbers published elsewhere, "
    "and text that the authors typed. The decision to release is the custodian's."
)


def hidden_cells(table: pd.DataFrame) -> int:
    return sum(len(names.split(";")) for names in table["suppressed"] if names)


def audit_facts(protected: ProtectedTables, policy: Policy) -> dict[str, Any]:
    """The gate returns only after an audit that pinned nothing."""
    return {
        "n_cells": sum(table.n_cells for table in protected.written.values()),
        "n_hidden_cells": sum(map(hidden_cells, protected.tables.values())),
        "n_hidden_counts": len(protected.disclosed.hidden),
        "n_pinned": 0 if policy.enabled else None,
        "passed": policy.enabled,
    }


def cost_of_other_analyses(disclosed: Disclosed, policy: Policy) -> str:
    """A sentence on what an analysis gave up so that it cannot be subtracted from others, if anything."""
    if not disclosed.yielded_to:
        return ""
    reason = f"so that they cannot be subtracted from those of {' or '.join(disclosed.yielded_to)}"
    if not disclosed.approximate:
        return f"Further numbers are hidden or rounded, {reason}."
    step = policy.approximate.round_to
    return (
        f"Counts are rounded to multiples of {step}, within {step // 2 + policy.min_count - 1} of the true ones, "
        f"and estimates have fewer digits, {reason}."
    )


def audit_note(
    analyses: Mapping[str, ProtectedTables],
    policy: Policy,
    exports: Mapping[str, Mapping[str, Any]],
    earlier: Sequence[Disclosed] = (),
    forgotten: bool = False,
) -> str:
    """One note for all the analyses of a plan, by name.

    `exports` says, of those that have a model to export, whether model.json is released and if not why.
    `forgotten` is the analyst's word that no earlier release of the output folder left the biobank.
    """
    facts: Counter[str] = Counter()
    for protected in analyses.values():
        facts.update(
            {name: n for name, n in audit_facts(protected, policy).items() if name.startswith("n_") and n}
        )
    types = f" Allowed file types: {', '.join(policy.file_types)}." if policy.file_types else ""
    source = f" Source: {policy.source}." if policy.source else ""
    sections = {
        "Policy": f"{policy.label}. {policy.describe()}{types}{source}",
        "Files": (
            "results/ holds tables of aggregates, with no id, minimum or maximum. Any report, table or figure is "
            "drawn from them alone. manifest.json holds the analysis plan, warnings without counts, and the name "
            f"and SHA-256 hash of every file. {_export_sentences(exports, policy)} `prsladder packet` gives the "
            "files that a report needs, and for your eyes only, the exact counts and the reason for each hidden cell."
        ),
        "Hidden": _hidden_sentences(analyses, facts),
        "Audit": _audit_sentences(policy, facts["n_hidden_counts"]),
        "Other analyses and releases": _comparison_sentences(analyses, policy, earlier, forgotten),
        "Not audited": NOT_AUDITED,
    }
    title = policy.stamp.upper() or "DISCLOSURE AUDIT: NOTE FOR THE OUTPUT CHECKER"
    paragraphs = [
        f"{name}\n{textwrap.fill(' '.join(text.split()), WIDTH, break_on_hyphens=False)}"
        for name, text in sections.items()
    ]
    return "\n\n".join([title, *paragraphs]) + "\n"


def _export_sentences(exports: Mapping[str, Mapping[str, Any]], policy: Policy) -> str:
    sentences = [
        f"model.json{f' of {name}' if name else ''} is left out. {export['reason']}"
        for name, export in exports.items()
        if not export["released"]
    ]
    if len(sentences) < len(exports):
        sentences.append(
            "model.json holds the fitted models: coefficients, rounded means and spline knots, and baseline hazards "
            f"in steps of at least {max(10, policy.min_count)} events that keep clear of the counts in the tables."
        )
    return " ".join(sentences)


def _hidden_sentences(analyses: Mapping[str, ProtectedTables], facts: Mapping[str, int]) -> str:
    by_table: Counter[str] = Counter()
    for protected in analyses.values():
        by_table.update({name: n for name, table in protected.tables.items() if (n := hidden_cells(table))})
    written = [table for protected in analyses.values() for table in protected.written.values()]
    left_out, points = (
        sum(table.n_points_left_out for table in written),
        sum(table.n_points for table in written),
    )
    curves = (
        f" Of the {points:,} cells of curves, {left_out:,} are left out with their rows." if left_out else ""
    )
    if not by_table:
        return f"No cell of a table is hidden.{curves}"
    return (
        f"{facts['n_hidden_cells']:,} of {facts['n_cells']:,} cells are empty and named in their row's "
        "`suppressed` column. Small counts, the counts that protect them and estimates from too few persons or "
        f"events are marked alike.{curves} Cells by table: "
        + ", ".join(f"{name} {count}" for name, count in by_table.items())
        + "."
    )


def _audit_sentences(policy: Policy, n_hidden: int) -> str:
    if not policy.enabled:
        return "None was run. These results must not leave the secure environment."
    return (
        f"Passed, for the counts. Each of the {n_hidden} hidden counts, and each small difference between counts, "
        "was bounded by linear programming from the shown numbers of all tables together and their relations: "
        "totals, complements, percentages, exclusion steps, successive times, neighbouring thresholds and subgroups. "
        "None is pinned to one value, even for a reader who knows which counts are small; only a hidden zero, "
        "which counts nobody, may follow from the rest."
    )


def _comparison_sentences(
    analyses: Mapping[str, ProtectedTables], policy: Policy, earlier: Sequence[Disclosed], forgotten: bool
) -> str:
    if not policy.enabled:
        return "None was compared."
    digests = {protected.disclosed.digest for protected in analyses.values()}
    origins = {other.origin for other in earlier if other.digest not in digests}
    sentences = [
        f"The {len(analyses)} analyses of the plan were protected together." if len(analyses) > 1 else ""
    ]
    if origins:
        sentences.append(
            f"Counts were compared with those of {' and of '.join(o for o in Origin if o in origins)}."
        )
    else:
        sentences.append("No different release from these persons is on record.")
    if forgotten:
        sentences.append("The analyst stated that no earlier release of this output folder left the biobank.")
    by_cost: dict[str, list[str]] = {}
    for name, protected in analyses.items():
        by_cost.setdefault(cost_of_other_analyses(protected.disclosed, policy), []).append(name)
    for cost, names in by_cost.items():
        if cost:
            sentences.append(f"{cost[:-1]} ({'; '.join(names)})." if any(names) else cost)
    if any(protected.disclosed.rounded for protected in analyses.values()):
        sentences.append("A rounded count is named in its row's `rounded` column.")
    return " ".join(sentences)
