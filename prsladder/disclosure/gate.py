"""The gate: exact tables in, protected tables out. A table or column that is not declared does not pass."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from prsladder.disclosure.declared import DECLARATIONS
from prsladder.disclosure.ledger import Key, Ledger
from prsladder.disclosure.policy import Policy
from prsladder.disclosure.protection import choose_hidden
from prsladder.disclosure.rules import KEY, Desk, Row, Rule, Rules

WORTH_OF_A_CURVE_POINT = 0.05
DIGITS_BESIDE_ROUNDED_COUNTS = 2


@dataclass(frozen=True)
class Gated:
    """The protected tables, and the counts they show and hide. `n_cells` leaves out keys and points of curves."""

    tables: dict[str, pd.DataFrame]
    shown: frozenset[Key]
    hidden: frozenset[Key]
    n_cells: int


def pass_gate(tables: Mapping[str, pd.DataFrame], policy: Policy) -> Gated:
    """Protect all tables jointly. Tables without rows, before or after thinning, are left out."""
    desk = Desk(tables, policy)
    declared = {name: _declare(name, table, desk) for name, table in tables.items() if name in DECLARATIONS}
    cells = [
        (rule, _missing(row[column]))
        for rows in declared.values()
        for row, rules in rows
        for column, rule in rules.items()
        if rule.count or rule.digits is not None
    ]
    worth: dict[Key, float] = defaultdict(float)
    for rule, missing in cells:
        for key in rule.reveals if rule.supported and not missing else ():
            worth[key] += WORTH_OF_A_CURVE_POINT if rule.optional else 1
    hidden = choose_hidden(desk.ledger, worth, policy)
    writer = _Writer(desk.ledger, policy, hidden)
    protected = {name: writer.table(rows, tables[name]) for name, rows in declared.items()}
    shown = {name: table for name, table in protected.items() if len(table)}
    n_cells = sum(not (rule.optional or (missing and writer.allows(rule))) for rule, missing in cells)
    return Gated(shown, frozenset(worth) - hidden, hidden, n_cells)


def significant(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}") + 0.0


def _declare(name: str, table: pd.DataFrame, desk: Desk) -> list[tuple[Row, Rules]]:
    """Each row with the rules of its columns.

    A missing estimate keeps its rule, since a blank without a flag would tell no events from a few. A column that
    is missing throughout tells nothing.
    """
    blank = dict.fromkeys(table.columns[table.isna().all().to_numpy()], KEY)
    declared = [(row, DECLARATIONS[name](row, desk)) for row in desk.rows(name)]
    return [
        (row, {column: blank.get(column) or rules[column] for column in row if column in rules})
        for row, rules in declared
    ]


def _missing(value: Any) -> bool:
    return value is None or value is pd.NA or value != value


@dataclass(frozen=True)
class _Writer:
    ledger: Ledger
    policy: Policy
    hidden: frozenset[Key]

    def allows(self, rule: Rule) -> bool:
        return rule.supported and self.hidden.isdisjoint(rule.reveals)

    def table(self, rows: list[tuple[Row, Rules]], exact: pd.DataFrame) -> pd.DataFrame:
        written = [line for row, rules in rows if (line := self._row(row, rules)) is not None]
        names = {column for _, rules in rows for column in rules}
        table = pd.DataFrame(
            written, columns=[*(column for column in exact if column in names), "suppressed"]
        )
        if any(rule.label for _, rules in rows for rule in rules.values()):
            # One row for all the rare levels of a variable, whose number would bound their sizes.
            return table.drop_duplicates(ignore_index=True)
        return table

    def _row(self, row: Row, rules: Rules) -> Row | None:
        line: Row = {}
        flagged, thinned, points = [], 0, 0
        for column, rule in rules.items():
            value = row[column]
            if rule is KEY or (_missing(value) and (rule.optional or self.allows(rule))):
                line[column] = value
            elif self.allows(rule):
                line[column] = self._rounded(rule, value)
                points += rule.optional
            else:
                line[column] = math.nan
                if rule.optional:
                    thinned += 1
                else:
                    flagged.append(column)
        return None if thinned and not points else line | {"suppressed": ";".join(flagged)}

    def _rounded(self, rule: Rule, value: Any) -> Any:
        if rule.count is not None:
            return self._shown_count(rule.count)
        if rule.digits is None:
            return rule.label or value
        if not self.policy.enabled:
            return value
        if rule.decimals is not None and not (rule.sharp_with and self.hidden.isdisjoint(rule.sharp_with)):
            return round(float(value), rule.decimals) + 0.0
        if self.policy.round_to > 1 and rule.formula:
            return significant(rule.formula(self._shown_count), rule.digits)
        if self.policy.round_to > 1 and rule.exact:
            return significant(value, DIGITS_BESIDE_ROUNDED_COUNTS)
        return significant(value, rule.digits)

    def _shown_count(self, key: Key) -> int:
        return self.policy.rounded(self.ledger.value(key))
