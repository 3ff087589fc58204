import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS
from hypothesis import given
from hypothesis import strategies as st

from lensfind_core import cut, open_cutouts
from lensfind_core.cutouts.formats.header import Header
from lensfind_core.cutouts.wcs import read_wcs
from tests.making import galaxy, sky, write

BASE = {
    "CTYPE1": "RA---TAN",
    "CTYPE2": "DEC--TAN",
    "CRVAL1": 30,
    "CRVAL2": 60,
    "CRPIX1": 5,
    "CRPIX2": -9,
}
STEPS = {"CDELT1": -1e-4, "CDELT2": 2e-4}
PLATE = {
    "PLTRAH": 10,
    "PLTRAM": 0,
    "PLTRAS": 0.0,
    "PLTDECSN": "-",
    "PLTDECD": 2,
    "PLTDECM": 0,
    "PLTDECS": 0.0,
    "PLTSCALE": 67.2,
    "XPIXELSZ": 25.28,
    "YPIXELSZ": 25.28,
    "CNPIX1": 6000,
    "CNPIX2": 7500,
    "EQUINOX": 2000.0,
    **{f"PPO{n}": 177000.0 * (n % 3 == 0) for n in range(1, 7)},
    **{f"AMD{axis}{n}": 67.2 * (n == 1) for axis in "XY" for n in range(1, 21)},
}


def agree(header):
    ours, theirs = read_wcs(Header(header.tostring())), WCS(header, naxis=2)
    place = theirs.pixel_to_world(120, -75).icrs
    ra, dec = ours.to_sky(120, -75)
    assert ((ra - place.ra.deg + 180) % 360, dec) == pytest.approx((180, place.dec.deg), abs=2e-5)
    assert ours.to_pixel(ra, dec) == pytest.approx((120, -75), abs=1e-3)


@given(st.floats(0, 359.99), st.floats(-89, 89), st.floats(0.05, 2), st.floats(0, 360))
def test_the_tangent_plane_is_astropys(ra, dec, scale, turn):
    agree(sky(ra, dec, scale, turn_deg=turn).to_header())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "cards",
    [
        STEPS,
        STEPS | {"CROTA2": 25},
        STEPS | {"PC1_2": 0.3},
        STEPS | {"PC001001": -1, "PC001002": 0.2, "PC002001": 0, "PC002002": 1},
        {"CD1_1": -1e-4, "CD2_2": 1e-4, "CDELT1": 7, "CDELT2": 7},
        STEPS | {"CTYPE1": "RA---SIN", "CTYPE2": "DEC--SIN"},
        STEPS | {"CTYPE1": "GLON-TAN", "CTYPE2": "GLAT-TAN"},
        STEPS | {"EQUINOX": 1950.0},
        STEPS | {"EPOCH": 1950.0},
        STEPS | {"EPOCH": 1975.0, "RADECSYS": "FK5"},
        STEPS | {"EPOCH": 2011.3, "EQUINOX": 2000.0},
        STEPS | {"PC01_01": 0.0, "PC01_02": 1.0, "PC02_01": -1.0, "PC02_02": 0.0},
        {"CD001001": -1e-4, "CD001002": 2e-5, "CD002001": 0.0, "CD002002": 1e-4},
        STEPS | {"CTYPE1": "DEC--TAN", "CTYPE2": "RA---TAN", "CRVAL2": 200},
        STEPS | {"CDELT2": 0.7, "CRVAL2": 7200, "CUNIT2": "arcsec"},
        STEPS | {"LONPOLE": 90},
        STEPS | {"CTYPE1": "RA---ZPN", "CTYPE2": "DEC--ZPN", "PROJP1": 1.0, "PROJP3": 42.0},
        PLATE,
    ],
)
def test_each_spelling_of_a_wcs(cards):
    agree(fits.Header(BASE | cards))


def test_an_epoch_that_is_no_year_is_no_equinox():
    header = fits.Header(BASE | STEPS | {"EPOCH": 3})
    assert read_wcs(Header(header.tostring())).to_sky(4, -10) == pytest.approx((30, 60))


def test_a_plate_and_its_cutouts_have_a_scale_and_a_position(tmp_path):
    plate = open_cutouts(write(tmp_path / "plate.fits", galaxy(shape=(41, 61)), **PLATE))["plate"]
    (tmp_path / "cat.csv").write_text(f"id,ra,dec\nJ1,{plate.ra_deg},{plate.dec_deg}\n")
    cut(tmp_path / "cat.csv", [tmp_path / "plate.fits"], size_pix=9, out=tmp_path / "out")
    part = open_cutouts(tmp_path / "out")["J1"]
    assert (part.ra_deg, part.dec_deg) == pytest.approx((plate.ra_deg, plate.dec_deg), abs=1e-7)
    assert part.pixel_scale_arcsec == pytest.approx(67.2 * 0.02528, rel=1e-3)


def test_a_non_square_cutout_is_at_its_true_centre(tmp_path):
    wcs = sky(centre=(3, 4), turn_deg=20)
    cutout = open_cutouts(write(tmp_path / "a.fits", galaxy(shape=(20, 51)), wcs))["a"]
    np.testing.assert_allclose(
        (cutout.ra_deg, cutout.dec_deg), wcs.pixel_to_world_values(25, 9.5), atol=1e-9, rtol=0
    )
