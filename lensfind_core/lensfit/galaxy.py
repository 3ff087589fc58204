"""The light of the lens galaxy: nine Gaussians about one centre, which may twist."""

from dataclasses import dataclass

import numpy as np

from lensfind_core.imaging.centre import brightest_near
from lensfind_core.lensfit.clumps import GAUSSIAN, draw, straight_rays
from lensfind_core.lensfit.observation import Observation
from lensfind_core.lensfit.solver import Field, PixelWindow, Slopes, each_band, solve
from lensfind_core.runtime.arrays import Floats, Pixels

COUNT = 9
OUTWARDS = np.clip(np.linspace(-0.5, 1.5, COUNT), 0, 1)  # from the inner shape to the outer
# How far later fits may move each Gaussian: as a share of its flux, in stretch, and of its size.
LOOSE_FLUX, LOOSE_STRETCH, LOOSE_CENTRE = 0.3, 0.1, 0.03
OWN_SHARE = 0.3  # of that, by which each band may move on its own


@dataclass(frozen=True)
class Galaxy:
    """A fitted galaxy."""

    parameters: Floats  # x, y, and the stretch within and without
    clumps: Floats
    fluxes: Floats  # (band, clump)
    light: Pixels  # (band, pixel), with the sky
    sky: Pixels  # what the sky was off by
    loose: Pixels  # for `Field`

    @property
    def centre(self) -> tuple[float, float]:
        """Its x and y."""
        return float(self.parameters[0]), float(self.parameters[1])

    @property
    def colour(self) -> Floats:
        """The flux of its inner parts in each band."""
        return np.asarray(self.fluxes[:, : COUNT - 2].sum(axis=1))

    def shares_colour(self, fluxes: Floats) -> float:
        """Return 1 for fluxes of its own colour, falling to 0 for others; with one band, 0."""
        cosine = (
            self.colour @ fluxes / (np.linalg.norm(self.colour) * np.linalg.norm(fluxes) + 1e-30)
        )
        return float(max(1 - (1 - cosine) / 0.02, 0)) if len(fluxes) > 1 else 0.0

    def stretch_at(self, radius_pix: float) -> Floats:
        """Return the mean stretch of the light within about a radius."""
        inside = self.fluxes.sum(axis=0) / (1 + np.exp(2 * self.clumps[:, 2]) / radius_pix**2)
        return np.asarray(inside @ self.clumps[:, 3:] / max(inside.sum(), 1e-30))


class _Gaussians:
    def __init__(self, observation: Observation, x: float, y: float) -> None:
        self._sizes = np.linspace(np.log(0.3), np.log(0.27 * max(observation.shape)), COUNT)
        self.mean, self._reach = np.array([x, y, 0, 0, 0, 0]), observation.fwhm_pix / 2
        self.precision = np.diag([1, 1, 4, 4, 4, 4.0])
        self.precision[2:, 2:] += 100 * np.kron([[1, -1], [-1, 1]], np.eye(2))

    def clumps(self, parameters: Floats) -> Floats:
        stretch = np.outer(1 - OUTWARDS, parameters[2:4]) + np.outer(OUTWARDS, parameters[4:])
        return np.column_stack([np.tile(parameters[:2], (COUNT, 1)), self._sizes, stretch])

    def drawn(self, parameters: Floats, window: PixelWindow) -> Pixels:
        return draw(straight_rays(window.x, window.y), self.clumps(parameters), GAUSSIAN)

    def draw(self, parameters: Floats, window: PixelWindow) -> tuple[Pixels, Slopes]:
        drawn = self.drawn(parameters, window)

        def slopes(fluxes: Pixels) -> Pixels:
            outer = fluxes * OUTWARDS.astype(np.float32)
            parts = ((fluxes, 1), (fluxes, 2), (fluxes - outer, 4), (fluxes - outer, 5))
            return np.stack([w @ drawn[:, by] for w, by in (*parts, (outer, 4), (outer, 5))], 1)

        return drawn[:, 0], slopes

    def allowed(self, parameters: Floats) -> Floats:
        reach = np.array([self._reach, self._reach, 2, 2, 2, 2])
        return np.clip(parameters, self.mean - reach, self.mean + reach)


