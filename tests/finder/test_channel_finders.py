from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

import lensfind_core
from lensfind_core.cutouts.collection import Cutout
from lensfind_core.cutouts.families import family_of
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.calibration import chance
from lensfind_core.finder import fine_tuning
from lensfind_core.finder.channels import channels, slots_of
from lensfind_core.finder.features import features_class
from lensfind_core.finder.gabor import log_gabor_bank
from lensfind_core.finder.grid import CHANNELS, PolarGrid
from lensfind_core.finder.model import Finder
from lensfind_core.finder.network import Network
from lensfind_core.finder.options import TrainingOptions
from lensfind_core.finder.ranking import score_with
from lensfind_core.finder.shipped import FAMILIES, shipped_for, shipped_path
from lensfind_core.finder.training import train
from lensfind_core.finder.training_sets import TrainingSet
from lensfind_core.imaging.centre import brightest_near, find_centre
from lensfind_core.mocks import defects
from lensfind_core.mocks.collection import MockCutouts
from lensfind_core.mocks.survey import survey_named
from lensfind_core.runtime.batches import finish
from tests.making import galaxy, mocks, rows_of

KIDS = survey_named("kids")


def objects(survey, count, seed, lens_fraction=0.5):
    found = MockCutouts(survey, count, seed, lens_fraction)
    return [found[name] for name in found], found.truth_table().numbers("is_lens")


@pytest.fixture(scope="module")
def sample():
    return objects(KIDS, 200, 31)


@pytest.fixture(scope="module", params=["hybrid", "gabor"])
def finder(request, sample):
    if request.param == "hybrid":
        return shipped_for(sample[0][0])
    training = MockCutouts(KIDS, 700, 32)
    return finish(
        train(
            TrainingSet(training, training.truth_table().numbers("is_lens"), "mocks"),
            TrainingOptions(finder="gabor"),
        )
    )


def scores(finder, cutouts, change=lambda pixels: pixels):
    changed = [
        replace(c, pixels=np.ascontiguousarray(change(c.pixels), np.float32)) for c in cutouts
    ]
    prepared = np.stack([*map(finder.features.prepare, changed)])
    return chance(finder.logits(prepared, finder.features.measure(prepared)))


def test_it_finds_lenses(finder, sample):
    assert roc_auc_score(sample[1], scores(finder, sample[0])) > (
        0.94 if finder.features.name == "hybrid" else 0.8
    )


@pytest.mark.parametrize(
    ("change", "usual_shift"),
    [
        (lambda p: np.rot90(p, axes=(1, 2)), 1e-3),
        (lambda p: p[:, :, ::-1], 1e-3),
        (lambda p: p * 1e15 + 1000, 1e-3),
        (lambda p: p * np.array([1, 30, 0.1, 5])[:, None, None], 1e-3),
        (lambda p: np.roll(p, 2, axis=1), 0.02),
        (
            lambda p: ndimage.rotate(p, 33, axes=(1, 2), reshape=False, order=5, mode="reflect"),
            0.06,
        ),
    ],
    ids=["turned", "mirrored", "unit and sky", "band units", "off centre", "turned 33 degrees"],
)
def test_scores_barely_move(finder, sample, change, usual_shift):
    usual, changed = scores(finder, sample[0][:80]), scores(finder, sample[0][:80], change)
    assert np.abs(changed - usual).mean() < usual_shift
    assert spearmanr(usual, changed).statistic > 0.95


@pytest.mark.parametrize("defect", [defects._masks, defects._edge, defects._bright_star])
def test_masks_edges_and_bright_stars_do_not_rise(finder, sample, defect):
    rng, noise = np.random.default_rng(0), KIDS.noise[:, None, None]

    def spoilt(pixels):
        defect(pixels := (pixels / noise).astype(np.float32), rng)
        return pixels

    plain = [c for c, lens in zip(*sample, strict=True) if not lens]
    bar = np.median(scores(finder, sample[0])[sample[1] == 1])
    assert (scores(finder, plain, spoilt) > bar).mean() < 0.04


def test_other_pixel_scales_give_like_scores(finder, sample):
    fine = [
        replace(c, pixels=c.pixels.repeat(2, 1).repeat(2, 2), pixel_scale_arcsec=0.1)
        for c in sample[0][:40]
    ]
    np.testing.assert_allclose(scores(finder, fine), scores(finder, sample[0][:40]), atol=0.02)


@pytest.mark.parametrize("name", ["hybrid", "gabor"])
@given(
    bands=st.sampled_from(["r", "g r", "u r", "u", "VIS Y J H", "u g r i z y", "1 2 3 4 5"]),
    shape=st.tuples(st.integers(12, 150), st.integers(12, 150)),
    scale=st.sampled_from([None, 0.03, 0.1, 0.26, 1.0]),
    full_scale=st.sampled_from([0, 255]),
)
def test_any_data_gives_finite_features(name, bands, shape, scale, full_scale):
    pixels = np.array([galaxy(at, shape) for at in range(len(bands.split()))])
    pixels = pixels.clip(0, 255) if full_scale else pixels
    pixels[0, :5] = np.nan
    cutout = Cutout(
        id="a",
        pixels=pixels,
        bands=tuple(bands.split()),
        pixel_scale_arcsec=scale,
        full_scale=full_scale,
    )
    assert np.isfinite(features_class(name).for_data(cutout).transform([cutout])).all()


