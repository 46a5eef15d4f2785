"""How a site, an endpoint or a sensitivity analysis changes the keys above it in the parameters file."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from typing import Any

from prsladder.study.plan import limits
from prsladder.study.plan.fields import named_columns
from prsladder.study.plan.mapping import AGE_KEYS
from prsladder.study.plan.typed_yaml import Document, Location

FOLDER_NAME = re.compile(r"\w([\w .-]{0,62}\w)?")
MAIN = "main"
REPLACED_WHOLE = {("data",), ("disclosure",), ("cohort", "status_codes"), ("cohort", "dates", "birth")}
NAMED_COLUMNS = {("cohort", "scores"), ("cohort", "covariates"), ("subgroups",)}
BY_COLUMN = {("missing",), ("levels",), ("filters",)}
# Overrides that state the follow-up one way do not inherit the keys of the other way.
ALTERNATIVES = [(("dates",), AGE_KEYS), (("age_at_exit",), ("time_to_exit", "time_to_exit_unit"))]


@dataclass(frozen=True)
class Listing:
    """A key that maps names to overrides. `barred` are the keys that those cannot change."""

    description: str
    example: str
    limit: int
    reserved: tuple[str, ...] = ()
    barred: tuple[str, ...] = ()


_OF_THE_WHOLE_RELEASE = ("sites", "endpoints", "disclosure")
LISTINGS = {
    "sites": Listing(
        "What differs at each biobank.",
        "ukb: {data: ukb.csv}",
        limits.SITES,
        reserved=("release", "private"),
        barred=("sites",),
    ),
    "endpoints": Listing(
        "What differs for each endpoint.",
        "t2d-ckd: {cohort: {dates: {diagnosis: t2d, event: ckd}}}",
        limits.ENDPOINTS,
        barred=_OF_THE_WHOLE_RELEASE,
    ),
    "sensitivity": Listing(
        "What differs in each sensitivity analysis. Every endpoint has them all.",
        "incident: {cohort: {prevalent: drop}}",
        limits.SENSITIVITY_ANALYSES,
        reserved=(MAIN,),
        barred=(*_OF_THE_WHOLE_RELEASE, "sensitivity"),
    ),
}


@dataclass(frozen=True)
class Overrides:
    """Keys as typed, with their place in the file."""

    location: Location
    keys: dict[str, Any]


def named(document: Document, key: str, above: list[Overrides]) -> dict[str, list[Overrides]]:
    """The entries of `sites`, `endpoints` or `sensitivity`, each with the overrides that apply to it in turn.

    An entry without a value changes nothing, unless it repeats an earlier one: then it removes that one.
    """
    listing, found = LISTINGS[key], dict[str, list[Overrides]]()
    for outer in above:
        entries, location = outer.keys.get(key) or {}, (*outer.location, key)
        if not isinstance(entries, dict) or not all(
            isinstance(keys, dict | None) for keys in entries.values()
        ):
            message = f"`{key}` must map each name to its keys, such as `{listing.example}`."
            raise document.error(document.lines.get(location), message)
        if len(entries) > listing.limit:
            message = f"`{key}` has {len(entries)} entries, and the limit is {listing.limit}."
            raise document.error(document.lines.get(location), message)
        if key in outer.keys and outer.keys[key] is None:
            found = {}
        for name, keys in entries.items():
            overrides = Overrides((*location, name), keys or {})
            _check(document, listing, overrides, [other for other in found if other != name])
            if keys is None and name in found:
                del found[name]
            else:
                found.setdefault(name, []).append(overrides)
    return found


def _check(document: Document, listing: Listing, overrides: Overrides, others: list[str]) -> None:
    *_, key, name = map(str, overrides.location)
    if not FOLDER_NAME.fullmatch(name) or name.casefold() in map(str.casefold, [*others, *listing.reserved]):
        raise document.error(
            document.lines.get(overrides.location),
            f"'{name}' under `{key}` cannot name a folder of its own. "
            "Use a distinct name of letters, digits, - and _.",
        )
    for barred in listing.barred:
        if barred in overrides.keys:
            raise document.error(
                document.lines.get((*overrides.location, barred)),
                f"`{barred}` cannot be set for one entry of `{key}`. Move it to the top level.",
            )


def merged(overrides: list[Overrides]) -> dict[str, Any]:
    """The keys of one analysis."""
    keys = reduce(lambda base, each: _overridden(base, each.keys, ()), overrides[1:], overrides[0].keys)
    return {key: value for key, value in keys.items() if key not in LISTINGS}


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
