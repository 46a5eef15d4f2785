# Makes library.csv and library.json, the values that tests/models/test_against_r.py expects.
# Rscript library.R, in this folder; needs survival, riskRegression, prodlim and jsonlite.
suppressMessages({library(survival); library(riskRegression); library(prodlim); library(splines)})
set.seed(11)
n <- 400
d <- data.frame(id = 1:n, a = round(rnorm(n), 2), b = round(rnorm(n), 2), sex = sample(c("F", "M"), n, TRUE),
                age = round(runif(n, 40, 70), 1))
gap <- round(runif(n, -4, 4), 1)
times <- cbind(runif(n, 4, 14), rexp(n, 0.07 * exp(0.5 * d$a + 0.2 * d$b)), rexp(n, 0.03 * exp(0.05 * (d$age - 55))))
d$state <- apply(times, 1, which.min) - 1
d$recruited <- round(d$age + gap, 1)
d$exit <- round(d$age + pmax(gap, 0) + 0.1 + apply(times, 1, min), 1)  # tenths: many ties, and near-ties
write.csv(d, "library.csv", row.names = FALSE, quote = FALSE)

d <- transform(d, start = pmax(recruited - age, 0), stop = exit - age, a = scale(a)[, 1], b = scale(b)[, 1],
               prevalent = recruited >= age)
spline <- function(x, basis = x) {
  outer <- quantile(basis, c(0.05, 0.95))
  ns(x, knots = quantile(basis[basis >= outer[1] & basis <= outer[2]], 1:2 / 3), Boundary.knots = outer)
}
d$age_term <- spline(d$age)
d$entry_term <- spline(d$age + d$start)
d$duration_term <- spline(d$start, d$start[d$start > 0])
describe <- function(fit) list(
  estimate = unname(coef(fit)), se = unname(sqrt(diag(vcov(fit)))), loglik = fit$loglik[2],
  concordance = unname(fit$concordance[c("concordance", "std")]),
  ph = cox.zph(fit, "km")$table["GLOBAL", "p"]
)
t1 <- coxph(Surv(start, stop, state == 1) ~ a + b + sex + age_term, d)
fits <- list(
  t1 = describe(t1),
  t1_entry = describe(coxph(Surv(start, stop, state == 1) ~ a + b + sex + prevalent + start + age_term, d)),
  index = describe(coxph(Surv(0 * start, stop - start, state == 1) ~ a + b + sex + entry_term + duration_term + strata(prevalent), d))
)
window <- transform(d[1:20, ], start = start + 1e-7, stop = start + 5 + 1e-7)
by_sex <- coxph(Surv(start, stop, state == 1) ~ a:sex + b:sex + age_term + strata(sex), d)
common_a <- coxph(Surv(start, stop, state == 1) ~ a + b:sex + age_term + strata(sex), d)
subgroups <- list(estimate = unname(coef(by_sex)[c("a:sexF", "sexF:b", "a:sexM", "sexM:b")]),
                  chisq_a = 2 * (by_sex$loglik[2] - common_a$loglik[2]))

km <- survfit(Surv(start, stop, state == 1) ~ 1, d)
aj <- survfit(Surv(start, stop, factor(state)) ~ 1, d, id = id)
exits <- rowSums(aj$n.event) > 0
curves <- list(
  km = 1 - km$surv[km$n.event > 0], km_se = (km$std.err * km$surv)[km$n.event > 0],
  km_lost = unname(c(8 - summary(km, rmean = 8)$table["rmean"], summary(km, rmean = 8)$table["se(rmean)"])),
  aj = aj$pstate[exits, 2], aj_se = aj$std.err[exits, 2], competing_se = aj$std.err[exits, 3]
)

# From diagnosis, without delayed entry, as riskRegression needs.
d$time <- round(d$stop, 1)
risk <- 1 - exp(-predict(coxph(Surv(time, state == 1) ~ a + b + sex + age_term, d), transform(d, time = 6), type = "expected"))
scored <- Score(list(full = risk), Hist(time, state == 1) ~ 1, d[c("time", "state")], times = 6, null.model = FALSE)
harrell <- concordance(Surv(time, state == 1) ~ risk, d, reverse = TRUE, ymax = 6)

RNGkind("L'Ecuyer-CMRG")
set.seed(-3)
stream <- parallel::nextRNGStream(parallel::nextRNGStream(.Random.seed))
draw <- function(seed, n) { assign(".Random.seed", seed, globalenv()); sample.int(n, 8, replace = TRUE) }
streams <- list(third = draw(stream, 1000), inner = draw(parallel::nextRNGSubStream(stream), 70000))

jsonlite::write_json(list(
  fits = fits, competing = unname(coef(coxph(Surv(start, stop, state == 2) ~ a + b + sex + age_term, d))),
  net_risk = unname(1 - exp(-predict(t1, window, type = "expected"))), subgroups = subgroups, curves = curves,
  auc = scored$AUC$score$AUC, brier = scored$Brier$score$Brier,
  harrell = c(harrell$concordance, sqrt(harrell$var)), streams = streams
), "library.json", digits = 12, auto_unbox = TRUE)
