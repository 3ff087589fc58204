import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table as AstropyTable

from lensfind_core.errors import LensfindError
from lensfind_core.tables.delimited import read_delimited
from lensfind_core.tables.meanings import einstein_radii_arcsec, positions_deg
from lensfind_core.tables.reading import read_table
from lensfind_core.tables.table import Table, text_column
from lensfind_core.tables.writing import write_table

FORMATS = ["csv", "tsv", "ecsv", "fits", "vot", "parquet"]


def table(rows):
    return read_delimited(rows.replace("|", "\n").encode(), "t.csv")


@pytest.mark.parametrize(
    "rows",
    [
        "RA [h],Dec [deg]|10,2",
        "RA (hours),Dec (°)|10,2",
        "RA (J2000) [hourangle],Dec (J2000)|10,2",
        "RA (J2000),Dec (ICRS)|150,2",
        "ra_hours,dec_deg|10,2",
        "id,ra,dec|,h,deg|J1,10,2",
        "id,ra,dec|,[hr],[degrees]|J1,10,2",
        "ra,dec|(1),(2)|150,2",
        "ra [rad],dec_rad|2.617993878,0.034906585",
        "ra [arcsec],dec [arcmin]|540000,120",
        "ra [h:m:s],dec [d:m:s]|10:00:00,+02:00:00",
        "ra [d:m:s],dec|150:00:00,+02:00:00",
        "ra [deg],dec|10h00m00s,+02:00:00",
    ],
)
def test_positions_in_any_stated_unit(rows):
    np.testing.assert_allclose(positions_deg(table(rows)), [[150], [2]])


@pytest.mark.parametrize(
    "rows",
    [
        "theta_e|1.5",
        'θE ["]|1.5',
        "theta_e (SIE)|1.5",
        "theta_e [arcmin]|0.025",
        "theta_e [']|0.025",
        "theta_e_arcmin|0.025",
        "einstein_radius [mas]|1500",
        "einstein_radius [0.1 arcsec]|15",
        "theta_e (deg)|0.000416666667",
        "theta_e [rad]|7.2722052e-6",
        "einstein_area [arcsec2]|7.0685835",
        "einstein_area [sr]|1.6614319e-10",
    ],
)
def test_radii_in_any_stated_unit(rows):
    assert einstein_radii_arcsec(table("id," + rows.replace("|", "|J1,"))) == pytest.approx([1.5])


def test_rad_may_be_short_for_radius():
    found = Table({"ein_rad": np.array([1.5])}, chosen={"radius": "ein_rad"})
    assert einstein_radii_arcsec(found) == [1.5]


@pytest.mark.parametrize(
    ("rows", "meaning", "cause"),
    [
        ("ra [h],dec|10,2|150,2", positions_deg, "Row 2 .* over a full turn"),
        ("ra [rad],dec [rad]|150,2", positions_deg, "over a full turn"),
        ("ra,dec|150:00:00,+02:00:00", positions_deg, "over a full turn"),
        ("id,theta_e [kpc]|J1,5", einstein_radii_arcsec, "in kpc, which is not an angle"),
        ("id,theta_e|,pix|J1,5", einstein_radii_arcsec, "in pix, which is not an angle"),
    ],
)
def test_a_unit_that_cannot_be_right_is_refused(rows, meaning, cause):
    with pytest.raises(LensfindError, match=cause):
        meaning(table(rows))


@pytest.mark.parametrize("suffix", FORMATS)
def test_units_survive_every_format(tmp_path, suffix):
    given = AstropyTable(
        {"ra": [10] * u.hourangle, "dec": ([2] * u.deg).to("rad"), "theta_e": [1500] * u.mas}
    )
    given.write(tmp_path / "given.ecsv")
    write_table(read_table(tmp_path / "given.ecsv"), tmp_path / f"t.{suffix}")
    found = read_table(tmp_path / f"t.{suffix}")
    np.testing.assert_allclose(positions_deg(found), [[150], [2]])
    assert einstein_radii_arcsec(found) == pytest.approx([1.5])


def test_the_units_of_astropys_parquet(tmp_path):
    AstropyTable({"ra": [10] * u.hourangle, "dec": [2] * u.deg}).write(tmp_path / "t.parquet")
    np.testing.assert_allclose(positions_deg(read_table(tmp_path / "t.parquet")), [[150], [2]])


@pytest.mark.parametrize("suffix", FORMATS)
def test_any_letters_in_every_format(tmp_path, suffix):
    cells = ["#2", "Müller 1.2″", "重力", "a\u2028b"]
    names = ["#", "θE", "thetaE", "Δz é", "半径", "a'b c", "x" * 80]
    units = {"Δz é": "Å", "半径": "°"}
    given = Table(dict.fromkeys(names, text_column(cells)), units=units, meta={"BY": "Zoë"})
    write_table(given, tmp_path / f"t.{suffix}")
    found = read_table(tmp_path / f"t.{suffix}")
    assert [found.text(name) for name in found.columns] == [cells] * len(names)
    in_fits = ["#", "thetaE", "thetaE#2", "Deltaz e", "u534au5f84", "a'b c", "x" * 60]
    assert list(found.columns) == (in_fits if suffix == "fits" else names)


def test_an_id_with_a_hash_in_astropys_ecsv(tmp_path):
    AstropyTable({"id": ["J1", "#2"], "grade": [4, 3]}).write(tmp_path / "t.ecsv")
    assert read_table(tmp_path / "t.ecsv").text("id") == ["J1", "#2"]
