"""A key of the parameters file accepts exactly the values that the function's argument of that name accepts."""

import math

import pytest
from pydantic import ValidationError

import prsladder
from prsladder.assess.calibration import CalibrationMeasure
from prsladder.assess.predictiveness.tails import Tails
from prsladder.assess.support import Guard
from prsladder.models.terms import checked_spline_df
from prsladder.study.plan import parameters
from tests.cohorts import ONE_MODEL, biobank_ladder

NUMBERS = [
    -(2**31),
    1 - 2**31,
    -1,
    0,
    1e-9,
    0.5,
    1,
    1.5,
    2,
    8,
    9,
    100,
    101,
    1001,
    10_000,
    10_001,
    2**31 - 1,
    2**31,
]
VALUES = [*NUMBERS, math.inf, math.nan, "auto", "analytic", "two-stage", "percentile", "risk", "bca"]


def guard(**given):
    return Guard.of(**parameters.GuardKeys().model_dump() | given)


def tails(**given):
    return Tails.checked(**{"low": 1e-12, "high": 1 - 1e-12} | given)


def calibration(groups):
    return CalibrationMeasure(ONE_MODEL, groups)


def accepts(call, key, value):
    try:
        call(**{key: value})
    except (prsladder.InputError, ValidationError):
        return False
    return True


SECTIONS = {
    parameters.GuardKeys: guard,
    parameters.ValidationKeys: prsladder.bootstrap_plan,
    parameters.PredictivenessKeys: tails,
    parameters.CalibrationKeys: calibration,
}


@pytest.mark.parametrize(("section", "key"), [(s, key) for s in SECTIONS for key in s.model_fields])
def test_a_key_accepts_what_the_argument_accepts(section, key):
    in_file = [value for value in VALUES if accepts(section, key, value)]
    assert in_file == [value for value in VALUES if accepts(SECTIONS[section], key, value)]
    assert 0 < len(in_file) < len(VALUES)


def test_degrees_of_freedom_of_a_spline():
    def in_library(spline_df):
        return checked_spline_df(spline_df, biobank_ladder().cohort.rules)

    for call in (parameters.LadderKeys, in_library):
        assert [df for df in NUMBERS if accepts(call, "spline_df", {"age_t1": df})] == [1, 2, 8]
