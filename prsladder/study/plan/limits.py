"""The stated limits of a study. Input past one is refused before any work starts."""

PARAMETERS_BYTES = 1_000_000
PARAMETERS_VALUES = 50_000  # after YAML's aliases are expanded
PARAMETERS_DEPTH = 20
SITES = 100
FILES = 50
SCORES = 8  # the ladder has 2**scores models
COVARIATES = 200
COVARIATE_LEVELS = 200
SUBGROUPS = 20
SUBGROUP_LEVELS = 50
HORIZONS = 20
THRESHOLDS = 20
DECISION_THRESHOLDS = 200
LINES_ABOVE_HEADER = 100
