"""The names of the sets of persons that several tables count, and their place in the ledger.

Sets whose names begin with the same two words are tied together by one partition or ranking.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise

from prsladder import tables
from prsladder.disclosure.context import DisclosureContext, ExactRow
from prsladder.disclosure.fingerprints import MODEL
from prsladder.disclosure.ledger import COHORT, PERSONS, CountId, Outcome, Population
from prsladder.disclosure.rule import Rule, Rules
from prsladder.tables import Kind
from prsladder.tables.declaration import POOLED_DIGITS

EXIT_COLUMNS = {"n_events": "event", "n_competing": "competing", "n_censored": "censored"}


def totals(context: DisclosureContext) -> ExactRow:
    return context.row(tables.COHORT_COUNTS)


def level(context: DisclosureContext, variable: str, label: str) -> Population:
    """The persons with one level of a covariate or of a subgroup variable."""
    name = context.variable(variable)
    population = ("level", name, label)
    context.ledger.part(COHORT, name, population)
    for outer in context.rows(tables.COHORT_NESTING, variable=variable, level=label):
        context.ledger.part(
            ("level", context.variable(outer["outer_variable"]), outer["outer_level"]), name, population
        )
    return population


def score_ranking(context: DisclosureContext, score: str) -> Population:
    return "score", context.variable(score)


def bands(
    context: DisclosureContext,
    whole: Population,
    ranking: Population,
    sizes: Sequence[int],
    untied: bool = False,
) -> list[Population]:
    """Count the persons in the bands of a ranking, from the lowest up. Each is named by the ranks that it spans.

    The sizes of `untied` quantile groups follow from the total.
    """

    def enter() -> list[Population]:
        edges = [0, *accumulate(map(int, sizes))]
        populations = [(*ranking, low, high) for low, high in pairwise(edges)]
        for population, size in zip(populations, sizes, strict=True):
            context.ledger.count(population, PERSONS, size)
            if untied:
                context.ledger.share(whole, population)
        context.ledger.bands(whole, ranking, populations)
        return populations

    return context.cached((ranking, *sizes, untied), enter)


def outcome_counts(context: DisclosureContext, population: Population, row: ExactRow) -> Rules:
    """The columns that count persons, and exits over all follow-up."""
    exits: Rules = {
        row.table.column(column).kind: context.count(population, Outcome(exit), row[column])
        for column, exit in EXIT_COLUMNS.items()
        if column in row
    }
    return exits | {Kind.PERSONS: context.count(population, PERSONS, row["n"])}


@dataclass(frozen=True)
class Evaluated:
    """The persons who have a prediction at a horizon: all of them, or those of one subgroup."""

    context: DisclosureContext
    whole: Population
    population: Population
    removed: Population
    counts: ExactRow
    count_rules: Rules  # of n and n_removed

    @property
    def event(self) -> Outcome:
        return Outcome("event", "entry", self.counts["horizon"])

    @property
    def barely_censored(self) -> bool:
        return self.context.barely_censored(self.counts["n"], self.counts["n_censored"])

    @property
    def persons(self) -> CountId:
        return self.population, PERSONS

    @property
    def n_controls(self) -> int:
        return self.counts["n"] - self.counts["n_events"] - self.counts["n_censored"]

    def events(self) -> CountId:
        # They are events of the whole too, and so are compared with its events at other times.
        self.context.ledger.count(self.whole, self.event, self.counts["n_events"])
        return self.context.ledger.count(self.population, self.event, self.counts["n_events"])

    def ranking(self, model: str) -> Population:
        """The name of a model's order of these persons by risk. A competing event makes it change with the horizon."""
        competing = self.counts.get("n_competing", 0) > 0
        horizon = float(self.counts["horizon"]) if competing else None
        return "risk", (model, self.context.variable(MODEL + model)[1], self.population, horizon)

    def highest(self, model: str, n: int) -> Population:
        """Enter the `n` persons with the highest risk in their ranking, beside the model's risk groups."""
        ranking, total = self.ranking(model), int(self.counts["n"])
        population = (*ranking, total - int(n), total)
        self.context.ledger.top(self.population, ranking, {population: 1}, n)
        return population

    def measure(self) -> Rule:
        """A measure of performance, which needs enough persons with and without the event."""
        return self.context.estimate(self.counts["n_events"], self.n_controls)

    def part_of_whole(self, rule: Rule, count: CountId) -> Rule:
        """A subgroup's mean over `count`. The groups' means and the whole cohort's would solve for a hidden one."""
        return rule if self.whole == COHORT else replace(rule, reveals=(*rule.reveals, count))

    def near_prevalence(self, rule: Rule) -> Rule:
        """Predicted risks average to the observed risk. Under light censoring that gives the events exactly."""
        return replace(rule, reveals=(*rule.reveals, self.events())) if self.barely_censored else rule

    def share_of_pairs(self, rule: Rule) -> Rule:
        """An AUC or a C is a fraction over pairs of persons, so its last digits would give their hidden numbers."""
        if not self.barely_censored:
            return rule
        # An estimate and its two limits, each rounded, together tell a little more than one rounded number.
        decimals = math.floor(math.log10(max(self.counts["n_events"] * self.n_controls / 3, 100)))
        counts = (self.persons, self.events())
        return replace(rule, decimals=min(decimals, POOLED_DIGITS), all_digits_with=counts)

    def prevalence(self) -> Rule:
        """The observed risk, or a value that gives it away."""
        return self.context.estimate(
            self.counts["n_events"], reveals=[self.persons, self.events()], from_counts=self.barely_censored
        )


