"""Risk curves that rest on no single event: smooth ones, and steps of at least `min_count` events at round times."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from prsladder.disclosure.coarsen import round_grid, spaced
from prsladder.disclosure.policy import Policy
from prsladder.models.cumulative import CumulativeRisk, is_supported
from prsladder.models.smooth_risk import BANDS, smooth_risks
from prsladder.survival.times import TOLERANCE

MOST_STEPS = 50
CAUSES = {"n_events": "risk", "n_competing": "competing_risk"}


def safe_curves(
    curves: pd.DataFrame, times: Sequence[float], policy: Policy, among: pd.DataFrame | None = None
) -> pd.DataFrame:
    """The curves of `cumulative_risk`, read at round times. Each cause has its own steps, shared by all groups.

    With `among`, the safe curve of the whole cohort, steps fall on its steps only: the groups add up to it, so
    steps at other times would subdivide its own.
    """
    origin = float(curves["time"].iloc[0])
    grid = np.union1d(round_grid(origin, max(times), MOST_STEPS), times)
    groups = dict(iter(curves.groupby("group")))
    read = {group: _read_at(rows, grid) for group, rows in groups.items()}
    for count, risk in CAUSES.items():
        if count in curves:
            allowed = grid if among is None else among.loc[among[count] > 0, "time"].to_numpy()
            steps = _steps(read, count, np.isin(grid, allowed), np.isin(grid, times), policy)
            columns = [count, *(risk + suffix for suffix in ("", "_se", "_lower", "_upper"))]
            for group, rows in read.items():
                rows.loc[~steps[group], columns] = np.nan
    counts = [count for count in CAUSES if count in curves]
    parts = [
        part
        for group, rows in groups.items()
        for part in (rows.iloc[:1].assign(at_origin=True), read[group].dropna(subset=counts, how="all"))
        if len(part)
    ]
    return pd.concat(parts, ignore_index=True).assign(supported=True)


def smooth_curves(result: CumulativeRisk, policy: Policy) -> pd.DataFrame:
    """Model-based curves, up to the last of the result's times at which all groups together have enough at risk."""
    risks, table, least = result.risks, result.life_table, result.settings["min_at_risk"]
    fewest = risks["min_at_risk_before"].fillna(risks["n_at_risk"])
    together = risks[["time", "n_at_risk"]].assign(min_at_risk_before=fewest).groupby("time").sum()
    supported = together.index[is_supported(together, least)]
    if supported.empty:
        return pd.DataFrame(columns=["group", "time", "risk"], dtype=float)
    curves = smooth_risks(table[table["end"] <= supported.max() + TOLERANCE], policy.min_count)
    curves = curves[curves["group"].isin(risks.loc[risks["n"] >= least, "group"])]
    curves = curves if result.settings["competing"] else curves.drop(columns="competing_risk")
    # A score with few distinct values leaves the model so little else to fit that it follows each group.
    return curves.assign(end=supported.max(), follows_groups=table["band"].max() < BANDS / 2)


def exact_curves(curves: pd.DataFrame, times: Sequence[float]) -> pd.DataFrame:
    """The supported rows of the curves, for a policy that is off."""
    at_origin = ~curves["group"].duplicated()
    drawn = at_origin | (curves["supported"] & (curves["time"] <= max(times) + TOLERANCE))
    return curves.assign(at_origin=at_origin)[drawn].reset_index(drop=True)


def _read_at(curve: pd.DataFrame, grid: np.ndarray) -> pd.DataFrame:
    rows = curve.iloc[np.searchsorted(curve["time"], grid + TOLERANCE, side="right") - 1]
    counts = {count: float for count in CAUSES if count in curve}
    return rows.astype(counts).assign(time=grid, n_at_risk=np.nan, at_origin=False).reset_index(drop=True)


def _steps(
    read: Mapping[int, pd.DataFrame], count: str, allowed: np.ndarray, anchored: np.ndarray, policy: Policy
) -> dict[int, np.ndarray]:
    counts = np.column_stack([rows[count].where(rows["supported"]) for rows in read.values()])
    # A group without enough events for one step has no curve, and does not hold the others back.
    counts[:, ~(counts >= policy.min_count).any(axis=0)] = np.nan
    candidates = np.flatnonzero(allowed)
    is_step = np.zeros(len(counts), dtype=bool)
    is_step[candidates[spaced(counts[candidates], anchored[candidates], policy.min_count)]] = True
    return {group: is_step & ~np.isnan(column) for group, column in zip(read, counts.T, strict=True)}
