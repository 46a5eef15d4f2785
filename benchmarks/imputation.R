# Called by imputation.py with a file of patients and a number of imputations. Prints the CPU seconds of the imputations, their fits and Rubin's rules.
suppressMessages({ library(survival); library(mice) })
d <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE, na.strings = "")
began <- sum(proc.time()[1:2])
d <- transform(d, event = as.integer(state == 1), death = as.integer(state == 2))
hazard <- function(status) {
  curve <- survfit(Surv(d$stop, status) ~ 1)
  stepfun(curve$time, c(0, curve$cumhaz))(d$stop)
}
x <- cbind(d[setdiff(names(d), c("stop", "state"))], of_event = hazard(d$event), of_death = hazard(d$death))
copies <- mice(x, m = as.integer(commandArgs(TRUE)[2]), maxit = if (sum(colSums(is.na(x)) > 0) > 1) 5 else 1, seed = 1, printFlag = FALSE)
terms <- setdiff(names(d), c("stop", "state", "event", "death"))
fits <- lapply(complete(copies, "all"), function(one) coxph(reformulate(terms, "Surv(d$stop, event)"), one))
pooled <- pool.scalar(sapply(fits, function(fit) coef(fit)[1]), sapply(fits, function(fit) vcov(fit)[1, 1]))
cat(sum(proc.time()[1:2]) - began, pooled$qbar, sqrt(pooled$t))
