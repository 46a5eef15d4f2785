"""Reading a parameters file: one site's overrides are applied, and a fault is shown with its line."""

import re
from collections.abc import Iterator
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from prsladder.arguments import nearest, quoted
from prsladder.study.plan import limits
from prsladder.study.plan.fields import Section, named_columns
from prsladder.study.plan.mapping import AGE_KEYS
from prsladder.study.plan.parameters import Parameters
from prsladder.study.plan.typed_yaml import Document, Location, read_yaml

SITE_NAME = re.compile(r"\w([\w .-]{0,62}\w)?")  # it becomes a folder's name
REPLACED_WHOLE = {("data",), ("disclosure",), ("cohort", "status_codes"), ("cohort", "dates", "birth")}
NAMED_COLUMNS = {("cohort", "scores"), ("cohort", "covariates"), ("subgroups",)}
BY_COLUMN = {("missing",), ("levels",), ("filters",)}
# A site that states the follow-up one way does not inherit the keys of the other way.
ALTERNATIVES = [(("dates",), AGE_KEYS), (("age_at_exit",), ("time_to_exit", "time_to_exit_unit"))]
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


def read_parameters(path: str | PathLike[str], site: str | None = None) -> Parameters:
    """The parameters of the study, or of one of its sites."""
    document = read_yaml(Path(path))
    sites = _sites(document)
    given = {key: value for key, value in document.content.items() if key != "sites"}
    if site is None and sites:
        raise document.error(None, f"this file has the sites {quoted(sites)}. Name one.")
    if site is not None:
        if site not in sites:
            known = f"Its sites are {quoted(sites)}." if sites else "It has no `sites`."
            raise document.error(None, f"there is no site '{site}'.{nearest(site, sites)} {known}")
        given = _overridden(given, sites[site], ())
    try:
        return Parameters.model_validate(
            given, context={"folder": Path(path).absolute().parent, "site": site}
        )
    except ValidationError as error:
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "unknown_key")
        location, message = _explained(faults[0])
        prefix = f"for site '{site}', " if site else ""
        raise document.error(_line(document, site, location), prefix + message) from None


def site_names(path: str | PathLike[str]) -> list[str]:
    """The file's sites, each one after the site whose model it validates."""
    document = read_yaml(Path(path))
    sites = _sites(document)
    return sorted(sites, key=lambda name: sites[name].get("model", document.content.get("model")) is not None)


def output_folder(path: str | PathLike[str], site: str | None, out: str | PathLike[str] | None) -> Path:
    """Where `release` and `private` go. The default is the parameters file's path without its ending."""
    path = Path(path)
    default = path.parent / (path.stem if path.suffix else f"{path.name}-output")
    return (default if out is None else Path(out).expanduser()).resolve() / (site or "")


def parameters_schema() -> dict[str, Any]:
    """The JSON Schema with which editors complete and check a parameters file."""
    schema = Parameters.model_json_schema()
    # A site gives only what differs, so no key can be required here.
    for section in [schema, *schema["$defs"].values()]:
        section.pop("required", None)
    sites = {"type": "object", "additionalProperties": {"anyOf": [{"$ref": "#"}, {"type": "null"}]}}
    schema["properties"]["sites"] = sites | {"description": "What differs at each biobank."}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _sites(document: Document) -> dict[str, dict[str, Any]]:
    if not isinstance(document.content, dict):
        raise document.error(None, "a parameters file needs the keys `data`, `cohort` and `horizons`.")
    sites = document.content.get("sites") or {}
    line = document.lines.get(("sites",))
    if not isinstance(sites, dict) or not all(isinstance(site, dict | None) for site in sites.values()):
        raise document.error(line, "`sites` must map each name to its keys, such as `ukb: {data: ukb.csv}`.")
    if len(sites) > limits.SITES:
        raise document.error(line, f"`sites` has {len(sites)} entries, and the limit is {limits.SITES}.")
    folders = {"release", "private"}
    for name in sites:
        if not SITE_NAME.fullmatch(name) or name.casefold() in folders:
            raise document.error(
                document.lines.get(("sites", name), line),
                f"'{name}' cannot name a site's own folder. Use a distinct name of letters, digits, - and _.",
            )
        folders.add(name.casefold())
    return {name: site or {} for name, site in sites.items()}


def _overridden(base: Any, override: Any, location: Location) -> Any:
    if location in NAMED_COLUMNS and isinstance(override, dict):
        with suppress(ValueError):  # a repeated name is reported by the model
            base = named_columns(base)
    if not (isinstance(base, dict) and isinstance(override, dict)) or location in REPLACED_WHOLE:
        return override
    if location in NAMED_COLUMNS | BY_COLUMN:
        return {key: value for key, value in (base | override).items() if value is not None}
    if location == ("cohort",):
        for one, other in ALTERNATIVES:
            for stated, dropped in ((one, other), (other, one)):
                if any(override.get(key) for key in stated):
                    base = {key: value for key, value in base.items() if key not in dropped}
    return base | {
        key: _overridden(base.get(key), value, (*location, key)) for key, value in override.items()
    }


def _explained(fault: Any) -> tuple[Location, str]:
    """The location of a pydantic error, and a sentence about it."""
    location, kind, context = fault["loc"], fault["type"], fault.get("ctx", {})
    key = ".".join(part for part in location if isinstance(part, str) and not PYDANTIC_MARK.match(part))
    subject = f"`{key}`" if key else "the study"
    if kind == "unknown_key":
        unknown = context["key"]
        homes = [home for home, name in _known_keys(Parameters, "") if name == unknown]
        remedy = context["hint"] or f" The keys here are {context['known']}."
        if homes:
            remedy = f" It belongs {' or '.join(f'under `{h}`' if h else 'at the top level' for h in homes)}."
            remedy += context["hint"]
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
            yield home, name
            yield from _known_keys(field.annotation, f"{home}.{name}".lstrip("."))
    for inner in get_args(annotation):
        yield from _known_keys(inner, home)


def _line(document: Document, site: str | None, location: Location) -> int | None:
    """The line of the deepest part of `location` that was typed, in the site's section first."""
    roots: list[Location] = [("sites", site), ()] if site else [()]
    for depth in range(len(location), 0, -1):
        for root in roots:
            if line := document.lines.get((*root, *location[:depth])):
                return line
    return None
