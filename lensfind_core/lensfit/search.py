"""The search for the lens that explains most, with the blobs that it leaves as neighbours."""

import math
from dataclasses import dataclass
from itertools import combinations, islice
from typing import Self

import numpy as np

from lensfind_core.lensfit import starts
from lensfind_core.lensfit.arcs import SOURCE_SIZE, Arcs, lens_of, source_of
from lensfind_core.lensfit.blobs import Blobs, Choice, find_blobs, price_of
from lensfind_core.lensfit.clumps import DISC, bent_rays, draw
from lensfind_core.lensfit.galaxy import Galaxy, fit_galaxy
from lensfind_core.lensfit.observation import Observation
from lensfind_core.lensfit.solver import Field, PixelWindow, Solution, solve
from lensfind_core.runtime.arrays import Flags, Floats, Pixels

ANCHORS, STARTS, PAIRS, FINALISTS = 6, 11, 4, 3
FEW_CLUMPS, MOST_CLUMPS = 3, 6  # for each finalist, and for the winner
CLUMP_PRICE, MEMBER_PRICE = 14.0, 15.0  # in chi squared; the second for the galaxy's own colour
LARGEST_SOURCE_ARCSEC = 0.5
FAINTEST_SNR = 25.0  # fainter arcs cost as much, or a lens of nothing would beat a doubtful one
CLUMPINESS = 0.06  # the share of the arcs' light in a pixel that a few clumps do not follow
GLARE = 0.3  # likewise, of a bright neighbour
USUAL_RADIUS_ARCSEC, RADIUS_SPREAD = 1.4, 0.55  # of its logarithm


@dataclass(frozen=True)
class Candidate:
    """A lens, and the neighbours beside it."""

    solution: Solution
    window: PixelWindow
    choice: Choice
    cost: float

    @property
    def radius_pix(self) -> float:
        """The Einstein radius."""
        return float(self.solution.parameters[0])

    @property
    def fluxes(self) -> Floats:
        """Those of the source, (band, clump)."""
        return self.choice.fluxes[:, len(self.choice.kept) :]

    @property
    def lensed(self) -> Pixels:
        """Each clump of unit flux before the PSF, (clump, pixel of the window)."""
        parameters = self.solution.parameters
        rays = bent_rays(lens_of(parameters), self.window.x, self.window.y)
        return np.asarray(draw(rays, source_of(parameters), DISC)[:, 0])

    @property
    def arcs(self) -> Pixels:
        """The lensed light in units of the noise, (band, pixel of the field)."""
        summed = self.fluxes[:, None].astype(np.float32) @ self.solution.images
        return self.window.pasted(summed[:, 0])


