"""What the declaration of a result table says about the table and about each of its columns."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal

from prsladder.tables.kinds import Kind

INTERVAL = ("_se", "_lower", "_upper")
POOLED_DIGITS, READER_DIGITS, QUANTILE_DIGITS = 6, 4, 3

DECLARED: dict[str, "ResultTable"] = {}


class UndeclaredError(LookupError):
    """A table or column has no declaration. That is a fault of the program, never of its input."""


@dataclass(frozen=True)
class ResultColumn:
    """One column, or an estimate with the columns that `suffixes` add to its name."""

    name: str
    label: str = ""  # as a table's heading, without a unit
    kind: Kind = Kind.ESTIMATE
    _: KW_ONLY
    suffixes: tuple[str, ...] = ()
    digits: int = READER_DIGITS  # significant digits in a release
    decimals: int = 2  # decimals in a report, after any conversion to a percentage
    percent: bool = False
    signed: bool = False
    scale: Literal["logit", "log", "identity"] | None = None  # of pooling; None if it is not pooled
    paired: bool = False  # the topic's table of pairs has its difference between two models
    phrase: str = ""  # its name inside a sentence, where that is not the label

    @property
    def in_words(self) -> str:
        return self.phrase or self.label

    @property
    def difference(self) -> "ResultColumn":
        """The column of its difference between two models. It keeps the label, to stand under "Change in"."""
        scale: Literal["identity"] | None = "identity" if self.scale else None
        return replace(self, name=f"delta_{self.name}", signed=True, scale=scale, paired=False)


class ResultTable(str):
    """A table's name, which also carries its declaration: it serves wherever the name does.

    `rules` names the disclosure rules of its rows, among which a column's kind selects one. A table without
    them never passes the gate. A table need not have every column that is declared for it.
    """

    keys: tuple[str, ...]
    columns: tuple[ResultColumn, ...]
    rules: str | None
    _by_name: dict[str, ResultColumn]

    def __new__(
        cls, name: str, keys: Sequence[str], columns: Iterable[ResultColumn], *, rules: str | None
    ) -> "ResultTable":
        if name in DECLARED:
            raise ValueError(f"The table '{name}' is declared twice.")
        table = DECLARED[name] = super().__new__(cls, name)
        table.keys, table.columns, table.rules = tuple(keys), tuple(columns), rules
        table._by_name = {
            column.name + suffix: column
            for column in (*key_columns(*keys), *table.columns)
            for suffix in ("", *column.suffixes)
        }
        return table

    def __reduce__(self) -> tuple[Any, ...]:
        return declared, (str(self),)

    def column(self, name: str) -> ResultColumn:
        """The declaration of a column. That of `auc_se` is that of `auc`."""
        if name not in self._by_name:
            raise UndeclaredError(f"The column '{name}' of '{self}' is not declared in prsladder.tables.")
        return self._by_name[name]

    @property
    def column_names(self) -> list[str]:
        return list(self._by_name)

    @property
    def measures(self) -> list[ResultColumn]:
        """The estimates that have an interval."""
        return [column for column in self.columns if column.suffixes == INTERVAL]

    @property
    def pooled(self) -> list[ResultColumn]:
        return [column for column in self.columns if column.scale]


def declared(name: str) -> ResultTable:
    if name not in DECLARED:
        raise UndeclaredError(f"The table '{name}' is not declared in prsladder.tables.")
    return DECLARED[name]


def measure(name: str, label: str, kind: Kind = Kind.ESTIMATE, **style: Any) -> ResultColumn:
    """An estimate with its standard error and limits."""
    return ResultColumn(name, label, kind, suffixes=INTERVAL, **style)


def count(name: str, label: str, kind: Kind) -> ResultColumn:
    return ResultColumn(name, label, kind, decimals=0)


def key_columns(*names: str) -> list[ResultColumn]:
    """Columns that describe no persons: names, settings and flags."""
    return [ResultColumn(name, kind=Kind.KEY, decimals=0) for name in names]


def private_columns(*names: str) -> list[ResultColumn]:
    return [ResultColumn(name, kind=Kind.PRIVATE) for name in names]


def private_table(name: str, keys: Sequence[str], columns: Iterable[str]) -> ResultTable:
    """Counts that the disclosure rules of other tables read."""
    return ResultTable(name, keys, private_columns(*columns), rules=None)


def differences(columns: Iterable[ResultColumn]) -> list[ResultColumn]:
    return [column.difference for column in columns if column.paired]


N = count("n", "Persons", Kind.PERSONS)
N_EVENTS = count("n_events", "Events", Kind.EVENTS)
N_COMPETING = count("n_competing", "Competing events", Kind.COMPETING)
N_CENSORED = count("n_censored", "Censored", Kind.CENSORED)
N_AT_RISK = count("n_at_risk", "At risk", Kind.AT_RISK)
P_VALUE = ResultColumn("p_value", "p")
