"""Combine the biobanks' protected tables into the pooled tables."""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from prsladder.errors import InputError
from prsladder.pool.meta_analysis import meta_analyse, percent_weights
from prsladder.pool.sites import HIDDEN, PERFORMANCE, Row, Site, coefficient_rows, performance_rows
from prsladder.results import Result, result
from prsladder.survival.intervals import Z, wald

COUNTS = ["n", "n_events"]
COEFFICIENT_KEYS = ["model", "term"]
PERFORMANCE_KEYS = ["measure", "model", "horizon", "evaluation", "design", "source"]
STATISTICS = ["estimate", "se", "se_hk", "tau2", "i_squared", "q", "q_p_value", "p_value"]
STATISTICS += ["fixed_estimate", "fixed_se"]
SUFFIXES = ["", "_lower", "_upper", "_prediction_lower", "_prediction_upper"]
SUFFIXES += ["_fixed", "_fixed_lower", "_fixed_upper"]


@result
class PooledResults(Result):
    """The result of `pool_results`. The `site_` tables hold the rows of the forest plots."""

    coefficients: pd.DataFrame
    performance: pd.DataFrame
    site_coefficients: pd.DataFrame
    site_performance: pd.DataFrame
    sites: pd.DataFrame
    notes: list[str]

    def tables(self) -> dict[str, pd.DataFrame]:
        """By their names in a release folder."""
        return {f"pooled_{name}": table for name, table in vars(self).items() if name != "notes"}

    def _blocks(self) -> Iterator[str | pd.DataFrame]:
        yield f"Random-effects estimates over {', '.join(self.sites['site'])}, with Hartung-Knapp intervals."
        for table, keys, shown in [
            (self.coefficients, COEFFICIENT_KEYS, "hr"),
            (self.performance, PERFORMANCE_KEYS[:4], "value"),
        ]:
            if len(table):
                yield table[[*keys, "n_sites", shown, f"{shown}_lower", f"{shown}_upper", "i_squared"]]
        yield from self.notes


def combine_sites(sites: list[Site], scores: list[str], two_stage: bool) -> PooledResults:
    """Pool the scores' hazard ratios and the models' performance. Like is only pooled with like."""
    hazard_ratios = _group({site.name: coefficient_rows(site, scores) for site in sites}, COEFFICIENT_KEYS)
    measures = _group({site.name: performance_rows(site, two_stage) for site in sites}, PERFORMANCE_KEYS)
    _refuse_copies([*hazard_ratios.values(), *measures.values()])

    fitted = [site.name for site in sites if site.kind == "study"]
    coefficients = [_pool(key, COEFFICIENT_KEYS, rows, fitted, np.exp) for key, rows in hazard_ratios.items()]
    performance = []
    # Development comes before external validation, which has a source. Models keep the ladder's order.
    for key in sorted(measures, key=lambda key: (list(PERFORMANCE).index(key[0]), key[:1:-1])):
        scale = PERFORMANCE[key[0]][1]
        alike = [site.name for site in sites if (site.design, site.source) == key[4:]]
        pooled, by_site = _pool(key, PERFORMANCE_KEYS, measures[key], alike, scale.back)
        performance.append((pooled | {"scale": scale.name}, by_site))

    described = ["kind", "policy", "design", "source", *COUNTS]
    site_rows = [{"site": site.name} | {name: getattr(site, name) for name in described} for site in sites]
    return PooledResults(
        coefficients=_pooled_table(coefficients, COEFFICIENT_KEYS, "hr"),
        performance=_pooled_table(performance, [*PERFORMANCE_KEYS, "scale"], "value"),
        site_coefficients=_site_table(coefficients, COEFFICIENT_KEYS, "hr"),
        site_performance=_site_table(performance, PERFORMANCE_KEYS, "value"),
        sites=_table(site_rows, ["site", *described]),
        notes=_notes(sites, two_stage, [row for row, _ in coefficients + performance]),
    )


def _group(rows: dict[str, Iterator[Row]], keys: list[str]) -> dict[tuple, dict[str, Row]]:
    groups: dict[tuple, dict[str, Row]] = {}
    for site, site_rows in rows.items():
        for row in site_rows:
            groups.setdefault(tuple(row[key] for key in keys), {})[site] = row
    return groups


def _refuse_copies(groups: list[dict[str, Row]]) -> None:
    """Different persons never agree to six digits in every estimate and error."""
    agree: dict[tuple[str, str], bool] = {}
    for rows in groups:
        shown = {site: (row["estimate"], row["se"]) for site, row in rows.items() if not row["left_out"]}
        for one, other in combinations(shown, 2):
            agree[one, other] = agree.get((one, other), True) and shown[one] == shown[other]
    for (one, other), same in agree.items():
        if same:
            raise InputError(
                f"The sites '{one}' and '{other}' have identical estimates, so they are the same persons "
                "given twice. Leave one of them out."
            )