class Search:
    """An observation with its galaxy and blobs, in which lenses are tried.

    ``images`` (image, 2) are places that the user says belong to one source.
    """

    def __init__(
        self,
        observation: Observation,
        galaxy: Galaxy,
        weight: Pixels,
        clumps: Floats | None,
        images: Floats,
    ) -> None:
        self.observation, self.galaxy, self._images = observation, galaxy, images
        self.field = Field(weight.reshape(-1, *observation.shape), observation.blur, galaxy.loose)
        self.data: Pixels = (observation.light - galaxy.light) * weight
        clumps = find_blobs(observation, self.field, self.data) if clumps is None else clumps
        self.blobs = Blobs(clumps, self.field, self.data, np.array(galaxy.centre))
        apart = np.linalg.norm(clumps[:, None, :2] - images, axis=2)
        self._may_stay = ~(apart < observation.fwhm_pix).any(axis=1)
        self._foreground = np.zeros(len(clumps), bool)

    @classmethod
    def of(cls, observation: Observation, images: Floats) -> Self:
        """Fit the galaxy and the blobs. A lens gains nothing by mending the errors of bright ones."""
        galaxy = fit_galaxy(observation, observation.light)
        rest = np.maximum(observation.smoothed(observation.light - galaxy.light), 0)
        rough = np.hypot(observation.roughness * galaxy.light, CLUMPINESS * rest)
        search = cls(observation, galaxy, observation.weight_with(rough), None, images)
        blobs = search.blobs
        foreground = blobs.foreground(galaxy.colour) & search._may_stay
        if foreground.any():
            glare = ((blobs.fluxes * foreground)[:, None].astype(np.float32) @ blobs.light)[:, 0]
            weight = observation.weight_with(np.hypot(rough, GLARE * glare))
            search = cls(observation, galaxy, weight, blobs.clumps, images)
        search._foreground = foreground
        return search

    def without(self, best: Candidate) -> "Search":
        """Return the same, with the galaxy fitted to the data less a lens's arcs and neighbours."""
        others = self.field.light_of(self.data - self.blobs.without(best.choice.fluxes) + best.arcs)
        galaxy = fit_galaxy(self.observation, self.observation.light - others, self.galaxy)
        return Search(self.observation, galaxy, self.field.weight, self.blobs.clumps, self._images)

    def unlensed(self) -> Choice:
        """Return the best model with no lens."""
        window = self.field.window(*self.galaxy.centre, 1)
        return self.blobs.choose(0 * window.weight, window, *[np.ones(len(self.blobs), bool)] * 2)

    def candidates(self) -> list[Candidate]:
        """Return the lenses at which the starts ended, the best first."""
        found = sorted((self._begun(*start) for start in self._starts()), key=_cost)
        finalists: list[Candidate] = []
        for one in found:
            if not any(_alike(one, other) for other in finalists):
                finalists.append(one)
        grown = []
        for one in finalists[:FINALISTS]:
            again = self.fitted(one.solution.parameters, one.choice.fluxes, 4)
            grown.append(min(again, self._grown(one, FEW_CLUMPS), key=_cost))
        grown.sort(key=_cost)
        grown[:1] = [self._grown(one, MOST_CLUMPS) for one in grown[:1]]
        return sorted(grown + finalists[FINALISTS:], key=_cost)

    def fitted(
        self, start: Floats, neighbours: Floats, steps: int, enough: float = 1.0
    ) -> Candidate:
        """Fit a lens to the data less the blobs at the fluxes ``neighbours``, and choose these anew."""
        source = source_of(start)
        extent = np.hypot(source[:, 0], source[:, 1]) + 2.5 * np.exp(source[:, 2])
        reach = 1.15 * start[0] + extent.max() + 1.2 * self.observation.fwhm_pix
        window = self.field.window(*self.galaxy.centre, reach)
        data = self.blobs.without(neighbours)
        solution = solve(Arcs(self.galaxy, start), start, window, data, steps, enough)
        left_out = np.asarray(neighbours[:, : len(self.blobs)].any(axis=0))
        choice = self.blobs.choose(solution.images, window, self._may_stay, left_out)
        cost = choice.cost + solution.prior + self._price(solution)
        return Candidate(solution, window, choice, cost)

    def _price(self, solution: Solution) -> float:
        """Return what is improbable in a lens: many clumps, an odd radius, a source seen only once."""
        radius, source = solution.parameters[0], source_of(solution.parameters)
        odd = math.log(radius * self.observation.scale_arcsec / USUAL_RADIUS_ARCSEC) / RADIUS_SPREAD
        outside = np.maximum(np.hypot(source[:, 0], source[:, 1]) / radius - 0.65, 0) / 0.08
        outside = np.append(outside, max(self._outwards(solution.parameters) - 0.9, 0) / 0.06)
        sizes = np.exp(source[:, 2]) * self.observation.scale_arcsec
        outside = np.append(outside, np.maximum(sizes / LARGEST_SOURCE_ARCSEC - 1, 0) / 0.2)
        member = MEMBER_PRICE * self.galaxy.shares_colour(solution.fluxes.sum(axis=1))
        return member + float(
            price_of(np.sqrt(max(solution.gain, FAINTEST_SNR**2)))
            + CLUMP_PRICE * (len(source) - 1)
            + odd**2
            + outside @ outside
        )

    def _outwards(self, parameters: Floats) -> float:
        """Return how far towards the field's edge the brightest image is, which must be in sight."""
        farthest = parameters[0] + math.hypot(*source_of(parameters)[0, :2])
        return float(2 * farthest / max(self.field.shape))

    def _starts(self) -> list[tuple[Floats, float]]:
        """Return lenses to start from, each with the brightest blob that it may claim."""
        blobs, fwhm = self.blobs, self.observation.fwhm_pix
        if len(self._images) > 1:
            return [(starts.from_images(self._images, self.galaxy), np.inf)]
        usual = 2 * USUAL_RADIUS_ARCSEC / self.observation.scale_arcsec
        promise = np.sqrt(blobs.snr) * (1 + blobs.tangential) / (1 + (blobs.radii / usual) ** 2)
        usable = (blobs.radii > max(0.6 * fwhm, 2)) & (blobs.snr > 3)
        order = np.argsort(-promise)
        order = order[~self._foreground[order] | self._foreground.all()]
        anchors = order[usable[order]][:ANCHORS].tolist()
        each = [[*islice(starts.from_blob(blobs, at, self.galaxy, fwhm), 3)] for at in anchors]
        found: list[tuple[Floats, float]] = []
        for rank in range(3):
            for at, lenses in zip(anchors, each, strict=True):
                for start in lenses[rank : rank + 1]:
                    known = any(_near(start, other, 0.05) for other, _ in found)
                    if not known and self._outwards(start) < 1:
                        found.append((start, 3 * blobs.snr[at]))
        pairs = [pair for pair in combinations(order.tolist(), 2) if self._opposite(*pair)]
        return found[:STARTS] + [
            (starts.from_images(blobs.clumps[pair, :2], self.galaxy), 3 * blobs.snr[[*pair]].max())
            for pair in pairs[:PAIRS]
        ]

    def _opposite(self, one: int, other: int) -> bool:
        offsets, radii = self.blobs.clumps[[one, other], :2] - self.galaxy.centre, self.blobs.radii
        return bool(offsets[0] @ offsets[1] < -0.75 * radii[one] * radii[other] - 1)

    def _begun(self, start: Floats, brightest: float) -> Candidate:
        claimed = (
            self._behind(start, 0.3) & (self.blobs.snr <= brightest) & ~self._foreground
            | ~self._may_stay
        )
        return self.fitted(start, self.blobs.fluxes * ~claimed, 7, enough=1)

    def _behind(self, parameters: Floats, radii: float) -> Flags:
        """Return the blobs that the lens would put within so many Einstein radii of its source."""
        x, y = lens_of(parameters).source_plane(*self.blobs.clumps[:, :2].T.astype(np.float32))
        source = source_of(parameters)[0]
        return np.asarray(np.hypot(x - source[0], y - source[1]) < radii * parameters[0])

    def _grown(self, best: Candidate, most_clumps: int) -> Candidate:
        """Return a lens with as many clumps as are worth their price."""
        latest, field = best, self.field
        for _ in range(most_clumps - len(source_of(best.solution.parameters))):
            parameters, window = latest.solution.parameters, latest.window
            claimed = self._behind(parameters, 0.35) & ~self._foreground
            neighbours = latest.choice.fluxes[:, : len(self.blobs)] * ~claimed
            drawn = latest.solution.fluxes[:, None].astype(np.float32) @ latest.solution.images
            left = field.left(self.blobs.without(neighbours) - window.pasted(drawn[:, 0]))
            peaks = window.cut(self.observation.significance(field.light_of(left), field.weight))
            x, y = lens_of(parameters).source_plane(window.x, window.y)
            source = source_of(parameters)[0]
            peaks = peaks * (np.hypot(x - source[0], y - source[1]) < 0.45 * parameters[0])
            if peaks[at := peaks.argmax()] < (3 if latest is best else 6):
                break
            clump = [x[at], y[at], math.log(0.6 * SOURCE_SIZE * parameters[0]), 0, 0]
            latest = self.fitted(np.append(parameters, clump), neighbours, 7)
            best = min(best, latest, key=_cost)
        return best


def _cost(candidate: Candidate) -> float:
    return candidate.cost


def _near(one: Floats, other: Floats, share: float) -> bool:
    apart = math.dist(source_of(one)[0, :2], source_of(other)[0, :2])
    return bool(max(abs(one[0] - other[0]), apart / 2) < share * one[0])


def _alike(one: Candidate, other: Candidate) -> bool:
    return _near(one.solution.parameters, other.solution.parameters, 0.03)
