import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.display.palette import palette_of
from lensfind_core.display.picture import Stretch
from lensfind_core.display.views import VIEWS, picture_of
from lensfind_core.imaging.galaxy import galaxy_model
from lensfind_core.imaging.smoothing import smooth
from tests.benchmarks import subtraction
from tests.making import galaxy

Y, X = np.indices((81, 81)) - np.array([40.3, 39.4])[:, None, None]
ELLIPTICAL = 3000 * (1 + ((0.8 * X + 0.6 * Y) ** 2 + (0.8 * Y - 0.6 * X) ** 2 / 0.5) / 12) ** -1.3
ARC = 15 * np.exp(-((np.hypot(X, Y) - 11) ** 2) / 6 - np.arctan2(Y, X) ** 2)


def observed(*planes):
    return (np.array(planes) + np.random.default_rng(0).normal(size=(len(planes), 81, 81))).astype(
        np.float32
    )


def test_neither_arc_nor_neighbour_pulls_the_model():
    neighbour = 2000 * np.exp(-((X + 17) ** 2 + (Y - 12) ** 2) / 12)
    model = galaxy_model(smooth(observed(ELLIPTICAL + ARC + neighbour), 1), np.float32([0.28]))[0]
    truth = smooth(ELLIPTICAL.astype(np.float32), 1)
    assert (np.abs(model - truth) < 1 + 0.05 * truth).all()
    assert 1 - np.sum((model - truth) * ARC) / np.sum(ARC**2) == pytest.approx(1, abs=0.2)


def test_it_keeps_more_arc_and_leaves_less_galaxy_than_a_half_turn():
    some = list(subtraction.cases(60, 1, 1.0))
    (kept, left, _), (their_kept, their_left, _) = (
        subtraction.measure(f, some) for f in (subtraction.ours, subtraction.half_turn)
    )
    assert kept > their_kept and left < min(their_left, 1.3)


@pytest.mark.parametrize("view", ["subtracted", "difference"])
def test_a_hidden_arc_becomes_the_brightest_thing(view):
    pixels = observed(0.3 * ELLIPTICAL + 2 * ARC, ELLIPTICAL + ARC, 1.5 * ELLIPTICAL) * np.float32(
        1e-12
    )
    picture = picture_of(
        Cutout(id="", pixels=pixels, bands=tuple("gri")), view, Stretch(inverted=False)
    )
    blue = picture.render()[::-1, :, -1]
    assert blue[ARC > 8].mean() > 200 > 2 * blue[(np.hypot(X, Y) < 14) & (X < 0)].mean()


def test_luminance_comes_from_the_sharpest_band():
    pixels = np.array(
        [galaxy(at, (41, 41), peak=800 / s**2, sigma=s) for at, s in enumerate((3, 1.5, 2.5))]
    )
    assert palette_of(Cutout(id="", pixels=pixels, bands=tuple("gri"))).sharpest == 1


@given(
    view=st.sampled_from([*VIEWS, "band r", "band z"]),
    bands=st.sampled_from(["r", "gr", "ugri"]),
    shape=st.tuples(st.integers(1, 70), st.integers(1, 70)),
    unit=st.sampled_from([1e-14, 1, 1e9]),
    fault=st.sampled_from(["none", "flat", "missing", "holes", "picture"]),
)
def test_every_view_shows_any_cutout(view, bands, shape, unit, fault):
    pixels = np.array([galaxy(at, shape) for at in range(len(bands))]) * np.float32(unit)
    if fault == "flat":
        pixels[:] = unit
    elif fault == "picture":
        pixels = (pixels / unit).clip(0, 255).astype(np.float32)
    elif fault != "none" and len(bands) > 1:
        pixels[1, :: 1 + (fault == "holes")] = np.nan
    picture = picture_of(
        Cutout(
            id="", pixels=pixels, bands=tuple(bands), full_scale=255 if fault == "picture" else 0
        ),
        view,
        Stretch(),
    )
    assert picture.levels.shape[:2] == shape
    assert np.isfinite(picture.levels).all() and picture.levels.min() >= 0
