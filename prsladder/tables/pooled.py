"""The tables of a meta-analysis. They are computed from released tables, so they do not pass the gate again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from prsladder.tables.comparators import RECALIBRATED_KEYS
from prsladder.tables.declaration import DECLARED, ResultColumn, ResultTable, count, key_columns
from prsladder.tables.kinds import Kind
from prsladder.tables.models import LADDER_COEFFICIENTS, SUBGROUP_COEFFICIENTS
from prsladder.tables.overview import OVERVIEW
from prsladder.tables.performance import MODEL_KEYS, PAIR_KEYS, SUBGROUP_DISCRIMINATION
from prsladder.tables.population import SCREEN_SCORES

_LIMITS = ("_lower", "_upper")
_WITH_PREDICTION = (*_LIMITS, "_prediction_lower", "_prediction_upper")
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
        ResultColumn(value, "Random effects", Kind.POOLED, suffixes=_WITH_PREDICTION),
        ResultColumn(f"{value}_fixed", "Fixed effect", Kind.POOLED, suffixes=_LIMITS),
        ResultColumn(f"{value}_hk", "Hartung–Knapp", Kind.POOLED, suffixes=_WITH_PREDICTION),
        ResultColumn("hk_p_value", "Hartung–Knapp p", Kind.POOLED),
        ResultColumn("every_site_p_value", "Largest p of a site", Kind.POOLED),
    ]


def _at_one_site(value: str) -> list[ResultColumn]:
    return [
        *_COUNTS,
        *_ESTIMATE,
        ResultColumn(value, "Estimate", Kind.POOLED, suffixes=_LIMITS),
        ResultColumn("weight", "Weight, %", Kind.POOLED, suffixes=("_fixed",), decimals=1),
        *key_columns("left_out"),
    ]


@dataclass(frozen=True, eq=False)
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


POOLINGS: list[Pooling] = []


def _declare(
    name: str, keys: list[str], sources: list[tuple[ResultTable, ResultColumn]], *further: ResultColumn
) -> Pooling:
    value, scale = ("value", key_columns("scale")) if "measure" in keys else ("hr", [])
    table = ResultTable(f"pooled_{name}", keys, [*scale, *_over_sites(value), *further], rules=None)
    by_site = ResultTable(f"pooled_site_{name}", [*keys, "site"], _at_one_site(value), rules=None)
    POOLINGS.append(Pooling(table, by_site, tuple(sources)))
    return POOLINGS[-1]


def _of_hazard_ratios(name: str, source: ResultTable, *further: ResultColumn) -> Pooling:
    return _declare(name, list(source.keys), [(source, source.column("estimate"))], *further)


def _of_measures(name: str, keys: Sequence[str]) -> Pooling:
    """One table for the measures of all tables with these keys. Unlike designs and sources are kept apart."""
    alike = [table for table in DECLARED.values() if table.rules and list(table.keys) == list(keys)]
    sources = [(table, column) for table in alike for column in _unpooled(table) if column.name != "estimate"]
    return _declare(name, ["measure", *keys, "design", "source"], sources)


def declare_other_poolings() -> None:
    """Give `pooled_<table>` to every released table that has a pooling scale and no pooled table yet."""
    for table in [table for table in DECLARED.values() if table.rules]:
        if any(column.name == "estimate" for column in _unpooled(table)):
            _of_hazard_ratios(table, table)
        elif _unpooled(table):
            _of_measures(table, table.keys)


def _unpooled(table: ResultTable) -> list[ResultColumn]:
    return [
        column for column in table.pooled if all((table, column) not in each.sources for each in POOLINGS)
    ]


# The overview's gain in AUC is copied from each analysis's own pooled gains.
_OVERVIEW_GAIN = [
    *key_columns("horizon"),
    replace(OVERVIEW.column("delta_auc"), kind=Kind.POOLED, scale=None),
    count("delta_auc_n_sites", "Sites", Kind.KEY),
]
COEFFICIENT_POOLING = _of_hazard_ratios("coefficients", LADDER_COEFFICIENTS)
PERFORMANCE_POOLING = _of_measures("performance", MODEL_KEYS)
GAIN_POOLING = _of_measures("gains", PAIR_KEYS)
SUBGROUP_POOLING = _of_hazard_ratios(SUBGROUP_COEFFICIENTS, SUBGROUP_COEFFICIENTS)
OVERVIEW_POOLING = _of_hazard_ratios(OVERVIEW, OVERVIEW, *_OVERVIEW_GAIN)
SCREEN_POOLING = _of_hazard_ratios(
    SCREEN_SCORES,
    SCREEN_SCORES,
    ResultColumn("fixed_p_value", "Fixed-effect p", Kind.POOLED),
    ResultColumn("fdr", "FDR", Kind.POOLED),
)
POOLED_RECALIBRATED = _of_measures("recalibrated_performance", RECALIBRATED_KEYS).table
_of_measures("subgroup_performance", SUBGROUP_DISCRIMINATION.keys)
POOLED_COEFFICIENTS, POOLED_SITE_COEFFICIENTS = COEFFICIENT_POOLING.table, COEFFICIENT_POOLING.by_site
POOLED_PERFORMANCE, POOLED_SITE_PERFORMANCE = PERFORMANCE_POOLING.table, PERFORMANCE_POOLING.by_site
POOLED_GAINS, POOLED_SITE_GAINS = GAIN_POOLING.table, GAIN_POOLING.by_site
POOLED_SUBGROUP_COEFFICIENTS = SUBGROUP_POOLING.table
POOLED_OVERVIEW, POOLED_SITE_OVERVIEW = OVERVIEW_POOLING.table, OVERVIEW_POOLING.by_site
POOLED_SITES = ResultTable(
    "pooled_sites", ["site"], [*key_columns("kind", "policy", "design", "source"), *_COUNTS], rules=None
)
