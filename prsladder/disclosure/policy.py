"""What a data custodian allows out: the smallest count, rounding, zeros and file types."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import PurePath
from typing import Any

from prsladder.arguments import choice, listed, mapping, whole
from prsladder.errors import InputError


@dataclass(frozen=True)
class Policy:
    """The output rules of one custodian. `min_count` is the smallest count that is shown."""

    name: str = "default"
    label: str = "prsladder default"
    min_count: int = 10
    round_to: int = 1
    zeros: str = "show"
    file_types: tuple[str, ...] | None = None
    source: str = ""
    max_rows: int | None = None  # of a file in a packet

    @property
    def enabled(self) -> bool:
        return self.name != "off"

    @property
    def stamp(self) -> str:
        return "" if self.enabled else "Disclosure control is off: not for release"

    def is_small(self, count: float) -> bool:
        return 0 < count < self.min_count

    def bars(self, count: float) -> bool:
        return self.is_small(count) or (count == 0 and self.zeros == "hide")

    def rounded(self, count: int) -> int:
        """The nearest multiple of `round_to`, halves up, but never one that looks like a small count."""
        steps = max((2 * count + self.round_to) // (2 * self.round_to), -(-self.min_count // self.round_to))
        return steps * self.round_to if count else 0

    @property
    def approximate(self) -> "Policy":
        """The rounding of counts that may be subtracted from others: as wide as a small count, and visibly round."""
        step = math.lcm(5, self.round_to)
        return replace(self, round_to=step * math.ceil(self.min_count / step))

    def allows(self, path: str | PurePath) -> bool:
        return self.file_types is None or PurePath(path).suffix.lstrip(".").lower() in self.file_types

    def describe(self) -> str:
        if not self.enabled:
            return "Disclosure control was turned off: no count was hidden or rounded."
        low, high = int(self.zeros == "show"), self.min_count - 1
        sentences = []
        if low <= high:
            counts = f"Counts of {low} to {high}" if low < high else f"Counts of {low}"
            sentences.append(f"{counts} are hidden, as are values from which they could be worked out.")
        if self.round_to > 1:
            sentences.append(f"Counts are rounded to the nearest {self.round_to}.")
        return " ".join(sentences) or "No count is hidden."

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"file_types": None if self.file_types is None else list(self.file_types)}


OFF = Policy("off", "No disclosure control", min_count=1)

PRESETS = {
    policy.name: policy
    for policy in (
        Policy(),
        Policy(
            "all-of-us",
            "All of Us",
            21,
            source="Data and Statistics Dissemination Policy, "
            "researchallofus.org/faq/data-and-statistics-dissemination-policy",
        ),
        Policy(
            "uk-biobank",
            "UK Biobank",
            5,
            source="UK Biobank Community, community.ukbiobank.ac.uk, "
            "articles 24842058268061 and 31972311370013",
        ),
        Policy(
            "finngen",
            "FinnGen",
            5,
            source="Sandbox download requests - rules and examples for minimum N, docs.finngen.fi",
        ),
        Policy(
            "genomics-england",
            "Genomics England",
            5,
            source="Airlock rules, re-docs.genomicsengland.co.uk/airlock_rules",
        ),
        Policy("cms", "CMS", 11, source="CMS cell size suppression policy, resdac.org/node/1506"),
        Policy(
            "opensafely",
            "OpenSAFELY",
            8,
            round_to=5,
            file_types=("csv", "png", "jpeg", "svg", "txt", "json"),
            source="OpenSAFELY documentation, github.com/opensafely/documentation, docs/outputs",
            max_rows=5000,
        ),
    )
}

KEYS = ["preset", "min_count", "round_to", "zeros", "file_types", "max_rows", "earlier"]
# Without these a release folder could not hold its own results, manifest and audit note.
NEEDED_TYPES = ("csv", "json", "txt")


def resolve_policy(value: Any = None) -> Policy:
    """The policy that `disclosure` names: None, a preset, "off", or a dict that changes a preset."""
    if isinstance(value, Policy):
        return value
    if value is None:
        return PRESETS["default"]
    if isinstance(value, Mapping):
        return _own_policy(value)
    name = choice("disclosure", _spelled(value), [*PRESETS, "off"])
    return PRESETS.get(name, OFF)


def policy_from_dict(stored: Mapping[str, Any]) -> Policy:
    types = stored.get("file_types")
    return Policy(**{**stored, "file_types": None if types is None else tuple(types)})


def _spelled(name: Any) -> Any:
    return name.strip().lower().replace(" ", "-").replace("_", "-") if isinstance(name, str) else name


def _own_policy(value: Mapping[str, Any]) -> Policy:
    given = mapping("disclosure", value, KEYS)
    preset = PRESETS[choice("disclosure.preset", _spelled(given.get("preset", "default")), PRESETS)]
    max_rows = given.get("max_rows", preset.max_rows)
    policy = replace(
        preset,
        max_rows=None if max_rows is None else whole("disclosure.max_rows", max_rows, low=10),
        min_count=whole("disclosure.min_count", given.get("min_count", preset.min_count), low=2),
        round_to=whole("disclosure.round_to", given.get("round_to", preset.round_to)),
        zeros=choice("disclosure.zeros", given.get("zeros", preset.zeros), ["show", "hide"]),
        file_types=_file_types(given.get("file_types", preset.file_types)),
    )
    if policy == preset:
        return preset
    label = "Own policy" if preset.name == "default" else f"{preset.label}, changed by the analyst"
    return replace(policy, name="custom", label=label)


def _file_types(value: Any) -> tuple[str, ...] | None:
    if value is None:
        return None
    types = tuple(str(name).lstrip(".").lower() for name in listed(value))
    if not set(NEEDED_TYPES) <= set(types):
        raise InputError(
            "`disclosure.file_types` must include csv, json and txt, "
            "which hold the results, the manifest and the audit note."
        )
    return types
