"""Whether a score's effect is linear: its spline, and its hazard ratios by quantile and for the top percentiles."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from prsladder import arguments, ranges
from prsladder.errors import DataError
from prsladder.models.ladder import Ladder, require_ladder
from prsladder.models.model import LIMIT_PERSONS
from prsladder.models.regression import Columns, Regression, wald_columns
from prsladder.models.score_groups import at_quantiles, checked_cuts
from prsladder.models.terms import SplineError, Term
from prsladder.results import Result, result
from prsladder.survival.compiled import Floats
from prsladder.survival.intervals import chi_square_p
from prsladder.survival.splines import truncated_basis

GRID = np.arange(-12, 13) / 4  # in standard deviations: the same at every site, so that curves can be pooled


@result
class ScoreSpline(Result):
    curve: pd.DataFrame
    test: pd.DataFrame


def _score_and_others(ladder: Ladder, score: str, model: str | None) -> tuple[Floats, Columns]:
    chosen = require_ladder(ladder).with_scores(model)
    place, columns = (
        chosen.scores.index(arguments.choice("score", score, chosen.scores)),
        ladder.columns(chosen.name),
    )
    names, variables = (each[:place] + each[place + 1 :] for each in (columns.names, columns.variables))
    return columns.matrix[place], Columns(np.delete(columns.matrix, place, axis=0), names, variables)


def score_spline(ladder: Ladder, score: str, df: int = 3, model: str | None = None) -> ScoreSpline:
    """The hazard ratio along a natural spline of a score, against its mean, and the test that the effect is linear.

    The other terms of `model` (the full one by default) stay as they are. The knots are placed as those of the age.

    Returns
    -------
    ScoreSpline
        `curve` has every quarter of an SD, within 3 SD, that has 10 persons on each side; `n` is the number on
        the thinner side. `test` compares the spline with the straight line, on ``df - 1`` degrees of freedom.
    """
    (values, others), df = (
        _score_and_others(ladder, score, model),
        ranges.CURVE_DF.check("df", df),
    )
    try:
        spline = Term(score, df=df).with_knots(values, np.argsort(values), np.ones(len(values))).spline
    except SplineError:
        raise DataError(f"The score '{score}' has too few distinct values for a spline.") from None
    assert spline is not None
    # The first column of this basis is the straight line, so the others are the departure from it.
    columns = others.after(
        truncated_basis(values, spline.knots), [f"{score}, {k}" for k in range(df)], [score] * df
    )
    regression, adjusted = Regression(ladder.follow_up(), columns), range(df, len(columns.names))
    curved, straight = (
        regression.estimates(f"with a spline of {score}", range(k), adjusted) for k in (df, 1)
    )
    chisq, added = curved.test_against(straight)

    below = np.searchsorted(np.sort(values), GRID)
    beyond = np.minimum(below, len(values) - below)
    grid = GRID[beyond >= LIMIT_PERSONS]
    contrasts = truncated_basis(grid, spline.knots) - truncated_basis(np.zeros(1), spline.knots)
    se = np.sqrt((contrasts * (curved.covariance[:df, :df] @ contrasts)).sum(axis=0))
    curve = {"score_value": grid, "n": beyond[beyond >= LIMIT_PERSONS]}
    return ScoreSpline(
        pd.DataFrame({"term": score, **curve, **wald_columns(curved.coefficients[:df] @ contrasts, se)}),
        pd.DataFrame({"term": [score], "chisq": chisq, "df": added, "p_value": chi_square_p(chisq, added)}),
    )


def quantile_hazard_ratios(
    ladder: Ladder,
    score: str,
    groups: int | None = None,
    cut_probs: Sequence[float] | float | None = None,
    reference: int = 1,
    model: str | None = None,
) -> pd.DataFrame:
    """The hazard ratio of each quantile group of a score against the group `reference`, counted from 1.

    Groups are those of `cumulative_risk`: five equal ones by default, and ``cut_probs=0.95`` compares the top 5%
    with the rest. The ratios are adjusted for the other terms of `model`, the full one by default.
    """
    values, others = _score_and_others(ladder, score, model)
    probs = checked_cuts(groups, cut_probs)
    group, n_groups = at_quantiles(score, values, probs), len(probs) + 1
    compared = np.delete(np.arange(n_groups), arguments.whole("reference", reference, 1, n_groups) - 1)
    names = [f"{score} group {k + 1}" for k in compared]
    columns, follow_up = (
        others.after(group == compared[:, None], names, [score] * len(names)),
        ladder.follow_up(),
    )
    found = Regression(follow_up, columns).estimates(
        f"by groups of {score}", range(len(names)), range(len(names), len(columns.names))
    )
    estimate, se = np.zeros((2, n_groups))
    estimate[compared], se[compared] = (found.columns(len(names))[name] for name in ("estimate", "se"))
    counts = {"n": np.bincount(group), "n_events": np.bincount(group[follow_up.events()], minlength=n_groups)}
    span = {"group": np.arange(1, n_groups + 1), "from_prob": [0, *probs], "to_prob": [*probs, 1]}
    return pd.DataFrame(
        {"term": score, **span, **counts, **wald_columns(estimate, np.where(se > 0, se, np.nan))}
    )
