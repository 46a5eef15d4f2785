"""The report's sentences.

Sentences are plain text, and `to_markdown` escapes all of it, so no section has to remember which words
came from a user. The few functions here that mean markup fence it off with a word nobody can guess.
"""

import re
import secrets
import string
from collections.abc import Iterable

_FENCE = secrets.token_hex(12)
_ESCAPES = {ord(sign): f"\\{sign}" for sign in string.punctuation}


def markup(markdown: str) -> str:
    """Markdown that stays Markdown inside a sentence. Never give it users' text."""
    return f"{_FENCE}{markdown}{_FENCE}"


def to_markdown(text: str) -> str:
    parts = text.split(_FENCE)
    parts[::2] = [re.sub(r"[\x00-\x20\x7f]+", " ", part).translate(_ESCAPES) for part in parts[::2]]
    return "".join(parts).strip(" ")


def strong(text: str) -> str:
    return markup("**") + text.strip() + markup("**")


def link(text: str, place: str) -> str:
    """Words that lead to a place in the report."""
    return markup("[") + text + markup(f"](#{place}){{.place}}")


def see(label: str) -> str:
    """'Table 3', 'Figure 2' or 'Section 4'; the file's name where a user's template leaves that out."""
    kind, _, name = label.partition("-")
    otherwise = {"tbl": f"tables/{name}", "fig": f"figures/{name}", "sec": "a section left out here"}[kind]
    return markup(f'[@{label}]{{.pointer target="{label}" otherwise="{otherwise}"}}')


def heading(text: str, label: str) -> str:
    return markup("## ") + text + markup(f" {{#sec-{label}}}")


def bullet(text: str) -> str:
    return markup("- ") + text


def fenced(name: str, *paragraphs: str) -> str:
    """Paragraphs that the filters and styles know by `name`."""
    return markup(f"::: {{.{name}}}\n") + markup("\n\n").join(paragraphs) + markup("\n:::")


def paragraphs(text: str, lead: str = "") -> list[str]:
    """An author's text, broken where it has an empty line, after an optional lead in bold."""
    first, *rest = re.split(r"\n\s*\n", text.strip())
    return [f"{strong(lead + '.')} {first}" if lead else first, *rest]


def series(items: Iterable[str], last: str = "and") -> str:
    """'a', 'a and b', 'a, b and c'."""
    *others, final = list(items) or [""]
    return f"{', '.join(others)} {last} {final}" if others else final


def sentences(*parts: str | bool | None) -> str:
    """A paragraph of those parts that are text, so that a part can be written `condition and "..."`."""
    return " ".join(part for part in parts if isinstance(part, str) and part)
