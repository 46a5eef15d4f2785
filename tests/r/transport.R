# Prints the values of tests/models/test_recalibration.py and tests/assess/test_comparator.py.
# Run it from the repository's root.
library(survival)
show <- function(name, x) cat(name, "=", paste(format(x, digits = 10), collapse = ", "), "\n")
read <- function(file) transform(read.csv(file.path("reports/data", file)), time = round(age_exit - age_dx, 6))

# Recalibration: mgus2 from odd to even ids, for each cause.
mgus <- read("mgus2/data.csv")
mgus <- mgus[complete.cases(mgus), ]
there <- mgus[mgus$id %% 2 == 1, ]
here <- mgus[mgus$id %% 2 == 0, ]
for (cause in 1:2) {
  here$lp <- predict(coxph(Surv(time, status == cause) ~ mspike + hgb + sex + age_dx, there), here)
  fits <- list(
    baseline = coxph(Surv(time, status == cause) ~ lp, here, init = 1, iter.max = 0), # an offset
    slope = coxph(Surv(time, status == cause) ~ lp, here)
  )
  show(paste("slope and error of cause", cause), c(coef(fits$slope), sqrt(vcov(fits$slope))))
  for (method in names(fits)) {
    curves <- survfit(fits[[method]], newdata = here[1:3, ])
    show(paste("net risk at 10 of cause", cause, "by", method), 1 - c(summary(curves, times = 10)$surv))
  }
}

# A published risk at 5 years in gbsg, against the model from rotterdam.
gbsg <- read("rotterdam/gbsg.csv")
fit <- coxph(Surv(time, status) ~ log_nodes + log_pgr + age_dx, read("rotterdam/rotterdam.csv"))
gbsg$model <- 1 - c(summary(survfit(fit, newdata = gbsg), times = 5)$surv)
gbsg$published <- 1 - 0.55^exp(0.5 * (gbsg$log_nodes - 1.3) + 0.4 * (gbsg$grade == "high"))
gbsg <- gbsg[gbsg$id %% 10 != 0, ] # the others have no published risk
case <- gbsg$status == 1 & gbsg$time <= 5
censoring <- survfit(Surv(time - 1e-4 * status, 1 - status) ~ 1, gbsg) # events leave before tied censorings
uncensored <- stepfun(censoring$time, c(1, censoring$surv))
weight <- ifelse(case, 1 / uncensored(gbsg$time - 5e-5), (gbsg$time > 5) / uncensored(5))
measures <- function(risk) {
  pairs <- outer(weight * case, weight * !case)
  c(
    auc = sum(pairs * (outer(risk, risk, ">") + outer(risk, risk, "==") / 2)) / sum(pairs),
    brier = mean(weight * (case - risk)^2),
    concordance = concordance(Surv(time, status) ~ risk, gbsg, reverse = TRUE, ymax = 5)$concordance,
    net_benefit = mean(weight * (risk >= 0.5) * ifelse(case, 1, -1))
  )
}
show("published: AUC, Brier score, C, net benefit at 0.5", measures(gbsg$published))
show("model minus published", measures(gbsg$model) - measures(gbsg$published))
show("observed over predicted risk", mean(weight * case) / mean(gbsg$published))
show("slope", coef(glm(case ~ qlogis(published), quasibinomial, gbsg, weights = weight))[2])
