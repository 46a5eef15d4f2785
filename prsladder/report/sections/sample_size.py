"""Riley's minimum sample size beside the actual one. It rests on released numbers, and so reveals nothing."""

import math
from collections.abc import Iterator

from prsladder import tables
from prsladder.display import cells
from prsladder.display.table import Column
from prsladder.errors import InputError
from prsladder.models.sample_size import ASSUMED_SHARE, SampleSize, minimum_sample_size
from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings, each_row, share
from prsladder.report.prose import heading, see, sentences
from prsladder.report.sections import authors
from prsladder.report.sections.common import table
from prsladder.report.sources import cite

_CRITERIA = [
    "Shrinkage factor of 0.9 or more",
    "Optimism of R² of 0.05 or less",
    "Overall risk within 5 points",
]


def _minimum(f: Findings, r_squared: float | None) -> SampleSize | None:
    """None where a number that it needs is hidden, or where the R² is one that no model can have."""
    total = f.row(tables.COHORT_COUNTS, group="all")
    n_parameters = len(f.rows(tables.LADDER_COEFFICIENTS, model=f.full_model))
    if not (total["n"] >= total["n_events"] > 0 and n_parameters):
        return None
    # A release has no person-time, so the rate is the constant one that gives the last observed risk.
    events_per_person = total["n_events"] / total["n"]
    risks = [
        row["risk"] for row in each_row(f.rows(tables.CUMULATIVE_RISK_OVERALL_RISKS)) if 0 < row["risk"] < 1
    ]
    rate = -math.log1p(-risks[-1]) if risks else events_per_person
    try:
        return minimum_sample_size(
            n_parameters, rate, events_per_person / rate, horizon=1, r_squared=r_squared
        )
    except InputError:
        return None


def anticipated_minimum(f: Findings) -> SampleSize | None:
    return _minimum(f, f.reporting.get("anticipated_r_squared"))


def _fitted_r_squared(f: Findings) -> float:
    """The full model's Cox-Snell R² times its heuristic shrinkage factor, which is 1 - coefficients / χ²."""
    shrinkage = f.row(tables.LADDER_TABLE, model=f.full_model)["heuristic_shrinkage"]
    if not 0 < shrinkage < 1:
        return math.nan
    chisq = len(f.rows(tables.LADDER_COEFFICIENTS, model=f.full_model)) / (1 - shrinkage)
    return shrinkage * -math.expm1(-chisq / f.row(tables.COHORT_COUNTS, group="all")["n"])


def shortfall(f: Findings) -> str:
    """A sentence for the summary, if the study is smaller than it should have been."""
    minimum, total = anticipated_minimum(f), f.row(tables.COHORT_COUNTS, group="all")
    if not (minimum and total["n"] < minimum.n):
        return ""
    place = see("sec-sample-size")
    return f"The study is too small to develop the full model, which needs {minimum.n:,} persons ({place})."


def sample_size(f: Findings) -> Iterator[Content]:
    yield heading("Sample size", "sample-size")
    yield from (
        _beside_the_minimum(f)
        if f.kind == "study"
        else ["Every eligible person with complete data was used."]
    )
    yield from authors.supplied(f.reporting, sample_size="The authors add")


def _beside_the_minimum(f: Findings) -> Iterator[Content]:
    stated, total = f.reporting.get("anticipated_r_squared"), f.row(tables.COHORT_COUNTS, group="all")
    anticipated, fitted = anticipated_minimum(f), _minimum(f, _fitted_r_squared(f))
    if anticipated is None:
        impossible = stated and _minimum(f, None)
        yield "The minimum sample size cannot be given, " + (
            f"because no model can reach the anticipated R² of {stated:g} with this share of events."
            if impossible
            else "because the totals are hidden."
        )
        return
    minima = {"Anticipated": anticipated} | ({"As fitted": fitted} if fitted else {})
    tabulated = bool(stated) or any(total["n"] < minimum.n for minimum in minima.values())
    yield sentences(
        f"The study has {total.count('n')} persons and {total.count('n_events')} events, for the "
        f"{len(f.rows(tables.LADDER_COEFFICIENTS, model=f.full_model))} coefficients of the full model.",
        f"Riley’s criteria {cite('riley-size')} ask for at least {anticipated.n:,} persons if the model has "
        + (
            f"the anticipated Cox–Snell R² of {stated:g}."
            if stated
            else f"{share(ASSUMED_SHARE)} of the largest possible R², which is the usual assumption."
        ),
        fitted
        and f"With the R² that it did reach, {fitted.r_squared / fitted.max_r_squared:.1%} of the largest, they ask "
        f"for about {float(f'{fitted.n:.2g}'):,.0f}.",
        f"The study meets {'both' if fitted else 'that'}."
        if all(total["n"] >= minimum.n for minimum in minima.values())
        else "The study falls short, so expect overfitted or imprecise risks.",
        tabulated and f"{see('tbl-sample-size')} gives each criterion.",
    )
    if tabulated:
        columns = [Column("Criterion", _CRITERIA)]
        for name, minimum in minima.items():
            spanner = f"{name}: Cox–Snell R² = {minimum.r_squared:.2g}"
            columns += [
                Column(label, cells.count(minimum.criteria, column), spanner)
                for column, label in {"n": "Persons", "n_events": "Events"}.items()
            ]
        note = "The overall risk assumes a constant hazard."
        yield table("sample-size", "Minimum sample size for the full model", columns, notes=[note])
