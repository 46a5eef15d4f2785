"""What every result shares: elements by attribute or by name, a printed form and a notebook display."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from html import escape
from typing import Any, ClassVar, TypeVar, dataclass_transform

import pandas as pd

T = TypeVar("T")


@dataclass_transform(frozen_default=True, eq_default=False)
def result(cls: type[T]) -> type[T]:
    """Make a frozen dataclass that keeps the printed form of `Result`."""
    return dataclass(frozen=True, repr=False, eq=False)(cls)


@result
class Result:
    """Base of results. A subclass overrides `_blocks` to choose what is printed."""

    _max_rows: ClassVar[int | None] = 20  # of each printed table

    def _blocks(self) -> Iterator[str | pd.DataFrame]:
        elements = {field.name: getattr(self, field.name) for field in fields(self)}
        tables = {name: x for name, x in elements.items() if isinstance(x, pd.DataFrame) and len(x)}
        if not tables:
            yield f"{type(self).__name__} with no rows"
        for name, table in tables.items():
            yield f"{name}:"
            yield table

    def __repr__(self) -> str:
        return "\n".join(
            block
            if isinstance(block, str)
            else block.to_string(index=False, max_rows=self._max_rows, float_format="{:.4g}".format)
            for block in self._blocks()
        )

    def _repr_html_(self) -> str:
        return "".join(
            f"<div>{escape(block)}</div>"
            if isinstance(block, str)
            else block.to_html(index=False, max_rows=self._max_rows, float_format="{:.4g}".format)
            for block in self._blocks()
        )


@result
class Record(Mapping[str, Any]):
    """Base of settings and rules, which read both as ``x.name`` and as ``x["name"]``."""

    def __getitem__(self, name: str) -> Any:
        if name not in self.__dataclass_fields__:
            raise KeyError(name)
        return getattr(self, name)

    def __iter__(self) -> Iterator[str]:
        return (field.name for field in fields(self))

    def __len__(self) -> int:
        return len(fields(self))

    def __repr__(self) -> str:
        return repr(dict(self))
