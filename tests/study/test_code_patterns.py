"""Which codes a pattern matches."""

import re

import numpy as np
import pyarrow as pa
import pytest

from prsladder.study.inputs.files.codes import CodeColumn
from prsladder.study.plan.code_patterns import parse_patterns


def matched(typed, cells, exact=False, excepted=(), labels=None):
    column = CodeColumn(pa.array(cells, pa.string()), exact, labels or {})
    rows = column.rows_with(parse_patterns([typed]), parse_patterns(list(excepted)))
    return [cell for cell, found in zip(cells, rows, strict=True) if found]


@pytest.mark.parametrize(
    ("typed", "inside", "outside"),
    [
        (
            "E11",
            ["E11", "e11.9", "E119", " E11.2 ", '="E11"', "E11.9 Type 2, I am told"],
            ["E1", "E10", "XE11", ""],
        ),
        ("e11.*", ["E11", "E110"], ["E10", "E1"]),
        ("E11*", ["E11"], ["E10", "E1"]),
        ("E11%", ["E119"], ["E12"]),
        ("N18.3", ["N183", "N18.31"], ["N18", "N1813"]),
        (r"^N18\.3", ["N183"], ["N184"]),
        ("C18|C19|C20", ["C180", "C19", "C20"], ["C21", "C1"]),
        ("^(C18|C19)", ["C180", "C19"], ["C20"]),
        ("I2(1|2)", ["I21", "I229"], ["I23", "2"]),
        ("I21, I22; I50 I51", ["I21", "I22", "I50", "I51"], ["I23"]),
        ("F3[2-3]", ["F32", "F339"], ["F31", "F34", "F3"]),
        ("I6[1|3|4]|G45", ["I61", "I639", "I64", "G459"], ["I62", "3"]),
        ("E1[0-14].[2-3]", ["E102", "E113", "E142"], ["E122", "E104"]),
        ("J43-J44", ["J43", "J449"], ["J42", "J429", "J45", "J4"]),
        ("C97 – D01", ["C97", "C999", "D00", "D019"], ["C96", "D02", "D", "D0"]),
        ("I20.8-I25", ["I208", "I21", "I259"], ["I20", "I207", "I26"]),
        ("O00-O9A", ["O99", "O9A1"], ["P00"]),
        ("410-414", ["410", "414.01"], ["41", "415", "V410"]),
        ("I64$", ["I64"], ["I640"]),
        ("N", ["N18"], ["NA", "NULL", "nan", None]),
        ("N08", ["E11.2+N08.3", "I10|N08", '["I10","N083"]'], ["E11 Diabetes with N08"]),
    ],
)
def test_a_pattern_matches_as_a_prefix(typed, inside, outside):
    assert matched(typed, [*outside, *inside]) == inside


def test_exact_codes_and_exceptions():
    cells = ["201826", "2018260", "201826.0", "20182", "4e+06"]
    assert matched("201826|4000000", cells, exact=True) == ["201826", "201826.0", "4e+06"]
    assert matched("201820-201829", cells, exact=True) == ["201826", "201826.0"]
    assert matched("I21", ["I210", "I21.9", "I219,I214"], excepted=["I219"]) == ["I210", "I219,I214"]
    assert matched("I21", ["1", "2"], labels={"1": "E11", "2": "I21.0"}) == ["2"]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("I60-69", "both ends in full"),
        ("J44-J43", "in order"),
        ("2345-7", "hyphen is part of a code"),
        ("I20 to I25", "the word 'to'"),
        ("I63|!I636", "under `except`"),
        ("I6[^2]", "under `except`"),
        ("F3[3-2]", "cannot be read"),
        ("I2+1", "cannot be read"),
        ("(I21", "cannot be read"),
        ("*", "holds no code"),
        ("[A-Z]" * 12, "over 1000 codes"),
    ],
)
def test_an_unclear_pattern_is_refused(typed, cause):
    with pytest.raises(ValueError, match=cause):
        parse_patterns([typed])


def test_patterns_agree_with_regular_expressions():
    rng = np.random.default_rng(1)
    cells = [f"{letter}{k:03}"[: 3 + k % 2] for letter in "EI" for k in rng.integers(0, 1000, 300)]
    for _ in range(100):
        parts = [
            f"{rng.choice(['E', 'I'])}{rng.integers(10)}[{low}-{rng.integers(low, 10)}]"
            + rng.choice(["", "[135]"])
            for low in rng.integers(0, 10, 3)
        ]
        assert matched("|".join(parts), cells) == [cell for cell in cells if re.match("|".join(parts), cell)]
