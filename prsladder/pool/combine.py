"""Combine the biobanks' protected tables into the pooled tables."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import field
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from prsladder import tables
from prsladder.errors import InputError
from prsladder.pool.headline import GAIN_PRIOR, HAZARD_RATIO_PRIOR, MEASURE_PRIORS, headline
from prsladder.pool.meta_analysis import meta_analyse, percent_weights
from prsladder.pool.sites import COUNTS, HIDDEN, SCALES, Cells, Site, SiteEstimate, site_estimates
from prsladder.results import Result, result
from prsladder.survival.intervals import chi_square_p, false_discovery_rates, wald
from prsladder.tables import Pooling, ResultTable

Quantities = dict[tuple, dict[str, SiteEstimate]]  # by the values of a pooled table's keys, then by site
ALWAYS_WRITTEN = (tables.COEFFICIENT_POOLING, tables.PERFORMANCE_POOLING)  # the others only with rows


@result
class PooledResults(Result):
    """The result of `pool_results`. `tables` has every table by its name in a release folder.

    Of sites with several analyses, `analyses` has the full results of each, by endpoint and analysis.
    """

    tables: dict[str, pd.DataFrame]
    notes: list[str]
    analyses: dict[tuple[str, str], "PooledResults"] = field(default_factory=dict)

    @property
    def overview(self) -> pd.DataFrame:
        return self._table(tables.POOLED_OVERVIEW)

    @property
    def gains(self) -> pd.DataFrame:
        return self._table(tables.POOLED_GAINS)

    @property
    def coefficients(self) -> pd.DataFrame:
        return self._table(tables.POOLED_COEFFICIENTS)

    @property
    def performance(self) -> pd.DataFrame:
        return self._table(tables.POOLED_PERFORMANCE)

    @property
    def site_coefficients(self) -> pd.DataFrame:
        return self._table(tables.POOLED_SITE_COEFFICIENTS)

    @property
    def site_performance(self) -> pd.DataFrame:
        return self._table(tables.POOLED_SITE_PERFORMANCE)

    @property
    def sites(self) -> pd.DataFrame:
        return self._table(tables.POOLED_SITES)

    def _table(self, name: ResultTable) -> pd.DataFrame:
        return self.tables[name] if name in self.tables else _table([], name)

    def _blocks(self) -> Iterator[str | pd.DataFrame]:
        yield f"Random-effects estimates over {', '.join(self.sites['site'])}, with 95% intervals."
        for pooling in (tables.OVERVIEW_POOLING, *ALWAYS_WRITTEN, tables.GAIN_POOLING):
            if len(table := self._table(pooling.table)):
                keys, shown = [k for k in pooling.table.keys if k not in ("design", "source")], pooling.value
                yield table[[*keys, "n_sites", shown, f"{shown}_lower", f"{shown}_upper", "i_squared"]]
        yield from self.notes


def combine_sites(sites: list[Site], scores: list[str], two_stage: bool) -> PooledResults:
    """Pool every column that is declared with a pooling scale. Like is only pooled with like."""
    poolings = [pooling for pooling in tables.POOLINGS if pooling is not tables.OVERVIEW_POOLING]
    return PooledResults(pooled_tables(sites, poolings, scores, two_stage), _notes(sites, two_stage))


def pooled_tables(
    sites: list[Site], poolings: Sequence[Pooling], scores: Collection[str], two_stage: bool
) -> dict[str, pd.DataFrame]:
    found = [(pooling, _quantities(sites, pooling, scores, two_stage)) for pooling in poolings]
    _refuse_copies([by_site for _, quantities in found for by_site in quantities.values()])
    results: dict[str, pd.DataFrame] = {}
    for pooling, quantities in found:
        if quantities or pooling in ALWAYS_WRITTEN:
            pooled = [_pool(pooling, key, estimates, sites) for key, estimates in quantities.items()]
            results[pooling.table] = _table([row for row, _ in pooled], pooling.table, pooling.value)
            site_rows = [row for _, rows in pooled for row in rows]
            results[pooling.by_site] = _table(site_rows, pooling.by_site, pooling.value)
    if (screen := results.get(tables.SCREEN_POOLING.table)) is not None:
        # A screen asks whether a score matters at these sites. Over a few, random effects would discover nothing.
        z = (screen["fixed_estimate"] / screen["fixed_se"]).to_numpy(float)
        screen["fixed_p_value"] = p_values = chi_square_p(z**2, 1)
        screen["fdr"] = false_discovery_rates(p_values)
    described = [vars(site) | {"site": site.name} for site in sites]
    return results | {tables.POOLED_SITES: _table(described, tables.POOLED_SITES)}


def _quantities(sites: list[Site], pooling: Pooling, scores: Collection[str], two_stage: bool) -> Quantities:
    quantities: Quantities = {}
    spellings: dict[str, str] = {}  # one site's "Female" is another's "female"
    for site in sites:
        for labels, estimate in site_estimates(site, pooling, scores, two_stage):
            if name := labels.get("subgroup"):
                labels["subgroup"] = spellings.setdefault(name.casefold() if len(name) > 2 else name, name)
            key = tuple(labels.values())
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
        scale, prior = "log", HAZARD_RATIO_PRIOR
        expected = [site for site in sites if site.kind != "external"]
    else:
        measure = pooling.measures[labels["measure"]]
        scale = str(measure.scale)
        prior = GAIN_PRIOR if measure.signed else MEASURE_PRIORS[scale]
        expected = [s for s in sites if (s.design, s.source) == (labels["design"], labels["source"])]
        if comparing := [
            site for site in sites if {labels.get("model"), labels.get("reduced")} & set(site.comparators)
        ]:
            expected = (
                comparing
                if "model" in labels
                else [site for site in comparing if site.name in [each.name for each in expected]]
            )
    by_site = {site.name: estimates.get(site.name, SiteEstimate()) for site in expected}
    used = {name: found for name, found in by_site.items() if not found.left_out}
    values, errors = np.array([(found.estimate, found.se) for found in used.values()]).reshape(-1, 2).T
    meta = meta_analyse(values, errors)
    head = headline(values, errors, meta, prior)
    weights = {
        column: dict(zip(used, percent_weights(errors, tau2), strict=True))
        for column, tau2 in (("weight", meta.tau2), ("weight_fixed", 0))
    }

    def shown(name: str, estimate: float, limits: Sequence[Any]) -> Cells:
        """An interval on the reader's scale."""
        ends = SCALES[scale].back(np.array([estimate, *limits]))
        return dict(zip([name, f"{name}_lower", f"{name}_upper"], ends, strict=True))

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
        "p_value": head.p_value,
        "every_site_p_value": head.every_site_p_value,
        "hk_p_value": meta.p_value,
        **shown(value, meta.estimate, (head.lower, head.upper)),
        **shown(f"{value}_prediction", meta.estimate, (head.prediction_lower, head.prediction_upper)),
        **shown(f"{value}_hk", meta.estimate, (meta.lower, meta.upper)),
        **shown(f"{value}_hk_prediction", meta.estimate, (meta.prediction_lower, meta.prediction_upper)),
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


def _notes(sites: list[Site], two_stage: bool) -> list[str]:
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
    if len({site.design for site in studies} - {""}) > 1:
        designs = "; ".join(f"{site.name}: {site.design}" for site in studies)
        notes.append(f"The sites' risks come from different designs ({designs}). Each is pooled on its own.")
    if not two_stage and any(tables.CALIBRATION_MODELS in site.results for site in studies):
        notes.append(
            "Calibration on the persons whom a model was fitted on is near perfect by construction. It is "
            "pooled only under two-stage validation."
        )
    if 0 < len(earlier := [site.name for site in sites if site.is_earlier]) < len(sites):
        notes.append(
            f"An earlier prsladder made the release of {', '.join(earlier)}. It neither allowed for censoring that "
            "depends on the predictors, nor adjusted the scores for ancestry. Its estimates are of the same "
            "quantities and are pooled, but run the site again if you can."
        )
    return notes
