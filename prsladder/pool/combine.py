"""Combine the biobanks' protected tables into the pooled tables."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from prsladder import tables
from prsladder.errors import InputError
from prsladder.pool.meta_analysis import meta_analyse, percent_weights
from prsladder.pool.sites import COUNTS, HIDDEN, SCALES, Cells, Site, SiteEstimate, site_estimates
from prsladder.results import Result, result
from prsladder.survival.intervals import Z, wald
from prsladder.tables import Pooling, ResultTable

Quantities = dict[tuple, dict[str, SiteEstimate]]  # by the values of a pooled table's keys, then by site


@result
class PooledResults(Result):
    """The result of `pool_results`. `tables` has every table by its name in a release folder."""

    tables: dict[str, pd.DataFrame]
    notes: list[str]

    @property
    def coefficients(self) -> pd.DataFrame:
        return self.tables[tables.POOLED_COEFFICIENTS]

    @property
    def performance(self) -> pd.DataFrame:
        return self.tables[tables.POOLED_PERFORMANCE]

    @property
    def site_coefficients(self) -> pd.DataFrame:
        return self.tables[tables.POOLED_SITE_COEFFICIENTS]

    @property
    def site_performance(self) -> pd.DataFrame:
        return self.tables[tables.POOLED_SITE_PERFORMANCE]

    @property
    def sites(self) -> pd.DataFrame:
        return self.tables[tables.POOLED_SITES]

    def _blocks(self) -> Iterator[str | pd.DataFrame]:
        yield f"Random-effects estimates over {', '.join(self.sites['site'])}, with Hartung-Knapp intervals."
        for pooling in tables.POOLINGS:
            if len(table := self.tables.get(pooling.table, pd.DataFrame())):
                keys, shown = [k for k in pooling.table.keys if k not in ("design", "source")], pooling.value
                yield table[[*keys, "n_sites", shown, f"{shown}_lower", f"{shown}_upper", "i_squared"]]
        yield from self.notes


def combine_sites(sites: list[Site], scores: list[str], two_stage: bool) -> PooledResults:
    """Pool every column that is declared with a pooling scale. Like is only pooled with like."""
    found = [(pooling, _quantities(sites, pooling, scores, two_stage)) for pooling in tables.POOLINGS]
    _refuse_copies([by_site for _, quantities in found for by_site in quantities.values()])
    over_sites: dict[str, pd.DataFrame] = {}
    at_sites: dict[str, pd.DataFrame] = {}
    every_row = []
    for pooling, quantities in found:
        pooled = [_pool(pooling, key, estimates, sites) for key, estimates in quantities.items()]
        every_row += [row for row, _ in pooled]
        over_sites[pooling.table] = _table([row for row, _ in pooled], pooling.table, pooling.value)
        site_rows = [row for _, rows in pooled for row in rows]
        at_sites[pooling.by_site] = _table(site_rows, pooling.by_site, pooling.value)
    described = _table([vars(site) | {"site": site.name} for site in sites], tables.POOLED_SITES)
    return PooledResults(
        over_sites | at_sites | {tables.POOLED_SITES: described}, _notes(sites, two_stage, every_row)
    )


def _quantities(sites: list[Site], pooling: Pooling, scores: Collection[str], two_stage: bool) -> Quantities:
    quantities: Quantities = {}
    for site in sites:
        for key, estimate in site_estimates(site, pooling, scores, two_stage):
            quantities.setdefault(key, {})[site.name] = estimate
    if pooling.of_hazard_ratios:
        return quantities

    def order(key: tuple) -> tuple:
        """Development comes before external validation, which has a source. Models keep the ladder's order."""
        labels = dict(zip(pooling.table.keys, key, strict=True))
        later = [labels[name] for name in ("source", "design", "evaluation", "horizon") if name in labels]
        return list(pooling.measures).index(labels["measure"]), *later

    return {key: quantities[key] for key in sorted(quantities, key=order)}


