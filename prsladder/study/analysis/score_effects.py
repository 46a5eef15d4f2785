"""How each score's hazard ratio in the full model changes with time, and along the score."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from prsladder import tables
from prsladder.errors import DataError
from prsladder.models.ladder import Ladder
from prsladder.models.periods import MIN_EVENTS, compare_periods
from prsladder.models.score_groups import checked_cuts
from prsladder.models.shape import quantile_hazard_ratios, score_spline
from prsladder.study.analysis.parts import Analysis, PartResult, attempt, rows
from prsladder.study.plan.ladder_keys import ShapeKeys
from prsladder.survival.quantiles import quantile_groups

_UNEVEN = 0.2  # how far ties may take a group from its stated size, as a share of that size


def score_effects(analysis: Analysis, ladder: Ladder) -> Iterator[PartResult]:
    yield rows({tables.PROPORTIONAL_HAZARDS: ladder.proportional_hazards})
    yield from attempt("period_coefficients", _periods(analysis, ladder))
    if plan := analysis.parameters.ladder.shape:
        for score in analysis.spec.scores:
            yield from attempt(f"shape:{score}:spline", _spline(analysis, ladder, score, plan))
            yield from attempt(f"shape:{score}:groups", _quantiles(analysis, ladder, score, plan))
            for cut in plan.cut_probs:
                yield from attempt(f"shape:{score}:{cut:g}", _top(analysis, ladder, score, cut))


def _periods(analysis: Analysis, ladder: Ladder) -> Iterator[PartResult]:
    least = max(MIN_EVENTS, analysis.policy.min_count)
    yield rows({tables.PERIOD_COEFFICIENTS: compare_periods(ladder, min_events=least)})


def _spline(analysis: Analysis, ladder: Ladder, score: str, plan: ShapeKeys) -> Iterator[PartResult]:
    found = score_spline(ladder, score, plan.spline_df)
    curve = found.curve[found.curve["n"] >= analysis.policy.min_count]
    yield rows({tables.SCORE_SPLINE: curve, tables.SCORE_SPLINE_TESTS: found.test})


def _groups(
    analysis: Analysis, ladder: Ladder, score: str, probs: list[float], reference: int
) -> pd.DataFrame:
    """One reason serves for no events and for few, since a release must not tell them apart."""
    group, found = quantile_groups(ladder.cohort.data[score].to_numpy(copy=True), probs)
    events = np.bincount(group[ladder.follow_up().events()], minlength=found)
    if (
        found <= len(probs)
        or events.min() < max(analysis.policy.min_count, 1)
        or np.abs(np.bincount(group) / np.diff([0, *probs, 1]) / len(group) - 1).max() > _UNEVEN
    ):
        asked = f"by {len(probs) + 1} groups" if len(probs) > 1 else f"for its top {100 * (1 - probs[0]):g}%"
        raise DataError(
            f"The score '{score}' has too few events, or too many ties, for a hazard ratio {asked}."
        )
    return quantile_hazard_ratios(ladder, score, cut_probs=probs, reference=reference)


def _quantiles(analysis: Analysis, ladder: Ladder, score: str, plan: ShapeKeys) -> Iterator[PartResult]:
    table = _groups(analysis, ladder, score, checked_cuts(plan.groups, None), plan.reference)
    yield rows({tables.QUANTILE_COEFFICIENTS: table})


def _top(analysis: Analysis, ladder: Ladder, score: str, cut: float) -> Iterator[PartResult]:
    top = _groups(analysis, ladder, score, [cut], 1)[1:].drop(columns=["group", "from_prob", "to_prob"])
    yield rows({tables.TOP_COEFFICIENTS: top}, term=score, cut_prob=cut)
