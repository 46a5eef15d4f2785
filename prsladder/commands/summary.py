"""What `prsladder run` prints of a new release. It is read from the protected results."""

from collections.abc import Iterator

import pandas as pd

from prsladder import tables
from prsladder.display import cells
from prsladder.study.release.folder import Release


def summary_lines(release: Release) -> Iterator[str]:
    if release.manifest["kind"] != "overview":
        yield from _of_one_analysis(release)
        return
    for analysis in release.analyses:
        name = analysis.endpoint if analysis.is_main else f"{analysis.endpoint}, {analysis.analysis}"
        if analysis.left_out:
            yield f"Left out: {name}. {analysis.left_out}"
        elif analysis.folder:
            totals, *left_out = _of_one_analysis(release.nested(analysis))
            yield from (f"{name}: {totals}", *(f"  {line}" for line in left_out))


def _of_one_analysis(release: Release) -> Iterator[str]:
    counts, labels = release.results[tables.COHORT_COUNTS], release.facts.event_labels
    names = {"n": "Persons", "n_events": labels["event"], "n_competing": labels.get("competing")}
    yield "; ".join(f"{name}: {_total(counts, column)}" for column, name in names.items() if column in counts)
    for reason in dict.fromkeys(release.facts.omitted.values()):
        yield f"Left out: {reason}"


def _total(counts: pd.DataFrame, column: str) -> str:
    if cells.hidden(counts, column)[0]:
        return "hidden"
    return ("about " if cells.rounded(counts, column)[0] else "") + cells.format_count(counts[column][0])
