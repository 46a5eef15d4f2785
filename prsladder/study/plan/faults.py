"""A fault that pydantic found in the parameters, in the words of the file."""

import re
from collections.abc import Iterator
from typing import Any, get_args

from prsladder.study.plan.fields import Section
from prsladder.study.plan.parameters import Parameters
from prsladder.study.plan.typed_yaml import Location

PYDANTIC_MARK = re.compile(r"\[key]|constrained-|literal\[")
EXPECTED = {
    "model_type": "must hold `key: value` pairs",
    "dict_type": "must hold `key: value` pairs",
    "string_type": "must be one piece of text; put it in quotes if it holds brackets, commas or colons",
    "list_type": "must be a list, such as [a, b]",
    "tuple_type": "must be a pair, such as [onset+progression, onset]",
    "float_parsing": "must be a number with a decimal point (write several as [5, 10])",
    "int_parsing": "must be a whole number",
    "bool_parsing": "must be true or false",
    "date_from_datetime_parsing": "must be a date such as 1899-12-30",
    "path_type": "must be a path",
    "too_long": "has {actual_length} entries, and the limit is {max_length}",
    "too_short": "needs at least one entry",
}


def explained(fault: Any) -> tuple[Location, str]:
    """The location of a pydantic error, and a sentence about it."""
    location, kind, context = fault["loc"], fault["type"], fault.get("ctx", {})
    key = ".".join(part for part in location if isinstance(part, str) and not PYDANTIC_MARK.match(part))
    subject = f"`{key}`" if key else "the study"
    if kind == "unknown_key":
        unknown = context["key"]
        homes = [home for home, name in _known_keys(Parameters, "") if name == unknown]
        remedy = context["hint"] or f" The keys here are {context['known']}."
        if homes:
            where = " or ".join(f"under `{home}`" if home else "at the top level" for home in homes)
            remedy = f"{context['hint']} {'Otherwise it' if context['hint'] else 'It'} belongs {where}."
        return (*location, unknown), f"unknown key '{unknown}'{f' in {subject}' if key else ''}.{remedy}"
    if key == "format_version":
        return location, "this file is for a later prsladder. Upgrade prsladder to read it."
    if kind == "missing":
        if isinstance(location[-1], int):
            return location, f"{subject} {EXPECTED['tuple_type']}."
        return location, f"{subject} is required. Add it."
    if kind == "value_error":
        reason = str(context["error"])
        return location, f"{subject} {reason}{'' if reason[-1] in '.?' else '.'}"
    expected = EXPECTED[kind].format(**context) if kind in EXPECTED else fault["msg"]
    expected = re.sub(r"^\w+ should", "must", expected)
    typed = f", not '{fault['input'][:60]}'" if isinstance(fault["input"], str) else ""
    return location, f"{subject} {expected}{typed}."


def _known_keys(annotation: Any, home: str) -> Iterator[tuple[str, str]]:
    """Every key of a section and of the sections inside it, with the section's dotted name."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        for name, field in annotation.model_fields.items():
            yield home, field.alias or name
            yield from _known_keys(field.annotation, f"{home}.{name}".lstrip("."))
    for inner in get_args(annotation):
        yield from _known_keys(inner, home)
