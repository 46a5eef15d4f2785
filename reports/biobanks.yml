# One plan at three simulated biobanks, each with its own files and its own disclosure rule.
#   prsladder run reports/biobanks.yml
#   prsladder pool reports/biobanks/*/release --out reports/biobanks-pooled
title: Progression of type 2 diabetes to coronary disease in three simulated biobanks
cohort:
  index: recruitment
  event_labels: {event: CAD, competing: Death}
  scores: [onset, progression]
  covariates: [sex, PC1, PC2]
local_covariates: [PC1, PC2]  # each biobank computes its own
horizons: [5, 10]
thresholds: [0.2, 0.3]
pairs: [[onset+progression, onset]]
subgroups: [sex]
labels: {sex: Sex}
reporting:
  study_type: Development at one simulated biobank, and validation at two others.
  purpose: To show a consortium's study. The true hazard ratios per SD are 1.1 (onset) and 1.3 (progression).
  outcome:
    definition: Simulated coronary artery disease (CAD).
    time_origin: The diagnosis of type 2 diabetes.
    competing: Simulated death before CAD.
  limitations: No person in these data is real. Only the layouts of the files are those of the biobanks.

sites:
  ukb:  # dates, coded answers, and PLINK 2 scores
    disclosure: uk-biobank
    data:
      - data/biobanks/ukb/participants.csv.gz
      - data/biobanks/ukb/scores.sscore.gz
    levels: {sex: {0: Female, 1: Male}}
    cohort:
      id: eid
      dates:
        birth: {year: p34, month: p52}
        diagnosis: p130708
        event: [p131298, p131306]
        death: p40000_i0
        recruitment: p53_i0
        end: [p191, 2022-01-01]
      scores: {onset: onset_AVG, progression: progression_AVG}
      covariates: {sex: p31, PC1: p22009_a1, PC2: p22009_a2}

  finngen: &finngen  # ages, endpoint flags, and pgsc_calc's long file of sums
    disclosure: finngen
    data:
      - data/biobanks/finngen/endpoints.txt.gz
      - data/biobanks/finngen/aggregated_scores.txt.gz
      - data/biobanks/finngen/covariates.txt.gz
    filters: {T2D: 1}
    cohort:
      id: FINNGENID
      status: I9_CHD
      if_missing: {I9_CHD: no_event}  # NA marks a control whom the endpoint excludes
      competing: DEATH
      age_at_diagnosis: T2D_AGE
      age_at_exit: I9_CHD_AGE
      age_at_end: FU_END_AGE
      age_at_recruitment: BL_AGE
      scores: {onset: PGS999001, progression: PGS999002}
      covariates: {sex: SEX}

  aou: &aou  # time stamps, a row per record, and all components in one cell
    disclosure: all-of-us
    data:
      - data/biobanks/aou/person.csv.gz
      - file: data/biobanks/aou/conditions.csv.gz
        filters: {standard_concept_name: Type 2 diabetes mellitus}
        rename: {condition_start_datetime: diabetes_date}
        records: true
      - file: data/biobanks/aou/conditions.csv.gz
        filters: {standard_concept_name: Coronary arteriosclerosis}
        rename: {condition_start_datetime: cad_date}
        records: true
      - {file: data/biobanks/aou/ancestry_preds.tsv.gz, id: research_id, split: {pca_features: PC}}
      - data/biobanks/aou/scores.all_score.gz
    missing: {sex: ["PMI: Skip"]}
    cohort:
      id: person_id
      dates:
        birth: date_of_birth
        diagnosis: diabetes_date
        event: cad_date
        death: death_date
        recruitment: consent_date
        end: 2022-01-01
      covariates: {sex: sex_at_birth}

  # The same two biobanks again, now to validate the first one's model.
  finngen-validation:
    <<: *finngen
    model: ukb
    standardize_locally: true  # its scores are sums, and the model's are averages
  aou-validation:
    <<: *aou
    model: ukb
