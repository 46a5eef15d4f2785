"""The published risks that the models are compared with."""

import numpy as np

from prsladder.errors import DataError
from prsladder.study.inputs.joined import Joined
from prsladder.study.inputs.variables import Variables


def read_published_risks(variables: Variables, joined: Joined) -> dict[str, np.ndarray]:
    """By comparator, from 0 to 1."""
    risks = {}
    for name, column in variables.comparators.items():
        percent, values = variables.parameters.comparators[name].percent, joined.numbers(column)
        where, largest = joined.where(column), np.nanmax(values, initial=-np.inf)
        if np.isnan(values).all():
            raise DataError(
                f"{where} has no value for any person. Give `comparators.{name}.risk` another column."
            )
        if (values < 0).any() or largest > 100:
            raise DataError(
                f"{where} has values that cannot be risks. If they are codes for a missing value, list them under "
                f"`missing`; otherwise give `comparators.{name}.risk` a column of predicted risks."
            )
        if largest > 1 and not percent:
            raise DataError(
                f"{where} has values above 1. If they are percentages, set `comparators.{name}.percent: true`."
            )
        risks[name] = values / 100 if percent else values
    return risks
