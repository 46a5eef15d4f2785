"""Time the predictiveness measures on 20,000 persons. Run: python benchmarks/predictiveness.py"""

import time

import numpy as np
from scipy.special import expit

from prsladder import compare_predictiveness, predictiveness

N = 20_000


def main():
    rng = np.random.default_rng(1)
    ideal = rng.standard_normal(N)
    outcome = rng.random(N) < expit(-2.36 + 1.5 * ideal)
    first, second = ideal + rng.normal(0, 0.7, (2, N))
    jobs = {
        "estimates only": lambda k: predictiveness(outcome, first, n_boot=0),
        "1,000 bootstrap samples": lambda k: predictiveness(outcome, first, n_boot=k, seed=1),
        "1,000 multiplier draws": lambda k: predictiveness(
            outcome, first, n_boot=k, seed=1, method="multiplier"
        ),
        "1,000 permutations": lambda k: compare_predictiveness(
            outcome, first, second, n_boot=0, n_perm=k, seed=1
        ),
    }
    print(f"{f'{N:,} persons':<26}{'CPU s':>8}{'wall s':>8}")
    for name, job in jobs.items():
        job(2)  # compiles the kernels
        cpu, wall = time.process_time(), time.perf_counter()
        job(1000)
        print(f"{name:<26}{time.process_time() - cpu:>8.3f}{time.perf_counter() - wall:>8.3f}")


if __name__ == "__main__":
    main()
