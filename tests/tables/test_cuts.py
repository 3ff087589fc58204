import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lensfind_core.errors import LensfindError
from lensfind_core.tables.cuts import passing
from lensfind_core.tables.delimited import read_delimited
from lensfind_core.tables.table import Table, text_column

CATALOGUE = read_delimited(
    b"id,objid,x,y,imag,g,r,R,X_IMAGE,class,note\n"
    b"007,1237654321098765432,5,12,21,22,21,10,5,10,arc\n"
    b"7,1237654321098765433,7,99,-99,99,-99,99,99,3,a\xe2\x88\x92b `x`\n"
    b"J3,1237654321098765434,9,50,23,-999,20,150,1500,2,z=0.5\n",
    "t.csv",
)


@pytest.mark.parametrize(
    ("cut", "expected"),
    [
        ("y > 0", [1, 1, 1]),
        ("X_IMAGE > 0", [1, 1, 1]),
        ("R > 0", [1, 1, 1]),
        ("imag < 22", [1, 0, 0]),
        ("g - r > 0", [1, 0, 0]),
        ("r < 22", [1, 0, 1]),
        ("note == 'z=0.5'", [0, 0, 1]),
        ('"Z=0.5" = note', [0, 0, 1]),
        ("note == 'a−b `x`'", [0, 1, 0]),
        ("'=' in note OR `note` == “arc”", [1, 0, 1]),
        ("'=' not in note", [1, 1, 0]),
        ("class >= '3'", [1, 1, 0]),
        ("7 ≤ x < 9", [0, 1, 0]),
        ("x − 6 > −0.5", [0, 1, 1]),
        ("id == 007", [1, 0, 0]),
        ("id == 7", [0, 1, 0]),
        ("objid == 1237654321098765433", [0, 1, 0]),
        ("objid > 1237654321098765432", [0, 1, 1]),
    ],
)
def test_a_cut_means_what_it_says(cut, expected):
    assert passing(CATALOGUE, cut).tolist() == list(map(bool, expected))


def test_a_number_is_compared_as_it_is_stored():
    found = Table({"z": np.array([0.3, 0.4], "f4"), "id": np.array([2**60, 2**60 + 1])})
    for cut in ["z <= 0.3", "0.3 == z", f"id == {2**60}"]:
        assert passing(found, cut).tolist() == [True, False]


@given(st.text("ab=<>!−`()'\\ and", min_size=1))
def test_quoted_text_is_taken_as_it_is(text):
    found = Table({"note": text_column([text, text + "x"])})
    assert passing(found, f"note == {text!r}").tolist() == [True, False]


SUMS = st.recursive(
    st.sampled_from(["x", "2.0", "-3.0", "x ** 2", "-2.0 ** 2", "2.0 ** -x"]),
    lambda part: (
        st.builds("{} {} {}".format, part, st.sampled_from("+-*"), part)
        | st.builds("-({})".format, part)
        | st.builds("{} / x".format, part)
    ),
    max_leaves=6,
)


@given(SUMS)
def test_arithmetic_is_pythons(text):
    value = eval(text, {"x": 1.5})
    assert passing(Table({"x": np.array([1.5])}), f"abs({text} - {value!r}) < 1e-9").all()


@given(st.lists(st.sampled_from([*"x1(),'`<=-*", "note", "and", "in", "not", "abs", "1e999"])))
def test_nonsense_is_refused_without_a_traceback(words):
    try:
        assert len(passing(CATALOGUE, " ".join(words))) == 3
    except LensfindError as error:
        assert str(error).endswith(".")


@pytest.mark.parametrize(
    ("cut", "rows"),
    [
        ("z is blank", [1]),
        ("note IS NOT BLANK", [0]),
        ("not z > 0.1", [1, 2]),
        ("not (z > 0.1 or note) and not z is blank", [2]),
        ("z", [0]),
        ("note != ''", [0]),
    ],
)
def test_blanks_and_not(cut, rows):
    table = Table({"z": np.array([0.3, np.nan, 0]), "note": np.array(["arc", "", "-"], object)})
    assert np.flatnonzero(passing(table, cut)).tolist() == rows
