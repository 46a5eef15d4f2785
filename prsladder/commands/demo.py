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
labels: {onset: Onset score, progression: Progression score, sex: Sex, birth_year: Year of birth}
reporting:  # the authors' text, for the PRS-RS and TRIPOD+AI checklists
  abstract: In a simulated biobank, we asked whether two polygenic scores predict CAD after type 2 diabetes.
  study_type: Development and internal validation of models with two simulated scores.
  purpose: To show what a report holds. The true hazard ratios per SD are 1.1 (onset) and 1.3 (progression).
  target_population: Adults with type 2 diabetes who are free of CAD.
  existing_models: None, as the disease is simulated.
  health_inequalities: None were simulated.
  cohort_name: Demo
  design: A simulated cohort that recruits persons before and after their diagnosis.
  recruitment: One centre, from 0.5 to 8 years before or after the diagnosis.
  study_dates: Recruitment from 2006 to 2010, and follow-up until 2022.
  eligibility: A diagnosis at 40 to 70 years of age, and being alive at recruitment.
  treatments: None were simulated.
  data_preparation: Values were rounded to four decimals, alike for everyone.
  ancestry_broad: Not reported
  ancestry_method: All persons come from one simulated population.
  genotyping: None. The scores and principal components were drawn directly.
  genome_build: None, as no variants were simulated.
  imputation: None.
  genetic_qc: None.
  missing_genotypes: None.
  scores:
    onset: &simulated
      method: Drawn from a standard normal distribution
      source_gwas: None
      gwas_ancestry: Not applicable
      tuning_sample: None
      sample_overlap: None
      variants_matched: Not applicable
      weights: There are none, as the score was drawn directly.
    progression: *simulated
  outcome:
    definition: Simulated coronary artery disease (CAD).
    codes: In the column exit_status, 1 is CAD, 2 is death and 0 is censoring.
    time_origin: The diagnosis of type 2 diabetes.
    competing: Simulated death before CAD.
    assessors: Event times were drawn from Weibull distributions, and needed no judgement.
    blinding: Not needed.
  covariates:
    sex: Female or male, with equal chances
    birth_year: Calendar year of birth
    PC1: Simulated principal component
    PC2: Simulated principal component
  predictor_assessors: The predictors were simulated, and needed no judgement.
  model_rationale: The usual covariates of a genetic study, chosen in advance.
  threshold_rationale: Risks of 20% and 30% illustrate the method, and have no clinical basis.
  subgroups: {sex: To see whether the scores work alike in women and men.}
  fairness: Hazard ratios and performance are compared between the sexes.
  interpretation: The progression score was built to matter more than the onset score, and the models find that.
  limitations: No person in these data is real.
  generalizability: The results hold for this simulation only.
  intended_use: A demonstration, and not for decisions on patients.
  input_handling: The models need every predictor, and give no risk without one.
  user_requirements: Users need both scores on their raw scale.
  next_steps: Run the same plan on a biobank's data.
  data_availability: The command prsladder demo writes the data.
  code_availability: The package prsladder is open source.
  ethics: Not needed for simulated data.
  funding: None.
  conflicts: None.
  protocol: This parameters file.
  registration: Not registered.
  patient_involvement: None.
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
