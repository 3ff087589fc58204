import numpy as np
import pytest
from astropy.table import Table as AstropyTable
from hypothesis import given
from hypothesis import strategies as st

from lensfind_core.errors import LensfindError
from lensfind_core.identity.ids import labels_for, match_rows
from lensfind_core.tables import meanings
from lensfind_core.tables.cuts import passing, preset_cuts, select
from lensfind_core.tables.delimited import read_delimited
from lensfind_core.tables.index import Index, all_differ
from lensfind_core.tables.reading import read_table
from lensfind_core.tables.sky import twins
from lensfind_core.tables.table import Table, integer_column, text_column
from lensfind_core.tables.writing import write_table
from tests.making import rows_of

IDS = ["007", "1234567890123456789", "J01 2+3"]


def table(text):
    return read_delimited(text.encode(), "t.csv")


@pytest.mark.parametrize(
    "text",
    [
        "id,score\n007,0.5\nb,1\n",
        "\ufeffID;Score\r\n007;0,5\r\nb;1\r\n",
        "id\tscore\n\n007\t0.5\n\t\nb\t1",
        "IDs avgscores\n007   0.5\n  b 1\n",
        "My scores, run 2\n\nid,score\n007,0.5\nb,1\n",
        "Scores;;\n;;\nid;score;\n007;0.5;\nb;1;\n",
        'sep=;\n"id";"score"\n"007";"0.5"\n"b";"1"\n',
        '# a "comment\n# ID score\n007 0.5\n# more\nb 1\n',
        "#id,score\n007,0.5\nb,1\n",
        "007,0.5\nb,1\n",
        "007;0,5\nb;1,0\n",
        ",Object ID,Score\n0, 007 , 50%\n1,b,1\n",
        "id,score\n007,5e-1\nid,score\nb,1\n",
        "#VizieR\nid\tscore\n \tmag\n---\t---\n007\t0.5\nb\t1\n",
        "```csv\nid,score\n007,0.5\nb,1\n```\n",
        "id|score\r007|0.5\rb|1\r",
    ],
)
def test_text_as_people_save_it(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    found = read_table(tmp_path / "t.csv")
    assert found.text(found.require("id")) == ["007", "b"]
    assert found.numbers(found.require("score")).tolist() == [0.5, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        ("id,score\n\xe9,1".encode("cp1252"), "save it as CSV UTF-8"),
        (b"id,score\na,1\nb,0,5\nc,1\n", "starts with 'b' has 3 cells"),
        (b"id,score\na,high\n", "Row 1 .* 'high' under score"),
        (b"id,other,more\na,1,2\n", "`columns` score=NAME"),
        (b"id,score,SCORE\na,1,2\n", "both score and SCORE"),
        (b"id,score,score\na,1,2\n", "both score and score"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(tmp_path, content, message):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(LensfindError, match=message):
        found = read_table(tmp_path / "t.csv")
        found.numbers(found.require("score"))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "ecsv", "fits", "vot", "parquet"])
@pytest.mark.parametrize("rows", [3, 0])
def test_every_format_keeps_ids_blanks_and_text(tmp_path, suffix, rows):
    columns = {
        "id": text_column(IDS),
        "grade": integer_column([4, None, 0]),
        "big": integer_column([1234567890123456789, None, -1]),
        "score": np.array([0.25, np.nan, 1e-9]),
        "note": text_column(["=1+1", "", 'é, "x"']),
    }
    original = Table(columns).take(np.arange(rows))
    write_table(original, tmp_path / f"t.{suffix}")
    found = read_table(tmp_path / f"t.{suffix}")
    assert {name: found.text(name) for name in columns} == {n: original.text(n) for n in columns}
    if suffix in ("csv", "ecsv", "fits", "vot") and rows:
        assert AstropyTable.read(tmp_path / f"t.{suffix}")["grade"].tolist() == [4, None, 0]


@given(st.lists(st.text("ab1'=+-@#,;\" ", min_size=1).map(str.strip).filter(bool), min_size=1))
def test_text_stays_text_in_a_spreadsheet(tmp_path, cells):
    write_table(Table({"id": text_column(cells), "score": np.ones(len(cells))}), tmp_path / "t.csv")
    assert read_table(tmp_path / "t.csv").text("id") == cells
    assert not any(row["id"][0] in "=@" for row in rows_of(tmp_path / "t.csv"))


def test_real_catalogues(samples):
    ldac = read_table(next((samples / "tiles/sextractor-ldac").glob("*-se.fits")))
    ascii_head = read_table(samples / "tiles/sextractor-ascii/image.cat")
    lenscat = read_table(samples / "lenscat.csv")
    assert (len(ldac), len(ascii_head), len(lenscat)) == (10, 65, 32838)
    assert ascii_head.numbers("X_IMAGE")[0] == 165.1449
    assert [axis[0] for axis in meanings.positions_deg(lenscat)] == [2.83435, -8.7643]


def test_ids_match_as_text_or_without_a_suffix():
    found = table("id,x\ncutouts/a.fits.gz,1\n7,2\nb.PNG,3\n12.0,4\nc.1,5\n")
    assert match_rows(["a", "007", "b", "12", "c"], found).tolist() == [0, -1, 2, 3, -1]
    with pytest.raises(LensfindError, match=r"No row of t\.csv matches"):
        match_rows(["z"], found)


def test_an_id_with_two_labels_is_refused():
    assert labels_for(["a"], table("id,is_lens\na,1\na,1\nb,0\nb,1\n"))[0].tolist() == [1]
    with pytest.raises(LensfindError, match="'a' both '1' and '0'"):
        labels_for(["a"], table("id,is_lens\na,1\na,0\n"))


def test_labels_radii_and_positions():
    np.testing.assert_equal(
        meanings.labels(table("id,Is Lens\na,TRUE\nb,no\nc,\n")), [1, 0, np.nan]
    )
    assert meanings.labels(table("ID,no_source\na,0\nb,1\n")).tolist() == [1, 0]
    area = np.pi * np.radians(1.5 / 3600) ** 2
    radii = meanings.einstein_radii_arcsec(table(f"ID,Einstein_area\na,{area}\n"))
    assert radii == pytest.approx([1.5])
    places = meanings.positions_deg(
        table("RAJ2000,DEJ2000\n01:30:00,-00:30:00\n2h00m00s,+10d06m00s\n")
    )
    np.testing.assert_allclose(places, [[22.5, 30], [-0.5, 10.1]])


DR3 = "ID,CLASS_STAR,COLOR_GAAPHOM_G_I,A,B,MAG_AUTO_R\nok,.1,2,2,1,20\nstar,.9,2,2,1,20\nblue,.1,.5,2,1,20\n"
DR3 += "odd,.1,99,2,1,20\nthin,.1,2,4,1,20\nfaint,.1,2,2,1,23\nnone,.1,2,2,1,-99\n"
DR4 = "ID,class_star,MAG_GAAP_g,MAG_GAAP_i,A_WORLD,B_WORLD,MAG_AUTO\nok,.1,22,20,2,1,20\n"
DR4 += "g,.1,99,20,2,1,20\ni,.1,22,-99,2,1,20\nblank,,22,20,2,1,20\n"


@pytest.mark.parametrize(("text", "removed"), [(DR3, [1, 2, 1, 2]), (DR4, [1, 2, 0, 0])])
def test_the_papers_cuts(text, removed):
    kept, steps = select(table(text), preset_cuts("kids", table(text)))
    assert (kept.text("ID"), [step.rows for step in steps]) == (["ok"], removed)


@pytest.mark.parametrize(
    ("cut", "expected"),
    [
        ("1 < X_IMAGE <= 200", [0, 1, 0]),
        ("kind = Spiral or abs(`RA [deg]` - 10) < 1", [1, 1, 0]),
        ("kind != 'spiral'", [0, 1, 0]),
        ("x_image != 1", [0, 1, 0]),
    ],
)
def test_the_users_cuts(cut, expected):
    found = table("X_IMAGE,kind,RA [deg]\n1,spiral,0\n200,ring,10\n,,20\n")
    assert passing(found, cut).tolist() == list(map(bool, expected))


@pytest.mark.parametrize("cut", ["print(1) > 0", "a.real > 0", "a >", "a + 1", "nope > 1"])
def test_a_cut_is_only_arithmetic(cut):
    with pytest.raises(LensfindError):
        passing(table("id,a\nx,1\n"), cut)


def test_a_table_with_no_rows_says_so(tmp_path):
    (tmp_path / "t.csv").write_text("id,score\n")
    with pytest.raises(LensfindError, match="no rows"):
        match_rows(["a"], read_table(tmp_path / "t.csv"))


class Colliding(str):
    def __hash__(self):
        return len(self)


@given(
    st.lists(st.text("ab", max_size=3)),
    st.lists(st.text("ab", max_size=3)),
    st.sampled_from([str, Colliding]),
)
def test_an_index_agrees_with_a_list(names, wanted, kind):
    assert all_differ([*map(kind, names)]) == (len(set(names)) == len(names))
    names, wanted = [*map(kind, dict.fromkeys(names))], [*map(kind, wanted)]
    assert Index(names).places(wanted).tolist() == [
        names.index(n) if n in names else -1 for n in wanted
    ]


def test_twins_among_many_equal_positions():
    ra = np.array([10, 10 + 0.5 / 3600, 11, np.nan, *[0.0] * 200_000])
    found = twins(ra, np.zeros(len(ra)))
    assert found[:4].tolist() == [1, 0, -1, -1] and (found[5:] == 4).all() and found[4] > 4
