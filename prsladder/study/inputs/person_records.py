"""Dated records, of which a person may have any number: the rows of a long table, or a condition's codes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from prsladder.study.inputs.files.column import Mask, Rows
from prsladder.study.inputs.files.dates import UNKNOWN_DATE, Days
from prsladder.study.inputs.files.ids import positions_among


@dataclass(frozen=True)
class PersonRecords:
    """Each record's person, as a position among the biobank's `n_persons`, and its date, if it has one."""

    where: str  # opens a message, as in "The condition 'mi'"
    n_persons: int
    person: Rows
    days: Days

    @classmethod
    def matched(cls, where: str, ids: pa.Array, days: Days, persons: pa.Array) -> "PersonRecords":
        """The records with these `ids` and `days` that belong to one of `persons`."""
        person = positions_among(ids, persons)
        return cls(where, len(persons), person[person >= 0], days[person >= 0])

    @cached_property
    def earliest(self) -> Days:
        """Each person's first date. It is NaN for one with no record, and unknown if no record has a date."""
        first = np.full(self.n_persons, np.nan)
        np.fmin.at(first, self.person, self.days)
        undated = self.person[np.isnan(self.days)]
        first[undated[np.isnan(first[undated])]] = UNKNOWN_DATE
        return first

    def known(self) -> "PersonRecords":
        return self._where(np.isfinite(self.days))

    def after(self, persons: Rows, days: Days) -> "PersonRecords":
        """Without the records of these `persons` that are known to be on or before their `days`."""
        limit = np.full(self.n_persons, np.nan)
        limit[persons] = days
        return self._where(~(np.isfinite(self.days) & (self.days <= limit[self.person])))

    def _where(self, kept: Mask) -> "PersonRecords":
        return replace(self, person=self.person[kept], days=self.days[kept])
