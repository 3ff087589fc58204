"""The light beside the galaxy, as unlensed blobs. Those that a lens does not explain are neighbours."""

import math
from typing import NamedTuple

import numpy as np

from lensfind_core.lensfit.clumps import DISC, draw, straight_rays
from lensfind_core.lensfit.likelihood import Likelihood, Region, normal_matrix
from lensfind_core.lensfit.observation import Observation
from lensfind_core.lensfit.solver import Jacobian, best_fluxes, solve, summed
from lensfind_core.runtime.arrays import Flags, Floats, Pixels

MOST_BLOBS, DETECTION_SIGMAS = 24, 4.2
BLOB_ERROR = 0.1  # a peak must exceed this share of the blobs that were subtracted there
ARC_PENALTY = 0.2  # the share of its chi squared that a blob loses where the arc probability is 1


def occam_penalty(snr: Floats | float) -> Floats:
    """Return minus twice the logarithm of a source's Occam factor.

    Each of its four or five free parameters is measured to one part in ``snr`` of its prior range.
    """
    return np.asarray(8 + 9 * np.log1p(snr))


class BlobSelection(NamedTuple):
    """The blobs that are neighbours, beside some arcs."""

    kept: Flags
    blob_fluxes: Floats  # (band, blob); 0 for those that are not kept
    source_fluxes: Floats  # (band, clump)
    cost: float  # chi squared less that of the galaxy alone, plus the neighbours' penalties


class Blobs:
    """Blobs of fixed shapes and free fluxes, in weighted ``data`` (band, pixel)."""

    def __init__(
        self, clumps: Floats, likelihood: Likelihood, data: Pixels, arc_probability: Pixels
    ) -> None:
        self.clumps, self._data, whole = clumps, data, likelihood.region()
        drawn = draw(straight_rays(whole.x, whole.y), clumps, DISC)[None, :, 0]
        self.light = whole.blurred(drawn) if len(clumps) else np.repeat(drawn, len(data), 0)
        self._images = self.light * likelihood.weight[:, None]
        self._target = likelihood.marginalised(data)
        self._projections = self._images @ likelihood.nuisance_basis.mT
        self._products = self._images @ self._images.mT
        self._overlap = self._images @ self._target[..., None]
        normal = normal_matrix(self._products, self._projections)
        fluxes, _ = best_fluxes(normal, self._overlap.ravel().astype(np.float64))
        self.fluxes = fluxes.reshape(len(data), -1)
        self.snr = _snr(self.fluxes, normal)
        squared = self.light[0] ** 2
        self.arc_probability = squared @ arc_probability / (squared.sum(axis=1) + 1e-30)

    def __len__(self) -> int:
        return len(self.clumps)

    def subtracted(self, fluxes: Floats) -> Pixels:
        """Return the data less the blobs at ``fluxes`` (band, blob)."""
        return self._data - summed(fluxes, self._images)

    def select(self, arcs: Pixels, region: Region, allowed: Flags, likely: Flags) -> BlobSelection:
        """Choose the neighbours beside weighted ``arcs`` (band, clump, pixel of the region).

        This is backward elimination from the ``allowed`` blobs. It cannot drop two images that
        support each other, so it also starts from those that are ``likely``.
        """
        crossed, count = region.cut(self._images) @ arcs.mT, len(self)
        projections = np.hstack([self._projections, arcs @ region.nuisance_basis.mT])
        products = np.block([[self._products, crossed], [crossed.mT, arcs @ arcs.mT]])
        normal = normal_matrix(products, projections)
        overlap = np.hstack([self._overlap, arcs @ region.cut(self._target)[..., None]]).ravel()

        def fitted(kept: Flags) -> tuple[BlobSelection, Floats]:
            free = np.tile(np.concatenate([kept, np.ones(arcs.shape[1], bool)]), len(arcs))
            fluxes = np.zeros((len(arcs), count + arcs.shape[1]))
            fluxes.ravel()[free], delta_chi2 = best_fluxes(
                normal[free][:, free].copy(), overlap[free].astype(np.float64)
            )
            snr = _snr(fluxes, normal)[:count]
            cost = float(self.penalties(snr) @ kept - delta_chi2)
            return BlobSelection(kept, fluxes[:, :count], fluxes[:, count:], cost), snr

        def eliminated(best: BlobSelection, snr: Floats) -> BlobSelection:
            worth = snr**2 / self.penalties(snr)
            for one in np.argsort(worth):
                if best.kept[one] and (worth[one] < 4 or snr[one] < 0.9 * self.snr[one]):
                    fewer, _ = fitted(best.kept & (np.arange(count) != one))
                    best = fewer if fewer.cost < best.cost else best
            return best

        best, other = eliminated(*fitted(allowed)), fitted(allowed & likely)
        return eliminated(*other) if other[0].cost < best.cost else best

    def penalties(self, snr: Floats) -> Floats:
        """Return what each adds to chi squared as a neighbour with that signal-to-noise."""
        return np.asarray(occam_penalty(snr) + ARC_PENALTY * (self.arc_probability * snr) ** 2)


