# Seconds per replicate of the corrected AUC and Brier score with riskRegression.
# Rscript validation.R COHORT.csv REPLICATES SCORE...
suppressMessages({library(riskRegression); library(survival); library(prodlim); library(splines)})
data.table::setDTthreads(1)
arguments <- commandArgs(trailingOnly = TRUE)
persons <- read.csv(arguments[1], stringsAsFactors = TRUE)
scores <- arguments[-(1:2)]
subsets <- c(list(character()), unlist(lapply(seq_along(scores), combn, x = scores, simplify = FALSE), recursive = FALSE))
shared <- c("sex", grep("^PC", names(persons), value = TRUE), "age1", "age2", "age3")
horizons <- c(5, 10)
competing <- any(persons$state == 2)

with_age <- function(data, basis) cbind(data, setNames(as.data.frame(unclass(predict(basis, data$age_t1))), paste0("age", 1:3)))

one_replicate <- function() {
  drawn <- sample.int(nrow(persons), replace = TRUE)
  ages <- persons$age_t1[drawn]
  outer <- quantile(ages, c(0.05, 0.95))
  everyone <- with_age(persons, ns(ages, df = 3, Boundary.knots = outer))
  resample <- everyone[drawn, ]
  # Predict once, for everyone: the resample's risks are then a lookup.
  risks <- lapply(subsets, function(subset) {
    response <- if (competing) "Hist(stop, state)" else "Surv(stop, state)"
    formula <- reformulate(c(subset, shared), response)
    fit <- if (competing) CSC(formula, resample) else coxph(formula, resample, x = TRUE)
    if (competing) predictRisk(fit, everyone, horizons, cause = 1, product.limit = FALSE) else predictRisk(fit, everyone, horizons)
  })
  score <- function(rows) {
    Score(lapply(risks, function(risk) risk[rows, ]), Hist(stop, state) ~ 1, everyone[rows, ], times = horizons,
          cause = 1, se.fit = FALSE, null.model = FALSE, contrasts = FALSE, cens.model = "km")
  }
  list(score(drawn), score(seq_len(nrow(persons))))
}

set.seed(1)
invisible(one_replicate())
cat(median(replicate(as.integer(arguments[2]), system.time(one_replicate())[["elapsed"]])))
