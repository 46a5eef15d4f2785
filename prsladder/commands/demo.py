"""A simulated biobank, saved as the files that an analyst would hold."""

from pathlib import Path

from prsladder.cohort.simulate import simulate_prs_data
from prsladder.study.release.writing import write_new

PERSONS = 8000
PARAMETERS = """\
title: Progression of type 2 diabetes to coronary disease in a simulated biobank
data:  # joined on the id
  - phenotypes.tsv
  - {file: scores.sscore, rename: {onset_AVG: onset_score, progression_AVG: progression_score}}
  - components.eigenvec
cohort:
  id: IID
  status: exit_status
  status_codes: {censored: 0, event: 1, competing: 2}
  event_labels: {event: CAD, competing: Death}
  age_at_diagnosis: age_at_diagnosis
  age_at_exit: age_at_exit
  index: recruitment
  age_at_recruitment: age_at_recruitment
  scores: {onset: onset_score, progression: progression_score}
  covariates: [sex, birth_year, PC1, PC2]
horizons: [5, 10]
thresholds: [0.2, 0.3]
pairs: [[onset+progression, onset]]
subgroups: [sex]
labels: {sex: Sex, birth_year: Year of birth}
reporting:
  study_type: Evaluation of two simulated scores.
  purpose: To show what a report holds. The true hazard ratios per SD are 1.1 (onset) and 1.3 (progression).
  design: A simulated biobank that recruits persons before and after their diagnosis.
  outcome:
    definition: Simulated coronary artery disease (CAD).
    time_origin: The diagnosis of type 2 diabetes.
    competing: Simulated death before CAD.
  limitations: No person in these data is real.
"""


def write_demo(folder: Path) -> Path:
    """Write the data and the parameters file, and return the latter's path."""
    ratios = {"onset": 1.1, "progression": 1.3}
    data = simulate_prs_data(n=PERSONS, seed=1, hazard_ratios=ratios, competing_risk=0.1, n_pcs=2)
    data = data[data["recruited"]].round(4)
    ages = ["age_at_diagnosis", "age_at_recruitment", "age_at_exit"]
    scores = {"IID": "#IID", "onset_score": "onset_AVG", "progression_score": "progression_AVG"}
    files = {
        "phenotypes.tsv": data[["IID", "sex", "birth_year", *ages, "exit_status"]],
        "scores.sscore": data[list(scores)].rename(columns=scores),
        "components.eigenvec": data[["IID", "PC1", "PC2"]].rename(columns=scores),
    }
    texts = {name: frame.to_csv(sep="\t", index=False, lineterminator="\n") for name, frame in files.items()}
    write_new({folder / name: text for name, text in (texts | {"study.yml": PARAMETERS}).items()})
    return folder / "study.yml"
