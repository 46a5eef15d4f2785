# Prints the values of test_uno.py. Run it from the repository's root.
library(survival)
d <- read.csv("tests/r/library.csv")
for (competing in c(FALSE, TRUE)) {
  # Whole years give ties. After a competing event a person outlasts every later case.
  d$time <- ifelse(competing & d$state == 2, 100, floor(d$exit) - floor(d$age) + 1)
  risks <- cbind(round(d$a), d$b)
  found <- concordancefit(Surv(d$time, d$state == 1), risks, reverse = TRUE, ymax = 9, timewt = "n/G2")
  errors <- sqrt(c(diag(found$var), c(1, -1) %*% found$var %*% c(1, -1)))
  print(unname(c(found$concordance, errors)), digits = 12)
}
