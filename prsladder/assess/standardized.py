"""The replicates of standardized risks, from the refits of a validation."""

from prsladder.assess.evaluation import Evaluation
from prsladder.assess.measure import Context, Measure
from prsladder.assess.predictions import LadderPredictions
from prsladder.models.replicates import Tally
from prsladder.models.standardized import STANDARDIZED_DRAWS, Standardization
from prsladder.survival.counts import Counts


class StandardizedMeasure(Measure):
    def __init__(self, context: Context, standardization: Standardization) -> None:
        super().__init__(context)
        self.standardization = standardization

    def tally_of_models(self, refit: LadderPredictions, counts: Counts) -> Tally:
        return self.standardization.tally({model.name: model for model in refit.models}, counts)

    def report(self, evaluation: Evaluation) -> Tally:
        return {name: values for name, values in evaluation.tally.items() if name == STANDARDIZED_DRAWS}
