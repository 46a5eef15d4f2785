"""Eight endpoints with four sensitivity analyses each, from a biobank's tables to a release.

python benchmarks/whole_study.py PERSONS ratios     hazard ratios alone, beside whole_study.R, which must agree
python benchmarks/whole_study.py PERSONS all        every part, 200 replicates, and the reports

The persons are those of the consortium example, with ten more records each that match no condition.
"""

import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from commands import timed, warm_up
from common import seconds

HERE = Path(__file__).parent
CODES = {"t2d": "E11", "af": "I48", "mi": "I21|I22", "ckd": "N183|N185", "stroke": "I61|I63|I64"}
ENDPOINTS = ["t2d-ckd", "t2d-mi", "t2d-stroke", "t2d-died", "af-stroke", "af-died", "mi-ckd", "mi-died"]
PLAN = {
    "data": "persons.csv",
    "records": {
        "hospital": {
            "file": "codes.csv",
            "join": {"file": "stays.csv", "by": ["eid", "stay"]},
            "code": "code",
            "date": "date",
        }
    },
    "conditions": {name: {"codes": {"hospital": codes}} for name, codes in CODES.items()},
    "cohort": {
        "id": "eid",
        "dates": {"birth": "born", "recruitment": "recruited", "death": "died", "end": "2022-12-31"},
        "index": "recruitment",
        "scores": {"course": "course_score"},
        "covariates": ["male", "PC1", "PC2"],
    },
    "ladder": {"spline_df": "none"},
    "horizons": [5, 10],
    "endpoints": {
        f"{first}-{event}": {
            "cohort": {"dates": {"diagnosis": first, "event": event}, "scores": {"onset": f"{first}_score"}}
        }
        for first, event in (name.split("-") for name in ENDPOINTS)
    },
    "sensitivity": {
        "incident": {"cohort": {"prevalent": "drop"}},
        "men": {"filters": {"male": 1}, "cohort": {"covariates": ["PC1", "PC2"]}},
        "young": {"filters": {"age_at_diagnosis": {"max": 60}}},
        "unadjusted": {"cohort": {"covariates": []}},
    },
}


def write_biobank(folder, n):
    persons, records = runpy.run_path(HERE.parent / "reports/data/consortium/simulate.py")["biobank"](n, 1)
    persons = persons.rename(columns={name: f"{name}_score" for name in ("t2d", "af", "mi", "course")})
    persons.astype({"male": int}).rename_axis("eid").to_csv(folder / "persons.csv")
    others = persons["recruited"].repeat(10).rename_axis("person").reset_index(name="date")
    others["code"] = np.resize([f"M{k:03}" for k in range(999)], len(others))
    stays = pd.concat([records[~records["is_death"]], others]).rename(columns={"person": "eid"})
    stays = stays.assign(stay=stays.groupby("eid").cumcount(), code=stays["code"].str.replace(".", ""))
    stays[["eid", "stay", "code"]].to_csv(folder / "codes.csv", index=False)
    stays[["eid", "stay", "date"]].sort_values("date").to_csv(folder / "stays.csv", index=False)
    print(f"{len(persons):,} persons, {len(stays):,} records")


def main(folder, n, work):
    warm_up(folder)
    write_biobank(folder, int(n))
    only_ratios = work == "ratios"
    study = folder / "study.yml"
    study.write_text(yaml.safe_dump(PLAN | ({"parts": ["hazard_ratios"]} if only_ratios else {})))
    options = ["--formats", "none"] if only_ratios else []
    timed("prsladder", "run", study, *options)
    timed("prsladder again, with nothing changed", "run", study, *options)
    if only_ratios:
        script = ["Rscript", HERE / "whole_study.R", folder, *ENDPOINTS]
        print(f"| R | {seconds(lambda: subprocess.run(script, check=True)):.1f} s |")
        ours, theirs = (
            pd.read_csv(folder / "study/private/results/overview.csv"),
            pd.read_csv(folder / "r.csv"),
        )
        both = ours.merge(theirs, on=["endpoint", "analysis", "term"])
        print(
            f"Largest difference in {len(both)} estimates: {(both['estimate'] - both['coef']).abs().max():.1g}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
