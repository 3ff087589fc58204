"""What the galaxy leaves, as unlensed blobs: the rival of every lens, and its neighbours."""

import math
from dataclasses import dataclass

import numpy as np

from lensfind_core.lensfit.clumps import DISC, draw, straight_rays
from lensfind_core.lensfit.observation import Observation
from lensfind_core.lensfit.solver import (
    Field,
    PixelWindow,
    Slopes,
    best_fluxes,
    normal_matrix,
    solve,
)
from lensfind_core.runtime.arrays import Flags, Floats, Pixels

MOST, LEAST_SNR = 24, 4.2
LEFT_BY_BLOB = 0.1  # the share of a blob's light that its errors may reach
BRIGHT_SNR, GLARING_SNR, SAME_COLOUR = 45, 80, 0.993
RING_PRICE = 0.25  # the share of its gain that a blob in a ring of them forfeits


def price_of(snr: Floats) -> Floats:
    """Return what a source must gain in chi squared: the better it is measured, the less likely it was."""
    return np.asarray(8 + 9 * np.log1p(snr))


class _Blob:
    def __init__(self, start: Floats, fwhm_pix: float) -> None:
        self.mean = np.array([*start[:2], math.log(fwhm_pix / 3), 0, 0])
        self.precision = np.diag([fwhm_pix**-2, fwhm_pix**-2, 1.5, 1.5, 1.5])
        self._reach = np.array([fwhm_pix + 1, fwhm_pix + 1, 2.3, 4, 4])

    def draw(self, parameters: Floats, window: PixelWindow) -> tuple[Pixels, Slopes]:
        drawn = draw(straight_rays(window.x, window.y), parameters[None], DISC)
        return drawn[:, 0], lambda fluxes: fluxes[..., None] * drawn[0, 1:6]

    def allowed(self, parameters: Floats) -> Floats:
        return np.clip(parameters, self.mean - self._reach, self.mean + self._reach)


@dataclass(frozen=True)
class Choice:
    """The blobs that stay beside some arcs."""

    kept: Flags
    fluxes: Floats  # (band, the blobs and then the arcs' clumps)
    cost: float  # chi squared, less the data's own, plus the price of those kept


