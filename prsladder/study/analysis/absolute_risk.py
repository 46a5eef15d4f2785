"""Observed risk of the whole cohort, by score group and in the top percentiles, and standardized risks."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from prsladder.disclosure.coarsen import event_cells, most_groups
from prsladder.disclosure.curves import safe_curves
from prsladder.disclosure.exact import risk_tables
from prsladder.errors import DataError
from prsladder.models.cumulative import cumulative_risk
from prsladder.models.ladder import Ladder
from prsladder.models.standardized import standardized_risks
from prsladder.study.analysis.workbook import Workbook
from prsladder.survival.quantiles import quantile_groups
from prsladder.survival.times import TOLERANCE


def add_observed_risks(book: Workbook) -> None:
    with book.attempt("cumulative_risk"):
        times = _supported_times(book)
        whole = cumulative_risk(book.cohort, None, times, min_at_risk=book.parameters.guards.min_at_risk)
        curve = safe_curves(whole.curves, times, book.policy)
        book.add(risk_tables(whole, curve), "cumulative_risk_overall_")
        book.facts["risk"] = {"times": times, "groups": {}, "reference": {}, "top": {}}
        for score in book.facts["scores"]:
            with book.attempt(f"cumulative_risk:{score}"):
                _add_top(book, score, _add_groups(book, score, whole.risks, curve))


def add_standardized_risks(book: Workbook, ladder: Ladder) -> None:
    plan, validation = book.parameters.risk, book.parameters.validation
    n_boot = plan.n_boot if plan.n_boot is not None else validation.n_boot if validation else 0
    with book.attempt("standardized_risk"):
        if book.facts["risk"] is None:
            raise DataError(book.facts["omitted"]["cumulative_risk"])
        results = standardized_risks(
            ladder,
            {score: score for score in book.facts["scores"]},
            book.facts["risk"]["times"],
            plan.probs,
            reference=None,
            n_boot=n_boot,
            seed=book.parameters.seed,
            min_at_risk=book.parameters.guards.min_at_risk,
            execution=book.compute,
        )
        for score, result in results.items():
            book.add({"standardized_risk_risks": result.risks}, score=score, model=score)
        book.facts["standardized"] = {"probs": plan.probs, "reference": plan.probs[0], "n_boot": n_boot}


def _supported_times(book: Workbook) -> list[float]:
    """The asked times since diagnosis at which the whole cohort has a risk that can be shown."""
    lag, horizons, guards = book.cohort.entry_lag, book.parameters.horizons, book.parameters.guards
    asked = book.parameters.risk.times or [h for h in horizons if h > lag] or [h + lag for h in horizons]
    risks = cumulative_risk(
        book.cohort, None, asked, None, None, None, book.policy.min_count, guards.min_at_risk
    ).risks
    times = risks.loc[risks["risk"].notna(), "time"].tolist()
    need = (
        f"at least {book.policy.min_count} event(s), and {guards.min_at_risk} persons at risk at that time and at "
        "every earlier event"
    )
    if not times:
        advice = " With few incident persons, an `entry_lag` skips the thin early follow-up."
        raise DataError(
            f"No time has what an observed risk needs: {need}.{advice * book.facts['delayed_entry']}"
        )
    if left_out := [f"{time:g}" for time in asked if time not in times]:
        book.omit(
            "risk_times", f"No observed risk is given at time {', '.join(left_out)}, since one needs {need}."
        )
    return times


def _event_times(book: Workbook) -> np.ndarray:
    return np.where(book.cohort.state == 1, book.cohort.data["stop"] - TOLERANCE, np.inf)


def _add_groups(book: Workbook, score: str, whole: pd.DataFrame, curve: pd.DataFrame) -> np.ndarray:
    """Returns how many persons lie below each cut."""
    plan, policy, min_at_risk = book.parameters.risk, book.policy, book.parameters.guards.min_at_risk
    times, values = whole["time"].tolist(), book.cohort.data[score].to_numpy(copy=True)
    largest = min(whole["n_at_risk"].max() // min_at_risk, whole["n_events"].max() // policy.min_count)
    if largest < 2:
        raise DataError("There are too few events, or too few persons at risk, for two groups of the score.")
    order, event_time = np.argsort(values), _event_times(book)

    def cells(groups: int) -> Iterator[np.ndarray]:
        group, found = quantile_groups(values, np.arange(1, groups) / groups, order)
        yield event_cells(group, event_time, times, policy) * (found == groups)

    groups = most_groups(min(plan.groups, int(largest)), cells, policy, fewest=2)
    reference = int((plan.reference - 0.5) / plan.groups * groups) + 1
    result = cumulative_risk(book.cohort, score, times, groups, reference=reference, min_at_risk=min_at_risk)
    book.add(
        risk_tables(result, safe_curves(result.curves, times, policy, curve)), "cumulative_risk_", score=score
    )
    book.facts["risk"]["groups"][score], book.facts["risk"]["reference"][score] = groups, reference
    if groups < plan.groups:
        book.facts["coarsened"].append(
            f"{_name(book, score)} is cut into {groups} groups instead of {plan.groups}, so that each holds "
            "enough persons and events."
        )
    return result.risks.drop_duplicates("group")["n"].cumsum().to_numpy()


def _name(book: Workbook, score: str) -> str:
    return f"The score ‘{book.parameters.labels.get(score, score)}’"


def _add_top(book: Workbook, score: str, cuts: np.ndarray) -> None:
    """Each top percentile against the rest, where it has the events and is clear of the other cuts."""
    policy, min_at_risk, times = book.policy, book.parameters.guards.min_at_risk, book.facts["risk"]["times"]
    values, event_time = book.cohort.data[score].to_numpy(copy=True), _event_times(book)
    order, kept = np.argsort(values), book.facts["risk"]["top"].setdefault(score, [])
    for cut in book.parameters.risk.cut_probs:
        group, _ = quantile_groups(values, [cut], order)
        sizes, events = np.bincount(group, minlength=2), np.bincount(group, event_time <= max(times), 2)
        if sizes.min() < min_at_risk or events.min() < policy.min_count:
            continue
        if any(map(policy.is_small, np.abs(cuts - sizes[0]))):
            continue
        result = cumulative_risk(book.cohort, score, times, cut_probs=[cut], min_at_risk=min_at_risk)
        if result.risks["ratio"].notna().any():
            book.add({"cumulative_risk_top": risk_tables(result)["risks"]}, score=score, cut_prob=cut)
            kept.append(cut)
            cuts = np.append(cuts, sizes[0])
    if left_out := [f"{100 * (1 - cut):g}%" for cut in book.parameters.risk.cut_probs if cut not in kept]:
        book.facts["coarsened"].append(
            f"{_name(book, score)} has no row for its top {' or '.join(left_out)}, for too few persons or events, "
            "or too small a difference from another group."
        )
