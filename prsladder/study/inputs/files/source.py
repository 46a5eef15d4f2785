"""An opened file: its header, and a way to read chosen columns as text."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import pyarrow as pa

Batch = list[pa.Array]
# PLINK's # before the first name, the prefix of `dx extract_dataset`, pgsc_calc's build suffix.
TOOL_AFFIXES = re.compile(r"^#|^participant\.|_hmpos_grch3[78]$")
SEPARATORS = re.compile(r"[\s_]+")


@dataclass(frozen=True)
class OpenedFile:
    """`read(positions)` gives the cells of those columns, some rows at a time."""

    header: list[str]
    read: Callable[[list[int]], Iterator[Batch]]
    delimiter: str | None = None
    value_labels: dict[int, dict[str, str]] = field(default_factory=dict)


@lru_cache(maxsize=100_000)
def plain_name(name: str) -> str:
    """A column's name without the differences that tools and typists bring in."""
    folded = unicodedata.normalize("NFKC", name).casefold().strip()
    return SEPARATORS.sub("_", TOOL_AFFIXES.sub("", folded).strip())


def positions_of(name: str, header: Sequence[str]) -> list[int]:
    """The columns spelled exactly as `name`, else those that differ only in form."""
    exact = [position for position, other in enumerate(header) if other == name]
    return exact or [
        position for position, other in enumerate(header) if plain_name(other) == plain_name(name)
    ]


def header_rank(cells: Sequence[str], wanted: Collection[str]) -> tuple[int, int]:
    """The header is the row that ranks highest: by how many `wanted` names it has, then by its distinct words."""
    words = {cell for cell in cells if cell.lower() != cell.upper() or cell in wanted}
    return len({name for name in map(plain_name, words) if name in wanted}), len(words)
