"""What a biobank brings to the pooling, and its estimates on the scales on which they are pooled."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from math import nan
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

Row = dict[str, Any]
HIDDEN = "hidden"


@dataclass(frozen=True)
class Site:
    """A biobank's protected tables. Nothing else is ever pooled, so pooling cannot reveal what they hide."""

    name: str
    kind: str  # "study" or "external"
    policy: str
    design: str  # of the risks
    source: str  # which model an external site validated
    n: float
    n_events: float
    results: Mapping[str, pd.DataFrame]

    def rows(self, table: str) -> list[Row]:
        return self.results[table].to_dict("records") if table in self.results else []


@dataclass(frozen=True)
class Scale:
    name: str
    forward: Callable[[Any], Any]
    derivative: Callable[[Any], Any]
    back: Callable[[Any], Any]


LOGIT = Scale("logit", logit, lambda p: 1 / (p * (1 - p)), expit)
LOG = Scale("log", np.log, np.reciprocal, np.exp)
IDENTITY = Scale("identity", np.positive, np.ones_like, np.positive)
# Each measure's table and scale.
PERFORMANCE = {
    "auc": ("discrimination_models", LOGIT),
    "concordance": ("concordance_models", LOGIT),
    "oe_ratio": ("calibration_models", LOG),
    "slope": ("calibration_models", IDENTITY),
}


def coefficient_rows(site: Site, scores: list[str]) -> Iterator[Row]:
    for row in site.rows("ladder_coefficients"):
        if row["term"] in scores:
            counts = {"n": site.n, "n_events": site.n_events}
            yield {
                "model": row["model"],
                "term": row["term"],
                **counts,
                **_estimate(row, "estimate", "se", IDENTITY),
            }


def performance_rows(site: Site, two_stage: bool) -> Iterator[Row]:
    for measure, (table, scale) in PERFORMANCE.items():
        for row in site.rows(table):
            # Apparent calibration is near 1 by construction. Corrected, only two stages give it an error.
            has_error = row["evaluation"] == "external" or (two_stage and row["evaluation"] != "apparent")
            if table == "calibration_models" and not has_error:
                continue
            yield {
                "measure": measure,
                **{key: row[key] for key in ("model", "horizon", "evaluation")},
                "design": site.design,
                "source": site.source,
                "n": _number(row["n"]),
                "n_events": _events_by(site, row["horizon"]),
                **_estimate(row, measure, f"{measure}_se", scale),
            }


def _events_by(site: Site, horizon: float) -> float:
    counts = [row["observed_events"] for row in site.rows("calibration_models") if row["horizon"] == horizon]
    return _number(counts[0]) if counts else nan


def _number(value: Any) -> float:
    return nan if pd.isna(value) else float(value)


def _estimate(row: Row, column: str, error: str, scale: Scale) -> Row:
    """An estimate and its error on the pooling scale (delta method), or the reason that it is left out."""
    value = np.float64(_number(row[column]))
    with np.errstate(divide="ignore", invalid="ignore"):
        estimate, se = scale.forward(value), _number(row[error]) * scale.derivative(value)
    if {column, error} & set(row["suppressed"].split(";")):
        reason = HIDDEN
    elif np.isnan(value):
        reason = "not estimated"
    elif not np.isfinite(estimate):
        reason = "at the end of its range"
    else:
        reason = "" if 0 < se < np.inf else "no standard error"
    return {
        "estimate": estimate if np.isfinite(estimate) else nan,
        "se": nan if reason else se,
        "left_out": reason,
    }
