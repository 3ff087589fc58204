"""Tables as archives and journals write them, and VOTables as other tools want them."""

import numpy as np
import pytest
from astropy.io import votable
from astropy.table import MaskedColumn
from astropy.table import Table as AstropyTable

from lensfind_core import LensfindError
from lensfind_core.identity.ids import labels_for
from lensfind_core.tables.meanings import positions_deg
from lensfind_core.tables.reading import read_table
from lensfind_core.tables.table import Table, text_column
from lensfind_core.tables.writing import write_table

COLUMNS = """Byte-by-byte Description of file: table2.dat
--------------------------------------------------------------------------------
   Bytes Format Units   Label     Explanations
--------------------------------------------------------------------------------
   1-  3  A3    ---     Name      Name
   5-  6  I2    h       RAh       Right ascension
   8-  9  I2    min     RAm       Right ascension
  11- 14  F4.1  s       RAs       Right ascension
      16  A1    ---     DE-       Sign
  17- 18  I2    deg     DEd       Declination
  20- 21  I2    arcmin  DEm       Declination
  23- 24  I2    arcsec  DEs       Declination
  26- 29  F4.1  [Msun]  logM      ? Mass
--------------------------------------------------------------------------------
"""
ROWS = "007 10 02 24.0 -00 30 36 11.5\nJ2  23 00 00.0 +12 00 00\n"


@pytest.mark.parametrize(
    "kind", ["ipac", "mrt", "latex", "aastex", "rdb", "rst", "fixed_width_two_line", "fixed_width"]
)
def test_astropys_formats(tmp_path, kind):
    z = MaskedColumn([0.3, 0, 0.5], mask=[False, kind != "rdb", False])
    made = AstropyTable({"name": ["007", "008", "010"], "ra": [150.5, 2, 3], "z": z})
    made.write(tmp_path / "t.txt", format=f"ascii.{kind}")
    table = read_table(tmp_path / "t.txt")
    assert table.text("name") == ["007", "008", "010"]
    np.testing.assert_equal(table.numbers("z"), z.filled(np.nan))


def test_a_papers_table_with_its_units(tmp_path):
    (tmp_path / "t.tex").write_text(r"""\begin{deluxetable*}{lccc}
\tablecaption{Lenses}
\tablehead{\colhead{Name} & \colhead{R.A.} & \colhead{Decl.} & \colhead{$\sigma$} \\
\colhead{} & \colhead{(h)} & \colhead{(J2000)} & \colhead{km s$^{-1}$}}
\startdata
J\_1\tablenotemark{a} & 10.0 & $-$2.0 & 250 \\ % checked
J2 & 11.0 & +3.0 & \nodata
\enddata""")
    table = read_table(tmp_path / "t.tex")
    assert table.text("Name") == ["J_1", "J2"]
    np.testing.assert_allclose(positions_deg(table), [[150, 165], [-2, 3]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [("<html>\n<p>Busy</p>", "a web page"), ("#\n#Table\ta:\nid\n1\n#Table\tb:\nid\n2", "several")],
)
def test_what_is_not_one_table_is_refused(tmp_path, text, cause):
    (tmp_path / "t.tsv").write_text(text)
    with pytest.raises(LensfindError, match=cause):
        read_table(tmp_path / "t.tsv")


def test_grades_in_letters_serve_as_labels():
    ids = list("12345")
    table = Table({"id": text_column(ids), "grade": text_column(["A", "b", "C", "X", ""])})
    np.testing.assert_equal(labels_for(ids, table)[0], [1, 1, np.nan, 0, np.nan])


def test_a_short_markdown_table_is_not_ipacs(tmp_path):
    (tmp_path / "t.md").write_text("| id | z |\n|---|---|\n| J1 | 0.5 |\n")
    assert read_table(tmp_path / "t.md").text("z") == ["0.5"]


@pytest.mark.parametrize("apart", [False, True])
def test_a_journals_positions_are_put_together(tmp_path, apart):
    (tmp_path / "ReadMe").write_text(COLUMNS if apart else "")
    (tmp_path / "table2.dat").write_text(ROWS if apart else f"Title: Lenses\n{COLUMNS}{ROWS}")
    table = read_table(tmp_path / "table2.dat")
    np.testing.assert_allclose(positions_deg(table), [[150.6, 345], [-0.51, 12]])
    np.testing.assert_equal(table.numbers("logM"), [11.5, np.nan])
    assert table.text("Name") == ["007", "J2"]


@pytest.mark.parametrize("delimiter", "\t;|")
def test_vizier_has_any_units(tmp_path, delimiter):
    lines = [
        "#\n#RESOURCE=yCat\n#Column\tz\t(F5.3)\tRedshift\n",
        "_RAJ2000,_DEJ2000,Name,RAJ2000,DEJ2000,M,flux",
        'deg,deg, ,"h:m:s","d:m:s",10+11Msun,mW/m2',
        "-----,----,--,--------,---------,-,---",
        "150.5,+2.0,J1,10 02 00,+02 00 00,3, \n",
    ]
    (tmp_path / "asu.tsv").write_text("\n".join(lines).replace(",", delimiter))
    table = read_table(tmp_path / "asu.tsv")
    assert (table.text("Name"), table.units["M"]) == (["J1"], "10+11Msun")
    np.testing.assert_allclose(positions_deg(table), [[150.5], [2]])


def test_a_votable_says_which_columns_are_positions(tmp_path):
    numbers = {name: np.ones(1) for name in ("ALPHA_J2000", "DELTA_J2000", "score", "grade")}
    write_table(Table({"id": text_column(["J1"]), **numbers}), tmp_path / "t.vot")
    assert votable.validate(str(tmp_path / "t.vot"), output=None).count(": W") == 0
    document = votable.parse(tmp_path / "t.vot")
    name, ra, dec, *_ = document.get_first_table().fields
    assert [f.ucd for f in (name, ra, dec)] == [
        f"{word};meta.main" for word in ("meta.id", "pos.eq.ra", "pos.eq.dec")
    ]
    assert (document.get_coosys_by_id(ra.ref).system, dec.ref, dec.unit) == ("ICRS", ra.ref, "deg")
