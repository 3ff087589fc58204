import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lensfind_core.errors import LensfindError
from lensfind_core.tables import delimited

CELLS = st.sampled_from(
    [
        "1",
        "-25",
        "2.5",
        "1e-3",
        "",
        "NA",
        " 7 ",
        "007",
        "+3",
        "yes",
        "'=x",
        "1_0",
        "9" * 19,
        '"a b"',
        '"a\nb"',
    ]
)
ODD_ROWS = st.sampled_from(
    [
        "",
        ";;",
        "id;a;b",
        "# note",
        " # a;b;c",
        "x",
        "x;1",
        "x;1;2;",
        "#2;1;2",
        '"#3";1;2',
        'x;1;"open',
        'x;1;shut"',
    ]
)


def read(text, *, bulk):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BULK_BYTES", 0 if bulk else 10**9)
        patch.setattr(delimited, "HEAD_BYTES", 30)
        try:
            return delimited.read_delimited(text.encode(), "t.csv")
        except LensfindError as error:
            return str(error)


@given(
    st.lists(st.builds("007;{};{}".format, CELLS, CELLS) | ODD_ROWS, max_size=6),
    st.sampled_from(["\n", "\r\n"]),
)
def test_the_quick_reader_agrees_with_the_plain_one(rows, end):
    text = end.join(["id;a;b", *["01;4;0,5"] * 5, *rows, ""])
    quick, plain = (read(text, bulk=bulk) for bulk in (True, False))
    if isinstance(plain, str):
        assert quick == plain
        return
    assert quick.text("id") == plain.text("id")
    for name in "ab":
        one, other = quick.typed(name), plain.typed(name)
        if one.dtype == object:
            assert one.tolist() == other.tolist()
        else:
            np.testing.assert_array_equal(quick.numbers(name), plain.numbers(name))


def test_regular_rows_take_the_quick_way():
    table = read("id,a,b\n" + "01,4,0.5\n" * 9 + "02,,\n", bulk=True)
    assert [cells.dtype.kind for cells in table.columns.values()] == ["O", "i", "f"]
