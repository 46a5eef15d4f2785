from .errors import DataError as DataError
from .errors import FitError as FitError
from .errors import InputError as InputError
from .errors import PrsladderError as PrsladderError
from .errors import PrsladderWarning as PrsladderWarning

__version__: str
