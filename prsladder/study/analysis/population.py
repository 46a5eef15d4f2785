"""What the persons without the diagnosis, and the scores outside the ladder, add to a study."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from prsladder import tables
from prsladder.errors import DataError
from prsladder.models.index_event_bias import bias_analysis
from prsladder.models.ladder import Ladder
from prsladder.models.onset import onset_ratios
from prsladder.models.screen import Screen, scores_in_a_block
from prsladder.study.analysis.parts import Analysis, PartResult, attempt, failed, rows, stated
from prsladder.study.inputs.population import OnsetInputs
from prsladder.study.inputs.screen_file import Block, ScreenFile
from prsladder.study.release.facts import Facts, OnsetFacts
from prsladder.survival.compiled import Floats

_SHOWN_APPROXIMATELY_FROM = 1000  # two digits of a smaller count come too near to the exact one


def whole_biobank(analysis: Analysis, ladder: Ladder, coefficients: pd.DataFrame) -> Iterator[PartResult]:
    """`coefficients` are the study's hazard ratios, which are the ladder's unless they come from imputation."""
    if isinstance(inputs := analysis.inputs.onset, DataError):
        yield failed("onset", inputs)
    elif inputs is not None:
        yield stated(Facts(onset=OnsetFacts(covariates=inputs.population.covariates)))
        yield from attempt("onset", _onset(analysis, inputs))
        yield from attempt("index_event_bias", _bias(analysis, inputs, coefficients))
    if analysis.parameters.screen:
        yield from attempt("screen", _screen(analysis, ladder))


def _few_carry(at_events: Floats, least: int) -> bool:
    """Whether a score's hazard ratio rests on the few events whose value is not the usual one, as of rare carriers."""
    known = at_events[~np.isnan(at_events)]
    usual = np.partition(known, len(known) // 2)[len(known) // 2] if len(known) else np.nan
    return int(np.count_nonzero(known != usual)) < least


def _onset(analysis: Analysis, inputs: OnsetInputs) -> Iterator[PartResult]:
    population = inputs.population
    table = onset_ratios(population, inputs.entry, inputs.exit)
    events = population.diagnosed & (inputs.exit > inputs.entry)[population.rows]
    thin = [
        _few_carry(population.data[name].to_numpy()[events], analysis.policy.min_count)
        for name in table["term"]
    ]
    approximate = {
        f"approximate_{name}": table[count].where(table[count] >= _SHOWN_APPROXIMATELY_FROM)
        for name, count in (("n", "n"), ("events", "n_events"))
    }
    yield rows({tables.ONSET_COEFFICIENTS: table.assign(**approximate)[~np.array(thin)]})


def _bias(analysis: Analysis, inputs: OnsetInputs, coefficients: pd.DataFrame) -> Iterator[PartResult]:
    found = bias_analysis(coefficients[coefficients["model"] == analysis.spec.full.name], inputs.population)
    yield rows(
        {
            tables.INDEX_EVENT_BIAS: found.corrected,
            tables.INDEX_EVENT_TIPPING_POINTS: found.tipping_points,
            tables.INDEX_EVENT_LIABILITY: found.liability,
        }
    )


def _screen(analysis: Analysis, ladder: Ladder) -> Iterator[PartResult]:
    cohort, spec = analysis.cohort, analysis.spec
    screen = Screen(cohort, ladder.spline_df, ladder.design, ladder.options, spec.left_out_of(spec.base))
    events = np.flatnonzero(screen.follow_up.events())
    # The values are persons', so they wait among the private files and not in the system's temporary folder.
    folder = Path(cache) if (cache := analysis.execution.get("cache")) else None
    if folder:
        folder.mkdir(parents=True, exist_ok=True)

    def without_thin(block: Block) -> Block:
        for score in block[1]:
            if _few_carry(score[events], analysis.policy.min_count):
                score[:] = np.nan
        return block

    ids = cohort.data["id"].astype(str).tolist()
    blocks = ScreenFile.open(analysis.parameters).blocks(ids, scores_in_a_block(len(ids)), folder)
    yield rows({tables.SCREEN_SCORES: screen.run(map(without_thin, blocks), analysis.execution.get("jobs"))})
