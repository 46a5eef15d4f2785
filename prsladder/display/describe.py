"""The public tables: a result goes through disclosure control, and then into a great-tables object."""

from collections.abc import Mapping, Sequence
from typing import Any

from great_tables import GT

from prsladder import arguments
from prsladder.cohort.build import Cohort, require_cohort
from prsladder.disclosure.cohort_tables import has_levels
from prsladder.disclosure.single import protect, protect_cohort
from prsladder.display.cohort_table import cohort_table
from prsladder.display.html import to_gt
from prsladder.display.risk_table import STATISTIC, risk_table
from prsladder.display.wording import wording_for
from prsladder.models.case_mix import require_same_rules
from prsladder.models.cumulative import CumulativeRisk

_KINDS = ("continuous", "categorical")


def describe_cohort(
    cohort: Cohort,
    newdata: Cohort | None = None,
    statistic: str | Mapping[str, str] | None = None,
    digits: int | Mapping[str, int] | None = None,
    *,
    label: Mapping[str, str] | None = None,
    type: Mapping[str, str] | None = None,
    include: str | Sequence[str] | None = None,
    overall: bool = False,
    disclosure: Any = None,
) -> GT:
    """The participants' characteristics, which PRS-RS asks for (Wand et al. 2021, Nature 591:211).

    The rows are age at the first diagnosis (``age_t1``), prevalent persons under the recruitment index
    (``t1_status``), each score on its raw scale, and each covariate. The columns are the outcomes. There
    are no p-values: the columns differ in follow-up, so the ladder is the test of association.

    Parameters
    ----------
    cohort
        From `prs_cohort`.
    newdata
        A cohort built with ``reference=cohort``. The columns are then Development and External, and the
        outcomes become the first rows (``status`` and ``competing``).
    statistic
        The text of a cell: one for all continuous rows, or a dict whose keys are rows, ``"continuous"`` or
        ``"categorical"``. Continuous fields are ``{mean}``, ``{sd}``, ``{median}``, ``{q25}`` and ``{q75}``,
        and ``{min}`` and ``{max}`` when disclosure control is off. Categorical fields are ``{n}`` and the
        percentage ``{p}``. The defaults are ``"{mean} ({sd})"`` and ``"{n} ({p}%)"``.
    digits
        Decimal places, given like `statistic`. By default they follow from the SD, so that a score on a tiny
        scale does not read as zero.
    label
        Display names of rows.
    type
        ``"continuous"`` or ``"categorical"``, by row. A number with under 10 distinct values is categorical
        by default, and a 0/1 covariate shows its count of ones.
    include
        The rows to show, in this order.
    overall
        Add a column for all persons, when there is no `newdata`.
    disclosure
        A preset's name, a dict such as ``{"min_count": 5}``, or ``"off"``. By default counts of 1 to 9 are
        hidden, with whatever would give them away.

    Returns
    -------
    great_tables.GT
        It holds the text of the cells and no person.
    """
    samples = [require_cohort("cohort", cohort)]
    if newdata is not None:
        samples.append(require_same_rules(cohort.rules, newdata))
    types = arguments.mapping("type", type, [*cohort.scores["name"], *cohort.covariates, "age_t1"])
    for kind in types.values():
        arguments.choice("each value of type", kind, _KINDS)
    for name in cohort.covariates:  # a row is of one kind in both samples
        if not all(has_levels(sample.data[name]) for sample in samples):
            types.setdefault(name, "continuous")
    continuous, categorical = ([name for name in types if types[name] == kind] for kind in _KINDS)
    frame = protect_cohort(cohort, newdata, disclosure, continuous, categorical)
    rows = list(frame.loc[frame["role"] != "persons", "variable"].unique())
    for name, options in {"statistic": statistic, "digits": digits}.items():
        if isinstance(options, Mapping):
            arguments.mapping(name, options, [*rows, *_KINDS])
    if include is not None:
        order = {
            arguments.choice("include", name, rows): i for i, name in enumerate(arguments.listed(include))
        }
        frame = frame[frame["variable"].isin(order) | (frame["role"] == "persons")]
        frame = frame.sort_values("variable", key=lambda names: names.map(order), kind="stable")
    wording = wording_for(disclosure, cohort.event_labels, arguments.mapping("label", label, rows))
    return to_gt(
        cohort_table(frame, statistic, digits, arguments.flag("overall", overall), wording), title=False
    )


def describe_risk(
    x: CumulativeRisk,
    event: str = "event",
    statistic: str = STATISTIC,
    missing: str = "--",
    *,
    disclosure: Any = None,
) -> GT:
    """The risks of `cumulative_risk`, with a row per score group and a column per time.

    A risk is a percentage, with one decimal below 10%. The note under the table names the estimator, the
    interval and the rule for an empty cell.

    Parameters
    ----------
    x
        From `cumulative_risk`.
    event
        ``"event"``, or ``"competing"`` for a cohort with competing events.
    statistic
        The text of a cell. It needs one of ``{risk}``, ``{lower}`` and ``{upper}``, and may also hold
        ``{n_at_risk}``, ``{n_events}``, ``{n_competing}`` and ``{n_censored}``.
    missing
        The text where a group has too few events or persons at risk for an estimate.
    disclosure
        As in `describe_cohort`.

    Returns
    -------
    great_tables.GT
    """
    arguments.instance("x", x, CumulativeRisk, "a result of cumulative_risk()")
    wording = wording_for(disclosure, x.settings["event_labels"])
    table = risk_table(protect(x, disclosure)["risks"], x.settings, event, statistic, missing, wording)
    return to_gt(table, title=False)
