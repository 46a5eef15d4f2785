"""Patterns of diagnosis codes as definitions are published: `I21|I22`, `F3[2-3]`, `J43-J44`, `E11*`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product
from string import ascii_uppercase, digits

from prsladder.study.plan import limits

ALPHABET = digits + ascii_uppercase  # in the order in which codes sort
ALTERNATIVES = re.compile(r"(?:\[[^\]]*\]|[^|,;\s])+")  # a | inside square brackets separates nothing
GROUP = re.compile(r"([\w.^\[\]-]*)\(([^()]*)\)([\w.$*%\[\]-]*)")
POSITION = re.compile(r"\[([^\]]*)\]|(.)")
WORD_AMONG_CODES = re.compile(r"\d\s+([A-Za-z]+)\b|\b([A-Za-z]+)\s+[A-Za-z]?\d")  # as in I20 to I25
FORMS = "Write codes as I21, I21|I22, I6[134], F3[2-3] or J43-J44"


@dataclass(frozen=True)
class Pattern:
    """One alternative of a definition, as the first and last code of each range that it covers."""

    text: str
    ranges: tuple[tuple[str, str], ...]
    exact: bool = False  # it ends in $


def plain_code(code: str) -> str:
    """A code without its letter case, dots and other marks."""
    return re.sub(r"[^0-9A-Z]", "", code.upper())


def parse_patterns(typed: list[str]) -> list[Pattern]:
    """Every alternative in the typed texts, once. A faulty one raises a ValueError that quotes it."""
    parts = []
    for text in typed:
        if words := WORD_AMONG_CODES.search(text):
            raise ValueError(f"has the word '{words[1] or words[2]}' among its codes. {FORMS}")
        text = GROUP.sub(_ungrouped, re.sub(r"\s*[-‐‑–—−]\s*", "-", text))
        parts += ALTERNATIVES.findall(text) or [text]
    return [_pattern(part) for part in dict.fromkeys(parts)]


def _ungrouped(group: re.Match[str]) -> str:
    """`I(21|22)` is `I21|I22`."""
    before, inside, after = group.groups()
    return "|".join(before + part + after for part in ALTERNATIVES.findall(inside))


def _pattern(text: str) -> Pattern:
    body = re.sub(r"\\?\.", "", text.upper()).removeprefix("^")
    # In a regular expression E11* would also match E10. Here the star only says "and what follows".
    exact, body = body.endswith("$") and body[-2:] != "*$", body.rstrip("$*%-")
    if ends := re.fullmatch(r"([0-9A-Z]+)[*%]?-([0-9A-Z]+)", body):
        return Pattern(text, (_range(text, *ends.groups()),), exact)
    choices = [_characters(text, *position) for position in POSITION.findall(body)]
    codes = list(islice(map("".join, product(*choices)), limits.CODES_IN_A_PATTERN + 1))
    if not choices:
        raise ValueError(f"has the pattern '{text}', which holds no code. {FORMS}")
    if len(codes) > limits.CODES_IN_A_PATTERN:
        raise ValueError(f"has '{text}', which stands for over {limits.CODES_IN_A_PATTERN} codes. Shorten it")
    return Pattern(text, tuple((code, code) for code in codes), exact)


def _range(text: str, first: str, last: str) -> tuple[str, str]:
    # I60-69 and LOINC's 2345-7 would both be read wrongly as they stand.
    alike = first[0].isdigit() == last[0].isdigit() and min(len(first), 3) == min(len(last), 3)
    if not alike or first[: len(last)] > last:
        raise ValueError(
            f"has '{text}', which is no range. Write both ends in full and in order, as in I60-I69. "
            "If the hyphen is part of a code, leave it out"
        )
    return first, last


def _characters(text: str, bracketed: str, single: str) -> list[str]:
    """What one position of a code can hold."""
    found = list(_spans(re.sub(r"[|,\s]", "", bracketed))) if bracketed else [single]
    if not all(len(character) == 1 and character in ALPHABET for character in found) or not found:
        remedy = "List codes to leave out under `except`" if "!" in text or "[^" in text else FORMS
        raise ValueError(f"has the pattern '{text}', which cannot be read. {remedy}")
    return found


def _spans(bracketed: str) -> Iterator[str]:
    for first, last in re.findall(r"(.)(?:-(.))?", bracketed):
        if last and first in ALPHABET and last in ALPHABET and first <= last:
            yield from ALPHABET[ALPHABET.index(first) : ALPHABET.index(last) + 1]
        else:
            yield first + last
