"""Cohorts and clocks that the benchmarks share."""

import time
import warnings

import numpy as np

import prsladder

warnings.simplefilter("ignore", prsladder.PrsladderWarning)

RATIOS = {"onset": 1.1, "progression": 1.3, "outcome": 1.15, "other": 1.05, "fifth": 1.0}


def simulated(n, competing=True, delayed=False, scores=2, pcs=2, seed=1, **changes):
    """The data and the arguments of `prs_cohort` for exactly n persons, whose hazards rise with age."""
    ratios = dict(list(RATIOS.items())[:scores])
    settings = {
        "hazard_ratios": ratios,
        "competing_risk": 0.2 * competing,
        "covariate_hazard_ratios": {"age_at_diagnosis": 1.02, "sex": 0.8},
        "competing_covariate_hazard_ratios": {"age_at_diagnosis": 1.08},
        "id_prefix": f"S{seed}-",
    }
    data = prsladder.simulate_prs_data(int(1.4 * n) if delayed else n, seed, n_pcs=pcs, **settings | changes)
    if delayed:
        data = data[data["age_at_exit"] > data["age_at_recruitment"]].head(n)
    rules = {
        "id": "IID",
        "status": "exit_status",
        "age_at_diagnosis": "age_at_diagnosis",
        "age_at_exit": "age_at_exit",
        "scores": {name: f"{name}_score" for name in ratios},
        "covariates": ["sex", *(f"PC{k + 1}" for k in range(pcs))],
        "status_codes": {"censored": 0, "event": 1} | ({"competing": 2} if competing else {}),
    }
    return data, rules | (
        {"index": "recruitment", "age_at_recruitment": "age_at_recruitment"} if delayed else {}
    )


def cohort_of(n, **options):
    data, rules = simulated(n, **options)
    return prsladder.prs_cohort(data, **rules)


def seconds(work, repeats=1, clock=time.perf_counter):
    """The best of `repeats` runs."""
    times = []
    for _ in range(repeats):
        began = clock()
        work()
        times.append(clock() - began)
    return min(times)


def awkward(n, seed=1):
    """Whole-year ages, a rare outcome, five scores, twenty components and a 30-level factor.

    A small cohort gets as many levels, and as high a risk, as still leave each level some events.
    """
    data, rules = simulated(
        n, delayed=True, scores=5, pcs=20, seed=seed, baseline_risk=0.03 if n >= 20_000 else 0.3
    )
    centres = np.random.default_rng(seed).integers(0, min(30, n // 150), len(data))
    data = data.assign(
        **data.filter(like="age_at") // 1, centre=[f"centre {centre:02}" for centre in centres]
    )
    return data, rules | {"covariates": [*rules["covariates"], "centre"]}
