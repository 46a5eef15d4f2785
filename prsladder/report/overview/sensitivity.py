"""The sensitivity analyses: what each changes, and a forest of them for each endpoint."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

import pandas as pd

from prsladder.display import cells
from prsladder.display.table import Column
from prsladder.phrases import capitalized, mid_sentence
from prsladder.report.exhibits import Content
from prsladder.report.overview.findings import OverviewFindings
from prsladder.report.overview.merging import merge
from prsladder.report.prose import see, sentences, series, strong
from prsladder.report.sections.common import ResultColumns, table, text_column
from prsladder.report.sections.reproducibility import setting_text
from prsladder.study.plan.shared import OUTCOME
from prsladder.study.release.folder import ListedAnalysis

_IN_WORDS = {
    ("prevalent", "drop"): "only persons diagnosed after recruitment",
    ("prevalent", "keep"): "also persons diagnosed before recruitment",
    ("index", "diagnosis"): "everyone enters at diagnosis",
    ("competing", False): "no competing event",
    ("hazard", "subdistribution"): "Fine and Gray’s subdistribution hazard",
    ("missing_covariates", "impute"): "missing covariates imputed",
}


def _changes(o: OverviewFindings, analysis: ListedAnalysis) -> Iterator[str]:
    """How an analysis differs from its endpoint's main one, as far as a release records it."""

    def names(variables: list[str]) -> str:
        return series(mid_sentence(o.wording.labels.get(name, name.replace("_", " "))) for name in variables)

    def settings(each: ListedAnalysis) -> dict:
        plan = each.plan | each.plan.get("ladder", {})
        return plan | {
            "ladder": None,
            "local_covariates": None,
            "covariates": [*plan["covariates"], *plan["local_covariates"]],
        }

    main = o.endpoints.get(analysis.endpoint, analysis)
    if o.only_validates(analysis) and not o.only_validates(main):
        yield "validation of existing models"
    if filters := [name for name in analysis.filters if name not in main.filters]:
        yield f"persons selected by {names(filters)}"
    yield from _other_definitions(main, analysis)
    before, after = settings(main), settings(analysis)
    for key in before | after:
        old, new = before.get(key), after.get(key)
        if old == new:
            continue
        if key in ("covariates", "scores"):
            added, dropped = (
                [name for name in a if name not in b] for a, b in permutations((after[key], before[key]))
            )
            yield from filter(
                None, [added and f"with {names(added)}", dropped and f"without {names(dropped)}"]
            )
        elif isinstance(new, str | bool) and (key, new) in _IN_WORDS:
            yield _IN_WORDS[key, new]
        elif key == OUTCOME and analysis.conditions:
            continue  # the conditions were named above
        elif key != "signs" or before["scores"] == after["scores"]:
            yield f"{key.replace('_', ' ')}: {setting_text(new)}"


def _other_definitions(main: ListedAnalysis, analysis: ListedAnalysis) -> Iterator[str]:
    for name in dict.fromkeys(row["condition"] for row in analysis.conditions):
        before, after = (
            [row for row in each.conditions if row["condition"] == name] for each in (main, analysis)
        )
        if before != after:
            sources = series((f"{', '.join(row['codes'])} in {row['table']}" for row in after), "or")
            excepted = series(
                [*after[0]["except"], *(f"persons with {other}" for other in after[0]["unless"])]
            )
            yield f"{mid_sentence(after[0]['label'])} as {sources}" + (
                f", except {excepted}" if excepted else ""
            )


def _definitions(o: OverviewFindings) -> Iterator[Content]:
    by_endpoint = {}
    for endpoint, number in o.numbers.items():
        if own := [
            each for each in o.analyses if each.endpoint == endpoint and not (each.is_main or each.left_out)
        ]:
            changes = ["; ".join(_changes(o, each)) or "other data, codes or filters" for each in own]
            columns = [
                Column("Analysis", [each.label for each in own]),
                text_column("Difference from the main analysis", map(capitalized, changes)),
            ]
            by_endpoint[number] = [table("sensitivity-analyses", "The sensitivity analyses", columns)]
    return merge(by_endpoint)


