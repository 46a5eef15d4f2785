"""Results as exact tables under their release names, with the further counts that the gate reads."""

from dataclasses import fields
from typing import Any

import pandas as pd

from prsladder.disclosure.coarsen import untied
from prsladder.disclosure.cohort_tables import term_table
from prsladder.models.cumulative import CumulativeRisk
from prsladder.models.ladder import Ladder

Tables = dict[str, pd.DataFrame]


def ladder_tables(ladder: Ladder) -> Tables:
    tables = {
        "ladder_table": ladder.table.assign(scores=ladder.table["scores"].map("+".join)),
        "ladder_coefficients": ladder.coefficients,
        "ladder_terms": term_table(ladder),
    }
    if ladder.competing_coefficients is not None:
        tables["ladder_competing_coefficients"] = ladder.competing_coefficients
    return tables


def risk_tables(result: CumulativeRisk, curves: pd.DataFrame | None = None) -> Tables:
    """The elements of a cumulative risk, with `curves` in place of its exact ones."""
    risks, settings = result.risks, result.settings
    groups = risks.drop_duplicates("group").set_index("group")
    tables = {
        "risks": risks.assign(
            n_cohort=groups["n"].sum(),
            untied=untied(groups["n"].tolist(), settings["cut_probs"]),
            reference=settings["reference"] or 1,
        ),
        "time_lost": result.time_lost,
        "test": result.test,
    }
    if curves is not None:
        tables["curves"] = curves.copy()
        tables["curves"].insert(1, "label", curves["group"].map(groups["label"]))
    return tables


def assessment_tables(topic: str, result: Any) -> Tables:
    """Every element of an `assess_*` result that is a table."""
    elements = {field.name: getattr(result, field.name) for field in fields(result)}
    tables = {f"{topic}_{name}": table for name, table in elements.items() if isinstance(table, pd.DataFrame)}
    tables["assessment_counts"] = tables.pop(f"{topic}_counts")
    if f"{topic}_optimism" in tables:  # an apparent log O/E of 1e-16 is zero, and differs between machines
        tables[f"{topic}_optimism"] = result.optimism.round({"apparent": 12})
    if topic == "predictiveness":
        tables["predictiveness_tail_counts"] = result.tail_counts.assign(scale=result.settings["scale"])
    return tables
