"""Predictiveness of one marker, or of two on the same persons, for a binary outcome."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from prsladder import ranges
from prsladder.arguments import choice, whole
from prsladder.assess.predictiveness.curve import PERCENTILES
from prsladder.assess.predictiveness.marker import QUANTITIES, Marker, checked_markers
from prsladder.assess.predictiveness.measures import MEASURES, PREDICTIVE_VALUE, members
from prsladder.assess.predictiveness.permutation import permutation_p_values
from prsladder.assess.predictiveness.tails import Cut, Tails
from prsladder.errors import InputError, warn
from prsladder.results import Record, Result, result
from prsladder.survival.intervals import on_logit_scale
from prsladder.survival.streams import resample_counts


@result
class PredictivenessSettings(Record):
    low: float | None
    high: float | None
    scale: str
    n_boot: int
    seed: int
    method: str


@result
class ComparisonSettings(PredictivenessSettings):
    n_perm: int


@result
class Predictiveness(Result):
    """The result of `predictiveness`."""

    topic: ClassVar[str] = "marker"

    measures: pd.DataFrame
    tails: pd.DataFrame
    curve: pd.DataFrame
    coefficients: pd.DataFrame
    tail_counts: pd.DataFrame
    n: int
    n_events: int
    prevalence: float
    ptg_max: float
    share_low: float
    risk_low: float
    npv: float
    share_high: float
    risk_high: float
    ppv: float
    settings: PredictivenessSettings

    def _blocks(self) -> Iterator[str | pd.DataFrame]:
        tails = Tails(self.settings.low, self.settings.high, self.settings.scale)
        yield f"Predictiveness in {self.n:,} persons, prevalence {self.prevalence:.3g}. Tails: {tails}."
        yield self.measures
        yield self.tails


@result
class PredictivenessComparison(Result):
    """The result of `compare_predictiveness`."""

    measures: pd.DataFrame
    marker_1: Predictiveness
    marker_2: Predictiveness
    settings: ComparisonSettings

    def _blocks(self) -> Iterator[str | pd.DataFrame]:
        tails = Tails(self.settings.low, self.settings.high, self.settings.scale)
        yield f"Marker 1 minus marker 2 in {self.marker_1.n:,} persons. Tails: {tails}."
        yield self.measures


def predictiveness(
    outcome: Any,
    marker: Any,
    low: Cut = "auto",
    high: Cut = "auto",
    scale: str = "percentile",
    n_boot: int = 1000,
    seed: int | None = None,
    method: str = "bootstrap",
) -> Predictiveness:
    """The predictiveness curve of a marker, with its total gain and explained variation, whole and partial.

    `outcome` is 0 or 1, and its risk is a logistic function of `marker`, which may raise or lower it.
    `low` and `high` bound the two tails, as percentiles (by default 0.1 and 0.9) or, with ``scale="risk"``,
    as risks; None leaves a tail out. Errors and 95% intervals come from `n_boot` draws, of the nonparametric
    ``"bootstrap"`` or of normal ``"multiplier"`` variates on the influence functions. ``n_boot=0`` gives
    estimates only.
    """
    tails = Tails.checked(low, high, scale)
    settings = _settings(tails, n_boot, seed, choice("method", method, ["bootstrap", "multiplier"]))
    (checked,) = checked_markers(outcome, {"marker": marker}, tails)
    _warn_if_degenerate(checked, "marker")
    if method == "multiplier":
        draws = list(checked.multiplier_draws(settings.n_boot, settings.seed))
    else:
        draws = _bootstrap([checked], settings)[0]
    return _result(checked, draws, settings)


def compare_predictiveness(
    outcome: Any,
    marker_1: Any,
    marker_2: Any,
    low: Cut = "auto",
    high: Cut = "auto",
    scale: str = "percentile",
    n_boot: int = 1000,
    seed: int | None = None,
    n_perm: int = 1000,
) -> PredictivenessComparison:
    """Differences in predictiveness, `marker_1` minus `marker_2`, on the same persons.

    The intervals come from `n_boot` paired bootstrap samples. The p-values come from `n_perm` swaps of the
    two markers on the percentile scale. Either number can be 0. The other arguments are those of
    `predictiveness`.
    """
    tails = Tails.checked(low, high, scale)
    settings, n_perm = _settings(tails, n_boot, seed, "bootstrap"), whole("n_perm", n_perm, 0)
    first, second = checked_markers(outcome, {"marker_1": marker_1, "marker_2": marker_2}, tails)
    _warn_if_degenerate(first, "marker_1")
    _warn_if_degenerate(second, "marker_2")
    draws_1, draws_2 = _bootstrap([first, second], settings)
    one, two = first.fit[0].measures, second.fit[0].measures
    differences = [a[: len(MEASURES)] - b[: len(MEASURES)] for a, b in zip(draws_1, draws_2, strict=True)]
    measures = pd.DataFrame({"measure": MEASURES, "estimate_1": one, "estimate_2": two})
    measures = measures.join(_intervals(one - two, differences)).assign(p_value=np.nan)
    if n_perm:
        measures["p_value"] = permutation_p_values(
            first.rising,
            second.rising,
            outcome=first.outcome,
            weights=np.ones(len(first.outcome)),
            tails=tails,
            n_perm=n_perm,
            seed=settings.seed,
        )
    return PredictivenessComparison(
        measures=measures,
        marker_1=_result(first, draws_1, settings),
        marker_2=_result(second, draws_2, settings),
        settings=ComparisonSettings(**settings, n_perm=n_perm),
    )


def _settings(tails: Tails, n_boot: int, seed: int | None, method: str) -> PredictivenessSettings:
    if ranges.OPTIONAL_REPLICATES.check("n_boot", n_boot) == 1:
        raise InputError("`n_boot` must be 0, for estimates only, or at least 2.")
    seed = int(np.random.default_rng().integers(2**31)) if seed is None else whole("seed", seed, 0, 2**31 - 1)
    return PredictivenessSettings(**vars(tails), n_boot=int(n_boot), seed=seed, method=method)


def _warn_if_degenerate(marker: Marker, name: str) -> None:
    curve = marker.fit[0].curve
    if curve.flagged:
        warn(f"The risk does not change with `{name}`, so its curve is flat and its measures are 0.")
    elif np.isinf(curve.slope):
        warn(
            f"`{name}` separates the persons with the event from those without, so its slope is infinite "
            "and its intervals are unreliable. Check that it was not derived from the outcome."
        )


def _bootstrap(markers: list[Marker], settings: PredictivenessSettings) -> list[list[np.ndarray]]:
    draws: list[list[np.ndarray]] = [[] for _ in markers]
    n = len(markers[0].values)
    for replicate in range(1, settings.n_boot + 1):
        counts = resample_counts(settings.seed, n, replicate)
        for marker, found in zip(markers, draws, strict=True):
            found.append(marker.estimates(counts))
    return draws


def _intervals(estimates: np.ndarray, draws: list[np.ndarray]) -> pd.DataFrame:
    """Percentile intervals. A quantity needs a value in half of the draws, and some spread."""
    se, lower, upper = np.full((3, len(estimates)), np.nan)
    for i, drawn in enumerate(np.transpose(draws)):
        finite = drawn[np.isfinite(drawn)]
        if np.isfinite(estimates[i]) and len(finite) >= max(len(drawn) / 2, 2):
            se[i] = finite.std(ddof=1) if np.ptp(finite) > 1e-12 * abs(estimates[i]) else 0
            if se[i] > 0:
                lower[i], upper[i] = np.quantile(finite, [0.025, 0.975])
    return pd.DataFrame({"estimate": estimates, "se": se, "lower": lower, "upper": upper})


def _result(marker: Marker, draws: list[np.ndarray], settings: PredictivenessSettings) -> Predictiveness:
    summary = marker.fit[0]
    table = _intervals(marker.estimates(), draws)
    curve = table.iloc[len(QUANTITIES) :].reset_index(drop=True).rename(columns={"estimate": "risk"})
    table = table.iloc[: len(QUANTITIES)].set_axis(pd.Index(QUANTITIES, name="measure"))
    if settings.method == "multiplier":
        # Normal draws ignore the range of a proportion, and its skew. Only ptg can be negative.
        shares = table.drop("ptg").query("se > 0")
        table.loc[shares.index, ["lower", "upper"]] = np.transpose(
            on_logit_scale(shares["estimate"], shares["se"])
        )
        table["upper"] = table["upper"].clip(upper=1)
    of_tails = [name for side in marker.tails.cuts for name in (f"share_{side}", PREDICTIVE_VALUE[side])]
    inside = {tail.side: members(summary, tail, marker.rising) for tail in summary.tails}
    return Predictiveness(
        measures=table.loc[MEASURES].assign(maximum=pd.Series({"ptg": summary.ptg_max})).reset_index(),
        tails=table.loc[of_tails].reset_index(),
        curve=curve.assign(percentile=PERCENTILES)[["percentile", "risk", "lower", "upper"]],
        coefficients=pd.DataFrame(
            {
                "term": ["intercept", "marker"],
                **table.loc[["intercept", "slope"], ["estimate", "se"]].to_dict("list"),
            }
        ),
        tail_counts=pd.DataFrame(
            [(side, who.sum(), int(marker.outcome[who].sum())) for side, who in inside.items()],
            columns=["tail", "n", "n_events"],
        ),
        n=len(marker.outcome),
        n_events=int(marker.outcome.sum()),
        prevalence=float(marker.outcome.mean()),
        ptg_max=summary.ptg_max,
        **summary.tail_values(),
        settings=settings,
    )
