"""The light of a galaxy, as a multi-Gaussian expansion (Emsellem et al. 1994) with free fluxes.

The bulge is nine Gaussians whose shape changes from the inside outwards, so that it may twist. A
disc, where the data need one, is four more with a shape of their own. Boxiness and other small
departures are linear templates.
Nothing here knows of lenses, so any view that subtracts a galaxy can use `fit_galaxy`.
"""

from dataclasses import dataclass

import numpy as np

from lensfind_core.lensfit.clumps import GAUSSIAN, draw, straight_rays
from lensfind_core.lensfit.likelihood import Likelihood, Region, each_band
from lensfind_core.lensfit.observation import Observation
from lensfind_core.lensfit.solver import Jacobian, solve, summed
from lensfind_core.runtime.arrays import Floats, Pixels

BULGE_COUNT, DISC_OF_BULGE = 9, [3, 4, 5, 6]  # the disc's Gaussians have the sizes of these
# The parameters: x and y, and two of stretch each for the inner bulge, the outer bulge and any disc.
CENTRE, INNER, BULGE_PARAMETERS = slice(0, 2), slice(2, 4), 6
_OUTWARDS = np.clip(np.linspace(-0.5, 1.5, BULGE_COUNT), 0, 1)
# The share of each of the three stretches in each Gaussian.
_SHAPES = np.vstack([np.outer(_OUTWARDS, [-1, 1, 0]) + np.eye(3)[0], [np.eye(3)[2]] * 4])
DISC_PENALTY = 100.0  # in chi squared; a disc that gains less would only take light from arcs
OUTLIER_SIGMAS = 2.5  # the scale of the Cauchy weights for light above the model
ON_ARC_SIGMAS = 1.0  # the same where the arc probability is 1
# The widths of the priors on the templates.
FLUX_PRIOR, STRETCH_PRIOR, BOXINESS_PRIOR = 0.3, 0.1, 0.02
OFFSET_PRIOR = 0.03  # of a Gaussian's size
ONE_BAND_PRIOR = 0.3  # times those, for a change in one band alone


@dataclass(frozen=True)
class Galaxy:
    """A fitted galaxy. Lengths are in pixels of the observation's grid."""

    parameters: Floats
    clumps: Floats
    fluxes: Floats  # (band, clump)
    light: Pixels  # (band, pixel), with the sky
    sky: Pixels  # (band, pixel)
    templates: Pixels  # (band, template, pixel): how the light may change, for a `Likelihood`

    @property
    def centre_pix(self) -> tuple[float, float]:
        """Its x and y."""
        return float(self.parameters[0]), float(self.parameters[1])

    def fluxes_within(self, radius_pix: float) -> Floats:
        """Return the fluxes (band, clump) inside a radius."""
        variances = np.exp(2 * self.clumps[:, 2])
        return np.asarray(-self.fluxes * np.expm1(-(radius_pix**2) / (2 * variances)))

    def stretch_within(self, radius_pix: float) -> Floats:
        """Return the mean stretch of the light inside a radius."""
        inside = self.fluxes_within(radius_pix).sum(axis=0)
        return np.asarray(inside @ self.clumps[:, 3:] / max(inside.sum(), 1e-30))


class _BulgeAndDisc:
    def __init__(self, observation: Observation, *, disc: bool) -> None:
        sizes = np.linspace(np.log(0.3), np.log(0.27 * max(observation.shape)), BULGE_COUNT)
        self._log_sizes = np.concatenate([sizes, sizes[DISC_OF_BULGE]]) if disc else sizes
        self._shapes = _SHAPES[: len(self._log_sizes), : 2 + disc].astype(np.float32)
        used = slice(BULGE_PARAMETERS + 2 * disc)
        self.prior_mean = np.concatenate([observation.centre_pix, np.zeros(6)])[used]
        self.prior_precision = np.diag([1.0, 1, 4, 4, 4, 4, 1, 1][used])
        self.prior_precision[2:6, 2:6] += 100 * np.kron([[1, -1], [-1, 1]], np.eye(2))  # the twist
        self._reach = np.array([*[observation.fwhm_pix] * 2, 2, 2, 2, 2, 4, 4])[used]

    def clumps(self, parameters: Floats) -> Floats:
        centres = np.tile(parameters[CENTRE], (len(self._shapes), 1))
        stretches = self._shapes @ parameters[2:].reshape(-1, 2)
        return np.column_stack([centres, self._log_sizes, stretches])

    def with_derivatives(self, parameters: Floats, region: Region) -> Pixels:
        return draw(straight_rays(region.x, region.y), self.clumps(parameters), GAUSSIAN)

    def draw(self, parameters: Floats, region: Region) -> tuple[Pixels, Jacobian]:
        drawn = self.with_derivatives(parameters, region)

        def jacobian(fluxes: Pixels) -> Pixels:
            by_centre = [fluxes @ drawn[:, by] for by in (1, 2)]
            by_stretch = [
                (fluxes * share) @ drawn[:, by] for share in self._shapes.T for by in (4, 5)
            ]
            return np.stack(by_centre + by_stretch, axis=1)

        return drawn[:, 0], jacobian

    def bounded(self, parameters: Floats) -> Floats:
        return np.clip(parameters, self.prior_mean - self._reach, self.prior_mean + self._reach)


