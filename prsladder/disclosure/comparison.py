"""How the sets of persons that two analyses count stand to each other."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from prsladder.disclosure.disclosed import Disclosed
from prsladder.disclosure.fingerprints import FOLLOW_UP, nearest_combination, overlap, places_apart
from prsladder.disclosure.ledger import (
    COHORT,
    EVENTS,
    TOTALS,
    CountId,
    Outcome,
    Population,
    family_of,
)
from prsladder.disclosure.policy import Policy

MUCH_THE_SAME = (
    0.8  # an overlap that the persons of two biobanks do not reach, even if their ids are 1, 2, 3...
)
INPUT = ("input", "")


class ClosePair(NamedTuple):
    """The places of two sets in their lists, the gap between their sizes, and the persons that only one has."""

    first: int
    second: int
    gap: int
    distance: int


def overlap_of(own: Disclosed, other: Disclosed, outcome: Outcome) -> float:
    total = (COHORT, outcome)
    return (
        float(overlap(own.sets[total], other.sets[total])) if total in own.sets.keys() & other.sets else 0.0
    )


def same_biobank(own: Disclosed, other: Disclosed) -> bool:
    return not set(own.files).isdisjoint(other.files) or overlap_of(own, other, EVENTS) > MUCH_THE_SAME


def same_cohort(own: Disclosed, other: Disclosed) -> bool:
    """The same persons with the same follow-up. Of a release without fingerprints, only the totals can tell."""
    if FOLLOW_UP in own.values and FOLLOW_UP in other.values:
        return not places_apart(own.values[FOLLOW_UP], other.values[FOLLOW_UP])
    return all(total in own.counts and own.counts[total] == other.counts.get(total) for total in TOTALS)


def totals_are_near(total: CountId, own: Disclosed, other: Disclosed, policy: Policy) -> bool:
    if total not in own.counts or total not in other.counts:
        return False
    gap = abs(own.counts[total] - other.counts[total])
    if total in own.sets and total in other.sets and gap < policy.min_count:
        gap = int(places_apart(own.sets[total], other.sets[total]))
    return policy.is_small(gap)


def is_near(own: Disclosed, other: Disclosed, policy: Policy) -> bool:
    """Whether a few persons have come or gone, or have another outcome or another value of a variable."""
    changed = (
        places_apart(values, other.values[name])
        for name, values in own.values.items()
        if name in other.values
    )
    same_size = own.counts.get(TOTALS[0]) == other.counts.get(TOTALS[0])
    return any(totals_are_near(total, own, other, policy) for total in TOTALS) or (
        same_size and any(policy.is_small(int(persons)) for persons in changed)
    )


def given_away(total: CountId, own: Disclosed, others: Sequence[Disclosed], policy: Policy) -> int | None:
    """A number to stand in for a total that must not be shown, or None if it can be.

    It must not if, but for a few persons, it is a sum or difference of shown counts, as the women are of everyone
    and the men. Nor if it is one of shown and hidden counts, since it would then give the hidden ones.
    """
    if total not in own.sets:
        return None
    size = own.counts[total]

    def closest(also_hidden: bool) -> tuple[int, int] | None:
        sets = (
            (other.counts[count], fingerprint)
            for other in others
            for count, fingerprint in other.sets.items()
            if count[1] == total[1] and (count in other.shown or (also_hidden and count in other.hidden))
        )
        found = nearest_combination(own.sets[total], sets)
        return found if found and max(abs(found[0] - size), found[1]) < policy.min_count else None

    if found := closest(also_hidden=False):
        return found[0] if found[1] else None
    return size if any(other.hidden for other in others) and closest(also_hidden=True) else None


def close_pairs(
    first: tuple[np.ndarray, np.ndarray], second: tuple[np.ndarray, np.ndarray], policy: Policy
) -> Iterator[ClosePair]:
    """Of two lists of sets, the pairs that are under `min_count` persons apart."""
    order = np.argsort(second[0], kind="stable")
    low, high = (
        np.searchsorted(second[0][order], first[0] + side * (policy.min_count - 0.5)) for side in (-1, 1)
    )
    for place in np.flatnonzero((high > low) & (first[0] >= policy.min_count)).tolist():
        candidates = order[low[place] : high[place]]
        apart = places_apart(second[1][candidates], first[1][place])
        for other, distance in zip(
            candidates[apart < policy.min_count], apart[apart < policy.min_count], strict=True
        ):
            yield ClosePair(place, other, abs(first[0][place] - second[0][other]), distance)


def kept_hidden(own: Disclosed, others: Sequence[Disclosed], policy: Policy) -> set[CountId]:
    """The counts of the same persons, or nearly, as a count that was hidden elsewhere."""
    counts = [count for count in own.sets if count not in TOTALS]
    sets = own.sizes_and_fingerprints([{count: 1} for count in counts])
    return {counts[pair.first] for other in others for pair in close_pairs(sets, other.hidden_sets, policy)}


def inputs_alike(own: Disclosed, other: Disclosed, policy: Policy) -> Iterator[tuple[CountId, CountId]]:
    """Close counts of the same kind among the persons before the cohort, who have no fingerprints."""

    def kind(count: CountId) -> Population:
        return () if isinstance(count[0][2], int) else count[0][2:]  # the steps of the flow are named by size

    ours, theirs = (
        [c for c in counts if family_of(c[0]) == INPUT]
        for counts in (own.counts, sorted(other.shown, key=repr))
    )
    for count in ours:
        for earlier in theirs:
            close = abs(own.counts[count] - other.counts[earlier]) < policy.min_count
            if close and kind(count) == kind(earlier) and own.counts[count] >= policy.min_count:
                yield count, earlier
