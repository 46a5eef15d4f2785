"""An exact table with the disclosure rule of each of its cells, and what a reader would lose with each count."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from prsladder import tables
from prsladder.disclosure.context import DisclosureContext, ExactRow
from prsladder.disclosure.ledger import CountId
from prsladder.disclosure.rule import KEY, Rule
from prsladder.tables import Kind, ResultTable, UndeclaredError

# What a cell is worth, against 1 for a cell of the base or the full model.
SIDE_MODEL, PRESPECIFIED_PAIR, LAST_TIME = 0.1, 10.0, 3.0
CURVE_POINT = 0.02
FOLLOW_UP = 15.0  # a score group's number at risk or censored outweighs its competing risk, but not its risk
BY_TABLE = {tables.CALIBRATION_GROUPS: 50.0, tables.THRESHOLDS_PAIRS: 3.0, tables.NET_BENEFIT_MODELS: 5.0}


@dataclass(frozen=True)
class ColumnRules:
    """Columns that share their rule in every row. `present` is false where one of them is missing."""

    columns: list[str]
    rules: list[Rule]
    present: np.ndarray


@dataclass(frozen=True)
class RuledTable:
    """`columns` are those that may be released. Those that are in no group are keys."""

    table: ResultTable
    columns: dict[str, list[Any]]
    rows: list[ExactRow]
    groups: list[ColumnRules]


def ruled_table(table: ResultTable, context: DisclosureContext) -> RuledTable:
    """A missing estimate keeps its rule, since a blank without a flag would tell no events from a few.

    A column that is missing throughout tells nothing.
    """
    private = {Kind.PRIVATE, Kind.EXTREME} if context.policy.enabled else {Kind.PRIVATE}
    released = {
        name: values
        for name, values in context.columns[table].items()
        if table.column(name).kind not in private
    }
    rows = context.rows(table)
    present = dict(zip(released, pd.notna(np.array(list(released.values()), object)), strict=True))
    by_row = [context.rules_of(row) for row in rows]
    singled_out = {kind for rules in by_row for kind in rules if isinstance(kind, tuple)}
    columns = defaultdict(list)
    for name in (name for name, filled in present.items() if filled.any()):
        column = table.column(name)
        with_suffix = (column.kind, name.removeprefix(column.name))
        if column.kind != Kind.KEY:
            columns[column.kind, with_suffix if with_suffix in singled_out else column.kind].append(name)
    try:
        groups = [
            ColumnRules(
                names,
                [rules.get(special) or rules[kind] for rules in by_row],
                np.column_stack([present[name] for name in names]),
            )
            for (kind, special), names in columns.items()
        ]
    except KeyError as kind:
        raise UndeclaredError(f"The rules '{table.rules}' of '{table}' have none for {kind}.") from None
    return RuledTable(table, released, rows, groups)


def costs(
    ruled: Iterable[RuledTable],
    main_models: Collection[str],
    pairs: Collection[tuple[str, str]],
    min_count: int,
) -> dict[CountId, float]:
    """For each count that a cell shows or gives away, the worth of the cells that would be hidden with it."""
    cost: dict[CountId, float] = defaultdict(float)
    for each in ruled:
        worth = BY_TABLE.get(each.table, 1.0) * _worth_of_rows(each, main_models, pairs)
        for group in each.groups:
            weights = worth * group.present.sum(axis=1)
            if each.table == tables.CUMULATIVE_RISK_RISKS and group.columns[0] in ("n_at_risk", "n_censored"):
                # Where a few are censored, the number at risk is the natural one to go with them.
                weights *= np.where(np.array(each.columns["n_censored"]) < min_count, 1, FOLLOW_UP)
            for rule, cells in zip(group.rules, weights.tolist(), strict=True):
                if cells and rule is not KEY and rule.supported:
                    for count in rule.reveals:
                        cost[count] += cells * CURVE_POINT if rule.curve_point else cells
    return dict(cost)


def _worth_of_rows(
    ruled: RuledTable, main_models: Collection[str], pairs: Collection[tuple[str, str]]
) -> np.ndarray:
    worth, columns = np.ones(len(ruled.rows)), ruled.columns
    for name in {"model", "full", "reduced"}.intersection(columns) if main_models else ():
        worth[[isinstance(model, str) and model not in main_models for model in columns[name]]] = SIDE_MODEL
    if "full" in columns:
        worth[[pair in pairs for pair in zip(columns["full"], columns["reduced"], strict=True)]] = (
            PRESPECIFIED_PAIR
        )
    if "time" in columns:
        worth[np.array(columns["time"]) == max(columns["time"])] *= LAST_TIME
    return worth
