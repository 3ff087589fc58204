"""The radius network on real lenses, on mocks and on ordinary galaxies. It needs LENSFIND_SAMPLES."""

import os
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from lensfind_core.mocks.collection import MockCutouts
from lensfind_core.mocks.survey import survey_named
from lensfind_core.mocks.varied import VariedMocks
from lensfind_core.radius.estimates import estimate_radii
from tests.benchmarks.models import recipe_module

SURE, MOCKS = 0.8, 400


def hubble_lenses(samples):
    """Return the lenses that have a published radius, and those radii."""
    data, parts = recipe_module("samples").Samples(samples), ("train", "study", "test")
    radii = [float(row["einstein_radius_arcsec"]) for row in data.rows("hubble-lens", *parts)]
    return data.cutouts("hubble-lens", *parts), np.array(radii)


def mock_lenses(mocks):
    """Return mocks as lenses with their pixel scale stated, and their radii."""
    mocks.lens_fraction = 1
    scenes = [mocks.scene(name) for name in mocks]
    cutouts = [
        replace(mocks[name], pixel_scale_arcsec=scene.survey.pixel_scale_arcsec)
        for name, scene in zip(mocks, scenes, strict=True)
    ]
    return cutouts, np.array([scene.einstein_radius_arcsec for scene in scenes])


def accuracy(title, cutouts, truth):
    began = time.process_time()
    radii, errors, shares = estimate_radii(cutouts)
    each_ms = 1e3 * (time.process_time() - began) / len(cutouts)
    off, sure = abs(radii / truth - 1), shares > SURE
    print(
        f"  {title}, {len(off)}: within 5% {np.mean(off < 0.05):.0%}, within 10% {np.mean(off < 0.1):.0%}, "
        f"median {np.median(off):.1%}; within twice the error {np.mean(abs(radii - truth) < 2 * errors):.0%}, "
        f"median error {np.median(errors / radii):.1%}; sure {sure.mean():.0%}, "
        f"of which over 15% off {np.mean(off[sure] > 0.15):.0%}; {each_ms:.1f} ms of CPU each"
    )


def run(folder):
    samples = Path(os.environ["LENSFIND_SAMPLES"])
    lenses, published = hubble_lenses(samples)
    estimate_radii(lenses[:1])  # compiles, and loads the network
    accuracy("Hubble lenses", lenses, published)
    rng = np.random.default_rng(0)
    euclid = [recipe_module("space_sky").as_euclid(lens, rng) for lens in lenses]
    accuracy("the same, as Euclid sees them", euclid, published)
    for name in ("euclid", "kids"):
        accuracy(f"{name} mocks", *mock_lenses(MockCutouts(survey_named(name), MOCKS, 5)))
    accuracy("mock pictures", *mock_lenses(VariedMocks("pictures", MOCKS, 5)))
    data = recipe_module("samples").Samples(samples)
    for name in ("lens", "red", "bright", "webb-galaxy", "hubble-galaxy"):
        shares = estimate_radii(data.cutouts(name, "test")).peak_share
        print(f"  test part of {name}, {len(shares)}: sure {np.mean(shares > SURE):.0%}")
    pictures = data.cutouts("lens", "test")
    stated = [replace(picture, pixel_scale_arcsec=0.262) for picture in pictures]
    linear = recipe_module("samples").for_family(pictures, "ground")
    ratios = estimate_radii(stated).radius_arcsec / estimate_radii(linear).radius_arcsec
    print(
        f"  Legacy lenses, as pictures and linear: {np.mean(abs(ratios - 1) < 0.1):.0%} agree to 10%"
    )
