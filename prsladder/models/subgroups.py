"""The scores' hazard ratios within subgroups, and the test that they differ."""

from typing import Any

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.errors import DataError
from prsladder.models.fitting import explain
from prsladder.models.ladder import Ladder, require_ladder, wald_columns
from prsladder.models.model import on_time_scale
from prsladder.models.terms import variables_of
from prsladder.results import Result, result
from prsladder.survival.compiled import Integers
from prsladder.survival.cox import CoxData, CoxFailure, CoxFit
from prsladder.survival.intervals import chi_square_p
from prsladder.survival.risk_sets import Order, RiskSets

MAX_SUBGROUPS = 50


@result
class SubgroupEffects(Result):
    coefficients: pd.DataFrame
    tests: pd.DataFrame


def _fit(data: CoxData, effects: Integers, adjusted: list[int], names: np.ndarray) -> CoxFit:
    """Fit, and drop from `adjusted` each covariate that is collinear within the strata.

    `names` has a row of the terms, and a row of their variables.
    """
    while True:
        columns = np.array([*effects, *adjusted])
        try:
            return data.fit(columns)
        except CoxFailure as failure:
            if not failure.aliased or failure.terms[0] < len(effects):
                raise explain(failure, "by subgroup", *names[:, columns]) from None
            adjusted.remove(columns[failure.terms[0]])


def compare_subgroups(ladder: Ladder, groups: Any, model: str | None = None) -> SubgroupEffects:
    """Each score's hazard ratio per cohort SD within subgroups, and its likelihood-ratio test of interaction.

    `groups` has one label per row of ``ladder.cohort.data``; a missing label leaves the person out. The model
    (the full one by default) is refitted with a baseline hazard and score coefficients for each subgroup, and
    common covariate effects (Therneau and Grambsch 2000, section 3.2). Each test makes one score's effect common.
    """
    cohort = require_ladder(ladder).cohort
    with_scores = [rung.name for rung in ladder.spec if rung.scores]
    model = arguments.choice("model", ladder.spec.full.name if model is None else model, with_scores)
    labels = pd.Categorical(arguments.per_person("groups", groups, len(cohort.data), "one label"))
    labels = labels.remove_unused_categories()
    n_groups, scores, inside = len(labels.categories), ladder.spec.parse(model).scores, labels.codes >= 0
    if not 1 <= n_groups <= MAX_SUBGROUPS:
        raise DataError(f"`groups` must have 1 to {MAX_SUBGROUPS} distinct labels. Merge the small ones.")
    group, event = labels.codes[inside].astype(np.int64), cohort.state[inside] == 1
    if not (n_events := np.bincount(group, event, n_groups).astype(int)).all():
        raise DataError("A subgroup has no events. Merge it with another, or leave it out.")

    fitted = ladder.models[model]
    terms = fitted.design_matrix(cohort.data).to_numpy().T[:, inside]
    by_group = (group == np.arange(n_groups)[:, None])[:, None] * terms[: len(scores)]
    effects = np.arange(n_groups * len(scores)).reshape(n_groups, -1)
    in_groups = [f"{score} in {label}" for label in labels.categories for score in scores]
    names = np.array([in_groups + fitted.terms, scores * n_groups + variables_of(fitted.predictors)])
    stratum = 2 * group + on_time_scale(ladder.design, fitted.intervals, cohort.stratum)[1][inside]
    sets = RiskSets(Order.of(fitted.intervals[:, inside], stratum), event).whole
    data = CoxData(sets, np.ascontiguousarray(np.concatenate([*by_group, terms])))
    member = np.unique(group, return_index=True)[1][group]  # one person of each person's group
    varies = np.flatnonzero((terms != terms[:, member]).any(axis=1))
    adjusted = (effects.size + varies[varies >= len(scores)]).tolist()
    fit = _fit(data, effects.ravel(), adjusted, names)

    common = [
        np.append(np.delete(effects, place, axis=1), effects.size + place) for place in range(len(scores))
    ]
    chisq = np.array([2 * (fit.loglik - _fit(data, columns, adjusted, names).loglik) for columns in common])
    coefficients = {
        "subgroup": np.repeat(labels.categories, len(scores)),
        "model": model,
        "term": scores * n_groups,
        "n": np.bincount(group).repeat(len(scores)),
        "n_events": n_events.repeat(len(scores)),
        **wald_columns(fit.coefficients[: effects.size], np.sqrt(np.diag(fit.covariance))[: effects.size]),
    }
    tests = {"model": model, "term": scores, "chisq": chisq, "df": n_groups - 1}
    tests["p_value"] = chi_square_p(chisq, n_groups - 1)
    return SubgroupEffects(pd.DataFrame(coefficients), pd.DataFrame(tests).query("df > 0"))
