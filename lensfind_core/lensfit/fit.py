"""A cutout's lens fit, and the numbers that follow from it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.cutouts.estimation import scale_or_usual
from lensfind_core.errors import UnreadableError
from lensfind_core.lensfit.evidence import Evidence, evidence_of
from lensfind_core.lensfit.guess import network_guess, with_clicks
from lensfind_core.lensfit.hints import Hints
from lensfind_core.lensfit.lens_model import RADIUS, lens_of
from lensfind_core.lensfit.observation import Observation, observe
from lensfind_core.lensfit.search import Candidate, Search
from lensfind_core.lensfit.solver import summed
from lensfind_core.lensfit.stating import Diagnostics, Radius, stated_radius
from lensfind_core.lensing.equation import Lens
from lensfind_core.runtime.arrays import Pixels

REFINEMENTS = 2
RING_HALF_WIDTH = 0.3  # in Einstein radii
NOTHING = "shows nothing beside the galaxy that could be an arc"
REJECTED = "has a fit that was rejected by eye"


@dataclass(frozen=True, eq=False)
class LensFit:
    """The best lens. Lengths are in pixels of the observation's grid, and images are its light."""

    cutout: Cutout
    hints: Hints
    search: Search
    best: Candidate
    other_maxima_pix: float  # their spread in radius, weighted by their probability

    @property
    def observation(self) -> Observation:
        """What was fitted."""
        return self.search.observation

    @property
    def lens(self) -> Lens:
        """The main mass."""
        return lens_of(self.best.solution.parameters)

    @property
    def arcs(self) -> Pixels:
        """The lensed source."""
        return self.best.arcs

    @cached_property
    def neighbours(self) -> Pixels:
        """The blobs that are no images."""
        return summed(self.best.selection.blob_fluxes, self.search.blobs.light)

    @cached_property
    def galaxy(self) -> Pixels:
        """The galaxy and the sky, with the best fit of their nuisance templates."""
        search = self.search
        rest = search.data - (self.arcs + self.neighbours) * search.weight
        return search.galaxy.light + search.likelihood.nuisance_light(rest)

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
        radii = self.observation.distances_pix(self.lens.centre_arcsec) / self.best.radius_pix
        weight = self.observation.weight_with(self.observation.roughness * self.galaxy)
        peaks = self.observation.significance(self.residual, weight)
        return float(peaks[(radii > 0.5) & (radii < 2)].max(initial=0))

    @cached_property
    def magnification(self) -> float:
        """The flux of the arcs over that of the source."""
        fluxes = self.best.selection.source_fluxes.sum(axis=0) + 1e-30
        return float(np.average(self.best.lensed.sum(axis=1), weights=fluxes))

    @cached_property
    def evidence(self) -> Evidence:
        """What speaks for a lens."""
        return evidence_of(self.search, self.best, self.galaxy, self.neighbours)

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """What `stated_radius` goes by."""
        guess, radius = self.search.guess, self.best.radius_pix
        return Diagnostics(
            fitted=Radius(
                radius, self._error_pix() / radius, "clicks" if guess.from_clicks else "fit"
            ),
            guessed=Radius(guess.radius_pix, guess.relative_error, "network"),
            confidence=guess.confidence,
            plausible=self.best.plausible,
            evidence=self.evidence.total,
            arc_snr=self.arc_snr,
            fwhm_pix=self.observation.fwhm_pix,
            blank_share=self._blank_share(),
        )

    @property
    def radius(self) -> Radius | None:
        """The Einstein radius, if one can be stated."""
        return None if isinstance(self._stated, str) else self._stated

    @property
    def problem(self) -> str:
        """Why none can be stated; or the empty string."""
        return self._stated if isinstance(self._stated, str) else ""

    @property
    def model_is_trusted(self) -> bool:
        """Whether the stated radius is that of this model, and not the network's alone."""
        return self.radius is not None and self.radius.origin != "network"

    @cached_property
    def _stated(self) -> Radius | str:
        return REJECTED if self.hints.rejected else stated_radius(self.diagnostics)

    def _error_pix(self) -> float:
        """Return the error from the covariance, scaled by the reduced chi squared under the arcs."""
        arcs = np.linalg.norm(self.arcs * self.search.weight, axis=0)
        squares = (self.residual * self.search.weight)[:, arcs >= 0.1 * arcs.max()] ** 2
        variance = abs(np.linalg.pinv(self.best.solution.precision)[RADIUS, RADIUS])
        return math.hypot(math.sqrt(variance * max(squares.mean(), 1)), self.other_maxima_pix)

    def _blank_share(self) -> float:
        """Return the share of the ring, or of the arcs' light if that is more, that has no data."""
        blank, arcs = ~self.observation.weight.any(axis=0), self.arcs.sum(axis=0)
        radii = self.observation.distances_pix(self.lens.centre_arcsec) / self.best.radius_pix
        ring = np.abs(radii - 1) < RING_HALF_WIDTH
        area = max(4 * math.pi * RING_HALF_WIDTH * self.best.radius_pix**2, 1)  # also off the grid
        return float(max(1 - (ring & ~blank).sum() / area, arcs @ blank / (arcs.sum() + 1e-30)))


def fit_lens(cutout: Cutout, stretch_strength: float, hints: Hints | None = None) -> LensFit:
    """Fit a singular isothermal ellipsoid with shear to the galaxy near the middle of a cutout.

    Parameters
    ----------
    cutout : Cutout
        With its PSF and its noise. NaN pixels are left out.
    stretch_strength : float
        Of a picture; see `imaging.stretches`.
    hints : Hints

    Returns
    -------
    LensFit
        It has a ``radius`` or a ``problem``. If there is nothing to fit, `UnreadableError` says why.
    """
    hints = hints or Hints()
    observation = observe(cutout, stretch_strength, hints)
    guess = network_guess(replace(cutout, pixel_scale_arcsec=scale_or_usual(cutout)), observation)
    guess = with_clicks(guess, observation, observation.to_grid(np.reshape(hints.images, (-1, 2))))
    try:
        with np.errstate(all="ignore"):
            search = Search.of(observation, guess)
            if not (candidates := search.candidates()):
                raise UnreadableError(NOTHING)
            best = candidates[0]
            for _ in range(REFINEMENTS):
                search, best = search.refined(best)
    except np.linalg.LinAlgError:
        raise UnreadableError("has pixels that no lens model converges on") from None
    return LensFit(cutout, hints, search, best, _spread_pix(candidates))


def _spread_pix(candidates: list[Candidate]) -> float:
    """Return the root mean square distance in radius of the maxima from the first."""
    costs, radii = np.array([(one.cost, one.radius_pix) for one in candidates]).T
    return math.sqrt(np.average((radii - radii[0]) ** 2, weights=np.exp((costs[0] - costs) / 2)))
