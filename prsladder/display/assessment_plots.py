"""The public figures of the `assess_*` results, protected like those of `plots`."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from prsladder import arguments
from prsladder.assess.calibration import Calibration
from prsladder.assess.concordance import ConcordanceResult
from prsladder.assess.discrimination import Discrimination
from prsladder.assess.net_benefit import NetBenefit
from prsladder.assess.predictiveness import Predictiveness, PredictivenessAssessment, PredictivenessComparison
from prsladder.assess.stability import Stability
from prsladder.disclosure.single import protect
from prsladder.display import draw, selection
from prsladder.display.figures.discrimination import CONCORDANCE, DISCRIMINATION
from prsladder.display.plots import Names
from prsladder.display.wording import wording_for
from prsladder.errors import InputError


def plot_calibration(
    calibration: Calibration, horizon: float, model: Names = None, *, disclosure: Any = None
) -> Figure:
    """Observed against predicted risk at one horizon, with a panel per model.

    The line is the smooth calibration curve. The points are the groups of predicted risk, with limits
    ``risk * exp(±1.96 se / risk)``. A corrected result also shows its apparent curve, dotted, and its points
    stay apparent. A corrected or external panel gives the O/E ratio and the calibration slope.

    Parameters
    ----------
    calibration
        From `assess_calibration`.
    horizon
        One of the result's horizons.
    model
        The models to draw, in this order; by default all.
    disclosure
        As in `plot_ladder`.
    """
    arguments.instance("calibration", calibration, Calibration, "a result of assess_calibration()")
    frames, wording = protect(calibration, disclosure), wording_for(disclosure)
    return draw.draw_calibration(frames["models"], frames["groups"], frames["curve"], horizon, model, wording)


def plot_discrimination(
    discrimination: Discrimination | ConcordanceResult, measure: str | None = None, *, disclosure: Any = None
) -> Figure:
    """A measure of each model, or its difference in each pair, with a panel per horizon.

    A difference is the full model minus the reduced one, so a gain is positive for the AUC and C and negative
    for the Brier score. Between nested models on the development persons, the interval of a difference in
    AUC is conservative (Demler et al. 2012, Stat Med 31:2577), which the caption says.

    Parameters
    ----------
    discrimination
        From `assess_discrimination` or `assess_concordance`.
    measure
        ``"auc"`` (the default), ``"brier"``, ``"scaled_brier"``, ``"delta_auc"`` or ``"delta_brier"``. For a
        result of `assess_concordance`, ``"concordance"`` (its default) or ``"delta_concordance"``.
    disclosure
        As in `plot_ladder`.
    """
    concordance = isinstance(discrimination, ConcordanceResult)
    if not concordance:
        source = "a result of assess_discrimination() or assess_concordance()"
        arguments.instance("discrimination", discrimination, Discrimination, source)
    measures = [column.name for column in (CONCORDANCE if concordance else DISCRIMINATION)]
    measure = measures[0] if measure is None else arguments.choice("measure", measure, measures)
    frame = protect(discrimination, disclosure)["pairs" if measure.startswith("delta_") else "models"]
    return draw.draw_discrimination(frame, measure, wording=wording_for(disclosure))


def plot_net_benefit(
    net_benefit: NetBenefit,
    horizon: float,
    model: Names = None,
    standardized: bool = False,
    conf_int: bool = True,
    *,
    disclosure: Any = None,
) -> Figure:
    """Decision curves at one horizon: the models, treating all, and treating nobody.

    The vertical axis runs from -0.1 to 1 times the prevalence, which is the most that a strategy can gain.
    A lone threshold is drawn as a point.

    Parameters
    ----------
    net_benefit
        From `assess_net_benefit`.
    horizon
        One of the result's horizons.
    model
        The models to draw; by default all.
    standardized
        Divide the net benefit by the prevalence.
    conf_int
        Draw pointwise 95% bands.
    disclosure
        As in `plot_ladder`.
    """
    arguments.instance("net_benefit", net_benefit, NetBenefit, "a result of assess_net_benefit()")
    frames, wording = protect(net_benefit, disclosure), wording_for(disclosure)
    return draw.draw_net_benefit(
        frames["models"], frames["treat_all"], horizon, model, standardized, conf_int, wording
    )


def _horizon(frame: pd.DataFrame, horizon: float | None) -> float:
    if horizon is None and frame.empty:
        raise selection.no_horizon()
    return frame["horizon"].max() if horizon is None else horizon


def plot_stability(
    stability: Stability, horizon: float | None = None, model: Names = None, *, disclosure: Any = None
) -> Figure:
    """Risks from the bootstrap refits against the original risks, with a panel per model.

    Persons are binned by their original risk. Each bin shows the median and the central 95% of its persons'
    refitted risks, so no mark stands for one person. Short bars along the diagonal mean a stable model.

    Parameters
    ----------
    stability
        From `assess_stability`.
    horizon
        One of the result's horizons; by default the longest.
    model
        The models to draw, in this order; by default all.
    disclosure
        As in `plot_ladder`.
    """
    arguments.instance("stability", stability, Stability, "a result of assess_stability()")
    bins = protect(stability, disclosure)["bins"]
    return draw.draw_stability(bins, _horizon(bins, horizon), model, wording_for(disclosure))


def plot_predictiveness(
    x: PredictivenessAssessment | Predictiveness | PredictivenessComparison,
    horizon: float | None = None,
    model: Names = None,
    *,
    disclosure: Any = None,
) -> Figure:
    """Predictiveness curves: risk against its percentile, with the prevalence and the shaded tails.

    A useless marker runs flat along the prevalence. The area between a curve and that line is the total gain,
    and its part within the tails is the partial total gain, before either is standardized.

    Parameters
    ----------
    x
        From `assess_predictiveness`; or, for a binary outcome, from `predictiveness` or
        `compare_predictiveness`, whose curves come with their bootstrap bands.
    horizon, model
        For a ladder's result only: one of its horizons, by default the longest, and the models to draw, by
        default all.
    disclosure
        As in `plot_ladder`.
    """
    wording = wording_for(disclosure)
    if isinstance(x, Predictiveness | PredictivenessComparison):
        if horizon is not None or model is not None:
            raise InputError("A marker of a binary outcome has no `horizon` or `model`; leave them out.")
        markers = (
            {"Marker": x}
            if isinstance(x, Predictiveness)
            else {"Marker 1": x.marker_1, "Marker 2": x.marker_2}
        )
        return draw.draw_marker_predictiveness(
            {name: protect(m, disclosure) for name, m in markers.items()}, wording
        )
    source = "a result of assess_predictiveness(), predictiveness() or compare_predictiveness()"
    frames = protect(arguments.instance("x", x, PredictivenessAssessment, source), disclosure)
    return draw.draw_predictiveness(
        frames["models"], frames["curve"], _horizon(frames["models"], horizon), model, wording
    )
