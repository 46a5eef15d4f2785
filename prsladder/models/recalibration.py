"""Recalibration of a ladder's models to another cohort."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.cohort.build import Cohort
from prsladder.models.case_mix import external_cohort, require_models
from prsladder.models.export import Export
from prsladder.models.ladder import Ladder
from prsladder.models.recalibrated import METHODS, Recalibration, Recalibrator
from prsladder.models.windows import causes_of
from prsladder.survival.intervals import wald, with_limits


def recalibrate(
    ladder: Ladder | Export | Recalibration,
    newdata: Cohort,
    method: Literal["baseline", "slope"] = "baseline",
) -> Recalibration:
    """Adapt models from elsewhere to the level of risk in `newdata` (van Houwelingen 2000).

    ``"baseline"`` keeps every coefficient and estimates the baseline hazard again, as R's
    ``coxph(Surv(...) ~ offset(lp))`` does. ``"slope"`` also multiplies a model's coefficients by the coefficient
    of its linear predictor, as in ``coxph(Surv(...) ~ lp)``. A competing event's model is recalibrated in the
    same way, by itself. Neither changes the order of the linear predictors.

    The result stands wherever a ladder does in the ``assess_*`` functions, whose `validation` then repeats the
    recalibration in each resample, and in `export_ladder`.

    Parameters
    ----------
    ladder
        A ladder or an export.
    newdata
        From ``prs_cohort(data, reference=...)``.

    Returns
    -------
    Recalibration
        `models` by name, the `cohort`, and for the method ``"slope"`` the `slopes` of each model and event.
    """
    ladder = require_models(ladder)
    arguments.choice("method", method, METHODS)
    cohort = external_cohort(ladder, newdata)
    fitter, everyone = Recalibrator(cohort, ladder.full_model, method), np.ones(len(cohort.data))
    design, models, slopes = fitter.design_for(everyone), {}, []
    for name, model in ladder.models.items():
        fits = [
            fitter.recalibrated(design, everyone, cause, each)
            for cause, each in enumerate(causes_of(model), 1)
        ]
        models[name] = replace(fits[0][0], competing=fits[1][0] if cohort.has_competing else None)
        for event, (_, fit) in zip(("event", "competing"), fits if method == "slope" else [], strict=False):
            slopes.append((name, event, fit.coefficients[0], np.sqrt(fit.covariance[0, 0])))
    table = pd.DataFrame(slopes, columns=["model", "event", "slope", "slope_se"])
    slope, se = table["slope"].to_numpy(float), table["slope_se"].to_numpy(float)
    return Recalibration(
        models=models,
        spec=ladder.spec,
        cohort=cohort,
        design=ladder.design,
        method=method,
        slopes=table.assign(**with_limits("slope", slope, se, wald(slope, se))),
    )