def _refuse_copies(quantities: list[dict[str, SiteEstimate]]) -> None:
    """Different persons never agree to six digits in every estimate and error."""
    agree: dict[tuple[str, str], bool] = {}
    for by_site in quantities:
        shown = {site: (found.estimate, found.se) for site, found in by_site.items() if not found.left_out}
        for one, other in combinations(shown, 2):
            agree[one, other] = agree.get((one, other), True) and shown[one] == shown[other]
    for (one, other), same in agree.items():
        if same:
            raise InputError(
                f"The sites '{one}' and '{other}' have identical estimates, so they are the same persons "
                "given twice. Leave one of them out."
            )


def _pool(
    pooling: Pooling, key: tuple, estimates: Mapping[str, SiteEstimate], sites: list[Site]
) -> tuple[Cells, list[Cells]]:
    """The pooled row of one quantity, and a row for each site that was expected to estimate it."""
    labels, value = dict(zip(pooling.table.keys, key, strict=True)), pooling.value
    if pooling.of_hazard_ratios:
        scale, expected = "log", [site for site in sites if site.kind == "study"]
    else:
        scale = str(pooling.measures[labels["measure"]].scale)
        expected = [s for s in sites if (s.design, s.source) == (labels["design"], labels["source"])]
    by_site = {site.name: estimates.get(site.name, SiteEstimate()) for site in expected}
    used = {name: found for name, found in by_site.items() if not found.left_out}
    errors = np.array([found.se for found in used.values()])
    meta = meta_analyse(np.array([found.estimate for found in used.values()]), errors)
    weights = {
        column: dict(zip(used, percent_weights(errors, tau2), strict=True))
        for column, tau2 in (("weight", meta.tau2), ("weight_fixed", 0))
    }

    def shown(name: str, estimate: float, limits: Sequence[float]) -> Cells:
        """An interval on the reader's scale."""
        values = SCALES[scale].back(np.array([estimate, *limits]))
        return dict(zip([name, f"{name}_lower", f"{name}_upper"], values, strict=True))

    site_rows = [
        {**labels, "site": name, **vars(found), **found.counts}
        | shown(value, found.estimate, wald(found.estimate, found.se))
        | {column: by_name.get(name) for column, by_name in weights.items() if name in used}
        for name, found in by_site.items()
    ]
    # A hidden count is missing, and so is any total that needs it.
    known = [count for count in COUNTS if used and all(count in found.counts for found in used.values())]
    pooled = {
        "scale": scale,
        "n_sites": len(used),
        "sites": "; ".join(used),
        "left_out": "; ".join(
            f"{name} ({found.left_out})" for name, found in by_site.items() if found.left_out
        ),
        **{count: sum(found.counts[count] for found in used.values()) for count in known},
        **shown(value, meta.estimate, (meta.lower, meta.upper)),
        **shown(f"{value}_prediction", meta.estimate, (meta.prediction_lower, meta.prediction_upper)),
        **shown(f"{value}_fixed", meta.fixed_estimate, wald(meta.fixed_estimate, meta.fixed_se)),
    }
    return labels | vars(meta) | pooled, site_rows


def _table(rows: list[Cells], declaration: ResultTable, value: str = "") -> pd.DataFrame:
    """The declared columns of the rows. Cells emptied by a site's policy are marked."""
    table = pd.DataFrame(rows, columns=declaration.column_names)
    table[COUNTS] = table[COUNTS].astype(float).astype("Int64")
    marks = []
    for row in rows:
        reasons, emptied = row.get("left_out", ""), [count for count in COUNTS if count in row]
        if reasons == HIDDEN or (row.get("n_sites") == 0 and f"({HIDDEN})" in reasons):
            emptied += ["estimate", "se", value, f"{value}_lower", f"{value}_upper"]
        marks.append(";".join(name for name in emptied if np.isnan(row[name])))
    return table.assign(suppressed=marks)


def _notes(sites: list[Site], two_stage: bool, pooled: list[Cells]) -> list[str]:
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
