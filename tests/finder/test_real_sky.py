"""The shipped finders on the real sky, and on what is no galaxy at all."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import lensfind_core as lf
from lensfind_core.finder.shipped import shipped_path
from tests.benchmarks import real_sky


@pytest.mark.parametrize("family", ["pictures", "ground"])
def test_real_lenses_are_found_even_off_centre(samples, family):
    pictures, kinds = real_sky.legacy(samples, "study")
    cutouts, is_lens = [pictures[name] for name in pictures], kinds == "lens"
    cutouts = [*map(real_sky.linear, cutouts)] if family == "ground" else cutouts
    finder = lf.load_finder(shipped_path(family))
    usual, moved = (
        roc_auc_score(is_lens, real_sky.scores_of(finder, some))
        for some in (cutouts, real_sky.off_centre(cutouts, 0.262))
    )
    assert usual > 0.97 and moved > usual - 0.015


def test_only_the_objects_that_were_used_are_marked(samples):
    used, kept_back = (real_sky.legacy(samples, part)[0][:20] for part in ("train", "test"))
    assert lf.score(used)["trained_on"].all() and "trained_on" not in lf.score(kept_back).colnames


@pytest.mark.parametrize("pictures", [False, True])
def test_what_is_unlike_any_galaxy_scores_low(pictures):
    rng, (y, x) = np.random.default_rng(0), np.indices((101, 101))
    patterns = [0 * x, x * y / 1e4, (x // 9 + y // 9) % 2, np.sin(x * y / 90), abs(x - y) < 2]
    pixels = 30 + 100 * np.abs(patterns)[:, None] + rng.normal(0, 4, (5, 3, 101, 101))
    described = {} if pictures else {"bands": "g,r,i", "pixel_scale_arcsec": 0.2}
    cutouts = lf.open_cutouts(pixels.astype(np.uint8 if pictures else np.float32), **described)
    scores = lf.score(cutouts)["score"]
    assert np.median(scores) < 0.05 and scores.max() < 0.2
