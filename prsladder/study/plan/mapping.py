"""The part of the parameters file that says where a site's persons are: files, columns and codes."""

import codecs
import datetime
from collections.abc import Mapping
from math import inf
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from prsladder.arguments import nearest, quoted
from prsladder.study.plan import limits
from prsladder.study.plan.fields import SCALAR_SCHEMA, Columns, LocalPath, Many, Name, Section, Text, also

DAYS_A_YEAR = 365.25
AGE_KEYS = (
    "status",
    "status_codes",
    "competing",
    "age_at_diagnosis",
    "age_at_exit",
    "age_at_end",
    "diagnosed",
    "time_to_exit",
    "time_to_exit_unit",
    "age_at_recruitment",
)


class Filter(Section):
    """Which values of a column keep a row. A missing value never does, except under `exclude` alone."""

    include: Many[Text] | None = None
    exclude: Many[Text] = []
    min: float | None = None
    max: float | None = None
    match: Literal["exact", "prefix"] | None = None
    """Whether a code also stands for the longer codes that start with it. Needed where the file has some."""

    def in_range(self, values: Any) -> Any:
        low, high = -inf if self.min is None else self.min, inf if self.max is None else self.max
        return (values >= low) & (values <= high)


def under(key: str) -> BeforeValidator:
    """Read a short form, which is any value but a mapping, as the value of `key`."""
    return BeforeValidator(lambda value: value if isinstance(value, Mapping | Section) else {key: value})


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
        return codecs.lookup(name).name
    except LookupError as error:
        raise ValueError("is not a known encoding, such as utf-8 or windows-1252") from error


Filters = dict[
    Name, Annotated[Filter, under("include"), also({"type": [*SCALAR_SCHEMA["type"], "array", "null"]})]
]


class DataFile(Section):
    """One input file."""

    file: LocalPath
    id: Name | None = None
    """The id column. Default: the cohort's, else IID."""
    rename: dict[Name, Name] = {}
    """New names for columns, as `old: new`."""
    filters: Filters = {}
    """Rows to read from this file, before the join."""
    records: bool | None = None
    """True: rows are dated records, the earliest counts, and a person without one had no such event."""
    split: dict[Name, Name] = {}
    """Columns that hold a list, with a prefix for its parts: `pca_features: PC` gives PC1, PC2 and on."""
    value: Name | None = None
    """The value column of a pgsc_calc score file. Default: one that is adjusted for ancestry, else SUM."""
    sheet: Name | None = None
    """The sheet of a workbook."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the file does not show it."""
    date_order: Literal["dmy", "mdy"] | None = None
    """Day first or month first, where the file does not show it."""
    first_year: Annotated[int, Field(ge=1800, le=2100)] | None = None
    """For two-digit years: the first of the hundred years that they lie in."""
    date_origin: datetime.date | None = None
    """For dates that are counts of days: day 0. Excel's is 1899-12-30."""
    decimal_years: bool | None = None
    """Whether 2017.5 is the middle of 2017, or May, where the file does not show it."""
    unknown_dates: Many[Text] = []
    """Cells of date columns which mean that it happened, but on an unknown date."""
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    """The encoding of a file that is not Unicode, such as windows-1252."""


DataFiles = Annotated[
    list[Annotated[DataFile, under("file"), also({"type": "string"})]],
    Field(min_length=1, max_length=limits.FILES),
    BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
    also({"type": ["string", "object"]}),
]


class Birth(Section):
    """A date of birth, or its year and month."""

    date: Name | None = None
    year: Name | None = None
    month: Name | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if bool(self.date) == bool(self.year) or (self.date and self.month):
            raise ValueError("needs one date column, or `year` with an optional `month`")
        return self


class Dates(Section):
    """The date columns that status and ages are derived from. Of several columns, the earliest counts."""

    birth: Annotated[Birth, under("date"), also(SCALAR_SCHEMA)]
    diagnosis: Annotated[Many[Name], Field(min_length=1)]
    event: Annotated[Many[Name], Field(min_length=1)]
    death: Many[Name] = []
    recruitment: Name | None = None
    end: Annotated[Many[Name], Field(min_length=1)]
    """The end of follow-up: columns, or a date such as 2022-10-31."""
    death_is: Literal["competing", "censored"] = "competing"
    event_flag: Name | None = None
    """A 0/1 column of the event. A flagged person with no event date then counts as missing."""
    event_after_days: Annotated[int, Field(ge=0, le=36_500)] | None = None
    """Event dates up to this many days after the diagnosis are ignored, and no one enters before then."""

    @property
    def death_competes(self) -> bool:
        return self.death_is == "competing" and not set(self.death) <= set(self.event)


class StatusCodes(Section):
    """The codes of the status column for each role."""

    censored: Annotated[Many[Text], Field(min_length=1)]
    event: Annotated[Many[Text], Field(min_length=1)]
    competing: Many[Text] = []


class EventLabels(Section):
    """The names of the events in tables and figures."""

    event: Name | None = None
    competing: Name | None = None


