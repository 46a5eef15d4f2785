"""Bias, coverage, size and power of the predictiveness measures, as the tables of docs/predictiveness.md.

Run from the repository's root: python -m benchmarks.simulate_predictiveness [one|two|coverage|size ...]
`one` and `two` repeat the designs of the paper's Tables 1 and 2. `coverage` and `size` are for a ladder,
with censoring and competing events.
"""

import sys
import warnings

import numpy as np
from scipy.special import logit

import prsladder as pl
from tests.predictiveness.truth import cohort_of, draw, draw_pair, simulate, true_measures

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
        bias, se, sd, covered = performance(found["bootstrap"], true_measures(slope))
        by_multipliers = performance(found["multiplier"], true_measures(slope))[3]
        for i, printed in enumerate(paper, start=2):
            errors = f"{bias[i]:+.3f}", f"{sd[i]:.3f}", f"{se[i]:.3f}"
            row(slope, n, MEASURES[i], *errors, f"{covered[i]:.1f}", f"{by_multipliers[i]:.1f}", *printed)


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


def assessed(ladder, data=None, **options):
    newdata = None if data is None else pl.prs_cohort(data, reference=ladder.cohort)
    return pl.assess_predictiveness(ladder, 10, newdata=newdata, **options)


def last_row(table, prefix=""):
    return [
        [table[prefix + name + end].iloc[-1] for end in ("", "_se", "_lower", "_upper")] for name in MEASURES
    ]


def coverage(n=2000):
    """The truth of a fitted ladder is its value on very many new persons, none of them censored."""
    header("Estimate", "Samples", *(f"{name} bias, coverage" for name in MEASURES))

    def report(label, results, truth):
        bias, _, _, covered = performance(results, truth)
        row(label, len(results), *(f"{b:+.3f}, {c:.1f}" for b, c in zip(bias, covered, strict=True)))

    ladder, pair = pl.fit_ladder(cohort_of(simulate(n, 0))), {"pairs": [("a+b", "b")], "n_perm": 0}
    cohorts = [pl.prs_cohort(simulate(n, seed), reference=ladder.cohort) for seed in range(10, 610)]
    population = simulate(1_000_000, 1, censored=False)
    for scale, low, high in [("percentile", 0.1, 0.9), ("risk", 0.15, 0.5)]:
        options = {"low": low, "high": high, "scale": scale, **pair}
        truth = assessed(ladder, population, **options)
        found = [pl.assess_predictiveness(ladder, 10, newdata=cohort, **options) for cohort in cohorts]
        for element, prefix, label in [
            ("models", "", "External"),
            ("pairs", "delta_", "External difference"),
        ]:
            rows = [last_row(getattr(result, element), prefix) for result in [truth, *found]]
            report(f"{label}, {scale} tails", rows[1:], np.array(rows[0])[:, 0])

    persons, apparent, corrected, truths = cohort_of(population[:100_000]).data, [], [], []
    outcome = ((population["exit_status"] == 1) & (population["time_to_exit"] <= 10)).to_numpy()[:100_000]
    for seed in range(1000, 1500):
        ladder = pl.fit_ladder(cohort_of(simulate(n, seed)))
        apparent.append(last_row(assessed(ladder).models))
        corrected.append(last_row(assessed(ladder, validation=pl.bootstrap_plan(30, seed), jobs=1).models))
        risk = pl.predict_risk(ladder.models["a+b"], persons, 10)
        truths.append(pl.predictiveness(outcome, logit(risk), n_boot=0).measures["estimate"])
    report("Apparent", apparent, np.array(truths))
    report("Optimism-corrected", corrected, np.array(truths))


def size(n=1000, samples=600):
    """Two models that are equally good, with one score each. 19 permutations make an exact 5% test."""
    header("Persons", "Hazard ratio of each score", "Samples", *MEASURES)
    test, sex = {"pairs": [("a", "b")], "n_perm": 19}, {"covariate_hazard_ratios": {"sex": 1.6}}
    for persons, ratio in [("external", 1.5), ("development", 1.5), ("development", 1)]:
        fixed = (
            pl.fit_ladder(cohort_of(simulate(100_000, 0, (ratio, ratio), **sex)))
            if persons == "external"
            else None
        )
        p_values = []
        for seed in range(1, samples + 1):
            data = simulate(n, seed, (ratio, ratio), **sex)
            where = (fixed, data) if fixed else (pl.fit_ladder(cohort_of(data)),)
            p_values.append(assessed(*where, **test, seed=seed + 10**6).pairs.filter(like="p_value").iloc[0])
        row(persons, ratio, samples, *(f"{rate:.3f}" for rate in (np.array(p_values) <= 0.05).mean(0)))


if __name__ == "__main__":
    warnings.simplefilter("ignore", pl.PrsladderWarning)
    parts = {"one": one, "two": two, "coverage": coverage, "size": size}
    for part in sys.argv[1:] or parts:
        parts[part]()
