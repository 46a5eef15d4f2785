"""What an analysis works from, and the exact tables and safe facts that its parts add."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from prsladder.cohort.build import Cohort
from prsladder.cohort.summary import CohortSummary
from prsladder.disclosure.cohort_tables import Variables, described_variables
from prsladder.disclosure.policy import Policy
from prsladder.errors import PrsladderError
from prsladder.models.replicates import ExecutionOptions
from prsladder.study.inputs.site import StudyInputs
from prsladder.study.plan.parameters import Parameters


@dataclass
class Workbook:
    inputs: StudyInputs
    policy: Policy
    compute: ExecutionOptions = field(default_factory=ExecutionOptions)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)

    @property
    def parameters(self) -> Parameters:
        return self.inputs.parameters

    @property
    def cohort(self) -> Cohort:
        return self.inputs.cohort

    @cached_property
    def summary(self) -> CohortSummary:
        return self.cohort.summary()

    @cached_property
    def variables(self) -> Variables:
        return described_variables(self.cohort, self.policy, self.inputs.subgroups)

    def add(self, tables: Mapping[str, pd.DataFrame], prefix: str = "", **keys: Any) -> None:
        """Append rows to the tables of these names, led by a column for each of `keys`."""
        for name, table in tables.items():
            if len(table):
                rows = table.assign(**keys)[[*keys, *(column for column in table if column not in keys)]]
                earlier = [self.tables[prefix + name]] if prefix + name in self.tables else []
                self.tables[prefix + name] = pd.concat([*earlier, rows], ignore_index=True)

    def omit(self, part: str, reason: str) -> None:
        self.facts["omitted"][part] = reason

    @contextmanager
    def attempt(self, part: str) -> Iterator[None]:
        """A secondary part that the data cannot support is left out, with its reason, and the study goes on."""
        try:
            yield
        except PrsladderError as error:
            # No rule declares this table, so the full message stays in the biobank.
            self.add({"omitted_parts": pd.DataFrame({"part": [part], "message": str(error)})})
            self.omit(part, error.public)
