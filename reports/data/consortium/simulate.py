"""Write the three simulated biobanks of consortium.yml: python simulate.py [FOLDER].

The diseases are far more common than in life, so that a few thousand persons are enough.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

END = pd.Timestamp("2022-12-31")
DIAGNOSES = ["t2d", "af", "mi"]
# What follows a diagnosis: its yearly rate, and its true hazard ratio per SD of the course score.
COURSES = {
    ("t2d", "ckd"): (0.035, 1.3),
    ("af", "stroke"): (0.03, 1.2),
    ("mi", "mi"): (0.04, 1.0),
    ("t2d", "cardiac_death"): (0.022, 1.25),
}
ICD10 = {
    "t1d": ["E10.9"],
    "t2d": ["E11.2", "E11.9"],
    "af": ["I48.0", "I48.9"],
    "mi": ["I21.0", "I21.4", "I22.1"],
    "ckd": ["N18.3", "N18.5"],
    "stroke": ["I61.9", "I63.4", "I64"],
    "other": ["I10", "I63.6", "J45.9", "M17.1", "N18.1"],
    "cardiac_death": ["I25.1", "I50.9"],
    "other_death": ["C34.9", "G30.9"],
}
CONCEPTS = {"t1d": 201254, "t2d": 201826, "af": 313217, "mi": 312327, "ckd": 46271022, "stroke": 443454}
HYPERTENSION = 320128


def biobank(n: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The persons who were alive at recruitment, and their records up to their death or the end of follow-up."""
    rng = np.random.default_rng(seed)
    persons = pd.DataFrame(rng.standard_normal((n, 6)), columns=[*DIAGNOSES, "course", "PC1", "PC2"]).round(2)
    persons["male"] = rng.random(n) < 0.5
    recruited_in, recruited_at = rng.uniform(2006, 2011, n), rng.uniform(45, 70, n)

    def date(age: np.ndarray) -> pd.Series:
        years = np.minimum(recruited_in - recruited_at + age, 2100) - 1970
        return pd.Series(pd.to_datetime(np.floor(years * 365.25), unit="D"))

    def waiting(rate: float | pd.Series) -> np.ndarray:
        return np.asarray(0.01 + rng.exponential(size=n) / rate)

    onset = {name: 45 + waiting(0.014 * 1.5 ** persons[name]) for name in DIAGNOSES}
    courses = {
        pair: onset[pair[0]] + waiting(rate * ratio ** persons["course"] * 1.2 ** persons["male"])
        for pair, (rate, ratio) in COURSES.items()
    }
    cardiac, other = courses.pop(("t2d", "cardiac_death")), 55 + waiting(0.015)
    ages = [*onset.items(), *((event, age) for (_, event), age in courses.items())]
    ages += [("t1d", 20 + waiting(0.0004)), ("other", 45 + waiting(0.04))]
    ages += [("mi", np.where(rng.random(n) < 0.3, onset["mi"] + 10 / 365.25, 200))]  # a readmission
    died = date(np.minimum(cardiac, other))
    persons = persons.assign(
        born=date(np.zeros(n)), recruited=date(recruited_at), died=died.where(died <= END)
    )
    records = pd.concat(
        [
            *(pd.DataFrame({"what": what, "date": date(age)}) for what, age in ages),
            pd.DataFrame({"what": np.where(cardiac < other, "cardiac_death", "other_death"), "date": died}),
        ]
    )
    records = records.rename_axis("person").reset_index()
    last = died.clip(upper=END).where(died > persons["recruited"])
    records = records[records["date"] <= last[records["person"]].to_numpy()].sort_values(["person", "date"])
    records["code"] = [rng.choice(ICD10[what]) for what in records["what"]]
    records["is_death"] = records["what"].str.endswith("death")
    return persons[last.notna()], records


def scores(persons: pd.DataFrame, ids: pd.Index) -> pd.DataFrame:
    columns = persons[[*DIAGNOSES, "course"]].add_suffix("_score").join(persons[["PC1", "PC2"]])
    return columns.assign(IID=ids)[["IID", *columns]]


