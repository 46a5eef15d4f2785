"""Published risks beside the models: at one site, and pooled."""

from collections.abc import Iterator

import pandas as pd

from prsladder import tables
from prsladder.display import cells, draw
from prsladder.display.table import Column
from prsladder.report.exhibits import Content, FigureExhibit
from prsladder.report.findings import Findings
from prsladder.report.prose import heading, see, sentences, series
from prsladder.report.sections.common import ResultColumns, table, text_column

_PAIR = ["full", "reduced", "horizon"]


def comparators(f: Findings) -> Iterator[Content]:
    if not f.facts.comparators:
        return
    yield heading("Comparison with published risks", "comparators")
    for number, (name, horizon) in enumerate(f.facts.comparators.items(), 1):
        if reason := f.omitted(f"comparator:{name}"):
            yield reason
        else:
            yield from _comparator(f, name, horizon, f"comparator-{number}")


def _comparator(f: Findings, name: str, horizon: float, id: str) -> Iterator[Content]:
    label = f.label(name)
    own, fit = (
        f.row(result, model=name) for result in (tables.DISCRIMINATION_MODELS, tables.CALIBRATION_MODELS)
    )
    gain = f.row(tables.DISCRIMINATION_PAIRS, full=f.full_model, reduced=name)
    is_subset = name in f.facts.incomplete_comparators
    figures = list(_figures(f, name, horizon, id, is_subset))
    places = see(f"tbl-{id}", f"tbl-{id}-differences", *(f"fig-{figure.id}" for figure in figures))
    yield sentences(
        f"The risks from {label} at {f.horizon(horizon)} were evaluated as they stand ({places}).",
        is_subset and "Persons without such a risk are left out of the comparison, for the models too.",
        own.has("auc") and f"Their AUC is {own.estimate('auc', 3)}.",
        gain.has("delta_auc")
        and f"The {gain['evaluation']} AUC of the full model differs from it by "
        f"{gain.estimate('delta_auc', 3, signed=True)}.",
        fit.has("expected_risk", "observed_risk")
        and f"Their mean is {fit.percent('expected_risk')}, and a risk of {fit.percent('observed_risk')} was observed.",
    )
    column = ResultColumns(tables.DISCRIMINATION_MODELS, f.rows(tables.DISCRIMINATION_MODELS, model=name))
    concordance, calibration = (
        column.beside(f, result, ["model", "horizon"])
        for result in (tables.CONCORDANCE_MODELS, tables.CALIBRATION_MODELS)
    )
    measures = [
        column("n"),
        calibration("observed_events"),
        *column.measures(),
        *concordance.measures(),
        calibration("oe_risk_ratio"),
        calibration("slope"),
        calibration("ici", "ICI, points"),
    ]
    shown = [measure for measure in measures if measure]
    columns = [
        Column("Measure", [measure.label for measure in shown]),
        Column(label, [cell for measure in shown for cell in measure.cells]),
    ]
    note = "The slope is that of a logistic regression on the logit of the risk."
    yield table(id, f"Performance of {label} at {f.horizon(horizon)}", columns, notes=[note])
    yield _differences(f, name, id)
    yield from figures


def _differences(f: Findings, name: str, id: str) -> Content:
    pairs = f.rows(tables.DISCRIMINATION_PAIRS, full=f.main_models, reduced=name)
    column = ResultColumns(tables.DISCRIMINATION_PAIRS, pairs)
    columns = [
        Column("Model", f.model_labels(pairs["full"])),
        column("delta_auc", spanner="Difference in"),
        column.beside(f, tables.CONCORDANCE_PAIRS, _PAIR)("delta_concordance", spanner="Difference in"),
        column("delta_brier", spanner="Difference in"),
    ]
    for threshold in (f.facts.thresholds or [])[:2]:
        benefit = column.beside(f, tables.NET_BENEFIT_PAIRS, _PAIR, threshold=threshold)
        label = f"Net benefit at {cells.format_percent(threshold, 1)}"
        columns.append(benefit("delta_net_benefit", label, spanner="Difference in"))
    note = "The model is the better where its difference is positive, or for the Brier score negative."
    return table(
        f"{id}-differences", f"Each model minus {f.label(name)}, {f.evaluation}", columns, notes=[note]
    )


def _figures(f: Findings, name: str, horizon: float, id: str, is_subset: bool) -> Iterator[FigureExhibit]:
    at = f"at {f.horizon(horizon)}"
    if f.shows(tables.CALIBRATION_GROUPS, "observed_risk", model=name) or f.shows(
        tables.CALIBRATION_CURVE, "observed", model=name
    ):
        names = (tables.CALIBRATION_MODELS, tables.CALIBRATION_GROUPS, tables.CALIBRATION_CURVE)
        frames = (f.figure_rows(result, model=name) for result in names)
        caption = f"Observed risk of {f.event()} against that from {f.label(name)} {at}."
        yield f.figure(f"{id}-calibration", caption, draw.draw_calibration, *frames, horizon)
    # The curves of the models, and of treating all, are those of every person.
    if not is_subset and f.shows(tables.NET_BENEFIT_MODELS, "net_benefit", model=name):
        curves = f.rows(tables.NET_BENEFIT_MODELS, model=[f.full_model, name])
        everyone = f.figure_rows(tables.NET_BENEFIT_TREAT_ALL)
        caption = f"Decision curves of the full model and of {f.label(name)} {at}."
        yield f.figure(f"{id}-net-benefit", caption, draw.draw_net_benefit, curves, everyone, horizon)


def comparator_methods(f: Findings) -> str:
    return sentences(
        bool(f.facts.comparators)
        and f"The published risks of {series(map(f.label, f.facts.comparators))} were not refitted. Their "
        "calibration slope is from a logistic regression with the same allowance for censoring, and their "
        "differences from the models are paired, with errors from influence functions.",
        bool(f.facts.comparators and f.facts.validation)
        and "Each such difference and its interval were moved by the optimism of the model.",
    )


def pooled_comparators(f: Findings) -> Iterator[Content]:
    own, gains = f.rows(tables.POOLED_PERFORMANCE), f.rows(tables.POOLED_GAINS, full=f.full_model)
    own = own[~own["model"].isin(f.models) & (own["n_sites"] > 0)]
    if own.empty:
        return
    gains = gains.assign(model=gains["reduced"]) if len(gains) else own[:0]
    rows = pd.concat(
        [own, gains[gains["model"].isin(own["model"]) & (gains["n_sites"] > 0)]], ignore_index=True
    )
    rows = rows.sort_values(["model", "horizon"], kind="stable")
    declared = tables.PERFORMANCE_POOLING.measures | tables.GAIN_POOLING.measures
    measures = [declared[name] for name in rows["measure"]]
    labels = [
        f"{measure.label}: full model minus this, {evaluation}" if measure.signed else measure.label
        for measure, evaluation in zip(measures, rows["evaluation"], strict=True)
    ]
    estimates = [
        cells.interval(rows[place : place + 1], "value", digits=measure.decimals, signed=measure.signed)[0]
        for place, measure in enumerate(measures)
    ]
    yield heading("Comparison with published risks", "comparators")
    yield f"{see('tbl-comparators')} pools each published risk over the sites that have it."
    columns = [
        Column("Measure", labels),
        Column("Pooled (95%\u00a0CI)", estimates),
        text_column("Sites", rows["sites"]),
    ]
    groups = [
        f"{f.label(name)} at {f.horizon(time)}"
        for name, time in zip(rows["model"], rows["horizon"], strict=True)
    ]
    yield table(
        "comparators", "Published risks, and the full model’s difference from them", columns, groups=groups
    )
