"""The gate: exact tables in, protected tables out. A table or column that is not declared is an error."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from prsladder.disclosure.context import DisclosureContext, ExactRow
from prsladder.disclosure.ledger import CountId, Ledger
from prsladder.disclosure.policy import Policy
from prsladder.disclosure.protection import choose_hidden
from prsladder.disclosure.rule import KEY, Rule
from prsladder.disclosure.rules import RULES
from prsladder.tables import Kind, ResultTable, UndeclaredError, declared

COST_OF_A_CURVE_POINT = 0.05  # that of hiding a cell of a table is 1
DIGITS_BESIDE_ROUNDED_COUNTS = 2

RuledRow = tuple[ExactRow, dict[str, Rule]]


@dataclass(frozen=True)
class ProtectedTables:
    """An analysis's tables, and the counts they show and hide. `n_cells` leaves out keys and points of curves."""

    tables: dict[str, pd.DataFrame]
    shown: frozenset[CountId]
    hidden: frozenset[CountId]
    n_cells: int


def pass_gate(analyses: Sequence[Mapping[str, pd.DataFrame]], policy: Policy) -> list[ProtectedTables]:
    """Protect the exact tables of each analysis. Tables without rows, before or after thinning, are left out."""
    return [_protected(tables, policy) for tables in analyses]


def significant(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}") + 0.0


def _protected(exact: Mapping[str, pd.DataFrame], policy: Policy) -> ProtectedTables:
    context = DisclosureContext(exact, policy, RULES)
    ruled = {name: _ruled(declared(name), exact[name], context) for name in exact if declared(name).rules}
    cells = [
        (rule, _missing(row[column]))
        for rows in ruled.values()
        for row, rules in rows
        for column, rule in rules.items()
        if rule.count or rule.is_estimate
    ]
    cost: dict[CountId, float] = defaultdict(float)
    for rule, missing in cells:
        for count in rule.reveals if rule.supported and not missing else ():
            cost[count] += COST_OF_A_CURVE_POINT if rule.curve_point else 1
    hidden = choose_hidden(context.ledger, cost, policy)
    writer = _Writer(context.ledger, policy, hidden)
    written = {name: writer.table(rows) for name, rows in ruled.items() if rows}
    return ProtectedTables(
        tables={name: table for name, table in written.items() if len(table)},
        shown=frozenset(cost) - hidden,
        hidden=hidden,
        n_cells=sum(not (rule.curve_point or (missing and writer.allows(rule))) for rule, missing in cells),
    )


def _ruled(table: ResultTable, frame: pd.DataFrame, context: DisclosureContext) -> list[RuledRow]:
    """Each row with the rule of each column that may be released.

    A missing estimate keeps its rule, since a blank without a flag would tell no events from a few. A column that
    is missing throughout tells nothing.
    """
    private = {Kind.PRIVATE, Kind.EXTREME} if context.policy.enabled else {Kind.PRIVATE}
    kinds = {
        name: (Kind.KEY if frame[name].isna().all() else column.kind, name.removeprefix(column.name))
        for name in map(str, frame)
        if (column := table.column(name)).kind not in private
    }
    ruled = []
    for row in context.rows(table):
        by_kind = context.rules_of(row) | {Kind.KEY: KEY}
        try:
            ruled.append((row, {name: by_kind.get(kind) or by_kind[kind[0]] for name, kind in kinds.items()}))
        except KeyError as kind:
            raise UndeclaredError(f"The rules '{table.rules}' of '{table}' have none for {kind}.") from None
    return ruled


def _missing(value: Any) -> bool:
    return value is None or value is pd.NA or value != value


@dataclass(frozen=True)
class _Writer:
    ledger: Ledger
    policy: Policy
    hidden: frozenset[CountId]

    def allows(self, rule: Rule) -> bool:
        return rule.supported and self.hidden.isdisjoint(rule.reveals)

    def table(self, rows: list[RuledRow]) -> pd.DataFrame:
        written = [line for row, rules in rows if (line := self._row(row, rules)) is not None]
        table = pd.DataFrame(written, columns=[*rows[0][1], "suppressed"])
        if any(rule.label for _, rules in rows for rule in rules.values()):
            # One row for all the rare levels of a variable, whose number would bound their sizes.
            return table.drop_duplicates(ignore_index=True)
        return table

    def _row(self, row: ExactRow, rules: Mapping[str, Rule]) -> dict[str, Any] | None:
        """None for a point of a curve of which nothing can be shown."""
        line: dict[str, Any] = {}
        flagged, points_hidden, points_shown = [], 0, 0
        for column, rule in rules.items():
            value = row[column]
            if rule is KEY or (_missing(value) and (rule.curve_point or self.allows(rule))):
                line[column] = value
            elif self.allows(rule):
                line[column] = self._rounded(rule, value, row.table.column(column).digits)
                points_shown += rule.curve_point
            else:
                line[column] = math.nan
                if rule.curve_point:
                    points_hidden += 1
                else:
                    flagged.append(column)
        return None if points_hidden and not points_shown else line | {"suppressed": ";".join(flagged)}

    def _rounded(self, rule: Rule, value: Any, digits: int) -> Any:
        if rule.count is not None:
            return self._shown_count(rule.count)
        if not rule.is_estimate:
            return rule.label or value
        if not self.policy.enabled:
            return value
        all_digits = rule.all_digits_with and self.hidden.isdisjoint(rule.all_digits_with)
        if rule.decimals is not None and not all_digits:
            return round(float(value), rule.decimals) + 0.0
        if self.policy.round_to > 1 and rule.formula:
            return significant(rule.formula(self._shown_count), digits)
        if self.policy.round_to > 1 and rule.from_counts:
            return significant(value, DIGITS_BESIDE_ROUNDED_COUNTS)
        return significant(value, digits)

    def _shown_count(self, count: CountId) -> int:
        return self.policy.rounded(self.ledger.value(count))
