"""The overview of a plan: a row for each score in each analysis, copied from that analysis's own tables."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from prsladder import tables
from prsladder.specification import BASE, join_names
from prsladder.study.release.facts import Facts

Tables = Mapping[str, pd.DataFrame]
FLAGS = ("rounded", "suppressed")


def overview_table(analyses: Mapping[tuple[str, str], tuple[Tables, Facts]]) -> pd.DataFrame:
    """From the tables by endpoint and analysis. They are all exact or all protected, and so is the result."""
    table = pd.DataFrame(
        {"endpoint": endpoint, "analysis": analysis, **row}
        for (endpoint, analysis), (results, facts) in analyses.items()
        for row in _rows(results, facts)
    )
    columns = [*tables.OVERVIEW.column_names, *FLAGS]
    if "rounded" in table:
        table["rounded"] = table["rounded"].fillna("")
    return table[[column for column in columns if column in table]]


def _rows(results: Tables, facts: Facts) -> Iterator[dict[str, Any]]:
    """The gain in AUC is what all scores add to the rest of the full model, so it is the same in each score's row."""
    totals = _cells(results, tables.COHORT_COUNTS, group="all")
    last, without = max(facts.horizons, default=None), join_names(facts.blocks) or BASE
    gain = _cells(results, tables.DISCRIMINATION_PAIRS, full=facts.full_model, reduced=without, horizon=last)
    gain = {name: value for name, value in gain.items() if name not in ("n", "n_events")}
    for score in facts.scores:
        ratio = _cells(results, tables.LADDER_COEFFICIENTS, model=facts.full_model, term=score)
        row = {"term": score} | totals | ratio | gain
        for flag in row.keys() & FLAGS:
            flagged = [name for part in (totals, ratio, gain) for name in part.get(flag, []) if name in part]
            row[flag] = ";".join(flagged)
        yield row


def _cells(results: Tables, name: str, **where: Any) -> dict[str, Any]:
    """The overview's columns in one row of a table, or nothing if the analysis has no such row."""
    for row in results[name].to_dict("records") if name in results else []:
        if all(row[key] == value for key, value in where.items()):
            flags = {flag: row[flag].split(";") for flag in FLAGS if flag in row}
            return {column: row[column] for column in tables.OVERVIEW.column_names if column in row} | flags
    return {}
