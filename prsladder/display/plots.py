"""The public figures of hazard ratios and risks.

A result goes through disclosure control, and then to its drawing function. Pyplot does not know of the
figure that comes back, so nothing needs closing.
"""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from prsladder import arguments
from prsladder.cohort.columns import require_columns
from prsladder.disclosure.policy import resolve_policy
from prsladder.disclosure.single import protect
from prsladder.display import draw
from prsladder.display.wording import Wording, wording_for
from prsladder.errors import InputError
from prsladder.models.cumulative import CumulativeRisk
from prsladder.models.ladder import Ladder

Names = str | Sequence[str] | None


def _protected_risk(x: CumulativeRisk, disclosure: Any) -> tuple[dict[str, pd.DataFrame], Wording]:
    arguments.instance("x", x, CumulativeRisk, "a result of cumulative_risk()")
    return protect(x, disclosure), wording_for(disclosure, x.settings["event_labels"])


def plot_ladder(
    ladder: Ladder, event: str = "event", *, model: Names = None, disclosure: Any = None
) -> Figure:
    """A forest plot of each score's hazard ratio per SD in each model that holds it.

    A panel is a score and a row is a model, on one logarithmic axis, with Wald 95% intervals. A ratio that
    falls towards 1 when other scores join the model is mostly one that those scores account for.

    Parameters
    ----------
    ladder
        From `fit_ladder`.
    event
        ``"event"``, or with competing events also ``"competing"`` or ``"both"``. The hazard ratios are then
        cause-specific.
    model
        The models to draw; by default all that hold a score.
    disclosure
        A preset's name, a dict such as ``{"min_count": 5}``, or ``"off"``, which stamps the figure. By
        default nothing is drawn that rests on 1 to 9 persons or events.
    """
    arguments.instance("ladder", ladder, Ladder, "a ladder from fit_ladder()")
    frames = protect(ladder, disclosure)
    scores, wording = list(ladder.cohort.scores["name"]), wording_for(disclosure, ladder.cohort.event_labels)
    return draw.draw_ladder(
        frames["coefficients"], frames.get("competing_coefficients"), scores, event, model, wording
    )


def plot_risk(
    x: CumulativeRisk,
    event: str = "event",
    conf_int: bool = True,
    risk_table: Names = None,
    *,
    disclosure: Any = None,
) -> Figure:
    """Cumulative risk curves of the score groups, above a table of counts.

    Under disclosure control the curves are smooth, from a model of the hazard on time and the score, and the
    observed risks at the result's times are points. Without it, they step at every event. A curve stops where
    too few persons are at risk, and a group without any raises a warning. Past five groups, `plot_gradient`
    is easier to read.

    Parameters
    ----------
    x
        From `cumulative_risk`. Its times are the columns of the table, so three to five read best.
    event
        ``"event"``, or with competing events also ``"competing"``, or ``"both"`` for two panels on one scale.
    conf_int
        Draw 95% intervals, which are symmetric on the log scale of the risk.
    risk_table
        Rows of the table, from ``"n_at_risk"``, ``"n_events"``, ``"n_competing"`` and ``"n_censored"``;
        ``[]`` for none. By default, the numbers at risk and the events drawn, as in the extended table of
        Morris et al. (2019, BMJ Open 9:e030215).
    disclosure
        As in `plot_ladder`.
    """
    frames, wording = _protected_risk(x, disclosure)
    return draw.draw_risk(
        frames["risks"],
        frames["curves"],
        x.settings,
        event,
        conf_int,
        risk_table,
        wording,
        frames.get("smooth"),
    )


def plot_stacked(x: CumulativeRisk, *, disclosure: Any = None) -> Figure:
    """The cumulative incidence of the competing event stacked on that of T2, with a panel per score group.

    The top of a stack is the risk of either event (Putter et al. 2007, Stat Med 26:2389). The areas follow
    the curves of `plot_risk`, and a group without any raises a warning.

    Parameters
    ----------
    x
        From `cumulative_risk` on a cohort with competing events.
    disclosure
        As in `plot_ladder`.
    """
    frames, wording = _protected_risk(x, disclosure)
    return draw.draw_stacked(frames["risks"], frames["curves"], x.settings, wording, frames.get("smooth"))


def plot_gradient(x: CumulativeRisk, time: float, event: str = "event", *, disclosure: Any = None) -> Figure:
    """The risk of each score group at one time, with its 95% interval.

    A group without an estimate keeps its place on the axis, and the caption names it.

    Parameters
    ----------
    x
        From `cumulative_risk` with a score.
    time
        One of the result's times.
    event
        ``"event"``, or ``"competing"`` for a cohort with competing events.
    disclosure
        As in `plot_ladder`.
    """
    frames, wording = _protected_risk(x, disclosure)
    return draw.draw_gradient(frames["risks"], x.settings, time, event, wording)


def plot_screen(screen: pd.DataFrame, *, disclosure: Any = None) -> Figure:
    """A volcano plot of a result of `screen_scores`, with the strongest discoveries named.

    `disclosure` is as in `plot_ladder`.
    """
    require_columns("screen", screen, ["score", "n_events", "estimate", "se", "hr", "p_value", "fdr"])
    shown = screen[(screen["n_events"] >= resolve_policy(disclosure).min_count) & screen["p_value"].notna()]
    if shown.empty:
        raise InputError("No score of `screen` has an estimate that may be shown.")
    return draw.draw_screen(shown, wording_for(disclosure))
