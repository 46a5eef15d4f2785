"""The digits that a released estimate keeps."""

import math
from statistics import NormalDist

import numpy as np
import pandas as pd
from scipy.special import ndtr

from prsladder.disclosure.context import ExactRow
from prsladder.disclosure.policy import Policy
from prsladder.disclosure.rule import Rule

Z = NormalDist().inv_cdf(0.975)
PERSONS_PER_STEP = 2  # of an estimate that is no function of counts
P_VALUE_DIGITS = 2


def significant(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}") + 0.0


def to_step(value: float, most: float) -> float:
    """The nearest multiple of the largest step, 1, 2 or 5 times a power of ten, that is at most `most`."""
    if not (most > 0 and math.isfinite(value) and math.isfinite(most)):
        return value
    power = 10.0 ** math.floor(math.log10(most))
    step = max(power * base for base in (1, 2, 5) if base == 1 or power * base <= most)
    return significant(round(value / step) * step, 12)


def approximated(row: ExactRow, name: str, rule: Rule, policy: Policy) -> float:
    """An estimate in steps too wide for its difference from another analysis's to describe one person.

    One person moves an estimate by about its error over the root of the persons or events behind it. An estimate
    that gives a count away is made as coarse as that count.
    """
    value, column = row[name], row.table.column(name).name
    if name.endswith("p_value"):
        return significant(value, P_VALUE_DIGITS)
    counts = rule.from_counts or (rule.reveals and not rule.curve_point and "hr" not in row)
    persons = policy.min_count if counts or rule.influence else PERSONS_PER_STEP
    error = row.get("se" if name == "estimate" else f"{column}_se", math.nan)
    if rule.influence is not None:
        return to_step(value, persons * rule.influence)
    if error > 0 and not name.endswith("_se"):
        return to_step(value, persons * error / math.sqrt(max(rule.basis, 1)))
    size = min(value, 1 - value) if 0 < value < 1 else abs(value)
    return to_step(value, size * min(persons / max(rule.basis, 1), 0.5))


def with_derived_ratios(table: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    """Hazard ratios, limits and p-values from the rounded estimates, whose lost digits they would else restore."""
    if not {"estimate", "se", "hr"} <= set(table):
        return table
    estimate, se = table["estimate"].to_numpy(float), table["se"].to_numpy(float)
    derived = {
        "hr": np.exp(estimate),
        "hr_lower": np.exp(estimate - Z * se),
        "hr_upper": np.exp(estimate + Z * se),
        "p_value": 2 * ndtr(-np.abs(estimate / se)),
    }
    shown = {
        name: [significant(value, 4) for value in values] for name, values in derived.items() if name in table
    }
    return table.assign(
        **{name: table[name].mask(table[name].notna() & rows, values) for name, values in shown.items()}
    )
