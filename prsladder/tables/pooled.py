"""The tables of a meta-analysis. They are computed from released tables, so they do not pass the gate again."""

from prsladder.tables.declaration import ResultColumn, ResultTable, count, key_columns
from prsladder.tables.kinds import Kind

_LIMITS = ("_lower", "_upper")
_COEFFICIENT_KEYS = ["model", "term"]
_PERFORMANCE_KEYS = ["measure", "model", "horizon", "evaluation", "design", "source"]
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


POOLED_COEFFICIENTS = ResultTable("pooled_coefficients", _COEFFICIENT_KEYS, _over_sites("hr"), rules=None)
POOLED_PERFORMANCE = ResultTable(
    "pooled_performance", _PERFORMANCE_KEYS, [*key_columns("scale"), *_over_sites("value")], rules=None
)
POOLED_SITE_COEFFICIENTS = ResultTable(
    "pooled_site_coefficients", [*_COEFFICIENT_KEYS, "site"], _at_one_site("hr"), rules=None
)
POOLED_SITE_PERFORMANCE = ResultTable(
    "pooled_site_performance", [*_PERFORMANCE_KEYS, "site"], _at_one_site("value"), rules=None
)
POOLED_SITES = ResultTable(
    "pooled_sites", ["site"], [*key_columns("kind", "policy", "design", "source"), *_COUNTS], rules=None
)
