"""Bias and coverage of a score's hazard ratio and top risk ratio, when its distribution differs by ancestry.

python benchmarks/simulate_ancestry.py [STUDIES]
"""

import sys

import numpy as np
import pandas as pd

import prsladder

PERSONS, MINORITY, HORIZON = 10_000, 0.2, 10
# The true hazard ratio per SD, and the minority's shift and SD of the score.
SETTINGS = [(1.0, 1.5, 1.0), (1.3, 1.5, 1.0), (1.3, 1.5, 1.3), (1.3, 0.3, 1.0), (1.3, 0.0, 1.0)]
RULES = {"id": "id", "status": "status", "age_at_diagnosis": "age", "age_at_exit": "exit", "scores": "score"}


def hazard(score, minority, hazard_ratio):
    return 0.03 * hazard_ratio**score * 1.6**minority


def patients(seed, hazard_ratio, shift, spread):
    random = np.random.default_rng(seed)
    minority, score = random.random(PERSONS) < MINORITY, random.normal(size=PERSONS)
    age = random.uniform(40, 70, PERSONS)
    times = np.c_[
        random.uniform(5, 20, PERSONS), random.exponential(1 / hazard(score, minority, hazard_ratio))
    ]
    return pd.DataFrame(
        {
            "id": np.arange(PERSONS),
            "status": times.argmin(axis=1),
            "age": age,
            "exit": age + times.min(axis=1),
            "score": np.where(minority, shift + spread * score, score),
            "PC1": minority + random.normal(0, 0.05, PERSONS),
        }
    )


def true_top_ratio(hazard_ratio):
    """The risk in the top 5% of the score within each ancestry, over that of the rest."""
    score = np.sort(np.random.default_rng(0).normal(size=2_000_000))
    risk = sum(
        share * -np.expm1(-HORIZON * hazard(score, minority, hazard_ratio))
        for minority, share in enumerate([1 - MINORITY, MINORITY])
    )
    return risk[-100_000:].mean() / risk[:-100_000].mean()


def estimates(data, adjustment):
    cohort = prsladder.prs_cohort(data, **RULES, covariates="PC1", ancestry_adjustment=adjustment)
    fit = prsladder.fit_ladder(cohort, spline_df={}).coefficients.query("term == 'score'").iloc[0]
    top = prsladder.cumulative_risk(
        cohort, "score", HORIZON, cut_probs=0.95, censoring="marginal"
    ).risks.iloc[-1]
    return [fit[["hr", "hr_lower", "hr_upper"]], top[["ratio", "ratio_lower", "ratio_upper"]]]


def main(n_studies):
    print(
        "| Shift | SD | Measure | Truth | `auto` | Coverage | `none` | Coverage |\n|--:|--:|---|--:|--:|--:|--:|--:|"
    )
    for number, (hazard_ratio, shift, spread) in enumerate(SETTINGS):
        studies = (patients([number, seed], hazard_ratio, shift, spread) for seed in range(n_studies))
        found = np.array([[estimates(data, rule) for rule in ("auto", "none")] for data in studies], float)
        truths = {"Hazard ratio": hazard_ratio, "Risk ratio of the top 5%": true_top_ratio(hazard_ratio)}
        for k, (measure, truth) in enumerate(truths.items()):
            cells = [
                f"{np.exp(np.log(value).mean()):.3f} | {np.mean((lower < truth) & (truth < upper)):.1%}"
                for value, lower, upper in found[:, :, k].transpose(1, 2, 0)
            ]
            print(f"| {shift:g} | {spread:g} | {measure} | {truth:.3f} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400)
