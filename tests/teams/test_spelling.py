"""IDs as spreadsheets and floats leave them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lensfind_core.errors import LensfindError
from lensfind_core.identity.ids import match_rows
from lensfind_core.tables.table import Table, text_column

LONG = ["1237648720693755918", "1237648720693821457"]
SPELLINGS = [
    str,
    "{}.0".format,
    "{},00".format,
    "{:,}".format,
    "{:.18e}".format,
    "{:022}".format,
    "cutouts/{}.fits".format,
    lambda number: repr(float(number)),
    lambda number: f"{float(number):.0f}",
    lambda number: f"{number:.5E}" if number >= 10**11 else str(number),
    lambda number: str(number)[:15].ljust(len(str(number)), "0"),
]


def rows(ids, theirs, **columns):
    columns = {name: text_column(cells) for name, cells in {"id": theirs, **columns}.items()}
    return match_rows(ids, Table(columns, "t.csv")).tolist()


@pytest.mark.parametrize(
    ("ids", "theirs", "expected"),
    [
        (["007", "010", "123"], ["123", "7", "10.0"], [1, 2, 0]),
        (["7", "10"], ["010", "007"], [1, 0]),
        (["007", "7"], ["7"], [-1, 0]),
        (["007", "07", "1"], ["7", "1"], [-1, -1, 1]),
        (["007", "008"], ["7", "008"], [-1, 1]),
        (["100000", "101", "1234"], ["1,234", "1e+05", "1.010000e+02"], [1, 2, 0]),
        (["north/1", "north/2"], ["south/1", "data/north/2.fits"], [-1, 1]),
        (["1.0", "1.1", "12E3"], ["12E3", "1.1", "1.0"], [2, 1, 0]),
        (["2-Jan", "x"], ["2-Jan"], [0, -1]),
        (LONG, [LONG[1], "1237648720693755904"], [-1, 0]),
        (["0", "1", "2"], ["1", "2"], [-1, 0, 1]),
        (["0", "1", "2"], ["1", "2", "3", "0"], [3, 0, 1]),
    ],
)
def test_respelt_ids_find_their_objects_and_no_others(ids, theirs, expected):
    assert rows(ids, theirs) == expected


@pytest.mark.parametrize(
    ("ids", "theirs", "message"),
    [
        (["5", *LONG], ["5", "1.23765E+18", "1.23765E+18"], "last digits"),
        (["5", *LONG], ["5", "1,23765E+18"], "last digits"),
        (["5", "1234567"], ["5", "1.23457e+06"], "last digits"),
        (["5", *LONG], ["5", "1237648720693750000", "1237648720693820000"], "last digits"),
        (["5", *LONG], ["5", "1237648720693755904"], "last digits"),
        (["5", *LONG], ["5", "1237648720693755904.0"], "last digits"),
        (["5", "12E3"], ["5", "1.20E+04"], "last digits"),
        (["1-2", "40-50"], ["02-Jan", "40-50"], "date"),
        (["1-2", "2024"], ["1/2/2024"], "date"),
        (["0", "1", "2"], ["1", "2", "3"], "count from 1"),
        (["0", "1", "2", "3"], ["4.0", "2.0"], "count from 1"),
        (["001", "002", "003"], ["0", "1", "2"], "count from 0"),
    ],
)
def test_ids_that_cannot_tell_are_refused(ids, theirs, message):
    with pytest.raises(LensfindError, match=rf"t\.csv.*{message}"):
        rows(ids, theirs)


@pytest.mark.parametrize("cells", [np.float32([5, 16777217]), np.float64([5, int(LONG[0])])])
def test_a_column_of_floats_too_short_for_its_ids_is_refused(cells):
    with pytest.raises(LensfindError, match="last digits"):
        match_rows(["5", "16777216", "16777217"], Table({"id": cells}))


@pytest.mark.parametrize("again", ["1", "1.0"])
def test_an_object_cannot_have_two_scores(again):
    assert rows(["1"], ["1", again], score=["0.2", "0.2"])[0] >= 0
    with pytest.raises(LensfindError, match="keep one row"):
        rows(["1"], ["1", again], score=["0.2", "0.9"])


@given(
    st.sampled_from([0, 10**6, 10**12, int(LONG[0])]),
    st.lists(st.integers(0, 3000), min_size=2, unique=True),
    st.sampled_from(SPELLINGS),
)
def test_each_object_gets_its_own_row_or_the_table_is_refused(start, steps, spell):
    numbers = [start + step for step in steps]
    try:
        found = rows([*map(str, numbers)], [*map(spell, numbers)])
    except LensfindError:
        assert start >= 10**12
    else:
        assert found == list(range(len(numbers)))
