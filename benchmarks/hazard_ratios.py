"""A referee's requests on hazard ratios, beside R's survival, in CPU time on one core.

python benchmarks/hazard_ratios.py [PERSONS ...]      (R is left out unless Rscript is on the path)
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import seconds, simulated

import prsladder

MOST_FOR_FINEGRAY = 20_000  # it makes a row for each competing event and later event time


def persons(n):
    """With delayed entry, and times tied to the day."""
    data, rules = simulated(n, delayed=True)
    cohort = prsladder.prs_cohort(
        data.assign(**(data.filter(like="age_at") * 365.25).round() / 365.25), **rules
    )
    random, n = np.random.default_rng(1), len(cohort.data)
    extra = {
        "centre": random.integers(0, 22, n),
        "family": random.integers(0, 3 * n, n),
        "weight": random.uniform(1, 5, n),
    }
    return cohort, extra


def requests(cohort, extra):
    """Each gives the table whose first row R prints too."""

    def ladder(**options):
        return prsladder.fit_ladder(cohort, models=[], **options)

    plain = ladder()
    return {
        "strata": lambda: ladder(strata=extra["centre"]).summary(),
        "cluster": lambda: ladder(cluster=extra["family"]).summary(),
        "weights": lambda: ladder(weights=extra["weight"]).summary(),
        "period": lambda: ladder(period=[0, 3]).summary(),
        "subdistribution": lambda: ladder(hazard="subdistribution").summary(),
        "periods": lambda: prsladder.compare_periods(plain, [3, 7]),
        "spline": lambda: (prsladder.score_spline(plain, "onset"), plain.summary())[1],
        "quantiles": lambda: prsladder.quantile_hazard_ratios(plain, "onset")[1:],
        "bands": lambda: prsladder.compare_subgroups(plain, "age_t1", bands=[50, 60]).coefficients,
    }


def in_r(table, names):
    if not shutil.which("Rscript"):
        return {}
    with tempfile.TemporaryDirectory() as folder:
        table.round({"start": 9, "stop": 9, "age_t1": 9}).to_csv(
            file := Path(folder, "persons.csv"), index=False
        )
        command = ["Rscript", Path(__file__).with_suffix(".R"), file, *names]
        lines = subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout.splitlines()
    return {name: list(map(float, values)) for name, *values in map(str.split, lines)}


if __name__ == "__main__":
    for n in map(int, sys.argv[1:] or [20_000, 200_000]):
        cohort, extra = persons(n)
        ours = requests(cohort, extra)
        names = [name for name in ours if name != "subdistribution" or n <= MOST_FOR_FINEGRAY]
        theirs = in_r(cohort.data.assign(**extra), names)
        for name, work in ours.items():
            first, took = work().iloc[0], seconds(work, 3, time.process_time)
            line = f"{n:,} persons, {name}: {took * 1e3:,.0f} ms"
            if name in theirs:
                r_took, estimate, se = theirs[name]
                gap = max(abs(first["estimate"] - estimate), abs(first["se"] - se))
                line += f"; R {r_took * 1e3:,.0f} ms ({r_took / took:.1f}x); differs by {gap:.0e}"
            print(line, flush=True)
