"""Time `prsladder check` on a compressed endpoint file of 1,000 columns, joined to a long score file.

python benchmarks/input_files.py [PERSONS]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from xopen import xopen

COLUMNS = 1000
NAMED = ["FINNGENID", "BL_AGE", "SEX", "DEATH", "T2D_AGE", "I9_CHD", "I9_CHD_AGE", "BL_YEAR"]
PARAMETERS = """\
data: [endpoints.txt.gz, aggregated_scores.txt.gz]
cohort:
  id: FINNGENID
  status: I9_CHD
  competing: DEATH
  age_at_diagnosis: T2D_AGE
  age_at_exit: I9_CHD_AGE
  index: recruitment
  age_at_recruitment: BL_AGE
  scores: {onset: PGS999001, progression: PGS999002}
  covariates: [SEX, BL_YEAR]
horizons: [5, 10]
"""


def write_files(folder: Path, n: int) -> None:
    random = np.random.default_rng(1)
    n_endpoints = (COLUMNS - len(NAMED)) // 2

    def other_endpoints() -> str:
        """A flag and an age for each. Those who lack an endpoint have their age at the end of follow-up."""
        cases = random.random(n_endpoints) < 0.05
        ages = np.where(cases, random.uniform(20, 80, n_endpoints), random.uniform(50, 90))
        return "\t".join(f"{case:d}\t{age:.2f}" for case, age in zip(cases.tolist(), ages, strict=True))

    others = [other_endpoints() for _ in range(1009)]
    diagnosis = random.uniform(40, 70, n)
    recruitment, leaving = diagnosis + random.uniform(-5, 5, n), diagnosis + random.uniform(1, 25, n)
    state = random.choice(3, n, p=[0.6, 0.3, 0.1]).tolist()
    with xopen(folder / "endpoints.txt.gz", "wt") as file:
        file.write("\t".join([*NAMED, *(f"E{k}\tE{k}_AGE" for k in range(n_endpoints))]) + "\n")
        for k in range(n):
            file.write(
                f"FG{k:08}\t{recruitment[k]:.2f}\t{('female', 'male')[k % 2]}\t{state[k] == 2:d}\t"
                f"{diagnosis[k]:.2f}\t{state[k] == 1:d}\t{leaving[k]:.2f}\t{2000 + k % 19}\t"
                f"{others[k % 1009]}\n"
            )
    with xopen(folder / "aggregated_scores.txt.gz", "wt") as file:
        file.write("sampleset\tIID\tPGS\tSUM\n")
        for score in ("PGS999001", "PGS999002", "PGS999003"):
            rows = zip(random.permutation(n).tolist(), random.normal(size=n).tolist(), strict=True)
            file.writelines(f"bank\tFG{k:08}\t{score}_hmPOS_GRCh38\t{value:.6f}\n" for k, value in rows)
    (folder / "study.yml").write_text(PARAMETERS)


def main(n: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_files(folder, n)
        start = time.perf_counter()
        command = [
            sys.executable,
            "-c",
            "from prsladder.cli import main; main()",
            "check",
            folder / "study.yml",
        ]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        seconds = time.perf_counter() - start
        if status:
            sys.exit("prsladder check failed")
        size = (folder / "endpoints.txt.gz").stat().st_size
    print("persons  columns  file MB  seconds  CPU seconds  peak MB")
    cpu, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    print(f"{n:7}  {COLUMNS:7}  {size / 1e6:7.0f}  {seconds:7.1f}  {cpu:11.1f}  {peak:7.0f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500_000)
