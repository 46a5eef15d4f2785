# Four endpoints at three simulated biobanks, from each one's own tables of codes. docs/consortium.md explains it.
#   prsladder run reports/consortium.yml
#   prsladder pool reports/consortium/*/release --out reports/consortium-pooled
title: Polygenic scores and the course of three diseases in three simulated biobanks
conditions:
  t1d: {label: Type 1 diabetes, codes: {hospital: E10}}
  t2d: {label: Type 2 diabetes, codes: {hospital: E11}, unless: t1d}
  af: {label: Atrial fibrillation, codes: {hospital: I48}}
  mi: {label: Myocardial infarction, codes: {hospital: I21|I22, causes: I21|I22}}
  ckd: {label: Kidney disease, codes: {hospital: "N18[3-5]"}}
  stroke: {label: Stroke, codes: {hospital: I61|I63-I64}, except: I63.6}
  cardiac_death: {label: Cardiovascular death, codes: {causes: I00-I99}}
cohort:
  index: recruitment
  event_labels: {competing: Death}
  scores: {course: course_score}
  covariates: [sex, PC1, PC2]
local_covariates: [PC1, PC2]
ladder: {spline_df: none}
horizons: [5, 10]
labels: {course: Course score, onset: Onset score, sex: Sex}
endpoints:
  t2d-ckd:
    cohort: {dates: {diagnosis: t2d, event: ckd}, scores: {onset: t2d_score}}
    subgroups: [sex]
  t2d-death:
    cohort: {dates: {diagnosis: t2d, event: cardiac_death}, scores: {onset: t2d_score}}
  af-stroke:
    cohort: {dates: {diagnosis: af, event: stroke}, scores: {onset: af_score}}
  mi-again:
    title: Recurrence of myocardial infarction
    cohort: {dates: {diagnosis: mi, event: mi, event_after_days: 28}, scores: {onset: mi_score}}
sensitivity:
  incident: {title: Diagnosed after recruitment, cohort: {prevalent: drop}}
  young: {title: Diagnosed by age 60, filters: {age_at_diagnosis: {max: 60}}}
reporting:
  study_type: Development at three simulated biobanks, with a meta-analysis.
  purpose: >
    To show a consortium's study. The true hazard ratios per SD of the course score are 1.3 for kidney disease, 1.25
    for cardiovascular death, 1.2 for stroke and 1 for a second infarction. Those of the onset scores are all 1.
  limitations: No person in these data is real. The files only follow the layouts of the biobanks.

sites:
  ukb:  # codes in one table, and their dates in another
    disclosure: uk-biobank
    data: [data/consortium/ukb/participants.csv.gz, data/consortium/ukb/scores.tsv.gz]
    records:
      hospital:
        file: data/consortium/ukb/hesin_diag.tsv.gz
        join: {file: data/consortium/ukb/hesin.tsv.gz, by: [eid, ins_index]}
        code: diag_icd10
        date: [epistart, admidate]
      causes:
        file: data/consortium/ukb/death_cause.tsv.gz
        join: {file: data/consortium/ukb/death.tsv.gz, by: [eid, ins_index]}
        code: cause_icd10
        date: date_of_death
    levels: {sex: {0: Female, 1: Male}}
    cohort:
      id: eid
      dates: {birth: {year: p34, month: p52}, recruitment: p53_i0, death: p40000_i0, end: 2022-12-31}
      covariates: {sex: p31}

  finngen:  # one file for every register
    disclosure: finngen
    data: [data/consortium/finngen/minimum.tsv.gz, data/consortium/finngen/scores.tsv.gz]
    records:
      hospital: &longitudinal
        file: data/consortium/finngen/longitudinal.tsv.gz
        filters: {SOURCE: [INPAT, OUTPAT], ICDVER: 10}
        code: CODE1
        date: APPROX_EVENT_DAY
      causes: {<<: *longitudinal, filters: {SOURCE: DEATH, ICDVER: 10}}
    levels: {sex: {female: Female, male: Male}}
    cohort:
      id: FINNGENID
      dates: {birth: APPROX_BIRTH_DATE, recruitment: APPROX_BL_DATE, death: APPROX_DEATH_DATE, end: 2022-12-31}
      covariates: {sex: SEX}

  omop:  # concepts in place of ICD codes, and no causes of death
    disclosure: all-of-us
    data:
      - data/consortium/omop/person.csv.gz
      - data/consortium/omop/observation_period.csv.gz
      - {file: data/consortium/omop/death.csv.gz, records: true}
      - data/consortium/omop/scores.tsv.gz
    records:
      concepts:
        file: data/consortium/omop/condition_occurrence.csv.gz
        code: condition_concept_id
        date: condition_start_date
    conditions:
      t1d: {codes: {concepts: 201254}}
      t2d: {codes: {concepts: 201826}}
      af: {codes: {concepts: 313217}}
      mi: {codes: {concepts: 312327}}
      ckd: {codes: {concepts: 46271022}}
      stroke: {codes: {concepts: 443454}, except: []}
    endpoints: {t2d-death: null}
    levels: {sex: {8532: Female, 8507: Male}}
    cohort:
      id: person_id
      dates:
        birth: {year: year_of_birth}
        recruitment: observation_period_start_date
        death: death_date
        end: observation_period_end_date
      covariates: {sex: gender_concept_id}
