"""What the predicted risks are good for: thresholds, net benefit, stability and predictiveness."""

from collections.abc import Iterator

from prsladder import tables
from prsladder.display import cells, draw
from prsladder.display.table import Column
from prsladder.report.exhibits import Content
from prsladder.report.findings import Findings, each_row, recorded, share, time_id
from prsladder.report.prose import heading, see, sentences, series
from prsladder.report.sections import accuracy
from prsladder.report.sections.common import (
    ResultColumns,
    by_horizon,
    pair_columns,
    table,
)
from prsladder.report.sections.comparators import comparators
from prsladder.report.sections.recalibration import recalibration

_GRIDS = {
    "given": "The thresholds are those of the plan.",
    "risks": "The plan named no thresholds, so the curves use a grid that spans the predicted risks. "
    "Not every point of it need be clinically sensible.",
    "both": "The curves use the plan’s thresholds and a grid that spans the predicted risks.",
}
_TABULATED_THRESHOLDS, _CURVE_POINTS = 4, 3


def performance(f: Findings) -> Iterator[Content]:
    if not f.horizons or tables.DISCRIMINATION_MODELS not in f.results:
        yield f.why_unassessed()
        return
    yield accuracy.introduction(f)
    for part in (
        accuracy.discrimination,
        accuracy.calibration,
        _thresholds,
        _net_benefit,
        comparators,
        recalibration,
        _stability,
        _predictiveness,
    ):
        yield from part(f)


def _thresholds(f: Findings) -> Iterator[Content]:
    yield heading("Thresholds and reclassification", "thresholds")
    rows = f.rows(tables.THRESHOLDS_MODELS, model=f.main_models)
    if rows.empty:
        named = bool(f.plan["thresholds"])
        yield (
            (f.omitted("thresholds") or "The thresholds could not be assessed.")
            if named
            else "The plan named no risk thresholds, so nobody was classified."
        )
        return
    rows = rows.sort_values(["horizon", "threshold"], kind="stable")
    pairs = f.main_pairs(f.rows(tables.THRESHOLDS_PAIRS))
    yield sentences(
        f"{see('tbl-thresholds')} counts a person as at high risk when the predicted risk reaches "
        f"{series(map(share, sorted(set(rows['threshold']))), 'or')}.",
        len(pairs) > 0
        and f"{see('tbl-reclassification')} shows how added scores move persons between these categories.",
    )
    column = ResultColumns(tables.THRESHOLDS_MODELS, rows)
    columns = [
        Column("Model", f.model_labels(rows["model"])),
        column("above", "At high risk, %"),
        *map(column, ("sensitivity", "false_positive_rate", "ppv", "npv")),
    ]
    groups = [
        f"Risk of {share(row['threshold'])} or more at {f.horizon(row['horizon'])}" for row in each_row(rows)
    ]
    note = "PPV and NPV: positive and negative predictive values."
    yield table(
        "thresholds",
        f"Classification at risk thresholds, {f.evaluation}",
        columns,
        groups=groups,
        notes=[note],
    )
    if len(pairs):
        columns = [*pair_columns(f, pairs), *ResultColumns(tables.THRESHOLDS_PAIRS, pairs).measures()]
        note = (
            "Events: the net share moved to a higher category. Non-events: the net share moved to a lower "
            "one."
        )
        title = f"Net reclassification improvement, {f.evaluation}"
        yield table("reclassification", title, columns, groups=by_horizon(f, pairs), notes=[note])


