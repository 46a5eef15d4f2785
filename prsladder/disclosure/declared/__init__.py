"""Every table that may be released, with the function that declares its columns row by row.

A declaration enters the row's counts in the ledger, says which sets of persons they lie in, and returns a
rule for each column. Whatever has no rule is not released. Exact tables may hold further columns, and further
tables, for the declarations to read.
"""

from prsladder.disclosure.declared import assessment, models, participants, predictiveness, risk, thresholds
from prsladder.disclosure.rules import Declaration

DECLARATIONS: dict[str, Declaration] = {
    **participants.TABLES,
    **models.TABLES,
    **risk.TABLES,
    **assessment.TABLES,
    **thresholds.TABLES,
    **predictiveness.TABLES,
}
