"""Dated records, of which a person may have any number: the rows of a long table, or a condition's codes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from prsladder.study.inputs.files.column import Rows
from prsladder.study.inputs.files.dates import Days
from prsladder.study.inputs.files.ids import positions_among


@dataclass(frozen=True)
class PersonRecords:
    """Each record's person, as a position among the biobank's `n_persons`, and its date."""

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
        """Each person's first date, or NaN for one with no record."""
        first = np.full(self.n_persons, np.nan)
        np.fmin.at(first, self.person, self.days)
        return first
