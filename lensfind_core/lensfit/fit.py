"""A cutout's lens fit: the search, its last polish, and the numbers that follow."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lensfind_core.cutouts.calibration import Calibration, calibration_of
from lensfind_core.cutouts.collection import Cutout
from lensfind_core.errors import UnreadableError
from lensfind_core.lensfit import evidence
from lensfind_core.lensfit.arcs import lens_of
from lensfind_core.lensfit.hints import Hints
from lensfind_core.lensfit.observation import Observation, observe
from lensfind_core.lensfit.search import Candidate, Search
from lensfind_core.lensfit.seeing import Seeing
from lensfind_core.lensing.equation import Lens
from lensfind_core.runtime.arrays import Pixels

MODEL_ERROR = 0.01  # of the radius: no mass is exactly an isothermal ellipsoid
RIVAL_TEMPERATURE = 1.5
POLISHES = 2
NOTHING = "shows nothing beside the galaxy that could be an arc"
# A fit gives no radius outside these.
LEAST_ARC_SNR, MOST_ERROR, LEAST_RADIUS_FWHMS = 8.0, 0.15, 0.5
LEAST_EVIDENCE, LEAST_IF_PLAIN = -1.2, -4.0  # the second where blobs do far worse


@dataclass(frozen=True, eq=False)
class LensFit:
    """The best lens. Lengths are in pixels of the observation's grid, and images are its light."""

    cutout: Cutout
    calibration: Calibration
    hints: Hints
    search: Search
    best: Candidate
    rivals_pix: float  # the spread of the radii of lenses that are nearly as good

    @property
    def observation(self) -> Observation:
        """What was fitted."""
        return self.search.observation

    @property
    def lens(self) -> Lens:
        """The mass."""
        return lens_of(self.best.solution.parameters)

    @cached_property
    def arcs(self) -> Pixels:
        """The lensed source."""
        drawn = self.best.window.blurred(self.best.lensed[None])
        return self.best.window.pasted((self.best.fluxes[:, None].astype(np.float32) @ drawn)[:, 0])

    @cached_property
    def neighbours(self) -> Pixels:
        """The blobs that are no images."""
        blobs = self.search.blobs
        fluxes = self.best.choice.fluxes[:, None, : len(blobs)].astype(np.float32)
        return np.asarray((fluxes @ blobs.light)[:, 0])

    @cached_property
    def galaxy(self) -> Pixels:
        """The galaxy and the sky, with what they give back to the arcs."""
        search = self.search
        rest = search.data - (self.arcs + self.neighbours) * search.field.weight
        return search.galaxy.light + search.field.moved(rest)

    @cached_property
    def residual(self) -> Pixels:
        """The data less the whole model."""
        return self.observation.light - self.galaxy - self.arcs - self.neighbours

    @cached_property
    def arc_snr(self) -> float:
        """The signal-to-noise of the arcs in all bands, under the filter that matches them."""
        return float(np.linalg.norm(self.arcs * self.observation.weight))

    @cached_property
    def arc_left_snr(self) -> float:
        """The highest peak of the residual from half to twice the Einstein radius, in sigmas."""
        whole, (x, y) = self.search.field.window(), self.lens.centre_arcsec
        radii = np.hypot(whole.x - x, whole.y - y) / self.best.radius_pix
        weight = self.observation.weight_with(self.observation.roughness * self.galaxy)
        peaks = self.observation.significance(self.residual, weight)
        return float(peaks[(radii > 0.5) & (radii < 2)].max(initial=0))

    @cached_property
    def signs(self) -> evidence.Signs:
        """What speaks for a lens, and what against."""
        return evidence.signs_of(self.search, self.best, self.arcs, self.neighbours, self.residual)

    @cached_property
    def error_pix(self) -> float:
        """The error of the Einstein radius: of the fit, of its rivals and of the model's form."""
        variance = abs(np.linalg.inv(self.best.solution.curvature)[0, 0]) * self.signs.misfit
        # A lens is often the wrong one if it strains its priors, or leaves the brighter light about it.
        strained = min(0.002 * max(self.best.solution.prior - 20, 0), 0.08)
        form = math.hypot(MODEL_ERROR, strained, 0.2 * self.signs.unclaimed**4)
        return math.hypot(math.sqrt(variance), self.rivals_pix, form * self.best.radius_pix)

    @cached_property
    def magnification(self) -> float:
        """The flux of the arcs over that of the source."""
        return float(
            np.average(self.best.lensed.sum(axis=1), weights=self.best.fluxes.sum(axis=0) + 1e-30)
        )

    @cached_property
    def problem(self) -> str:
        """Why the data do not support a radius, if they do not."""
        radius = self.best.radius_pix
        if self.arc_snr < LEAST_ARC_SNR:
            return "has no arcs that are bright enough for a lens model"
        if radius < LEAST_RADIUS_FWHMS * self.observation.fwhm_pix:
            return "has arcs too close to the galaxy to be told from it"
        plain = self.signs.over_blobs > 4.3 and self.signs.unclaimed < 0.3
        if (
            self.signs.evidence < (LEAST_IF_PLAIN if plain else LEAST_EVIDENCE)
            and len(self.hints.images) < 2
        ):
            return "is explained better without a lens"
        if not self.error_pix < MOST_ERROR * radius:
            return "fits no one lens clearly better than others"
        return ""


def fit_lens(cutout: Cutout, seeing: Seeing, hints: Hints | None = None) -> LensFit:
    """Fit a singular isothermal ellipsoid with shear to the galaxy in the middle of a cutout.

    Parameters
    ----------
    cutout : Cutout
        NaNs are left out. Its collection supplies the PSF and the noise map, if it has them.
    seeing : Seeing
        For bands that have no PSF.
    hints : Hints

    Returns
    -------
    LensFit
        See its ``problem`` before its radius. If there is nothing to fit, `UnreadableError` says why.
    """
    hints, calibration = hints or Hints(), calibration_of(cutout)
    observation = observe(cutout, calibration, seeing, hints)
    images = observation.to_grid(np.reshape(hints.images, (-1, 2)))
    try:
        with np.errstate(all="ignore"):
            search = Search.of(observation, images)
            if not (candidates := search.candidates()):
                raise UnreadableError(NOTHING)
            best = candidates[0]
            for _ in range(POLISHES):  # the galaxy again without the arcs, and the arcs again
                search = search.without(best)
                best = search.fitted(best.solution.parameters, best.choice.fluxes, 8, 0.2)
    except np.linalg.LinAlgError:
        raise UnreadableError("has pixels that no lens model converges on") from None
    return LensFit(cutout, calibration, hints, search, best, _spread(candidates))


def _spread(candidates: list[Candidate]) -> float:
    """Return half the distance from the best radius within which nearly all the odds lie."""
    costs, radii = np.array([(one.cost, one.radius_pix) for one in candidates]).T
    odds = np.exp((costs[0] - costs) / (2 * RIVAL_TEMPERATURE))
    return (
        float(np.quantile(np.abs(radii - radii[0]), 0.85, weights=odds, method="inverted_cdf")) / 2
    )
