import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lensfind_core.errors import LensfindError
from lensfind_core.tables import delimited, reading, text_layout
from lensfind_core.tables.table import joined


@pytest.fixture(params=["short", "long", "parts"])
def read(request, tmp_path, monkeypatch):
    """Read rows, with | between them, under a header and some ordinary rows; return the rest."""
    if request.param != "short":
        monkeypatch.setattr(text_layout, "PREVIEW", 5)
        monkeypatch.setattr(reading, "HEAD_BYTES", 40)

    def read(rows):
        text = "id,z,grade,comment\n" + "J0,0.5,4,arc\n" * 9 + rows.replace("|", "\n") + "\n"
        (tmp_path / "t.csv").write_text(text)
        size = 1 if request.param == "parts" else None
        return joined([*reading.read_parts(tmp_path / "t.csv", part_bytes=size)]).take(
            slice(9, None)
        )

    return read


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ('J1,1,3,"ring?|J2,1,0,star|J3,1,1,spiral', "'J1.* opens a quote"),
        ('J1,1,3,"ring?|J2,1,0,"star"|J3,1,1,spiral', "'J1.* opens a quote"),
        ('J1,1,3,"ring?|J2,1,0,star|J3,1,1,radius 2"', "'J1.* opens a quote"),
        ('J1,1,3,"|J2,1,0,"', "'J1.* opens a quote"),
        ('"J1,1,3,a|"J2",1,0,b', "J1.* opens a quote"),
        ('J1,1,3,"ring?', "'J1.* opens a quote"),
        pytest.param('J1,1,3,"ring?' + "|J2,1,0,star" * 20_000, "opens a quote", id="long"),
        ("#2,1,3,a", "'#2' could be a row or a comment"),
        ("  #2,1,3,a", "'#2' could be a row or a comment"),
        ("#N/A,1,3", "could be a row or a comment"),
        ("J1,3,arc", "'J1' has 3 cells"),
        ("Total,4.5,36,", "ends in a row 'Total'"),
        ("J1,3", "'J1' has 2 cells"),
        ("J1,0,5,3,arc", "'J1' has 5 cells"),
        ("J1,0,5,3,", "'J1' has 5 cells"),
    ],
)
def test_a_row_that_would_vanish_or_shift_is_refused(read, rows, cause):
    with pytest.raises(LensfindError, match=cause):
        read(rows)


@pytest.mark.parametrize(
    ("rows", "ids", "comments"),
    [
        ('"#3",1,0,a|\'#4,1,0,#b', ["#3", "#4"], ["a", "#b"]),
        ('# J1,1,3,"a|#------|#end|#id,z,grade,comment|J2,1,0,b', ["J2"], ["b"]),
        ('J1,1,3,"a|#2 says ""b""||c, d, e, f"', ["J1"], ['a\n#2 says "b"\n\nc, d, e, f']),
        ('J1,1,3,radius 2"|J2,1,0,"a, b" ', ["J1", "J2"], ['radius 2"', "a, b"]),
        ("J1,1,3|J2|J3,1,3,a,,", ["J1", "J2", "J3"], ["", "", "a"]),
    ],
)
def test_what_is_clear_is_read(read, rows, ids, comments):
    found = read(rows)
    assert (found.text("id"), found.text("comment")) == (ids, comments)


def test_a_comma_for_thousands_is_not_taken_for_a_decimal(read):
    with pytest.raises(LensfindError, match="thousands or decimals"):
        read('J1,"1,200",3,a|J2,999,3,a').numbers("z")
    found = delimited.read_delimited(b'id,z\nJ1,"1,200"\nJ2,"0,5"\n', "t.csv")
    assert found.numbers("z").tolist() == [1.2, 0.5]


@pytest.mark.parametrize(
    "text",
    [
        "#id,grade\nJ1,A\nJ2,B\n",
        "#,id,grade\n1,J1,4\n2,J2,3\n",
        '"#",id,grade\n1,J1,4\n2,J2,3\n',
        "# J0,0.1\nJ1,0.5\nJ2,0.7\n",
        "id,3.6,4.5\nJ1,1,2\nJ2,1,2\n",
        'id,grade\n"J1",4\n"J2",3',
    ],
)
def test_the_first_row_is_not_taken_for_a_header(text):
    assert delimited.read_delimited(text.encode(), "t.csv").text("id") == ["J1", "J2"]


def test_a_verdict_is_not_taken_for_a_header():
    found = delimited.read_delimited(b"key,verdict\nJ1,spiral\nJ2,lens\nJ3,ring\n", "t.csv")
    assert found.text("key") == ["J1", "J2", "J3"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("A1,4\nid,grade\nJ2,3\n", "'A1' stands above the header"),
        ("#1,0.5\nJ2,0.7\n", "'#1' could be a row or a comment"),
        ("id,grade\n#1,4\n#2,3\n", "'#1' could be a row or a comment"),
        ("id grade\nJ1 4\n#2 3\n", "'#2' could be a row or a comment"),
    ],
)
def test_a_row_at_the_top_does_not_vanish(text, cause):
    with pytest.raises(LensfindError, match=cause):
        delimited.read_delimited(text.encode(), "t.csv")


@given(
    st.lists(st.text('ab#,;" \n', min_size=1).map(str.strip), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
)
def test_quoted_text_is_read_whole_or_refused(comments, delimiter):
    text = io.StringIO()
    rows = [[f"#{at}", at, comment] for at, comment in enumerate(comments)]
    writer = csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([["id", "grade", "comment"], *rows])
    try:
        found = delimited.read_delimited(text.getvalue().encode(), "t.csv")
    except LensfindError:
        assert any("\n" in comment and delimiter in comment for comment in comments)
    else:
        assert found.text("comment") == comments


@pytest.mark.parametrize("members", [1, 50])
@pytest.mark.parametrize("part_bytes", [None, 1000])
def test_a_gzipped_table_is_measured_unpacked(tmp_path, monkeypatch, members, part_bytes):
    path, rows = tmp_path / "t.csv.gz", b"J1,4\n" * (50_000 // members)
    path.write_bytes(gzip.compress(b"id,grade\n") + gzip.compress(rows) * members)
    monkeypatch.setattr(reading, "UNCOUNTED_BYTES", 1000)
    assert len(reading.read_table(path)) == 50_000
    monkeypatch.setattr(reading, "MAX_TEXT_BYTES", 100_000)
    with pytest.raises(LensfindError, match="over 2 GB"):
        list(reading.read_parts(path, part_bytes=part_bytes))


def test_a_damaged_gzip_is_called_so(tmp_path):
    packed = gzip.compress(b"id,grade\n" + b"J1,4\n" * 999)
    (tmp_path / "t.csv.gz").write_bytes(packed[:12] + b"\xff" * 20)
    with pytest.raises(LensfindError, match="Cannot read"):
        reading.read_table(tmp_path / "t.csv.gz")
