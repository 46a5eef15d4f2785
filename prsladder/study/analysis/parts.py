"""What the parts of an analysis start from, and what each of them gives.

A part is a function of the `Analysis`, and of any earlier results that its arguments name. It yields its tables
and facts piece by piece, so that those before a failure are kept.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any

import pandas as pd

from prsladder.cohort.build import Cohort
from prsladder.cohort.summary import CohortSummary
from prsladder.disclosure.cohort_tables import Variables, described_variables
from prsladder.disclosure.policy import Policy, resolve_policy
from prsladder.errors import PrsladderError
from prsladder.models.censoring import chosen_censoring
from prsladder.models.compare import checked_pairs
from prsladder.models.replicates import ExecutionOptions
from prsladder.specification import LadderSpec
from prsladder.study.inputs.site import StudyInputs
from prsladder.study.plan.ladder_keys import planned_ladder
from prsladder.study.plan.parameters import Parameters, Part
from prsladder.study.release.facts import Facts
from prsladder.survival.times import TOLERANCE
from prsladder.tables import OMITTED_PARTS


@dataclass(frozen=True)
class Analysis:
    """One cohort with its plan, and what follows from them before anything is estimated."""

    inputs: StudyInputs
    execution: ExecutionOptions = field(default_factory=ExecutionOptions)

    @property
    def parameters(self) -> Parameters:
        return self.inputs.parameters

    @property
    def cohort(self) -> Cohort:
        return self.inputs.cohort

    @cached_property
    def policy(self) -> Policy:
        return resolve_policy(self.parameters.disclosure)

    @cached_property
    def spec(self) -> LadderSpec:
        if self.inputs.export is not None:
            return self.inputs.export.spec
        plan, rules = self.parameters, self.cohort.rules
        return planned_ladder(plan.ladder.shared(), rules.score_names, plan.pairs, rules.covariates)

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        """The pre-specified comparisons, with the models' names in the ladder's spelling."""
        typed = [[self.spec.parse(name).name for name in pair] for pair in self.parameters.pairs or []]
        return checked_pairs(typed, self.spec.names)

    @cached_property
    def main_models(self) -> list[str]:
        """Those that a large ladder leads with: the base, each block alone, the full model, and the pairs'."""
        return self.spec.main_names([name for pair in self.pairs for name in pair])

    def asks_for(self, part: Part) -> bool:
        return part in self.parameters.parts

    @property
    def needs_risk_models(self) -> bool:
        return self.asks_for("risks") or self.asks_for("performance")

    @cached_property
    def censoring(self) -> Any:
        """The one method of allowing for censoring that every part uses."""
        return chosen_censoring(self.parameters.censoring, self.cohort, max(self.parameters.horizons))

    @cached_property
    def delayed_entry(self) -> bool:
        return bool((self.cohort.data["start"] > self.cohort.entry_lag + TOLERANCE).any())

    @cached_property
    def summary(self) -> CohortSummary:
        return self.cohort.summary()

    @cached_property
    def variables(self) -> Variables:
        return described_variables(self.cohort, self.policy, self.inputs.subgroups)


@dataclass(frozen=True)
class PartResult:
    """Exact tables, and the facts that say how they came about."""

    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    facts: Facts = field(default_factory=Facts)


def rows(tables: Mapping[str, pd.DataFrame], prefix: str = "", **keys: Any) -> PartResult:
    """Rows for the tables of these names, led by a column for each of `keys`."""
    return PartResult(
        {
            prefix + name: table.assign(**keys)[[*keys, *(column for column in table if column not in keys)]]
            for name, table in tables.items()
            if len(table)
        }
    )


def stated(facts: Facts) -> PartResult:
    return PartResult(facts=facts)


def coarsened(sentence: str) -> PartResult:
    return stated(Facts(coarsened=[sentence]))


def omitted(part: str, reason: str) -> PartResult:
    return stated(Facts(omitted={part: reason}))


def failed(part: str, error: PrsladderError) -> PartResult:
    """The full message can show a person, so it goes in a table that stays in the biobank."""
    message = pd.DataFrame({"part": [part], "message": str(error)})
    return PartResult({OMITTED_PARTS: message}, Facts(omitted={part: error.public}))


def attempt(part: str, results: Iterator[PartResult]) -> Iterator[PartResult]:
    """A secondary part that the data cannot support is left out, with its reason, and the analysis goes on."""
    try:
        yield from results
    except PrsladderError as error:
        yield failed(part, error)


def combined(results: Iterable[PartResult]) -> PartResult:
    """One result, in which the rows of tables of one name follow each other."""
    results = list(results)
    pieces = defaultdict(list)
    for result in results:
        for name, table in result.tables.items():
            pieces[name].append(table)
    return PartResult(
        {name: pd.concat(tables, ignore_index=True) for name, tables in pieces.items()},
        reduce(Facts.joined, (result.facts for result in results), Facts()),
    )
