"""What the disclosure rules of one analysis work with: its exact tables, the ledger of counts and the policy."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeVar

import pandas as pd

from prsladder.disclosure.ledger import CountId, Ledger, Outcome, Population
from prsladder.disclosure.policy import Policy
from prsladder.disclosure.rule import Rule, Rules
from prsladder.tables import ResultTable, declared

T = TypeVar("T")
LIGHT_CENSORING = 0.05


class ExactRow(dict[str, Any]):
    """A row of an exact table, by column."""

    def __init__(self, table: ResultTable, values: Iterable[tuple[str, Any]]) -> None:
        super().__init__(values)
        self.table = table


RowRules = Callable[[ExactRow, "DisclosureContext"], Rules]


class DisclosureContext:
    def __init__(
        self, tables: Mapping[str, pd.DataFrame], policy: Policy, rules: Mapping[str, RowRules]
    ) -> None:
        self.ledger = Ledger()
        self.policy = policy
        self._rules = rules
        self._rows = {name: _rows(declared(name), frame) for name, frame in tables.items()}
        self._cache: dict[Hashable, Any] = {}
        self._indexes: dict[tuple[str, ...], dict[tuple[Any, ...], list[ExactRow]]] = {}

    def rows(self, table: str, **match: Any) -> list[ExactRow]:
        """The rows of an exact table that have these values; none when the analysis has no such table."""
        name = (table, *match)
        if name not in self._indexes:
            index = self._indexes[name] = defaultdict(list)
            for row in self._rows.get(table, []):
                index[tuple(row[column] for column in match)].append(row)
        return self._indexes[name].get(tuple(match.values()), [])

    def row(self, table: str, **match: Any) -> ExactRow:
        return self.rows(table, **match)[0]

    def rules_of(self, row: ExactRow) -> Rules:
        """The rules that the row's table names. The first call enters the row's counts in the ledger."""
        return self.cached(id(row), lambda: self._rules[str(row.table.rules)](row, self))

    def cached(self, name: Hashable, compute: Callable[[], T]) -> T:
        if name not in self._cache:
            self._cache[name] = compute()
        return self._cache[name]

    def count(
        self, population: Population, outcome: Outcome, value: float, curve_point: bool = False
    ) -> Rule:
        count = self.ledger.count(population, outcome, value)
        return Rule(count=count, reveals=(count,), curve_point=curve_point)

    def estimate(
        self, *needs: float, unless_small: Iterable[float] = (), reveals: Iterable[CountId] = (), **terms: Any
    ) -> Rule:
        """An estimate for which each of `needs` is `min_count` or more, and none of `unless_small` is barred."""
        supported = not self.policy.enabled or (
            all(count >= self.policy.min_count for count in needs)
            and not any(self.policy.bars(count) for count in unless_small)
        )
        return Rule(is_estimate=True, supported=supported, reveals=tuple(reveals), **terms)

    def barely_censored(self, n: float, n_censored: float) -> bool:
        """Whether censoring is too light to blur the counts behind an observed risk."""
        return n_censored < max(self.policy.min_count, LIGHT_CENSORING * n)


def _rows(table: ResultTable, frame: pd.DataFrame) -> list[ExactRow]:
    for column in frame:
        table.column(column)  # raises unless it is declared
    return [ExactRow(table, row.items()) for row in frame.to_dict("records")]
