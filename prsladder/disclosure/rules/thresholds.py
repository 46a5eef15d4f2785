"""What rests on the persons above a threshold of risk: accuracy, reclassification and net benefit."""

from collections import Counter
from dataclasses import replace
from itertools import accumulate

from prsladder import tables
from prsladder.disclosure.coarsen import clear_of
from prsladder.disclosure.context import DisclosureContext, ExactRow, RowRules
from prsladder.disclosure.ledger import PERSONS, CountId, minus
from prsladder.disclosure.rule import Rule, Rules, jointly
from prsladder.disclosure.rules.populations import Evaluated, evaluated
from prsladder.tables import Kind

MOVES = {Kind.MOVED_EVENTS: "n_events", Kind.MOVED_NONEVENTS: "n_nonevents"}


def split_by_risk(
    persons: Evaluated, model: str, n: int, n_events: int, n_censored: int, at_percentile: bool = False
) -> Rule:
    """The rule of an estimate from the outcomes of the `n` highest risks, and so also of the others."""
    context, total = persons.context, persons.counts
    above = (n, n_events, n - n_events - n_censored)
    whole = (total["n"], total["n_events"], persons.n_controls)
    below = [everyone - part for everyone, part in zip(whole, above, strict=True)]
    reveals: list[CountId] = []
    if persons.barely_censored:
        reveals = [persons.persons, persons.events()]
        if 0 < n < total["n"]:
            population = persons.highest(model, n)
            reveals.append(context.ledger.count(population, persons.event, n_events))
            if not at_percentile:  # at a percentile, the size follows from the total
                reveals.append(context.ledger.count(population, PERSONS, n))
    needs = [total["n_events"], *([n_events] if n else [])]
    return context.estimate(*needs, unless_small=[*above, *below], reveals=reveals, from_counts=bool(reveals))


def share_above(persons: Evaluated, model: str, n: int) -> Rule:
    reveals = [persons.persons]
    if 0 < n < persons.counts["n"]:
        reveals.append(persons.context.ledger.count(persons.highest(model, n), PERSONS, n))
    return persons.context.estimate(
        unless_small=[n, persons.counts["n"] - n], reveals=reveals, from_counts=True
    )


def _split(count_table: str, row: ExactRow, model: str, persons: Evaluated) -> Rule:
    name = (count_table, model, row["horizon"], row["threshold"])
    return persons.context.cached(name, lambda: _at_threshold(count_table, row, model, persons))


def _at_threshold(count_table: str, row: ExactRow, model: str, persons: Evaluated) -> Rule:
    ledger = persons.context.ledger
    above = persons.context.row(count_table, model=model, horizon=row["horizon"], threshold=row["threshold"])
    on_grid = row.get("on_grid", False)
    if on_grid and persons.barely_censored and not _has_room(persons, model, above):
        return Rule(is_estimate=True, supported=False, curve_point=True)
    rule = split_by_risk(persons, model, above["n_above"], above["n_events_above"], above["n_censored_above"])
    if not (on_grid or persons.barely_censored) and 0 < above["n_above"] < persons.counts["n"]:
        # Two sensitivities share their censoring weights, so a few events between them show through any censoring.
        weighted = persons.event._replace(clock="weighted")
        population = persons.highest(model, above["n_above"])
        ledger.count(persons.population, weighted, persons.counts["n_events"])
        rule = replace(rule, reveals=(ledger.count(population, weighted, above["n_events_above"]),))
    return replace(rule, curve_point=on_grid)


def _has_room(persons: Evaluated, model: str, above: ExactRow) -> bool:
    """Whether a point of the decision curve keeps clear of the ranking's other cuts, and of the points before it.

    Leaving out the points that do not costs less than hiding a count on either side of each.
    """
    context, policy = persons.context, persons.context.policy
    cuts = context.cached(("cuts", model, persons.counts["horizon"]), lambda: _other_cuts(persons, model))
    sizes = context.cached(("sizes", persons.ranking(model)), set[int])  # shared between horizons
    n, cut = above["n_above"], (above["n_above"], above["n_events_above"])
    if n not in sizes and not sizes.isdisjoint(range(n - policy.min_count + 1, n + policy.min_count)):
        return False
    if not clear_of(cut, cuts, policy):
        return False
    cuts.append(cut)
    sizes.add(n)
    return True


def _other_cuts(persons: Evaluated, model: str) -> list[tuple[int, int]]:
    """The persons and events above each cut that the other tables make, with both ends of the ranking."""
    context, total = persons.context, persons.counts
    match = {"model": model, "horizon": total["horizon"]}
    groups = context.rows(tables.CALIBRATION_GROUPS, **match)[::-1]
    cuts = list(zip(*(accumulate(group[n] for group in groups) for n in ("n", "n_events")), strict=True))
    cuts += [
        (at["n_above"], at["n_events_above"])
        for at in context.rows(tables.THRESHOLDS_THRESHOLD_COUNTS, **match)
    ]
    tails = context.rows(tables.PREDICTIVENESS_TAIL_COUNTS, **match)
    if all(tail["n_events"] >= context.policy.min_count for tail in tails):
        cuts += [
            (tail["n"], tail["n_events"])
            if tail["tail"] == "high"
            else (total["n"] - tail["n"], total["n_events"] - tail["n_events"])
            for tail in tails
        ]
    ends = [(0, 0), (total["n"], total["n_events"])]
    return [
        *ends,
        *(cut for cut in cuts if clear_of(cut, ends, context.policy)),
    ]  # the others are hidden anyway


