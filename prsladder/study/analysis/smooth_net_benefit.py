"""A decision curve from the smooth calibration curve, for a study with too few events to show the observed one."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from prsladder import tables
from prsladder.assess.measure import CORRECTED
from prsladder.disclosure.coarsen import barely_censored, round_grid
from prsladder.disclosure.policy import Policy
from prsladder.models.export import Export
from prsladder.models.ladder import Ladder
from prsladder.models.predict import predict_risk
from prsladder.study.analysis.parts import Analysis, PartResult, rows

POINTS = 50  # at most
FEWEST_OBSERVED_POINTS = 10  # under light censoring, each takes `min_count` events


def smooth_decision_curves(
    analysis: Analysis, models: Ladder | Export, found: Mapping[str, pd.DataFrame], grid: Sequence[float]
) -> Iterator[PartResult]:
    """Of the base and the full model, from the tables that their assessment `found`."""
    curves, thresholds = found[tables.CALIBRATION_CURVE], round_grid(0, max(grid, default=0), POINTS)
    curves = curves[curves["evaluation"] != CORRECTED]
    for counts in found[tables.ASSESSMENT_COUNTS].to_dict("records"):
        for name in (analysis.spec.base.name, analysis.spec.full.name):
            curve = curves[(curves["model"] == name) & (curves["horizon"] == counts["horizon"])].dropna()
            if len(curve) and _too_few_events(counts, analysis.policy):
                risk = predict_risk(models.models[name], analysis.cohort.data, counts["horizon"])
                table = smooth_net_benefit(risk[np.isfinite(risk)], curve, thresholds)
                yield rows({tables.NET_BENEFIT_SMOOTH: table}, model=name, horizon=counts["horizon"])


def _too_few_events(counts: Mapping, policy: Policy) -> bool:
    few = counts["n_events"] < FEWEST_OBSERVED_POINTS * policy.min_count
    return policy.enabled and few and barely_censored(counts["n"], counts["n_censored"], policy)


def smooth_net_benefit(risk: np.ndarray, calibration: pd.DataFrame, thresholds: np.ndarray) -> pd.DataFrame:
    """Each person above the threshold counts with their calibrated risk in place of their outcome.

    Beyond the ends of the calibration curve, the ratio of calibrated to predicted risk stays as it is there.
    """
    ratio = calibration["observed"] / calibration["predicted"]
    calibrated = np.minimum(risk * np.interp(risk, calibration["predicted"], ratio), 1)
    above = [calibrated[risk > threshold] for threshold in thresholds]
    benefit = [(values - t).sum() / (1 - t) / len(risk) for values, t in zip(above, thresholds, strict=True)]
    return pd.DataFrame({"threshold": thresholds, "net_benefit": benefit, "n_above": list(map(len, above))})
