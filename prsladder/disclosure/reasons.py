"""For the output checker's eyes only: the exact counts behind each table, and why each hidden cell is hidden."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from prsladder.disclosure.ledger import CLOCKS_SINCE_ENTRY, CountId, CountSum, Outcome, Population
from prsladder.disclosure.rule import Rule
from prsladder.disclosure.ruled import RuledTable
from prsladder.disclosure.writer import Writer

OUTCOMES = {
    "persons": "persons",
    "event": "events",
    "competing": "competing events",
    "censored": "censored",
    "at_risk": "at risk",
}


def counts_behind(ruled: Sequence[RuledTable], writer: Writer) -> pd.DataFrame:
    """Per table, each count that it shows or gives away, and the fewest persons or events behind a shown estimate."""
    disclosed, lines = writer.disclosed, []
    for each in ruled:
        rules = {id(rule): rule for group in each.groups for rule in group.rules}.values()
        for count in dict.fromkeys(count for rule in rules for count in rule.reveals):
            if count in disclosed.rounded:
                status = f"shown as {disclosed.rounded[count]}"
            else:
                status = "shown" if count in disclosed.shown else "hidden"
            lines.append((each.table, count_in_words(count), disclosed.counts[count], status))
        fewest = min((rule.basis for rule in rules if writer.allows(rule)), default=math.inf)
        if fewest < math.inf:
            lines.append(
                (each.table, "the fewest persons or events behind a shown estimate", int(fewest), "not shown")
            )
    return pd.DataFrame(lines, columns=["table", "count", "exact", "status"]).astype({"table": str})


def hidden_cells(ruled: Sequence[RuledTable], writer: Writer) -> pd.DataFrame:
    """A line for the cells of one row that are hidden for one reason."""
    lines = [line for each in ruled for line in _of_table(each, writer)]
    return pd.DataFrame(lines, columns=["table", "row", "columns", "reason"])


def _of_table(ruled: RuledTable, writer: Writer) -> Iterator[tuple[str, ...]]:
    reasons: dict[int, str] = {}
    found = []
    for group in ruled.groups:
        columns = ";".join(group.columns)
        for place, rule in enumerate(group.rules):
            if id(rule) not in reasons:
                reasons[id(rule)] = "" if writer.allows(rule) else _reason(rule, writer)
            if reasons[id(rule)]:
                found.append((place, columns, reasons[id(rule)]))
    for place, columns, reason in sorted(found, key=lambda line: line[0]):
        row = ruled.rows[place]
        keys = (f"{key}={_text(row[key])}" for key in ruled.table.keys if pd.notna(row.get(key)))
        yield str(ruled.table), ", ".join(keys), columns, reason


def _reason(rule: Rule, writer: Writer) -> str:
    disclosed, policy = writer.disclosed, writer.policy
    if not rule.supported:
        if rule.basis < policy.min_count:
            return f"It rests on {rule.basis:.3g} persons or events, and needs {policy.min_count}."
        return f"It would single out fewer than {policy.min_count} persons, alone or beside a neighbouring value."
    count = next(count for count in rule.reveals if count in disclosed.hidden)
    value, protected = disclosed.counts[count], disclosed.hidden[count]
    what = (
        f"The count is {value}"
        if rule.count
        else f"It would give [{count_in_words(count)}], which is {value}"
    )
    if value < policy.min_count:
        return f"{what}, under {policy.min_count}."
    if protected:
        size = abs(sum(weight * disclosed.counts[term] for term, weight in protected.items()))
        return f"{what}. It is hidden to protect {_sum_in_words(protected)} = {size:.0f}."
    others = "".join(f", here or in {origin}" for origin in disclosed.yielded_to[:1])
    return f"{what}. It is hidden to protect small differences between counts{others}."


def _sum_in_words(terms: CountSum) -> str:
    signed = sorted(terms.items(), key=lambda term: -term[1])
    text = " ".join(f"{'+' if weight > 0 else '-'} [{count_in_words(count)}]" for count, weight in signed)
    return text.removeprefix("+ ")


def count_in_words(count: CountId) -> str:
    return f"{_population(count[0])}: {_outcome(count[1])}"


def _outcome(outcome: Outcome) -> str:
    if outcome.time == math.inf:
        return OUTCOMES[outcome.kind]
    origin = "entry" if outcome.clock in CLOCKS_SINCE_ENTRY else "diagnosis"
    return f"{OUTCOMES[outcome.kind]} {'at' if outcome.kind == 'at_risk' else 'by'} {outcome.time:g} after {origin}"


def _population(population: Population) -> str:
    match population:
        case *whole, ("evaluated" | "removed") as side, _:
            who = "all" if whole[0] == "evaluated" else _population(tuple(whole))
            return f"{who}, {'with' if side == 'evaluated' else 'without'} a prediction"
        case "level", (variable, _), label:
            return f"{variable} = {label}"
        case "score", (score, _), int(low), high:
            return f"ranks {low + 1} to {high} of {score}"
        case "risk", (model, *_), "thresholds", *_:
            return f"above each threshold of risk in the model {model}, summed"
        case "risk", (model, *_), int(low), high:
            return f"ranks {low + 1} to {high} of risk in the model {model}"
        case "input", _, int():
            return "left after a step of the flow"
        case "input", _, *words:
            return " ".join(map(str, words))
    return "all"


def _text(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
