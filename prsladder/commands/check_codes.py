"""What `prsladder check` says of the conditions: how many persons each pattern of codes finds."""

from collections.abc import Iterator
from dataclasses import replace

import click
import pandas as pd

from prsladder.disclosure.policy import Policy, resolve_policy
from prsladder.study.inputs.biobank import Biobank
from prsladder.study.inputs.variables import Variables
from prsladder.study.plan.parameters_file import SitePlan


def print_code_counts(plan: SitePlan, biobank: Biobank) -> None:
    for paragraph in _paragraphs(plan, biobank):
        click.echo(paragraph + "\n")


def _paragraphs(plan: SitePlan, biobank: Biobank) -> Iterator[str]:
    """Counts are always rounded. Exact ones could be set against each other, or against the cohort's hidden ones."""
    policy = resolve_policy(plan.first.disclosure)
    step = max(10, policy.round_to, 5 * -(-policy.min_count // 5)) if policy.enabled else 1
    counts = dict.fromkeys(
        count for each in plan.analyses for count in biobank.pattern_counts(Variables(each.parameters))
    )
    if not counts:
        return
    table = pd.DataFrame(
        {
            "condition": count.condition,
            "table": count.table,
            "pattern": f"except {count.pattern}" if count.excepted else count.pattern,
            "persons": _shown(count.n, replace(policy, round_to=step)),
        }
        for count in counts
    )
    title = "Persons with each code" + (f", to the nearest {step}" if step > 1 else "")
    yield "\n  ".join([title, *table.to_string(index=False).splitlines()])
    # An exception need not apply to every table of its condition.
    unfound = [f"{c.pattern} ({c.condition}, in {c.table})" for c in counts if not c.n and not c.excepted]
    if unfound and not policy.bars(0):
        yield f"These patterns find no person: {'; '.join(unfound)}. Check their spelling, and the table's `code`."


def _shown(n: int, policy: Policy) -> str:
    if policy.bars(n):
        return f"under {policy.min_count}"
    return f"{policy.rounded(n):,}" if n else "none"
