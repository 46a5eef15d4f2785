"""The rules that turn a table of persons into a cohort, and the checks of the arguments that state them."""

from collections import Counter
from dataclasses import field, replace
from typing import Any

import numpy as np
import pandas as pd

from prsladder import arguments
from prsladder.arguments import listed, quoted, text
from prsladder.cohort.ancestry import ADJUSTMENTS, AncestryFit, components_among
from prsladder.errors import InputError
from prsladder.results import Record, result
from prsladder.specification import BASE, SEPARATOR, can_name_a_block

DERIVED_COLUMNS = ("id", "start", "stop", "status", "competing", "age_t1", "t1_status", "t1_duration")
ROLES = ("censored", "event", "competing")
T1_STATUSES = ("incident", "prevalent")


@result
class Rules(Record):
    """All that is needed to prepare other persons as the development persons were. It holds no person."""

    columns: dict[str, str]
    status_codes: dict[str, list[Any]]
    event_labels: dict[str, str] | None
    scores: pd.DataFrame  # name, column, sign, mean, sd
    covariates: list[str]
    levels: dict[str, list[str] | None]  # None for a numeric covariate
    index: str
    entry_lag: float
    prevalent: str
    ancestry_adjustment: str = "auto"
    pcs: list[str] = field(default_factory=list)
    ancestry: dict[str, AncestryFit] = field(default_factory=dict)  # for each score that is adjusted

    @property
    def has_competing(self) -> bool:
        return "competing" in self.status_codes

    @property
    def adjusted_scores(self) -> dict[str, AncestryFit]:
        """Without the scores that a site only standardizes on its own persons."""
        return {name: fit for name, fit in self.ancestry.items() if len(fit.mean) > 1}

    @property
    def score_names(self) -> list[str]:
        return list(self.scores["name"])


def _repeated(values: list[Any]) -> list[Any]:
    return [value for value, count in Counter(values).items() if count > 1]


def _status_codes(given: Any) -> dict[str, list[Any]]:
    given = arguments.mapping("status_codes", given, ROLES)
    codes = {
        role: [code.item() if isinstance(code, np.generic) else code for code in listed(given.get(role))]
        for role in ROLES
        if role != "competing" or role in given
    }
    for role, values in codes.items():
        if not values:
            raise InputError(f"`status_codes` needs at least one code for the role '{role}'.")
    every = [code for values in codes.values() for code in values]
    if not all(isinstance(code, str) for code in every) and not all(
        pd.api.types.is_number(code) and pd.notna(code) for code in every
    ):
        raise InputError(f"`status_codes` must be all numbers or all text, with none missing, not {every}.")
    codes = {role: list(dict.fromkeys(values)) for role, values in codes.items()}
    if shared := _repeated([code for values in codes.values() for code in values]):
        raise InputError(f"`status_codes` gives the code {quoted(shared)} two roles. Keep it under one.")
    return codes


def _event_labels(given: Any, has_competing: bool) -> dict[str, str] | None:
    given = arguments.mapping("event_labels", given, ROLES[1:])
    labels = {role: text(f"event_labels['{role}']", given[role]) for role in ROLES if role in given}
    if "competing" in labels and not has_competing:
        raise InputError(
            "`event_labels` names a competing event, but `status_codes` has no role 'competing'."
        )
    if _repeated(list(labels.values())):
        raise InputError("The two `event_labels` must differ.")
    return labels or None


def _scores(given: Any, signs: Any) -> pd.DataFrame:
    pairs = (
        list(given.items()) if arguments.is_named(given) else [(column, column) for column in listed(given)]
    )
    names = [text("scores", name) for name, _ in pairs]
    if not names:
        raise InputError("`scores` needs at least one score column.")
    for name in names:
        if name in DERIVED_COLUMNS or not can_name_a_block(name):
            raise InputError(
                f"'{name}' cannot name a score: a name holds no '{SEPARATOR}' and is none of "
                f"{quoted((BASE, *DERIVED_COLUMNS))}. Give the score another name, as in {{name: column}}."
            )
    signs = arguments.mapping("signs", signs, names)
    for name, sign in signs.items():
        if not arguments.is_number(sign) or sign not in (1, -1):
            raise InputError(f"`signs` must be 1 or -1, not {sign!r} for '{name}'.")
    return pd.DataFrame(
        {
            "name": names,
            "column": [text("scores", column) for _, column in pairs],
            "sign": [int(signs.get(name, 1)) for name in names],
        }
    )


def _check_index(index: Any, age_at_recruitment: Any, prevalent: Any) -> None:
    arguments.choice("index", index, ("diagnosis", "recruitment"))
    arguments.choice("prevalent", prevalent, ("keep", "drop"))
    if index == "recruitment" and age_at_recruitment is None:
        raise InputError("`index` 'recruitment' needs the column `age_at_recruitment`.")
    if index == "diagnosis" and (age_at_recruitment is not None or prevalent == "drop"):
        used = "`prevalent` 'drop'" if prevalent == "drop" else "`age_at_recruitment`"
        raise InputError(f"{used} needs `index` 'recruitment'. Set that index, or leave it out.")


def state_rules(
    columns: dict[str, Any],
    scores: Any,
    covariates: Any,
    status_codes: Any,
    event_labels: Any,
    signs: Any,
    index: Any,
    entry_lag: Any,
    prevalent: Any,
) -> Rules:
    """Check the arguments of `prs_cohort`. The scores' scales and the levels are left for the data to give."""
    _check_index(index, columns.get("age_at_recruitment"), prevalent)
    columns = {
        role: text(role, column)
        for role, column in columns.items()
        if role != "age_at_recruitment" or index == "recruitment"
    }
    table, codes = _scores(scores, signs), _status_codes(status_codes)
    covariates = [text("covariates", name) for name in listed(covariates)]
    roles = [
        column for role, column in columns.items() if role != "age_at_recruitment" or column not in covariates
    ]
    if twice := _repeated([*roles, *table["column"], *covariates]):
        raise InputError(f"The column {quoted(twice)} has two roles. Name each column once.")
    if taken := [name for name in covariates if name in (*DERIVED_COLUMNS, *table["name"])]:
        raise InputError(
            f"The covariate {quoted(taken)} has the name of a score or a derived column. Rename it."
        )
    return Rules(
        columns=columns,
        status_codes=codes,
        event_labels=_event_labels(event_labels, "competing" in codes),
        scores=table,
        covariates=covariates,
        levels={},
        index=index,
        entry_lag=arguments.number("entry_lag", entry_lag, ends="[)"),
        prevalent=prevalent,
        pcs=components_among(covariates),
    )


def with_ancestry(rules: Rules, adjustment: Any, pcs: Any) -> Rules:
    """Check `ancestry_adjustment` and `pcs`. None keeps what the rules have."""
    if adjustment is not None:
        rules = replace(
            rules, ancestry_adjustment=arguments.choice("ancestry_adjustment", adjustment, ADJUSTMENTS)
        )
    if pcs is None:
        return rules
    names = [text("pcs", name) for name in listed(pcs)]
    taken = (*DERIVED_COLUMNS, *rules.score_names, *rules.scores["column"])
    if faulty := _repeated(names) or [name for name in names if name in taken]:
        raise InputError(f"`pcs` names {quoted(faulty)} twice, or as a score or a derived column. Rename it.")
    return replace(rules, pcs=names)


def rules_of(name: str, source: Any) -> Rules:
    rules = getattr(source, "rules", None)
    if not isinstance(rules, Rules):
        raise InputError(
            f"`{name}` must be a cohort from prs_cohort() or an export from export_ladder(), "
            f"not {type(source).__name__}."
        )
    return rules
