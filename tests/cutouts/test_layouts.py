import gzip

import h5py
import numpy as np
import pytest
import zarr
from astropy.io import fits
from astropy.table import Table
from PIL import Image

from lensfind_core import LensfindError, open_cutouts
from lensfind_core.cutouts.layouts.regrouping import AmbiguousError
from tests.making import galaxy, sky, write

IDS = ["J01.5+2 a_b", "007"]
STACK = np.random.default_rng(0).normal(size=(5, 3, 21, 20)).astype(np.float32)


@pytest.mark.parametrize(
    "pattern",
    [
        "{id}_{band}.fits",
        "{id}-{band}.FITS",
        "{id}_{BAND}_sci.fit",
        "{id}_DES-{band}.fits.gz",
        "{id}.{band}band.fits",
        "{band}/{id}.fits",
        "{band}_band/{id}_{band}.fits",
        "{band}_{id}.fits",
        "{id}/{band}.fits",
        "{id}/cutout_{band}.fits",
        "{id}/Pan-STARRS1/{id}_{band}.fits",
        "v[2] $HOME/{id}_{band}.fits",
    ],
)
def test_a_file_a_band(tmp_path, pattern):
    for at, name in enumerate(IDS):
        for number, band in enumerate("gri"):
            path = tmp_path / pattern.format(id=name, band=band, BAND=band.upper())
            write(path, STACK[at, number])
            stem, suffix = path.name.rsplit(".f" if ".f" in path.name else ".F", 1)
            for sidecar in (f"{stem}_wht", f"{stem}.psf", "noise_map"):
                write(path.with_name(f"{sidecar}.f{suffix}"))
    cutouts = open_cutouts(tmp_path)
    assert (sorted(cutouts.ids), cutouts.bands) == (sorted(IDS), ("g", "r", "i"))
    for at, name in enumerate(IDS):
        assert np.array_equal(cutouts[name].pixels, STACK[at])


@pytest.mark.parametrize(
    "names",
    [
        [f"cand_{letter}" for letter in "ABCDEFGHIJK"],
        ["Abell_2_b", "NGC_1", "NGC_2"],
        [f"lens_{number}" for number in (1, 2, 9, 10, 11)],
        ["J_1234", "J_1235"],
        ["high_1", "low_noise_2"],
        ["A/x", "B/y", "C/z1"],
    ],
)
def test_names_that_only_look_like_bands(tmp_path, names):
    for name in names:
        write(tmp_path / f"{name}.fits")
    cutouts = open_cutouts(tmp_path)
    assert (list(cutouts.ids), cutouts.bands) == ([n.split("/")[-1] for n in names], ("1",))


def test_equal_names_in_two_folders_are_two_objects(tmp_path):
    for name in ("lenses/1_g", "lenses/1_r", "others/1_r", "others/2_r"):
        write(tmp_path / f"{name}.fits")
    assert sorted(open_cutouts(tmp_path).ids) == ["2", "lenses/1", "others/1"]


def test_previews_and_catalogues_are_no_objects(tmp_path):
    for at in range(12):
        write(tmp_path / f"a{at}.fits")
        Image.new("RGB", (4, 4)).save(tmp_path / f"a{at}.png")
    Table({"id": [1]}).write(tmp_path / "catalogue.fits")
    (tmp_path / "._a1.fits").write_bytes(b"junk")
    assert list(open_cutouts(tmp_path).ids) == [f"a{at}" for at in range(12)]


def test_bologna_2_is_aligned_masked_and_nowhere_on_the_sky(tmp_path):
    for band, size, scale in [("VIS", 200, 0.1), *((band, 66, 0.3) for band in "YJH")]:
        middle = (size - 1) / 2
        pixels = (
            galaxy(1, (size, size), (middle + 3 / scale, middle), peak=1e4, sigma=0.6 / scale)
            * 1e-14
        )
        pixels[5, 5] = 100
        write(tmp_path / f"Public/EUC_{band}/imageEUC_{band}-2001.fits", pixels, sky(0, 0, scale))
    write(tmp_path / "Private/lens-2001.fits")
    cutouts = open_cutouts(tmp_path)
    cutout = cutouts["2001"]
    assert (len(cutouts), cutout.bands, cutout.ra_deg) == (1, ("VIS", "Y", "J", "H"), None)
    assert cutout.pixel_scale_arcsec == pytest.approx(0.1)
    assert np.nanmax(cutout.pixels) < 1
    for plane in np.nan_to_num(cutout.pixels):
        assert np.average(np.arange(200), weights=plane.sum(axis=1)) == pytest.approx(
            129.5, abs=0.2
        )


