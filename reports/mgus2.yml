# Real data: see data/README.md. Two laboratory values stand in for polygenic scores.
title: Progression of monoclonal gammopathy, with death as a competing event
data: data/mgus2/data.csv
cohort:
  id: id
  status: status
  status_codes: {censored: 0, event: 1, competing: 2}
  event_labels: {event: Progression, competing: Death}
  age_at_diagnosis: age_dx
  age_at_exit: age_exit
  scores: [mspike, hgb]
  covariates: [sex]
horizons: [5, 10]
thresholds: [0.05, 0.1]
pairs: [[mspike+hgb, hgb]]
subgroups: [sex]
labels: {sex: Sex}
reporting:
  study_type: An example on public clinical data. Two laboratory values take the place of polygenic scores.
  purpose: >
    To ask whether the size of the serum monoclonal spike (mspike) and haemoglobin (hgb) at diagnosis
    predict progression to a plasma cell malignancy.
  target_population: Persons with monoclonal gammopathy of undetermined significance (MGUS).
  design: A cohort followed from the diagnosis of MGUS.
  outcome:
    definition: Progression to a plasma cell malignancy.
    time_origin: The diagnosis of MGUS.
    competing: Death before progression.
  limitations: Ages are in whole years and follow-up is in whole months, so many times are tied.
  data_availability: >
    The mgus2 data of Kyle et al. (2002), N Engl J Med 346:564-569, as distributed with the R package
    survival (T. Therneau, LGPL >= 2).
