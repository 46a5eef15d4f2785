"""One column of a file, as text, and the comparison of its cells with codes that a user typed."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from string import ascii_lowercase
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prsladder.errors import DataError
from prsladder.study.plan.mapping import DataFile

Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]
BLANKS = ["", ".", "na", "n/a", "nan", "-nan", "null", "#n/a", "<na>", "nat", "\\n", "#null!"]
# In a column of categories these could be levels, so they are blank only among numbers and dates.
BLANK_QUANTITIES = ["none", "-", "--", "–", "—", "?", "missing", *(f".{k}" for k in ascii_lowercase)]
BOOLEAN_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
CONTROL = re.compile(r"\x1b\[[\d;]*m|[\x00-\x1f\x7f]")
WHOLE = re.compile(r"\+?(-?(?:0|[1-9]\d*))(?:[.,]0*)?")
# A leading zero, or an exponent with no sign, makes a code and not a number: 018, 2E5.
NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*|(?:0|[1-9][0-9]*)?[.,][0-9]+)(?:[eE][-+][0-9]+)?")


@dataclass(frozen=True)
class FileContext:
    """The file of a column. Its other columns can show how it writes numbers and dates."""

    spec: DataFile
    delimiter: str | None
    columns: list[pa.Array]


@dataclass(frozen=True)
class Column:
    """`cells` are null where blank. `absent` marks the persons who have no row in the file."""

    name: str
    cells: pa.Array
    context: FileContext
    value_labels: dict[str, str] = field(default_factory=dict)
    absent: Mask | None = None
    missing: tuple[str, ...] = ()  # the plan's codes for a missing value, which a date may spell otherwise
    parsed: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)  # results of parsers, kept

    @property
    def where(self) -> str:
        return f"Column '{self.name}' of '{self.context.spec.file.name}'"

    @property
    def blank(self) -> Mask:
        return as_mask(self.cells.is_null())

    def take(self, rows: Rows) -> "Column":
        """The given rows, where -1 is a person whom the file lacks."""
        absent = (rows < 0) if self.absent is None else (rows < 0) | self.absent[rows]
        return replace(self, cells=self.cells.take(pa.array(rows, mask=rows < 0)), absent=absent)

    def blanked(self, where: Mask) -> "Column":
        return replace(self, cells=pc.if_else(where, None, self.cells)) if where.any() else self

    def without(self, words: Iterable[str]) -> "Column":
        """Blank the cells that are one of the lower-case `words`."""
        known = pa.array(words, pa.string())
        found = as_mask(pc.less_equal(pc.binary_length(self.cells), pc.max(pc.binary_length(known))))
        found[found] = as_mask(pc.is_in(pc.utf8_lower(self.cells.filter(found)), known))
        return self.blanked(found)

    def factorized(self) -> tuple[Rows, list[str]]:
        """The distinct cells, and each row's position among them, which is -1 where blank."""
        encoded = self.cells.dictionary_encode()
        return encoded.indices.fill_null(-1).to_numpy().astype(np.intp), encoded.dictionary.to_pylist()

    def code_of(self, cell: str, codes: dict[str, str]) -> str | None:
        """The code, out of `spellings(codes)`, that a cell or its value label stands for."""
        for text in (cell, self.value_labels.get(cell, cell)):
            if (code := codes.get(text, codes.get(plain_value(text)))) is not None:
                return code
        return None

    def is_in(self, codes: Iterable[str]) -> Mask:
        known = spellings(codes)
        if not known:
            return np.zeros(len(self.cells), bool)
        # For speed, numbers that equal no code are set aside before the cells are compared one by one.
        unlike = matches(self.cells, NUMBER.pattern) & (not self.value_labels)
        numbers = pc.replace_substring(self.cells.filter(unlike), ",", ".").cast(pa.float64()).to_numpy()
        unlike[unlike] = ~np.isin(numbers, [_number(code) for code in known if NUMBER.fullmatch(code)])
        rows, cells = self.blanked(unlike).factorized()
        return np.array([*(self.code_of(cell, known) is not None for cell in cells), False])[rows]

    def refuse(self, fault: str, rows: Mask, remedy: str) -> DataError:
        """An error that quotes some of the cells. Its public wording does not, as they are persons' values."""
        examples = ", ".join(repr(cell[:60]) for cell in self.cells.filter(rows).unique()[:3].to_pylist())
        return DataError(
            f"{self.where} {fault}, such as {examples}. {remedy}", f"{self.where} {fault}. {remedy}"
        )


def as_mask(flags: pa.Array) -> Mask:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def matches(cells: pa.Array, pattern: str) -> Mask:
    return as_mask(pc.match_substring_regex(cells, f"^(?:{pattern})$"))


def tidy_value(text: str) -> str:
    """A cell without the marks of the tool that saved it: `1.0` is `1`, but `01` stays."""
    text = " ".join(CONTROL.sub(" ", unicodedata.normalize("NFC", text)).split())
    whole = WHOLE.fullmatch(text.replace("−", "-"))
    return whole[1] if whole else text


def plain_value(text: str) -> str:
    """The form in which codes are compared, so that `1.0`, `1` and `TRUE` are the same code."""
    word = plain_word(tidy_value(text))
    if NUMBER.fullmatch(word) and not WHOLE.fullmatch(word):  # 99.90 is 99.9, and 1.0e+00 is 1
        return repr(_number(word)).removesuffix(".0")
    return BOOLEAN_WORDS.get(word, word)


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def plain_word(text: str) -> str:
    """A level without its letter case, a closing full stop, or its decimal mark's form."""
    if len(text) == 2 and text.isalpha() and text[0].lower() == text[1].lower():
        return text  # the genotypes AA, Aa and aa are three things
    return re.sub(r"(?<=\d),(?=\d)", ".", unicodedata.normalize("NFKC", text).casefold().removesuffix("."))


def spellings(codes: Iterable[str]) -> dict[str, str]:
    """Each code, keyed both by its own spelling and by its `plain_value`."""
    codes = list(codes)
    return {plain_value(code): code for code in codes} | {code: code for code in codes}
