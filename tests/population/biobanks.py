"""Populations with and without a diagnosis: the one that R made, and those of a liability threshold."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import prsladder

FOLDER = Path(__file__).parents[1] / "r"
R = json.loads((FOLDER / "population.json").read_text())
COLUMNS = {"id": "id", "status": "state", "age_at_diagnosis": "age", "age_at_exit": "exit"}
CODES = {"censored": 0, "event": 1, "competing": 2}


def r_population():
    return pd.read_csv(FOLDER / "population.csv.gz")


def patients_of(population):
    return population[population["diagnosed"] == 1].reset_index(drop=True)


def cohort_of(patients, scores="prs", **rules):
    return prsladder.prs_cohort(patients, **COLUMNS, scores=scores, **{"status_codes": CODES} | rules)


def liability_population(n, seed, share=0.2, hr=1.1, shared_variance=0.5, shared_hr=2.0):
    """`prs` and an unmeasured cause raise the liability and the hazard. `other` only goes with `prs`."""
    rng = np.random.default_rng(seed)
    prs, cause, rest, own = rng.standard_normal((4, n))
    liability = 0.2**0.5 * prs + shared_variance**0.5 * cause + (0.8 - shared_variance) ** 0.5 * rest
    times = np.array(
        [np.full(n, 8.0), rng.exponential(60 / (hr**prs * shared_hr**cause)), rng.exponential(80, n)]
    )
    diagnosed = liability > np.quantile(liability, 1 - share)
    age = np.where(diagnosed, rng.uniform(45, 65, n), 70)
    return pd.DataFrame(
        {
            "id": np.arange(n) + 1000,
            "prs": prs,
            "other": 0.6 * prs + 0.8 * own,
            "sex": rng.choice(["F", "M"], n),
            "diagnosed": diagnosed.astype(int),
            "age": age,
            "state": times.argmin(axis=0),
            "exit": age + 0.01 + times.min(axis=0),
        }
    )