@pytest.mark.parametrize(
    ("bands", "slots"),
    [
        ("u g r i", "u|g|r|i"),
        ("VIS", "||VIS|"),
        ("VIS Y J H", "|VIS|Y|J H"),
        ("g r i z y", "|g|r|i z y"),
    ],
)
def test_bands_are_shared_among_the_slots(bands, slots):
    assert "|".join(map(" ".join, slots_of(tuple(bands.split())))) == slots


def test_the_centre_is_found():
    assert find_centre(
        galaxy(shape=(41, 41), at=(22.3, 18.6), peak=500), 1.6, 5.0
    ) == pytest.approx((22.3, 18.6), abs=0.05)


def test_a_galaxy_is_found_off_centre_but_no_neighbour_takes_one_at_the_centre():
    aside, middle = (galaxy(shape=(61, 61), at=at, peak=500) for at in ((38, 24), (30, 30)))
    assert brightest_near(aside, 1.6, 13.5, 8.0) == (38, 24)
    assert brightest_near(middle + 3 * aside, 1.6, 13.5, 8.0) == pytest.approx((30, 30), abs=1)
    assert brightest_near(aside, 1.6, 0.0, 8.0) == (30, 30)


def test_the_galaxy_cancels_and_an_arc_stays():
    angle = 2 * np.pi * np.arange(64) / 64
    polar = np.ones((1, 5, 32, 64), np.float32)
    polar[0, :4] = np.array([0.1, 0.3, 1, 2])[:, None, None] * (50 + 20 * np.cos(2 * angle + 1))
    polar[0, 1, 9, 10:20] += 3
    found = dict(zip(CHANNELS, np.sinh(channels(polar, PolarGrid()))[0], strict=True))
    arc = np.zeros((32, 64))
    arc[9, 10:20] = 3
    for name in ("blue less the red", "blue less the galaxy"):
        np.testing.assert_allclose(found[name], arc, atol=1e-3)


def test_the_first_filter_answers_to_tangential_arcs():
    stripes = np.cos(2 * np.pi * 0.125 * np.arange(40))[:, None] * np.ones(64) + 5
    power = np.abs(np.fft.ifft2(np.fft.fft2(stripes) * log_gabor_bank((0.125,), 32, 64)[0])).mean(
        axis=(1, 2)
    )
    assert power[[0, 2]] == pytest.approx([0.5, 0], abs=0.01)


def test_onnx_runtime_and_pytorch_agree(sample, monkeypatch):
    import torch

    from lensfind_core.finder.network_training import embed

    features = shipped_for(sample[0][0]).features
    given = channels(
        np.stack([features.prepare(cutout) for cutout in sample[0][:5]]), features.grid
    )
    shape = features.architecture
    expected = embed(
        shape,
        [torch.tensor(part) for part in shape.unpack(features.weights)],
        torch.from_numpy(given),
    )
    np.testing.assert_allclose(Network(shape, features.weights).embed(given), expected, atol=1e-3)


def test_fine_tuning_changes_the_network_and_survives_saving(tmp_path, monkeypatch):
    monkeypatch.setattr(fine_tuning, "EPOCHS", 2)
    training, (test, truth) = mocks(160, 3), objects(mocks(0, 0).survey, 60, 4)
    finder = finish(
        train(
            TrainingSet(training, training.truth_table().numbers("is_lens"), "mocks"),
            TrainingOptions(fine_tune=True, by_name=True),
        )
    )
    finder.save(tmp_path / "m")
    assert not np.array_equal(finder.features.weights, shipped_for(test[0]).features.weights)
    assert np.array_equal(scores(Finder.load(tmp_path / "m"), test), scores(finder, test))
    assert roc_auc_score(truth, scores(finder, test)) > 0.9


@pytest.mark.parametrize(
    ("bands", "scale", "family"),
    [
        ("g r z", 0.1, "ground"),
        ("VIS Y", None, "space"),
        ("F814W", 0.05, "space"),
        ("1", 0.25, "ground"),
        ("1", None, "space"),
    ],
)
def test_the_choice_of_shipped_model(bands, scale, family):
    assert (
        family_of(
            Cutout(
                id="",
                pixels=np.ones((1, 1, 1)),
                bands=tuple(bands.split()),
                pixel_scale_arcsec=scale,
            )
        )
        == family
    )


def test_the_shipped_models_are_small_and_refuse_what_they_do_not_fit(survey):
    assert sum(shipped_path(family).stat().st_size for family in FAMILIES) < 15e6
    with pytest.raises(LensfindError, match="learnt from stretched pictures and these are linear"):
        Finder.load(shipped_path("pictures")).check_fits(lensfind_core.open_cutouts(survey))


@pytest.mark.parametrize("name", ["euclid", "euclid-nisp", "lsst"])
def test_the_shipped_models_need_no_training(name):
    cutouts, truth = objects(survey_named(name), 200, 33)
    assert roc_auc_score(truth, scores(shipped_for(cutouts[0]), cutouts)) > 0.93


def test_score_says_which_model_it_chose(survey, lensfind):
    said = lensfind("score", survey, "--base-rate", 0.1)
    assert "shipped ground model" in said.err
    assert sum(float(row["probability"]) for row in rows_of(said.out)) == pytest.approx(16)


def test_every_real_layout_can_be_scored(samples):
    for folder in [*(samples / "layouts").iterdir(), samples / "spacewarps"]:
        cutouts = lensfind_core.open_cutouts(folder)
        scored = finish(score_with(shipped_for(cutouts.example()), cutouts))
        assert all(
            0 <= s <= 1 or "truncated" in scored.problems[at]
            for at, s in enumerate(scored["score"])
        )
