"""Internal validation beside R's riskRegression, and its growth with the persons.

python benchmarks/validation.py peers [RSCRIPT]    one core each; R is timed on 3 replicates and scaled to 200
python benchmarks/validation.py scale PERSONS [REPLICATES]    all cores, with peak memory

R comes from conda-forge: micromamba create -p DIR -c conda-forge r-base r-riskregression
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from common import cohort_of, seconds

import prsladder

HORIZONS, THRESHOLDS, REPLICATES = [5, 10], [0.2, 0.4], 200
JOBS = {
    "competing events": {},
    "no competing event": {"competing": False},
    "delayed entry": {"delayed": True},
    "4 scores, 10 PCs": {"scores": 4, "pcs": 10},
}


def in_r(cohort, rscript):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cohort.csv"
        cohort.data.drop(columns="status").assign(state=cohort.state).to_csv(path, index=False)
        command = [rscript, Path(__file__).with_suffix(".R"), path, "3", *cohort.scores["name"]]
        one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        return (
            float(subprocess.run(command, env=one_thread, check=True, stdout=subprocess.PIPE).stdout)
            * REPLICATES
        )


def validation(ladder, n_boot=REPLICATES, **options):
    plan = prsladder.bootstrap_plan(n_boot, seed=1)
    return seconds(lambda: prsladder.assess_all(ladder, HORIZONS, THRESHOLDS, validation=plan, **options))


def peers(rscript="Rscript"):
    print("| 20,000 persons | R, AUC and Brier | AUC and Brier | every measure | every measure, all cores |")
    for name, options in JOBS.items():
        ladder = prsladder.fit_ladder(cohort_of(20_000, **options))
        validation(ladder, 2)
        ours = [validation(ladder, jobs=1, measures="discrimination"), validation(ladder, jobs=1)]
        # riskRegression predicts from time 0 only, so it cannot do the job with delayed entry.
        theirs = None if options.get("delayed") else in_r(ladder.cohort, rscript)
        cells = [f"{time:.1f} s" + (f" ({theirs / time:.0f}x)" if theirs else "") for time in ours]
        cells = [name, f"{theirs:.0f} s" if theirs else "cannot", *cells, f"{validation(ladder):.1f} s"]
        print(f"| {' | '.join(cells)} |", flush=True)


def scale(n, n_boot=REPLICATES):
    validation(prsladder.fit_ladder(cohort_of(2000)), 2)
    elapsed = validation(prsladder.fit_ladder(cohort_of(int(n))), int(n_boot))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{int(n):,} persons, {n_boot} replicates, every measure: {elapsed:.1f} s, peak {peak:.2f} GB")


if __name__ == "__main__":
    {"peers": peers, "scale": scale}[sys.argv[1]](*sys.argv[2:])