def fit_galaxy(
    observation: Observation,
    light: Pixels,
    arc_probability: Pixels | float = 0.0,
    start: Galaxy | None = None,
) -> Galaxy:
    """Fit the galaxy by iteratively reweighted least squares, with little weight on light above it.

    Parameters
    ----------
    observation : Observation
    light : ndarray, shape (band, pixel)
        The observation's, less any arcs and neighbours that are known.
    arc_probability : ndarray, shape (pixel,)
        Where it is high, even faint light above the model loses its weight. It adds no light.
    start : Galaxy
        An earlier fit, which then takes one more step.
    """
    weight = observation.weight_with(observation.roughness * light)
    model = _BulgeAndDisc(observation, disc=bool(start and len(start.clumps) > BULGE_COUNT))
    parameters = start.parameters if start else model.prior_mean
    smooth = start.light if start else _lesser_of_opposites(observation, light)
    outlier_sigmas = OUTLIER_SIGMAS + (ON_ARC_SIGMAS - OUTLIER_SIGMAS) * arc_probability
    for try_disc, steps in [(False, 1)] if start else [(False, 2), (False, 1), (True, 1)]:
        excess = np.maximum(observation.significance(light - smooth, weight), 0)
        robust = np.asarray(weight / np.sqrt(1 + (excess / outlier_sigmas) ** 2), np.float32)
        likelihood = Likelihood(robust.reshape(-1, *observation.shape), observation.blur)
        region, data = likelihood.region(), light * robust
        solution = solve(model, parameters, region, data, steps)
        if try_disc:
            richer = _BulgeAndDisc(observation, disc=True)
            flatter = np.concatenate([parameters, 2.5 * parameters[INNER]])
            with_disc = solve(richer, flatter, region, data, 3, DISC_PENALTY / 10)
            if with_disc.delta_chi2 > solution.delta_chi2 + DISC_PENALTY:
                model, solution = richer, with_disc
        parameters, fluxes = solution.parameters, solution.fluxes
        drawn = model.with_derivatives(parameters, region)
        smooth = region.blurred(summed(fluxes, drawn[None, :, 0])[:, None])[:, 0]
        smooth += (sky := likelihood.nuisance_light(data - smooth * robust))
    clumps = model.clumps(parameters)
    templates = _templates(drawn, clumps, fluxes, region)
    return Galaxy(parameters, clumps, fluxes, smooth, sky, templates)


def _lesser_of_opposites(observation: Observation, light: Pixels) -> Pixels:
    """Return a first galaxy, without its neighbours: no pixel is much above the one opposite."""
    return np.asarray(np.minimum(light, 1.2 * observation.opposite(light, observation.centre_pix)))


def _templates(drawn: Pixels, clumps: Floats, fluxes: Floats, region: Region) -> Pixels:
    """Return one-sigma changes of the light: of each flux, and of place and shape in radial zones."""
    by_size = fluxes[:, :BULGE_COUNT].copy()
    if len(clumps) > BULGE_COUNT:
        by_size[:, DISC_OF_BULGE] += fluxes[:, BULGE_COUNT:]
    order, bands, pixels = np.arange(BULGE_COUNT), len(fluxes), drawn.shape[2]
    typical = by_size @ np.exp(-0.5 * np.subtract.outer(order, order) ** 2) / 2.5
    bulge, sizes = drawn[:BULGE_COUNT], np.exp(clumps[:BULGE_COUNT, 2])

    def in_zones(images: Pixels, prior: Floats | float, zones: Floats) -> Pixels:
        amplitudes = (typical * prior)[:, None] * zones
        return np.asarray(amplitudes.astype(np.float32) @ images)

    thirds, pairs = order // 3 == np.c_[:3], (order + 1) // 2 == np.c_[1:5]
    # Boxy and discy isophotes are the fourth harmonic, which vanishes at the centre.
    offsets = region.x - np.float32(clumps[0, 0]) + 1j * (region.y - np.float32(clumps[0, 1]))
    squared = np.abs(offsets) ** 2 + 1e-3
    fourth = (
        bulge[:, 0] * (squared / 2) / np.float32(sizes[:, None] ** 2) * (offsets**2 / squared) ** 2
    )
    parts = [
        in_zones(bulge[:, 0], FLUX_PRIOR, np.eye(BULGE_COUNT)),
        *(in_zones(bulge[:, by], OFFSET_PRIOR * (sizes + 2), thirds) for by in (1, 2)),
        *(in_zones(bulge[:, by], STRETCH_PRIOR, pairs) for by in (4, 5)),
        *(in_zones(part, BOXINESS_PRIOR, pairs[1:]) for part in (fourth.real, fourth.imag)),
    ]
    shared = region.blurred(np.concatenate(parts, axis=1).reshape(bands, -1, pixels))
    if bands == 1:
        return shared
    # Bands differ a little in the profile, by colour gradients and PSF errors, and in the centre.
    own = shared[:, [*order, BULGE_COUNT, BULGE_COUNT + len(thirds)]]
    return np.concatenate([shared, each_band(ONE_BAND_PRIOR * own)], axis=1)
