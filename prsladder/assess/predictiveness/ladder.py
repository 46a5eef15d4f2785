"""Predictiveness of a ladder's risks at a horizon, as a measure of the evaluation engine."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd

from prsladder.arguments import whole
from prsladder.assess.engine import assess
from prsladder.assess.evaluation import Evaluation, MeasureResult, Settings
from prsladder.assess.measure import APPARENT, EXTERNAL, UNIT, Context, Measure, Quantity, Values
from prsladder.assess.plan import BootstrapPlan
from prsladder.assess.predictions import Predictions, logit
from prsladder.assess.predictiveness.curve import PERCENTILES, MarkerDistribution, fit_curve
from prsladder.assess.predictiveness.influence import influence
from prsladder.assess.predictiveness.measures import MEASURES, Summary, members, summarize
from prsladder.assess.predictiveness.permutation import permutation_p_values
from prsladder.assess.predictiveness.tails import Cut, Tails
from prsladder.assess.ranking import Ranking, rankings
from prsladder.assess.request import Request
from prsladder.assess.samples import Sample
from prsladder.assess.support import Guard
from prsladder.cohort.build import Cohort
from prsladder.errors import InputError, warn
from prsladder.models.compare import Pairs, checked_pairs
from prsladder.models.export import Export
from prsladder.models.ladder import Ladder
from prsladder.models.recalibrated import Recalibration
from prsladder.models.replicates import Execution, ExecutionOptions
from prsladder.ranges import Censoring
from prsladder.results import result
from prsladder.survival.censoring import CENSORED, COMPETING, EVENT

CALIBRATED = (0.0, 1.0)  # the intercept and slope of risks that need no recalibration
DETAILS = ["ptg_max", "prevalence", "share_low", "risk_low", "npv", "share_high", "risk_high", "ppv"]
DETAILS += ["intercept", "slope", "flagged"]
TAIL_COUNTS = ["n", "n_events", "n_competing", "n_censored"]


@result
class AssessmentSettings(Settings):
    low: float | None
    high: float | None
    scale: str
    n_perm: int
    seed: int


@result
class PredictivenessAssessment(MeasureResult):
    """The result of `assess_predictiveness`."""

    topic = "predictiveness"

    models: pd.DataFrame
    pairs: pd.DataFrame
    optimism: pd.DataFrame
    settings: AssessmentSettings
    counts: pd.DataFrame
    curve: pd.DataFrame
    tail_counts: pd.DataFrame

    def _blocks(self) -> Iterator[str | pd.DataFrame]:
        tails = Tails(self.settings.low, self.settings.high, self.settings.scale)
        yield f"Predictiveness ({self.settings.evaluation}). Tails: {tails}."
        yield self.models[["model", "horizon", "n", "prevalence", *MEASURES, "ptg_max", "slope", "flagged"]]
        if len(self.pairs):
            yield self.pairs.filter(regex="^(full|reduced|horizon|delta_[a-z]+(_p_value)?)$").dropna(
                axis=1, how="all"
            )


class PredictivenessMeasure(Measure):
    quantities = (
        *(
            Quantity(name, bounds=(-np.inf, 1))
            if name == "ptg"
            else Quantity(name, bounds=UNIT, scale="logit")
            for name in MEASURES
        ),
        *(Quantity(f"delta_{name}", of_pairs=True) for name in MEASURES),
    )

    def __init__(
        self,
        context: Context,
        cuts: tuple[Cut, Cut, str],
        tested: Pairs,
        n_perm: int | None = None,
        seed: int = 1,
    ) -> None:
        super().__init__(context)
        self.tails, self.seed = Tails.checked(*cuts), whole("seed", seed, 0)
        self.n_perm = 1000 if n_perm is None else whole("n_perm", n_perm, 0)
        if tested is None:
            tested = [] if n_perm is None else context.nested_pairs
        self.tested = checked_pairs(tested, context.models)
        if stray := [pair for pair in self.tested if pair not in context.pairs]:
            raise InputError(f"`permuted_pairs` has {stray[0]}, which is not among `pairs`. Add it there.")
        self.without_tails: list[float] = []

    def prepare(self, predictions: Predictions, sample: Sample) -> None:
        # One threshold can suit one horizon and not the next, which should not cost the other results.
        horizon = sample.outcomes.horizon
        if messages := self.tails.wrong_side(sample.prevalence, f" at horizon {horizon:g}"):
            self.without_tails.append(horizon)
            warn(*(f"{message} The partial measures are missing there." for message in messages))

    def _defined(self, values: np.ndarray, sample: Sample) -> np.ndarray:
        """`values` has a column per measure. The partial ones are missing at a horizon without tails."""
        if sample.outcomes.horizon in self.without_tails:
            return np.where(np.isin(MEASURES, ["ptg", "ppev"]), np.nan, values)
        return values

    def _summaries(self, predictions: Predictions, sample: Sample) -> Iterator[Summary]:
        for model, ranking in enumerate(rankings(predictions, sample)):
            if ranking.values[0] > 0 and ranking.values[-1] < 1:
                ranking = ranking._replace(values=logit(ranking.values))
            else:  # such a risk gets its neighbour's logit, and so ties with it
                logits, order = logit(predictions.risks[model]), predictions.orders[model]
                ranking = Ranking.of(logits, order, cases=sample.cases, controls=sample.controls)
            yield summarize(fit_curve(MarkerDistribution.of_ranking(ranking), CALIBRATED), self.tails)

    def _with_logits(self, predictions: Predictions, sample: Sample) -> Iterator[tuple[np.ndarray, Summary]]:
        return zip(predictions.each(logit), self._summaries(predictions, sample), strict=True)

    def estimates(self, predictions: Predictions, sample: Sample) -> Values:
        found = np.array([summary.measures for summary in self._summaries(predictions, sample)])
        values = dict(zip(MEASURES, self._defined(found, sample).T, strict=True))
        return values | {f"delta_{name}": self.differences(values[name]) for name in MEASURES}

    def errors(self, predictions: Predictions, sample: Sample, estimates: Values) -> Values:
        by_model = []
        for logits, summary in self._with_logits(predictions, sample):
            if_case, if_control = (
                influence(
                    summary, self.tails, logits, sample.case_fractions, sample.weights, supposing=outcome
                )
                for outcome in (1.0, 0.0)
            )
            by_model.append(
                [
                    sample.influence_values(if_case=if_case[m], if_control=if_control[m]) / sample.n
                    for m in MEASURES
                ]
            )
        errors: Values = {}
        for name, influences in zip(MEASURES, zip(*by_model, strict=True), strict=True):
            errors |= self.paired_errors(name, list(influences), sample)
        return errors

    def _p_values(self, predictions: Predictions, sample: Sample) -> np.ndarray:
        p_values = np.full((len(self.pair_indices), len(MEASURES)), np.nan)
        for row, (pair, places) in enumerate(zip(self.context.pairs, self.pair_indices, strict=True)):
            # On the persons that they were fitted to, nested models are not exchangeable.
            nested = pair in self.context.nested_pairs or pair[::-1] in self.context.nested_pairs
            if self.n_perm and pair in self.tested and (self.context.label == EXTERNAL or not nested):
                first, second = (logit(predictions.risks[place]) for place in places)
                p_values[row] = permutation_p_values(
                    first,
                    second,
                    outcome=sample.case_fractions,
                    weights=sample.weights,
                    tails=self.tails,
                    n_perm=self.n_perm,
                    seed=self.seed,
                )
        return self._defined(p_values, sample)

    def _describe(self, evaluation: Evaluation) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        """The details, the curves and the raw counts in the tails. None is corrected for optimism."""
        details, curves, counts = [], [], []
        for predictions, sample in evaluation.by_horizon:
            horizon = sample.outcomes.horizon
            for model, (logits, summary) in zip(
                self.context.models, self._with_logits(predictions, sample), strict=True
            ):
                curve = summary.curve
                of_tails = summary.tail_values() | {"ptg_max": summary.ptg_max}
                details.append(
                    {"prevalence": sample.prevalence, "intercept": curve.intercept, "slope": curve.slope}
                    | {"flagged": curve.flagged, **({} if horizon in self.without_tails else of_tails)}
                )
                curves.append(curve.at(PERCENTILES))
                for tail in summary.tails:
                    states = np.bincount(
                        sample.outcomes.state, sample.counts * members(summary, tail, logits), 4
                    )
                    counts.append(
                        [model, horizon, tail.side, states.sum(), *states[[EVENT, COMPETING, CENSORED]]]
                    )
        keys = evaluation.keys()[["model", "horizon"]]
        points = keys.loc[keys.index.repeat(len(PERCENTILES))].reset_index(drop=True)
        return (
            pd.DataFrame(details, columns=DETAILS).astype(float).astype({"flagged": bool}),
            points.assign(
                evaluation=EXTERNAL if self.context.label == EXTERNAL else APPARENT,
                percentile=np.tile(PERCENTILES, len(keys)),
                risk=np.ravel(curves),
            ),
            pd.DataFrame(counts, columns=["model", "horizon", "tail", *TAIL_COUNTS]).astype(
                dict.fromkeys(TAIL_COUNTS, int)
            ),
        )

    def report(self, evaluation: Evaluation) -> PredictivenessAssessment:
        elements = evaluation.elements(self.quantities)
        details, curve, tail_counts = self._describe(evaluation)
        models, pairs = elements["models"].join(details), elements["pairs"]
        if len(flat := models[models["flagged"]]):
            # The correction for optimism must not lift a flat curve off 0.
            models.loc[flat.index, MEASURES] = flat[MEASURES].where(flat[MEASURES].isna(), 0.0)
            where = ", ".join(f"'{row.model}' at horizon {row.horizon:g}" for row in flat.itertuples())
            warn(f"The observed risk does not rise with the predicted risk of {where}, which scores 0.")
        p_values = np.reshape(
            [self._p_values(predictions, sample) for predictions, sample in evaluation.by_horizon],
            (len(pairs), len(MEASURES)),
        )
        pairs[[f"delta_{name}_p_value" for name in MEASURES]] = p_values
        elements["models"], elements["settings"] = (
            models,
            AssessmentSettings(
                **evaluation.settings,
                **vars(self.tails),
                n_perm=self.n_perm if self.tested else 0,
                seed=self.seed,
            ),
        )
        return PredictivenessAssessment(**elements, curve=curve, tail_counts=tail_counts)


def assess_predictiveness(
    ladder: Ladder | Export | Recalibration,
    horizons: Sequence[float] | float,
    low: Cut = "auto",
    high: Cut = "auto",
    scale: str = "percentile",
    pairs: Pairs = None,
    newdata: Cohort | None = None,
    validation: BootstrapPlan | None = None,
    n_perm: int | None = None,
    seed: int = 1,
    min_events: int = 10,
    min_at_risk: int = 50,
    min_censoring_survival: float = 0.02,
    *,
    censoring: Censoring = "auto",
    **execution: Unpack[ExecutionOptions],
) -> PredictivenessAssessment:
    """The predictiveness curve of each model at each horizon, and its measures (Sachs and Zhou 2013).

    The outcome is T2 by the horizon, with censoring as in `assess_discrimination`. Risks are first
    recalibrated by a logistic fit on their logit, so an overconfident model gains nothing. A slope that is
    not positive is ``flagged`` and scores 0. `low`, `high` and `scale` bound the tails as in
    `predictiveness`: by default the lowest and the highest 10%.

    Pairs get a permutation test of `n_perm` swaps: by default 1,000 if you name the `pairs`, and none
    otherwise. Nested models get it only on `newdata`; on their development persons, use `compare_ladder`.
    `assess_all` describes the three modes and the arguments that all ``assess_*`` functions share.
    """
    pairs = list(pairs) if isinstance(pairs, Iterator) else pairs  # read twice
    guard = Guard.of(min_events, min_at_risk, min_censoring_survival)
    request = Request(
        ladder=ladder,
        horizons=horizons,
        guard=guard,
        pairs=pairs,
        newdata=newdata,
        validation=validation,
        censoring=censoring,
        execution=Execution.of(execution),
    )
    make = partial(PredictivenessMeasure, cuts=(low, high, scale), tested=pairs, n_perm=n_perm, seed=seed)
    return assess(request, make)
