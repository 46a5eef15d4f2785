"""Absolute risk at a horizon, for the rows of a data frame."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.cohort import columns as read
from prsladder.cohort.rules import T1_STATUSES
from prsladder.errors import DataError, InputError
from prsladder.models.model import FittedModel, RiskModel, linear_predictors
from prsladder.models.terms import Term, read_variables
from prsladder.models.windows import Windows, causes_of, relative_hazard
from prsladder.survival.compiled import Floats, Integers
from prsladder.survival.times import TOLERANCE


def _require_partner(fit: RiskModel, other: Any) -> None:
    if type(other) is not type(fit):
        raise InputError("`competing` must be None, False, or a model of the same ladder or export as `fit`.")
    if other.design != fit.design:
        raise InputError(
            f"`competing` has the design '{other.design}' and `fit` '{fit.design}'. Use one ladder."
        )
    if isinstance(fit, FittedModel) and isinstance(other, FittedModel):
        if not np.array_equal(fit.intervals, other.intervals):
            raise InputError(
                "`competing` was fitted to other persons or follow-up times than `fit`. Use one ladder."
            )
        if (fit.events & other.events).any():
            raise InputError(
                "A person has an event in both `fit` and `competing`. Give the model of the other event."
            )
    elif any((a.lower, a.upper) != (b.lower, b.upper) for a, b in zip(fit.strata, other.strata, strict=True)):
        raise InputError("`competing` has other follow-up limits than `fit`. Take both from one export.")


def _models(fit: Any, event: Any, competing: Any) -> list[RiskModel]:
    """The model of the event to predict and, unless the net risk is wanted, the other."""
    fit = arguments.instance("fit", fit, RiskModel, "one of the `models` of a ladder or an export")
    if arguments.choice("event", event, ("event", "competing")) == "competing":
        if fit.competing is None or not (competing is None or competing is False):
            raise InputError(
                "`event` 'competing' needs a fit that holds a competing model, and `competing` None or False."
            )
        return causes_of(fit)[::-1] if competing is None else [fit.competing]
    if competing is None:
        return causes_of(fit)
    if competing is False:
        return [fit]
    _require_partner(fit, competing)
    return [fit, competing]


def _clock(design: str, newdata: pd.DataFrame) -> tuple[Floats, Integers]:
    """Each person's start on the design's time scale, NaN where there can be no risk, and the stratum."""
    read.require_columns("newdata", newdata, ["start"])
    start = read.numbers(newdata["start"])
    if not (start >= 0).all():
        raise DataError("The column 'start' must be a time since T1 of 0 or more, with none missing.")
    stratum = np.zeros(len(start), np.uint8)
    if design == "t1":
        return start, stratum
    status, duration = read_variables([Term("t1_status", T1_STATUSES), Term("t1_duration")], newdata).values()
    start = np.where((start >= duration - TOLERANCE) & ~np.isnan(status), start, np.nan)
    return (
        (np.maximum(start - duration, 0), (status == 1).astype(np.uint8))
        if design == "index"
        else (start, stratum)
    )


def predict_risk(
    fit: RiskModel,
    newdata: pd.DataFrame,
    horizon: float,
    event: str = "event",
    competing: RiskModel | Literal[False] | None = None,
) -> Floats:
    """The risk of T2 within `horizon` after each row's `start`, for a person free of events at that start.

    The net risk is ``1 - exp(-(H0(start + horizon) - H0(start)) exp(lp))``, with Efron's baseline. With a
    competing model the risk is the cumulative incidence (Benichou and Gail 1990): the sum, over the event times
    in the window, of the chance to be free of both events times the share of that step which falls to T2.

    The risk is NaN for a missing predictor, and for a window that leaves the model's follow-up limits: the
    midpoints after the 10 earliest entries and before the 10 latest exits of the development persons.

    Parameters
    ----------
    fit
        One of the `models` of a ladder or an export.
    newdata
        ``cohort.data``, or the result of `prediction_data`.
    event
        ``"competing"`` gives the risk of the competing event instead.
    competing
        None uses ``fit.competing``; False gives the net risk; or another model of the competing event.
    """
    models, horizon = _models(fit, event, competing), arguments.number("horizon", horizon)
    start, stratum = _clock(fit.design, newdata)
    predictors = np.array([linear_predictors([model], newdata)[0] for model in models])
    if len(models) > 1 and np.isinf(predictors).any():
        raise DataError(
            "A linear predictor is infinite, so the cumulative incidence has no value. Check `newdata`."
        )
    known = np.flatnonzero(~np.isnan(predictors).any(axis=0) & ~np.isnan(start))
    windows, predictors = Windows(models, start[known], stratum[known], [horizon]), predictors[:, known]
    if len(models) > 1:
        found = windows.incidence(
            models[0], relative_hazard(predictors[0]), models[1], relative_hazard(predictors[1])
        )
    else:
        found = windows.net_risks(
            models[0], np.where(predictors[0] == np.inf, np.inf, relative_hazard(predictors[0]))
        )
    risks = np.full(len(start), np.nan)
    risks[known] = np.where(windows.covered(fit), found, np.nan)[0]
    return risks
