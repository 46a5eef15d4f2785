# Makes hazard_ratios.json, the values that tests/models/test_hazard_ratios.py expects.
# Rscript hazard_ratios.R, in this folder; needs survival and jsonlite.
suppressMessages({library(survival); library(splines)})
d <- transform(read.csv("library.csv"), start = round(pmax(recruited - age, 0), 6), stop = round(exit - age, 6),
               a = scale(a)[, 1], b = scale(b)[, 1], centre = id %% 3, family = id %/% 4, w = 0.5 + id %% 7 / 2)
d$band <- findInterval(d$age, c(50, 60))
cox <- function(terms, data = d, ..., y = "Surv(start, stop, state == 1)") {
  do.call(coxph, list(as.formula(paste(y, "~", terms, "+ sex + age")), data, ..., model = TRUE,
                      control = coxph.control(eps = 1e-11)))
}
describe <- function(fit) list(estimate = unname(coef(fit)), se = unname(sqrt(diag(vcov(fit)))), loglik = fit$loglik[2])
with_tests <- function(fit) c(describe(fit), list(ph = unname(cox.zph(fit)$table[, "chisq"])))
during <- function(from, to) {
  transform(subset(d, stop > from & start < to), state = state * (stop <= to), start = pmax(start, from), stop = pmin(stop, to))
}
fine_gray <- function(terms, by = "", cause = "1", cuts = NULL) {
  rows <- finegray(as.formula(paste("Surv(start, stop, factor(state)) ~ a + b + sex + age + id + centre", by)), d,
                   id = id, etype = cause)
  if (length(cuts)) rows <- survSplit(Surv(fgstart, fgstop, fgstatus) ~ ., rows, cut = cuts, episode = "period")
  describe(cox(terms, rows, weights = rows$fgwt, cluster = rows$id, y = "Surv(fgstart, fgstop, fgstatus)"))
}
ratio <- function(full, reduced) 2 * (full$loglik[2] - reduced$loglik[2])
wald <- function(fit, terms) drop(coef(fit)[terms] %*% solve(vcov(fit)[terms, terms], coef(fit)[terms]))

part <- during(1, 7)
split <- survSplit(Surv(start, stop, event) ~ ., transform(d, event = state == 1), cut = c(3, 6), episode = "period")
by_period <- paste0("I(", rep(c("a", "b"), each = 3), " * (period == ", 1:3, "))", collapse = " + ")
outer <- quantile(d$a, c(0.05, 0.95))
basis <- ns(d$a, knots = quantile(d$a[d$a >= outer[1] & d$a <= outer[2]], 1:2 / 3), Boundary.knots = outer)
curved <- cox("basis + b", transform(d, basis = I(basis)))
contrast <- sweep(predict(basis, c(-1.5, 1)), 2, predict(basis, 0))
d$quartile <- relevel(cut(d$a, quantile(d$a, 0:4 / 4), include.lowest = TRUE), 2)
in_bands <- "b:factor(band) + strata(band)"
common <- cox(paste("a +", in_bands))
trend <- cox(paste("I(a * band) + a +", in_bands))

values <- list(
  plain = with_tests(cox("a + b")),
  strata = with_tests(cox("a + b + strata(centre)")),
  period = with_tests(cox("a + b", part)),
  cluster = describe(cox("a + b", cluster = d$family)),
  weights = describe(cox("a + b", weights = d$w, cluster = d$id)),
  together = describe(cox("a + b + strata(centre)", part, weights = part$w, cluster = part$family)),
  fine_gray = fine_gray("a + b"),
  fine_gray_strata = fine_gray("a + b + strata(centre)", "+ strata(centre)"),
  fine_gray_competing = fine_gray("a + b", cause = "2"),
  fine_gray_periods = fine_gray(by_period, cuts = c(3, 6)),
  wald = wald(cox("a + b", cluster = d$family), 1:2),
  periods = describe(cox(by_period, split, y = "Surv(start, stop, event)")),
  spline = list(chisq = ratio(curved, cox("a + b")), estimate = drop(contrast %*% coef(curved)[1:3]),
                se = sqrt(diag(contrast %*% vcov(curved)[1:3, 1:3] %*% t(contrast)))),
  quartiles = describe(cox("quartile + b")),
  top = describe(cox("I(a > quantile(a, 0.9)) + b", weights = d$w, cluster = d$id)),
  bands = list(chisq = ratio(cox(paste("a:factor(band) +", in_bands)), common), trend_chisq = ratio(trend, common),
               trend_estimate = unname(coef(trend)[1]), trend_se = sqrt(vcov(trend)[1, 1]),
               wald = wald(cox(paste("I(a * (band == 1)) + I(a * (band == 2)) + a +", in_bands), cluster = d$family), 1:2))
)
jsonlite::write_json(values, "hazard_ratios.json", digits = 12, auto_unbox = TRUE, pretty = TRUE)
