"""What is believed of a lens before it is fitted: from the radius network, or from clicks."""

import math
from dataclasses import dataclass, replace

import numpy as np

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.lensfit.observation import Observation
from lensfind_core.radius.estimates import arc_map, estimate_radii
from lensfind_core.runtime.arrays import Floats, Pixels

CLICKED_ERROR = 0.15  # of the mean distance of clicked images, as an estimate of the radius


@dataclass(frozen=True, kw_only=True, eq=False)
class Guess:
    """Lengths and places are in pixels of the observation's grid."""

    radius_pix: float
    relative_error: float
    confidence: float  # the probability that the radius is right to about 20%, if there is a lens
    arc_probability: Pixels  # (pixel,)
    clicked_pix: Floats  # (image, 2): x and y of images of one source

    @property
    def from_clicks(self) -> bool:
        """Whether a person has overruled the network."""
        return len(self.clicked_pix) > 1

    @property
    def bounds_pix(self) -> tuple[float, float]:
        """The least and the greatest radius that a fit may have."""
        factor = math.exp(np.clip(3 * self.relative_error, 0.22, 0.6))
        return self.radius_pix / factor, self.radius_pix * factor


def network_guess(cutout: Cutout, observation: Observation) -> Guess:
    """Return the network's radius and arc map. ``cutout`` must have a pixel scale."""
    (radius,), (error,), (confidence,) = estimate_radii([cutout])
    return Guess(
        radius_pix=radius / observation.scale_arcsec,
        relative_error=error / radius,
        confidence=confidence,
        arc_probability=observation.resampled(arc_map(cutout)),
        clicked_pix=np.empty((0, 2)),
    )


def with_clicks(guess: Guess, observation: Observation, clicked_pix: Floats) -> Guess:
    """Return a guess in which the clicked images are arcs. Two or more also give the radius."""
    arcs = guess.arc_probability
    for place in clicked_pix:
        arcs = np.maximum(arcs, observation.distances_pix(place) < 1.5 * observation.fwhm_pix)
    guess = replace(guess, arc_probability=arcs, clicked_pix=clicked_pix)
    if not guess.from_clicks:
        return guess
    radius = max(float(np.hypot(*(clicked_pix - observation.centre_pix).T).mean()), 1.0)
    return replace(guess, radius_pix=radius, relative_error=CLICKED_ERROR)
