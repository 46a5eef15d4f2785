"""The report's sentences.

Sentences are plain text, and `to_markdown` escapes all of it, so no section has to remember which words
came from a user. The few functions here that mean markup put it between two copies of a random
marker, which no user's text can contain.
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


def starts_with_markup(text: str) -> bool:
    return text.startswith(_FENCE)


def to_markdown(text: str) -> str:
    parts = text.split(_FENCE)
    parts[::2] = [re.sub(r"[\x00-\x20\x7f]+", " ", part).translate(_ESCAPES) for part in parts[::2]]
    return "".join(parts).strip(" ")


def strong(text: str) -> str:
    return markup("**") + text.strip() + markup("**")


def link(text: str, place: str) -> str:
    """Words that lead to a place in the report."""
    return markup("[") + text + markup(f"](#{place}){{.place}}")


def other_report(text: str, folder: str) -> str:
    """Words that lead to the report in another folder. The filter adds the suffix of the format at hand."""
    return markup("[") + text + markup(f"]({folder}/report){{.report}}")


def see(*labels: str | bool) -> str:
    """'Table 3 and Figure 2'. As in `sentences`, a label can be written `condition and "fig-x"`."""
    return series(_cross_reference(label) for label in labels if isinstance(label, str))


def _cross_reference(label: str) -> str:
    """Where a user's template leaves an exhibit out, the report names its file instead."""
    kind, _, name = label.partition("-")
    otherwise = {"tbl": f"tables/{name}", "fig": f"figures/{name}", "sec": "a section left out here"}[kind]
    return markup(f'[@{label}]{{.pointer target="{label}" otherwise="{otherwise}"}}')


def heading(text: str, label: str) -> str:
    return markup("## ") + text + markup(f" {{#sec-{label}}}")


def is_heading(text: str) -> bool:
    return text.startswith(markup("## "))


def bullet(text: str) -> str:
    return markup("- ") + text


def fenced(name: str, *paragraphs: str) -> str:
    """Paragraphs that the filters and styles know by `name`."""
    return markup(f"::: {{.{name}}}\n") + markup("\n\n").join(paragraphs) + markup("\n:::")


def paragraphs(text: str, lead: str = "") -> list[str]:
    """An author's text, broken where it has an empty line, after an optional lead in bold."""
    first, *rest = re.split(r"\n\s*\n", text.strip())
    return [f"{strong(lead + '.')} {first}" if lead else first, *rest]


def series(items: Iterable[object], last: str = "and") -> str:
    """'a', 'a and b', 'a, b and c', of those items that are text."""
    *others, final = [item for item in items if isinstance(item, str) and item] or [""]
    return f"{', '.join(others)} {last} {final}" if others else final


def plural(noun: str, count: float) -> str:
    return noun if count == 1 else f"{noun}s"


def sentences(*parts: object) -> str:
    """A paragraph of those parts that are text, so that a part can be written `condition and "..."`."""
    return " ".join(part for part in parts if isinstance(part, str) and part)