class Blobs:
    """Blobs of fixed shapes in a field, each of which has a price in chi squared."""

    def __init__(self, clumps: Floats, field: Field, data: Pixels, centre: Floats) -> None:
        self.clumps, self.field, self.data = clumps, field, data
        whole = field.window()
        drawn = draw(straight_rays(whole.x, whole.y), clumps, DISC)[None, :, 0]
        self.light = whole.blurred(drawn) if len(clumps) else np.repeat(drawn, len(data), 0)
        self.images = self.light * field.weight[:, None]
        self._taken, self._data_left = self.images @ field.taken.mT, field.left(data)
        self._products = self.images @ self.images.mT
        self._overlap = self.images @ self._data_left[..., None]
        gram = normal_matrix(self._products, self._taken, self._taken)
        fluxes, _ = best_fluxes(gram, self._overlap.ravel().astype(np.float64))
        self.fluxes = fluxes.reshape(len(data), -1)
        self.snr = np.sqrt(np.abs(fluxes**2 * np.diag(gram)).reshape(len(data), -1).sum(axis=0))
        # Galaxies are seldom bright, and have no reason to lie along a circle about another.
        self._offsets = clumps[:, :2] - centre
        x, y = self._offsets.T
        self.radii = np.hypot(x, y)
        along = -(clumps[:, 3] * (x * x - y * y) + clumps[:, 4] * 2 * x * y) / (self.radii**2 + 1)
        self.tangential = np.clip(along, 0, 1.5)
        # One may do so by chance, but not several at one radius.
        curved = self.snr**2 * np.clip(self.tangential - 0.3, 0, 1)
        abreast = np.abs(np.log((self.radii + 1) / (self.radii[:, None] + 1))) < 0.45
        apart = np.linalg.norm(self._offsets - self._offsets[:, None], axis=2) > 0.4 * self.radii
        self._in_ring = np.minimum(curved, (abreast & apart) @ curved) / (self.snr**2 + 1e-9)

    def prices(self, snr: Floats) -> Floats:
        """Return what each costs as a neighbour, at that signal-to-noise."""
        alone = price_of(snr) * (1 + 0.7 * self.tangential)
        return np.asarray(alone + RING_PRICE * self._in_ring * snr**2)

    def __len__(self) -> int:
        return len(self.clumps)

    def foreground(self, galaxy_colour: Floats) -> Flags:
        """Return those that are plainly no images.

        They are bright and not tangential, and either of the galaxy's colour or without a partner.
        """
        colours = self.fluxes / (np.linalg.norm(self.fluxes, axis=0) + 1e-30)
        member = galaxy_colour @ colours > SAME_COLOUR * np.linalg.norm(galaxy_colour)
        flux, radii = self.fluxes.sum(axis=0), self.radii
        opposite = self._offsets @ self._offsets.T < -0.5 * np.outer(radii, radii)
        partners = opposite & (colours.T @ colours > 0.95) & (flux > flux[:, None] / 15)
        alone = ~partners.any(axis=1) & (self.snr > GLARING_SNR)
        plain = member & (len(colours) > 1) & (self.snr > BRIGHT_SNR) | alone
        return np.asarray(plain & (self.tangential < 0.3))

    def without(self, fluxes: Floats) -> Pixels:
        """Return the data less the blobs at ``fluxes`` (band, blob)."""
        return self.data - (fluxes[:, None, : len(self)].astype(np.float32) @ self.images)[:, 0]

    def choose(self, arcs: Pixels, window: PixelWindow, allowed: Flags, likely: Flags) -> Choice:
        """Keep those that are worth their price beside ``arcs`` (band, clump, pixel of the window).

        Two images may be worth keeping each while the other is kept, so ``likely`` is tried too.
        """
        crossed = window.cut(self.images) @ arcs.mT
        taken = np.hstack([self._taken, arcs @ window.taken.mT])
        products = np.block([[self._products, crossed], [crossed.mT, arcs @ arcs.mT]])
        gram = normal_matrix(products, taken, taken)
        overlap = np.hstack([self._overlap, arcs @ window.cut(self._data_left)[..., None]]).ravel()

        def snr(fluxes: Floats) -> Floats:
            squares = np.abs(fluxes.ravel() ** 2 * np.diag(gram)).reshape(len(arcs), -1)
            return np.asarray(np.sqrt(squares.sum(axis=0))[: len(self)])

        def keeping(kept: Flags) -> Choice:
            lit = np.tile(np.concatenate([kept, np.ones(arcs.shape[1], bool)]), len(arcs))
            fluxes = np.zeros(len(lit))
            fluxes[lit], gain = best_fluxes(
                gram[lit][:, lit].copy(), overlap[lit].astype(np.float64)
            )
            return Choice(
                kept, fluxes.reshape(len(arcs), -1), float(self.prices(snr(fluxes)) @ kept - gain)
            )

        def pruned(best: Choice) -> Choice:
            first = snr(best.fluxes)
            worth = first**2 / self.prices(first)
            for one in np.argsort(worth):
                if best.kept[one] and (worth[one] < 4 or first[one] < 0.9 * self.snr[one]):
                    fewer = keeping(best.kept & (np.arange(len(self)) != one))
                    best = fewer if fewer.cost < best.cost else best
            return best

        best, other = pruned(keeping(allowed)), keeping(allowed & likely)
        return pruned(other) if other.cost < best.cost else best


def find_blobs(observation: Observation, field: Field, data: Pixels) -> Floats:
    """Return the clumps that fit the peaks of ``data``, one by one from the highest."""
    fwhm, whole = observation.fwhm_pix, field.window()
    found: list[tuple[Floats, Pixels]] = []
    rest, open_ = data, np.ones(data.shape[1], bool)

    def fitted(start: Floats, rest: Pixels, steps: int) -> tuple[Floats, Pixels, float]:
        reach = 1.5 * fwhm + 3.5 * math.exp(start[2]) * (1 + math.hypot(*start[3:])) ** 0.5
        window = field.window(start[0], start[1], reach)
        blob = solve(_Blob(start, fwhm), start, window, rest, steps, enough=2)
        image = (blob.fluxes[:, None].astype(np.float32) @ blob.images)[:, 0]
        return blob.parameters, window.pasted(image), blob.gain

    for _ in range(MOST):
        peaks = observation.significance(field.light_of(field.left(rest)), field.weight)
        peaks -= LEFT_BY_BLOB * observation.significance(field.light_of(data - rest), field.weight)
        at = int(np.argmax(peaks * open_))
        if peaks[at] * open_[at] < LEAST_SNR:
            break
        open_ &= np.hypot(whole.x - whole.x[at], whole.y - whole.y[at]) > fwhm / 2
        start = np.array([whole.x[at], whole.y[at], math.log(fwhm / 3 + 0.5), 0, 0])
        clump, image, gain = fitted(start, rest, 3)
        if gain > LEAST_SNR**2:
            found.append((clump, image))
            rest = rest - image
    clumps = []
    for clump, image in found:
        clump, again, _ = fitted(clump, rest + image, 2)
        rest = rest + image - again
        clumps.append(clump)
    return np.reshape(clumps, (-1, 5))
