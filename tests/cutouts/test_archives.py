"""Files as archives hand them over. Images are nearly flat, so that each is known by its level."""

import bz2
import io

import fastavro
import h5py
import numpy as np
import pytest
import zarr
from astropy.io import fits
from astropy.wcs import WCS
from hypothesis import given
from hypothesis import strategies as st

from lensfind_core import LensfindError, cut, open_cutouts
from lensfind_core.cutouts.bands import blue_to_red
from lensfind_core.cutouts.families import family_of
from lensfind_core.cutouts.formats import chunks
from lensfind_core.cutouts.listing import listing
from lensfind_core.cutouts.writing import card
from lensfind_core.runtime.batches import finish
from tests.making import galaxy, sky, write


def flat(level, shape=(21, 21)):
    return np.random.default_rng(int(level)).normal(level, 1e-3, shape).astype("f4")


def extensions(path, *named, **cards):
    hdus = [fits.ImageHDU(flat(n), sky().to_header(), name) for n, name in enumerate(named, 1)]
    fits.HDUList([fits.PrimaryHDU(header=fits.Header(cards)), *hdus]).writeto(path)
    return path


def levels(path, **options):
    cutouts = open_cutouts(path, **options)
    found = {name: cutouts[name] for name in cutouts}
    return {
        name: dict(zip(one.bands, np.nanmedian(one.pixels, (1, 2)).round().tolist(), strict=True))
        for name, one in found.items()
    }


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "cat.csv").write_text("id,ra,dec\nJ1,150,2\n")
    return path


@pytest.mark.parametrize(
    "bands",
    [
        "F140LP F200LP F225W F300X F350LP FQ387N F410M F475X FR656N F850LP F098M F1042M F160W",
        "F090W F150W2 F212N F277W F322W2 F323N F405N F410M F430M F560W F770W F1065C F2550W",
        "F062 F087 F106 F129 F146 F158 F184 F213",
        "F435W F814W F115W F380M F410M",
    ],
)
def test_space_filters_are_one_object_in_order(tmp_path, bands):
    bands = bands.split()
    for level, band in enumerate(bands, 1):
        write(tmp_path / f"J1_{band.lower()}.fits", flat(level))
    assert [*levels(tmp_path)["J1"].items()] == [(b, n) for n, b in enumerate(bands, 1)]
    assert blue_to_red(bands[::-1]) == tuple(bands)
    assert family_of(open_cutouts(tmp_path)["J1"]) == "space"


def test_numbered_fields_are_no_filters(tmp_path):
    for number in range(58, 90):
        write(tmp_path / f"field_F{number:03}.fits")
    assert len(open_cutouts(tmp_path)) == 32


@pytest.mark.parametrize(
    ("wheel", "pupil", "band"),
    [("F444W", "F470N", "F470N"), ("F200W", "CLEAR", "F200W"), ("CLEAR", "F158M", "F158M")],
)
def test_the_narrower_of_two_filters_counts(tmp_path, wheel, pupil, band):
    path = extensions(tmp_path / "a.fits", "SCI", FILTER=wheel, PUPIL=pupil)
    assert open_cutouts(path).bands == (band,)


def test_webbs_names_give_both_wheels(tmp_path):
    for level, wheels in enumerate(["clear-f200w", "f444w-f470n"], 1):
        write(tmp_path / f"jw01-o1_nircam_{wheels}_i2d.fits", flat(level))
    assert levels(tmp_path) == {"jw01-o1_nircam_i2d": {"F200W": 1, "F470N": 2}}


@pytest.mark.parametrize(
    ("named", "cards", "right"),
    [
        ("VAR_RNOISE AREA SCI CTX WAVELENGTH", {}, {"1": 3}),
        ("CON SCI", {"FILTER": "F814W"}, {"F814W": 2}),
        ("F200W_VAR_FLAT F200W_SCI F115W_SCI F115W_CON", {}, {"F115W": 3, "F200W": 2}),
        ("G G_SIGMA_MAP R R_EXPTIME", {}, {"g": 1, "r": 3}),
        ("G_SKY_SUB R_SKY_SUB", {}, {"g": 1, "r": 2}),
    ],
)
def test_maps_among_extensions_are_no_bands(tmp_path, named, cards, right):
    assert levels(extensions(tmp_path / "a.fits", *named.split(), **cards)) == {"a": right}


@pytest.mark.parametrize(
    ("image", "maps"),
    [
        ("J1_{}", "J1_error1_{} J1_{}_sig J1_{}_errmap J1_std_{} J1_{}_var_poisson J1_{}_model"),
        ("J1_sci_{}_v1", "J1_err_{}_v1 J1_exp_{}_v1"),
        ("sky_J1_{}", "sky_J1_{}_sig"),
        ("rings.1360.059.stk.{}.unconv", "rings.1360.059.stk.{}.unconv.num"),
    ],
)
def test_maps_beside_their_images_are_no_objects(tmp_path, image, maps):
    for band in "gr":
        write(tmp_path / f"{image.format(band)}.fits", flat(1))
        for name in maps.split():
            write(tmp_path / f"{name.format(band)}.fits", flat(2))
    assert [*levels(tmp_path).values()] == [{"g": 1, "r": 1}]


