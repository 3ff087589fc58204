import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS
from hypothesis import given
from hypothesis import strategies as st

from lensfind_core import open_cutouts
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
    ],
)
def test_each_spelling_of_a_wcs(cards):
    agree(fits.Header(BASE | cards))


def test_a_non_square_cutout_is_at_its_true_centre(tmp_path):
    wcs = sky(centre=(3, 4), turn_deg=20)
    cutout = open_cutouts(write(tmp_path / "a.fits", galaxy(shape=(20, 51)), wcs))["a"]
    np.testing.assert_allclose(
        (cutout.ra_deg, cutout.dec_deg), wcs.pixel_to_world_values(25, 9.5), atol=1e-9, rtol=0
    )
