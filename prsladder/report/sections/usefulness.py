"""What the predicted risks are good for: thresholds, net benefit, stability and predictiveness."""

from collections.abc import Iterator

from prsladder.display import cells, draw
from prsladder.display.table import Column
from prsladder.report.exhibits import Block
from prsladder.report.findings import Findings, each_row, share, time_id
from prsladder.report.prose import heading, see, sentences, series
from prsladder.report.sections import accuracy
from prsladder.report.sections.common import aligned, by_horizon, counts, estimates, pair_columns, table

_GRIDS = {
    "given": "The thresholds are those of the plan.",
    "risks": "The plan named no thresholds, so the curves use a grid that spans the predicted risks. "
    "Not every point of it need be clinically sensible.",
    "both": "The curves use the plan’s thresholds and a grid that spans the predicted risks.",
}
_TABULATED_THRESHOLDS, _CURVE_POINTS = 4, 3


def performance(f: Findings) -> Iterator[Block]:
    if not f.horizons or "discrimination_models" not in f.results:
        yield f.why_unassessed()
        return
    yield accuracy.introduction(f)
    for part in (
        accuracy.discrimination,
        accuracy.calibration,
        _thresholds,
        _net_benefit,
        _stability,
        _predictiveness,
    ):
        yield from part(f)


