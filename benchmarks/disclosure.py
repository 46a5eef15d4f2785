"""The CPU time of protection and audit together, and how much of a study they leave to read.

Run `python benchmarks/disclosure.py`, or add `--large` for 500,000 persons.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd

from prsladder import prs_cohort, simulate_prs_data
from prsladder.disclosure.policy import resolve_policy
from prsladder.study.analysis import analyse
from prsladder.study.inputs.site import StudyInputs
from prsladder.study.plan.parameters import Parameters
from prsladder.study.protection import protect

CASES = [  # persons, scores, policy
    (1_500, 3, "default"),
    (20_000, 3, "default"),
    (20_000, 3, "all-of-us"),
    (20_000, 5, "default"),
    *[(500_000, 3, "default")] * ("--large" in sys.argv),
]


def study(n, n_scores, policy):
    ratios = dict(zip("abcde", (1.1, 1.3, 1.15, 1.0, 1.05)[:n_scores], strict=False))
    data = simulate_prs_data(n, 1, ratios, competing_risk=0.15)
    data = data[data["recruited"]]
    stated = {
        "id": "IID",
        "status": "exit_status",
        "age_at_diagnosis": "age_at_diagnosis",
        "age_at_exit": "age_at_exit",
        "scores": {name: f"{name}_score" for name in ratios},
        "covariates": ["sex", "PC1", "PC2"],
        "status_codes": {"censored": 0, "event": 1, "competing": 2},
        "index": "recruitment",
        "age_at_recruitment": "age_at_recruitment",
    }
    plan = {
        "data": "simulated.csv",
        "cohort": stated,
        "horizons": [5, 10],
        "thresholds": [0.2, 0.4],
        "subgroups": ["sex", "ancestry"],
        "validation": {"n_boot": 4},  # the gate's work does not depend on their number
        "disclosure": policy,
    }
    cohort = prs_cohort(data, **stated)
    shares = {"EUR": 0.8, "AFR": 0.12, "SAS": 0.06, "EAS": 0.02}
    ancestry = np.random.default_rng(2).choice(list(shares), len(cohort.data), p=list(shares.values()))
    subgroups = pd.DataFrame({"sex": cohort.data["sex"], "ancestry": pd.Categorical(ancestry)})
    with warnings.catch_warnings(action="ignore"):
        return analyse(StudyInputs(Parameters.model_validate(plan), cohort, subgroups), progress=False)


def main():
    rows = []
    for n, n_scores, policy in CASES:
        analysis = study(n, n_scores, policy)
        start = time.process_time()
        (protected,) = protect([analysis], resolve_policy(policy))
        seconds, audit = time.process_time() - start, protected.facts.audit
        shown = 100 * (1 - audit["n_hidden_cells"] / audit["n_cells"])
        rows.append((n, 2**n_scores, policy, audit["n_cells"], round(shown, 1), round(seconds, 2)))
    columns = ["simulated", "models", "policy", "cells", "% shown", "protection and audit (s)"]
    print(pd.DataFrame(rows, columns=columns).to_string(index=False))


if __name__ == "__main__":
    main()
