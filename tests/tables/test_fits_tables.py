"""Every null that FITS defines is a blank, and a cell may be an array."""

import io

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import MaskedColumn
from astropy.table import Table as AstropyTable

from lensfind_core.errors import LensfindError
from lensfind_core.tables.reading import read_parts, read_table
from lensfind_core.tables.table import joined
from lensfind_core.tables.writing import write_table
from tests.making import folder_of, rows_of

IDS = ["J0", "J1", "J2", "J3"]


def saved(path, hdu, *replacements, **cards):
    """Write a table, with cards and bytes changed behind astropy's back."""
    hdu.header.update({f"X{key[1:]}": value for key, value in cards.items()})
    fits.HDUList([fits.PrimaryHDU(), hdu]).writeto(buffer := io.BytesIO())
    content = buffer.getvalue()
    for old, new in [*replacements, *((f"X{key[1:]}".encode(), key.encode()) for key in cards)]:
        assert content.count(old) == 1
        content = content.replace(old, new)
    path.write_bytes(content)
    return path


def cells_of(path):
    """Return the column v, which must be the same in parts and after writing it in each format."""
    table = read_table(path)
    assert joined(list(read_parts(path, part_bytes=1))).text("v") == table.text("v")
    for suffix in ("fits", "vot", "ecsv", "parquet", "csv"):
        write_table(table, again := path.with_name(f"again.{suffix}"))
        assert [not cell for cell in read_table(again).text("v")] == [
            not cell for cell in table.text("v")
        ]
    return table.text("v")


@pytest.mark.parametrize("form", ["I6", "F6.1", "E12.4", "D12.4", "A6"])
@pytest.mark.parametrize("null", [None, " ", "-99", "NULL", "***"])
def test_nulls_of_an_ascii_table(tmp_path, form, null):
    values = np.array([4, 7777, 0, 3]).astype(str if form == "A6" else int)
    columns = [fits.Column("id", "A2", array=IDS), fits.Column("v", form, array=values)]
    written = {"F": "7777.0", "E": "7.7770E+03", "D": "7.7770D+03"}.get(form[0], "7777")
    blank = (written.encode(), (null or "").rjust(len(written)).encode())
    cards = {"TNULL2": null} if null else {}
    path = saved(tmp_path / "t.fits", fits.TableHDU.from_columns(columns), blank, **cards)
    assert cells_of(path) == ["4", "", "0", "3"]


@pytest.mark.parametrize(
    ("form", "stored", "cards", "expected"),
    [
        ("J", [4, -99, 0, 3], {}, ["4", "", "0", "3"]),
        ("B", [4, 255, 0, 3], {}, ["4", "", "0", "3"]),
        ("I", [8, 2, 4, 3], {"TSCAL2": 0.5}, ["4", "", "2", "1.5"]),
        ("I", [-32764, 0, -32768, 1], {"TZERO2": 32768}, ["4", "", "0", "32769"]),
    ],
)
def test_tnull_is_the_value_before_scaling(tmp_path, form, stored, cards, expected):
    columns = [fits.Column("id", "2A", array=IDS), fits.Column("v", form, array=stored)]
    hdu = fits.BinTableHDU.from_columns(columns)
    assert cells_of(saved(tmp_path / "t.fits", hdu, TNULL2=stored[1], **cards)) == expected


@pytest.mark.parametrize("kind", ["u1", "u2", "u4", "u8", "i2", "f4"])
def test_masked_columns_that_astropy_wrote(tmp_path, kind):
    column = MaskedColumn([4, 1, 0, 3], dtype=kind, mask=[0, 1, 0, 0])
    AstropyTable({"id": IDS, "v": column}).write(tmp_path / "t.fits")
    assert cells_of(tmp_path / "t.fits") == ["4", "", "0", "3"]


def test_a_null_logical_is_not_false(tmp_path, lensfind):
    columns = [fits.Column("id", "2A", array=IDS), fits.Column("v", "L", array=[1, 0, 0, 1])]
    path = saved(tmp_path / "t.fits", fits.BinTableHDU.from_columns(columns), (b"J1F", b"J1\0"))
    assert cells_of(path) == ["True", "", "False", "True"]
    assert rows_of(lensfind("select", path, "--cut", "v is blank").out) == [{"id": "J1", "v": ""}]


@pytest.mark.parametrize("suffix", ["fits", "ecsv"])
def test_a_column_oriented_table(tmp_path, lensfind, suffix):
    columns = {"id": [["obj000", "obj001", "obj002"]], "ra": [[10.0, 11, 12]], "dec": [[2.0] * 3]}
    AstropyTable(columns).write(path := tmp_path / f"t.{suffix}")
    kept = rows_of(lensfind("select", path, "--cut", "id != 'obj000'").out)
    assert [(row["id"], row["ra"]) for row in kept] == [("obj001", "11"), ("obj002", "12")]
    assert len(rows_of(lensfind("list", folder_of(tmp_path / "data", 3), "--table", path).out)) == 3


def test_arrays_in_cells(tmp_path):
    columns = {"id": [["a"], ["b"]], "tags": [["x", "y"], ["z", ""]], "score": [[1, 2], [3, 4]]}
    AstropyTable(columns).write(tmp_path / "t.fits")
    table = read_table(tmp_path / "t.fits").with_types()
    assert (table.text("id"), table.text("tags")) == (["a", "b"], ["x, y", "z"])
    with pytest.raises(LensfindError, match="several numbers in each row under score"):
        table.numbers("score")
