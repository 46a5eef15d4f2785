"""Comparisons between groups that hold different persons, by the delta method. Rows run by group, then time."""

import numpy as np
import pandas as pd

from prsladder.survival.compiled import Floats
from prsladder.survival.intervals import on_log_scale, on_logit_scale, wald, with_limits


def of_reference(values: Floats, reference: int | None) -> Floats:
    """The reference group's values (counted from 1) beside each group's, and NaN beside its own."""
    repeated = np.full(values.shape, np.nan)
    if reference is not None:
        repeated[np.arange(len(values)) != reference - 1] = values[reference - 1]
    return repeated


def _by_group(table: pd.DataFrame, n_groups: int, *columns: str) -> list[Floats]:
    return [table[column].to_numpy(float).reshape(n_groups, -1) for column in columns]


def _difference(name: str, estimate: Floats, se: Floats, reference: int | None) -> dict[str, Floats]:
    difference = (estimate - of_reference(estimate, reference)).ravel()
    error = np.hypot(se, of_reference(se, reference)).ravel()
    return with_limits(name, difference, error, wald(difference, error))


def compare_time_lost(table: pd.DataFrame, n_groups: int, reference: int | None) -> dict[str, Floats]:
    area, se = _by_group(table, n_groups, "rmtl", "rmtl_se")
    return _difference("rmtl_difference", area, se, reference)


def compare_risks(table: pd.DataFrame, n_groups: int, reference: int | None) -> dict[str, Floats]:
    risk, se, n = _by_group(table, n_groups, "risk", "risk_se", "n")
    ratio = (risk / of_reference(risk, reference)).ravel()
    log_se = np.hypot(se / risk, of_reference(se / risk, reference)).ravel()
    lower, upper = on_log_scale(ratio, log_se)
    cases, variance = n * risk, (n * se) ** 2
    total = cases.sum(axis=0) if n_groups > 1 else np.nan
    share = (cases / total).ravel()
    share_se = (
        np.sqrt((total - cases) ** 2 * variance + cases**2 * (variance.sum(axis=0) - variance)) / total**2
    ).ravel()
    return {
        **_difference("difference", risk, se, reference),
        **{"ratio": ratio, "log_ratio_se": log_se, "ratio_lower": lower, "ratio_upper": upper},
        **with_limits("case_share", share, share_se, on_logit_scale(share, share_se)),
    }
