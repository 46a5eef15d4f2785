"""The overview's first page, and its table of endpoints."""

from collections.abc import Iterator
from urllib.parse import quote

import numpy as np
import pandas as pd

from prsladder.display import cells
from prsladder.display.table import Column
from prsladder.phrases import capitalized
from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings, each_row
from prsladder.report.overview import population
from prsladder.report.overview.findings import OverviewFindings
from prsladder.report.overview.merging import listed_numbers
from prsladder.report.overview.sensitivity import only_where, robustness
from prsladder.report.prose import bullet, heading, link, other_report, plural, see, sentences, series, strong
from prsladder.report.sections.common import ResultColumns, sign_note, table
from prsladder.report.sections.verdicts import BELOW_ONE, weigh
from prsladder.report.significance import SIGNIFICANCE, holm

_MOST_NAMED = 4
_MOST_ROWS = 20  # of a forest that leaves room for the verdicts on the first page


def _named(o: OverviewFindings, endpoints: list[str]) -> str:
    """Endpoints within a sentence: by name, or by number where they are many."""
    if len(endpoints) <= 2:
        return series(f"‘{o.endpoints[endpoint].endpoint_label}’" for endpoint in endpoints)
    return f"endpoints {listed_numbers([o.numbers[endpoint] for endpoint in endpoints])}"


def summary(o: OverviewFindings) -> Iterator[Content]:
    n_sensitivity = len({each.analysis for each in o.analyses if not each.is_main})
    sites = o.release.manifest.get("sites") or []
    caption = f"{'Pooled hazard' if o.is_pooled else 'Hazard'} ratios per SD in each endpoint’s full model."
    forest = (
        o.forest("overview", caption, o.main, o.main["endpoint_label"], side_by_side=len(o.main) > _MOST_ROWS)
        or o.forest_of_gains()
    )
    yield sentences(
        f"We asked whether polygenic scores help to predict what follows a first diagnosis, for {len(o.endpoints)} "
        f"{plural('endpoint', len(o.endpoints))}"
        + (f" at {series(sites)}" if sites else "")
        + f" ({see(forest is not None and 'fig-overview', len(o.main) > 0 and 'tbl-endpoints') or 'see below'}).",
        n_sensitivity
        and f"The plan has {n_sensitivity} sensitivity {'analysis' if n_sensitivity == 1 else 'analyses'}.",
    )
    if forest:
        yield forest
    yield from map(bullet, _verdicts(o))
    clear = o.main[o.main["adjusted_p"] < SIGNIFICANCE]
    if (cells.values(clear, "hr") < 1).any():
        yield BELOW_ONE
    yield _prediction(o)
    yield robustness(o, clear)
    yield population.bias_verdict(o, clear)
    left_out = sum(bool(each.left_out) for each in o.analyses)
    yield sentences(
        strong("Read with care."),
        *_other_findings(o),
        f"Selecting persons by a first diagnosis can bias a score’s hazard ratio ({see('sec-limitations')}).",
        left_out
        and f"The data could not support {link(f'{left_out} of the {len(o.analyses)} analyses', 'sec-warnings')}.",
    )


def _verdicts(o: OverviewFindings) -> Iterator[str]:
    """One for each score, or one for all where each endpoint has scores of its own."""
    tested = o.main[o.main["adjusted_p"].notna()]
    n_tests = int(o.is_tested.sum())
    allowing = f", once all {n_tests} tests are allowed for" if n_tests > 1 else ""
    if tested["term"].nunique() > _MOST_NAMED:
        n_clear = (tested["adjusted_p"] < SIGNIFICANCE).sum()
        yield f"{strong(f'Of the {n_tests} associations of a score with an endpoint, {n_clear} are clear')}{allowing}."
        return
    for score, rows in tested.groupby("term", sort=False):
        clear = rows[rows["adjusted_p"] < SIGNIFICANCE]
        # Doubt about the mean over few sites must not deny what each of them shows.
        at_every_site = cells.values(rows, "every_site_p_value") < SIGNIFICANCE
        unsettled = _named(o, list(rows["endpoint"][at_every_site & (rows["adjusted_p"] >= SIGNIFICANCE)]))
        if clear.empty and unsettled:
            claim = strong(f"{o.score(score, opening=True)} is associated with {unsettled} at each site")
            yield f"{claim}. Its mean over biobanks at large is less sure{allowing}."
            continue
        if clear.empty:
            which = "any endpoint" if len(rows) > 1 else _named(o, list(rows["endpoint"]))
            yield f"{strong(f'No clear evidence that {o.score(score)} is associated with {which}')}{allowing}."
            continue
        share = f"{len(clear)} of {len(rows)} endpoints" if len(o.endpoints) > 1 else "the endpoint"
        directions = {"higher": clear[clear["hr"] > 1], "lower": clear[clear["hr"] < 1]}
        yield sentences(
            f"{strong(f'{o.score(score, opening=True)} is associated with {share}')}{allowing}.",
            *(
                f"A higher score goes with a {direction} hazard for {_named(o, list(found['endpoint']))} "
                f"({_range(found['hr'], 2, 'hazard ratio')} per SD)."
                for direction, found in directions.items()
                if len(found)
            ),
            unsettled and f"Each site on its own also shows an association with {unsettled}.",
        )


def _range(values: pd.Series, digits: int, noun: str) -> str:
    ends = dict.fromkeys(cells.format_number(end, digits) for end in (values.min(), values.max()))
    return f"{plural(noun, len(values))} {' to '.join(ends)}"