def accuracy(row: ExactRow, context: DisclosureContext) -> Rules:
    persons = evaluated(row, context)
    match = {column: row[column] for column in ("model", "horizon", "threshold")}
    above = context.row(tables.THRESHOLDS_THRESHOLD_COUNTS, **match)
    return persons.count_rules | {
        Kind.CLASSIFICATION: _split(above.table, row, row["model"], persons),
        Kind.SHARE: share_above(persons, row["model"], above["n_above"]),
    }


def reclassification(row: ExactRow, context: DisclosureContext) -> Rules:
    """An index is the moves up less the moves down, and its error gives their sum."""
    persons = evaluated(row, context)
    moves = context.row(
        tables.THRESHOLDS_MOVE_COUNTS, full=row["full"], reduced=row["reduced"], horizon=row["horizon"]
    )
    full, reduced = (
        context.rows(tables.THRESHOLDS_THRESHOLD_COUNTS, model=row[side], horizon=row["horizon"])
        for side in ("full", "reduced")
    )
    rules = dict(persons.count_rules)
    for kind, moved in MOVES.items():
        up, down, total = moves[f"{moved}_up"], moves[f"{moved}_down"], persons.counts["n_events"]
        above = full[0]["n_events_above"]
        if kind == Kind.MOVED_NONEVENTS:
            total, above = persons.n_controls, full[0]["n_above"] - above - full[0]["n_censored_above"]
        rule = context.estimate(total, unless_small=[up, down])
        if persons.barely_censored:
            # With one threshold, the margins fill in the rest of the two-by-two table.
            stayed = [total - up - down, *([above - up, total - above - down] if len(full) == 1 else [])]
            rule = jointly(rule, context.estimate(unless_small=stayed))
        rules[kind] = jointly(rule, *(_summed(persons, above, kind) for above in (full, reduced)))
    return rules


def _summed(persons: Evaluated, thresholds: list[ExactRow], kind: Kind) -> Rule:
    """An index is also the change in sensitivity or specificity, summed over the thresholds.

    So it gives away the sum of a model's counts above them, but none of them alone.
    """
    context, total, model = persons.context, persons.counts, thresholds[0]["model"]
    if kind == Kind.MOVED_NONEVENTS and not persons.barely_censored:
        above = [at["n_above"] - at["n_events_above"] - at["n_censored_above"] for at in thresholds]
        return context.estimate(unless_small=[*above, *(persons.n_controls - n for n in above)])
    for at in thresholds:
        _split(at.table, at, model, persons)  # enters its counts
    inside = [at for at in thresholds if 0 < at["n_above"] < total["n"]]
    if not inside:
        return context.estimate()
    summed = (*persons.ranking(model), "thresholds", *(int(at["n_above"]) for at in inside))
    event = persons.event if persons.barely_censored else persons.event._replace(clock="weighted")
    reveals = [context.ledger.count(summed, event, sum(at["n_events_above"] for at in inside))]
    if kind == Kind.MOVED_NONEVENTS:
        reveals.append(context.ledger.count(summed, PERSONS, sum(at["n_above"] for at in inside)))
    context.ledger.difference(
        minus({summed: 1}, Counter(persons.highest(model, at["n_above"]) for at in inside))
    )
    if persons.barely_censored:
        reveals += [persons.persons, persons.events()]
    return context.estimate(reveals=reveals, from_counts=persons.barely_censored)


def net_benefit(row: ExactRow, context: DisclosureContext) -> Rules:
    persons = evaluated(row, context)
    models = [row[column] for column in ("model", "full", "reduced") if column in row]
    splits = [_split(tables.NET_BENEFIT_THRESHOLD_COUNTS, row, model, persons) for model in models]
    return persons.count_rules | {Kind.CLASSIFICATION: jointly(*splits) if len(splits) > 1 else splits[0]}


def smooth_net_benefit(row: ExactRow, context: DisclosureContext) -> Rules:
    """A mean over the smooth calibration curve. Of counts it gives only the events of all persons."""
    persons = evaluated(row, context)
    few = [n for n in (row["n_above"], persons.counts["n"] - row["n_above"]) if n]
    point = context.estimate(persons.counts["n_events"], unless_small=few, curve_point=True)
    return {Kind.ESTIMATE: persons.near_prevalence(point)}


def treat_all(row: ExactRow, context: DisclosureContext) -> Rules:
    persons = evaluated(row, context)
    return persons.count_rules | dict.fromkeys((Kind.RISK, Kind.CLASSIFICATION), persons.prevalence())


RULES: dict[str, RowRules] = {
    "accuracy": accuracy,
    "reclassification": reclassification,
    "net_benefit": net_benefit,
    "smooth_net_benefit": smooth_net_benefit,
    "treat_all": treat_all,
}