def uk_biobank() -> dict[str, pd.DataFrame]:
    """Hospital codes and causes of death, each with its dates in another table."""
    persons, records = biobank(5000, 1)
    participants = {
        "eid": 1_000_000 + persons.index,
        "p31": persons["male"].astype(int),
        "p34": persons["born"].dt.year,
        "p52": persons["born"].dt.month,
        "p53_i0": persons["recruited"],
        "p40000_i0": persons["died"],
    }
    records = records.assign(
        eid=1_000_000 + records["person"],
        ins_index=records.groupby(["person", "is_death"]).cumcount(),
        code=records["code"].str.replace(".", ""),
    ).set_index(["eid", "ins_index"])
    stays, deaths = records[~records["is_death"]], records[records["is_death"]]
    undated = np.arange(len(stays)) % 50 == 0  # these have only a date of admission
    tables = {
        "hesin": {"epistart": stays["date"].mask(undated), "admidate": stays["date"].where(undated)},
        "hesin_diag": {"diag_icd10": stays["code"]},
        "death": {"date_of_death": deaths["date"]},
        "death_cause": {"cause_icd10": deaths["code"]},
    }
    return {
        "participants.csv.gz": pd.DataFrame(participants),
        "scores.tsv.gz": scores(persons, 1_000_000 + persons.index),
        **{f"{name}.tsv.gz": pd.DataFrame(columns).reset_index() for name, columns in tables.items()},
    }


def finngen() -> dict[str, pd.DataFrame]:
    """One longitudinal file for every register."""
    persons, records = biobank(4000, 2)
    name = "FG{:08}".format
    minimum = {
        "FINNGENID": persons.index.map(name),
        "SEX": np.where(persons["male"], "male", "female"),
        "APPROX_BIRTH_DATE": persons["born"],
        "APPROX_BL_DATE": persons["recruited"],
        "APPROX_DEATH_DATE": persons["died"],
    }
    longitudinal = {
        "FINNGENID": records["person"].map(name),
        "SOURCE": np.select([records["is_death"], records["person"] % 3 == 0], ["DEATH", "OUTPAT"], "INPAT"),
        "APPROX_EVENT_DAY": records["date"],
        "CODE1": records["code"].str.replace(".", ""),
        "ICDVER": 10,
    }
    return {
        "minimum.tsv.gz": pd.DataFrame(minimum),
        "scores.tsv.gz": scores(persons, persons.index.map(name)),
        "longitudinal.tsv.gz": pd.DataFrame(longitudinal),
    }


def omop() -> dict[str, pd.DataFrame]:
    """Concepts in place of ICD codes, and no causes of death."""
    persons, records = biobank(3000, 3)
    ids, records = 1 + persons.index, records[~records["is_death"]]
    tables = {
        "person": {
            "person_id": ids,
            "gender_concept_id": np.where(persons["male"], 8507, 8532),
            "year_of_birth": persons["born"].dt.year,
        },
        "observation_period": {
            "person_id": ids,
            "observation_period_start_date": persons["recruited"],
            "observation_period_end_date": persons["died"].fillna(END),
        },
        "death": {"person_id": ids, "death_date": persons["died"]},
        "condition_occurrence": {
            "person_id": 1 + records["person"],
            "condition_concept_id": [CONCEPTS.get(what, HYPERTENSION) for what in records["what"]],
            "condition_start_date": records["date"],
        },
    }
    files = {f"{name}.csv.gz": pd.DataFrame(columns).dropna() for name, columns in tables.items()}
    return files | {"scores.tsv.gz": scores(persons, ids)}


def write(folder: Path) -> None:
    for site, files in {"ukb": uk_biobank(), "finngen": finngen(), "omop": omop()}.items():
        (folder / site).mkdir(parents=True, exist_ok=True)
        for name, frame in files.items():
            options = {"index": False, "lineterminator": "\n", "compression": {"method": "gzip", "mtime": 0}}
            frame.to_csv(folder / site / name, sep="," if ".csv" in name else "\t", **options)


if __name__ == "__main__":
    write(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
