import numpy as np
import pytest

from netpoly.graph import UNOBSERVED
from netpoly.rows.cells import BAD, match_state
from netpoly.rows.numerals import numbers_of

ATOM = ("true", "false")


@pytest.mark.parametrize(
    ("states", "meanings"),
    [
        (("low", "high"), {" high ": 1, "HIGH": 1, "\xa0Low": 0, "hi": BAD, "1": BAD}),
        (("a", "b"), dict.fromkeys(["", " ", "NA", "?", "*", "None", "nan", "NULL"], UNOBSERVED)),
        (("None", "NA", "*"), {"None": 0, "NA": 1, "*": 2, "none": 0, "?": UNOBSERVED}),
        (("none", "high"), {"none": 0, "NONE": 0, "None": BAD, "NA": UNOBSERVED}),
        (("a", "A"), {"a": 0, "A": 1, " A": 1}),
        (("ab", "AB"), {"Ab": BAD}),
        (("1", "2.5"), {"1.0": 0, "01": 0, "1,0": 0, "2,5": 1, "2.50": 1, "1,000": BAD, "3": BAD}),
        (("01", "1"), {"01": 0, "1": 1, "1.0": BAD}),
        (("1", "1000", "2"), {"1.000": BAD, "2.000": 2, "1e3": 1}),
        (("01", "02"), {"2": 1}),
        (("9007199254740992", "x"), {"9007199254740993": BAD}),
        (ATOM, {"TRUE": 0, "1": 0, "yes": 0, "1.0": 0, "F": 1, "0": 1, "No": 1, "2": BAD}),
        (ATOM[::-1], {"TRUE": 1, "1": 1, "0.0": 0, "no": 0}),
        (("yes", "no"), {"True": 0, "FALSE": 1, "0": BAD, "1": BAD}),
        (("0", "1"), {"True": 1, "no": 0}),
        (("M", "F"), {"false": BAD}),
        (("café", "x"), {"cafe\u0301": 0, "CAFÉ": 0, "cafe": BAD}),
        (("=x", "'=y", "=y"), {"'=x": 0, "'=y": 1, "=y": 2}),
    ],
)
def test_cells_mean_what_people_mean(states, meanings):
    assert {text: match_state(text, states) for text in meanings} == meanings


@pytest.mark.parametrize("states", [("no", "yes"), ("(0, 1]", "(1, 2]")])
def test_a_long_run_of_digits_that_is_no_number(states):
    assert match_state("1" * 200_000 + "x", states) == BAD


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["\u221215.4", "(15.4)", "15.4-", "(1,250.5)"], [-15.4, -15.4, -15.4, -1250.5]),
        (["1\u00a0850,63", "1\u202f000", "2'500", "7,5"], [1850.63, 1000, 2500, 7.5]),
        (["1.850,63", "1.850", "7", "0,125"], [1850.63, 1850, 7, 0.125]),
        (["1.850", "7,5"], [1850, 7.5]),
        (["1.851", "2.000.000"], [1851, 2e6]),
        (["1.850", "950"], [1850, 950]),
        (["1.850", "950", "0.125"], [1.85, 950, 0.125]),
        (["1.850", "950.000", "2"], [1.85, 950, 2]),
        (["1.851", "950"], [1.851, 950]),
        (["5-12", "(a)", "1 2", "-", "1,250"], [np.nan] * 5),
    ],
)
def test_numbers_as_spreadsheets_write_them(texts, numbers):
    np.testing.assert_array_equal(numbers_of(texts), numbers)
