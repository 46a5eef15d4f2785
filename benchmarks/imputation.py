"""Multiple imputation, its Cox fits and Rubin's rules, beside R's mice and survival, in CPU time on one core.

python benchmarks/imputation.py [PERSONS [IMPUTATIONS]]      (needs Rscript)
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import simulated

import prsladder


def patients(n):
    data, rules = simulated(n, pcs=4, scores=1)
    rng = np.random.default_rng(17)
    old = data["age_at_diagnosis"].rank(pct=True)
    covariates = {"bmi": rng.normal(27, 4, n), "hba1c": rng.lognormal(3.9, 0.2, n)}
    covariates["smoking"] = rng.choice(["never", "former", "current"], n, p=[0.5, 0.35, 0.15])
    data = data.assign(**covariates)
    return data.assign(**{name: data[name].mask(rng.random(n) < 0.24 * old) for name in covariates}), rules


def ours(data, rules, m):
    began = time.process_time()
    copies = prsladder.impute_covariates(prsladder.prs_cohort(data, **rules), data, m, jobs=1)
    pooled = prsladder.pool_imputations(prsladder.fit_ladder(copy, spline_df=None) for copy in copies)
    row = pooled.coefficients.query("term == 'onset'").iloc[0]
    return time.process_time() - began, row["estimate"], row["se"]


def in_r(data, rules, m):
    score = data["onset_score"]
    columns = {"score": (score - score.mean()) / score.std(), "age": data["age_at_diagnosis"]}
    columns |= {"stop": data["age_at_exit"] - data["age_at_diagnosis"], "state": data["exit_status"]}
    with TemporaryDirectory() as folder:
        data.assign(**columns)[[*columns, *rules["covariates"]]].to_csv(f"{folder}/d.csv", index=False)
        command = ["Rscript", Path(__file__).with_suffix(".R"), f"{folder}/d.csv", str(m)]
        return tuple(map(float, subprocess.run(command, capture_output=True, check=True).stdout.split()))


def main(n=20_000, m=20):
    ours(patients(500)[0], patients(500)[1] | {"covariates": ["bmi"]}, 2)  # imports and kernels
    data, rules = patients(n)
    for incomplete in (["bmi"], ["bmi", "hba1c", "smoking"]):
        own = rules | {"covariates": [*rules["covariates"], *incomplete]}
        found = {"prsladder": ours(data, own, m), "R": in_r(data, own, m)}
        print(
            f"{n:,} persons, {m} imputations of {', '.join(incomplete)}: {found['R'][0] / found['prsladder'][0]:.1f}x"
        )
        for name, (took, estimate, se) in found.items():
            print(f"  {name}: {took:.1f} s, log hazard ratio {estimate:.4f} (SE {se:.4f})", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
