"""The pooled overview of a plan: a row for each score in each analysis, over the sites that have it."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from prsladder import tables
from prsladder.pool.combine import PooledResults, pooled_tables
from prsladder.pool.sites import Site
from prsladder.specification import split_name

Analysis = tuple[str, str]  # the names of an endpoint and of one of its analyses
KEYS = ["endpoint", "analysis"]


def combine_overviews(
    sites: list[Site], analyses: Sequence[Analysis], in_full: dict[Analysis, PooledResults]
) -> PooledResults:
    """`analyses` gives the order of the rows, and `in_full` the gains in AUC of those that were pooled whole."""
    scores = {row["term"] for site in sites for row in site.rows(tables.OVERVIEW)}
    results = pooled_tables(sites, [tables.OVERVIEW_POOLING], scores, two_stage=False)
    for name in {tables.POOLED_OVERVIEW, tables.POOLED_SITE_OVERVIEW} & set(results):
        places = [analyses.index(key) for key in results[name][KEYS].itertuples(index=False, name=None)]
        results[name] = results[name].iloc[pd.Series(places).argsort(kind="stable")].reset_index(drop=True)
    if (table := results.get(tables.POOLED_OVERVIEW)) is not None:
        gains = {key: _gain(pooled.gains, scores) for key, pooled in in_full.items()}
        rows = pd.DataFrame([gains.get(key, {}) for key in table[KEYS].itertuples(index=False, name=None)])
        results[tables.POOLED_OVERVIEW] = table.assign(**rows)
    results[tables.POOLED_SITES] = results[tables.POOLED_SITES].assign(
        suppressed=""
    )  # counts are by endpoint
    return PooledResults(results, [], in_full)


def _gain(gains: pd.DataFrame, scores: set[str]) -> dict[str, Any]:
    """What the scores add to the rest of the full model, at the last of the horizons that most sites reached."""
    rows = gains[(gains["measure"] == "delta_auc") & (gains["n_sites"] > 0)].to_dict("records")
    full = max((split_name(row["full"]) for row in rows), key=len, default=[])
    pair = full, [block for block in full if block not in scores]
    rows = [row for row in rows if (split_name(row["full"]), split_name(row["reduced"])) == pair]
    if not rows:
        return {}
    row = max(rows, key=lambda row: (row["n_sites"], row["horizon"]))
    ends = {f"delta_auc{end}": row[f"value{end}"] for end in ("", "_lower", "_upper")}
    return ends | {"horizon": row["horizon"], "delta_auc_se": row["se"], "delta_auc_n_sites": row["n_sites"]}