def test_bands_on_other_grids_are_aligned(tmp_path):
    star = sky().pixel_to_world(14, 7)
    for band, wcs in {
        "g": sky(),
        "r": sky(centre=(12, 9)),
        "i": sky(scale=0.3, turn_deg=40),
    }.items():
        x, y = wcs.world_to_pixel(star)
        write(tmp_path / f"a_{band}.fits", galaxy(at=(y, x), peak=1e3, sigma=1.5), wcs)
    for plane in open_cutouts(tmp_path)["a"].pixels:
        assert np.unravel_index(np.nanargmax(plane), plane.shape) == (7, 14)


def test_cubes_take_their_bands_from_header_or_user(tmp_path):
    write(tmp_path / "named/a.fits", STACK[0], BANDS="zrg")
    write(tmp_path / "bare/a.fits", STACK[0])
    assert np.array_equal(open_cutouts(tmp_path / "named")["a"].pixels, STACK[0, ::-1])
    assert np.array_equal(open_cutouts(tmp_path / "named", bands=["r"])["a"].pixels, STACK[0, 1:2])
    given = open_cutouts(tmp_path / "bare", bands=["r", "i", "g"], pixel_scale_arcsec=0.3)["a"]
    assert (given.bands, given.pixel_scale_arcsec) == (("g", "r", "i"), 0.3)
    assert np.array_equal(given.pixels, STACK[0, [2, 0, 1]])
    with pytest.raises(LensfindError, match="has 3 bands but `bands` names 2"):
        open_cutouts(tmp_path / "bare", bands=["g", "r"])
    with pytest.raises(LensfindError, match="and no i"):
        open_cutouts(tmp_path / "named", bands=["g", "r", "i"])


def test_hsc_is_grouped_by_position_and_masked_by_meaning(tmp_path):
    mask = np.full((21, 21), 1 << 5, np.int32)
    mask[3, 4] |= 1 << 1
    mask[5, 6] |= 1 << 10
    cards = fits.Header()
    for name, bit in {
        "MP_BAD": 0,
        "MP_SAT": 1,
        "HIERARCH MP_DETECTED": 5,
        "HIERARCH MP_UNMASKEDNAN": 10,
    }.items():
        cards[name] = bit
    for row, band, ra in [(2, "G", 10), (3, "R", 10), (2, "I", 20), (10, "G", 20), (11, "I2", 10)]:
        image = fits.ImageHDU(galaxy(row), sky(ra=ra).to_header())
        hdus = [fits.PrimaryHDU(), image, fits.ImageHDU(mask, cards), fits.ImageHDU(galaxy() ** 2)]
        fits.HDUList(hdus).writeto(tmp_path / f"{row}-cutout-HSC-{band}-9813-pdr3_wide.fits")
    cutouts = open_cutouts(tmp_path)
    by_ra = {round(cutouts[name].ra_deg): cutouts[name] for name in cutouts}
    assert len(cutouts) == 2
    assert (by_ra[10].missing_bands, by_ra[20].missing_bands) == ((), ("r",))
    assert np.argwhere(np.isnan(by_ra[10].pixels[0])).tolist() == [[3, 4], [5, 6]]
    assert by_ra[10].pixels[2, 0, 0] == galaxy(11)[0, 0]


