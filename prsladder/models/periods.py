"""The scores' hazard ratios in successive periods of follow-up, which show an effect that fades or grows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.errors import DataError
from prsladder.models.ladder import Ladder, require_ladder
from prsladder.models.regression import Regression, crossed
from prsladder.survival.compiled import Floats
from prsladder.survival.times import TOLERANCE

MAX_PERIODS = 3
MIN_EVENTS = 20
_UNEVEN = 0.05  # the share of all events by which a round cut may miss an even split


def round_cuts(times: Floats, min_events: int) -> list[float]:
    """Round times that split the events into up to three periods of about equal size, each with `min_events`."""
    times = np.sort(times) - TOLERANCE
    power = np.floor(np.log10(times[-1]))
    steps = [digit * 10.0**exponent for exponent in power - np.arange(4) for digit in (5, 1)]

    def before(cuts: Floats) -> np.ndarray:
        return np.searchsorted(times, cuts, side="right")

    def cut_at(share: float) -> float:
        quantile = times[int(share * len(times))]
        candidates = np.array([step * (quantile // step + up) for step in steps for up in (0, 1)]).round(9)
        miss = np.abs(before(candidates) / len(times) - share).reshape(-1, 2)
        roundest = np.argmax(miss.min(axis=1) <= miss.min() + _UNEVEN)  # tied times may allow no even split
        return float(candidates[2 * roundest + miss[roundest].argmin()])

    for n_periods in range(MAX_PERIODS, 1, -1):
        cuts = sorted({cut_at(k / n_periods) for k in range(1, n_periods)})
        if np.diff([0, *before(np.array(cuts)), len(times)]).min() >= min_events:
            return cuts
    raise DataError(f"The events are too few, or too tied, for two periods of at least {min_events} each.")


def compare_periods(
    ladder: Ladder,
    cuts: Sequence[float] | float | None = None,
    model: str | None = None,
    min_events: int = MIN_EVENTS,
) -> pd.DataFrame:
    """Each score's hazard ratio in periods of the model's time scale, which are closed on the right.

    The model (the full one by default) is refitted with score coefficients for each period and common covariate
    effects, as after R's ``survSplit``. Without `cuts` there are up to three periods with about equal events, and at
    least `min_events` each, cut at round times. `ladder.proportional_hazards` has each score's test.
    """
    chosen, follow_up = require_ladder(ladder).with_scores(model), ladder.follow_up()
    times, scores = follow_up.intervals[1][follow_up.events()], chosen.scores
    cuts = (
        round_cuts(times, arguments.whole("min_events", min_events))
        if cuts is None
        else arguments.increasing("cuts", cuts)
    )
    first, last = ladder.options.period or (0.0, np.inf)
    origin = 0.0 if ladder.design == "index" else ladder.cohort.entry_lag
    starts, ends = np.array([max(first, origin), *cuts]), np.array([*cuts, last])
    if not (n_events := np.bincount(np.searchsorted(cuts, times - TOLERANCE), minlength=len(ends))).all():
        raise DataError("A period has no events. Choose `cuts` within the follow-up.")

    # Each period is a stratum, with a row for every person who is at risk in it.
    entry, exit = follow_up.intervals
    stays = (follow_up.state == 2) & ladder.options.subdistribution
    period, persons = np.nonzero((entry < ends[:, None]) & ((exit > starts[:, None]) | stays))
    rows = follow_up.of_rows(persons).during(np.where(period, starts[period], -np.inf), ends[period])
    columns = ladder.columns(chosen.name).of_rows(persons)
    in_period = columns.matrix[: len(scores), None] * (period == np.arange(len(ends))[:, None])
    terms = [score for score in scores for _ in ends]
    names = [f"{score} after {start:g}" for score in scores for start in starts]
    columns = columns.after(in_period.reshape(len(terms), -1), names, terms)
    regression = Regression(replace(rows, stratum=crossed(period, rows.stratum)), columns)
    found = regression.estimates(
        "by period", range(len(terms)), range(len(terms) + len(scores), len(columns.names))
    )
    spans = {"start": starts, "end": ends, "n_events": n_events}
    return pd.DataFrame(
        {
            "term": terms,
            **{name: np.tile(values, len(scores)) for name, values in spans.items()},
            **found.columns(len(terms)),
        }
    )
