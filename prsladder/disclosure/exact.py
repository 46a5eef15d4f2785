"""Results as exact tables under their release names, with the further counts that the gate reads."""

from dataclasses import fields
from typing import Any

import pandas as pd

from prsladder import tables
from prsladder.disclosure.coarsen import untied
from prsladder.disclosure.cohort_tables import term_table
from prsladder.models.cumulative import CumulativeRisk
from prsladder.models.ladder import Ladder
from prsladder.specification import join_names

Tables = dict[str, pd.DataFrame]


def ladder_tables(ladder: Ladder) -> Tables:
    exact: Tables = {
        tables.LADDER_TABLE: ladder.table.assign(scores=ladder.table["scores"].map(join_names)),
        tables.LADDER_COEFFICIENTS: ladder.coefficients,
        tables.LADDER_TERMS: term_table(ladder),
    }
    if ladder.competing_coefficients is not None:
        exact[tables.LADDER_COMPETING_COEFFICIENTS] = ladder.competing_coefficients
    return exact


def risk_tables(result: CumulativeRisk, curves: pd.DataFrame | None = None) -> Tables:
    """The elements of a cumulative risk, with `curves` in place of its exact ones."""
    risks, settings = result.risks, result.settings
    groups = risks.drop_duplicates("group").set_index("group")
    exact: Tables = {
        "risks": risks.assign(
            n_cohort=groups["n"].sum(),
            untied=untied(groups["n"].tolist(), settings["cut_probs"]),
            reference=settings["reference"] or 1,
        ),
        "time_lost": result.time_lost,
        "test": result.test,
    }
    if curves is not None:
        exact["curves"] = curves.copy()
        exact["curves"].insert(1, "label", curves["group"].map(groups["label"]))
    return exact


def assessment_tables(topic: str, result: Any) -> Tables:
    """Every element of an `assess_*` result that is a table."""
    elements = {field.name: getattr(result, field.name) for field in fields(result)}
    exact: Tables = {
        f"{topic}_{name}": table for name, table in elements.items() if isinstance(table, pd.DataFrame)
    }
    exact[tables.ASSESSMENT_COUNTS] = exact.pop(f"{topic}_counts")
    if f"{topic}_optimism" in exact:  # an apparent log O/E of 1e-16 is zero, and differs between machines
        exact[f"{topic}_optimism"] = result.optimism.round({"apparent": 12})
    if topic == "predictiveness":
        exact[tables.PREDICTIVENESS_TAIL_COUNTS] = result.tail_counts.assign(scale=result.settings["scale"])
    return exact