def test_extensions_are_matched_by_name_in_any_order(tmp_path):
    planes = {"NIR_J": galaxy(1), "VIS": galaxy(2), "NIR_Y": galaxy(3, (22, 21))}
    for name, bands in {
        "a": ["NIR_J", "VIS", "NIR_Y"],
        "b": ["NIR_J", "VIS"],
        "c": ["VIS", "NIR_Y"],
    }.items():
        hdus = [fits.PrimaryHDU()]
        for band in bands:
            header = sky(scale=0.1).to_header() if name != "c" else None
            hdus += [fits.ImageHDU(galaxy(9, (5, 5)), name=f"{band}_PSF")]
            hdus += [fits.ImageHDU(planes[band], header, name=f"{band}_FLUX")]
            hdus += [fits.ImageHDU(galaxy(8), name=f"{band}_RMS")]
        fits.HDUList(hdus).writeto(tmp_path / f"{name}.fits")
    cutouts = open_cutouts(tmp_path)
    assert np.array_equal(cutouts["a"].pixels, [galaxy(2), planes["NIR_Y"][:21], galaxy(1)])
    assert (cutouts["b"].bands, cutouts["b"].missing_bands) == (("VIS", "Y", "J"), ("Y",))
    assert (cutouts["b"].ra_deg, cutouts["c"].ra_deg) == (pytest.approx(150), None)


def test_packed_and_scaled_files_give_the_same_pixels(tmp_path):
    clean = galaxy()
    clean[10, 10] = np.nan
    plain = write(tmp_path / "plain.fits", clean)
    (tmp_path / "hidden.fits").write_bytes(gzip.compress(plain.read_bytes()))
    fits.CompImageHDU(clean, quantize_level=-0.001).writeto(tmp_path / "rice.fits.fz")
    scaled = fits.PrimaryHDU(
        np.where(np.isnan(clean), -32768, np.round((clean - 5) / 0.01)).astype("i2")
    )
    scaled.header.update(BSCALE=0.01, BZERO=5, BLANK=-32768)
    scaled.writeto(tmp_path / "scaled.fits")
    cutouts = open_cutouts(tmp_path)
    assert list(cutouts.ids) == ["hidden", "plain", "rice", "scaled"]
    for name in cutouts:
        np.testing.assert_allclose(cutouts[name].pixels[0], clean, atol=0.006)


def _npz(path, save):
    save(path / "s.npz", images=STACK, ids=np.arange(5) + 10**18, bands=np.array(list("gri")))


def _h5(path, **arrays):
    with h5py.File(path / "s.h5", "w") as file:
        file.update(arrays)


def _deeplens(path):
    rows = np.zeros(5, [("ID", "i8"), ("is_lens", "i8"), ("image", "f4", STACK.shape[1:])])
    rows["ID"], rows["image"] = np.arange(5) + 10**18, STACK
    _h5(path, ground=rows)


def _cutana(path):
    zarr.open_group(path / "images.zarr", mode="w").create_array(
        "images", data=STACK.transpose(0, 2, 3, 1)
    )
    listed = {
        "source_id": np.arange(5) + 10**18,
        "ra": np.arange(5.0),
        "dec": np.ones(5),
        "idx_in_zarr": range(5),
    }
    import pyarrow.parquet

    backwards = pyarrow.table({name: list(cells)[::-1] for name, cells in listed.items()})
    pyarrow.parquet.write_table(backwards, path / "images_metadata.parquet")


def _universe(path):
    ids = [str(10**18 + at).encode() for at in range(5)]
    bands = np.array([[b"des-g", b"des-r", b"des-i"]] * 5)
    _h5(
        path,
        image_array=STACK,
        image_ivar=STACK**2,
        image_band=bands,
        object_id=ids,
        ra=np.arange(5.0),
        dec=np.ones(5),
    )


@pytest.mark.parametrize(
    ("make", "first_id", "bands", "ra"),
    [
        (lambda p: (np.save(p / "x.npy", STACK), np.save(p / "y.npy", np.ones(5))), 0, "123", None),
        (lambda p: np.save(p / "s.npy", STACK.transpose(0, 2, 3, 1).astype(">f8")), 0, "123", None),
        (
            lambda p: [np.save(p / f"s_{b}.npy", STACK[:, at]) for at, b in enumerate("gri")],
            0,
            "gri",
            None,
        ),
        (
            lambda p: [write(p / f"{b}.fits", STACK[:, at]) for at, b in enumerate("gri")],
            0,
            "gri",
            None,
        ),
        (lambda p: [np.save(p / f"{at}.npy", one) for at, one in enumerate(STACK)], 0, "123", None),
        (lambda p: write(p / "s.fits", STACK, BANDS="gri"), 0, "gri", None),
        (lambda p: _npz(p, np.savez), 10**18, "gri", None),
        (lambda p: _npz(p, np.savez_compressed), 10**18, "gri", None),
        (
            lambda p: _h5(p, images=STACK.transpose(0, 2, 3, 1), ra=np.arange(5.0), dec=np.ones(5)),
            0,
            "123",
            3,
        ),
        (_deeplens, 10**18, "123", None),
        (_universe, 10**18, "gri", 3),
        (_cutana, 10**18, "123", 3),
    ],
)
def test_stacks(tmp_path, make, first_id, bands, ra):
    make(tmp_path)
    cutouts = open_cutouts(tmp_path)
    assert (list(cutouts.ids), cutouts.bands) == (
        [str(first_id + at) for at in range(5)],
        tuple(bands),
    )
    cutout = cutouts[cutouts.ids[3]]
    assert (cutout.pixels.dtype, cutout.ra_deg) == (np.float32, ra)
    assert np.array_equal(cutout.pixels, STACK[3])


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_stack_without_a_band_axis(tmp_path, count):
    np.save(tmp_path / "s.npy", STACK[:count, 0])
    cutouts = open_cutouts(tmp_path / "s.npy")
    assert [cutouts[name].pixels.shape for name in cutouts] == [(1, 21, 20)] * count