def _prediction(o: OverviewFindings) -> str:
    gains = o.main.drop_duplicates("endpoint")
    shown = gains[~np.isnan(cells.values(gains, "delta_auc"))]
    if shown.empty:
        return ""
    above = (cells.values(shown, "delta_auc_lower") > 0).sum()
    ends = dict.fromkeys(
        cells.format_number(end, 3, signed=True) for end in shown["delta_auc"].agg(["min", "max"])
    )
    return sentences(
        strong("Prediction."),
        f"With the scores added to the other predictors, the AUC changes by {' to '.join(ends)}.",
        len(shown) > 1
        and not np.isnan(cells.values(shown, "delta_auc_lower")).all()
        and f"The 95% interval lies above 0 for {above} of {len(shown)} endpoints, with no allowance for their number.",
    )


def _other_findings(o: OverviewFindings) -> Iterator[str]:
    """What a hazard ratio in the forest does not show."""
    evidence = [
        (endpoint, each) for endpoint, f in o.findings.items() if f.kind == "study" for each in weigh(f)
    ]
    findings = {
        "A score’s hazard ratio changes over follow-up, and so is an average,": [
            e.proportionality for _, e in evidence
        ],
        "A score is associated with the competing event": [e.competing for _, e in evidence],
    }
    for words, rows in findings.items():
        tests = [
            (endpoint, row["p_value"])
            for (endpoint, _), row in zip(evidence, rows, strict=True)
            if row.has("p_value")
        ]
        adjusted = holm([p for _, p in tests])
        if clear := {
            endpoint: None for (endpoint, _), p in zip(tests, adjusted, strict=True) if p < SIGNIFICANCE
        }:
            yield f"{words} for {_named(o, list(clear))}."


def endpoints(o: OverviewFindings) -> Iterator[Content]:
    if len(o.main):
        yield f"{see('tbl-endpoints')} gives the main analysis of each endpoint."
        yield _table(o)
    yield from population.onset(o)
    yield from population.screens(o)
    yield heading("Full reports", "reports")
    yield (
        "Each endpoint has a report of its own, with its participants, risks, performance and checklists. The links "
        "work while the reports stay in their folders."
    )
    for endpoint, listed in o.endpoints.items():
        if not listed.folder:
            yield f"{o.numbered(listed)}: not analysed. {listed.left_out or ''}"
            continue
        f = o.findings[endpoint]
        others = [
            other_report(each.label, quote(each.folder))
            for each in o.analyses
            if each.endpoint == endpoint and each.folder and not each.is_main
        ]
        yield (
            sentences(
                f"{other_report(o.numbered(listed), quote(listed.folder))}.",
                _events(f, listed.endpoint_label),
                o.is_pooled and f"Sites: {series(f.manifest['sites'])}.",
                sign_note(f),
                others and f"Also in full: {series(others)}.",
            )
        )


def _events(f: Findings, label: str) -> str:
    """An endpoint's events, where the plan names them and its label does not."""
    named = {role: f.event(role) for role in ("event", "competing") if not f.event(role).startswith("the ")}
    return sentences(
        "event" in named
        and named["event"].lower() not in label.lower()
        and f"The event is {named['event']}.",
        f.competing and "competing" in named and f"The competing event is {named['competing']}.",
    )


def _table(o: OverviewFindings) -> Content:
    """A row for each endpoint, with what its full model shows, and under it a row for each score."""
    lines = pd.concat(
        [o.main.drop_duplicates("endpoint"), o.main[o.is_tested]], keys=[True, False], names=["heads"]
    )
    lines = lines.reset_index("heads").sort_index(kind="stable").reset_index(drop=True)
    heads, column = lines["heads"], ResultColumns(o.result, lines)
    columns = [
        Column("Endpoint and score", lines["endpoint_label"].where(heads, lines["score_label"])),
        *(only_where(heads, column(name)) for name in ("n_sites", "n", "n_events") if name in lines),
        only_where(~heads, column("hr", "HR per SD")),
        only_where(~heads, column("p_value")),
        only_where(~heads, Column("Adjusted p", cells.p_value(lines, "adjusted_p"))),
        only_where(~heads, column("i_squared")) if o.is_pooled else None,
        only_where(heads, column("delta_auc", "Gain in AUC")),
    ]
    notes = [
        "HR: hazard ratio in the full model." if o.is_tested.any() else "",
        f"Adjusted p: by Holm’s method, over the {o.is_tested.sum()} tests of this table."
        if o.is_tested.any()
        else "",
        "Estimates are pooled over the sites. I²: the share of the variation that is between them."
        if o.is_pooled
        else "",
        _horizons(o),
    ]
    shown = (
        series([o.is_tested.any() and "hazard ratios", columns[-1] and "gains in AUC"])
        or "persons and events"
    )
    title = f"{capitalized(shown)} by endpoint"
    return table("endpoints", title, columns, indent=~heads, notes=notes)


def _horizons(o: OverviewFindings) -> str:
    settings: dict[str, list[int]] = {}
    for row in each_row(o.main.drop_duplicates("endpoint")):
        if row.has("horizon") and row["endpoint"] in o.findings:
            f = o.findings[row["endpoint"]]
            setting = ", ".join(filter(None, [f"at {f.horizon(row['horizon'])}", f.evaluation]))
            settings.setdefault(setting, []).append(o.numbers[row["endpoint"]])
    parts = [
        f"{setting} ({plural('endpoint', len(numbers))} {listed_numbers(numbers)})"
        if len(settings) > 1
        else setting
        for setting, numbers in settings.items()
    ]
    return f"Gain in AUC: what the scores add to the other predictors, {'; '.join(parts)}." if parts else ""
