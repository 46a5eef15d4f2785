from .assess.predictiveness import compare_predictiveness as compare_predictiveness
from .assess.predictiveness import predictiveness as predictiveness
from .errors import DataError as DataError
from .errors import FitError as FitError
from .errors import InputError as InputError
from .errors import PrsladderError as PrsladderError
from .errors import PrsladderWarning as PrsladderWarning

__version__: str
from .cohort.build import prs_cohort as prs_cohort
from .cohort.prediction import prediction_data as prediction_data
from .cohort.simulate import simulate_prs_data as simulate_prs_data
from .study.pooling import pool_results as pool_results
