"""The noise, PSF, zero point and unit of a cutout, from every layout."""

import gc
import json
import math
import pickle
from pathlib import Path

import h5py
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table

import lensfind_core as lf
from lensfind_core.cutouts.formats.facts import Origin
from lensfind_core.review.opening import open_review
from lensfind_core.sources.source import Source
from tests.making import galaxy, sky, write

STACK = np.array([[galaxy(3 * at + band) for band in range(3)] for at in range(4)])
SIGMAS = 1 + np.arange(12, dtype="f4").reshape(4, 3)
NOISE = SIGMAS[..., None, None] * np.ones_like(STACK)


def star(side, fwhm_pix):
    light = np.exp(
        -0.5 * (np.hypot(*np.indices((side, side)) - (side - 1) / 2) / fwhm_pix * 2.3548) ** 2
    )
    return (light / light.sum()).astype("f4")


PSFS = np.array([[star(21, 2.5 + at / 2 + band / 8) for band in range(3)] for at in range(4)])


def widths(cutout):
    return [psf.value.fwhm_pix for psf in cutout.calibration.psfs]


def extensions(path, image, header=None, **others):
    hdus = [fits.ImageHDU(values, name=name) for name, values in others.items()]
    fits.HDUList([fits.PrimaryHDU(image, header), *hdus]).writeto(path)
    return path


def sidecars(folder, pattern="{at}_{band}_{kind}.fits"):
    for at, band in np.ndindex(4, 3):
        names = {"at": at, "band": "gri"[band]}
        write(folder / "{at}_{band}.fits".format(**names), STACK[at, band])
        write(folder / pattern.format(kind="weight", **names), NOISE[at, band] ** -2)
        write(folder / pattern.format(kind="psf", **names), PSFS[at, band])
    return folder


def cubes(folder):
    for at in range(4):
        extensions(folder / f"{at}.fits", STACK[at], VARIANCE=NOISE[at] ** 2, PSF=PSFS[at])
    return folder


def cubes_with_maps_by_band(folder):
    for at in range(4):
        psfs = {f"PSF_{band}": psf for band, psf in zip("gri", PSFS[at], strict=True)}
        extensions(folder / f"{at}.fits", STACK[at], fits.Header({"BANDS": "gri"}), **psfs)
        for band, noise in zip("gri", NOISE[at], strict=True):
            write(folder / f"{at}_rms_{band}.fits", noise)
    return folder


def unnamed_extensions(folder):
    for at, band in np.ndindex(4, 3):
        mask = fits.ImageHDU(np.zeros((21, 21), "i2"), fits.Header({"MP_BAD": 0}))
        hdus = [fits.ImageHDU(STACK[at, band]), mask, fits.ImageHDU(NOISE[at, band] ** 2)]
        hdus += [fits.ImageHDU(PSFS[at, band], name="PSF")]
        fits.HDUList([fits.PrimaryHDU(), *hdus]).writeto(folder / f"{at}_{'gri'[band]}.fits")
    return folder


def hdf5(folder):
    with h5py.File(folder / "s.h5", "w") as file:
        file.update(image_array=STACK, image_ivar=NOISE**-2, psf=PSFS, weight=np.ones(4))
    return folder / "s.h5"


def npy(folder):
    for name, values in {"s": STACK, "s_rms": NOISE, "s_psf": PSFS}.items():
        np.save(folder / name, values)
    return folder


def bands_last(folder):
    arrays = {"images": STACK, "sigma": NOISE, "psf": PSFS}
    np.savez(folder / "s", **{name: np.moveaxis(one, 1, -1) for name, one in arrays.items()})
    return folder / "s.npz"


