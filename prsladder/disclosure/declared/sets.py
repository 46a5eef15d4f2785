"""The names of the sets of persons that several tables count, and their place in the ledger.

The first two words of a name are its family: the sets that one partition or ranking ties together.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace

from prsladder.disclosure.ledger import COHORT, PERSONS, Key, What, Who
from prsladder.disclosure.rules import POOLED_DIGITS, Desk, Row, Rule, Rules

EXIT_COLUMNS = {"n_events": "event", "n_competing": "competing", "n_censored": "censored"}


def level(desk: Desk, variable: str, label: str) -> Who:
    """The persons with one level of a covariate or of a subgroup variable."""
    who = ("level", variable, label)
    desk.ledger.part(COHORT, variable, who)
    for outer in desk.rows("cohort_nesting", variable=variable, level=label):
        desk.ledger.part(("level", outer["outer_variable"], outer["outer_level"]), variable, who)
    return who


def band(
    desk: Desk, whole: Who, partition: Hashable, who: Who, n: int, follows_from_total: bool = False
) -> Rule:
    """Count one band of the ranking `who[:2]`."""
    desk.ledger.part(whole, (who[:2], partition), who, order=who[:2])
    if follows_from_total:
        desk.ledger.share(whole, who)
    return desk.count(who, PERSONS, n)


def outcome_counts(desk: Desk, who: Who, row: Row) -> Rules:
    """The columns that count persons, and exits over all follow-up."""
    exits = {
        column: desk.count(who, What(kind), row[column])
        for column, kind in EXIT_COLUMNS.items()
        if column in row
    }
    return {"n": desk.count(who, PERSONS, row["n"]), **exits}


@dataclass(frozen=True)
class Evaluated:
    """The persons who have a prediction at a horizon: all of them, or those of one subgroup."""

    desk: Desk
    whole: Who
    who: Who
    removed: Who
    counts: Row
    columns: Rules  # n and n_removed

    @property
    def event(self) -> What:
        return What("event", "entry", self.counts["horizon"])

    @property
    def barely_censored(self) -> bool:
        return self.desk.barely_censored(self.counts["n"], self.counts["n_censored"])

    @property
    def persons(self) -> Key:
        return self.who, PERSONS

    def events(self) -> Key:
        # They are events of the whole too, and so are compared with its events at other times.
        self.desk.ledger.count(self.whole, self.event, self.counts["n_events"])
        return self.desk.ledger.count(self.who, self.event, self.counts["n_events"])

    def ranking(self, model: str) -> Who:
        """The name of a model's order of these persons by risk.

        Often it is the same at every horizon, and so it is taken to be, unless ties show in groups of other sizes.
        """
        return "risk", (model, self.who, *self.group_sizes(model))

    def group_sizes(self, model: str) -> list[int]:
        groups = self.desk.rows("calibration_groups", model=model, horizon=self.counts["horizon"])
        return [group["n"] for group in groups]

    def measure(self, digits: int = 4) -> Rule:
        """A measure of performance, which needs enough persons with and without the event."""
        without_event = self.counts["n"] - self.counts["n_events"] - self.counts["n_censored"]
        return self.desk.estimate(self.counts["n_events"], without_event, digits=digits)

    def part_of_whole(self, rule: Rule, count: Key) -> Rule:
        """A subgroup's mean over `count`. The groups' means and the whole cohort's would solve for a hidden one."""
        return rule if self.whole == COHORT else replace(rule, reveals=(*rule.reveals, count))

    def near_prevalence(self, rule: Rule) -> Rule:
        """Predicted risks average to the observed risk, which under light censoring is the events to a person."""
        return replace(rule, reveals=(*rule.reveals, self.events())) if self.barely_censored else rule

    def share_of_pairs(self, rule: Rule) -> Rule:
        """An AUC is a fraction over the pairs of persons, so its last digits would give their hidden numbers."""
        if not self.barely_censored:
            return rule
        pairs = self.counts["n_events"] * (
            self.counts["n"] - self.counts["n_events"] - self.counts["n_censored"]
        )
        decimals = math.floor(math.log10(max(pairs, 100)))
        return replace(rule, decimals=min(decimals, POOLED_DIGITS), sharp_with=(self.persons, self.events()))

    def prevalence(self) -> Rule:
        """The observed risk, or a value that gives it away."""
        reveals = [self.persons, self.events()]
        return self.desk.estimate(self.counts["n_events"], reveals=reveals, exact=self.barely_censored)


def evaluated(row: Row, desk: Desk) -> Evaluated:
    name = ("evaluated", row["horizon"], row.get("variable"), row.get("subgroup"))
    return desk.once(name, lambda: _evaluated(row, desk))


def _evaluated(row: Row, desk: Desk) -> Evaluated:
    counts = desk.row("assessment_counts", horizon=row["horizon"])
    everyone = _with_prediction(desk, COHORT, counts)
    if "subgroup" not in row:
        return everyone
    variable, label = row["variable"], row["subgroup"]
    counts = desk.row("subgroup_assessment_counts", variable=variable, subgroup=label, horizon=row["horizon"])
    subgroup = _with_prediction(desk, level(desk, variable, label), counts)
    if everyone.who != COHORT:
        desk.ledger.part(everyone.who, variable, subgroup.who)
        desk.ledger.part(everyone.removed, variable, subgroup.removed)
    return subgroup


def _with_prediction(desk: Desk, whole: Who, counts: Row) -> Evaluated:
    n, n_removed = counts["n"], counts["n_removed"]
    desk.ledger.count(whole, PERSONS, n + n_removed)
    family = ("evaluated", "") if whole == COHORT else whole
    who, removed = ((*family, "evaluated", n) if n_removed else whole), (*family, "removed", n)
    columns = {"n": desk.count(who, PERSONS, n), "n_removed": desk.count(removed, PERSONS, n_removed)}
    if n_removed:
        desk.ledger.part(whole, ("evaluated", n), removed, order="evaluated")
        desk.ledger.part(whole, ("evaluated", n), who, order="evaluated")
    return Evaluated(desk, whole, who, removed, counts, columns)
