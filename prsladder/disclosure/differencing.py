"""Protection against subtracting one analysis from another: of the same plan, of another site, or released earlier.

Each analysis gives way to those before it, in one of two ways.

- Their shown counts enter its ledger as known, and it hides whatever would give a small difference.
- Where that would hide too much, it rounds all its counts, since rounding only those that differ by a few would
  describe those few. So it is whenever its persons or its events are a few away from theirs. Then it is
  *approximate*: all its estimates are rounded too, and not only those that give counts away.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

from prsladder.disclosure.comparison import (
    MUCH_THE_SAME,
    close_pairs,
    given_away,
    inputs_alike,
    is_near,
    kept_hidden,
    overlap_of,
    same_biobank,
    same_cohort,
    totals_are_near,
)
from prsladder.disclosure.disclosed import Disclosed, Origin
from prsladder.disclosure.joint import JointLedger
from prsladder.disclosure.ledger import (
    COHORT,
    COMPETING,
    EVENTS,
    PERSONS,
    TOTALS,
    CountId,
    Ledger,
)
from prsladder.disclosure.policy import Policy
from prsladder.disclosure.protection import choose_hidden

MOST_HIDDEN = 0.1  # of the worth of an analysis's cells, for the sake of other analyses


def decide(
    own: Disclosed,
    ledger: Ledger,
    cost: Mapping[CountId, float],
    others: Sequence[Disclosed],
    policy: Policy,
    advance: Callable[[float], object],
) -> Disclosed:
    """Complete `own` with the counts that it shows, hides and rounds, given what the `others` have shown."""
    others = [other for other in others if other.origin != Origin.SITE or same_biobank(own, other)]
    if repeated := next((other for other in others if other.digest == own.digest), None):
        # To show again what was shown tells nothing new.
        chosen = ("shown", "hidden", "rounded", "approximate", "yielded_to")
        return replace(own, **{name: getattr(repeated, name) for name in chosen})

    near = [other for other in others if not other.approximate and is_near(own, other, policy)]
    stand_ins = {total: value for total in TOTALS if (value := given_away(total, own, others, policy))}
    if near or stand_ins:
        overlapping = [other for other in others if overlap_of(own, other, PERSONS) > 1 - MUCH_THE_SAME]
        hidden = choose_hidden(ledger, cost, policy, hidden=kept_hidden(own, others, policy), advance=advance)
        own = replace(
            own, hidden=hidden.counts, approximate=True, yielded_to=_origins(near or overlapping or others)
        )
        return _rounded(own, cost, near, stand_ins, policy)

    alone = choose_hidden(ledger, cost, policy, advance=advance)
    joint = JointLedger(own, ledger, cost, policy)
    related = [other for other in others if joint.take_in(other)]
    nothing_new = not alone.counts and joint.known.issuperset(cost)
    hidden = joint.choose_hidden() if related and not nothing_new else alone
    lost = hidden.counts.keys() - alone.counts.keys()
    own = replace(own, hidden=hidden.counts, yielded_to=_origins(related) if lost else ())
    shown = frozenset(cost.keys() - hidden.counts.keys())
    sizes = [own.counts[count] for count in shown | joint.known if count in own.counts]
    stand_ins = _stand_ins(own, [*sizes, *(size for _, size in joint.differences)], policy)
    if _too_costly(lost, cost):
        own = replace(own, hidden=choose_hidden(ledger, cost, policy, hidden=joint.hidden).counts)
        return _rounded(
            own, cost, related, stand_ins, policy, known=joint.known if joint.same_cohort else set()
        )
    return replace(
        own, shown=shown, rounded={total: policy.approximate.rounded(n) for total, n in stand_ins.items()}
    )


def _too_costly(lost: Collection[CountId], cost: Mapping[CountId, float]) -> bool:
    """Whether rounding would serve better than hiding these. The events of the cohort or of a level are needed."""
    needed = any(
        outcome.kind in (EVENTS.kind, COMPETING.kind)
        and (population == COHORT or (population[0] == "level" and not outcome.clock))
        and outcome.clock != "curve"
        for population, outcome in lost
    )
    return needed or sum(cost[count] for count in lost) > MOST_HIDDEN * sum(cost.values())


def _origins(others: Sequence[Disclosed]) -> tuple[Origin, ...]:
    return tuple(origin for origin in Origin if any(other.origin == origin for other in others))


def _rounded(
    own: Disclosed,
    cost: Mapping[CountId, float],
    others: Sequence[Disclosed],
    stand_ins: Mapping[CountId, int],
    policy: Policy,
    known: Collection[CountId] = (),
) -> Disclosed:
    """Round every count but the `known` ones. The number that is rounded is the one shown before, if there is one.

    If the new count were rounded instead, its crossing an edge between two round numbers would show the change.
    """
    numbers, counts = dict(own.counts), list(own.sets)
    sets = own.sizes_and_fingerprints([{count: 1} for count in counts])
    for other in reversed(others):
        if same_cohort(own, other) or not other.sets:
            numbers |= _nearest_by_name(own, other, policy)
        pairs = sorted(close_pairs(sets, other.known_sets, policy), key=lambda pair: -pair.distance)
        numbers |= {counts[pair.first]: int(other.known_sets[0][pair.second]) for pair in pairs}
        numbers |= {count: other.counts[earlier] for count, earlier in inputs_alike(own, other, policy)}
    numbers |= stand_ins
    persons = TOTALS[0]
    if persons not in stand_ins and not any(totals_are_near(persons, own, other, policy) for other in others):
        known = {*known, persons}
    shown = frozenset(count for count in cost if count in known and count not in own.hidden)
    rounded = {
        count: policy.approximate.rounded(numbers[count])
        for count in cost
        if count not in shown and (count not in own.hidden or _is_needed(count, own, policy))
    }
    return replace(own, shown=shown, rounded=rounded)


def _nearest_by_name(own: Disclosed, other: Disclosed, policy: Policy) -> dict[CountId, int]:
    """For each count, a close one that the other has shown of the same population and kind, as at another time."""
    shown = defaultdict(list)
    for population, outcome in other.shown:
        shown[population, outcome.kind].append(other.counts[population, outcome])
    nearest = {
        count: min((abs(n - size), n) for n in shown[count[0], count[1].kind])
        for count, size in own.counts.items()
        if (count[0], count[1].kind) in shown and size
    }
    return {count: n for count, (gap, n) in nearest.items() if gap < policy.min_count}


def _is_needed(count: CountId, own: Disclosed, policy: Policy) -> bool:
    """Every paper needs its numbers of persons and events, so they are rounded where other counts are hidden."""
    return count in TOTALS and own.counts[count] >= policy.min_count


def _stand_ins(own: Disclosed, known_sizes: Sequence[int], policy: Policy) -> dict[CountId, int]:
    """For a hidden total, the known count that it is too close to. Rounded, that says no more than it did before."""
    return {
        total: max(
            (n for n in known_sizes if abs(n - own.counts[total]) < policy.min_count),
            default=own.counts[total],
        )
        for total in own.hidden
        if _is_needed(total, own, policy)
    }
