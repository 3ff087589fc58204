import csv
import json

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from lenstronomy.Data.imaging_data import ImageData
from lenstronomy.Data.psf import PSF
from lenstronomy.ImSim.image_model import ImageModel
from lenstronomy.LensModel.lens_model import LensModel
from lenstronomy.LightModel.light_model import LightModel

import lensfind_core as lf
from lensfind_core.cutouts.collection import Cutout
from lensfind_core.lensfit.fitter import Fitter
from lensfind_core.lensfit.hints import Hints
from lensfind_core.publish.catalogue import DESCRIPTIONS
from lensfind_core.publish.formats import columns_for
from lensfind_core.publish.latex import aastex
from lensfind_core.tables.table import Table as OwnTable
from tests.benchmarks.traced import traced, write


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A folder of an elliptical and two lenses from space, traced by lenstronomy; and the radii."""
    folder = tmp_path_factory.mktemp("traced")
    write(folder, "space", [1], "elliptical")
    return folder, write(folder, "space", [1, 2])


def test_radii_are_lenstronomys_and_an_elliptical_has_none(data, lensfind, tmp_path):
    folder, radii = data
    said = lensfind("fit", folder, "--out", tmp_path / "fits.ecsv").err
    assert "is from the data, and the noise from the data" in said
    none, *lenses = Table.read(tmp_path / "fits.ecsv")
    assert none["problem"] and not none["einstein_radius_arcsec"] > 0
    for row in lenses:
        error = row["einstein_radius_error_arcsec"]
        assert row["einstein_radius_arcsec"] == pytest.approx(radii[row["id"]], abs=2 * error)
        assert row["radius_from"] == "fit"
        assert error < 0.06 and row["lens_evidence"] > none["lens_evidence"]
        arcs = traced("space", int(row["id"][4:]))[3]["arcs"]
        assert row["arcs_mag"] == pytest.approx(30 - 2.5 * np.log10(arcs.sum()), abs=0.25)


def test_a_lens_from_the_ground_in_three_bands_even_off_centre_or_mirrored():
    pixels, noise, kernels, truth = traced("ground", 1)
    both = [np.array([one[..., 10:], one[..., :9:-1]]) for one in (pixels, noise)]  # 1" off centre
    kernels = np.array([kernels, kernels[..., ::-1]])
    table = lf.fit_lenses(
        lf.open_cutouts(
            both[0], bands=["g", "r", "i"], pixel_scale_arcsec=0.2, noise=both[1], psf=kernels
        )
    )
    assert list(table["einstein_radius_arcsec"]) == pytest.approx([truth["radius"]] * 2, rel=0.06)


def test_a_half_blank_or_burnt_ring_gives_no_radius():
    pixels, _, _, truth = traced("space", 1)
    below = np.indices(pixels.shape)[1] < 48
    halves = np.array([np.where(below, fill, pixels) for fill in (np.nan, 0)])
    bright = pixels + 100 * truth["arcs"]
    burnt = np.clip(30 + 50 * np.arcsinh(bright / 2), 0, 255).astype("u1").repeat(3, axis=0)
    table = lf.fit_lenses(lf.open_cutouts(halves, pixel_scale_arcsec=0.1, fwhm_arcsec=0.17))
    assert all("blank" in problem for problem in table["problem"])
    picture = Cutout(
        id="a",
        pixels=burnt.astype("f4"),
        bands=("blue", "green", "red"),
        pixel_scale_arcsec=0.1,
        full_scale=255,
    )
    fit = Fitter(5.0).fit(picture)
    assert "burnt out" in fit.problem


def test_real_lenses_get_their_published_radii_and_real_galaxies_none(samples):
    with (samples / "space/radii.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["einstein_radius_arcsec"]][::8]
    lenses = lf.open_cutouts(samples / "space/hubble-lenses")[[row["id"] for row in rows]]
    radii = np.ma.filled(lf.fit_lenses(lenses)["einstein_radius_arcsec"].data, np.nan)
    off = np.abs(radii / [float(row["einstein_radius_arcsec"]) for row in rows] - 1)
    assert (off < 0.1).sum() >= 0.75 * len(rows) and (off > 0.15).sum() <= 1
    assert all(lf.fit_lenses(lf.open_cutouts(samples / "space/hubble-galaxies")[:2])["problem"])


def test_the_papers_table_marks_whose_radius_it_is(tmp_path):
    columns = {
        "id": np.array(["a", "b", "c"], object),
        "einstein_radius_arcsec": np.array([1.0, 2, 3]),
        "radius_from": np.array(["fit", "network", "clicks"], object),
    }
    table = OwnTable(columns, descriptions={name: DESCRIPTIONS[name] for name in columns})
    text = "\n".join(aastex(columns_for(table, tmp_path / "a.tex", "einstein_radius_arcsec")))
    assert "$1.00$ \\\\\n$2.00$\\tablenotemark{a} \\\\\n$3.00$\\tablenotemark{b}" in text
    assert "\\tablenotetext{a}{Estimated by a neural network" in text


def test_a_stopped_run_resumes(data, tmp_path, monkeypatch):
    fitted = []
    monkeypatch.setattr(Fitter, "fit", lambda _, cutout, __: fitted.append(cutout.id) or "no arcs")
    monkeypatch.setattr("lensfind_core.analysis.driver.SAVE_EVERY_S", -1)
    steps = lf.fit_lenses.steps(data[0], out=tmp_path / "fits.csv")
    next(progress for progress in steps if progress.done)
    steps.close()
    fitted.clear()
    lf.fit_lenses(data[0], out=tmp_path / "fits.csv")
    assert fitted == ["lens2"] and len(Table.read(tmp_path / "fits.csv")) == 3


def test_bad_pixels_give_reasons_and_no_scale_gives_pixels():
    pixels, _, _, truth = traced("space", 1)
    holed = np.where(np.arange(101) % 50 == 7, np.nan, 1e-12 * pixels)
    noise = np.random.default_rng(0).normal(size=pixels.shape)
    with pytest.warns(lf.LensfindWarning, match="only in pixels"):
        table = lf.fit_lenses(np.array([holed, noise, np.ones_like(pixels), np.nan * pixels]))
    assert table["einstein_radius_pix"][0] == pytest.approx(10 * truth["radius"], rel=0.05)
    assert all(table["problem"][1:]) and not (table["einstein_radius_arcsec"] > 0).any()


def test_clicked_images_choose_between_two_pairs():
    y, x = np.indices((61, 61))
    spots = {
        (30, 30): (40, 3),
        (42, 30): (30, 1),
        (22, 30): (20, 1),
        (30, 49): (19, 1),
        (30, 17): (13, 1),
    }
    pixels = sum(
        a * np.exp(-((x - i) ** 2 + (y - j) ** 2) / (2 * s * s)) for (i, j), (a, s) in spots.items()
    )
    pixels += np.random.default_rng(0).normal(size=pixels.shape)
    cutouts = lf.open_cutouts(pixels[None, None], pixel_scale_arcsec=0.1, fwhm_arcsec=0.22)
    fitter = Fitter.suiting(cutouts)
    for images, radius in ((((42, 30), (22, 30)), 10), (((30, 49), (30, 17)), 16)):
        found = fitter.fit(cutouts["0"], Hints(images)).radius
        assert found.origin == "clicks" and found.pix == pytest.approx(radius, rel=0.08)


def test_a_tables_own_columns_keep_their_names_beside_the_fits(data, tmp_path):
    from lensfind_core.analysis.spec import Run
    from lensfind_core.lensfit.modelling import MODELLING
    from lensfind_core.review.columns import review_table
    from lensfind_core.review.opening import open_review
    from lensfind_core.sources.source import Source

    (tmp_path / "truth.csv").write_text("id,arc_snr\nelliptical1,0\nlens1,5\nlens2,6\n")
    with open_review(Source.of(data[0], table=tmp_path / "truth.csv")) as review:
        review.use(MODELLING, Run(key="a", reading=review.source.reading))
        table = review_table(review)
        assert table.numbers("arc_snr").tolist() == [0, 5, 6]
        assert np.isnan(table.numbers("fit_arc_snr")).all()


@pytest.mark.filterwarnings("ignore:`axes` should not be:DeprecationWarning")  # within lenstronomy
def test_lenstronomy_draws_the_same_model_from_the_hand_over(data, lensfind, tmp_path):
    with fits.open(data[0] / "lens1.fits") as file:
        file[0].data, file["RMS"].data = (file[at].data[:, 26:75, 26:75] for at in (0, "RMS"))
        file.writeto(tmp_path / "lens1.fits")
    lensfind("handover", tmp_path / "lens1.fits", "lens1", "--out", tmp_path / "lens")
    start = json.loads((tmp_path / "lens/start.json").read_text())
    band = start["bands"]["VIS"]
    images = {
        n: fits.getdata(tmp_path / "lens" / f).astype(float) for n, f in band["files"].items()
    }
    source, light = band["kwargs_source"], band["kwargs_lens_light"]
    model = ImageModel(
        ImageData(images["image"], noise_map=images["noise"], **start["kwargs_data"]),
        PSF("PIXEL", kernel_point_source=images["psf"]),
        LensModel(start["lens_model_list"]),
        LightModel([start["light_model"]] * len(source)),
        LightModel([start["light_model"]] * len(light)),
        kwargs_numerics=start["kwargs_numerics"],
    ).image(start["kwargs_lens"], source, light)
    assert np.linalg.norm(model - images["model"]) < 0.02 * np.linalg.norm(model)
    assert np.mean(((images["image"] - model) / images["noise"]) ** 2) < 1.2
