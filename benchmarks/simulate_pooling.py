"""Coverage and power of the pooled intervals, for 2 to 10 simulated sites of unequal size.

python benchmarks/simulate_pooling.py [META-ANALYSES PER SETTING]
"""

import sys

import numpy as np
import pandas as pd

from prsladder.pool.headline import HAZARD_RATIO_PRIOR, headline
from prsladder.pool.meta_analysis import meta_analyse

SITES = (2, 3, 4, 6, 10)
# The mean hazard ratio, and the standard deviation of its logarithm between sites.
SETTINGS = [(1.25, 0), (1.25, 0.05), (1.25, 0.1), (1.25, 0.15), (1.25, 0.2), (1, 0), (1, 0.05), (1, 0.1)]
EVENTS = (100, 4000)  # of the smallest and the largest site


def one_meta_analysis(rng, k, mean, tau):
    errors = np.exp(rng.uniform(*np.log(EVENTS), k)) ** -0.5
    estimates = rng.normal(mean, np.hypot(errors, tau))
    meta = meta_analyse(estimates, errors)
    head = headline(estimates, errors, meta, HAZARD_RATIO_PRIOR)
    return {
        "bias": meta.estimate - mean,
        "covers": head.lower <= mean <= head.upper,
        "hk covers": meta.lower <= mean <= meta.upper,
        "excludes 1": head.p_value < 0.05,
        "p below 0.005": head.p_value < 0.005,
        "hk excludes 1": meta.p_value < 0.05,
        "predicts": head.prediction_lower <= rng.normal(mean, tau) <= head.prediction_upper,
    }


def main(repeats=2000):
    rng = np.random.default_rng(1)
    rows = [
        {"hr": hr, "tau": tau, "sites": k, **one_meta_analysis(rng, k, np.log(hr), tau)}
        for hr, tau in SETTINGS
        for k in SITES
        for _ in range(repeats)
    ]
    means = pd.DataFrame(rows).groupby(["hr", "tau", "sites"], sort=False).mean()
    for column in means:
        print(f"\n{column}, times 100\n{(100 * means[column].unstack(sort=False)).round(1)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