def _pool(
    key: tuple, keys: list[str], rows: dict[str, Row], expected: list[str], back: Callable[[Any], Any]
) -> tuple[Row, list[Row]]:
    """The pooled row of one quantity, and a row for each site that was `expected` to estimate it."""
    labels = dict(zip(keys, key, strict=True))
    absent: Row = {"estimate": np.nan, "se": np.nan, "left_out": "not estimated"}
    by_site: list[Row] = [labels | rows.get(site, absent) | {"site": site} for site in expected]
    used = [row for row in by_site if not row["left_out"]]
    errors = np.array([row["se"] for row in used])
    meta = meta_analyse(np.array([row["estimate"] for row in used]), errors)
    for row, weight, fixed in zip(
        used, percent_weights(errors, meta.tau2), percent_weights(errors, 0), strict=True
    ):
        row |= {"weight": weight, "weight_fixed": fixed}
    for row in by_site:
        row |= dict(zip(SUFFIXES, back(_wald(row["estimate"], row["se"])), strict=False))
    random = [meta.estimate, meta.lower, meta.upper, meta.prediction_lower, meta.prediction_upper]
    pooled = {
        "n_sites": len(used),
        "sites": "; ".join(row["site"] for row in used),
        "left_out": "; ".join(f"{row['site']} ({row['left_out']})" for row in by_site if row["left_out"]),
        # A hidden count is missing, and so is any total that needs it.
        **{count: sum(row[count] for row in used) if used else np.nan for count in COUNTS},
        **dict(zip(SUFFIXES, back(np.r_[random, _wald(meta.fixed_estimate, meta.fixed_se)]), strict=True)),
    }
    return labels | vars(meta) | pooled, by_site


def _wald(estimate: float, se: float) -> np.ndarray:
    return np.array([estimate, *wald(estimate, se)])


def _pooled_table(pooled: list[tuple[Row, list[Row]]], keys: list[str], shown: str) -> pd.DataFrame:
    columns = [*keys, "n_sites", "sites", "left_out", *COUNTS, *STATISTICS, *SUFFIXES]
    return _table([row for row, _ in pooled], columns, shown)


def _site_table(pooled: list[tuple[Row, list[Row]]], keys: list[str], shown: str) -> pd.DataFrame:
    columns = [*keys, "site", *COUNTS, "estimate", "se", *SUFFIXES[:3], "weight", "weight_fixed", "left_out"]
    return _table([row for _, rows in pooled for row in rows], columns, shown)


def _table(rows: list[Row], columns: list[str], shown: str = "") -> pd.DataFrame:
    """Values on the reader's scale take the prefix `shown`. Cells emptied by a site's policy are marked."""
    names = {suffix: shown + suffix for suffix in SUFFIXES}
    table = pd.DataFrame(rows, columns=columns).rename(columns=names)
    table[COUNTS] = table[COUNTS].astype(float).astype("Int64")
    marks = []
    for row in rows:
        reasons = row.get("left_out", "")
        hidden = [
            count for count in COUNTS if count in row and np.isnan(row[count]) and row.get("n_sites") != 0
        ]
        if reasons == HIDDEN or (row.get("n_sites") == 0 and f"({HIDDEN})" in reasons):
            hidden += [
                names.get(name, name) for name in ["estimate", "se", *SUFFIXES[:3]] if np.isnan(row[name])
            ]
        marks.append(";".join(hidden))
    return table.assign(suppressed=marks)


def _notes(sites: list[Site], two_stage: bool, pooled: list[Row]) -> list[str]:
    studies = [site for site in sites if site.kind == "study"]
    external = [site for site in sites if site.kind == "external"]
    notes = []
    if external:
        notes.append(
            f"External validation ({', '.join(site.name for site in external)}) fits no model, so it gives "
            "no hazard ratios. Its estimates are never pooled with those on development persons."
        )
    if len({site.source for site in external}) > 1:
        notes.append("The sites validated different models, and each model is pooled on its own.")
    if len({site.design for site in studies}) > 1:
        designs = "; ".join(f"{site.name}: {site.design}" for site in studies)
        notes.append(f"The sites' risks come from different designs ({designs}). Each is pooled on its own.")
    if studies and not two_stage:
        notes.append(
            "O/E ratios and calibration slopes on development persons are not pooled: they have valid "
            "standard errors only under two-stage validation."
        )
    if any(row["upper"] - row["estimate"] < Z * row["fixed_se"] for row in pooled if row["n_sites"] > 1):
        notes.append(
            "Where the sites agree more closely than chance would have it, the Hartung-Knapp interval is "
            "narrower than the fixed-effect interval. Read the wider of the two."
        )
    return notes
