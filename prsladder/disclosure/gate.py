"""The gate: exact tables in, protected tables out. A table or column that is not declared is an error."""

import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
from tqdm import tqdm

from prsladder.disclosure import reasons
from prsladder.disclosure.context import DisclosureContext
from prsladder.disclosure.differencing import decide
from prsladder.disclosure.disclosed import Disclosed
from prsladder.disclosure.fingerprints import AnalysedPersons
from prsladder.disclosure.ledger import CountId, Ledger
from prsladder.disclosure.policy import Policy
from prsladder.disclosure.ruled import RuledTable, costs, ruled_table
from prsladder.disclosure.rules import RULES
from prsladder.disclosure.writer import Writer, WrittenTable
from prsladder.tables import declared

SHARE_OF_THE_SEARCH = 0.6  # of the gate's time, roughly


@dataclass(frozen=True)
class ExactAnalysis:
    """`main_models` and the pre-specified `pairs` are the last to lose a cell.

    Without `persons`, the analysis is protected on its own.
    """

    tables: Mapping[str, pd.DataFrame]
    persons: AnalysedPersons | None = None
    main_models: Collection[str] = ()
    pairs: Collection[tuple[str, str]] = ()


@dataclass(frozen=True)
class ProtectedTables:
    """An analysis after the gate. Only `tables` may leave the biobank."""

    written: Mapping[str, WrittenTable]
    ruled: Sequence[RuledTable]
    writer: Writer

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Those that have rows left."""
        return {name: table.frame for name, table in self.written.items() if len(table.frame)}

    @property
    def disclosed(self) -> Disclosed:
        return self.writer.disclosed

    def counts_behind(self) -> pd.DataFrame:
        return reasons.counts_behind(self.ruled, self.writer)

    def hidden_cells(self) -> pd.DataFrame:
        return reasons.hidden_cells(self.ruled, self.writer)


def pass_gate(
    analyses: Sequence[ExactAnalysis],
    policy: Policy,
    earlier: Sequence[Disclosed] = (),
    progress: bool | None = False,
) -> list[ProtectedTables]:
    """Protect the analyses of one biobank together. Each gives way to the `earlier` ones, and to those before it."""
    found: list[ProtectedTables] = []
    hide_bar = None if progress is None else not progress
    layout = "{l_bar}{bar}| {elapsed}"
    with tqdm(
        desc="Disclosure control", total=len(analyses), disable=hide_bar, leave=False, bar_format=layout
    ) as bar:

        def advance(share: float) -> None:
            bar.update(max(0, min(SHARE_OF_THE_SEARCH * share, len(found) + 1 - bar.n)))

        for analysis in analyses:
            others = [*earlier, *(each.disclosed for each in found)] if analysis.persons else []
            found.append(_protected(analysis, policy, others, advance))
            bar.update(len(found) - bar.n)
    return found


def _protected(
    analysis: ExactAnalysis, policy: Policy, others: Sequence[Disclosed], advance: Callable[[float], object]
) -> ProtectedTables:
    persons = analysis.persons if policy.enabled else None
    context = DisclosureContext(analysis.tables, policy, RULES, persons.digests if persons else {})
    ruled = [
        ruled_table(declared(name), context)
        for name, frame in analysis.tables.items()
        if declared(name).rules and len(frame)
    ]
    cost = costs(ruled, analysis.main_models, analysis.pairs, policy.min_count)
    own = _described(context.ledger, cost, persons, policy)
    writer = Writer(decide(own, context.ledger, cost, others if persons else [], policy, advance), policy)
    return ProtectedTables({str(each.table): writer.table(each) for each in ruled}, ruled, writer)


def _described(
    ledger: Ledger, published: Collection[CountId], persons: AnalysedPersons | None, policy: Policy
) -> Disclosed:
    """An analysis's counts and their persons, before it is known which are shown."""
    counts = ledger.values()
    if persons is None:
        return Disclosed("", counts, frozenset())
    sets = persons.sets(counts)
    derived = (
        terms
        for terms in ledger.derived_counts({population for population, _ in sets})
        if terms.keys() <= sets.keys()
    )
    content = (policy.min_count, policy.round_to, policy.zeros, persons.digests, counts, list(published))
    return Disclosed(
        digest=hashlib.sha256(repr(content).encode()).hexdigest()[:32],
        counts=counts,
        shown=frozenset(),
        relations=ledger.relations,
        sets=sets,
        sums=list({frozenset(terms.items()): terms for terms in derived}.values()),
        values=persons.values,
        files=persons.files,
    )
