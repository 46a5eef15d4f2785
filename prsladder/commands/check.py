"""What `prsladder check` says of a study, without fitting anything. Its counts are protected."""

from collections.abc import Iterator

import pandas as pd

from prsladder.disclosure.policy import resolve_policy
from prsladder.errors import DataError
from prsladder.study.analysis import describe
from prsladder.study.inputs.site import StudyInputs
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
    "participants_files": "Joins",
    "participants_flow": "Exclusions",
    "participants_missing": "Missing values",
    "cohort_counts": "Events",
    "horizon_support": "Horizons",
}


def overview(inputs: StudyInputs) -> Iterator[str]:
    """Paragraphs for the console, then an error if a run could not succeed."""
    policy = resolve_policy(inputs.parameters.disclosure)
    tables = dict(protect([describe(inputs)], policy)[0].tables)
    if "participants_files" in tables:
        tables["participants_files"] = _with_match_rates(tables["participants_files"], inputs, tables)
    for name, title in TITLES.items():
        if name in tables:
            yield f"{title}\n{_text(tables[name])}"
    kinds = (
        f"{name} ({'number' if levels is None else 'categories'})"
        for name, levels in inputs.cohort.rules.levels.items()
    )
    yield f"Covariates: {', '.join(kinds) or 'none'}"
    yield f"Disclosure: {policy.describe()}"
    if not inputs.cohort.data["status"].any():
        raise DataError("No person has the event. Check `cohort.status_codes`, or the event's dates.")


def _with_match_rates(
    files: pd.DataFrame, inputs: StudyInputs, tables: dict[str, pd.DataFrame]
) -> pd.DataFrame:
    """The rate is worked out from shown counts alone."""
    total = tables["participants_flow"].set_index("step")["n"].get(inputs.steps["step"].iloc[-1])
    rates = ["" if pd.isna(n) or pd.isna(total) else f"{n / total:.1%}" for n in files["n_matched"]]
    names = {f"file {k + 1}": spec.file.name for k, spec in enumerate(inputs.parameters.data)}
    return files.assign(file=files["file"].map(names), rate=rates)


def _text(table: pd.DataFrame) -> str:
    rows = [
        {name: _cell(value, name in row["suppressed"].split(";")) for name, value in row.items()}
        for row in table.to_dict("records")
    ]
    text = pd.DataFrame(rows).drop(columns="suppressed").rename(columns=HEADINGS).to_string(index=False)
    return "\n".join(f"  {line}" for line in text.splitlines())


def _cell(value: object, hidden: bool) -> str:
    if hidden or pd.isna(value):
        return "hidden" if hidden else ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,.0f}" if value == int(value) else f"{value:.3g}"
    return str(value)
