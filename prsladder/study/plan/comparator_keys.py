"""The keys of a published risk that the models are compared with."""

from collections.abc import Collection, Mapping

from prsladder.specification import can_name_a_block
from prsladder.study.plan.fields import Name, Positive, Section


class ComparatorKeys(Section):
    """A published model's risks, which are evaluated as they stand."""

    risk: Name
    """The column of each person's risk of the event within `horizon` of entry."""
    horizon: Positive
    """One of the `horizons`."""
    percent: bool = False
    """The column runs from 0 to 100, and not from 0 to 1."""


def check_comparators(
    comparators: Mapping[str, ComparatorKeys], horizons: Collection[float], rungs: Collection[str]
) -> None:
    for name, keys in comparators.items():
        if name in rungs or not can_name_a_block(name):
            raise ValueError(f"has the comparator '{name}', whose name could be that of a model; rename it")
        if keys.horizon not in horizons:
            raise ValueError(f"has the comparator '{name}' at {keys.horizon:g}; add that time to `horizons`")
