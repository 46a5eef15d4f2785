"""The scores' hazard ratios within subgroups, and the tests that they differ."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.errors import DataError, InputError
from prsladder.models.ladder import Ladder, require_ladder
from prsladder.models.options import column_of
from prsladder.models.regression import Estimates, Regression
from prsladder.results import Result, result
from prsladder.survival.intervals import chi_square_p
from prsladder.survival.times import TOLERANCE

MAX_SUBGROUPS = 50
MAX_EFFECTS = 400  # scores times subgroups


@result
class SubgroupEffects(Result):
    coefficients: pd.DataFrame
    tests: pd.DataFrame
    trends: pd.DataFrame


def bands_of(values: Any, cuts: Sequence[float]) -> pd.Categorical:
    """Ordered bands, closed on the left as age bands are. A missing value has none."""
    labels = [
        f"Under {cuts[0]:g}",
        *(f"{a:g} to under {b:g}" for a, b in pairwise(cuts)),
        f"{cuts[-1]:g} or more",
    ]
    values = np.asarray(values, float)
    codes = np.searchsorted(cuts, values + TOLERANCE, side="right")
    return pd.Categorical.from_codes(np.where(np.isnan(values), -1, codes), pd.Index(labels), ordered=True)


def _labels(ladder: Ladder, groups: Any, bands: Any) -> pd.Categorical:
    values = column_of("groups", groups, ladder.cohort)
    if bands is None:
        return pd.Categorical(values)
    if not pd.api.types.is_numeric_dtype(values):
        raise InputError("With `bands`, `groups` must hold numbers.")
    return bands_of(values.to_numpy(float, na_value=np.nan), arguments.increasing("bands", bands, -np.inf))


def compare_subgroups(
    ladder: Ladder, groups: Any, model: str | None = None, bands: Sequence[float] | float | None = None
) -> SubgroupEffects:
    """Each score's hazard ratio per cohort SD within subgroups, and its test of interaction.

    `groups` names a column of ``ladder.cohort.data``, or has one label per row of it; a missing label leaves the
    person out. The model (the full one by default) is refitted with a baseline hazard and score coefficients for each
    subgroup, and common covariate effects (Therneau and Grambsch 2000, section 3.2). Each test makes one score's
    effect common: by the likelihood ratio or, where the ladder's errors are robust, by Wald.

    With `bands`, `groups` holds numbers, which are cut at these values. Bands, and any ordered categorical, also get
    `trends`: the factor by which the hazard ratio changes from each group to the next, and its test.
    """
    chosen, given = require_ladder(ladder).with_scores(model), _labels(ladder, groups, bands)
    labels, scores, inside = given.remove_unused_categories(), chosen.scores, np.flatnonzero(given.codes >= 0)
    n_groups, most = len(labels.categories), min(MAX_SUBGROUPS, MAX_EFFECTS // len(scores))
    if not 1 <= n_groups <= most:
        raise DataError(f"`groups` must have 1 to {most} distinct labels. Merge the small ones.")
    group, follow_up = (
        labels.codes[inside].astype(np.int64),
        ladder.follow_up(labels.codes + 1).of_rows(inside),
    )
    if not (n_events := np.bincount(group[follow_up.events()], minlength=n_groups)).all():
        raise DataError("A subgroup has no events. Merge it with another, or leave it out.")

    # The terms are, in this order: each score in each group, each score times the group's rank, and the model's.
    columns = ladder.columns(chosen.name).of_rows(inside)
    factors = np.array([*(group == np.arange(n_groups)[:, None]), given.codes[inside]])
    names = [
        f"{score} {what}" for what in [*(f"in {x}" for x in labels.categories), "by rank"] for score in scores
    ]
    products = (factors[:, None] * columns.matrix[: len(scores)]).reshape(len(names), -1)
    regression = Regression(follow_up, columns.after(products, names, scores * len(factors)))
    places = np.arange(len(names) + len(scores)).reshape(-1, len(scores))
    effects, by_rank, common = places[:-2], places[-2], places[-1]
    adjusted = range(places.size, len(regression.names))

    def fit(*terms: int) -> Estimates:
        return regression.estimates("by subgroup", terms, adjusted)

    separate, tests, trends = fit(*effects.ravel()), [], []
    for k, score in enumerate(scores if n_groups > 1 else []):
        others = [common[k], *np.delete(effects, k, axis=1).ravel()]
        reduced = fit(*others)
        # The Wald test needs the same model written as differences from the first group.
        chisq, df = (fit(*effects[1:, k], *others) if separate.is_robust else separate).test_against(reduced)
        tests.append(
            {
                "model": chosen.name,
                "term": score,
                "chisq": chisq,
                "df": df,
                "p_value": chi_square_p(chisq, df),
            }
        )
        if given.ordered:
            trend = fit(by_rank[k], *others)
            chisq, slope = (
                trend.test_against(reduced)[0],
                {name: x[0] for name, x in trend.columns(1).items()},
            )
            trends.append(
                {
                    "model": chosen.name,
                    "term": score,
                    "chisq": chisq,
                    **slope,
                    "p_value": chi_square_p(chisq, 1),
                }
            )
    coefficients = {
        "subgroup": np.repeat(labels.categories, len(scores)),
        "model": chosen.name,
        "term": scores * n_groups,
        "n": np.bincount(group).repeat(len(scores)),
        "n_events": n_events.repeat(len(scores)),
        **separate.columns(effects.size),
    }
    no_tests = pd.DataFrame(columns=["model", "term", "chisq", "df", "p_value"])
    return SubgroupEffects(
        pd.DataFrame(coefficients), pd.DataFrame(tests) if tests else no_tests, pd.DataFrame(trends)
    )