def test_a_word_for_a_map_may_be_part_of_a_name(tmp_path):
    for name in ("exp_a1", "dev_b1", "sky_c1", "model_d12"):
        write(tmp_path / f"{name}.fits")
    assert len(open_cutouts(tmp_path)) == 4


def test_a_brick_is_cut_from_its_images(tmp_path, table):
    for level, kind in enumerate(["image", "blobmodel", "chi2", "apflux", "nexp"], 1):
        for band in ("g", "W1"):
            write(tmp_path / f"b/legacysurvey-0012m345-{kind}-{band}.fits", flat(level), sky())
    assert levels(tmp_path / "b", table=table, size_pix=9) == {"J1": {"g": 1, "W1": 1}}


def test_a_skycell_and_its_cutouts_are_linear(tmp_path, table):
    cell = write(tmp_path / "cell_g.fits", flat(3), sky(), BSOFTEN=50.0, BOFFSET=-2.0)
    flux = -2 + 50 * (10 ** (0.4 * flat(3)) - 10 ** (-0.4 * flat(3)))
    cut(table, [cell], size_pix=21, out=tmp_path / "out")
    for cutouts in (open_cutouts(cell), open_cutouts(tmp_path / "out")):
        np.testing.assert_allclose(cutouts.example().pixels[0], flux, rtol=1e-5)


def test_a_band_of_zeros_was_not_observed(tmp_path):
    write(tmp_path / "a.fits", np.array([flat(1), 0 * flat(2), flat(3)]), BANDS="grz")
    assert finish(listing(open_cutouts(tmp_path))).text("problem") == ["lacks r"]


@pytest.mark.parametrize("name", ["SCI", "F814W"])
def test_a_second_image_of_a_band_is_spoken_of(tmp_path, name):
    cutouts = open_cutouts(extensions(tmp_path / "a.fits", name, name, FILTER="F814W"))
    assert "several images in F814W" in cutouts.notes[0]
    assert "2 images in F814W" in finish(listing(cutouts)).text("problem")[0]


def test_a_tile_with_two_chips_is_cut_from_either(tmp_path, table):
    table.write_text("id,ra,dec\nJ1,150,2\nJ2,150,2.1\n")
    chips = [fits.ImageHDU(flat(n), sky(dec=1.9 + n / 10).to_header(), "SCI") for n in (1, 2)]
    primary = fits.PrimaryHDU(header=fits.Header({"FILTER": "F814W"}))
    fits.HDUList([primary, *chips]).writeto(tile := tmp_path / "tile.fits")
    assert levels(tile, table=table, size_pix=9) == {"J1": {"F814W": 1}, "J2": {"F814W": 2}}


