"""The search for the most probable lens near a guess."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lensfind_core.lensfit import starts
from lensfind_core.lensfit.blobs import Blobs, BlobSelection, find_blobs, occam_penalty
from lensfind_core.lensfit.galaxy import Galaxy, fit_galaxy
from lensfind_core.lensfit.guess import Guess
from lensfind_core.lensfit.lens_model import (
    PLAUSIBLE_PRIOR_CHI2,
    RADIUS,
    USUAL_CLUMP_SIZE,
    Companion,
    LensModel,
    lens_of,
    source_of,
)
from lensfind_core.lensfit.likelihood import Likelihood, Region
from lensfind_core.lensfit.observation import Observation
from lensfind_core.lensfit.solver import Solution, solve, summed
from lensfind_core.runtime.arrays import Flags, Floats, Pixels

STARTING_IMAGES, FINALISTS = 3, 2
FINALIST_CLUMPS, MOST_CLUMPS = 3, 6
CLUMP_PENALTY = 14.0  # in chi squared, for each clump of the source after the first
# The model's own error in a pixel, as a share of the light of arcs and of clear neighbours.
ARC_ERROR, NEIGHBOUR_ERROR = 0.06, 0.3
NEIGHBOUR_PROBABILITY = 0.1  # a blob with a lower arc probability is a clear neighbour
# A companion lies between these many Einstein radii, and has at least this share of the galaxy's flux.
COMPANION_DISTANCES, COMPANION_FLUX_RATIO = (1.3, 3.5), 0.08


@dataclass(frozen=True)
class Candidate:
    """A lens, and the neighbours beside it."""

    model: LensModel
    solution: Solution
    region: Region
    selection: BlobSelection

    @property
    def radius_pix(self) -> float:
        """The Einstein radius."""
        return float(self.solution.parameters[RADIUS])

    @property
    def source(self) -> Floats:
        """The source's clumps (clump, 5)."""
        return source_of(self.solution.parameters)

    @property
    def plausible(self) -> bool:
        """Whether the mass and the source are well within their priors."""
        return self.solution.prior_chi2 < PLAUSIBLE_PRIOR_CHI2

    @property
    def cost(self) -> float:
        """Minus twice the logarithm of the posterior, with Occam factors, against the galaxy alone."""
        source = occam_penalty(math.sqrt(max(self.solution.delta_chi2, 0)))
        source = source + CLUMP_PENALTY * (len(self.source) - 1)
        return self.selection.cost + self.solution.prior_chi2 + float(source)

    @cached_property
    def lensed(self) -> Pixels:
        """Each clump with unit flux, before the PSF: (clump, pixel of the region)."""
        return self.model.draw(self.solution.parameters, self.region)[0]

    @cached_property
    def arcs(self) -> Pixels:
        """The light of the lensed source, (band, pixel)."""
        blurred = self.region.blurred(self.lensed[None])
        return self.region.pasted(summed(self.selection.source_fluxes, blurred))