def evaluated(row: ExactRow, context: DisclosureContext) -> Evaluated:
    for counts in context.rows(tables.COMPARATOR_COUNTS):
        if counts["model"] in (row.get("model"), row.get("reduced")):
            return context.cached(
                ("evaluated", counts["model"]), partial(_with_published_risk, counts, context)
            )
    name = ("evaluated", row["horizon"], row.get("variable"), row.get("subgroup"))
    return context.cached(name, lambda: _evaluated(row, context))


def _with_published_risk(counts: ExactRow, context: DisclosureContext) -> Evaluated:
    """Those who have a comparator's risk, where some lack it, are as one subgroup."""
    variable = f"(comparator) {counts['model']}"
    return _of_subgroup(context, variable, level(context, variable, "known"), counts)


def _evaluated(row: ExactRow, context: DisclosureContext) -> Evaluated:
    if "subgroup" not in row:
        return _everyone(context, row["horizon"])
    variable, label = row["variable"], row["subgroup"]
    counts = context.row(
        tables.SUBGROUP_ASSESSMENT_COUNTS, variable=variable, subgroup=label, horizon=row["horizon"]
    )
    return _of_subgroup(context, variable, level(context, variable, label), counts)


def _everyone(context: DisclosureContext, horizon: float) -> Evaluated:
    return _with_prediction(context, COHORT, context.row(tables.ASSESSMENT_COUNTS, horizon=horizon))


def _of_subgroup(context: DisclosureContext, variable: str, whole: Population, counts: ExactRow) -> Evaluated:
    everyone, subgroup = _everyone(context, counts["horizon"]), _with_prediction(context, whole, counts)
    if everyone.population != COHORT:
        context.ledger.part(everyone.population, variable, subgroup.population)
        context.ledger.part(everyone.removed, variable, subgroup.removed)
    return subgroup


def _with_prediction(context: DisclosureContext, whole: Population, counts: ExactRow) -> Evaluated:
    n, n_removed = counts["n"], counts["n_removed"]
    context.ledger.count(whole, PERSONS, n + n_removed)
    prefix = ("evaluated", "") if whole == COHORT else whole
    population, removed = ((*prefix, "evaluated", n) if n_removed else whole), (*prefix, "removed", n)
    rules: Rules = {
        Kind.PERSONS: context.count(population, PERSONS, n),
        Kind.LEFT_OUT: context.count(removed, PERSONS, n_removed),
    }
    if n_removed:
        context.ledger.bands(whole, "evaluated", [removed, population])
    return Evaluated(context, whole, population, removed, counts, rules)
