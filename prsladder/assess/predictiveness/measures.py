"""Summary measures of a predictiveness curve, whole and over its tails.

The partial total gain comes from the outcomes seen in the tails, and the other three from the fitted risks.
"""

from dataclasses import dataclass
from math import nan

import numpy as np

from prsladder.assess.predictiveness.curve import SLACK, PredictivenessCurve
from prsladder.assess.predictiveness.tails import Tails
from prsladder.survival.compiled import dot

MEASURES = ["tg", "pev", "ptg", "ppev"]
PREDICTIVE_VALUE = {"low": "npv", "high": "ppv"}


@dataclass(frozen=True)
class Tail:
    """One tail of a curve. A percentile that cuts through a level takes the same part of each person."""

    side: str
    levels: slice
    mass: np.ndarray  # weight of each of the levels that lies in the tail
    share: float
    events: float  # share of all persons who are in the tail and have the event
    squares: float  # integral of (risk - prevalence)^2 over the tail
    ceiling: float  # area between the prevalence and 0 (low) or 1 (high) over the tail

    @property
    def sign(self) -> int:
        return 1 if self.side == "high" else -1

    @property
    def edge(self) -> int:
        """The innermost level."""
        return self.levels.start if self.side == "high" else self.levels.stop - 1


@dataclass(frozen=True)
class Summary:
    curve: PredictivenessCurve
    tails: list[Tail]
    tg: float
    pev: float
    ptg: float
    ppev: float

    @property
    def measures(self) -> np.ndarray:
        return np.array([self.tg, self.pev, self.ptg, self.ppev])

    @property
    def ptg_max(self) -> float:
        """The partial total gain of a perfect marker with tails of the same shares."""
        prevalence = self.curve.sample.prevalence
        ceiling = sum(tail.ceiling for tail in self.tails)
        gain = sum(
            min(tail.ceiling, (1 - tail.share) * _towards(tail.side, prevalence)) for tail in self.tails
        )
        return gain / ceiling if ceiling > 0 else nan

    def tail_values(self) -> dict[str, float]:
        """The share, the risk at the inner edge and the predictive value of each tail."""
        values = {
            "share_low": 0.0,
            "risk_low": nan,
            "npv": nan,
            "share_high": 0.0,
            "risk_high": nan,
            "ppv": nan,
        }
        for tail in self.tails:
            if tail.share > 0:
                values[f"share_{tail.side}"] = tail.share
                values[f"risk_{tail.side}"] = float(self.curve.risk[tail.edge])
                values[PREDICTIVE_VALUE[tail.side]] = _towards(tail.side, min(tail.events / tail.share, 1))
        return values


def summarize(curve: PredictivenessCurve, tails: Tails) -> Summary:
    sample, prevalence = curve.sample, curve.sample.prevalence
    parts = [_tail(curve, side, cut, tails.scale) for side, cut in tails.cuts.items()]
    if not (sample.rate.any() and (sample.rate < 1).any()):
        return Summary(curve, parts, nan, nan, nan, nan)
    variance = prevalence * (1 - prevalence)
    deviation = curve.risk - prevalence
    weighted = sample.weight * deviation
    gain = sum(tail.sign * (tail.events - tail.share * prevalence) for tail in parts)
    ceiling = sum(tail.ceiling for tail in parts)
    return Summary(
        curve,
        parts,
        tg=float(np.abs(weighted).sum()) / (2 * variance),
        pev=dot(weighted, deviation) / variance,
        ptg=gain / ceiling if ceiling > 0 else 0.0,
        ppev=sum(tail.squares for tail in parts) / variance,
    )


def members(summary: Summary, tail: Tail, marker: np.ndarray) -> np.ndarray:
    """Who is in a tail, of any persons. Those tied at its edge count as inside."""
    if tail.share == 0 or summary.curve.flagged:
        return np.full(len(marker), tail.share > 0)
    edge = summary.curve.sample.marker[tail.edge]
    return marker >= edge if tail.side == "high" else marker <= edge


def _towards(side: str, risk: float) -> float:
    """The probability of the outcome that a tail predicts."""
    return risk if side == "high" else 1 - risk


def _tail(curve: PredictivenessCurve, side: str, cut: float, scale: str) -> Tail:
    sample, n, prevalence = curve.sample, len(curve.risk), curve.sample.prevalence
    if scale == "risk":
        split = int(np.searchsorted(curve.risk, cut, "left" if side == "low" else "right"))
        levels = slice(0, split) if side == "low" else slice(split, n)
        mass = sample.weight[levels]
        share = float(mass.sum())
    else:
        edge = int(np.searchsorted(sample.cumulative[:-1], cut - SLACK if side == "low" else cut + SLACK))
        levels, share = (slice(0, edge + 1), cut) if side == "low" else (slice(edge, n), 1 - cut)
        mass = sample.weight[levels].copy()
        mass[edge - levels.start] = 0
        mass[edge - levels.start] = share - mass.sum()
    return Tail(
        side,
        levels,
        mass,
        share,
        events=dot(mass, sample.rate[levels]),
        squares=dot(mass, (curve.risk[levels] - prevalence) ** 2),
        ceiling=share * (1 - _towards(side, prevalence)),
    )
