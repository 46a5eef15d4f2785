"""A biobank's persons with their columns, or some of those persons. Each column is parsed once for all."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from prsladder.errors import DataError, InputError
from prsladder.study.inputs.files.column import Column, Mask, Rows
from prsladder.study.inputs.files.dates import UNKNOWN_DATE, Days, as_days
from prsladder.study.inputs.files.numbers import as_numbers
from prsladder.study.inputs.person_records import PersonRecords
from prsladder.survival.compiled import Floats

T = TypeVar("T")


@dataclass(frozen=True)
class Joined:
    """The fields cover every person who was read. The methods give values for the persons in `rows`."""

    all_ids: pa.Array
    columns: Mapping[str, Column]
    records: Mapping[str, PersonRecords]  # a name here stands wherever a date column can
    file_sizes: list[int]
    in_file: list[Mask]
    rows: Rows  # in increasing order

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        return name in self.columns or name in self.records

    def select(self, kept: Mask) -> "Joined":
        return replace(self, rows=self.rows.compress(kept))

    @property
    def ids(self) -> np.ndarray:
        return self.all_ids.take(self.rows).to_numpy(zero_copy_only=False)

    def column(self, name: str) -> Column:
        """The cells of these persons, as text."""
        return self._whole(name).take(self.rows)

    def where(self, name: str) -> str:
        """The opening of a message about a column or a condition."""
        return (self.records[name] if name in self.records else self.columns[name]).where

    def parsed_for_all(self, name: str, parser: Callable[..., T], **options: Any) -> T | None:
        """What `parser` makes of the whole column, or None if it refuses a cell."""
        whole, key = self._whole(name), (parser, repr(options))
        if key not in whole.parsed:
            try:
                whole.parsed[key] = parser(whole, **options)
            except DataError:
                whole.parsed[key] = None
        return whole.parsed[key]

    def values(self, name: str, parser: Callable[..., np.ndarray], **options: Any) -> np.ndarray:
        """A value for each person. A faulty cell is an error only if it belongs to one of these persons."""
        whole = self.parsed_for_all(name, parser, **options)
        return parser(self.column(name), **options) if whole is None else self._of_these(whole)

    def numbers(self, name: str) -> Floats:
        return self.values(name, as_numbers)

    def days(
        self, name: str, *, birth: bool = False, after: Days | None = None, skip_unknown: bool = False
    ) -> Days:
        """Each person's date; of dated records, the earliest. Dates up to a person's `after` are ignored."""
        if name in self.records:
            records = self.records[name].known() if skip_unknown else self.records[name]
            return self._of_these((records if after is None else records.after(self.rows, after)).earliest)
        days = self.values(name, as_days, birth=birth)
        if after is None and not skip_unknown:
            return days
        unknown = days == UNKNOWN_DATE
        ignored = unknown if skip_unknown else np.zeros(len(days), bool)
        return np.where(ignored if after is None else ignored | ((days <= after) & ~unknown), np.nan, days)

    def _of_these(self, whole: np.ndarray) -> np.ndarray:
        return whole.copy() if len(whole) == len(self.rows) else whole[self.rows]

    def _whole(self, name: str) -> Column:
        if name in self.records:
            raise InputError(f"{self.where(name)} holds dated records. Use it only under `cohort.dates`.")
        return self.columns[name]
