"""The values that each setting may take. The functions and the parameters file both check against these."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from prsladder import arguments


@dataclass(frozen=True)
class WholeNumbers:
    low: int
    high: float = math.inf

    def check(self, name: str, value: Any) -> int:
        return arguments.whole(name, value, self.low, self.high)


@dataclass(frozen=True)
class Numbers:
    """Those above `low` and below `high`, and `high` itself with `includes_high`."""

    low: float
    high: float = math.inf
    includes_high: bool = False

    def check(self, name: str, value: Any) -> float:
        return arguments.number(name, value, self.low, self.high, "(]" if self.includes_high else "()")


COUNT = WholeNumbers(1)
POSITIVE = Numbers(0)
PROBABILITY = Numbers(0, 1)
CENSORING_SURVIVAL = Numbers(0, 1, includes_high=True)

REPLICATES = WholeNumbers(2, 10_000)
OPTIONAL_REPLICATES = WholeNumbers(0, REPLICATES.high)
SEED = WholeNumbers(-(2**31) + 1, 2**31 - 1)  # R's integers

RISK_GROUPS = WholeNumbers(1, 100)
SCORE_GROUPS = WholeNumbers(2, RISK_GROUPS.high)  # one of them is the reference
SPLINE_DF = WholeNumbers(1, 8)
CURVE_DF = WholeNumbers(2, SPLINE_DF.high)  # of a spline that is compared with a straight line

IntervalMethod = Literal["analytic", "two-stage", "none"]
Correction = Literal["auto", "bootstrap", "cross-validation"]
Censoring = Literal["auto", "marginal", "conditional"]
TailScale = Literal["percentile", "risk"]