LAYOUTS = {
    "sidecars": sidecars,
    "word before band": lambda folder: sidecars(folder, "{at}.{kind}.{band}.fits"),
    "folders of maps": lambda folder: sidecars(folder, "{kind}/{at}_{band}.fits"),
    "cubes": cubes,
    "maps by band": cubes_with_maps_by_band,
    "unnamed extensions": unnamed_extensions,
    "fits stack": lambda folder: extensions(folder / "s.fits", STACK, ERR=NOISE, PSF=PSFS),
    "hdf5": hdf5,
    "npy": npy,
    "bands last": bands_last,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_each_object_its_own_maps(tmp_path, layout):
    cutouts = lf.open_cutouts(LAYOUTS[layout](tmp_path))
    cutout = pickle.loads(pickle.dumps(cutouts[2:]))["2"]
    assert cutout.noise == pytest.approx(NOISE[2], rel=1e-5)
    assert cutout.psf == pytest.approx(PSFS[2], abs=1e-6)
    assert widths(cutout) == pytest.approx([3.5, 3.625, 3.75], rel=0.01)


@pytest.mark.parametrize(
    ("noise", "expected"),
    [(2, 2), ([1, 2, 3], [3, 2, 1]), (NOISE, SIGMAS[2, ::-1]), ([*NOISE], SIGMAS[2, ::-1])],
)
def test_arrays_take_a_calibration_in_the_order_of_their_bands(noise, expected):
    cutouts = lf.open_cutouts(STACK, bands="i,r,g", noise=noise, psf=PSFS, zero_point=[1, 2, 3])
    cutout = cutouts[["2"]]["2"]
    assert (cutout.noise[:, 5, 5] == expected).all()
    assert cutout.psf == pytest.approx(PSFS[2, ::-1], abs=1e-6)
    assert cutout.zero_point.tolist() == [3, 2, 1]


@pytest.mark.parametrize(
    "told",
    [
        {"noise": np.ones((5, 5))},
        {"psf": PSFS[:2]},
        {"fwhm_arcsec": [1, 2]},
        {"fwhm_arcsec": 800},
        {"fwhm_arcsec": -1},
        {"zero_point": [1, 2]},
    ],
)
def test_a_calibration_that_does_not_fit_is_refused(told):
    with pytest.raises(lf.LensfindError, match=next(iter(told))):
        lf.open_cutouts(STACK, pixel_scale_arcsec=0.2, **told)


def test_what_is_missing_is_estimated_once_for_the_whole():
    rng = np.random.default_rng(0)
    stars = [3000 * star(31, 3 + at % 2) + rng.normal(0, 2, (31, 31)) for at in range(24)]
    cutouts = lf.open_cutouts(stars, bands="r", pixel_scale_arcsec=0.2)
    part, whole = cutouts[["1"]]["1"], cutouts["0"]
    assert widths(part) == widths(whole) == pytest.approx([3], rel=0.2)
    assert part.calibration.psfs[0].origin is Origin.ESTIMATE
    assert part.noise == pytest.approx(2, rel=0.2) and np.isnan(part.zero_point).all()


@pytest.mark.parametrize(
    "cards",
    [
        {"PIXELSCL": 0.05},
        {"OVERSAMP": 4},
        {"PSF_SAMP": 0.25},
        {"wcs": sky(scale=0.05)},
        {"wcs": sky(), "OVERSAMP": 4},
    ],
)
def test_a_psf_may_state_its_own_sampling(tmp_path, cards):
    write(tmp_path / "a_r.fits", wcs=sky())
    write(tmp_path / "a_r_psf.fits", star(100, 12), **cards)
    cutout = lf.open_cutouts(tmp_path)["a"]
    assert widths(cutout) == pytest.approx([3], rel=0.01)
    assert cutout.psf[0] == pytest.approx(star(100, 12).reshape(25, 4, 25, 4).sum((1, 3)), abs=1e-6)


PIXEL_SR = math.radians(0.2 / 3600) ** 2


@pytest.mark.parametrize(
    ("band", "cards", "expected"),
    [
        ("r", {"MAGZPT": 25, "EXPTIME": 100, "BUNIT": "ADU"}, 30),
        ("r", {"MAGZPT": 25, "EXPTIME": 100, "BUNIT": "ADU/s"}, 25),
        ("r", {"MAGZPT": 25}, math.nan),
        ("r", {"FLUXMAG0": 1e12}, 30),
        ("r", {"BUNIT": "nJy", "MAGZERO": 27}, 31.4),
        ("r", {"BUNIT": "10.0*nanoJansky"}, 28.9),
        ("r", {"BUNIT": "uJy/pixel"}, 23.9),
        ("r", {"BUNIT": "mJy/arcsec2"}, 16.4 - 2.5 * math.log10(0.04)),
        ("r", {"BUNIT": "MJy/sr"}, -6.1 - 2.5 * math.log10(PIXEL_SR)),
        ("r", {"BUNIT": "Jy/beam"}, math.nan),
        ("F814W", {"PHOTFLAM": 7.03e-20, "PHOTPLAM": 8045, "BUNIT": "ELECTRONS/S"}, 25.947),
        ("W1", {"MAGZERO": 22.5}, 25.199),
    ],
)
def test_zero_points_are_ab_for_the_pixels_as_they_are(tmp_path, band, cards, expected):
    path = write(tmp_path / f"a_{band}.fits", wcs=sky(), **cards)
    assert lf.open_cutouts(path)["a"].zero_point[0] == pytest.approx(
        expected, abs=0.002, nan_ok=True
    )


@pytest.mark.parametrize(("unit", "level"), [("MJy/sr", 1), ("nJy", 0.25)])
def test_a_magnitude_does_not_change_with_the_grid(tmp_path, unit, level):
    for band, side, scale in (("f150w", 40, 0.03), ("f444w", 20, 0.06)):
        centre = [(side - 1) / 2] * 2
        write(
            tmp_path / f"a_{band}.fits",
            np.ones((side, side)),
            sky(scale=scale, centre=centre),
            BUNIT=unit,
        )
    both, own = lf.open_cutouts(tmp_path)["a"], lf.open_cutouts(tmp_path / "a_f444w.fits")["a"]
    assert both.pixels[1] == pytest.approx(level, rel=1e-4) and both.unit == (unit, unit)
    magnitudes = [one.zero_point[-1] - 2.5 * np.log10(one.pixels[-1].sum()) for one in (both, own)]
    assert magnitudes[0] == pytest.approx(magnitudes[1], abs=1e-3)


def test_lenstronomys_names_are_understood(tmp_path):
    turn = [[-0.1, 0], [0, 0.1]]
    np.savez(tmp_path / "image_a", image_data=galaxy(), background_rms=3, transform_pix2angle=turn)
    np.savez(
        tmp_path / "psf_a", kernel_point_source=star(33, 9), point_source_supersampling_factor=3
    )
    cutout = lf.open_cutouts(tmp_path).example()
    assert cutout.pixel_scale_arcsec == 0.1 and (cutout.noise == 3).all()
    assert widths(cutout) == pytest.approx([3], rel=0.01)


def test_a_rubin_coadd_has_its_mask_and_the_psf_of_its_cell_and_cut_keeps_them(tmp_path):
    mask, box = np.full((200, 200), 4, "i4"), {axis: {"start": 3000} for axis in "yx"}
    mask[20:25, 100:110], mask[30, 100] = 5, 2
    names = ["NO_DATA", "SATURATED", "DETECTED"]
    cards = {f"MSK{k}{n:04}": v for n in range(3) for k, v in (("N", names[n]), ("M", 1 << n))}
    tree = {
        "image": {"yx0": [3140, 3010]},
        "psf": {"bounds": {"bbox": box, "grid": {"cell_shape": [150, 150]}}},
    }
    text = fits.Column("JSON", "PB()", array=[np.frombuffer(json.dumps(tree).encode(), "u1")])
    header = sky(centre=(105, 30)).to_header()
    header["BUNIT"] = "nJy"
    variance = (1 + np.indices((200, 200), "f4")[1]) ** 2
    fits.HDUList([
        fits.PrimaryHDU(),
        fits.ImageHDU(galaxy(shape=(200, 200)), header, "IMAGE"),
        fits.ImageHDU(mask, fits.Header(cards), "MASK"),
        fits.ImageHDU(variance, name="VARIANCE"),
        fits.ImageHDU(PSFS[:3], name="PSF"),
        fits.BinTableHDU.from_columns([text], name="JSON"),
    ]).writeto(tile := tmp_path / "coadd_r.fits")  # fmt: skip
    table = Table({"id": ["a"], "ra": [150.0], "dec": [2.0]})
    lf.cut(table, tile, out=tmp_path / "cut", size_pix=71)
    fits.open(tmp_path / "cut/a_r.fits", memmap=False).close("exception")
    for cutouts in (
        lf.open_cutouts(tile, table=table, size_pix=71),
        lf.open_cutouts(tmp_path / "cut"),
    ):
        cutout = cutouts["a"]
        assert np.array_equal(np.isnan(cutout.pixels[0, 5:]), mask[:66, 70:141] & 3 > 0)
        assert cutout.psf[0] == pytest.approx(PSFS[1, 0], abs=1e-6)
        assert cutout.noise[0, 40, 35] == 106 and cutout.zero_point[0] == pytest.approx(
            31.4, abs=1e-3
        )


def test_the_user_overrides_the_files_and_a_review_remembers_it(tmp_path):
    data, review = sidecars(tmp_path / "data"), tmp_path / "a.lensfind"
    said = {"pixel_scale_arcsec": 0.2, "fwhm_arcsec": "0.6,0.8,1", "zero_point": 0}
    open_review(Source.of(data, **said), review).close()
    open_review(Source.of(data), review).close()
    table = lf.info(review)
    assert list(table["fwhm_arcsec"]) == pytest.approx([0.6, 0.8, 1]) and table.meta["count"] == "4"
    assert {*table["fwhm_from"], *table["zero_point_from"], *table["pixel_scale_from"]} == {
        "the user"
    }
    assert "0_g_weight.fits" in table["noise_from"][0]
    for path in data.glob("*_i*"):
        path.unlink()
    table = lf.info(review)  # three widths no longer fit
    assert "psf.fits" in table["fwhm_from"][0] and list(table["zero_point"]) == [0, 0]


def test_a_wide_image_is_said_to_be_taken_for_a_cutout(tmp_path):
    path = write(tmp_path / "a.fits", galaxy(shape=(400, 400)), sky())
    source = Source.of(path)
    assert 'a is 80" wide' in source.notes(source.open())[0]
    assert not Source.of(path, detect=False).notes(source.open())


def held(folder):
    links = [str(link.resolve()) for link in Path("/proc/self/fd").iterdir()]
    return [
        line
        for line in [*Path("/proc/self/maps").read_text().splitlines(), *links]
        if str(folder) in line
    ]


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux")
@pytest.mark.parametrize("layout", ["npy", "hdf5", "bands last", "tile"])
def test_no_file_is_held_after_a_workflow_or_a_close(tmp_path, layout):
    if layout == "tile":
        path = extensions(
            tmp_path / "t.fits",
            galaxy(shape=(400, 400), at=(99, 99)),
            sky(scale=0.5).to_header(),
            RMS=np.ones((400, 400)),
        )
    else:
        path = LAYOUTS[layout](tmp_path)
    gc.disable()  # a release must not wait for the collector
    try:
        lf.analyse(path, lambda cutout: {"noise": cutout.noise.max()})
        lf.info(path)
        assert not held(tmp_path)
        with lf.open_cutouts(path) as cutouts:
            cutout = cutouts[:1].example()
            assert cutout.noise.size and held(tmp_path)
        assert not held(tmp_path)
        assert cutout.psf.size  # it opens them again
    finally:
        gc.enable()


def test_a_stack_that_was_replaced_is_not_read_under_its_old_ids(tmp_path):
    np.save(path := tmp_path / "s.npy", STACK)
    (cutouts := lf.open_cutouts(path)).close()
    np.save(path, STACK[1:])
    assert "has changed" in cutouts.info("0").problem
