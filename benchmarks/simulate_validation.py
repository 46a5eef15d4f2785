"""Bias and coverage of the corrected AUC, Brier score and net benefit, with delayed entry and competing events.

python benchmarks/simulate_validation.py [STUDIES [PERSONS ...]]

The truth of a study is the performance of its own ladder in 100,000 new persons who are never censored, worked
out here from the plain definitions. It is restricted, as the estimate is, to the persons who have a risk.
"""

import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from common import cohort_of, simulated
from scipy.stats import rankdata

import prsladder

HORIZON, THRESHOLD = 8, 0.25
MEASURES = {"auc": "discrimination", "brier": "discrimination", "net_benefit": "net_benefit"}


def population(seed):
    """New for each study: the sampling error of one shared population would pass for bias."""
    return simulated(100_000, delayed=True, seed=-seed, end_year=2200)[0]


def truth(model, persons):
    risk = prsladder.predict_risk(model, persons, HORIZON)
    case = ((persons["status"] == 1) & (persons["stop"] - persons["start"] <= HORIZON)).to_numpy()[
        ~np.isnan(risk)
    ]
    risk = risk[~np.isnan(risk)]
    return {
        "auc": (rankdata(risk)[case].mean() - (case.sum() + 1) / 2) / (~case).sum(),
        "brier": np.mean((case - risk) ** 2),
        "net_benefit": np.mean((risk >= THRESHOLD) * np.where(case, 1, -THRESHOLD / (1 - THRESHOLD))),
    }


def one_study(n, seed):
    ladder = prsladder.fit_ladder(cohort_of(n, delayed=True, seed=seed))
    plan, new = (
        prsladder.bootstrap_plan(200, seed),
        prsladder.prs_cohort(population(seed), reference=ladder.cohort).data,
    )
    found = prsladder.assess_all(
        ladder, HORIZON, THRESHOLD, validation=plan, measures=list(MEASURES.values()), jobs=1
    )
    rows = []
    for place, (name, model) in enumerate(ladder.models.items()):
        for measure, value in truth(model, new).items():
            result = getattr(found, MEASURES[measure])
            row, apparent = (
                result.models.iloc[place],
                result.optimism.query("measure == @measure")["apparent"].iloc[place],
            )
            covers = row[f"{measure}_lower"] <= value <= row[f"{measure}_upper"]
            rows.append((n, measure, name, value, apparent - value, row[measure] - value, covers))
    return rows


if __name__ == "__main__":
    studies, *sizes = [int(word) for word in sys.argv[1:]] or [500]
    tasks = [(n, seed + 1) for n in sizes or [1200, 5000] for seed in range(studies)]
    with ProcessPoolExecutor() as pool:
        rows = [row for study in pool.map(one_study, *zip(*tasks, strict=True)) for row in study]
    names = ["persons", "measure", "model", "truth", "apparent bias", "corrected bias", "coverage"]
    groups = pd.DataFrame(rows, columns=names).groupby(names[:3], sort=False)
    table = groups.mean().assign(mcse_of_bias=groups["corrected bias"].sem())
    print(table.sort_index(level=[0, 1], sort_remaining=False).round(4).to_string())
