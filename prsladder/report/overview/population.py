"""Across the endpoints: the onset beside the progression, index event bias, and the screen."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from prsladder.display import cells, draw
from prsladder.display.figures.screen import FALSE_DISCOVERY_RATE
from prsladder.display.table import Column
from prsladder.report.exhibits import Content, FigureExhibit
from prsladder.report.findings import each_row, share
from prsladder.report.overview.findings import OverviewFindings
from prsladder.report.prose import heading, plural, see, sentences, series, strong
from prsladder.report.sections import population, screen
from prsladder.report.sections.common import table, text_column

_MOST_NAMED = 3


def bias_verdict(o: OverviewFindings, clear: pd.DataFrame) -> str:
    """Whether the clear associations survive the correction."""
    checks = {
        (name, check.score): check for name, f in o.findings.items() for check in population.bias_checks(f)
    }
    if not checks:
        return ""
    found = {key: checks[key] for key in zip(clear["endpoint"], clear["term"], strict=True) if key in checks}

    def named(keys: list[tuple[str, str]]) -> str:
        if len(keys) > _MOST_NAMED:
            return f"{len(keys)} pairs of a score and an endpoint"
        return series(
            f"{o.score(score)} in ‘{o.endpoints[endpoint].endpoint_label}’" for endpoint, score in keys
        )

    fallen = [key for key, check in found.items() if check.verdict == "falls"]
    hidden = [key for key, check in checks.items() if check.verdict == "hidden"]
    n = len(found) - len(fallen)
    return sentences(
        strong("Index event bias."),
        bool(found)
        and f"Of {len(found)} clear {plural('association', len(found))}, {n or 'none'} "
        f"{'survive' if n > 1 else 'survives'} "
        "every assumption about an unmeasured cause of both events.",
        bool(fallen) and f"Such a cause could explain the finding for {named(fallen)}.",
        bool(hidden) and f"It could be hiding an effect for {named(hidden)}.",
        not (found or hidden) and "Allowing for it brings out no association.",
    )


def onset(o: OverviewFindings) -> Iterator[Content]:
    frames = [
        rows.assign(heading=o.numbered(o.endpoints[endpoint]) if len(o.endpoints) > 1 else "")
        for endpoint, f in o.findings.items()
        if len(rows := population.side_by_side(f))
    ]
    if frames:
        yield heading("Onset beside progression", "onset")
        yield (
            f"{see('fig-onset')} sets each score’s hazard ratio for the first diagnosis beside that for the second "
            "event. Each endpoint’s own report corrects the latter for index event bias."
        )
        caption = (
            "Hazard ratios for the first diagnosis, per SD of all at risk, and for the "
            "second event, per SD of the patients."
        )
        rows = pd.concat(frames, ignore_index=True)
        yield FigureExhibit(
            "onset", caption, partial(draw.draw_estimates, rows, {}, population.PANELS, wording=o.wording)
        )


def screens(o: OverviewFindings) -> Iterator[Content]:
    found = {endpoint: rows for endpoint, f in o.findings.items() if len(rows := screen.tested(f))}
    if not found:
        return
    best = [each_row(rows[:1])[0] for rows in found.values()]
    yield heading("Screen of further scores", "screen")
    yield f"{see('tbl-screen')} sums up each endpoint’s screen. {screen.NEEDS_VALIDATION}"
    columns = [
        Column("Endpoint", [o.numbered(o.endpoints[endpoint]) for endpoint in found]),
        Column("Scores", [cells.format_count(len(rows)) for rows in found.values()]),
        Column("Discoveries", [cells.format_count(screen.n_discoveries(rows)) for rows in found.values()]),
        text_column("Smallest p-value", [o.wording.name(str(row["score"])) for row in best]),
        Column(
            "Its HR per SD (95%\u00a0CI)", cells.interval(pd.DataFrame([row.values for row in best]), "hr")
        ),
    ]
    note = (
        f"Discoveries: at a false discovery rate of {share(FALSE_DISCOVERY_RATE)} "
        "within the endpoint. HR: hazard ratio."
    )
    yield table("screen", "The screen of each endpoint", columns, notes=[note])
