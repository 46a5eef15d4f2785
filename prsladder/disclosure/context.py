"""What the disclosure rules of one analysis work with: its exact tables, the ledger of counts and the policy."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeVar

import pandas as pd

from prsladder.disclosure.coarsen import barely_censored
from prsladder.disclosure.ledger import CountId, Ledger, Outcome, Population
from prsladder.disclosure.policy import Policy
from prsladder.disclosure.rule import Rule, Rules
from prsladder.tables import ResultTable, declared

T = TypeVar("T")


class ExactRow(dict[str, Any]):
    """A row of an exact table, by column."""

    def __init__(self, table: ResultTable, values: Iterable[tuple[str, Any]]) -> None:
        super().__init__(values)
        self.table = table
        self.rules: Rules | None = None


RowRules = Callable[[ExactRow, "DisclosureContext"], Rules]


class DisclosureContext:
    def __init__(
        self,
        tables: Mapping[str, pd.DataFrame],
        policy: Policy,
        rules: Mapping[str, RowRules],
        digests: Mapping[str, str],
    ) -> None:
        """`digests` tell a variable, or the models, from those of the same name in another release."""
        self.ledger = Ledger()
        self.policy = policy
        self._rules, self._digests = rules, digests
        self.columns = {name: _columns(declared(name), frame) for name, frame in tables.items()}
        self._rows = {name: _rows(declared(name), columns) for name, columns in self.columns.items()}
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

    def variable(self, name: str) -> tuple[str, str]:
        """A name that is the same in two releases only if the persons' values are."""
        return name, self._digests.get(name, "")

    def rules_of(self, row: ExactRow) -> Rules:
        """The rules that the row's table names. The first call enters the row's counts in the ledger."""
        if row.rules is None:
            row.rules = self._rules[str(row.table.rules)](row, self)
        return row.rules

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
        reveals, fewest = tuple(reveals), min(needs, default=math.inf)
        supported = not self.policy.enabled or (
            fewest >= self.policy.min_count and not any(self.policy.bars(count) for count in unless_small)
        )
        basis = min([fewest, *filter(None, map(self.ledger.value, reveals))])
        return Rule(is_estimate=True, supported=supported, basis=basis, reveals=reveals, **terms)

    def barely_censored(self, n: float, n_censored: float) -> bool:
        return barely_censored(n, n_censored, self.policy)


def _columns(table: ResultTable, frame: pd.DataFrame) -> dict[str, list[Any]]:
    """As lists, since on tables this small pandas would take most of the gate's time."""
    names = list(map(str, frame))
    for name in names:
        table.column(name)  # raises unless it is declared
    return dict(zip(names, frame.to_numpy(object).T.tolist(), strict=True))


def _rows(table: ResultTable, columns: Mapping[str, list[Any]]) -> list[ExactRow]:
    return [ExactRow(table, zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