@dataclass(frozen=True, eq=False)
class Search:
    """An observation with its galaxy and its blobs, in which lenses are tried."""

    observation: Observation
    guess: Guess
    galaxy: Galaxy
    weight: Pixels  # (band, pixel): one over the noise, with the model's own error
    blob_clumps: Floats | None = None  # by default they are found
    companion: Companion | None = None

    @classmethod
    def of(cls, observation: Observation, guess: Guess) -> Self:
        """Fit the galaxy and the blobs."""
        galaxy = fit_galaxy(observation, observation.light, guess.arc_probability)
        excess = np.maximum(observation.smoothed(observation.light - galaxy.light), 0)
        error = np.hypot(observation.roughness * galaxy.light, ARC_ERROR * excess)
        search = cls(observation, guess, galaxy, observation.weight_with(error))
        blobs = search.blobs
        if not (clear := blobs.arc_probability < NEIGHBOUR_PROBABILITY).any():
            return search
        error = np.hypot(error, NEIGHBOUR_ERROR * summed(blobs.fluxes * clear, blobs.light))
        return replace(search, weight=observation.weight_with(error), blob_clumps=blobs.clumps)

    @cached_property
    def likelihood(self) -> Likelihood:
        """Marginalised over the sky and over small changes of the galaxy."""
        weight = self.weight.reshape(-1, *self.observation.shape)
        return Likelihood(weight, self.observation.blur, self.galaxy.templates)

    @cached_property
    def data(self) -> Pixels:
        """The weighted light, less the galaxy."""
        return np.asarray((self.observation.light - self.galaxy.light) * self.weight)

    @cached_property
    def blobs(self) -> Blobs:
        """All that is not the galaxy."""
        clumps = self.blob_clumps
        if clumps is None:
            clumps = find_blobs(self.observation, self.likelihood, self.data)
        return Blobs(clumps, self.likelihood, self.data, self.guess.arc_probability)

    def without_lens(self) -> BlobSelection:
        """Return the best model of unlensed blobs alone."""
        region, every = self.likelihood.region(*self.galaxy.centre_pix, 1), self.blobs.snr >= 0
        return self.blobs.select(0 * region.weight, region, every, every)

    def candidates(self) -> list[Candidate]:
        """Return the distinct maxima of the posterior that the starts lead to, the best first."""
        distinct: list[Candidate] = []
        for one in sorted(map(self._from_start, self._starts()), key=_cost):
            if not any(_alike(one.solution.parameters, o.solution.parameters) for o in distinct):
                distinct.append(one)
        grown = sorted(
            (self._grown(one, FINALIST_CLUMPS) for one in distinct[:FINALISTS]), key=_cost
        )
        grown[:1] = [self._grown(one, MOST_CLUMPS) for one in grown[:1]]
        return sorted(grown + distinct[FINALISTS:], key=_cost)

    def refined(self, best: Candidate) -> tuple[Self, Candidate]:
        """Fit the galaxy again without the arcs and the neighbours, and then the lens again."""
        others = best.arcs + summed(best.selection.blob_fluxes, self.blobs.light)
        search = replace(
            self,
            galaxy=fit_galaxy(self.observation, self.observation.light - others, start=self.galaxy),
            blob_clumps=self.blobs.clumps,
            companion=self.companion or self._companion(best),
        )
        return search, search._fitted(best.solution.parameters, best.selection.blob_fluxes, 0.2)

    def _fitted(self, start: Floats, blob_fluxes: Floats, tolerance: float = 1.0) -> Candidate:
        """Fit a lens to the data less the blobs at some fluxes, and then choose the neighbours anew."""
        source, fwhm = source_of(start), self.observation.fwhm_pix
        extent = np.hypot(source[:, 0], source[:, 1]) + 2.5 * np.exp(source[:, 2])
        reach = 1.15 * start[RADIUS] + extent.max() + 1.2 * fwhm
        region = self.likelihood.region(*self.galaxy.centre_pix, reach)
        model = LensModel(self.galaxy, self.guess, self.companion, len(source))
        solution = solve(model, start, region, self.blobs.subtracted(blob_fluxes), 8, tolerance)
        subtracted = np.asarray(blob_fluxes.any(axis=0))
        selection = self.blobs.select(solution.images, region, ~self._clicked, subtracted)
        return Candidate(model, solution, region, selection)

    @cached_property
    def _clicked(self) -> Flags:
        apart = np.linalg.norm(self.blobs.clumps[:, None, :2] - self.guess.clicked_pix, axis=2)
        return np.asarray((apart < self.observation.fwhm_pix).any(axis=1))

    def _starts(self) -> list[Floats]:
        """Return lenses that make images of the brightest blobs on the network's arcs."""
        blobs, guess, fwhm = self.blobs, self.guess, self.observation.fwhm_pix
        if guess.from_clicks:
            return [starts.from_images(guess.clicked_pix, self.galaxy, guess.radius_pix)]
        distances = np.hypot(*(blobs.clumps[:, :2] - self.galaxy.centre_pix).T)
        usable = (distances > 0.6 * guess.radius_pix) & (distances < 2.2 * guess.radius_pix)
        order = np.argsort(-np.sqrt(blobs.snr) * (blobs.arc_probability + 0.05))
        neighbours = blobs.fluxes * (blobs.arc_probability < NEIGHBOUR_PROBABILITY) * ~usable
        data = self.likelihood.marginalised(blobs.subtracted(neighbours))
        found: list[Floats] = []
        for at in order[(usable & (blobs.snr > 3))[order]][:STARTING_IMAGES]:
            place, peak = blobs.clumps[at, :2], blobs.fluxes[:, at] * blobs.light[:, at].max(axis=1)
            lenses = starts.from_image(place, peak, data, self.likelihood, self.galaxy, guess, fwhm)
            found += [one for one in lenses if not any(_alike(one, other) for other in found)]
        return found

    def _from_start(self, start: Floats) -> Candidate:
        return self._fitted(start, self.blobs.fluxes * ~(self._images_of(start) | self._clicked))

    def _images_of(self, parameters: Floats) -> Flags:
        """Return the blobs that a lens traces back to near its source."""
        x, y = lens_of(parameters).source_plane(*self.blobs.clumps[:, :2].T.astype(np.float32))
        source = source_of(parameters)[0]
        return np.asarray(np.hypot(x - source[0], y - source[1]) < parameters[RADIUS] / 3)

    def _grown(self, best: Candidate, most_clumps: int) -> Candidate:
        """Add clumps to the source at the residual's highest peaks, and return the best of the steps."""
        latest, likelihood = best, self.likelihood
        for _ in range(most_clumps - len(best.source)):
            solution, region, radius = latest.solution, latest.region, latest.radius_pix
            on_arcs = self.blobs.arc_probability > NEIGHBOUR_PROBABILITY
            fluxes = latest.selection.blob_fluxes * ~(
                self._images_of(solution.parameters) & on_arcs
            )
            arcs = region.pasted(summed(solution.fluxes, solution.images))
            residual = likelihood.light_of(
                likelihood.marginalised(self.blobs.subtracted(fluxes) - arcs)
            )
            peaks = region.cut(self.observation.significance(residual, self.weight))
            x, y = lens_of(solution.parameters).source_plane(region.x, region.y)
            peaks = peaks * (
                np.hypot(x - latest.source[0, 0], y - latest.source[0, 1]) < radius / 2
            )
            if peaks[at := peaks.argmax()] < (3 if latest is best else 6):
                break
            clump = [x[at], y[at], math.log(0.6 * USUAL_CLUMP_SIZE * radius), 0, 0]
            latest = self._fitted(np.append(solution.parameters, clump), fluxes)
            best = min(best, latest, key=_cost)
        return best

    def _companion(self, best: Candidate) -> Companion | None:
        """Return the brightest neighbour near the ring, if it is bright enough to have a mass.

        By the Faber-Jackson relation, an Einstein radius goes as the square root of the flux.
        """
        radius, places = best.radius_pix, self.blobs.clumps[:, :2]
        distances = np.hypot(*(places - self.galaxy.centre_pix).T) / radius
        near = (distances > COMPANION_DISTANCES[0]) & (distances < COMPANION_DISTANCES[1])
        reddest = self.galaxy.fluxes_within(3 * radius)[-1].sum() + 1e-30
        ratios = near * best.selection.blob_fluxes[-1] / reddest
        if not ratios.max(initial=0) > COMPANION_FLUX_RATIO:
            return None
        x, y = places[ratios.argmax()]
        return Companion(x, y, 0.5 * radius * math.sqrt(min(ratios.max(), 1)))


def _cost(candidate: Candidate) -> float:
    return candidate.cost


def _alike(one: Floats, other: Floats) -> bool:
    apart = math.dist(source_of(one)[0, :2], source_of(other)[0, :2])
    return bool(max(abs(one[RADIUS] - other[RADIUS]), apart / 2) < 0.04 * one[RADIUS])
