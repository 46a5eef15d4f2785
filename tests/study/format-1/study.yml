# A user's file of format 1. Every later version must read it, and the release that its site `first` wrote.
format_version: 1
title: A stored study
authors: [A. Author]
data: data.csv
cohort:
  id: IID
  status: exit_status
  status_codes: {censored: 0, event: 1, competing: 2}
  event_labels: {event: CAD, competing: Death}
  age_at_diagnosis: age_at_diagnosis
  age_at_exit: age_at_exit
  scores: {onset: onset_score}
  signs: {onset: 1}
  covariates: [sex, PC1]
  index: diagnosis
  entry_lag: 0
  prevalent: keep
ladder: {spline_df: {age_t1: 2}, design: auto, entry_cuts: [1, 2]}
horizons: [5]
thresholds: [0.2]
decision_thresholds: [0.15, 0.2, 0.25]
pairs: [[onset, base]]
validation: {n_boot: 20, seed: 1, interval: analytic, n_inner: 50}
subgroups: [sex]
guards: {min_events: 10, min_at_risk: 50, min_censoring_survival: 0.02}
calibration: {groups: 3}
risk: {times: [5], groups: 2, reference: 1, cut_probs: [0.8], probs: [0.1, 0.9], n_boot: 10}
predictiveness: {low: 0.2, high: 0.8, scale: percentile}
time_unit: years
labels: {sex: Sex}
local_covariates: [PC1]
reporting: {purpose: To be read by later versions., outcome: {definition: Simulated.}}
sites:
  first:
    disclosure: {min_count: 10, round_to: 5}
  second:
  validating: {model: first, standardize_locally: true}
  by_dates:
    disclosure: uk-biobank
    data:
      - {file: persons.xlsx, id: eid, sheet: All, date_origin: 1899-12-30}
      - {file: records.csv, records: true, filters: {code: [018]}, rename: {day: event_date}}
      - {file: scores.txt.gz, value: AVG}
      - {file: pcs.csv, split: {pca: PC}, decimal: ",", date_order: dmy, first_year: 1925, encoding: cp1252}
    missing: {sex: [-3]}
    levels: {sex: {0: Female, 1: Male}}
    categories: [sex]
    filters: {age_at_diagnosis: {min: 18, max: 80}, consent: {exclude: no}}
    cohort:
      dates:
        birth: {year: p34, month: p52}
        diagnosis: p130708
        event: event_date
        event_flag: flag
        death: p40000_i0
        death_is: competing
        end: [p191, 2022-10-31]
