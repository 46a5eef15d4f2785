"""What a biobank brings to the pooling, and its estimates on the scales on which they are pooled."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from math import nan
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from prsladder import tables
from prsladder.tables import Pooling, ResultColumn, ResultTable

HIDDEN, NOT_ESTIMATED = "hidden", "not estimated"
COUNTS = ["n", "n_events"]
Cells = dict[str, Any]  # one row of a table


@dataclass(frozen=True)
class Site:
    """A biobank's protected tables. Nothing else is ever pooled, so pooling cannot reveal what they hide."""

    name: str
    kind: str  # "study", "external" or "overview"
    policy: str
    design: str  # of the risks
    source: str  # which model an external site validated
    n: float
    n_events: float
    results: Mapping[str, pd.DataFrame]
    comparators: Collection[str] = ()
    is_earlier: bool = False  # its version did not check the censoring

    def rows(self, table: str) -> list[Cells]:
        return self.results[table].to_dict("records") if table in self.results else []


@dataclass(frozen=True)
class PoolingScale:
    forward: Callable[[Any], Any]
    derivative: Callable[[Any], Any]
    back: Callable[[Any], Any]


SCALES = {
    "logit": PoolingScale(logit, lambda p: 1 / (p * (1 - p)), expit),
    "log": PoolingScale(np.log, np.reciprocal, np.exp),
    "identity": PoolingScale(np.positive, np.ones_like, np.positive),
}


@dataclass(frozen=True)
class SiteEstimate:
    """One site's estimate and error on the pooling scale, or the reason that it is left out."""

    estimate: float = nan
    se: float = nan
    left_out: str = NOT_ESTIMATED
    counts: Mapping[str, float] = field(default_factory=dict)  # NaN where hidden


def site_estimates(
    site: Site, pooling: Pooling, scores: Collection[str], two_stage: bool
) -> Iterator[tuple[Cells, SiteEstimate]]:
    """The site's estimates for one pooled table, each with the values of that table's keys."""
    for table, column in pooling.sources:
        about = {"measure": column.name, "design": site.design, "source": site.source}
        counts_of = _counts(site, table)
        for row in map(_with_risk_ratio, site.rows(table)):
            # An earlier release lacks the newer measures.
            if column.name in row and _is_pooled(row, table, scores, two_stage):
                # A published risk is the same, whatever models a site has.
                own = about | {"design": "", "source": ""} if row.get("model") in site.comparators else about
                given = {key: own[key] if key in own else row[key] for key in pooling.table.keys}
                labels = {key: None if pd.isna(value) else value for key, value in given.items()}
                yield labels, _estimate(row, column, counts_of(row))


def _with_risk_ratio(row: Cells) -> Cells:
    """An earlier release has the two risks of an external validation, but not their ratio."""
    if "oe_risk_ratio" in row or row.get("evaluation") != "external" or not row.get("expected_risk"):
        return row
    observed, error, expected = (
        _number(row[name]) for name in ("observed_risk", "observed_risk_se", "expected_risk")
    )
    suppressed = row["suppressed"].replace("observed_risk", "oe_risk_ratio")
    return row | {
        "oe_risk_ratio": observed / expected,
        "oe_risk_ratio_se": error / expected,
        "suppressed": suppressed,
    }


def _is_pooled(row: Cells, table: ResultTable, scores: Collection[str], two_stage: bool) -> bool:
    if "term" in table.keys:
        return row["term"] in scores
    # Apparent calibration is near 1 by construction. Corrected, only two stages give it an error.
    if table.rules == tables.CALIBRATION_MODELS.rules and row["evaluation"] != "external":
        return two_stage and row["evaluation"] != "apparent"
    return True


def _counts(site: Site, table: ResultTable) -> Callable[[Cells], dict[str, float]]:
    """Gives the persons and events behind a row of `table`, as far as the site's tables state them."""
    whole_cohort = table.rules == tables.LADDER_COEFFICIENTS.rules
    totals = {"n": site.n, "n_events": site.n_events} if whole_cohort else {}
    # A measure's events are those by its horizon, which the table of calibration counts.
    where = [key for key in ("variable", "subgroup", "horizon") if key in table.keys]
    counted = tables.SUBGROUP_CALIBRATION if "subgroup" in where else tables.CALIBRATION_MODELS

    def persons(row: Cells) -> tuple:
        """A comparator may be evaluated on fewer persons than the models."""
        return *(row[key] for key in where), *({row.get("model"), row.get("reduced")} & set(site.comparators))

    events = {
        persons(row): row["observed_events"]
        for row in reversed(site.rows(counted) if "horizon" in where else [])
    }

    def counts_of(row: Cells) -> dict[str, float]:
        by_horizon = {"n_events": events.get(persons(row))} if "horizon" in where else {}
        given = totals | by_horizon | row
        return {count: _number(given[count]) for count in COUNTS if count in given}

    return counts_of


def _number(value: Any) -> float:
    return nan if pd.isna(value) else float(value)


def _estimate(row: Cells, column: ResultColumn, counts: dict[str, float]) -> SiteEstimate:
    """The error moves to the pooling scale by the delta method."""
    scale, error = SCALES[str(column.scale)], "se" if column.name == "estimate" else f"{column.name}_se"
    value = np.float64(_number(row[column.name]))
    with np.errstate(divide="ignore", invalid="ignore"):
        estimate, se = scale.forward(value), _number(row.get(error)) * scale.derivative(value)
    if {column.name, error} & set(row["suppressed"].split(";")):
        reason = HIDDEN
    elif np.isnan(value):
        reason = NOT_ESTIMATED
    elif not np.isfinite(estimate):
        reason = "at the end of its range"
    else:
        reason = "" if 0 < se < np.inf else "no standard error"
    return SiteEstimate(estimate if np.isfinite(estimate) else nan, nan if reason else se, reason, counts)
