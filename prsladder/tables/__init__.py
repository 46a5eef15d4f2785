"""Every result table, declared once: its keys and, per column, the label, digits, pooling scale and disclosure kind.

Refer to a table by its declaration, as in ``release.results[tables.LADDER_COEFFICIENTS]``.
"""

# ruff: noqa: F401, F403, F405
from prsladder.tables.comparators import *
from prsladder.tables.declaration import DECLARED, ResultColumn, ResultTable, UndeclaredError, declared
from prsladder.tables.kinds import Kind
from prsladder.tables.models import *
from prsladder.tables.overview import *
from prsladder.tables.participants import *
from prsladder.tables.performance import *
from prsladder.tables.pooled import *
from prsladder.tables.population import *
from prsladder.tables.risk import *
from prsladder.tables.usefulness import *

declare_other_poolings()
