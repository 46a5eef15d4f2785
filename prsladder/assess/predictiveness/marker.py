"""One marker of a binary outcome: its checked values, its estimates, and draws from their distribution."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from prsladder.assess.predictiveness.curve import PERCENTILES, MarkerDistribution, fit_curve
from prsladder.assess.predictiveness.influence import influence
from prsladder.assess.predictiveness.measures import MEASURES, Summary, summarize
from prsladder.assess.predictiveness.tails import Tails
from prsladder.errors import DataError, InputError
from prsladder.survival.logistic import expit

# The order of a marker's values. The curve at PERCENTILES follows them.
QUANTITIES = [*MEASURES, "share_low", "npv", "share_high", "ppv", "intercept", "slope"]


@dataclass(frozen=True)
class Marker:
    values: np.ndarray
    outcome: np.ndarray
    tails: Tails

    @cached_property
    def order(self) -> np.ndarray:
        return np.argsort(self.values)

    @cached_property
    def fit(self) -> tuple[Summary, int]:
        return self._fit(np.ones(len(self.values)), 1, None)

    @property
    def rising(self) -> np.ndarray:
        """The marker, with its sign turned if the risk falls with it."""
        return self.fit[1] * self.values

    def estimates(self, counts: np.ndarray | None = None) -> np.ndarray:
        """QUANTITIES and the curve, in the sample or in a resample of it."""
        summary, direction = self.fit
        if counts is not None:
            summary, direction = self._fit(counts.astype(float), direction, summary.curve.start)
        curve = summary.curve
        named = dict(zip(MEASURES, summary.measures, strict=True)) | summary.tail_values()
        named |= {"intercept": curve.intercept, "slope": direction * curve.slope}
        return np.r_[[named[name] for name in QUANTITIES], curve.at(PERCENTILES)]

    def multiplier_draws(self, n_draws: int, seed: int) -> Iterator[np.ndarray]:
        """Draws from the estimates' limiting law: influence values times standard normal variates."""
        (summary, direction), n = self.fit, len(self.values)
        curve, estimates = summary.curve, self.estimates()[: len(QUANTITIES)]
        by_name = influence(summary, self.tails, self.rising, self.outcome, np.ones(n))
        by_name["slope"] = direction * by_name["slope"]
        derivatives = np.array([by_name[name] for name in QUANTITIES])[:, self.order[::direction]] / n
        ranks = np.rint(PERCENTILES * n).astype(int)
        rng = np.random.default_rng(seed)
        for _ in range(n_draws):
            multipliers = rng.standard_normal(n)
            draw = estimates + np.einsum("qi,i", derivatives, multipliers)  # BLAS would start threads
            # Moving the percentiles by the empirical process needs no density of the marker.
            running = np.r_[0, np.cumsum(multipliers - multipliers.mean())]
            quantiles = curve.sample.marker[curve.sample.level_at(PERCENTILES - running[ranks] / n)]
            yield np.r_[draw, np.sort(expit(draw[-2] + draw[-1] * direction * quantiles))]

    def _fit(
        self, weights: np.ndarray, direction: int, start: tuple[float, float] | None
    ) -> tuple[Summary, int]:
        """The summary and the sign of the slope, of which `direction` is a first guess."""
        sample = MarkerDistribution.of(self.values, self.outcome, weights, self.order)
        sample = sample if direction > 0 else sample.turned()
        curve = fit_curve(sample, start)
        if curve.slope < 0:
            curve, direction = fit_curve(sample.turned()), -direction
        return summarize(curve, self.tails), direction


def checked_markers(outcome: Any, markers: dict[str, Any], tails: Tails) -> list[Marker]:
    given = {"outcome": outcome, **markers}
    columns = {name: _column(name, values) for name, values in given.items()}
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"`{name}` has {len(column)}" for name, column in columns.items())
        raise InputError(f"Give one value per person in each argument: {lengths}.")
    indexes = [values.index for values in given.values() if isinstance(values, pd.Series)]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise InputError(
            "The outcome and the marker have different indexes, so their rows may be different persons. "
            "Take them from one data frame, or pass arrays."
        )
    coded = columns.pop("outcome")
    if not np.isin(coded, [0, 1]).all():
        raise InputError(
            "`outcome` must hold only 0 and 1, or False and True. Recode it so that 1 is the event."
        )
    if len(np.unique(coded)) < 2:
        raise DataError("`outcome` must hold persons with the event and persons without it.")
    if messages := tails.wrong_side(coded.mean()):
        raise InputError(*messages)
    return [Marker(values, coded, tails) for values in columns.values()]


def _column(name: str, values: Any) -> np.ndarray:
    try:
        column = pd.Series(values).to_numpy(float, na_value=np.nan, copy=True)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"`{name}` must be one column of numbers.") from None
    if n_bad := int((~np.isfinite(column)).sum()):
        advice = "missing or infinite values. Leave those persons out of every argument."
        raise DataError(f"`{name}` has {n_bad} {advice}", f"`{name}` has {advice}")
    return column