class CohortKeys(Section):
    """The arguments of `prs_cohort`, and other ways to state the follow-up."""

    id: Name
    status: Name | None = None
    status_codes: StatusCodes = StatusCodes(censored=["0"], event=["1"])
    competing: Name | None = None
    """A 0/1 column that marks the competing event among the persons whom `status` censors."""
    age_at_diagnosis: Name | None = None
    age_at_exit: Name | None = None
    age_at_end: Name | None = None
    """The age at the end of follow-up. It is the exit of a person with no event and no `age_at_exit`."""
    time_to_exit: Name | None = None
    """The time from diagnosis to exit, in place of `age_at_exit`."""
    time_to_exit_unit: Literal["years", "months", "weeks", "days"] | None = None
    """The unit of `time_to_exit`, where it is not that of the ages."""
    age_at_recruitment: Name | None = None
    diagnosed: Name | None = None
    """With ages: a 0/1 column that marks the patients, where the files hold other persons too."""
    dates: Dates | None = None
    """Date columns, in place of the status and the ages."""
    scores: Annotated[Columns, Field(min_length=1, max_length=limits.SCORES)]
    """Score columns, as a list or as `name: column`."""
    covariates: Annotated[Columns, Field(max_length=limits.COVARIATES)] = {}
    """Covariate columns, as a list or as `name: column`."""
    signs: dict[Name, int] = {}
    """1 or -1, by score name."""
    event_labels: EventLabels = EventLabels()
    index: Literal["diagnosis", "recruitment"] = "diagnosis"
    entry_lag: Annotated[float, Field(ge=0)] = 0.0
    prevalent: Literal["keep", "drop"] = "keep"
    if_missing: dict[Name, Literal["exclude", "no_event"]] = {}
    """What a missing value in a column of the follow-up, or in a score, means."""
    real_values: Many[Name] = []
    """Columns in which a number or date that looks like a code for a missing value is a real value."""
    missing_covariates: Literal["drop", "impute"] = "drop"
    """With `impute`, hazard ratios and tests come from multiple imputation."""
    ancestry_adjustment: Literal["auto", "none", "mean", "mean-variance"] = "auto"
    """`auto` adjusts the mean and variance of each score of which the components explain 1% or more."""
    pcs: Annotated[Columns, Field(max_length=limits.COVARIATES)] | None = None
    """The principal components. Default: the covariates named PC1, PC2 and so on."""

    @property
    def earliest_entry(self) -> float:
        """`entry_lag`, or the time in which events are ignored if that is longer."""
        days = self.dates.event_after_days if self.dates else None
        return max(self.entry_lag, (days or 0) / DAYS_A_YEAR)

    @property
    def has_competing(self) -> bool:
        if self.dates:
            return self.dates.death_competes
        return bool(self.status_codes.competing or self.competing)

    @model_validator(mode="after")
    def _one_follow_up(self) -> Self:
        if self.dates:
            if twice := [key for key in AGE_KEYS if key in self.model_fields_set]:
                raise ValueError(f"has both `dates` and {quoted(twice)}; state the follow-up one way")
        elif absent := [key for key in ("status", "age_at_diagnosis") if getattr(self, key) is None]:
            raise ValueError(f"needs {quoted(absent)}, or `dates`")
        elif bool(self.age_at_exit) == bool(self.time_to_exit):
            raise ValueError("needs either 'age_at_exit' or 'time_to_exit'")
        elif self.time_to_exit_unit and not self.time_to_exit:
            raise ValueError("has 'time_to_exit_unit' without 'time_to_exit'")
        return self

    @model_validator(mode="after")
    def _index_has_its_column(self) -> Self:
        key = "dates.recruitment" if self.dates else "age_at_recruitment"
        column = self.dates.recruitment if self.dates else self.age_at_recruitment
        if self.index == "recruitment" and not column:
            raise ValueError(f"needs '{key}' with `index: recruitment`")
        if self.index == "diagnosis" and column:
            raise ValueError(
                f"has '{key}', which only `index: recruitment` uses; add that, or remove the key"
            )
        return self

    @model_validator(mode="after")
    def _no_event_is_about_events(self) -> Self:
        others = [*self.scores, *self.scores.values(), *self.covariates, self.age_at_exit, self.time_to_exit]
        others += [self.age_at_diagnosis, self.age_at_recruitment]
        others += [self.dates.birth.date, self.dates.birth.year, self.dates.recruitment] if self.dates else []
        for name, meaning in self.if_missing.items():
            if meaning == "no_event" and name in others:
                raise ValueError(
                    f"has `no_event` for '{name}', which holds no event; it can only be `exclude`"
                )
        return self

    @model_validator(mode="after")
    def _signs_fit(self) -> Self:
        require_known("signs", self.signs, self.scores, "a score")
        if any(abs(sign) != 1 for sign in self.signs.values()):
            raise ValueError("has a sign other than 1 or -1")
        return self


def require_known(key: str, names: Any, known: Any, what: str) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"names '{name}' under `{key}`, which is not {what}.{nearest(name, known)}")
