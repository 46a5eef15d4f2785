"""The disclosure rules that the declarations in `prsladder.tables` name.

Each is a function of one row. It enters the row's counts in the ledger, says which sets of persons they lie in,
and returns a rule for each kind of column that its tables have. It may read private columns and other tables.
"""

from prsladder.disclosure.context import RowRules
from prsladder.disclosure.rules import models, participants, performance, predictiveness, risk, thresholds

RULES: dict[str, RowRules] = {
    **participants.RULES,
    **models.RULES,
    **risk.RULES,
    **performance.RULES,
    **thresholds.RULES,
    **predictiveness.RULES,
}
