"""The columns that one plan needs, and what its `missing`, `levels`, `categories` and `filters` say of each."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from prsladder.arguments import nearest, quoted
from prsladder.cohort.ancestry import components_among
from prsladder.errors import InputError
from prsladder.study.inputs.files.dates import fixed_date
from prsladder.study.inputs.files.loaded import ColumnUse
from prsladder.study.inputs.files.source import positions_of
from prsladder.study.inputs.follow_up import AGES
from prsladder.study.plan.mapping import CohortKeys
from prsladder.study.plan.parameters import Parameters

BIRTH_YEAR = "birth_year"  # with dates, this covariate need not be in a file
BANDED_AGES = {"age_t1": "age_at_diagnosis", "age_at_diagnosis": "age_at_diagnosis"}
Levels = Mapping[str, list[str] | None]


class Variables:
    """The plan may name a variable or its column. Here `missing`, `filters` and `levels` are by column.

    At a site that validates a model, `model_levels` says which covariates to read and which are categories.
    """

    def __init__(self, parameters: Parameters, model_levels: Levels | None = None) -> None:
        keys = parameters.cohort
        self.parameters, self.model_levels = parameters, model_levels
        # Until the model to validate is opened, it is not known which covariates it needs.
        self.awaits_model = bool(parameters.model) and model_levels is None
        unused = parameters.local_covariates if parameters.model else []
        names = [n for n in keys.covariates if n not in unused] if model_levels is None else model_levels
        self.covariates = {name: keys.covariates[name] for name in names}
        self.subgroups = {
            name: keys.covariates.get(name, name) if column == name else column
            for name, column in parameters.subgroups.items()
        }
        pcs = {name: name for name in components_among(keys.covariates)} if keys.pcs is None else keys.pcs
        self.pcs = {
            name: keys.covariates.get(name, name) if column == name else column
            for name, column in pcs.items()
        }
        ages = {key: getattr(keys, key) for key in AGES if getattr(keys, key)}
        self.column_of = {**ages, **self.pcs, **self.subgroups, **keys.covariates, **keys.scores}
        # A site that validates a model estimates no hazard ratio.
        named = {} if parameters.model else parameters.ladder.columns
        self.ladder = {key: self.column_of.get(name, name) for key, name in named.items()}
        self.bands = {
            name: self.column_of.get(name, name) for name in parameters.bands if name not in BANDED_AGES
        }
        self.comparators = {
            name: self.column_of.get(each.risk, each.risk) for name, each in parameters.comparators.items()
        }
        self.missing = self.by_column(parameters.missing)
        self.filters = self.by_column(parameters.filters)
        self.age_filters = {
            name: self.filters.pop(name) for name in _dated_ages(keys) if name in self.filters
        }
        self.levels = self.by_column({name: {} for name in parameters.categories}) | self.by_column(
            parameters.levels
        )
        self.follow_up = _follow_up_columns(keys)
        self.anchor = next(iter(self.follow_up))  # the file that holds this column lists the persons
        self._check_roles()
        self.columns = self._columns()

    def by_column(self, given: Mapping[str, Any]) -> dict[str, Any]:
        return {self.column_of.get(name, name): value for name, value in given.items()}

    def _check_roles(self) -> None:
        keys = self.parameters.cohort
        roles = [keys.id, *self.follow_up, *keys.scores.values(), *self.covariates.values()]
        also_covariates = [keys.dates.birth.year if keys.dates else keys.age_at_recruitment]
        if twice := [name for name, n in Counter(roles).items() if n > 1 + (name in also_covariates)]:
            raise InputError(
                f"The column {quoted(twice)} has two roles under `cohort`. Name each column once."
            )

    def _columns(self) -> dict[str, ColumnUse]:
        keys = self.parameters.cohort
        used = (
            {column: f"ladder.{key}" for key, column in self.ladder.items()}
            | dict.fromkeys(self.bands.values(), "bands")
            | dict.fromkeys(self.comparators.values(), "comparators")
            | dict.fromkeys(self.pcs.values(), "cohort.pcs")
            | dict.fromkeys(self.covariates.values(), "cohort.covariates")
            | dict.fromkeys(self.filters, "filters")
            | dict.fromkeys(self.subgroups.values(), "subgroups")
            | dict.fromkeys(keys.scores.values(), "cohort.scores")
            | self.follow_up
        )
        status = [code for codes in keys.status_codes.model_dump().values() for code in codes]
        return {
            column: ColumnUse(
                key,
                missing=tuple(self.missing[column]) if column in self.missing else None,
                literal=(*self.levels.get(column, ()), *(status if column == keys.status else ())),
                optional=(key == "cohort.covariates" and (self.awaits_model or self.is_derived(column)))
                # A site that validates a model need not have the local covariates.
                or (key == "cohort.pcs" and keys.pcs is None),
            )
            for column, key in used.items()
        }

    def is_derived(self, column: str) -> bool:
        """Whether the follow-up gives this covariate, if no file has it."""
        keys = self.parameters.cohort
        return (
            bool(keys.dates)
            if column == BIRTH_YEAR
            else column == "age_at_recruitment" and keys.index == "recruitment"
        )


def _dated_ages(keys: CohortKeys) -> list[str]:
    if not keys.dates:
        return []
    return ["age_at_diagnosis", "age_at_recruitment"] if keys.dates.recruitment else ["age_at_diagnosis"]


def _follow_up_columns(keys: CohortKeys) -> dict[str, str]:
    """The columns that state the follow-up, each with its key."""
    if not (dates := keys.dates):
        named = {
            key: getattr(keys, key)
            for key in (*AGES, "age_at_end", "time_to_exit", "status", "competing", "diagnosed")
        }
        return {column: f"cohort.{key}" for key, column in named.items() if column}
    lists: dict[str, Sequence[str | None]] = {
        "birth": [dates.birth.date, dates.birth.year, dates.birth.month],
        "diagnosis": dates.diagnosis,
        "event": dates.event,
        "death": dates.death,
        "recruitment": [dates.recruitment],
        "end": [name for name in dates.end if fixed_date(name) is None],
        "event_flag": [dates.event_flag],
    }
    return {column: f"cohort.dates.{key}" for key, columns in lists.items() for column in columns if column}


def require_names_are_used(plans: Sequence[Variables], in_files: Sequence[str]) -> None:
    """A name under `missing`, `levels` or `categories` is a slip, unless one of the analyses uses it."""
    used: set[str] = set()
    grouped: set[str] = set()
    for plan in plans:
        named = set(plan.parameters.cohort.covariates) | set(plan.parameters.cohort.covariates.values())
        named |= {*plan.subgroups, *plan.subgroups.values(), *plan.filters}
        if plan.awaits_model:
            named |= {name for name in [*plan.missing, *plan.levels] if positions_of(name, in_files)}
        grouped |= named
        used |= {*named, *plan.columns, *plan.column_of}
        used |= {name for table in plan.parameters.records.values() if table for name in table.date}
    for plan in plans:
        _require_used("`missing`", plan.missing, used, "column that the study uses")
        _require_used("`levels` or `categories`", plan.levels, grouped, "covariate, subgroup or filter")


def _require_used(key: str, names: Iterable[str], used: Collection[str], what: str) -> None:
    for name in names:
        if name not in used:
            raise InputError(
                f"{key} names '{name}', which is no {what}.{nearest(name, sorted(used))} "
                "Correct it, or move it under the site that has this column."
            )
