"""Another cohort beside the development cohort: whether it is comparable, and how its case mix differs."""

from typing import Any

import numpy as np
import pandas as pd

from prsladder.cohort.build import Cohort, require_cohort
from prsladder.cohort.rules import Rules
from prsladder.errors import InputError, warn
from prsladder.models.export import Export, spread_of_predictors
from prsladder.models.ladder import Ladder
from prsladder.models.recalibrated import Recalibration


def require_models(value: Any) -> Ladder | Export | Recalibration:
    if not isinstance(value, Ladder | Export | Recalibration):
        raise InputError(
            f"`ladder` must come from fit_ladder() or export_ladder(), not be {type(value).__name__}."
        )
    return value


def require_same_rules(development: Rules, newdata: Any) -> Cohort:
    """`newdata` must have been prepared with the development rules, whatever its own columns are called."""
    other = require_cohort("newdata", newdata).rules
    scale = ["sign", "mean", "sd"]
    differs = {
        "scores": development.score_names != other.score_names
        or not np.allclose(development.scores[scale], other.scores[scale], rtol=1e-9, atol=0),
        "covariates": development.levels != other.levels,
        "index": development.index != other.index,
        "competing events": development.has_competing != other.has_competing,
    }
    if what := [name for name, found in differs.items() if found]:
        raise InputError(
            f"`newdata` differs from the development cohort in its {' and '.join(what)}. "
            "Build it with prs_cohort(data, reference=...), from the development cohort or its export."
        )
    return newdata


def external_cohort(ladder: Ladder | Export | Recalibration, newdata: Any) -> Cohort:
    if isinstance(ladder, Export):
        return require_same_rules(ladder.rules, newdata)
    cohort = require_same_rules(ladder.cohort.rules, newdata)
    if shared := len(
        set(map(str, cohort.data["id"].tolist())).intersection(map(str, ladder.cohort.data["id"].tolist()))
    ):
        advice = (
            "of `newdata` are also in the development cohort. An external evaluation needs other persons."
        )
        warn(f"{shared} id(s) {advice}", public=f"Some ids {advice}")
    return cohort


def describe_case_mix(ladder: Ladder | Export, newdata: Cohort) -> pd.DataFrame:
    """The mean and SD of each model's linear predictor of T2, in the development cohort and in another.

    A wider spread tends to raise the AUC, and a shifted mean to move O/E, whatever the model's merit (Debray et
    al. 2015). The predictor is centred at the development means, except for terms with only -1, 0 and 1.
    """
    models = list(require_models(ladder).models.values())
    other = spread_of_predictors(models, external_cohort(ladder, newdata).data)
    own = (
        ladder.development if isinstance(ladder, Export) else spread_of_predictors(models, ladder.cohort.data)
    )
    return pd.DataFrame(
        {
            "model": list(ladder.models),
            "lp_mean_development": own["lp_mean"],
            "lp_sd_development": own["lp_sd"],
            "lp_mean_external": other["lp_mean"],
            "lp_sd_external": other["lp_sd"],
            "lp_mean_difference": other["lp_mean"] - own["lp_mean"],
            "lp_sd_ratio": other["lp_sd"] / own["lp_sd"],
        }
    )
