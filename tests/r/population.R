# Writes population.csv.gz and population.json: Rscript tests/r/population.R, from the repository's root.
library(survival)
library(mice)
set.seed(18)
n <- 4000
d <- data.frame(id = 1:n, prs = round(rnorm(n), 3), other = round(rnorm(n), 3), sex = sample(c("F", "M"), n, TRUE))
d$recruited <- round(runif(n, 40, 60), 1)
onset <- round(35 + rexp(n) * 45 / exp(0.4 * d$prs + 0.2 * (d$sex == "M")), 1)
d$diagnosed <- as.integer(onset < 70)
d$age <- pmin(onset, 70)
d$bmi <- round(27 + 2 * d$prs + 3 * rnorm(n), 1)
d$smoking <- cut(d$other + 0.2 * (d$bmi - 27) + rlogis(n), c(-Inf, -0.5, 1, Inf), c("never", "current", "former"))
d$smoking <- as.character(d$smoking)
hazard <- 0.04 * exp(0.2 * d$prs + 0.12 * (d$bmi - 27) + 0.7 * (d$smoking == "current"))
times <- cbind(runif(n, 5, 25), rexp(n, hazard), rexp(n, 0.02))
d$state <- apply(times, 1, which.min) - 1
d$exit <- d$age + ceiling(apply(times, 1, min) * 10) / 10
# Missing at random given the score and the outcome, which biases an analysis of the complete persons.
d$bmi[runif(n) < plogis(-1.5 + 1.2 * d$prs * (d$state == 1))] <- NA
d$smoking[runif(n) < 0.2] <- NA
write.csv(d, gzfile("tests/r/population.csv.gz"), row.names = FALSE)

standardized <- function(x) (x - mean(x)) / sd(x)
onset_fit <- function(x, formula) {
  fit <- coxph(formula, transform(x, prs = standardized(prs), other = -standardized(other)))
  list(estimate = coef(fit)[1:2], se = sqrt(diag(vcov(fit)))[1:2], n = fit$n, n_events = fit$nevent)
}
p <- transform(subset(d, diagnosed == 1), prs = standardized(prs), time = round(exit - age, 1))
p <- transform(p, event = as.integer(state == 1), death = as.integer(state == 2), smoking = factor(smoking), sex = factor(sex))
p <- transform(p, of_event = nelsonaalen(p, time, event), of_death = nelsonaalen(p, time, death))
columns <- c("prs", "other", "sex", "bmi", "smoking", "age", "event", "death", "of_event", "of_death")
copies <- complete(mice(p[columns], m = 200, seed = 1, printFlag = FALSE), "all")
fits <- lapply(copies, function(x) coxph(Surv(p$time, event) ~ prs + other + sex + bmi + smoking + age, x))
estimates <- sapply(fits, coef)
variances <- sapply(fits, function(fit) diag(vcov(fit)))
rules <- lapply(rownames(estimates), function(term) pool.scalar(estimates[term, ], variances[term, ]))
five <- pool.scalar(estimates["bmi", 1:5], variances["bmi", 1:5], n = 60, k = 7)

jsonlite::write_json(digits = NA, auto_unbox = TRUE, path = "tests/r/population.json", list(
  from_birth = onset_fit(d, Surv(age, diagnosed) ~ prs + other + sex),
  from_recruitment = onset_fit(subset(d, age > recruited), Surv(recruited, age, diagnosed) ~ prs + other + sex),
  imputed = list(term = rownames(estimates), estimate = sapply(rules, `[[`, "qbar"), se = sqrt(sapply(rules, `[[`, "t"))),
  five = list(
    estimates = five$qhat, variances = five$u, estimate = five$qbar, se = sqrt(five$t), missing_information = five$fmi,
    hr_upper = exp(five$qbar + qt(0.975, five$df) * sqrt(five$t)), p_value = 2 * pt(-abs(five$qbar) / sqrt(five$t), five$df)
  )
))
