"""Write the three simulated biobanks of biobanks.yml: python simulate.py [FOLDER]."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from prsladder import simulate_prs_data

SCORES = ["onset", "progression"]
ALLELES = 2000


def biobank(n: int, seed: int, baseline_risk: float) -> pd.DataFrame:
    """Persons with their ages and dates. One in ten has no diabetes, and so is not in the study."""
    ratios = {"onset": 1.1, "progression": 1.3}
    persons = simulate_prs_data(
        n=n, seed=seed, hazard_ratios=ratios, baseline_risk=baseline_risk, competing_risk=0.1, n_pcs=2
    )
    persons = persons[persons["recruited"]].reset_index(drop=True)
    persons["diabetes"] = persons.index % 10 != 9
    persons["sex"] = persons["sex"].astype(str)
    for name in ("birth", "diagnosis", "recruitment", "exit"):
        year = persons["birth_year"] + (0 if name == "birth" else persons[f"age_at_{name}"])
        persons[name] = pd.to_datetime(((year - 1970) * 365.25).round(), unit="D")
    persons["diagnosis"] = persons["diagnosis"].where(persons["diabetes"])
    persons["cad"] = persons["exit"].where(persons["exit_status"] == 1)
    persons["death"] = persons["exit"].where(persons["exit_status"] == 2)
    for name in SCORES:
        persons[name] = (0.4 + 0.25 * persons[f"{name}_score"]).round(3)  # a sum of weighted alleles
    return persons.round({"PC1": 2, "PC2": 2})


def uk_biobank() -> dict[str, pd.DataFrame]:
    persons = biobank(4000, 1, 0.3)
    eid = 1_000_000 + persons.index
    infarction = persons.index % 3 == 0
    participants = pd.DataFrame(
        {
            "eid": eid,
            "p31": (persons["sex"] == "Male").astype(int),
            "p34": persons["birth"].dt.year,
            "p52": persons["birth"].dt.month,
            "p53_i0": persons["recruitment"],
            "p191": None,
            "p130708": persons["diagnosis"].mask(persons.index % 200 == 0, pd.Timestamp("1902-02-02")),
            "p131298": persons["cad"].where(infarction),
            "p131306": persons["cad"].mask(infarction),
            "p40000_i0": persons["death"],
            "p22009_a1": persons["PC1"],
            "p22009_a2": persons["PC2"],
        }
    )
    averages = {f"{name}_AVG": persons[name] / ALLELES for name in SCORES}
    scores = pd.DataFrame({"#FID": 0, "IID": eid, "ALLELE_CT": ALLELES, **averages})
    return {"participants.csv.gz": participants, "scores.sscore.gz": scores[persons.index % 97 > 0][::-1]}


def finngen() -> dict[str, pd.DataFrame]:
    persons = biobank(3000, 2, 0.35)
    ids = [f"FG{k:08}" for k in persons.index]
    leaving = persons["age_at_exit"]
    excluded_control = persons["cad"].isna() & (persons.index % 4 == 0)
    endpoints = pd.DataFrame(
        {
            "FINNGENID": ids,
            "BL_AGE": persons["age_at_recruitment"],
            "FU_END_AGE": leaving,
            "SEX": persons["sex"].str.lower(),
            "DEATH": persons["death"].notna().astype(int),
            "T2D": persons["diabetes"].astype(int),
            "T2D_AGE": persons["age_at_diagnosis"].where(persons["diabetes"], leaving),
            "I9_CHD": persons["cad"].notna().astype(int).astype(str).mask(excluded_control, "NA"),
            "I9_CHD_AGE": leaving,
        }
    ).round(2)
    scores = pd.concat(
        pd.DataFrame(
            {"sampleset": "finngen", "IID": ids, "PGS": f"PGS99900{k}_hmPOS_GRCh38", "SUM": persons[name]}
        )
        for k, name in enumerate(SCORES, 1)
    )
    covariates = pd.DataFrame({"IID": ids, "PC1": persons["PC1"], "PC2": persons["PC2"]})
    return {
        "endpoints.txt.gz": endpoints,
        "aggregated_scores.txt.gz": scores,
        "covariates.txt.gz": covariates,
    }


def all_of_us() -> dict[str, pd.DataFrame]:
    persons = biobank(2500, 3, 0.25)
    ids = 2_000_000 + persons.index
    person = pd.DataFrame(
        {
            "person_id": ids,
            "date_of_birth": persons["birth"].dt.strftime("%Y-06-15 00:00:00+00:00"),
            "sex_at_birth": persons["sex"].mask(persons.index % 60 == 0, "PMI: Skip"),
            "consent_date": persons["recruitment"],
            "death_date": persons["death"],
        }
    )
    records = [
        ("Type 2 diabetes mellitus", (persons["diagnosis"] + pd.Timedelta(days=90))[::4]),
        ("Type 2 diabetes mellitus", persons["diagnosis"]),
        ("Coronary arteriosclerosis", persons["cad"]),
    ]
    conditions = pd.concat(
        pd.DataFrame(
            {
                "person_id": ids[dates.index],
                "standard_concept_name": name,
                "condition_start_datetime": dates.dt.strftime("%Y-%m-%d 09:30:00 UTC"),
            }
        ).dropna()
        for name, dates in records
    )
    components = [str(pair) for pair in np.array(persons[["PC1", "PC2"]]).tolist()]
    return {
        "person.csv.gz": person,
        "conditions.csv.gz": conditions,
        "ancestry_preds.tsv.gz": pd.DataFrame({"research_id": ids, "pca_features": components}),
        "scores.all_score.gz": pd.DataFrame({"FID": 0, "IID": ids, **(persons[SCORES] / ALLELES)}),
    }


def write(folder: Path) -> None:
    for site, files in {"ukb": uk_biobank(), "finngen": finngen(), "aou": all_of_us()}.items():
        (folder / site).mkdir(parents=True, exist_ok=True)
        for name, frame in files.items():
            separator = "," if ".csv" in name else " " if ".all_score" in name else "\t"
            frame.to_csv(
                folder / site / name,
                sep=separator,
                index=False,
                float_format="%.6g",
                lineterminator="\n",
                compression={"method": "gzip", "mtime": 0},
            )


if __name__ == "__main__":
    write(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
