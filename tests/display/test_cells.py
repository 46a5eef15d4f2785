import numpy as np
import pandas as pd
import pytest

from prsladder.display import cells
from prsladder.display.table import HIDDEN, Cell, Column, Table


def texts(column):
    return [cell.text for cell in column]


@pytest.mark.parametrize(
    ("value", "options", "expected"),
    [
        (1234.567, {}, "1,234.57"),
        (-0.004, {}, "0.00"),
        (-0.006, {}, "−0.01"),
        (0.004, {"signed": True}, "0.00"),
        (0.25, {"signed": True, "digits": 3}, "+0.250"),
        (np.inf, {}, "∞"),
        (-np.inf, {}, "−∞"),
        (3.2e40, {}, "3.2e+40"),
        (np.nan, {}, "–"),
        (None, {}, "–"),
        (pd.NA, {}, "–"),
    ],
)
def test_numbers(value, options, expected):
    assert cells.format_number(value, **options) == expected


def test_p_values_keep_their_side_of_the_usual_levels():
    shown = [cells.format_p(p) for p in (1e-9, 0.0031, 0.031, 0.0488, 0.0512, 0.52, 0.999)]
    assert shown == ["<0.001", "0.003", "0.03", "0.049", "0.051", "0.52", ">0.99"]


def test_hidden_differs_from_missing_and_hidden_limits_are_dropped():
    frame = pd.DataFrame(
        {
            "hr": [1.254, np.nan, np.nan, 0.9],
            "hr_lower": [1.1, np.nan, np.nan, 0.8],
            "hr_upper": [1.42, np.nan, np.nan, 1.0],
            "suppressed": ["", "se;hr", "hr_se", "hr_lower"],
        }
    )
    assert cells.interval(frame, "hr") == [Cell("1.25 (1.10 to 1.42)"), HIDDEN, Cell("–"), Cell("0.90")]
    assert texts(cells.interval(frame[:1], "hr", digits=0, percent=True)) == ["125 (110 to 142)"]


def test_the_hidden_mark_holds_no_number():
    assert not any(character.isdigit() for character in HIDDEN.text + HIDDEN.note)


def test_footnote_letters_follow_reading_order_and_are_shared():
    table = Table(
        "Title",
        [Column("A", ["x", Cell("y", note="Cell.")]), Column("B", [HIDDEN, HIDDEN], note="Label.")],
        notes=["General.", ""],
    )
    assert table.footnotes == [("", "General."), ("a", "Label."), ("b", HIDDEN.note), ("c", "Cell.")]
    assert [[cell.mark for cell in row.cells] for row in table.body] == [["", "b"], ["c", "b"]]


def test_spanners_and_headings():
    columns = [
        Column(name, "1234", spanner) for name, spanner in zip("abcd", [None, "S", "S", "T"], strict=True)
    ]
    table = Table("Title", columns, groups=[None, "g", "g", "h"])
    assert table.spans == [("", 0, 1), ("S", 1, 2), ("T", 3, 1)]
    assert [row.starts_group for row in table.body] == [False, True, False, True]
    assert table.aligns == ["left", "right", "right", "right"]


def test_columns_of_unequal_length_are_refused():
    with pytest.raises(ValueError, match="zip"):
        Table("Title", [Column("a", ["1"]), Column("b", ["1", "2"])])
