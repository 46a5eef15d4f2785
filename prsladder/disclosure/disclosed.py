"""What one analysis of a release has shown, as the gate must remember it. It stays in the biobank."""

import base64
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from prsladder.disclosure.fingerprints import PLACES
from prsladder.disclosure.ledger import CountId, CountSum, Outcome, Population, Relation

FORMAT_VERSION = 1


class Origin(StrEnum):
    """Where another analysis stands, as words for a sentence."""

    PLAN = "another analysis of this plan"
    HISTORY = "an earlier release of this output folder"
    NAMED = "a release that `disclosure.earlier` names"
    SITE = "the release of another site with the same persons"


@dataclass(frozen=True, eq=False)
class Disclosed:
    digest: str  # of all that the choice of hidden counts depends on
    counts: dict[CountId, int]  # the true values
    shown: frozenset[CountId]  # exactly
    hidden: dict[CountId, CountSum] = field(
        default_factory=dict
    )  # each with the small count that it protects
    rounded: dict[CountId, int] = field(default_factory=dict)  # the numbers that stood in for the true ones
    approximate: bool = False  # its estimates were coarse too
    yielded_to: tuple[Origin, ...] = ()  # those that made it hide or round more than it would have alone
    relations: dict[Relation, tuple[Population, ...]] = field(default_factory=dict)
    sets: dict[CountId, np.ndarray] = field(default_factory=dict)  # fingerprints
    sums: list[CountSum] = field(default_factory=list)  # the counts and derived counts that have one
    values: dict[str, np.ndarray] = field(default_factory=dict)  # the fingerprints of variables
    files: tuple[str, ...] = ()
    origin: Origin = Origin.PLAN

    def sizes_and_fingerprints(self, sums: list[CountSum]) -> tuple[np.ndarray, np.ndarray]:
        """Of derived counts, with signs such that no size is negative."""
        sizes = np.array(
            [sum(weight * self.counts[count] for count, weight in terms.items()) for terms in sums]
        )
        prints = [sum(int(weight) * self.sets[count] for count, weight in terms.items()) for terms in sums]
        signs = np.sign(sizes).astype(np.int32)[:, None]
        return np.abs(sizes), np.array(prints, np.int32).reshape(-1, PLACES) * signs

    @cached_property
    def known_sets(self) -> tuple[np.ndarray, np.ndarray]:
        """Those whose sizes a reader can work out."""
        return self.sizes_and_fingerprints([terms for terms in self.sums if self.shown.issuperset(terms)])

    @cached_property
    def hidden_sets(self) -> tuple[np.ndarray, np.ndarray]:
        return self.sizes_and_fingerprints([{count: 1} for count in self.hidden if count in self.sets])

    def to_json(self) -> dict[str, Any]:
        """A count is named once, and then by its place in that list."""
        place = {count: index for index, count in enumerate(self.counts)}

        def placed(terms: CountSum) -> list[tuple[int, float]]:
            return [(place[count], weight) for count, weight in terms.items() if count in place]

        return {
            "format_version": FORMAT_VERSION,
            "digest": self.digest,
            "counts": list(self.counts.items()),
            "shown": sorted(place[count] for count in self.shown),
            "hidden": [(place[count], placed(terms)) for count, terms in self.hidden.items()],
            "rounded": [(place[count], value) for count, value in self.rounded.items()],
            "approximate": self.approximate,
            "yielded_to": [origin.name for origin in self.yielded_to],
            "relations": list(self.relations.items()),
            "sets": [(place[count], _text(fingerprint)) for count, fingerprint in self.sets.items()],
            "sums": list(map(placed, self.sums)),
            "values": {name: _text(fingerprint) for name, fingerprint in self.values.items()},
            "files": self.files,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any], origin: Origin) -> "Disclosed":
        if stored["format_version"] != FORMAT_VERSION:
            raise ValueError("a later prsladder wrote it")
        counts = {
            (population, Outcome(*outcome)): n for (population, outcome), n in _tuples(stored["counts"])
        }
        named = list(counts)

        def terms(placed: list[tuple[int, float]]) -> CountSum:
            return {named[index]: weight for index, weight in placed}

        return cls(
            digest=stored["digest"],
            counts=counts,
            shown=frozenset(named[index] for index in stored["shown"]),
            hidden={named[index]: terms(placed) for index, placed in stored["hidden"]},
            rounded={named[index]: value for index, value in stored["rounded"]},
            approximate=stored["approximate"],
            yielded_to=tuple(Origin[name] for name in stored["yielded_to"]),
            relations=dict(_tuples(stored["relations"])),
            sets={named[index]: _fingerprint(text) for index, text in stored["sets"]},
            sums=list(map(terms, stored["sums"])),
            values={name: _fingerprint(text) for name, text in stored["values"].items()},
            files=tuple(stored["files"]),
            origin=origin,
        )


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def _text(fingerprint: np.ndarray) -> str:
    return base64.b64encode(fingerprint.astype("<i4").tobytes()).decode()


def _fingerprint(text: str) -> np.ndarray:
    return np.frombuffer(base64.b64decode(text), "<i4").reshape(PLACES)
