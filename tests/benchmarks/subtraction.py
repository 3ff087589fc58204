"""Galaxy subtraction on lenses hidden in their galaxy's light, beside two other ways to do it."""

import time
import warnings
from dataclasses import replace

import numpy as np
from scipy import ndimage
from threadpoolctl import threadpool_limits

from lensfind_core.display.residuals import LINEAR_ERROR
from lensfind_core.imaging.centre import find_centre
from lensfind_core.imaging.galaxy import galaxy_model
from lensfind_core.imaging.misfit import credible
from lensfind_core.imaging.smoothing import smooth
from lensfind_core.mocks.scene import Scene
from lensfind_core.mocks.survey import survey_named

SEEING = 0.68
KIDS = survey_named("kids")
SURVEY = replace(KIDS, bands=KIDS.bands[2:3], seeing_scatter=0)  # the r band alone
Y, X = np.indices((101, 101)) - 50
NEAR = np.hypot(Y, X) < 15
SMOOTHED_NOISE = 0.28


def ours(image):
    model = galaxy_model(image[None], np.float32([SMOOTHED_NOISE]))
    return credible(image - model, model, np.ones(image.shape, bool), LINEAR_ERROR)[0]


def half_turn(image):
    y, x = find_centre(np.ascontiguousarray(image), 1.3, 5.0)
    return image - ndimage.map_coordinates(image, [2 * y - 50 - Y, 2 * x - 50 - X], mode="nearest")


def isophotes(image):
    from photutils.isophote import Ellipse, EllipseGeometry, build_ellipse_model

    y, x = find_centre(np.ascontiguousarray(image), 1.3, 5.0)
    with warnings.catch_warnings(action="ignore"):
        for angle in (0.5, 1.5, 2.5):
            found = Ellipse(image, EllipseGeometry(x, y, 5, 0.15, angle)).fit_image(
                maxsma=30, sclip=3, nclip=2
            )
            if len(found) > 4:
                return image - build_ellipse_model(image.shape, found)
    return np.full_like(image, np.nan)


def cases(count, seed, seeings):
    """Yield a plain galaxy and its arcs, smoothed and in noise units, where the arcs are partial."""
    survey = replace(SURVEY, einstein_radius_arcsec=SEEING * seeings * np.array([0.89, 1, 1.12]))
    for index in range(count):
        scene = Scene(survey, seed, index, 1)
        pixels, arcs = (
            smooth(part / np.float32(SURVEY.noise[0]), 1.0)[0] for part in scene.render()
        )
        turn = np.linspace(0, 2 * np.pi, 64, endpoint=False)
        radius = scene.einstein_radius_arcsec / 0.2
        ring = ndimage.map_coordinates(
            arcs, [50 + radius * np.sin(turn), 50 + radius * np.cos(turn)]
        )
        if (ring > ring.max() / 2).mean() <= 0.5:  # above half its peak on at most half the ring
            yield pixels - arcs, arcs


def measure(subtract, some):
    """Return the median share of arc light kept, the residual in noise, and seconds an image.

    The share is what the arcs add to the residual, projected on the arcs themselves.
    """
    kept, left, start = [], [], time.perf_counter()
    for plain, arcs in some:
        without = subtract(plain)
        kept.append(np.sum((subtract(plain + arcs) - without) * arcs) / np.sum(arcs**2))
        left.append(np.sqrt(np.mean(without[NEAR] ** 2)) / SMOOTHED_NOISE)
    return np.nanmedian(kept), np.nanmedian(left), (time.perf_counter() - start) / len(some) / 2


@threadpool_limits.wrap(1)  # as in the window
def run(_folder):
    methods = {
        "lensfind": (ours, None),
        "180 degrees": (half_turn, None),
        "photutils.isophote": (isophotes, 20),
    }
    for seeings in (1.0, 1.5, 2.5):
        some = list(cases(400, 2017, seeings))
        ours(some[0][0])
        print(f"  Einstein radius near {seeings} x seeing")
        for name, (subtract, count) in methods.items():
            kept, left, each = measure(subtract, some[:count])
            figures = f"{kept:4.0%} kept, residual {left:.2f} x noise, {1e3 * each:7.2f} ms"
            print(f"    {name:20}{figures}; {len(some[:count])} lenses")