def test_the_image_is_told_from_the_other_arrays(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update({"exposureTime": flat(2), "mask/data": flat(3), "obs/galaxy": flat(1)})
    np.savez(tmp_path / "c.npz", psf=flat(2, (3, 21, 21)), sci_frame=flat(1))
    for name in ("a.h5", "c.npz"):
        assert levels(tmp_path / name) == {name[0]: {"1": 1}}


@pytest.mark.parametrize("options", [{"mode": "r"}, {"mode": "a"}, {"locking": False}])
def test_an_hdf5_file_may_be_open_already(tmp_path, options):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["images"] = flat(1, (2, 21, 21))
    with h5py.File(path, **options):
        assert len(levels(path)) == 2


def test_bzip2(tmp_path):
    for path in (write(tmp_path / "J1_g.fits", flat(2)), extensions(tmp_path / "J1_r.fits", "SCI")):
        path.with_suffix(".fits.bz2").write_bytes(bz2.compress(path.read_bytes()))
        path.unlink()
    assert levels(tmp_path) == {"J1": {"g": 2, "r": 1}}
    (tmp_path / "J1_r.fits.bz2").write_bytes(b"BZh9 and no more")
    assert "J1_r.fits.bz2 is damaged" in open_cutouts(tmp_path).info("J1").problem


@pytest.mark.parametrize("source", [-2704711123456789012, "NEG_47"])
def test_cutanas_files_go_by_their_source(tmp_path, table, source):
    name = f"{source}_59.123456_-49.000001_cutout"
    write(tmp_path / f"data/{name}.fits", SOURCE=source)
    for listed in (source, name):
        table.write_text(f"id,z\n{listed},0.5\n")
        assert open_cutouts(tmp_path / "data", table=table).ids == [str(source)]
    write(tmp_path / f"data/{name}.fits")
    assert open_cutouts(tmp_path / "data").ids == [name]


def test_hscs_download_script_counts_its_requests(tmp_path):
    for line, (band, dec) in enumerate([(b, d) for b in ("HSC-G", "NB0921") for d in (1, 2)], 9):
        write(tmp_path / f"{line}_coadd_bg_35.10000_-{dec}.00000_8523_{band}.fits", flat(line))
    assert levels(tmp_path) == {
        "9_coadd_bg_35.10000_-1.00000_8523": {"g": 9, "NB0921": 11},
        "10_coadd_bg_35.10000_-2.00000_8523": {"g": 10, "NB0921": 12},
    }


@pytest.mark.parametrize("rows", [1, 7])
def test_zarr_is_read_by_chunk(tmp_path, monkeypatch, rows):
    stack = np.random.default_rng(0).normal(size=(20, 16, 16, 2)).astype("f4")
    zarr.create_array(tmp_path / "s.zarr", data=stack, chunks=(rows, 16, 16, 2))
    reads, read = [], chunks.Chunked._read
    monkeypatch.setattr(chunks.Chunked, "_read", lambda *given: reads.append(1) or read(*given))
    cutouts = open_cutouts(tmp_path / "s.zarr")
    for at in [*range(20), 3, 19, 0]:
        assert np.array_equal(cutouts[str(at)].pixels, stack[at].transpose(2, 0, 1))
    assert len(reads) <= 3
    monkeypatch.setattr(chunks, "BUDGET_BYTES", 1)
    cutouts = open_cutouts(tmp_path / "s.zarr")
    for at in (19, 0, 1, 8):
        assert np.array_equal(cutouts[str(at)].pixels, stack[at].transpose(2, 0, 1))


def test_a_rubin_alert(tmp_path):
    fields = ["cutoutDifference", "cutoutScience", "cutoutTemplate"]
    place = [{"name": name, "type": "double"} for name in ("ra", "dec")]
    source = {"name": "diaSource", "type": {"type": "record", "name": "source", "fields": place}}
    images = [{"name": name, "type": ["null", "bytes"]} for name in fields]
    packet = {"diaSource": {"ra": 10.0, "dec": -20.0}}
    for level, name in enumerate(fields, 1):
        hdus = [fits.PrimaryHDU(flat(level)), fits.ImageHDU(flat(9), name="UNCERT")]
        fits.HDUList(hdus).writeto(content := io.BytesIO())
        packet[name] = content.getvalue()
    with (tmp_path / "a.avro").open("wb") as file:
        schema = {"type": "record", "name": "alert", "fields": [source, *images]}
        fastavro.writer(file, schema, [packet])
    assert levels(tmp_path) == {"a": {"science": 2, "reference": 3, "difference": 1}}
    alert = open_cutouts(tmp_path)["a"]
    assert (alert.ra_deg, alert.dec_deg, alert.pixel_scale_arcsec) == (10, -20, 0.2)
    (tmp_path / "a.avro").write_bytes(b"\0\0\0\3\x84")
    with pytest.raises(LensfindError, match="no schema"):
        open_cutouts(tmp_path)["a"]


@given(st.text("ab'& ", max_size=200).map(lambda text: f"{text}z"))
def test_a_card_holds_a_text_of_any_length(text):
    assert fits.Header.fromstring(card("OBJECT", text))["OBJECT"] == text


@pytest.mark.parametrize("kind", [fits.ImageHDU, fits.CompImageHDU])
def test_a_cutout_keeps_what_its_tile_says_of_its_pixels(tmp_path, table, kind):
    name = "EUCL J100000.00+020000.0 " + "long " * 20 + "name"
    table.write_text(f"id,ra,dec\n{name},150,2\n")
    own = {"PHOTFLAM": 7e-20, "ZP": 30.0, "NOTE": "long " * 30 + "text", "HIERARCH FPA.ZP": 25.0}
    header = sky(centre=(40, 30)).to_header()
    header.update(own | {"LTV1": 3.0, "DATAMAX": 9.0})
    primary = fits.Header({"EXPTIME": 500.0, "ZP": 0.0, "FILTER": "F814W", "OBJECT": "field"})
    hdus = [fits.PrimaryHDU(header=primary), kind(galaxy(shape=(64, 64)), header, name="SCI")]
    fits.HDUList(hdus).writeto(tmp_path / "tile.fits", checksum=True)
    cut(table, [tmp_path / "tile.fits"], size_pix=21, out=tmp_path / "out")
    with fits.open(next((tmp_path / "out").iterdir()), checksum=True) as (written,):
        written.verify("exception")
        right = own | {"EXPTIME": 500, "OBJECT": name, "FILTER": "F814W", "LTV1": -27}
        assert {key: written.header[key] for key in right} == right
        assert not {"DATAMAX", "ZIMAGE", "EXTNAME", "TFORM1"} & set(written.header)
        assert WCS(written.header).pixel_to_world_values(10, 10) == pytest.approx((150, 2))
