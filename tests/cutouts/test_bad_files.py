import numpy as np
import pytest
from astropy.io import fits
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lensfind_core import LensfindError, open_cutouts
from lensfind_core.cutouts.listing import listing
from lensfind_core.runtime.batches import finish
from tests.making import folder_of, galaxy, write


def problems(path):
    listed = finish(listing(open_cutouts(path)))
    return dict(zip(listed.text("id"), listed.text("problem"), strict=True))


def claiming(path, *shape):
    axes = [(f"NAXIS{at + 1}", size) for at, size in enumerate(shape[::-1])]
    header = fits.Header([("SIMPLE", True), ("BITPIX", -32), ("NAXIS", len(shape)), *axes])
    path.write_bytes(header.tostring().encode())


def test_each_bad_file_says_what_is_wrong(tmp_path):
    good = write(tmp_path / "a.fits", galaxy(shape=(60, 60)))
    (tmp_path / "b.fits").write_bytes(good.read_bytes()[:6000])
    (tmp_path / "c.fits").write_bytes(b"")
    (tmp_path / "d.fits").write_bytes(b"<html>Not found</html>")
    write(tmp_path / "e.fits", np.full((9, 9), np.nan))
    write(tmp_path / "f.fits", np.zeros((9, 9)))
    claiming(tmp_path / "huge.fits", 900_000, 900_000)
    claiming(tmp_path / "many.fits", 5000, 100, 100)
    found = problems(tmp_path)
    expected = {"b": "truncated", "c": "empty", "d": "not a FITS", "e": "NaN", "f": "zero"}
    expected |= {"huge": "limit of 4,096", "many": "limit of 64"}
    assert found.pop("a") == ""
    assert {name: word for name, word in expected.items() if word in found[name]} == expected


def test_a_missing_band_is_never_its_neighbour(tmp_path):
    (folder_of(tmp_path, 2) / "obj000_r.fits").unlink()
    pixels = open_cutouts(tmp_path)["obj000"].pixels
    np.testing.assert_equal(pixels, [galaxy(0), np.full((21, 21), np.nan), galaxy(2)])
    assert problems(tmp_path) == {"obj000": "lacks r", "obj001": ""}


def test_infinities_are_bad_pixels(tmp_path):
    pixels = galaxy().astype(float)
    pixels[0, :3] = np.inf, -np.inf, 1e300
    assert np.isnan(open_cutouts(write(tmp_path / "a.fits", pixels))["a"].pixels).sum() == 3


@given(
    st.sampled_from(["fits", "fits.gz", "png", "npy"]), st.integers(0, 3000), st.binary(max_size=12)
)
def test_no_damage_stops_a_run(tmp_path_factory, suffix, place, junk):
    folder = tmp_path_factory.mktemp("damaged")
    for name in "ac":
        path = folder / f"{name}.{suffix}"
        if suffix == "png":
            Image.fromarray(galaxy().clip(0).astype(np.uint8)).save(path)
        else:
            np.save(path, galaxy()) if suffix == "npy" else write(path)
    whole = path.read_bytes()
    place %= len(whole)
    path.write_bytes(whole[:place] + (junk + whole[place + len(junk) :] if junk else b""))
    assert problems(folder)["a"] == ""


def test_nothing_to_open(tmp_path):
    with pytest.raises(LensfindError, match="holds no FITS"):
        open_cutouts(tmp_path)
    with pytest.raises(LensfindError, match="nothing at"):
        open_cutouts(tmp_path / "absent")


@pytest.mark.parametrize("fill", [np.inf, np.finfo("f4").max, np.finfo("f4").min])
def test_gaps_filled_with_the_largest_float_are_bad_pixels(tmp_path, fill):
    pixels = galaxy()
    pixels[:, :5] = fill
    write(tmp_path / "a.fits", pixels)
    read = open_cutouts(tmp_path)["a"].pixels[0]
    np.testing.assert_array_equal(read, np.where(pixels == fill, np.nan, pixels))
