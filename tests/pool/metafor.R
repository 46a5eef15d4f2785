# Writes metafor.json, the values that test_meta_analysis.py compares with. Run in this folder: Rscript metafor.R
library(metafor)

cases <- list(
  three_sites = list(y = c(0.262, 0.181, 0.334), se = c(0.021, 0.034, 0.047)),
  two_sites = list(y = c(0.10, 0.42), se = c(0.05, 0.08)),
  two_sites_that_agree = list(y = c(0.20, 0.21), se = c(0.05, 0.08)),
  no_heterogeneity = list(y = c(0.25, 0.26, 0.24, 0.255), se = c(0.04, 0.05, 0.03, 0.09)),
  just_above_zero = list(y = c(-0.1001, 0, 0.1001), se = c(0.1, 0.1, 0.1)),
  just_below_zero = list(y = c(-0.0999, 0, 0.0999), se = c(0.1, 0.1, 0.1)),
  one_site_dominates = list(y = c(0.2, 0.9, -0.4), se = c(0.001, 0.3, 0.5)),
  tiny_errors = list(y = c(0.2001, 0.2007, 0.1996), se = c(1e-4, 2e-4, 1e-4)),
  huge_heterogeneity = list(y = c(-3, 0.5, 8, 2), se = c(0.01, 0.02, 0.01, 0.05)),
  two_peaks_zero_wins = list(y = c(0, 0.001, -0.001, 1), se = c(0.01, 0.01, 0.01, 0.3)),
  two_peaks_inner_wins = list(y = c(0, 0.001, -0.001, 2), se = c(0.01, 0.01, 0.01, 0.3))
)
set.seed(1)
for (k in c(2, 3, 4, 5, 8, 12, 25)) {
  se <- signif(runif(k, 0.02, 0.15), 6)
  cases[[paste0("random_", k)]] <- list(y = signif(rnorm(k, 0.2, sqrt(se^2 + 0.01)), 6), se = se)
}

pooled <- lapply(cases, function(case) {
  # The default stops when tau^2 moves by under 1e-5, which is coarse for log hazard ratios.
  control <- list(threshold = 1e-11 * min(case$se)^2 + 1e-13 * var(case$y), stepadj = 0.5, maxiter = 10000)
  fixed <- rma(case$y, sei = case$se, method = "EE")
  random <- rma(case$y, sei = case$se, method = "REML", control = control)
  knha <- rma(case$y, sei = case$se, method = "REML", test = "knha", control = control)
  values <- list(
    fixed_estimate = fixed$b[1], fixed_se = fixed$se, estimate = random$b[1], se = random$se,
    se_hk = knha$se, lower = knha$ci.lb, upper = knha$ci.ub, p_value = knha$pval,
    tau2 = random$tau2, i_squared = random$I2, q = random$QE, q_p_value = random$QEp
  )
  if (random$k >= 3) {
    values$prediction_lower <- predict(knha)$pi.lb
    values$prediction_upper <- predict(knha)$pi.ub
  }
  c(case, list(values = values, weights = unname(weights(random)), weights_fixed = unname(weights(fixed))))
})
jsonlite::write_json(
  list(metafor = format(packageVersion("metafor")), cases = pooled),
  "metafor.json", auto_unbox = TRUE, digits = I(13), pretty = TRUE
)
