"""The risk of each score group at one time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from prsladder.display import cells, score_groups, selection
from prsladder.display.figures import scales
from prsladder.display.figures.captions import HIDDEN_NOTE
from prsladder.display.figures.forest import Panel
from prsladder.display.figures.layout import FigureLayout, StyledFigure
from prsladder.display.figures.style import (
    BLUE,
    COLUMN,
    COLUMN_AND_A_HALF,
    LINE,
    PAGE,
    TEXT,
    styled,
    width_of,
)
from prsladder.display.table import HIDDEN, SHADE
from prsladder.display.wording import DEFAULT_WORDING, Wording
from prsladder.errors import InputError


@styled
def draw_gradient(
    risks: pd.DataFrame,
    settings: Mapping[str, Any],
    time: float,
    event: str = "event",
    wording: Wording = DEFAULT_WORDING,
) -> StyledFigure:
    if settings.get("score") is None:
        raise InputError("The whole cohort has no gradient. Give cumulative_risk() the name of a score.")
    (event,) = selection.events(event, score_groups.has_competing(risks), both=False)
    rows = selection.at(risks, "time", time)
    labels = list(score_groups.group_labels(rows).values())
    ticks = [label.replace(" (", "\n(") for label in labels]
    widths = np.array([width_of(tick) for tick in ticks])
    needed = 0.7 + len(ticks) * ((widths[1:] + widths[:-1]).max(initial=0) / 2 + 0.02)
    layout = FigureLayout(next((w for w in (COLUMN, COLUMN_AND_A_HALF) if w >= needed), PAGE), wording)
    by_rank = settings.get("cut_probs") is None
    (axes,) = layout.grid(
        [""],
        1,
        2.2 / (layout.width - 0.7),
        score_groups.group_title(settings, wording)
        + (" (1 = highest raw scores)" if by_rank and settings.get("sign") == -1 else ""),
        f"{score_groups.risk_name(risks, event, wording)} at {wording.time(time)} (%)",
    )
    layout.y += TEXT * LINE * any("\n" in tick for tick in ticks)
    risk = Panel.of("", rows, score_groups.RISK_COLUMN[event])
    x = np.arange(1, len(rows) + 1)
    shown = ~np.isnan(risk.estimate)
    axes.vlines(x[shown], risk.lower[shown], risk.upper[shown], color=BLUE, linewidth=1)
    axes.plot(x[shown], risk.estimate[shown], "o", color=BLUE, clip_on=False)
    for place in x[risk.hidden]:
        axes.axvspan(place - 0.42, place + 0.42, color=f"#{SHADE}", linewidth=0)
        axes.text(
            place,
            0.5,
            HIDDEN.text,
            transform=axes.get_xaxis_transform(),
            rotation=90,
            ha="center",
            va="center",
        )
    step = int(np.ceil(needed / layout.width))
    axes.set_xticks(x[::step], ticks[::step])
    axes.set_xlim(0.4, len(x) + 0.6)
    scales.risk_y(axes, scales.round_limits(0, risk.estimate, risk.upper)[1])
    axes.tick_params(left=shown.any(), labelleft=shown.any())
    unsupported = np.array(labels)[~shown & ~cells.hidden(rows, score_groups.RISK_COLUMN[event])]
    notes = [
        f"{score_groups.estimator(risks)} estimates with 95% intervals.",
        f"No estimate for {score_groups.named_groups(unsupported)}: too few events or persons at risk."
        if len(unsupported)
        else "",
        score_groups.sign_note(settings) if not by_rank else "",
        HIDDEN_NOTE if risk.hidden.any() else "",
    ]
    return layout.finish(notes)
