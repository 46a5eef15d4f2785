"""The literature that a report can cite. Only what a report does cite is listed in it."""

import re
import tomllib
from pathlib import Path

from prsladder.report.prose import link, markup, to_markdown

SOURCES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def cite(*keys: str) -> str:
    return "(" + "; ".join(link(SOURCES[key][0], f"source-{key}") for key in keys) + ")"


def cited_in(paragraphs: list[str]) -> list[str]:
    """The entries of the list of references for a report's paragraphs, in alphabetical order."""
    keys = set(re.findall(r"\]\(#source-([a-z-]+)\)", "".join(map(to_markdown, paragraphs))))
    order = sorted(keys, key=lambda key: SOURCES[key][1].lower())
    return [markup("[") + SOURCES[key][1] + markup(f"]{{#source-{key}}}") for key in order]
