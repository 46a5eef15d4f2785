"""What a released column can be: a key, a count, or an estimate that rests on stated counts."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import pandas as pd

from prsladder.disclosure.ledger import Key, Ledger, What, Who
from prsladder.disclosure.policy import Policy

T = TypeVar("T")
Row = dict[str, Any]
Formula = Callable[[Callable[[Key], int]], float]

POOLED_DIGITS, READER_DIGITS, QUANTILE_DIGITS = 6, 4, 3
RARE = "(rare levels)"


@dataclass(frozen=True)
class Rule:
    """The terms on which one cell is released. The default is a key, which describes no persons."""

    count: Key | None = None  # the cell is this count
    digits: int | None = None  # the cell is an estimate, with this many significant digits
    supported: bool = True  # enough persons and events stand behind it
    reveals: tuple[Key, ...] = ()  # it is shown only when these counts are
    exact: bool = False  # it is a function of counts alone, so its digits would undo their rounding
    formula: Formula | None = None  # that function, which then takes the rounded counts
    optional: bool = False  # a point of a curve: left out, instead of flagged, when it cannot be shown
    label: str | None = None  # text that replaces a key
    decimals: int | None = None  # it is rounded to this place, in place of its digits,
    sharp_with: tuple[Key, ...] = ()  # unless these counts are given, and shown


KEY = Rule()
Rules = dict[str, Rule]


class Desk:
    """What a declaration works with: the ledger, the policy, and the rows of the other exact tables."""

    def __init__(self, tables: Mapping[str, pd.DataFrame], policy: Policy) -> None:
        self.ledger = Ledger()
        self.policy = policy
        self._tables = tables
        self._declared: dict[Hashable, Any] = {}
        self._indexes: dict[tuple[str, ...], dict[tuple[Any, ...], list[Row]]] = {}

    def rows(self, table: str, **match: Any) -> list[Row]:
        """The rows of an exact table that have these values; none when there is no such table."""
        name = (table, *match)
        if name not in self._indexes:
            index = self._indexes[name] = defaultdict(list)
            for row in self._tables[table].to_dict("records") if table in self._tables else []:
                index[tuple(row[column] for column in match)].append(row)
        return self._indexes[name].get(tuple(match.values()), [])

    def row(self, table: str, **match: Any) -> Row:
        return self.rows(table, **match)[0]

    def once(self, name: Hashable, declare: Callable[[], T]) -> T:
        """What many rows share is declared by the first of them."""
        if name not in self._declared:
            self._declared[name] = declare()
        return self._declared[name]

    def count(self, who: Who, what: What, value: float, optional: bool = False) -> Rule:
        key = self.ledger.count(who, what, value)
        return Rule(count=key, reveals=(key,), optional=optional)

    def estimate(
        self,
        *needs: float,
        unless_small: Iterable[float] = (),
        reveals: Iterable[Key] = (),
        digits: int = READER_DIGITS,
        **terms: Any,
    ) -> Rule:
        """An estimate for which each of `needs` is `min_count` or more, and none of `unless_small` is barred."""
        supported = not self.policy.enabled or (
            all(count >= self.policy.min_count for count in needs)
            and not any(self.policy.bars(count) for count in unless_small)
        )
        return Rule(digits=digits, supported=supported, reveals=tuple(reveals), **terms)

    def barely_censored(self, n: float, n_censored: float) -> bool:
        """Whether censoring is too light to blur the counts behind an observed risk."""
        return n_censored < max(self.policy.min_count, 0.05 * n)


Declaration = Callable[[Row, Desk], Rules]


def quantile_decimals(sd: float) -> int:
    """A quantile may be one person's value. Its last place is 1/200 to 1/20 of the spread, whatever its size."""
    return 1 - math.floor(math.log10(sd / 2)) if sd > 0 else 0


def keys(*columns: str) -> Rules:
    return dict.fromkeys(columns, KEY)


def each(rule: Rule, *columns: str) -> Rules:
    return dict.fromkeys(columns, rule)


def with_interval(rule: Rule, *columns: str) -> Rules:
    return {column + suffix: rule for column in columns for suffix in ("", "_se", "_lower", "_upper")}


def jointly(first: Rule, *others: Rule) -> Rule:
    """The rule of a value computed from several estimates, such as their difference."""
    rules = (first, *others)
    return Rule(
        digits=READER_DIGITS,
        supported=all(rule.supported for rule in rules),
        reveals=tuple(dict.fromkeys(key for rule in rules for key in rule.reveals)),
        exact=any(rule.exact for rule in rules),
        optional=first.optional,
    )