def _snr(fluxes: Floats, normal: Floats) -> Floats:
    return np.asarray(
        np.sqrt(np.abs(fluxes**2 * np.diag(normal).reshape(fluxes.shape)).sum(axis=0))
    )


class _Blob:
    def __init__(self, start: Floats, fwhm_pix: float) -> None:
        self.prior_mean = np.array([*start[:2], math.log(fwhm_pix / 3), 0, 0])
        self.prior_precision = np.diag([fwhm_pix**-2, fwhm_pix**-2, 1.5, 1.5, 1.5])
        self._reach = np.array([fwhm_pix + 1, fwhm_pix + 1, 2.3, 4, 4])

    def draw(self, parameters: Floats, region: Region) -> tuple[Pixels, Jacobian]:
        drawn = draw(straight_rays(region.x, region.y), parameters[None], DISC)
        return drawn[:, 0], lambda fluxes: fluxes[..., None] * drawn[0, 1:6]

    def bounded(self, parameters: Floats) -> Floats:
        return np.clip(parameters, self.prior_mean - self._reach, self.prior_mean + self._reach)


def find_blobs(observation: Observation, likelihood: Likelihood, data: Pixels) -> Floats:
    """Return the clumps (blob, 5) that fit the peaks of weighted ``data``, by matching pursuit."""
    fwhm, whole = observation.fwhm_pix, likelihood.region()
    found: list[tuple[Floats, Pixels]] = []
    rest, untried = data, np.ones(data.shape[1], bool)

    def fitted(start: Floats, rest: Pixels, steps: int) -> tuple[Floats, Pixels, float]:
        reach = 1.5 * fwhm + 3.5 * math.exp(start[2]) * (1 + math.hypot(*start[3:])) ** 0.5
        region = likelihood.region(start[0], start[1], reach)
        blob = solve(_Blob(start, fwhm), start, region, rest, steps, tolerance=2)
        return blob.parameters, region.pasted(summed(blob.fluxes, blob.images)), blob.delta_chi2

    def significance(weighted: Pixels) -> Pixels:
        return observation.significance(likelihood.light_of(weighted), likelihood.weight)

    for _ in range(MOST_BLOBS):
        peaks = significance(likelihood.marginalised(rest)) - BLOB_ERROR * significance(data - rest)
        at = int(np.argmax(peaks * untried))
        if peaks[at] * untried[at] < DETECTION_SIGMAS:
            break
        untried &= np.hypot(whole.x - whole.x[at], whole.y - whole.y[at]) > fwhm / 2
        start = np.array([whole.x[at], whole.y[at], math.log(fwhm / 3 + 0.5), 0, 0])
        clump, image, delta_chi2 = fitted(start, rest, 3)
        if delta_chi2 > DETECTION_SIGMAS**2:
            found.append((clump, image))
            rest = rest - image
    clumps = []
    for clump, image in found:  # each again, now that the others are subtracted
        clump, again, _ = fitted(clump, rest + image, 2)
        rest = rest + image - again
        clumps.append(clump)
    return np.reshape(clumps, (-1, 5))