def _thresholds(f: Findings) -> Iterator[Block]:
    yield heading("Thresholds and reclassification", "thresholds")
    rows = f.rows("thresholds_models", model=f.main_models)
    if rows.empty:
        named = bool(f.plan["thresholds"])
        yield (
            (f.omitted("thresholds") or "The thresholds could not be assessed.")
            if named
            else "The plan named no risk thresholds, so nobody was classified."
        )
        return
    rows = rows.sort_values(["horizon", "threshold"], kind="stable")
    pairs = f.main_pairs(f.rows("thresholds_pairs"))
    yield sentences(
        f"{see('tbl-thresholds')} counts a person as at high risk when the predicted risk reaches "
        f"{series(map(share, sorted(set(rows['threshold']))), 'or')}.",
        len(pairs) > 0
        and f"{see('tbl-reclassification')} shows how added scores move persons between these categories.",
    )
    measures = {
        "above": "At high risk",
        "sensitivity": "Sensitivity",
        "false_positive_rate": "False-positive rate",
        "ppv": "PPV",
        "npv": "NPV",
    }
    columns = [
        Column("Model", f.model_labels(rows["model"])),
        *(estimates(f"{label}, %", rows, column, 1, percent=True) for column, label in measures.items()),
    ]
    groups = [
        f"Risk of {share(row['threshold'])} or more at {f.span(row['horizon'])}" for row in each_row(rows)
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
        columns = [
            *pair_columns(f, pairs),
            estimates("Events, %", pairs, "nri_events", 1, percent=True, signed=True),
            estimates("Non-events, %", pairs, "nri_nonevents", 1, percent=True, signed=True),
        ]
        note = (
            "Events: the net share moved to a higher category. Non-events: the net share moved to a lower "
            "one."
        )
        title = f"Net reclassification improvement, {f.evaluation}"
        yield table("reclassification", title, columns, groups=by_horizon(f, pairs), notes=[note])


def _net_benefit(f: Findings) -> Iterator[Block]:
    yield heading("Net benefit", "net-benefit")
    models = f.main_models if len(f.scores) <= 2 else ["base", f.full_model]
    rows = f.rows("net_benefit_models", model=f.full_model)
    if not f.shows("net_benefit_models", "net_benefit", model=f.full_model):
        yield "There were too few events for a decision curve."
        return
    points = rows.groupby("horizon")["net_benefit"].count()
    drawn = list(points.index[points >= _CURVE_POINTS])
    sparse = series(map(f.span, points.index[points < _CURVE_POINTS]), "or")
    places = series(
        [*(see(f"fig-net-benefit-{time_id(horizon)}") for horizon in drawn), see("tbl-net-benefit")]
    )
    yield (
        "Net benefit counts the true positives of acting on a predicted risk, less the false positives "
        "weighted by the odds of the threshold. A model is useful where it does better than both treating "
        f"everyone and treating no one ({places}). {_GRIDS[f.facts['decision_grid']]}"
        + f" Too few thresholds can be shown for a curve at {sparse}."
        * bool(sparse)
    )
    for horizon in drawn:
        yield f.figure(
            f"net-benefit-{time_id(horizon)}",
            f"Decision curves for {f.event()} at {f.span(horizon)}, {f.evaluation}.",
            draw.draw_net_benefit,
            f.rows("net_benefit_models", model=models, horizon=horizon),
            f.drawn_rows("net_benefit_treat_all", horizon=horizon),
            horizon,
        )
    keys = ["horizon", "threshold"]
    if (named := rows["threshold"].isin(f.facts["thresholds"] or [])).any():
        rows = rows[named]
    else:
        grid = rows.groupby("horizon")["threshold"]
        step = -(-grid.transform("size") // _TABULATED_THRESHOLDS)
        rows = rows[grid.cumcount() % step == step // 2]
    others = {
        "Treat all": f.rows("net_benefit_treat_all"),
        "Base model": f.rows("net_benefit_models", model="base"),
    }
    frames = {label: aligned(rows, other, keys) for label, other in others.items()} | {"Full model": rows}
    gain = aligned(rows, f.rows("net_benefit_pairs", full=f.full_model, reduced="base"), keys)
    columns = [
        Column("Threshold", [share(threshold) for threshold in rows["threshold"]]),
        *(estimates(label, frame, "net_benefit", 3) for label, frame in frames.items()),
        estimates("Full minus base", gain, "delta_net_benefit", 3, signed=True),
    ]
    title = f"Net benefit at selected thresholds, {f.evaluation}"
    note = sentences(
        "Treating no one has a net benefit of 0.",
        f.evaluation == "optimism-corrected"
        and "Treating everyone involves no model, and needs no correction.",
    )
    yield table("net-benefit", title, columns, groups=by_horizon(f, rows), notes=[note])


def _stability(f: Findings) -> Iterator[Block]:
    rows = f.rows("stability_models", model=f.main_models)
    if rows.empty:
        return
    yield heading("Stability", "stability")
    horizon = rows["horizon"].max()
    full = f.row("stability_models", model=f.full_model, horizon=horizon)
    drawn = f.shows("stability_bins", "refit_median", model=f.full_model)
    places = series([see("tbl-stability"), *[see("fig-stability")] * drawn])
    yield sentences(
        "Refitting the models on bootstrap samples shows how much a person’s predicted risk owes to chance "
        f"({places}).",
        full.has("mape_mean")
        and f"In the full model, the risk at {f.span(horizon)} moves by "
        f"{cells.format_number(100 * full['mape_mean'], 1)} percentage points on average.",
    )
    columns = [
        Column("Model", f.model_labels(rows["model"])),
        estimates("Mean absolute change in risk, points", rows, "mape_mean", 2, percent=True),
        counts("Replicates", rows, "n_boot_used"),
    ]
    yield table(
        "stability", "Bootstrap stability of the predicted risks", columns, groups=by_horizon(f, rows)
    )
    if drawn:
        bins = f.rows("stability_bins", model=["base", f.full_model], horizon=horizon)
        caption = f"Risks from the refitted models against the original risks at {f.span(horizon)}."
        yield f.figure("stability", caption, draw.draw_stability, bins, horizon)


def tails(f: Findings) -> str:
    """Which persons the partial measures look at."""
    low, high, scale = (f.facts["predictiveness"][key] for key in ("low", "high", "scale"))
    if scale == "risk":
        return "risks " + series(
            filter(None, [low and f"below {share(low)}", high and f"above {share(high)}"])
        )
    parts = [low and f"the lowest {share(low)}", high and f"the highest {share(1 - high)}"]
    return series(filter(None, parts)) + " of risks"


def _predictiveness(f: Findings) -> Iterator[Block]:
    rows = f.rows("predictiveness_models", model=f.main_models)
    if rows.empty:
        return
    yield heading("Predictiveness", "predictiveness")
    horizon = rows["horizon"].max()
    drawn = f.shows("predictiveness_curve", "risk", model=f.main_models, horizon=horizon)
    base, full = (f.row("predictiveness_models", model=m, horizon=horizon) for m in ("base", f.full_model))
    flagged = [
        f"{f.model_label(r['model'])} at {f.span(r['horizon'])}"
        for r in each_row(rows)
        if r["flagged"] is True
    ]
    places = series([see("tbl-predictiveness"), *[see("fig-predictiveness")] * drawn])
    yield sentences(
        f"The further a model spreads persons from the average risk, the more predictive it is ({places}).",
        f"The partial measures look only at {tails(f)}, where decisions are most likely to change.",
        base.has("pev")
        and full.has("pev")
        and f"At {f.span(horizon)}, the base model explains {base.percent('pev')} of the variation in the "
        f"outcome, and the full model {full.percent('pev')}.",
        bool(flagged)
        and f"Higher predictions did not go with higher risk, and so score 0, for {series(flagged)}.",
    )
    ceiling = "The largest partial total gain that any model could reach at this level of risk."
    columns = [
        Column("Model", f.model_labels(rows["model"])),
        estimates("Total gain", rows, "tg", 3, spanner="Whole curve"),
        estimates("Explained variation", rows, "pev", 3, spanner="Whole curve"),
        estimates("Total gain", rows, "ptg", 3, spanner="Partial"),
        estimates("Ceiling", rows, "ptg_max", 2, spanner="Partial", note=ceiling),
        estimates("Explained variation", rows, "ppev", 3, spanner="Partial"),
    ]
    note = sentences(
        "Each measure is 0 for a useless model and at most 1.",
        bool((cells.values(rows, "ptg") < 0).any()) and "Correction for optimism can take one below 0.",
    )
    yield table(
        "predictiveness", f"Predictiveness, {f.evaluation}", columns, groups=by_horizon(f, rows), notes=[note]
    )
    if drawn:
        models = f.main_models if len(f.scores) <= 2 else ["base", f.full_model]
        frames = [
            f.rows(f"predictiveness_{part}", model=models, horizon=horizon) for part in ("models", "curve")
        ]
        caption = f"Predictiveness curves at {f.span(horizon)}, {frames[1]['evaluation'][0]}."
        yield f.figure("predictiveness", caption, draw.draw_predictiveness, *frames, horizon)
    pairs = f.main_pairs(f.rows("predictiveness_pairs"))
    if f.shows("predictiveness_pairs", "delta_ptg_p_value"):
        yield (
            f"{see('tbl-predictiveness-pairs')} compares the models’ partial measures, with permutation "
            "tests for the pre-specified pairs."
        )
        columns = [*pair_columns(f, pairs)]
        for measure, label in {
            "delta_ptg": "Partial total gain",
            "delta_ppev": "Partial explained variation",
        }.items():
            columns.append(estimates("Change", pairs, measure, 3, signed=True, spanner=label))
            columns.append(Column("p", cells.p_value(pairs, f"{measure}_p_value"), label))
        title = f"Change in predictiveness with added scores, {f.evaluation}"
        yield table("predictiveness-pairs", title, columns, groups=by_horizon(f, pairs))
