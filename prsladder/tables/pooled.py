"""The tables of a meta-analysis. They are computed from released tables, so they do not pass the gate again."""

from collections.abc import Sequence
from dataclasses import dataclass

from prsladder.tables.declaration import DECLARED, ResultColumn, ResultTable, count, key_columns
from prsladder.tables.kinds import Kind
from prsladder.tables.models import LADDER_COEFFICIENTS
from prsladder.tables.performance import MODEL_KEYS

_LIMITS = ("_lower", "_upper")
_COUNTS = [count("n", "Persons", Kind.POOLED), count("n_events", "Events", Kind.POOLED)]
_ESTIMATE = [
    ResultColumn("estimate", "Estimate", Kind.POOLED, decimals=3),
    ResultColumn("se", "SE", Kind.POOLED, decimals=3),
]


def _over_sites(value: str) -> list[ResultColumn]:
    """`value` names the estimate on the reader's scale."""
    return [
        count("n_sites", "Sites", Kind.KEY),
        *key_columns("sites", "left_out"),
        *_COUNTS,
        *_ESTIMATE,
        ResultColumn("se_hk", "Hartung–Knapp SE", Kind.POOLED, decimals=3),
        ResultColumn("tau2", "τ²", Kind.POOLED, decimals=4),
        ResultColumn("i_squared", "I², %", Kind.POOLED, decimals=0),
        ResultColumn("q", "Cochran’s Q", Kind.POOLED, decimals=1),
        ResultColumn("q_p_value", "p of heterogeneity", Kind.POOLED),
        ResultColumn("p_value", "p", Kind.POOLED),
        ResultColumn("fixed_estimate", "Fixed-effect estimate", Kind.POOLED, decimals=3),
        ResultColumn("fixed_se", "Fixed-effect SE", Kind.POOLED, decimals=3),
        ResultColumn(
            value,
            "Random effects",
            Kind.POOLED,
            suffixes=(*_LIMITS, "_prediction_lower", "_prediction_upper"),
        ),
        ResultColumn(f"{value}_fixed", "Fixed effect", Kind.POOLED, suffixes=_LIMITS),
    ]


def _at_one_site(value: str) -> list[ResultColumn]:
    return [
        *_COUNTS,
        *_ESTIMATE,
        ResultColumn(value, "Estimate", Kind.POOLED, suffixes=_LIMITS),
        ResultColumn("weight", "Weight, %", Kind.POOLED, suffixes=("_fixed",), decimals=1),
        *key_columns("left_out"),
    ]


@dataclass(frozen=True)
class Pooling:
    """Which columns of the sites' tables are pooled into `table`. `by_site` has the rows of its forest plots."""

    table: ResultTable
    by_site: ResultTable
    sources: tuple[tuple[ResultTable, ResultColumn], ...]

    @property
    def of_hazard_ratios(self) -> bool:
        return "measure" not in self.table.keys

    @property
    def value(self) -> str:
        """The column of the estimate on the reader's scale."""
        return "hr" if self.of_hazard_ratios else "value"

    @property
    def measures(self) -> dict[str, ResultColumn]:
        return {column.name: column for _, column in self.sources}


def _declare(name: str, keys: list[str], sources: list[tuple[ResultTable, ResultColumn]]) -> Pooling:
    value, scale = ("value", key_columns("scale")) if "measure" in keys else ("hr", [])
    return Pooling(
        ResultTable(f"pooled_{name}", keys, [*scale, *_over_sites(value)], rules=None),
        ResultTable(f"pooled_site_{name}", [*keys, "site"], _at_one_site(value), rules=None),
        tuple(sources),
    )


def _of_hazard_ratios(name: str, source: ResultTable) -> Pooling:
    return _declare(name, list(source.keys), [(source, source.column("estimate"))])


def _of_measures(name: str, keys: Sequence[str]) -> Pooling:
    """One table for the measures of all tables with these keys. Unlike designs and sources are kept apart."""
    alike = [table for table in DECLARED.values() if list(table.keys) == list(keys)]
    sources = [(table, column) for table in alike for column in table.pooled if column in table.measures]
    return _declare(name, ["measure", *keys, "design", "source"], sources)


COEFFICIENT_POOLING = _of_hazard_ratios("coefficients", LADDER_COEFFICIENTS)
PERFORMANCE_POOLING = _of_measures("performance", MODEL_KEYS)
POOLINGS = [COEFFICIENT_POOLING, PERFORMANCE_POOLING]
POOLED_COEFFICIENTS, POOLED_SITE_COEFFICIENTS = COEFFICIENT_POOLING.table, COEFFICIENT_POOLING.by_site
POOLED_PERFORMANCE, POOLED_SITE_PERFORMANCE = PERFORMANCE_POOLING.table, PERFORMANCE_POOLING.by_site
POOLED_SITES = ResultTable(
    "pooled_sites", ["site"], [*key_columns("kind", "policy", "design", "source"), *_COUNTS], rules=None
)
