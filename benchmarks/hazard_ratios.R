# The requests of hazard_ratios.py in R's survival. Prints each one's CPU seconds, first coefficient and its error.
suppressMessages({library(survival); library(splines)})
d <- read.csv(commandArgs(TRUE)[1])
terms <- "sex + PC1 + PC2 + ns(age_t1, knots = inner, Boundary.knots = outer)"
knots_of <- function(x) {
  outer <- quantile(x, c(0.05, 0.95))
  list(outer = outer, inner = quantile(x[x >= outer[1] & x <= outer[2]], 1:2 / 3))
}
invisible(list2env(knots_of(d$age_t1), globalenv()))
cox <- function(scores, data = d, y = "Surv(start, stop, status)", ...) {
  do.call(coxph, list(as.formula(paste(y, "~", scores, "+", terms)), data, ..., x = TRUE))
}
ladder <- function(more = "1", data = d, ...) {
  for (scores in c("1", "onset + progression")) {
    cox(paste(scores, "+", more), data, "Surv(start, stop, competing)", ...)
    cox.zph(fit <- cox(paste(scores, "+", more), data, ...))
  }
  fit
}
requests <- list(
  strata = function() ladder("strata(centre)"),
  cluster = function() ladder(cluster = d$family),
  weights = function() ladder(weights = d$weight, cluster = seq_len(nrow(d))),
  period = function() ladder(data = transform(
    subset(d, start < 3), status = status * (stop <= 3), competing = competing * (stop <= 3), stop = pmin(stop, 3))),
  periods = function() cox(
    paste0("I(", rep(c("onset", "progression"), each = 3), " * (period == ", 1:3, "))", collapse = " + "),
    survSplit(Surv(start, stop, status) ~ ., d, cut = c(3, 7), episode = "period")),
  spline = function() {
    own <<- knots_of(d$onset)
    cox("ns(onset, knots = own$inner, Boundary.knots = own$outer) + progression")
    cox("onset + progression")
  },
  quantiles = function() cox("cut(onset, quantile(onset, 0:5 / 5), include.lowest = TRUE) + progression"),
  bands = function() {
    d$band <- findInterval(d$age_t1, c(50, 60))
    for (pair in list(c("onset", "progression"), c("progression", "onset"))) for (own in c("%s", "%s * band - band")) {
      cox(paste0(sprintf(own, pair[1]), " + ", pair[2], ":factor(band) + strata(band)"), d)
    }
    cox("onset:factor(band) + progression:factor(band) + strata(band)", d)
  },
  subdistribution = function() {
    rows <- finegray(Surv(start, stop, factor(status + 2 * competing)) ~ onset + progression + sex + PC1 + PC2 +
                     age_t1 + person, transform(d, person = seq_len(nrow(d))), id = person, etype = "1")
    cox("onset + progression", rows, "Surv(fgstart, fgstop, fgstatus)", weights = rows$fgwt, cluster = rows$person)
  }
)
for (name in commandArgs(TRUE)[-1]) {
  seconds <- sum(system.time(fit <- requests[[name]]())[1:2])
  first <- grep("onset", names(coef(fit)))[1]
  cat(name, seconds, sprintf("%.12g", c(coef(fit)[first], sqrt(vcov(fit)[first, first]))), "\n")
}
