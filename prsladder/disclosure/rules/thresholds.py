"""What rests on the persons above a threshold of risk: accuracy, reclassification and net benefit."""

from dataclasses import replace

from prsladder import tables
from prsladder.disclosure.context import DisclosureContext, ExactRow, RowRules
from prsladder.disclosure.ledger import PERSONS, CountId, Population
from prsladder.disclosure.rule import Rule, Rules, jointly
from prsladder.disclosure.rules.populations import Evaluated, evaluated
from prsladder.tables import Kind

MOVES = {Kind.MOVED_EVENTS: "n_events", Kind.MOVED_NONEVENTS: "n_nonevents"}


def _highest_risks(persons: Evaluated, model: str, n: int) -> Population:
    """Enter the `n` persons with the highest risk in their ranking, beside the model's risk groups."""
    ranking = persons.ranking(model)
    population = (*ranking, "top", n)
    persons.context.ledger.top(persons.population, ranking, {population: 1}, n)
    return population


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
            population = _highest_risks(persons, model, n)
            reveals.append(context.ledger.count(population, persons.event, n_events))
            if not at_percentile:  # at a percentile, the size follows from the total
                reveals.append(context.ledger.count(population, PERSONS, n))
    needs = [total["n_events"], *([n_events] if n else [])]
    return context.estimate(*needs, unless_small=[*above, *below], reveals=reveals, from_counts=bool(reveals))


def share_above(persons: Evaluated, model: str, n: int) -> Rule:
    reveals = [persons.persons]
    if 0 < n < persons.counts["n"]:
        reveals.append(persons.context.ledger.count(_highest_risks(persons, model, n), PERSONS, n))
    return persons.context.estimate(
        unless_small=[n, persons.counts["n"] - n], reveals=reveals, from_counts=True
    )


def _split(count_table: str, row: ExactRow, model: str, persons: Evaluated) -> Rule:
    name = (count_table, model, row["horizon"], row["threshold"])
    return persons.context.cached(name, lambda: _at_threshold(count_table, row, model, persons))


def _at_threshold(count_table: str, row: ExactRow, model: str, persons: Evaluated) -> Rule:
    ledger = persons.context.ledger
    above = persons.context.row(count_table, model=model, horizon=row["horizon"], threshold=row["threshold"])
    rule = split_by_risk(persons, model, above["n_above"], above["n_events_above"], above["n_censored_above"])
    on_grid = row.get("on_grid", False)
    if not (on_grid or persons.barely_censored) and 0 < above["n_above"] < persons.counts["n"]:
        # Two sensitivities share their censoring weights, so a few events between them show through any censoring.
        weighted = persons.event._replace(clock="weighted")
        population = _highest_risks(persons, model, above["n_above"])
        ledger.count(persons.population, weighted, persons.counts["n_events"])
        rule = replace(rule, reveals=(ledger.count(population, weighted, above["n_events_above"]),))
    return replace(rule, curve_point=on_grid)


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
    # The index is also the change in sensitivity or specificity, summed over the thresholds.
    margins = [_split(at.table, at, at["model"], persons) for at in (*full, *reduced)]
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
        rules[kind] = jointly(rule, *margins)
    return rules


def net_benefit(row: ExactRow, context: DisclosureContext) -> Rules:
    persons = evaluated(row, context)
    models = [row[column] for column in ("model", "full", "reduced") if column in row]
    splits = [_split(tables.NET_BENEFIT_THRESHOLD_COUNTS, row, model, persons) for model in models]
    return persons.count_rules | {Kind.CLASSIFICATION: jointly(*splits)}


def treat_all(row: ExactRow, context: DisclosureContext) -> Rules:
    persons = evaluated(row, context)
    return persons.count_rules | dict.fromkeys((Kind.RISK, Kind.CLASSIFICATION), persons.prevalence())


RULES: dict[str, RowRules] = {
    "accuracy": accuracy,
    "reclassification": reclassification,
    "net_benefit": net_benefit,
    "treat_all": treat_all,
}
