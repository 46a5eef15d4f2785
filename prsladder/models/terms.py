"""The terms of a model, and its design matrix (terms by persons)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from prsladder import arguments, ranges
from prsladder.cohort import columns as read
from prsladder.cohort.rules import T1_STATUSES, Rules
from prsladder.errors import FitError
from prsladder.specification import LadderSpec
from prsladder.survival.compiled import Floats, Integers
from prsladder.survival.counts import Counts
from prsladder.survival.splines import Spline, place_knots

DESIGNS = ("t1", "t1_entry", "index")
Variables = Mapping[str, Floats]  # a factor holds the places of its levels


class SplineError(FitError):
    """The values of a variable cannot carry its spline."""


@dataclass(frozen=True, eq=False)
class Term:
    """One variable's columns: itself, its contrasts with the first level, or its spline."""

    variable: str
    levels: tuple[str, ...] | None = None
    df: int = 1
    plus: str | None = None  # a variable added to it: the age at entry is age_t1 + t1_duration
    spline: Spline | None = None

    @property
    def inputs(self) -> list[str]:
        return [self.variable] if self.plus is None else [self.variable, self.plus]

    @property
    def label(self) -> str:
        kind = "duration" if self.variable == "t1_duration" else "natural"
        return f"{kind}_spline({' + '.join(self.inputs)}, df = {self.df})" if self.df > 1 else self.variable

    @cached_property
    def names(self) -> list[str]:
        if self.levels is not None:
            return [self.variable + level for level in self.levels[1:]]
        return [f"{self.label}{place + 1}" for place in range(self.df)] if self.df > 1 else [self.variable]

    def values(self, variables: Variables) -> Floats:
        return (
            variables[self.variable] if self.plus is None else variables[self.variable] + variables[self.plus]
        )

    def columns(self, variables: Variables) -> Floats:
        values = self.values(variables)
        if self.levels is not None:
            return (
                values == np.arange(1, len(self.levels))[:, None]
            ) + 0 * values  # a missing level stays so
        return values[None] if self.spline is None else self.spline.basis(values)

    def with_knots(self, values: Floats, order: Integers, counts: Counts) -> "Term":
        """This term with the knots of a sample. A refit keeps the mixing, which leaves its span unchanged."""
        if self.variable == "t1_duration":  # every incident person has the smallest value
            counts = counts * (values > values[counts > 0].min())
        knots = place_knots(values, order, counts, self.df) if counts.any() else np.zeros(2)
        if knots[0] == knots[-1]:
            raise self._unsupported("its 5th and 95th percentiles are equal", "1")
        if (np.diff(knots) <= 0).any() or not _has_distinct(values[order][counts[order] > 0], self.df + 1):
            raise self._unsupported(
                "it has too few distinct values, or too many persons share one", "a smaller value"
            )
        return replace(
            self, spline=Spline.like_r(knots) if self.spline is None else replace(self.spline, knots=knots)
        )

    def _unsupported(self, cause: str, remedy: str) -> SplineError:
        key = "age_t1" if self.variable == "t1_duration" else self.variable
        return SplineError(
            f"'{' + '.join(self.inputs)}' cannot carry a spline with {self.df} degrees of freedom: {cause}. "
            f"Give '{key}' {remedy} in `spline_df`."
        )


def _has_distinct(ordered: Floats, least: int) -> bool:
    return int(np.count_nonzero(ordered[1:] > ordered[:-1])) + 1 >= least


def checked_spline_df(spline_df: Any, rules: Rules) -> dict[str, int]:
    numeric = [name for name, levels in rules.levels.items() if levels is None]
    given = arguments.mapping("spline_df", spline_df, ["age_t1", *numeric])
    return {name: ranges.SPLINE_DF.check(f"spline_df['{name}']", df) for name, df in given.items()}


def all_terms(rules: Rules, spline_df: dict[str, int], design: str) -> list[Term]:
    """The terms of the full model: scores, covariates, entry terms and age."""
    terms = [Term(name) for name in rules.score_names] + [
        Term(name, df=spline_df.get(name, 1)) if levels is None else Term(name, tuple(levels))
        for name, levels in rules.levels.items()
    ]
    df = spline_df.get("age_t1", 1)
    if design == "index":
        return [
            *terms,
            Term("age_t1", df=df, plus="t1_duration" if df > 1 else None),
            Term("t1_duration", df=df),
        ]
    entry = [Term("t1_status", T1_STATUSES), Term("t1_duration")] if design == "t1_entry" else []
    return [*terms, *entry, Term("age_t1", df=df)]


def terms_by_model(spec: LadderSpec, terms: Sequence[Term]) -> dict[str, tuple[Term, ...]]:
    """Each model's share of the full model's terms."""
    left_out = {model.name: spec.left_out_of(model) for model in spec}
    return {name: tuple(term for term in terms if term.variable not in out) for name, out in left_out.items()}


def variables_of(terms: Sequence[Term]) -> list[str]:
    """The variable behind each of `names_of`."""
    return [term.variable for term in terms for _ in term.names]


def names_of(terms: Sequence[Term]) -> list[str]:
    return [name for term in terms for name in term.names]


def read_variables(terms: Sequence[Term], data: pd.DataFrame) -> dict[str, Floats]:
    levels = {name: term.levels for term in terms for name in term.inputs}
    read.require_columns("newdata", data, levels)
    variables = {}
    for name, known in levels.items():
        if known is None:
            variables[name] = read.numbers(data[name], allow_infinite=True)
        else:
            codes = read.with_levels(name, read.factor(data[name]), known).codes
            variables[name] = np.where(codes < 0, np.nan, codes)
    return variables


def design_matrix(terms: Sequence[Term], variables: Variables) -> Floats:
    """Terms by persons, filled term by term so that memory holds it only once."""
    matrix, first = np.empty((len(names_of(terms)), len(terms[0].values(variables)))), 0
    for term in terms:
        matrix[first : first + len(term.names)] = term.columns(variables)
        first += len(term.names)
    return matrix
