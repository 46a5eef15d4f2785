"""Fingerprints of sets of persons, which show whether two sets differ by only a few of them.

A hash of the id gives each person one of 256 places and a number. A set's fingerprint is the sum of its persons'
numbers in each place. So two sets that differ by three persons differ in at most three places, and the fingerprint
of a sum or difference of sets is the sum or difference of theirs. It takes 1 kB and holds no id.
"""

import hashlib
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import linalg

from prsladder.cohort.build import Cohort
from prsladder.disclosure.ledger import AT_RISK, CLOCKS_SINCE_ENTRY, COHORT, PERSONS, CountId, Outcome
from prsladder.survival.times import TOLERANCE

PLACES = 256
MOST_TERMS = 100  # of a combination; well under PLACES, or some combination would match any set
FOLLOW_UP, MODEL = "(follow-up)", "(model) "
STATES = {"censored": 0, "event": 1, "competing": 2}


@dataclass(frozen=True)
class AnalysedPersons:
    """The persons behind an analysis. `variables` has those that its tables describe, with levels as categoricals.

    `files` names the data files, and `models` has any text that changes with each model's ranking of the persons.
    """

    cohort: Cohort
    variables: Mapping[str, pd.Series] = field(default_factory=dict)
    files: tuple[str, ...] = ()
    models: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def values(self) -> dict[str, np.ndarray]:
        """The fingerprint of each variable, and of follow-up: a person whose value changes, changes one place."""
        start, stop = self.cohort.intervals
        follow_up = pd.util.hash_array(_hashed(pd.Series(start)) + self.cohort.state) + _hashed(
            pd.Series(stop)
        )
        hashes = {FOLLOW_UP: follow_up} | {name: _hashed(values) for name, values in self.variables.items()}
        return {
            name: np.bincount(self._places, _numbers(pd.util.hash_array(self._ids + hashed)), PLACES).astype(
                np.int32
            )
            for name, hashed in hashes.items()
        }

    @cached_property
    def digests(self) -> dict[str, str]:
        contents = {name: values.tobytes() for name, values in self.values.items()}
        contents |= {MODEL + name: text.encode() for name, text in self.models.items()}
        return {name: hashlib.sha256(content).hexdigest()[:12] for name, content in contents.items()}

    def sets(self, counts: Mapping[CountId, int]) -> dict[CountId, np.ndarray]:
        """The fingerprint of each count of the whole cohort or of one level.

        Groups by rank are left out: their cuts move with the cohort, so those of two cohorts are not nested.
        """
        found: dict[CountId, np.ndarray] = {}
        by_level: dict[tuple[str | None, Outcome], tuple[np.ndarray, np.ndarray]] = {}
        name: str | None
        for (population, outcome), value in counts.items():
            match population:
                case "level", (str(variable), _), label if self._has_level(variable, label):
                    name, level = (
                        variable,
                        self.variables[variable].cat.categories.get_indexer(pd.Index([label]))[0],
                    )
                case _ if population == COHORT:
                    name, level = None, 0
                case _:
                    continue
            if (name, outcome) not in by_level:
                by_level[name, outcome] = self._by_level(name, outcome)
            sizes, fingerprints = by_level[name, outcome]
            if sizes[level] == value:  # else the table counts only some of them, such as the incident persons
                found[population, outcome] = fingerprints[level]
        return found

    @cached_property
    def _ids(self) -> np.ndarray:
        ids = self.cohort.data["id"]
        text = ids.astype(str) if pd.api.types.is_numeric_dtype(ids) else ids
        return pd.util.hash_array(text.to_numpy(object), categorize=False)

    @cached_property
    def _places(self) -> np.ndarray:
        return (self._ids % PLACES).astype(np.intp)

    @cached_property
    def _follow_up(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        start, stop = self.cohort.intervals
        return start, stop, self.cohort.state

    def _has_level(self, variable: str, label: object) -> bool:
        values = self.variables.get(variable)
        return values is not None and values.dtype == "category" and label in values.cat.categories

    def _by_level(self, variable: str | None, outcome: Outcome) -> tuple[np.ndarray, np.ndarray]:
        inside, n_levels = np.flatnonzero(self._has(outcome)), 1
        levels = np.zeros(len(inside), np.intp)
        if variable is not None:
            values = self.variables[variable].cat
            n_levels = len(values.categories) + 1  # the last is for a missing value
            levels = values.codes.to_numpy()[inside].astype(np.intp) % n_levels
        sums = np.bincount(
            levels * PLACES + self._places[inside], _numbers(self._ids[inside]), n_levels * PLACES
        )
        return np.bincount(levels, minlength=n_levels), sums.reshape(-1, PLACES).astype(np.int32)

    def _has(self, outcome: Outcome) -> np.ndarray:
        start, stop, state = self._follow_up
        if outcome == PERSONS:
            return np.ones(len(state), bool)
        if outcome.clock in CLOCKS_SINCE_ENTRY:
            start, stop = np.zeros(len(stop)), stop - start
        gone = has_left(stop, state, outcome.time)
        if outcome.kind == AT_RISK:
            return ~gone & (start < outcome.time - TOLERANCE)
        return gone & (state == STATES[outcome.kind])


def has_left(stop: np.ndarray, state: np.ndarray, time: float) -> np.ndarray:
    """Who is no longer at risk at `time`. An event at that very time has happened, and a censoring has not."""
    return np.where(state > 0, stop <= time + TOLERANCE, stop < time - TOLERANCE)


def places_apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """At most the number of persons in one set and not in the other, and nearly always that number if it is small."""
    return np.count_nonzero(first != second, axis=-1)


def overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """About the persons in both sets, over the geometric mean of their sizes."""
    first, second = first.astype(float), second.astype(float)
    return first @ second / np.maximum(np.linalg.norm(first, axis=-1) * np.linalg.norm(second), 1)


def nearest_combination(target: np.ndarray, sets: Iterable[tuple[int, np.ndarray]]) -> tuple[int, int] | None:
    """The sum and difference of `sets`, each a size and a fingerprint, that is closest to the target.

    Returns its size and the places in which it differs from the target, or None if no set is of use.
    """
    distinct = list(
        {fingerprint.tobytes(): (size, fingerprint) for size, fingerprint in sets if size}.values()
    )
    if not distinct:
        return None
    sizes, fingerprints = map(np.array, zip(*distinct, strict=True))
    closest = np.argsort(-overlap(fingerprints, target), kind="stable")[:MOST_TERMS]
    basis, triangle, order = linalg.qr(fingerprints[closest].T.astype(float), mode="economic", pivoting=True)
    rank = int((np.abs(np.diag(triangle)) > 1).sum())
    weights = np.round(linalg.solve_triangular(triangle[:rank, :rank], basis[:, :rank].T @ target))
    if not weights.any():
        return None
    used = closest[order[:rank]]
    return int(weights @ sizes[used]), int(places_apart(weights @ fingerprints[used], target))


def _numbers(hashes: np.ndarray) -> np.ndarray:
    """Of either sign and of like size, so that the sums of unrelated sets are uncorrelated."""
    size = 2**14 + (hashes >> 16) % 2**14
    return np.where(hashes >> 63, -1.0, 1.0) * size


def _hashed(values: pd.Series) -> np.ndarray:
    if values.dtype == "category":
        return pd.util.hash_pandas_object(values, index=False).to_numpy()
    # A raw score is worked back from the standardized one, so its last digits vary. An irrational step keeps
    # typed decimals off the edges between steps.
    numbers = values.to_numpy(float, na_value=np.nan)
    step = 10.0 ** math.floor(math.log10(np.nanstd(numbers) or 1) + 0.1) * 1e-6 * math.pi
    return pd.util.hash_array(np.round(numbers / step) + 0.0)
