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
from lensfind_core.lensfit.fitter import Fitter
from lensfind_core.lensfit.hints import Hints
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
    assert "is from the data, and the noise from the data's map" in said
    none, *lenses = Table.read(tmp_path / "fits.ecsv")
    assert none["problem"] and not none["einstein_radius_arcsec"] > 0
    for row in lenses:
        error = row["einstein_radius_error_arcsec"]
        assert row["einstein_radius_arcsec"] == pytest.approx(radii[row["id"]], abs=2 * error)
        assert error < 0.06 and row["lens_evidence"] > none["lens_evidence"]
        arcs = traced("space", int(row["id"][4:]))[3]["arcs"]
        assert row["arcs_mag"] == pytest.approx(30 - 2.5 * np.log10(arcs.sum()), abs=0.25)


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
    with pytest.raises(lf.LensfindError, match="pixel scale"):
        lf.fit_lenses(pixels[None], fwhm_arcsec=0.2)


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
    cutouts = lf.open_cutouts(pixels[None, None], pixel_scale_arcsec=0.1)
    fitter = Fitter.suiting(cutouts, 0.22)
    for images, radius in ((((42, 30), (22, 30)), 10), (((30, 49), (30, 17)), 16)):
        assert fitter.fit(cutouts["0"], Hints(images)).best.radius_pix == pytest.approx(
            radius, rel=0.08
        )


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
