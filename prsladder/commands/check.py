"""What `prsladder check` says of a study, without fitting anything. Its counts are protected."""

from collections.abc import Iterator, Mapping

import pandas as pd

from prsladder import tables
from prsladder.disclosure.policy import resolve_policy
from prsladder.display.table import plain
from prsladder.errors import DataError
from prsladder.report.checklist import PRS_RS, missing_text
from prsladder.report.labels import ELIGIBILITY, exclusion_reasons
from prsladder.report.tripod import TRIPOD_AI
from prsladder.study.analysis import describe
from prsladder.study.inputs.site import StudyInputs
from prsladder.study.pipeline import Study
from prsladder.study.plan.shared import plan_of
from prsladder.study.protection import protect

HEADINGS = {
    "n_rows": "persons in file",
    "n_matched": "matched",
    "n_excluded": "excluded",
    "n": "persons",
    "n_missing": "missing",
    "n_events": "events",
    "n_competing": "competing",
    "n_censored": "censored",
    "n_at_risk": "at risk",
    "median_followup": "median follow-up",
    "censoring_survival": "uncensored share",
}
TITLES = {
    tables.PARTICIPANTS_FILES: "Joins",
    tables.PARTICIPANTS_FLOW: "Exclusions",
    tables.PARTICIPANTS_MISSING: "Missing values",
    tables.COHORT_COUNTS: "Events",
    tables.HORIZON_SUPPORT: "Horizons",
}


def check_study(study: Study) -> Iterator[str]:
    """Paragraphs for the console, then an error if a run could not succeed."""
    policy = resolve_policy(study.plan.first.disclosure)
    results, errors = {}, {}
    for each in sorted(study.analyses, key=lambda each: not each.planned.is_main):  # as the gate takes them
        try:
            if isinstance(each.inputs, DataError):
                raise each.inputs
            results[each.planned.key] = describe(each.inputs)
        except DataError as error:
            if not study.plan.has_overview:
                raise
            errors[each.planned.place] = error
    described = protect(list(results.values()), policy)
    protected = {key: dict(each.tables) for key, each in zip(results, described, strict=True)}
    for planned in study.plan.analyses:
        if planned.key in results and planned.is_main:
            if study.plan.has_overview:
                yield f"== {planned.endpoint_label} =="
            yield from _of_one_analysis(results[planned.key].inputs, protected[planned.key])
    if study.plan.has_overview:
        yield from _analyses(
            {each.key: protected[each.key] for each in study.plan.analyses if each.key in protected}
        )
        yield from (f"Left out: {place}. {error.public}" for place, error in errors.items())
    yield f"Disclosure: {policy.describe()}"
    if not any(result.inputs.cohort.data["status"].any() for result in results.values()):
        raise DataError("No person has the event. Check `cohort.status_codes`, or the event's dates.")
    plans = [each.parameters for each in study.plan.analyses if each.is_main]
    for name, items in {"PRS-RS": PRS_RS, "TRIPOD+AI": TRIPOD_AI}.items():
        lines = (
            line for plan in plans for line in missing_text(plan.reporting.released(), plan_of(plan), items)
        )
        yield "\n  ".join([f"Missing {name} text, under `reporting`:", *(dict.fromkeys(lines) or ["none"])])


def _analyses(protected: Mapping[tuple[str, str], dict[str, pd.DataFrame]]) -> Iterator[str]:
    totals = [
        shown[tables.COHORT_COUNTS].iloc[:1].assign(endpoint=endpoint, analysis=analysis)
        for (endpoint, analysis), shown in protected.items()
    ]
    if totals:
        columns = ["endpoint", "analysis", "n", "n_events", "rounded", "suppressed"]
        yield f"Analyses\n{_text(pd.concat(totals).filter(columns))}"


def _of_one_analysis(inputs: StudyInputs, shown: dict[str, pd.DataFrame]) -> Iterator[str]:
    if tables.PARTICIPANTS_FILES in shown:
        shown[tables.PARTICIPANTS_FILES] = _with_match_rates(shown[tables.PARTICIPANTS_FILES], inputs, shown)
    flow = shown[tables.PARTICIPANTS_FLOW]
    steps = {"read": "In the data"} | ELIGIBILITY | exclusion_reasons("The event")
    shown[tables.PARTICIPANTS_FLOW] = flow.assign(step=[steps.get(step, step) for step in flow["step"]])
    for name, title in TITLES.items():
        if name in shown:
            yield f"{title}\n{_text(shown[name])}"
    kinds = (
        f"{name} ({'number' if levels is None else 'categories'})"
        for name, levels in inputs.cohort.rules.levels.items()
    )
    yield f"Covariates: {', '.join(kinds) or 'none'}"
    if adjusted := inputs.cohort.rules.adjusted_scores:
        shares = (f"{name} (the components explain {fit.share:.0%})" for name, fit in adjusted.items())
        yield f"Adjusted for ancestry: {', '.join(shares)}"


def _with_match_rates(
    files: pd.DataFrame, inputs: StudyInputs, shown: dict[str, pd.DataFrame]
) -> pd.DataFrame:
    """The rate is worked out from shown counts alone."""
    total = shown[tables.PARTICIPANTS_FLOW].set_index("step")["n"].get(inputs.steps["step"].iloc[-1])
    rates = ["" if pd.isna(n) or pd.isna(total) else f"{n / total:.1%}" for n in files["n_matched"]]
    names = {f"file {k + 1}": spec.file.name for k, spec in enumerate(inputs.parameters.data)}
    return files.assign(file=files["file"].map(names), rate=rates)


def _text(table: pd.DataFrame) -> str:
    rows = [
        {name: _cell(value, name in row["suppressed"].split(";")) for name, value in row.items()}
        | {name: f"about {row[name]:,.0f}" for name in plain(row.get("rounded")).split(";") if name in row}
        for row in table.to_dict("records")
    ]
    text = (
        pd.DataFrame(rows)
        .drop(columns=["rounded", "suppressed"], errors="ignore")
        .rename(columns=HEADINGS)
        .to_string(index=False)
    )
    return "\n".join(f"  {line}" for line in text.splitlines())


def _cell(value: object, hidden: bool) -> str:
    if hidden or pd.isna(value):
        return "hidden" if hidden else ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,.0f}" if value == int(value) else f"{value:.3g}"
    return str(value)
