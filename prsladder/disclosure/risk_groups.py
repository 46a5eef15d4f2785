"""Groups of predicted risk for a calibration plot, chosen so that the gate can show them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from prsladder.disclosure.coarsen import barely_censored, clear_of, most_groups
from prsladder.disclosure.policy import Policy
from prsladder.survival.censoring import CENSORED, EVENT
from prsladder.survival.quantiles import quantile_groups

ROOMY = 5  # times `min_count` events per group, from which a threshold seldom falls close to a group's edge
TAILS = (0.1, 0.9)  # of the predictiveness curve


@dataclass(frozen=True)
class RiskGrouping:
    """For one model at one horizon: as many quantile groups, up to `asked`, as can each hold `min_count` events.

    Under light censoring, the events above a threshold can be worked out. An edge a few events from one would
    cost either the two groups or the threshold, so in a small study the edge moves onto the threshold.
    """

    asked: int
    policy: Policy
    thresholds: Sequence[float] = ()
    decision_thresholds: Sequence[float] = ()

    def __call__(self, risk: np.ndarray, state: np.ndarray) -> np.ndarray:
        policy, order, is_event = self.policy, np.argsort(risk), state == EVENT

        def quantiles(groups: int) -> np.ndarray:
            return quantile_groups(risk, np.arange(1, groups) / groups, order)[0]

        def events(groups: int) -> Iterator[np.ndarray]:
            yield np.bincount(quantiles(groups), is_event)

        largest = max(1, min(self.asked, int(is_event.sum()) // policy.min_count))
        group = quantiles(most_groups(largest, events, policy, fewest=min(2, largest)))
        roomy = is_event.sum() >= ROOMY * policy.min_count * (group.max() + 1)
        if roomy or not policy.enabled or not barely_censored(len(risk), (state == CENSORED).sum(), policy):
            return group

        def cut(above: np.ndarray) -> tuple[int, int]:
            return int(above.sum()), int(is_event[above].sum())

        tails = quantile_groups(risk, TAILS, order)[0]
        tails_shown = np.bincount(tails, is_event, 3).min() >= policy.min_count
        ends = [(0, 0), (len(risk), int(is_event.sum()))]
        taken = list(ends)
        for other in [
            *(cut(risk > threshold) for threshold in self.thresholds),
            *(cut(tails > side) for side in (0, 1) if tails_shown),
            *(cut(risk > threshold) for threshold in self.decision_thresholds),
        ]:
            if clear_of(other, taken, policy) and 0 < other[1] < ends[1][1]:
                taken.append(other)
        sizes_above = set()
        for edge in (cut(group > number) for number in range(group.max())):
            close = [other for other in taken[2:] if not clear_of(edge, [other], policy)]
            sizes_above.add(min((abs(other[0] - edge[0]), other[0]) for other in close or [edge])[1])
        group = np.empty(len(risk), np.intp)
        group[order] = np.searchsorted(
            sorted(len(risk) - size for size in sizes_above), np.arange(len(risk)), "right"
        )
        return group
