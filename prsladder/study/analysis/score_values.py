"""Where to cut a score whose ties allow no quantile groups, such as an allele count or a carrier flag."""

import numpy as np

from prsladder.errors import DataError
from prsladder.models.score_groups import raw_values
from prsladder.study.analysis.parts import Analysis
from prsladder.survival.quantiles import quantile_groups
from prsladder.survival.times import TOLERANCE

_COMMON = (
    0.01  # the share of the persons who must have a value that is not a whole number, for a cut to name it
)


def cut_values(analysis: Analysis, score: str, last_time: float) -> list[float] | None:
    """None for a score that has the plan's quantile groups. Small groups join their smaller neighbour."""
    cohort, most = analysis.cohort, analysis.parameters.risk.groups
    raw = raw_values(cohort, score)
    values, holders = np.unique(raw, return_counts=True)
    if len(values) > most and quantile_groups(raw, np.arange(1, most) / most)[1] == most:
        return None
    least, min_at_risk = analysis.policy.min_count, analysis.parameters.guards.min_at_risk
    named = (values == values.round()) | (holders >= max(least, _COMMON * len(raw)))
    if not (cuts := values[:-1][named[:-1]].tolist()):
        return None
    stop = cohort.data["stop"].to_numpy()
    events, followed = (cohort.state == 1) & (stop <= last_time + TOLERANCE), stop >= last_time - TOLERANCE
    while True:
        group = np.searchsorted(cuts, raw)
        sizes = np.bincount(group)
        thin = (np.bincount(group, events) < least) | (np.bincount(group, followed) < min_at_risk)
        if len(cuts) == 1 or not (thin.any() or len(sizes) > most):
            break
        smallest = int(np.where(thin | ~thin.any(), sizes, np.inf).argmin())
        before, _, after = np.array([np.inf, *sizes, np.inf])[smallest : smallest + 3]
        del cuts[smallest - 1 if before <= after else smallest]
    if sizes.min() < max(least, min_at_risk):
        raise DataError(
            "Too few persons differ from the commonest value of the score for a group of their own."
        )
    return cuts
