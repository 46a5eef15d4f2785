"""The table that spans the endpoints and analyses of a plan."""

from prsladder.tables.declaration import N_EVENTS, N, ResultTable, key_columns
from prsladder.tables.models import HAZARD_RATIO
from prsladder.tables.performance import DISCRIMINATION_PAIRS

# It has no rules of its own: its released cells are copied from tables that have passed the gate.
OVERVIEW = ResultTable(
    "overview",
    ["endpoint", "analysis", "term"],
    [N, N_EVENTS, *HAZARD_RATIO, *key_columns("horizon"), DISCRIMINATION_PAIRS.column("delta_auc")],
    rules=None,
)
