"""Groups of persons by a score: at its quantiles or, for an allele count or a carrier flag, at its values."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from prsladder import arguments, ranges
from prsladder.cohort.build import Cohort
from prsladder.errors import DataError, InputError
from prsladder.survival.compiled import Floats, Integers
from prsladder.survival.quantiles import quantile_groups

DEFAULT_GROUPS = 5


@dataclass(frozen=True)
class ScoreGroups:
    """`group` counts from 0, along the standardized score. `cut_probs` are those that the user gave."""

    group: Integers
    labels: list[str]
    sign: int | None = None
    cut_probs: list[float] | None = None


def checked_cuts(groups: int | None, cut_probs: Sequence[float] | float | None) -> list[float]:
    """The probabilities at which to cut, from either argument."""
    if cut_probs is None:
        groups = ranges.SCORE_GROUPS.check("groups", DEFAULT_GROUPS if groups is None else groups)
        return (np.arange(1, groups) / groups).tolist()
    if groups is not None:
        raise InputError("Give `groups` or `cut_probs`, not both.")
    probs = arguments.increasing("cut_probs", cut_probs, 0, 1)
    ranges.SCORE_GROUPS.check("the number of groups", len(probs) + 1)
    return probs


def at_quantiles(score: str, values: Floats, probs: list[float]) -> Integers:
    group, found = quantile_groups(values, probs)
    if found <= len(probs):
        raise DataError(
            f"Tied values of '{score}' give fewer than {len(probs) + 1} distinct groups. Ask for fewer groups."
        )
    return group


def raw_values(cohort: Cohort, score: str) -> Floats:
    """On the scale of the input, without the rounding errors that undoing the standardization leaves."""
    scale = cohort.scores.set_index("name").loc[score]
    raw = cohort.data[score].to_numpy() * scale["sign"] * scale["sd"] + scale["mean"]
    return raw.round(9 - int(np.floor(np.log10(scale["sd"])))) + 0.0


def _quantile_labels(n_groups: int, cut_probs: list[float] | None, sign: int) -> list[str]:
    spans = list(pairwise(100 * np.array([0, *(cut_probs or []), 1])))
    labels = (
        [f"{low:g}-{high:g}%" for low, high in spans] if cut_probs else [str(k + 1) for k in range(n_groups)]
    )
    if sign == 1:
        return [f"{labels[0]} (lowest)", *labels[1:-1], f"{labels[-1]} (highest)"]
    if cut_probs:
        return [
            f"{label} (raw {100 - high:g}-{100 - low:g}%)"
            for label, (low, high) in zip(labels, spans, strict=True)
        ]
    return labels


def _value_label(values: Floats, above: float, up_to: float, whole: bool) -> str:
    """A label holds the cuts, or a value that the whole group has: an extreme could be one person's."""
    if np.ptp(values) == 0:
        return f"Value {values[0]:g}"
    if np.isinf(above):
        return f"Value {up_to:g} or less"
    if whole:
        return f"Value {above // 1 + 1:g} " + ("or more" if np.isinf(up_to) else f"to {up_to:g}")
    return f"Value over {above:g}" + ("" if np.isinf(up_to) else f" to {up_to:g}")


def _at_values(raw: Floats, cuts: list[float], sign: int) -> ScoreGroups:
    ranges.SCORE_GROUPS.check("the number of groups", len(cuts) + 1)
    group, whole = np.searchsorted(cuts, raw), bool((raw == raw.round()).all())
    if not np.bincount(group, minlength=len(cuts) + 1).all():
        raise DataError("`cut_values` leave a group empty. Choose them among the values of the raw score.")
    spans = pairwise([-np.inf, *cuts, np.inf])
    labels = [_value_label(raw[group == k], *span, whole) for k, span in enumerate(spans)]
    return ScoreGroups(group if sign == 1 else len(cuts) - group, labels[::sign], sign)


def score_groups(cohort: Cohort, score: Any, *, groups: Any, cut_probs: Any, cut_values: Any) -> ScoreGroups:
    """From the arguments of `cumulative_risk`."""
    arguments.choice("score", score, cohort.rules.score_names)
    sign, values = int(cohort.scores.set_index("name")["sign"][score]), cohort.data[score].to_numpy(copy=True)
    by_quantile = groups is not None or cut_probs is not None
    if cut_values is not None:
        if by_quantile:
            raise InputError("Give `cut_values` without `groups` and `cut_probs`.")
        return _at_values(
            raw_values(cohort, score), arguments.increasing("cut_values", cut_values, -np.inf), sign
        )
    if not by_quantile and 1 < len(np.unique(values)) < DEFAULT_GROUPS:
        return _at_values(raw := raw_values(cohort, score), np.unique(raw)[:-1].tolist(), sign)
    probs = checked_cuts(groups, cut_probs)
    given = None if cut_probs is None else probs
    return ScoreGroups(
        at_quantiles(score, values, probs), _quantile_labels(len(probs) + 1, given, sign), sign, given
    )
