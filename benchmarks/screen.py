"""A screen beside a loop over the PyPI package `survival`, and a whole study that screens a file.

python benchmarks/screen.py loop [PERSONS [SCORES]]                   (needs the extra `benchmark`)
python benchmarks/screen.py write FOLDER [PERSONS [SCORES]]           writes the files, as Parquet and as text
python benchmarks/screen.py run FOLDER scores.parquet|scores.tsv      the time and memory of `prsladder run`
"""

import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import yaml
from common import seconds, simulated
from pyarrow import csv, parquet

import prsladder

PCS = 10


def scores_for(data, n_scores, seed=18):
    """One score in twenty goes with the score of progression."""
    values = np.random.default_rng(seed).standard_normal((n_scores, len(data)))
    values[::20] += 0.5 * data["progression_score"].to_numpy() / data["progression_score"].std()
    return {f"PGS{k:06}": column.round(5, out=column) for k, column in enumerate(values)}


def loop(n=50_000, n_scores=200):
    from survival.regression import coxph_fit_raw

    data, rules = simulated(n, delayed=True, pcs=PCS)
    cohort = prsladder.prs_cohort(data, **rules)
    scores = pd.DataFrame(scores_for(data, n_scores), index=data["IID"])
    base = prsladder.fit_ladder(cohort).base_model.design_matrix(cohort.data).to_numpy()
    (entry, exit), event = cohort.intervals, cohort.data["status"].to_numpy(np.int32)
    matrix, theirs = np.ascontiguousarray(np.c_[base[:, 0], base]), []

    def peer():
        for column in scores.loc[cohort.data["id"]].to_numpy().T[:20]:
            matrix[:, 0] = (column - column.mean()) / column.std(ddof=1)
            theirs.append(coxph_fit_raw(exit, event, matrix, entry, resid=False).coefficients[0])

    each = seconds(peer, 2) / 20
    print(f"{len(cohort.data):,} persons, {base.shape[1]} base terms. survival: {each * 1e3:.1f} ms a score")
    for jobs in (1, 2):
        ours = seconds(lambda jobs=jobs: prsladder.screen_scores(cohort, scores, jobs=jobs), 2) / n_scores
        print(f"  screen_scores, jobs={jobs}: {ours * 1e3:.1f} ms a score ({each / ours:.1f}x)")
    gap = np.abs(prsladder.screen_scores(cohort, scores.iloc[:, :20])["estimate"] - theirs[:20]).max()
    print(f"  largest difference in a coefficient: {gap:.0e}")


def write(folder, n=50_000, n_scores=5000):
    folder, (data, rules) = Path(folder), simulated(n, delayed=True, pcs=PCS)
    folder.mkdir(exist_ok=True)
    data.to_csv(folder / "patients.csv", index=False)
    table = pa.table({"IID": data["IID"].to_numpy(), **scores_for(data, n_scores)})
    parquet.write_table(table, folder / "scores.parquet", use_dictionary=False)
    csv.write_csv(table, folder / "scores.tsv", csv.WriteOptions(delimiter="\t", quoting_style="none"))
    for name in ("scores.parquet", "scores.tsv"):
        plan = {"data": "patients.csv", "cohort": rules, "horizons": [5], "parts": ["hazard_ratios"]}
        (folder / f"{name}.yml").write_text(yaml.safe_dump(plan | {"screen": {"file": name}}))


def run(folder, name):
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(dir=folder) as out:
        command = ["prsladder", "run", f"{folder}/{name}.yml", "--formats", "none", "--out", out]
        took = seconds(lambda: subprocess.run(command, check=True))
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    size = Path(folder, name).stat().st_size / 1e9
    print(
        f"{name} ({size:.1f} GB): {took:.0f} s, {used.ru_utime + used.ru_stime:.0f} "
        f"CPU-s, {used.ru_maxrss / 1e6:.2f} GB"
    )


if __name__ == "__main__":
    {"loop": loop, "write": write, "run": run}[sys.argv[1]](
        *(int(x) if x.isdigit() else x for x in sys.argv[2:])
    )