def fit_galaxy(observation: Observation, light: Pixels, before: Galaxy | None = None) -> Galaxy:
    """Fit the galaxy in the middle of ``light`` (band, pixel), giving little weight to all above it."""
    shape, plain = observation.shape, observation.weight_with(observation.roughness * light)
    if before is None:
        summed = light.sum(axis=0).reshape(shape)
        reach = max(1.2 * observation.fwhm_pix, 0.4 / observation.scale_arcsec)
        y, x = brightest_near(summed, observation.fwhm_pix / 3, reach, 3.0)
        model = _Gaussians(observation, x, y)
        parameters, smooth = model.mean, _faintest_around(light, shape, x, y)
    else:
        model = _Gaussians(observation, *before.centre)
        parameters, smooth = before.parameters, before.light
    for steps in (1,) if before else (2, 1, 1):
        excess = observation.significance(light - smooth, plain)
        trust = 1 / np.sqrt(1 + (np.maximum(excess, 0) / 2.5) ** 2)
        field = Field(np.asarray(plain * trust, np.float32).reshape(-1, *shape), observation.blur)
        data = light * field.weight
        found = solve(model, parameters, field.window(), data, steps)
        parameters, fluxes = found.parameters, found.fluxes.astype(np.float32)
        drawn = model.drawn(parameters, field.window())
        smooth = field.window().blurred((fluxes @ drawn[:, 0])[:, None])[:, 0]
        smooth += (sky := field.moved(data - smooth * field.weight))
    clumps = model.clumps(parameters)
    return Galaxy(
        parameters, clumps, found.fluxes, smooth, sky, _loose(drawn, clumps, fluxes, field)
    )


def _faintest_around(light: Pixels, shape: tuple[int, ...], x: float, y: float) -> Pixels:
    """Return the lesser of each pixel and its opposite: a first galaxy, without its neighbours."""
    rows, columns = (
        np.clip(round(2 * middle) - np.arange(size), 0, size - 1)
        for middle, size in zip((y, x), shape, strict=True)
    )
    opposite = light.reshape(-1, *shape)[:, rows][:, :, columns].reshape(light.shape)
    return np.asarray(np.minimum(light, 1.2 * opposite))


def _loose(drawn: Pixels, clumps: Floats, fluxes: Pixels, field: Field) -> Pixels:
    """Return the ways in which the galaxy may give back the light that it took from the arcs."""
    near = np.exp(-0.5 * np.subtract.outer(np.arange(COUNT), np.arange(COUNT)) ** 2) / 2.5
    typical = (fluxes @ near).astype(np.float32)[:, :, None, None]
    shift = LOOSE_CENTRE * (np.exp(clumps[:, 2]) + 2)
    scales = np.column_stack(np.broadcast_arrays(LOOSE_FLUX, shift, shift, *[LOOSE_STRETCH] * 2))
    ways = typical * (scales.astype(np.float32)[..., None] * drawn[:, [0, 1, 2, 4, 5]])
    bands, pixels = len(fluxes), drawn.shape[2]
    shifts = ways[:, :, 1:3].reshape(bands, 3, 3, 2, pixels).sum(axis=2)
    stretches = ways[:, 1:, 3:].reshape(bands, 4, 2, 2, pixels).sum(axis=2)
    parts = [part.reshape(bands, -1, pixels) for part in (ways[:, :, 0], shifts, stretches)]
    shared = field.window().blurred(np.concatenate(parts, axis=1))
    if bands == 1:
        return shared
    # Each band may differ a little from the rest: in its colour gradient, its PSF and its place.
    own = OWN_SHARE * np.concatenate([shared[:, :COUNT], shared[:, COUNT : COUNT + 2]], axis=1)
    return np.concatenate([shared, each_band(own)], axis=1)
