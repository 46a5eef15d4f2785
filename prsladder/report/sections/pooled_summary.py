"""The first page of the report of a meta-analysis."""

from collections.abc import Iterator
from typing import Any

from prsladder import tables
from prsladder.display import cells, draw
from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings, ResultRow, each_row
from prsladder.report.prose import bullet, plural, see, sentences, series, strong
from prsladder.report.sections import estimation, population, summary
from prsladder.report.sections.common import adjustment, hazard_change, sign_note
from prsladder.report.sections.pooled import setting
from prsladder.report.sections.verdicts import BELOW_ONE
from prsladder.report.significance import SIGNIFICANCE, holm


def pooled_summary(f: Findings) -> Iterator[Content]:
    developed = len(f.rows(tables.POOLED_SITES, kind="study")) > 0
    yield sentences(
        f"The sites ran the same plan, and shared only protected results ({see('tbl-sites')}).",
        _role(f, "study", "Models were fitted"),
        _role(f, "external", "Existing models were validated"),
        developed
        and f"Each score is adjusted for {adjustment(f, full=True)}"
        + (f", and for the other {plural('score', len(f.scores) - 1)}" if len(f.scores) > 1 else "")
        + ".",
        developed and estimation.ratio_note(f),
        sign_note(f),
    )
    if developed:
        rows = [f.row(tables.POOLED_COEFFICIENTS, model=f.full_model, term=score) for score in f.scores]
        for score, row, adjusted_p in zip(f.scores, rows, holm([r["p_value"] for r in rows]), strict=True):
            yield bullet(_verdict(f, score, row, adjusted_p))
        if any(row["hr"] < 1 and (row["hr_upper"] < 1 or _at_every_site(row)) for row in rows):
            yield BELOW_ONE
    if lines := [*_discrimination(f), *_calibration(f)]:
        yield sentences(strong("Prediction."), *lines)
    if f.shows(tables.POOLED_COEFFICIENTS, "hr", model=f.full_model):
        frames = (tables.POOLED_COEFFICIENTS, tables.POOLED_SITE_COEFFICIENTS)
        caption = f"Hazard ratios of {f.event()} per SD in the full model, by site and pooled."
        yield f.figure(
            "pooled-hazard-ratios",
            caption,
            draw.draw_pooled,
            *(f.rows(n, model=f.full_model) for n in frames),
        )
    yield population.bias_verdict(f)
    yield summary.caveats(f, "With few sites, the intervals of a meta-analysis are wide.")


def _role(f: Findings, kind: str, did: str) -> str:
    """The sites of one kind. A biobank can be of both kinds, so there is no total over the two."""
    rows = f.rows(tables.POOLED_SITES, kind=kind)
    if rows.empty:
        return ""
    total = ResultRow({column: cells.values(rows, column).sum() for column in ("n", "n_events")})
    size = (
        f", on {total.count('n')} persons with a first diagnosis, {total.count('n_events')} of them with "
        f"{f.event()}"
    )
    return f"{did} at {series(rows['site'])}{size if total.has('n', 'n_events') else ''}."


def _at_every_site(row: ResultRow) -> bool:
    return row["every_site_p_value"] < SIGNIFICANCE


def _verdict(f: Findings, score: str, row: ResultRow, adjusted_p: float) -> str:
    """The verdict follows the headline interval, and never denies what each site shows on its own."""
    name = f.score(score, opening=True)
    if not row.has("hr"):
        return f"{strong(name + ':')} no site released a hazard ratio."
    source = (
        f"from {row['sites']} alone" if row["n_sites"] == 1 else f"pooled over {row.count('n_sites')} sites"
    )
    numbers = f"hazard ratio {row.estimate('hr')}, {source}."
    clear, common = (row[f"{hr}_lower"] > 1 or row[f"{hr}_upper"] < 1 for hr in ("hr", "hr_fixed"))
    if clear and (adjusted_p < SIGNIFICANCE or _at_every_site(row)):
        verdict = sentences(
            strong(f"{name} adds information."),
            f"One standard deviation (SD) higher goes with {hazard_change(row)} of {f.event()}: {numbers}",
            _at_every_site(row) and "Every site shows this on its own.",
        )
    elif clear:
        verdict = sentences(
            strong(f"{name} may add information:"),
            numbers,
            f"With {len(f.scores)} scores tested that may be chance "
            f"(adjusted {ResultRow({'p_value': adjusted_p}).p()}).",
        )
    elif _at_every_site(row):
        verdict = sentences(
            strong(f"{name} adds information at each of these sites."),
            f"Their common hazard ratio is {row.estimate('hr_fixed')}.",
            f"They are too few to settle its size in biobanks at large: {numbers}",
        )
    else:
        verdict = sentences(
            strong(f"No clear evidence that {f.score(score)} adds information across sites:"),
            numbers,
            common and f"Assuming one effect at every site gives {row.estimate('hr_fixed')}.",
        )
    return sentences(
        verdict,
        row.has("hr_prediction_lower")
        and f"At a new site, expect {row.number('hr_prediction_lower')} to {row.number('hr_prediction_upper')}.",
    )


def _last(f: Findings, name: str, **where: Any) -> dict[str, ResultRow]:
    """For each kind of evaluation, the row of the last horizon that has an estimate."""
    rows = sorted(each_row(f.rows(name, **where)), key=lambda row: row["horizon"])
    return {setting(f, row): row for row in rows if row.has("value")}


def _discrimination(f: Findings) -> Iterator[str]:
    for kind, row in _last(f, tables.POOLED_PERFORMANCE, measure="auc", model=f.full_model).items():
        where = {"horizon": row["horizon"]}
        base = _last(f, tables.POOLED_PERFORMANCE, measure="auc", model=f.base_model, **where).get(kind)
        pair = {"full": f.full_model, "reduced": f.base_model}
        gain = _last(f, tables.POOLED_GAINS, measure="delta_auc", **pair, **where).get(kind)
        text = f"At {f.duration(row['horizon'])}, the full model’s AUC ({kind}) is {row.estimate('value', 3)}"
        if gain:
            fewer = "" if gain["sites"] == row["sites"] else f", at {series(gain['sites'].split('; '))} alone"
            yield f"{text}, a change of {gain.estimate('value', 3, signed=True)} from the base model{fewer}."
        else:
            yield text + (f", against {base.number('value', 3)} with no score." if base else ".")


def _calibration(f: Findings) -> Iterator[str]:
    """The ratio of events can be 1 where more deaths make the risks too high, so that of risks leads."""
    names = {
        "oe_risk_ratio": "Its ratio of observed to predicted risk ({}), which is 1 when the risks are right,",
        "oe_ratio": "Its ratio of observed to expected events ({}), which can be 1 though the risks are wrong,",
    }
    stated: set[tuple[str, str]] = set()
    for measure, subject in names.items():  # a site can have hidden its risks
        where = {"measure": measure, "model": f.full_model}
        for kind, row in _last(f, tables.POOLED_PERFORMANCE, **where).items():
            sites = each_row(f.rows(tables.POOLED_SITE_PERFORMANCE, horizon=row["horizon"], **where))
            sites = [
                s
                for s in sites
                if s.has("value") and setting(f, s) == kind and (kind, s["site"]) not in stated
            ]
            stated |= {(kind, site["site"]) for site in sites}
            if own := [f"{site.estimate('value')} at {site['site']}" for site in sites]:
                yield f"{subject.format(kind)} is {series(own)}."
