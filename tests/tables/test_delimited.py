import csv
import io

import numpy as np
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


def read(text):
    try:
        return delimited.read_delimited(text.encode(), "t.csv")
    except LensfindError as error:
        return str(error)


@given(
    st.lists(st.builds("007;{};{}".format, CELLS, CELLS) | ODD_ROWS, max_size=6),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_row_is_read_alike_near_the_top_and_far_down(rows, end):
    top, far = (read(end.join(["id;a;b", *["01;4;0,5"] * count, *rows, ""])) for count in (20, 300))
    if isinstance(top, str):
        assert isinstance(far, str)
        return
    top, far = top.take(slice(20, None)), far.take(slice(300, None))
    assert far.text("id") == top.text("id")
    for name in "ab":
        if top.typed(name).dtype != object and far.typed(name).dtype != object:
            np.testing.assert_array_equal(far.numbers(name), top.numbers(name))


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=6))
def test_cells_are_those_of_pythons_csv_module(cells):
    text = "id,comment,tags\n" + "".join(
        f"J{at},{one},{other}\n" for at, (one, other) in enumerate(cells)
    )
    found = read(text)
    rows = list(csv.reader(io.StringIO(text)))[1:]
    assert found.text("comment") == [row[1].strip().removeprefix("'") for row in rows]


def test_plain_numbers_are_numbers():
    table = read("id,a,b\n" + "01,4,0.5\n" * 9 + "02,,\n")
    assert [cells.dtype.kind for cells in table.columns.values()] == ["O", "i", "f"]
