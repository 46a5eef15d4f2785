"""What rests on the persons above a threshold of risk: accuracy, reclassification and net benefit."""

from dataclasses import replace

from prsladder.disclosure.declared.assessment import row_keys, topic_tables
from prsladder.disclosure.declared.sets import Evaluated, evaluated
from prsladder.disclosure.ledger import PERSONS, Key, Who
from prsladder.disclosure.rules import Declaration, Desk, Row, Rule, Rules, jointly, with_interval

MOVES = {"nri_events": "n_events", "nri_nonevents": "n_nonevents"}


def _top_of_risk(persons: Evaluated, model: str, n: int) -> Who:
    """Enter the `n` persons with the highest risk in their ranking, beside the model's risk groups."""
    who = (*persons.ranking(model), "top", n)
    persons.desk.ledger.top(persons.who, who[:2], {who: 1}, n)
    return who


def split_by_risk(
    persons: Evaluated, model: str, n: int, n_events: int, n_censored: int, at_percentile: bool = False
) -> Rule:
    """The rule of an estimate from the outcomes of the `n` highest risks, and so also of the others."""
    desk, total = persons.desk, persons.counts
    above = (n, n_events, n - n_events - n_censored)
    whole = (total["n"], total["n_events"], total["n"] - total["n_events"] - total["n_censored"])
    below = [everyone - part for everyone, part in zip(whole, above, strict=True)]
    reveals: list[Key] = []
    if persons.barely_censored:
        reveals = [persons.persons, persons.events()]
        if 0 < n < total["n"]:
            who = _top_of_risk(persons, model, n)
            reveals.append(desk.ledger.count(who, persons.event, n_events))
            if not at_percentile:  # where the size is only a share of the whole
                reveals.append(desk.ledger.count(who, PERSONS, n))
    needs = [total["n_events"], *([n_events] if n else [])]
    return desk.estimate(*needs, unless_small=[*above, *below], reveals=reveals, exact=bool(reveals))


def share_above(persons: Evaluated, model: str, n: int) -> Rule:
    reveals = [persons.persons]
    if 0 < n < persons.counts["n"]:
        reveals.append(persons.desk.ledger.count(_top_of_risk(persons, model, n), PERSONS, n))
    return persons.desk.estimate(unless_small=[n, persons.counts["n"] - n], reveals=reveals, exact=True)


def _split(topic: str, row: Row, model: str, persons: Evaluated) -> Rule:
    name = (topic, model, row["horizon"], row["threshold"])
    return persons.desk.once(name, lambda: _at_threshold(topic, row, model, persons))


def _at_threshold(topic: str, row: Row, model: str, persons: Evaluated) -> Rule:
    match = {"model": model, "horizon": row["horizon"], "threshold": row["threshold"]}
    above = persons.desk.row(f"{topic}_threshold_counts", **match)
    rule = split_by_risk(persons, model, above["n_above"], above["n_events_above"], above["n_censored_above"])
    on_grid = row.get("on_grid", False)
    if not (on_grid or persons.barely_censored) and 0 < above["n_above"] < persons.counts["n"]:
        # Two sensitivities share their censoring weights, so a few events between them show through any censoring.
        weighted, who = (
            persons.event._replace(clock="weighted"),
            _top_of_risk(persons, model, above["n_above"]),
        )
        persons.desk.ledger.count(persons.who, weighted, persons.counts["n_events"])
        rule = replace(rule, reveals=(persons.desk.ledger.count(who, weighted, above["n_events_above"]),))
    return replace(rule, optional=on_grid)


def accuracy(row: Row, desk: Desk) -> Rules:
    persons = evaluated(row, desk)
    match = {column: row[column] for column in ("model", "horizon", "threshold")}
    n_above = desk.row("thresholds_threshold_counts", **match)["n_above"]
    split = _split("thresholds", row, row["model"], persons)
    return {
        **row_keys(persons),
        **with_interval(share_above(persons, row["model"], n_above), "above"),
        **with_interval(split, "sensitivity", "false_positive_rate", "ppv", "npv"),
    }


def reclassification(row: Row, desk: Desk) -> Rules:
    """An index is the moves up less the moves down, and its error gives their sum."""
    persons = evaluated(row, desk)
    moves = desk.row(
        "thresholds_move_counts", full=row["full"], reduced=row["reduced"], horizon=row["horizon"]
    )
    full, reduced = (
        desk.rows("thresholds_threshold_counts", model=row[side], horizon=row["horizon"])
        for side in ("full", "reduced")
    )
    # The index is also the change in sensitivity or specificity, summed over the thresholds.
    margins = [_split("thresholds", at, at["model"], persons) for at in (*full, *reduced)]
    rules = row_keys(persons)
    for measure, kind in MOVES.items():
        up, down, total = moves[f"{kind}_up"], moves[f"{kind}_down"], persons.counts["n_events"]
        above = full[0]["n_events_above"]
        if kind == "n_nonevents":
            total = persons.counts["n"] - total - persons.counts["n_censored"]
            above = full[0]["n_above"] - above - full[0]["n_censored_above"]
        rule = desk.estimate(total, unless_small=[up, down])
        if persons.barely_censored:
            # With one threshold, the margins fill in the rest of the two-by-two table.
            stayed = [total - up - down, *([above - up, total - above - down] if len(full) == 1 else [])]
            rule = jointly(rule, desk.estimate(unless_small=stayed))
        rules |= with_interval(jointly(rule, *margins), measure)
    return rules


def net_benefit(row: Row, desk: Desk) -> Rules:
    persons = evaluated(row, desk)
    models = [row[column] for column in ("model", "full", "reduced") if column in row]
    rule = jointly(*(_split("net_benefit", row, model, persons) for model in models))
    return row_keys(persons) | with_interval(
        rule, "net_benefit", "standardized_net_benefit", "delta_net_benefit"
    )


def treat_all(row: Row, desk: Desk) -> Rules:
    persons = evaluated(row, desk)
    columns = ("prevalence", "net_benefit", "standardized_net_benefit")
    return row_keys(persons) | with_interval(persons.prevalence(), *columns)


TABLES: dict[str, Declaration] = {
    **topic_tables("thresholds", accuracy, reclassification),
    **topic_tables("net_benefit", net_benefit, net_benefit),
    "net_benefit_treat_all": treat_all,
}