def sensitivity(o: OverviewFindings) -> Iterator[Content]:
    if all(each.is_main for each in o.analyses):
        yield "The plan named no sensitivity analyses."
        return
    if o.rows["is_main"].all():
        yield f"The data could not support any of the sensitivity analyses ({see('sec-warnings')})."
        return
    forests = []
    for endpoint, rows in o.rows.groupby("endpoint", sort=False):
        id = "-".join(["sensitivity", str(o.numbers[endpoint]), *re.findall("[a-z0-9]+", endpoint.lower())])
        caption = f"{o.endpoints[endpoint].endpoint_label}: hazard ratios per SD in each analysis."
        if not rows["is_main"].all() and (forest := o.forest(id, caption, rows, rows["analysis_label"])):
            forests.append(forest)
    places = [see(f"fig-{forest.id}") for forest in forests]
    yield sentences(
        f"{see('tbl-sensitivity-analyses')} says what each analysis changes. Each standardizes the scores on its own "
        "persons. The analyses share persons, so they are not independent tests, and their intervals are not adjusted.",
        places
        and f"The hazard ratios are drawn in {f'{places[0]} to {places[-1]}' if len(places) > 2 else series(places)}.",
        f"{see('tbl-sensitivity')} has the numbers.",
    )
    yield from _definitions(o)
    yield from forests


def robustness(o: OverviewFindings, clear: pd.DataFrame) -> str:
    """Whether the clear associations of the main analyses keep their direction."""
    if "hr" not in o.rows:
        return ""
    others = o.rows[~o.rows["is_main"]].dropna(subset="hr")
    pairs = others.merge(clear[["endpoint", "term", "hr"]], on=["endpoint", "term"], suffixes=("", "_main"))
    if pairs.empty:
        return ""
    same = ((pairs["hr"] - 1) * (pairs["hr_main"] - 1) > 0).sum()
    return (
        f"{strong('Sensitivity analyses.')} Of their {len(pairs)} estimates of the clear associations, "
        f"{'all' if same == len(pairs) else same} point the same way as the main analysis ({see('sec-sensitivity')})."
    )


def only_where(shown: pd.Series, column: Column | None) -> Column | None:
    """A column that is blank in the other rows; None if it has nothing to show."""
    if column is None or all(cell == cells.Cell(cells.MISSING) for cell in column.cells):
        return None
    return replace(
        column, cells=[cell if show else "" for cell, show in zip(column.cells, shown, strict=True)]
    )


def appendix(o: OverviewFindings) -> Iterator[Content]:
    rows = o.rows
    if rows["is_main"].all():
        yield "The main text holds all the results."
        return
    yield f"{see('tbl-sensitivity')} has the numbers behind the forests of the sensitivity analyses."
    column = ResultColumns(o.result, rows)
    is_first = ~rows.duplicated(["endpoint", "analysis"])
    validated = not pd.isna(cells.values(rows[~rows["is_main"]], "delta_auc")).all()
    columns = [
        Column("Analysis", rows["analysis_label"].where(is_first, "")),
        *(only_where(is_first, column(name)) for name in ("n_sites", "n", "n_events") if name in rows),
        text_column("Score", rows["score_label"]),
        column("hr", "HR per SD"),
        column("p_value"),
        column("i_squared") if o.is_pooled else None,
        only_where(is_first, column("delta_auc", "Full model’s gain in AUC")) if validated else None,
    ]
    note = sentences(
        "HR: hazard ratio in the full model. The p-values are not adjusted.",
        validated and "The gain is over the model without the scores, at the last horizon.",
    )
    yield table(
        "sensitivity",
        "Every analysis of every endpoint",
        columns,
        groups=rows["endpoint_label"],
        notes=[note],
    )
