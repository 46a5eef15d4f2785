"""Bias, coverage, size and power of the predictiveness measures, as the tables of docs/predictiveness.md.

Run from the repository's root: python -m benchmarks.simulate_predictiveness [one|two|ladder ...]
`one` and `two` repeat the designs of the paper's Tables 1 and 2.
"""

import sys
import warnings

import numpy as np

import prsladder as pl
from tests.predictiveness.truth import draw, draw_pair, true_measures

MEASURES = ["tg", "pev", "ptg", "ppev"]
# Bias and coverage of pTG and of pPEV, by slope and size.
PAPER_TABLE_1 = {
    (0.25, 100): [(0.05, 98), (0.06, 97.3)],
    (0.25, 200): [(0.03, 97.5), (0.05, 96.5)],
    (0.25, 400): [(0.01, 96), (0.03, 95.3)],
    (1.5, 100): [(0, 95), (0.01, 93)],
    (1.5, 200): [(0.01, 95.5), (0.01, 94)],
    (1.5, 400): [(0, 94.5), (0, 94.5)],
    (5, 100): [(-0.03, 96.3), (0.01, 97.1)],
    (5, 200): [(-0.02, 96), (0, 96.7)],
    (5, 400): [(-0.01, 92.5), (0, 94.8)],
}
# Rejection rates in the order of MEASURES, by c and size.
PAPER_TABLE_2 = {
    (1, 400): [0.06, 0.06, 0.09, 0.10],
    (1, 600): [0.05, 0.05, 0.07, 0.08],
    (1, 800): [0.06, 0.06, 0.05, 0.04],
    (0.5, 400): [0.47, 0.43, 0.39, 0.35],
    (0.5, 600): [0.68, 0.62, 0.66, 0.57],
    (0.5, 800): [0.80, 0.79, 0.69, 0.62],
    (0.1, 400): [0.97, 0.97, 0.99, 0.97],
    (0.1, 600): [0.99, 0.99, 0.99, 0.99],
    (0.1, 800): [0.99, 0.99, 1.00, 1.00],
}


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def performance(results, truth):
    """Bias, mean standard error, empirical SD and percent coverage. A missing interval does not cover."""
    estimate, se, lower, upper = np.moveaxis(np.array(results), 2, 0)
    covered = (lower <= truth) & (truth <= upper)
    return (estimate - truth).mean(0), np.nanmean(se, 0), estimate.std(0, ddof=1), 100 * covered.mean(0)


def one(samples=500):
    header(
        *["Slope", "n", "Measure", "Bias", "SD", "Mean SE"],
        *["Coverage, bootstrap", "Coverage, multipliers", "Paper's bias", "Paper's coverage"],
    )
    for design, ((slope, n), paper) in enumerate(PAPER_TABLE_1.items()):
        found = {"bootstrap": [], "multiplier": []}
        for seed in range(design * samples, (design + 1) * samples):
            for method, results in found.items():
                result = pl.predictiveness(
                    *draw(n, slope, seed), n_boot=200, seed=seed + 10**6, method=method
                )
                results.append(result.measures[["estimate", "se", "lower", "upper"]])
        bias, se, sd, coverage = performance(found["bootstrap"], true_measures(slope))
        by_multipliers = performance(found["multiplier"], true_measures(slope))[3]
        for i, printed in enumerate(paper, start=2):
            errors = f"{bias[i]:+.3f}", f"{sd[i]:.3f}", f"{se[i]:.3f}"
            row(slope, n, MEASURES[i], *errors, f"{coverage[i]:.1f}", f"{by_multipliers[i]:.1f}", *printed)


def rejections(pairs):
    """The share of tests that reject at 5%, each with 99 permutations."""
    p_values = [
        pl.compare_predictiveness(*pair, n_boot=0, n_perm=99, seed=seed + 10**6).measures["p_value"]
        for seed, pair in enumerate(pairs)
    ]
    return (np.array(p_values) <= 0.05).mean(0)


def two():
    header("c", "n", "Samples", *(f"{name} (paper)" for name in MEASURES))
    for design, ((c, n), paper) in enumerate(PAPER_TABLE_2.items()):
        samples = {1: 1000, 0.5: 500, 0.1: 200}[c]
        rates = rejections(draw_pair(n, c, [design, seed]) for seed in range(samples))
        row(
            c,
            n,
            samples,
            *(f"{rate:.3f} ({printed:.2f})" for rate, printed in zip(rates, paper, strict=True)),
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", pl.PrsladderWarning)
    parts = {"one": one, "two": two}
    for part in sys.argv[1:] or parts:
        parts[part]()
