"""The low-risk and high-risk regions over which the partial measures are taken."""

from dataclasses import dataclass
from typing import Literal, Self, get_args

from prsladder import ranges
from prsladder.arguments import choice
from prsladder.errors import InputError

Cut = float | Literal["auto"] | None


@dataclass(frozen=True)
class Tails:
    """Cut points as percentiles or as risks. None means no such tail."""

    low: float | None
    high: float | None
    scale: str

    @classmethod
    def checked(cls, low: Cut = "auto", high: Cut = "auto", scale: str = "percentile") -> Self:
        scale = choice("scale", scale, get_args(ranges.TailScale))

        def cut(name: str, value: Cut, default_percentile: float) -> float | None:
            if isinstance(value, str) and value == "auto":
                return default_percentile if scale == "percentile" else None
            return None if value is None else ranges.PROBABILITY.check(name, value)

        tails = cls(cut("low", low, 0.1), cut("high", high, 0.9), scale)
        if tails.low is None and tails.high is None:
            raise InputError(f"Give `low`, `high` or both, as a {scale} between 0 and 1.")
        if tails.low is not None and tails.high is not None and tails.low > tails.high:
            raise InputError(
                f"`low` ({tails.low:g}) is above `high` ({tails.high:g}), so the tails overlap. "
                "Move one, or set it to None to use the other tail alone."
            )
        return tails

    @property
    def cuts(self) -> dict[str, float]:
        return {side: cut for side, cut in [("low", self.low), ("high", self.high)] if cut is not None}

    def wrong_side(self, prevalence: float, where: str = "") -> tuple[str, str] | None:
        """The private and the public message, if a risk threshold is on the wrong side of the prevalence."""
        if self.scale == "percentile":
            return None
        for side, cut in self.cuts.items():
            if cut >= prevalence if side == "low" else cut <= prevalence:
                rule = (
                    f"The risk threshold `{side}` ({cut:g}) must be {'below' if side == 'low' else 'above'} "
                    f"the prevalence{where}"
                )
                remedy = "Move it, set it to None to use the other tail alone, or use scale='percentile'."
                return f"{rule}, which is {prevalence:.3g}. {remedy}", f"{rule}. {remedy}"
        return None

    def __str__(self) -> str:
        regions = [f"{'below' if side == 'low' else 'above'} {cut:g}" for side, cut in self.cuts.items()]
        return f"{self.scale} {' or '.join(regions)}"
