import pickle
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lensfind_core.cutouts.assumptions import ContradictedError, Doubt, Remedy
from lensfind_core.cutouts.bands import numbered
from lensfind_core.cutouts.collection import Cutout, Cutouts
from lensfind_core.cutouts.sample import Sample, middle
from lensfind_core.errors import with_options
from lensfind_core.finder.assumptions import check_assumptions, check_training_assumptions
from lensfind_core.finder.model import Finder
from lensfind_core.finder.options import TrainingOptions
from lensfind_core.finder.shipped import shipped_for, shipped_path
from lensfind_core.mocks.collection import MockCutouts
from lensfind_core.mocks.survey import survey_named
from lensfind_core.sources.source import Source
from tests.benchmarks.other_survey import OtherSurvey
from tests.making import galaxy, rows_of


class Stack(Cutouts):
    def __init__(self, pixels, bands=None, scale=None):
        self.pixels, self.scale = np.asarray(pixels, np.float32), scale
        self.bands = tuple(bands or numbered(self.pixels.shape[1]))
        self.ids = [str(at) for at in range(len(pixels))]

    def version(self, object_id):
        return ""

    def _read(self, object_id):
        pixels = self.pixels[int(object_id)]
        return Cutout(id=object_id, pixels=pixels, bands=self.bands, pixel_scale_arcsec=self.scale)


@cache
def pixels_of(name, **changes):
    if name == "other":
        cutouts = OtherSurvey("ground", 48, seed=21)
    else:
        cutouts = MockCutouts(replace(survey_named(name), **changes), 48, seed=21)
    return np.array([cutouts[object_id].pixels for object_id in cutouts])


def assumed(cutouts, finder=None):
    return check_assumptions(cutouts, finder or shipped_for(cutouts.example()))


def test_the_width_of_gaussian_stars_is_their_fwhm():
    stars = Stack([[galaxy(seed, peak=500, sigma=1.5)] for seed in range(12)])
    assert Sample(stars).sharpness[0].typical_pix == pytest.approx(2.355 * 1.5, rel=0.05)


@pytest.mark.parametrize("name", ["kids", "lsst", "euclid", "euclid-nisp", "other"])
def test_right_data_is_told_of_what_it_does_not_state_and_never_doubted(name):
    found = assumed(Stack(pixels_of(name)))
    assert Remedy.PIXEL_SCALE in [assumption.remedy for assumption in found]
    assert not any(assumption.against for assumption in found)
    survey = survey_named("kids" if name == "other" else name)
    assert not assumed(Stack(pixels_of(name), survey.band_names, survey.pixel_scale_arcsec))


@pytest.mark.parametrize("name", ["kids", "lsst", "other"])
@pytest.mark.parametrize("order", [[-1, -2, -3], [-1, -3, -2], [-2, -1, -3]])
def test_planes_out_of_order_are_refused_until_they_are_named(name, order):
    pixels = pixels_of(name)[:, order]
    with pytest.raises(ContradictedError, match=r"is redder than.*`bands`"):
        assumed(Stack(pixels, scale=0.2))
    assert not assumed(Stack(pixels, "gri", 0.2))


@given(
    st.sampled_from(["kids", "euclid-nisp"]), st.lists(st.integers(-6, 6), min_size=4, max_size=4)
)
def test_no_units_get_planes_in_order_refused(name, powers):
    units = 10.0 ** np.reshape(powers, (4, 1, 1))
    found = assumed(Stack(pixels_of(name)[:24] * units, scale=0.2))
    assert found[0].remedy == Remedy.NAME_BANDS


def test_coarse_pixels_are_refused_in_scoring_and_training():
    coarse = Stack(pixels_of("kids", pixel_scale_arcsec=0.6, size_pix=49), "ugri")
    with pytest.raises(ContradictedError, match="`pixel_scale_arcsec`") as refusal:
        assumed(coarse)
    sent = pickle.loads(pickle.dumps(refusal.value))
    assert with_options(sent).endswith("with --pixel-scale.")
    with pytest.raises(ContradictedError):
        check_training_assumptions(coarse, TrainingOptions(), labelled=True)
    assert not check_training_assumptions(coarse, TrainingOptions(finder="paper"), labelled=True)
    coarse.scale = 0.6
    assert not check_training_assumptions(coarse, TrainingOptions(), labelled=True)


def test_hot_pixels_and_blank_sky_contradict_nothing():
    noise = np.random.default_rng(0).normal(size=(30, 3, 24, 24))
    noise[:, :, 6::6, 6::6] += 500
    for pixels in (noise, noise[:1, :, :12, :12], np.ones_like(noise)):
        assert not any(assumption.against for assumption in assumed(Stack(pixels)))


def test_bands_that_are_missing_unknown_or_not_the_models_are_mentioned(model):
    pixels = pixels_of("lsst").copy()
    ground, space = (Finder.load(shipped_path(family)) for family in ("ground", "space"))

    def sentence(bands, finder=ground):
        (assumption,) = assumed(Stack(pixels, bands, 0.2), finder)
        assert assumption.against != Doubt.CONTRADICTED
        return assumption.sentence

    assert "r blue, i middle, z red" in sentence("riz")
    assert "wavelength of X1 is unknown" in sentence(["g", "r", "X1"])
    assert "for data from space" in sentence("gri", space)
    assert "learnt from g, r, z" in sentence("gri", replace(ground, bands=tuple("grz")))
    assert "learnt from unnamed" in sentence("gri", replace(ground, bands=numbered(3)))
    pixels[10:13, 0] = np.nan
    assert "3 had no pixels in g" in sentence("gri")
    paper = Finder.load(model)
    assert paper.bands == tuple("ugri")
    assert "the model's u, g, r, i" in assumed(Stack(pixels_of("kids")), paper)[0].sentence


def test_the_command_refuses_then_says_what_is_left(lensfind, tmp_path):
    np.save(stack := tmp_path / "irg.npy", pixels_of("lsst")[:, ::-1])
    refused = lensfind("score", stack, status=1)
    assert "--bands" in refused.err and not refused.out
    scored = lensfind("score", stack, "--bands", "i,r,g")
    assert '0.2" is assumed. State the scale with --pixel-scale.' in scored.err
    assert len(rows_of(scored.out)) == 48


@pytest.mark.parametrize("name", ["layouts/des-object-stacks", "galaxies/hsc"])
def test_real_galaxies_are_not_doubted(samples, name):
    cutouts = Source.of(samples / name).open()
    pixels = [cutouts[object_id].pixels for object_id in cutouts]
    bare = Stack([middle(planes, 15)[:, :31, :31] for planes in pixels])
    assert not any(assumption.against for assumption in assumed(bare))
