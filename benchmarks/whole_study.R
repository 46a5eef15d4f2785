# The hazard ratios of whole_study.py with data.table and survival: Rscript whole_study.R FOLDER ENDPOINT...
# As there, a main analysis has the ladder of both causes, and a sensitivity analysis only the full model.
suppressMessages({
  library(data.table)
  library(survival)
})
given <- commandArgs(TRUE)
setwd(given[1])
persons <- fread("persons.csv")
patterns <- c(t2d = "^E11", af = "^I48", mi = "^I2[12]", ckd = "^N18[35]", stroke = "^I6[134]")
codes <- fread("codes.csv")
stays <- fread("stays.csv", key = c("eid", "stay"))
for (name in names(patterns)) {
  wanted <- codes[code %chin% grep(patterns[name], unique(code), value = TRUE)]
  first <- stays[wanted][, .(date = min(date)), by = eid]
  set(persons, j = name, value = first$date[match(persons$eid, first$eid)])
}

years <- function(from, to) as.numeric(to - from) / 365.25

cox <- function(patients, terms, cause = 1) {
  coxph(reformulate(c(terms, "age"), sprintf("Surv(start, stop, state == %d)", cause)), patients, x = TRUE)
}

per_sd <- function(patients, covariates = c("male", "PC1", "PC2"), ladder = FALSE) {
  patients <- transform(patients, course = course_score / sd(course_score), onset = onset / sd(onset))
  for (scores in if (ladder) list(NULL, "course", "onset")) cox.zph(cox(patients, c(scores, covariates)))
  for (scores in if (ladder && any(patients$state == 2)) list(NULL, "course", "onset", c("course", "onset"))) {
    cox(patients, c(scores, covariates), cause = 2)
  }
  full <- cox(patients, c("course", "onset", covariates))
  if (ladder) cox.zph(full)
  data.table(term = c("course", "onset"), coef = coef(full)[1:2])
}

analyses <- function(endpoint) {
  pair <- strsplit(endpoint, "-")[[1]]
  d <- persons[, c(.SD, list(t1 = get(pair[1]), t2 = get(pair[2]), onset = get(paste0(pair[1], "_score"))))]
  d[, left := pmin(t2, died, as.IDate("2022-12-31"), na.rm = TRUE)]
  d[, state := fifelse(!is.na(t2) & t2 == left, 1, fifelse(is.na(died), 0, 2))]
  d <- d[, c("age", "start", "stop") := .(years(born, t1), pmax(years(t1, recruited), 0), years(t1, left))][stop > start]
  rbindlist(idcol = "analysis", list(
    main = per_sd(d, ladder = TRUE),
    incident = per_sd(d[t1 > recruited]),
    men = per_sd(d[male == 1], c("PC1", "PC2")),
    young = per_sd(d[age <= 60]),
    unadjusted = per_sd(d, NULL)
  ))
}
fwrite(rbindlist(sapply(given[-1], analyses, simplify = FALSE), idcol = "endpoint"), "r.csv")
