from dataclasses import replace

import numpy as np
import pytest
from astropy.io import fits
from astropy.nddata import Cutout2D
from astropy.wcs import WCS

from lensfind_core import LensfindError, open_cutouts
from lensfind_core.review.grading import Grading
from lensfind_core.review.opening import open_review
from lensfind_core.sources.source import Source
from tests.making import galaxy, rows_of, sky, write

GRIDS = {
    "g": sky(centre=(150, 120)),
    "r": sky(centre=(143, 131)),
    "i": sky(scale=0.4, centre=(80, 70)),
}
STARS = {"mid": (200, 100), "edge": (3, 150)}


@pytest.fixture
def field(tmp_path):
    places = {name: GRIDS["g"].pixel_to_world(*at) for name, at in STARS.items()}
    for band, wcs in GRIDS.items():
        stars = [
            galaxy(0, (260, 300), wcs.world_to_pixel(p)[::-1], 1e3, 1.5) for p in places.values()
        ]
        write(tmp_path / f"tiles/KiDS_DR4.0_150.0_2.0_{band}_sci.fits", sum(stars), wcs)
        write(tmp_path / f"tiles/KiDS_DR4.0_150.0_2.0_{band}_wei.fits")
    lines = [f"{name},{p.ra.deg},{p.dec.deg}" for name, p in places.items()]
    (tmp_path / "cat.csv").write_text(
        "\n".join(["ID,RAJ2000,DECJ2000", *lines, "off,10,10", "far,330,-2"])
    )
    return tmp_path


def test_tiles_open_as_cutouts(field):
    cutouts = open_cutouts(field / "tiles", table=field / "cat.csv")
    assert (list(cutouts.ids), cutouts.bands) == (["mid", "edge", "off", "far"], ("g", "r", "i"))
    assert cutouts.notes == ["2 of the 4 objects lie on no tile."]
    assert cutouts.info("off").problem == "lies on no tile"
    for plane in cutouts["mid"].pixels:
        assert np.unravel_index(np.nanargmax(plane), plane.shape) == (50, 50)
    edge = cutouts["edge"].pixels[0]
    assert (edge.shape, np.isnan(edge[:, :47]).all(), np.isnan(edge[:, 47:]).any()) == (
        (101, 101),
        True,
        False,
    )


@pytest.mark.parametrize("size", [31, 32])
def test_cut_agrees_with_astropy(field, lensfind, size):
    said = lensfind(
        "cut",
        field / "cat.csv",
        *(field / "tiles").iterdir(),
        "--size",
        size,
        "--out",
        field / "out",
    )
    assert "off, far" in said.err
    assert [row["id"] for row in rows_of(field / "out/skipped.csv")] == ["off", "far"]
    for name, (x, y) in STARS.items():
        for band in "gr":
            place = GRIDS["g"].pixel_to_world(x, y)
            tile = fits.getdata(field / f"tiles/KiDS_DR4.0_150.0_2.0_{band}_sci.fits")
            with fits.open(field / f"out/{name}_{band}.fits", memmap=False) as hdus:
                hdus.verify("exception")
                ours, wcs = hdus[0].data, WCS(hdus[0].header)
            centre = GRIDS[band].world_to_pixel(wcs.pixel_to_world((size - 1) / 2, (size - 1) / 2))
            np.testing.assert_equal(ours, Cutout2D(tile, centre, size, mode="partial").data)
            assert np.abs(np.subtract(wcs.world_to_pixel(place), (size - 1) / 2)).max() < 0.501
    assert open_cutouts(field / "out")["mid"].pixels.shape == (3, size, size)


def test_an_object_is_cut_from_the_tile_that_holds_it_best(tmp_path):
    for number, centre in {1: (195, 100), 2: (100, 100)}.items():
        name = f"EUC_MER_BGSUB-MOSAIC-{{}}_TILE10{number}-{{}}_2024.fits"
        for band, digest in (("VIS", "AB12"), ("NIR-Y", "CD34")):
            write(
                tmp_path / name.format(band, digest),
                np.full((200, 200), number, "i2"),
                sky(centre=centre),
            )
    (tmp_path / "cat.csv").write_text("ra,dec\n150,2\n")
    cutout = open_cutouts(tmp_path, table=tmp_path / "cat.csv")["0"]
    assert (cutout.bands, set(cutout.pixels.flat)) == (("VIS", "Y"), {2})


def test_a_catalogue_of_another_field_is_refused(field):
    (field / "cat.csv").write_text("id,ra,dec\na,10,10\n")
    with pytest.raises(LensfindError, match=r"No object of .* lies on"):
        open_cutouts(field / "tiles", table=field / "cat.csv")


def test_real_tiles(samples):
    folder = samples / "tiles/sextractor-ascii"
    star = open_cutouts(folder / "image.fits", table=folder / "image.cat", size_pix=9)["2"].pixels[
        0
    ]
    assert np.unravel_index(star.argmax(), star.shape) == (4, 4)
    folder = samples / "tiles/sextractor-ldac"
    assert len(open_cutouts(folder, table=next(folder.glob("*-se.fits")))) == 10


def test_a_review_of_tiles_refuses_another_size(field):
    source = Source.of(field / "tiles", table=field / "cat.csv")
    with open_review(source) as review:
        Grading(review).grade(4)
    with pytest.raises(LensfindError, match="other pixels when cut in this way"):
        open_review(replace(source, size_pix=51))
    with open_review(Source.of(field / "tiles")) as review:
        assert review.mark("mid") == 4


def test_small_cutouts_are_not_taken_for_tiles(tmp_path, lensfind):
    write(tmp_path / "data/a.fits", galaxy(shape=(120, 120)), sky())
    (tmp_path / "known.csv").write_text("name,ra,dec\nx,150,2\ny,10,10\n")
    assert (
        "No row of"
        in lensfind("list", tmp_path / "data", "--table", tmp_path / "known.csv", status=1).err
    )
