"""The terms on which one cell of a table is released: as a key, a count, or an estimate that rests on counts."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from prsladder.disclosure.ledger import CountId
from prsladder.tables import Kind

Formula = Callable[[Callable[[CountId], int]], float]

RARE = "(rare levels)"


@dataclass(frozen=True, slots=True)
class Rule:
    """The default is that of a key, which describes no persons."""

    count: CountId | None = None  # the cell is this count
    is_estimate: bool = False
    supported: bool = True  # enough persons and events stand behind it
    basis: float = math.inf  # the fewest of them
    influence: float | None = None  # how far one person moves it, if its error or its size would not tell
    reveals: tuple[CountId, ...] = ()  # it is shown only when these counts are
    from_counts: bool = False  # it is a function of counts alone, so its digits would undo their rounding
    formula: Formula | None = None  # that function, which then takes the rounded counts
    curve_point: bool = False  # when it cannot be shown, its row is left out instead of flagged
    label: str | None = None  # text that replaces a key
    decimals: int | None = None  # it is rounded to this place instead of its column's digits
    all_digits_with: tuple[CountId, ...] = ()  # if these counts are shown, `decimals` is not needed


KEY = Rule()
UNSUPPORTED = Rule(is_estimate=True, supported=False)

# The rules of one row, by kind. A kind with a suffix, as (Kind.AUC, "_se"), singles out one of its columns.
Rules = dict[Kind | tuple[Kind, str], Rule]


def quantile_decimals(sd: float) -> int:
    """A quantile may be one person's value. Its last place is 1/200 to 1/20 of the spread, whatever its size."""
    return 1 - math.floor(math.log10(sd / 2)) if sd > 0 else 0


def jointly(first: Rule, *others: Rule) -> Rule:
    """The rule of a value computed from several estimates, such as their difference."""
    rules = (first, *others)
    return Rule(
        is_estimate=True,
        supported=all(rule.supported for rule in rules),
        basis=min(rule.basis for rule in rules),
        reveals=tuple(dict.fromkeys(count for rule in rules for count in rule.reveals)),
        from_counts=any(rule.from_counts for rule in rules),
        curve_point=first.curve_point,
    )
