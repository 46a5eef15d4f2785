# Real data: see data/README.md. A model is developed at one site and validated at another.
title: Recurrence-free survival in breast cancer
cohort:
  id: id
  status: status
  event_labels: {event: Recurrence or death}
  age_at_diagnosis: age_dx
  age_at_exit: age_exit
  scores: {nodes: log_nodes, pgr: log_pgr}
  signs: {pgr: -1}
  covariates: [grade, hormon]
horizons: [3, 5]
thresholds: [0.3, 0.5]
pairs: [[nodes+pgr, nodes]]
labels: {grade: Tumour grade, hormon: Hormonal treatment}
reporting:
  study_type: An example on public clinical data. Two clinical markers take the place of polygenic scores.
  purpose: >
    To ask whether the progesterone receptor level (pgr) adds to the number of positive lymph nodes
    (nodes) in predicting recurrence or death.
  target_population: Women after surgery for primary breast cancer.
  outcome:
    definition: Recurrence or death.
    time_origin: Surgery.
  data_availability: >
    The rotterdam and gbsg data of Royston and Altman (2013), BMC Med Res Methodol 13:33, as distributed
    with the R package survival (T. Therneau, LGPL >= 2).
sites:
  rotterdam:
    data: data/rotterdam/rotterdam.csv
    reporting: {design: Patients in the Rotterdam tumour bank.}
  gbsg:
    data: data/rotterdam/gbsg.csv
    model: rotterdam
    reporting: {design: Node-positive patients in a trial of the German Breast Cancer Study Group.}
