"""The checks by which `prs_cohort` refuses a table that would give the wrong cohort."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.arguments import quoted
from prsladder.cohort.exclusions import Intervals
from prsladder.cohort.missing_codes import described, suspected_codes
from prsladder.cohort.predictors import Predictors
from prsladder.cohort.rules import Rules
from prsladder.cohort.selective_exclusion import ExclusionCheck, missing_follow_up
from prsladder.errors import DataError
from prsladder.survival.compiled import Floats, Integers


@dataclass(frozen=True)
class DataChecks:
    """The columns that the user has vouched for. None stands for all."""

    may_exclude: list[str] | None
    real_values: list[str] | None

    @classmethod
    def of_arguments(cls, if_missing: Any, real_values: Any) -> "DataChecks":
        if isinstance(if_missing, str):
            arguments.choice("if_missing", if_missing, ["exclude"])
            may_exclude = None
        else:
            meanings = arguments.mapping("if_missing", if_missing)
            for name, meaning in meanings.items():
                arguments.choice(f"if_missing['{name}']", meaning, ["exclude"])
            may_exclude = list(meanings)
        if real_values is True:
            return cls(may_exclude, None)
        return cls(
            may_exclude, [arguments.text("real_values", name) for name in arguments.listed(real_values)]
        )

    def refuse_codes(self, rules: Rules, ages: Mapping[str, Floats], values: Predictors) -> None:
        if self.real_values is None:
            return
        scores = dict(zip(rules.scores["column"], values.scores.values(), strict=True))
        others = {rules.columns[role]: age for role, age in ages.items()} | values.covariates | values.pcs
        for name, column in (scores | others).items():
            if name in self.real_values or isinstance(column, pd.Categorical):
                continue
            if codes := suspected_codes(name, column, is_score=name in scores):
                raise DataError(
                    *(
                        f"The column '{name}' has values that look like codes for a missing value ({shown}). "
                        "Replace them with NaN, or if they are real, name the column in `real_values`."
                        for shown in described(codes)
                    )
                )

    def refuse_selective_exclusion(
        self, rules: Rules, found: Intervals, state: Integers, ages: Mapping[str, Floats], values: Predictors
    ) -> None:
        if self.may_exclude is None:
            return
        status = np.where(state < 0, np.nan, state)
        missing = {rules.columns[role]: rows for role, rows in missing_follow_up(status, ages).items()}
        missing |= dict(zip(rules.scores["column"], map(np.isnan, values.scores.values()), strict=True))
        check = ExclusionCheck(found, np.where(state < 0, np.nan, state == 1), rules.prevalent == "drop")
        if names := check.selective(missing, self.may_exclude):
            raise DataError(
                f"Excluding the persons with a missing or impossible value in {quoted(names)} could move the "
                "risks materially, as their outcomes differ from the others' or are unknown. Fill in the "
                f"values, or exclude them all the same with `if_missing={dict.fromkeys(names, 'exclude')}`."
            )