def _net_benefit(f: Findings) -> Iterator[Content]:
    yield heading("Net benefit", "net-benefit")
    models = f.compared_in_figures
    rows = f.rows(tables.NET_BENEFIT_MODELS, model=f.full_model)
    smooth = f.figure_rows(tables.NET_BENEFIT_SMOOTH, model=models)
    if not any(
        f.shows(result, "net_benefit", model=f.full_model)
        for result in (tables.NET_BENEFIT_MODELS, tables.NET_BENEFIT_SMOOTH)
    ):
        yield "There were too few events for a decision curve."
        return
    points = rows.groupby("horizon")["net_benefit"].count()
    has_curve = (points >= _CURVE_POINTS) | points.index.isin(smooth["horizon"])
    drawn, sparse = list(points.index[has_curve]), series(map(f.duration, points.index[~has_curve]), "or")
    places = see(*(f"fig-net-benefit-{time_id(horizon)}" for horizon in drawn), "tbl-net-benefit")
    yield sentences(
        "Net benefit counts the true positives of acting on a predicted risk, less the false positives "
        "weighted by the odds of the threshold. A model is useful where it does better than both treating "
        f"everyone and treating no one ({places}).",
        _GRIDS[recorded(f.facts.decision_grid)],
        sparse and f"Too few thresholds can be shown for a curve at {sparse}.",
    )
    for horizon in drawn:
        yield f.figure(
            f"net-benefit-{time_id(horizon)}",
            f"Decision curves for {f.event()} at {f.horizon(horizon)}, {f.evaluation}.",
            draw.draw_net_benefit,
            f.rows(tables.NET_BENEFIT_MODELS, model=models, horizon=horizon),
            f.figure_rows(tables.NET_BENEFIT_TREAT_ALL, horizon=horizon),
            horizon,
            smooth=smooth[smooth["horizon"] == horizon],
        )
    keys = ["horizon", "threshold"]
    if (named := rows["threshold"].isin(f.facts.thresholds or [])).any():
        rows = rows[named]
    else:
        grid = rows.groupby("horizon")["threshold"]
        step = -(-grid.transform("size") // _TABULATED_THRESHOLDS)
        rows = rows[grid.cumcount() % step == step // 2]
    full = ResultColumns(tables.NET_BENEFIT_MODELS, rows)
    gain = full.beside(f, tables.NET_BENEFIT_PAIRS, keys, full=f.full_model, reduced=f.base_model)
    columns = [
        Column("Threshold", [share(threshold) for threshold in rows["threshold"]]),
        full.beside(f, tables.NET_BENEFIT_TREAT_ALL, keys)("net_benefit", "Treat all"),
        full.beside(f, tables.NET_BENEFIT_MODELS, keys, model=f.base_model)("net_benefit", "Base model"),
        full("net_benefit", "Full model"),
        gain("delta_net_benefit", "Full minus base"),
    ]
    title = f"Net benefit at selected thresholds, {f.evaluation}"
    note = sentences(
        "Treating no one has a net benefit of 0.",
        f.evaluation == "optimism-corrected"
        and "Treating everyone involves no model, and needs no correction.",
    )
    yield table("net-benefit", title, columns, groups=by_horizon(f, rows), notes=[note])


def _stability(f: Findings) -> Iterator[Content]:
    rows = f.rows(tables.STABILITY_MODELS, model=f.main_models)
    if rows.empty:
        return
    yield heading("Stability", "stability")
    horizon = rows["horizon"].max()
    full = f.row(tables.STABILITY_MODELS, model=f.full_model, horizon=horizon)
    drawn = f.shows(tables.STABILITY_BINS, "refit_median", model=f.full_model)
    places = see("tbl-stability", drawn and "fig-stability")
    yield sentences(
        "Refitting the models on bootstrap samples shows how much a person’s predicted risk owes to chance "
        f"({places}).",
        full.has("mape_mean")
        and f"In the full model, the risk at {f.horizon(horizon)} moves by "
        f"{cells.format_number(100 * full['mape_mean'], 1)} percentage points on average.",
    )
    column = ResultColumns(tables.STABILITY_MODELS, rows)
    columns = [
        Column("Model", f.model_labels(rows["model"])),
        column("mape_mean", "Mean absolute change in risk, points"),
        column("n_boot_used"),
    ]
    yield table(
        "stability", "Bootstrap stability of the predicted risks", columns, groups=by_horizon(f, rows)
    )
    if drawn:
        bins = f.rows(tables.STABILITY_BINS, model=[f.base_model, f.full_model], horizon=horizon)
        caption = f"Risks from the refitted models against the original risks at {f.horizon(horizon)}."
        yield f.figure("stability", caption, draw.draw_stability, bins, horizon)


def tails(f: Findings) -> str:
    """Which persons the partial measures look at."""
    settings = recorded(f.facts.predictiveness)
    low, high = settings.low, settings.high
    if settings.scale == "risk":
        return "risks " + series([low and f"below {share(low)}", high and f"above {share(high)}"])
    parts = [low and f"the lowest {share(low)}", high and f"the highest {share(1 - high)}"]
    return series(parts) + " of risks"


def _predictiveness(f: Findings) -> Iterator[Content]:
    rows = f.rows(tables.PREDICTIVENESS_MODELS, model=f.main_models)
    if rows.empty:
        return
    yield heading("Predictiveness", "predictiveness")
    horizon = rows["horizon"].max()
    drawn = f.shows(tables.PREDICTIVENESS_CURVE, "risk", model=f.main_models, horizon=horizon)
    base, full = (
        f.row(tables.PREDICTIVENESS_MODELS, model=m, horizon=horizon) for m in (f.base_model, f.full_model)
    )
    flagged = [
        f"{f.model_label(r['model'])} at {f.duration(r['horizon'])}"
        for r in each_row(rows)
        if r["flagged"] is True
    ]
    places = see("tbl-predictiveness", drawn and "fig-predictiveness")
    yield sentences(
        f"The further a model spreads persons from the average risk, the more predictive it is ({places}).",
        f"The partial measures look only at {tails(f)}, where decisions are most likely to change.",
        base.has("pev")
        and full.has("pev")
        and f"At {f.horizon(horizon)}, the base model explains {base.percent('pev')} of the variation in the "
        f"outcome, and the full model {full.percent('pev')}.",
        bool(flagged)
        and f"Higher predictions did not go with higher risk, and so score 0, for {series(flagged)}.",
    )
    ceiling = "The largest partial total gain that any model could reach at this level of risk."
    column = ResultColumns(tables.PREDICTIVENESS_MODELS, rows)
    columns = [
        Column("Model", f.model_labels(rows["model"])),
        column("tg", spanner="Whole curve"),
        column("pev", spanner="Whole curve"),
        column("ptg", "Total gain", spanner="Partial"),
        column("ptg_max", spanner="Partial", note=ceiling),
        column("ppev", "Explained variation", spanner="Partial"),
    ]
    note = sentences(
        "Each measure is 0 for a useless model and at most 1.",
        bool((cells.values(rows, "ptg") < 0).any()) and "Correction for optimism can take one below 0.",
    )
    yield table(
        "predictiveness", f"Predictiveness, {f.evaluation}", columns, groups=by_horizon(f, rows), notes=[note]
    )
    if drawn:
        models = f.compared_in_figures
        frames = [
            f.rows(name, model=models, horizon=horizon)
            for name in (tables.PREDICTIVENESS_MODELS, tables.PREDICTIVENESS_CURVE)
        ]
        caption = f"Predictiveness curves at {f.horizon(horizon)}, {frames[1]['evaluation'][0]}."
        yield f.figure("predictiveness", caption, draw.draw_predictiveness, *frames, horizon)
    pairs = f.main_pairs(f.rows(tables.PREDICTIVENESS_PAIRS))
    if f.shows(tables.PREDICTIVENESS_PAIRS, "delta_ptg_p_value"):
        yield (
            f"{see('tbl-predictiveness-pairs')} compares the models’ partial measures, with permutation "
            "tests for the pre-specified pairs."
        )
        columns = [*pair_columns(f, pairs)]
        column = ResultColumns(tables.PREDICTIVENESS_PAIRS, pairs)
        for name in ("delta_ptg", "delta_ppev"):
            label = column.result.column(name).label
            columns += [column(name, "Change", spanner=label), column(f"{name}_p_value", spanner=label)]
        title = f"Change in predictiveness with added scores, {f.evaluation}"
        yield table("predictiveness-pairs", title, columns, groups=by_horizon(f, pairs))
