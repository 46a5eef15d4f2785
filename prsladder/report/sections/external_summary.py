"""The first page of an external validation."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from prsladder import tables
from prsladder.display.table import Column
from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings, ResultRow
from prsladder.report.prose import bullet, see, sentences, series, strong
from prsladder.report.sections import accuracy, summary
from prsladder.report.sections.common import ResultColumns, adjustment, table
from prsladder.report.sections.verdicts import auc_gain
from prsladder.report.significance import SIGNIFICANCE, holm, p_of_interval


def external(f: Findings) -> Iterator[Content]:
    adaptations = f.manifest.get("adaptations") or {}
    source = (adaptations.get("model") or {}).get("site")
    rows = f.rows(tables.DISCRIMINATION_MODELS, model=f.main_models, horizon=f.horizons[-1:])
    figure = accuracy.calibration_figures(f).get(f.horizons[-1]) if f.horizons else None
    places = see(len(rows) > 0 and "tbl-summary", figure is not None and f"fig-{figure.id}")
    yield sentences(
        summary.persons_followed(f),
        f"We tested how well models developed {f'at site {source}' if source else 'elsewhere'} predict "
        f"{f.event()} in these persons, without refitting them{f' ({places})' if places else ''}.",
        tables.RECALIBRATED_CALIBRATION in f.results
        and f"We then recalibrated them ({see('sec-recalibration')}).",
    )
    yield from map(bullet, _discrimination(f))
    if verdict := _calibration(f):
        yield bullet(verdict)
    if figure:
        yield figure
    if len(rows):
        column = ResultColumns(tables.DISCRIMINATION_MODELS, rows)
        fit = column.beside(f, tables.CALIBRATION_MODELS, ["model", "horizon"])
        columns = [
            Column("Model", f.model_labels(rows["model"])),
            column("auc"),
            fit("oe_risk_ratio") or fit("oe_ratio"),
            fit("slope"),
        ]
        note = f"Every model holds {adjustment(f)}; the base model holds only those."
        yield table("summary", f"External performance at {f.horizon(f.horizons[-1])}", columns, notes=[note])
    yield summary.prediction(f)
    adapted = any(map(adaptations.get, ("standardized_locally", "held_at_development_means")))
    yield summary.caveats(f, adapted and f"The models were adapted to this site ({see('sec-transport')}).")


def _discrimination(f: Findings) -> Iterator[str]:
    gains = [auc_gain(f, score) for score in f.scores]
    p_values = [p_of_interval(gain, "delta_auc") for gain in gains]
    for score, gain, p, adjusted in zip(f.scores, gains, p_values, holm(p_values), strict=True):
        if not gain.has("delta_auc"):
            continue
        name = f.score(score, opening=True)
        if adjusted < SIGNIFICANCE:
            verdict = f"{name} {'improves' if gain['delta_auc'] > 0 else 'worsens'} discrimination."
        elif np.isnan(p):
            verdict = f"{name}."
        else:
            verdict = f"No clear evidence that {f.score(score)} improves discrimination."
        yield sentences(
            strong(verdict),
            f"Adding it to the rest of the model changes the AUC at {f.horizon(f.horizons[-1])} by "
            f"{gain.estimate('delta_auc', 3, signed=True)}.",
            p < SIGNIFICANCE <= adjusted and f"With {len(gains)} scores tested that may be chance.",
            adjusted < SIGNIFICANCE
            and gain["delta_auc"] < 0
            and "Check that its effect alleles are not flipped at this site.",
        )


def _risk_ratio(fit: ResultRow) -> ResultRow:
    """Observed over mean predicted risk. A release of format 1 has only the two risks, and so it is worked out."""
    if fit.has("oe_risk_ratio") or not (fit["observed_risk"] > 0 and fit["expected_risk"] > 0):
        return fit
    ratio = fit["observed_risk"] / fit["expected_risk"]
    margin = np.exp(ndtri(0.975) * fit["observed_risk_se"] / fit["observed_risk"])
    limits = {"oe_risk_ratio_lower": ratio / margin, "oe_risk_ratio_upper": ratio * margin}
    return ResultRow({"oe_risk_ratio": ratio, **limits})


def _calibration(f: Findings) -> str:
    """The level is judged by risks, not events: with a competing event, the events can agree while risks do not."""
    fit = f.row(tables.CALIBRATION_MODELS, model=f.full_model, horizon=f.horizons[-1:])
    ratio = _risk_ratio(fit)
    if not ratio.has("oe_risk_ratio", "oe_risk_ratio_lower", "oe_risk_ratio_upper"):
        return ""
    faults = series(
        [
            ratio["oe_risk_ratio_lower"] > 1 and "too low on average",
            ratio["oe_risk_ratio_upper"] < 1 and "too high on average",
            fit["slope_lower"] > 1 and "too moderate",
            fit["slope_upper"] < 1 and "too extreme",
        ]
    )
    return sentences(
        strong(
            f"The full model’s predicted risks are {faults} for these persons."
            if faults
            else "No clear sign of miscalibration in the full model’s predicted risks."
        ),
        fit.has("expected_risk", "observed_risk")
        and f"It predicts a mean risk of {fit.percent('expected_risk')}, and {fit.percent('observed_risk')} was "
        "observed.",
        f"The ratio of observed to predicted risk is {ratio.estimate('oe_risk_ratio')}"
        + (f" and the calibration slope {fit.estimate('slope')}; both are" if fit.has("slope") else "; it is")
        + " 1 when the risks are right.",
    )