@pytest.mark.parametrize("suffix", ["png", "TIFF"])
def test_pictures_run_from_blue_to_red_and_upwards(tmp_path, suffix):
    values = np.zeros((4, 6, 3), np.uint8)
    values[0, 1] = 200, 100, 50
    Image.fromarray(values).save(tmp_path / f"a.{suffix}")
    cutout = open_cutouts(tmp_path)["a"]
    assert (cutout.pixels[:, 3, 1].tolist(), cutout.full_scale) == ([50, 100, 200], 255)


@pytest.mark.parametrize("pattern", ["obj{at}_{part}.fits", "Band{part}/obj{at}.fits"])
def test_unclear_sets_are_asked_about(tmp_path, pattern):
    for at in range(4):
        for part in range(3):
            write(tmp_path / pattern.format(at=at, part=part + 1), STACK[at, part])
    with pytest.raises(AmbiguousError, match=r"4 sets of .*`bands` g,r,i"):
        open_cutouts(tmp_path)
    assert np.array_equal(open_cutouts(tmp_path, bands="i,r,g")["obj2"].pixels, STACK[2, ::-1])
    assert len(open_cutouts(tmp_path, bands=["separate"])) == 12


def test_headers_settle_unclear_sets(tmp_path):
    for at in range(4):
        for part, band in enumerate(["OCAM_r_SDSS", "OCAM_g_SDSS"]):
            write(tmp_path / f"bands/obj{at}_{part}.fits", STACK[at, part], FILT_ID=band)
            write(tmp_path / f"places/obj{at}_{part}.fits", STACK[at, part], sky(ra=at + part / 2))
    assert np.array_equal(open_cutouts(tmp_path / "bands")["obj1"].pixels, STACK[1, [1, 0]])
    assert len(open_cutouts(tmp_path / "places")) == 8


@pytest.mark.parametrize(
    ("folder", "count", "bands", "scale"),
    [
        ("bologna/GroundBasedTraining", 12, "u g r i", 0.2),
        ("bologna/SpaceBasedTraining", 16, "VIS", 0.1),
        ("spacewarps/cutouts", 209, "blue green red", None),
        ("layouts/decam-fpack", 1, "r", 0.262),
        ("layouts/des-object-stacks", 46, "g r i", None),
        ("layouts/des-sidecars", 1, "g r i z Y", 0.263),
        ("layouts/euclid-q1", 1, "g r VIS i z Y J H", 0.1),
        ("layouts/hsc-das", 2, "i", 0.168),
        ("layouts/kids-band-suffix", 1, "g r i", 0.2),
        ("layouts/legacy-cubes", 2, "g r z", 0.1),
        ("layouts/lsst-exposure", 1, "1", 0.167),
        ("layouts/panstarrs-folders", 4, "g r i z y", 0.25),
        ("screening/ztf_stars.npz", 962, "1", None),
    ],
)
def test_real_layouts(samples, folder, count, bands, scale):
    cutouts = open_cutouts(samples / folder)
    assert (len(cutouts), cutouts.bands) == (count, tuple(bands.split()))
    assert cutouts.example().pixel_scale_arcsec == (scale and pytest.approx(scale, abs=1e-3))
