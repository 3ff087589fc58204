"""What the views find once for a whole collection, from a sample of it."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Generic, NamedTuple, TypeVar
from weakref import WeakKeyDictionary, ref

import numpy as np

from lensfind_core.cutouts.collection import Cutout, Cutouts
from lensfind_core.cutouts.sample import REACH_PIX, Sample, middle
from lensfind_core.display.planes import MAX_SIDE_PIX
from lensfind_core.errors import LensfindError
from lensfind_core.imaging.registration import MIN_PEAK_SNR, brightest_peaks
from lensfind_core.imaging.sky import above_sky
from lensfind_core.imaging.smoothing import shrink, smooth
from lensfind_core.imaging.stretches import brightness, clipped_noise, light_of, stretch_strength
from lensfind_core.runtime.arrays import Floats, Pixels

MUCH_SHARPER = 0.7  # a band's width over that of the next sharpest
GALAXY_PIX = 6  # the sigma of the window under which a central galaxy's colour is taken
BLUEST_SHARE = 0.35  # of the central galaxies, which are not taken for ellipticals
GROUND_BANDS = frozenset("ugrizyY")
PICTURE_NOISE = 0.004  # at least, of white: one level of 255

T = TypeVar("T")


class Levels(NamedTuple):
    """Typical figures of each band, in the unit of its light."""

    noise: Pixels
    galaxy: Pixels  # the colour of the redder central galaxies, at any brightness
    peak: Pixels  # of the brightest central objects


class _once(Generic[T]):
    """A cached property with each palette's own lock. In Python 3.11 all would share one, so a
    slow collection would hold up the others."""

    def __init__(self, find: Callable[["Palette"], T]) -> None:
        self._find = find

    def __get__(self, palette: "Palette", _: object) -> T:
        with palette.lock:
            if self._find.__name__ not in vars(palette):
                vars(palette)[self._find.__name__] = self._find(palette)
            found: T = vars(palette)[self._find.__name__]
        return found


class Palette:
    """Each figure is found when it is first asked for, so bigeye reads no sample."""

    def __init__(self, example: Cutout, collection: Cutouts | None = None) -> None:
        self._example = replace(example, pixels=middle(example.pixels, REACH_PIX), collection=None)
        self.lock = threading.RLock()
        self._collection = None if collection is None else ref(collection)

    def light(self, cutout: Cutout, places: Sequence[int]) -> tuple[Pixels, Pixels]:
        """Return some bands as linear light with no sky or gaps, and the noise of each."""
        if not cutout.is_picture:
            signal, noise = above_sky(
                shrink(cutout.pixels[list(places)], max_side_pix=MAX_SIDE_PIX)
            )
            noise[~signal.any(axis=(1, 2))] = np.finfo(np.float32).tiny  # so that it sets no level
            return signal, noise
        values = brightness(shrink(cutout.pixels, max_side_pix=MAX_SIDE_PIX), cutout.full_scale)
        signal, noise = above_sky(light_of(values, self.strength)[list(places)])
        return signal, clipped_noise(signal, noise).clip(PICTURE_NOISE)

    @_once
    def strength(self) -> float:
        """That of the pictures' stretch."""
        return stretch_strength(
            brightness(c.pixels, c.full_scale) for c in self._sample if c.full_scale
        )

    @_once
    def levels(self) -> Levels:
        """What sets the stretch and the colour balance."""
        noises, colours, peaks = [], [], []
        for signal, noise in self._signals:
            _, height, width = signal.shape
            y, x = np.ogrid[(1 - height) / 2 : height / 2, (1 - width) / 2 : width / 2]
            window = np.exp(-(x**2 + y**2) / (2 * GALAXY_PIX**2))
            lit = signal.any(axis=(1, 2))
            flux = (signal * window).sum(axis=(1, 2))
            error = noise * np.sqrt((window**2).sum())
            noises.append(np.where(lit, noise, np.nan))
            peaks.append(signal[:, window > 0.2].max(axis=1))
            if lit.all() and (flux > 10 * error).any():
                colours.append(np.maximum(flux, 2 * error))
        typical = np.ma.median(np.ma.masked_invalid(noises), axis=0)
        noise = typical.filled(typical.mean() if typical.count() else 1)
        galaxy = noise
        if colours:
            logs = np.log(colours) - np.log(colours).mean(axis=1, keepdims=True)
            redness = logs[:, -1] - logs[:, max(len(noise) - 3, 0) if len(noise) < 4 else 1]
            galaxy = np.exp(np.median(logs[redness >= np.quantile(redness, BLUEST_SHARE)], axis=0))
            galaxy *= (noise / galaxy).mean()
        peak = np.percentile(peaks, 90, axis=0)
        return Levels(*(np.asarray(figure, np.float32) for figure in (noise, galaxy, peak)))

    @_once
    def sharpest(self) -> int:
        """The place of the band that shows most detail; Euclid's VIS if there is one."""
        bands = self._example.bands
        return bands.index("VIS") if "VIS" in bands else int(self._widths.argmin())

    @property
    def has_sharp_band(self) -> bool:
        """Whether one band is much sharper than all the others."""
        if "VIS" in self._example.bands:
            return True
        sharpest, second = np.sort(self._widths)[:2]
        return bool(sharpest < MUCH_SHARPER * second < np.inf)

    @_once
    def _widths(self) -> Floats:
        """The width of peaks in each band, over their mean. A band that is too faint has none."""
        rows = [np.full(len(self._example.bands), np.nan)]
        for signal, noise in self._signals:
            snr = (signal / noise[:, None, None]).astype(float)
            flat, width = snr.reshape(len(snr), -1), snr.shape[2]
            peaks = brightest_peaks(snr.mean(axis=0))
            tops = flat[:, peaks]
            sides = flat[:, peaks[:, None] + [2, -2, 2 * width, -2 * width]].mean(axis=2)
            clear = (tops > MIN_PEAK_SNR) & (sides > 0) & (sides < tops)
            with np.errstate(all="ignore"):  # a Gaussian's sigma, less the smoothing
                widths = (
                    np.where(clear, np.maximum(2 / np.log(tops / sides) - 1, 0.1), np.nan) ** 0.5
                )
            rows += [row / np.nanmean(row) for row in widths.T[clear.sum(axis=0) > 1]]
        known = np.ma.masked_invalid(rows)
        widths = np.ma.median(known, axis=0).filled(np.inf)
        return np.where(2 * known.count(axis=0) >= known.count(axis=0).max(), widths, np.inf)

    @_once
    def _sample(self) -> list[Cutout]:
        collection, example = self._collection and self._collection(), self._example
        try:
            found = Sample(collection).cutouts if collection else []
        except LensfindError:  # the files have gone
            found = []
        alike = [replace(c, collection=None) for c in found if _kind(c) == _kind(example)]
        return alike or [example]

    @_once
    def _signals(self) -> list[tuple[Pixels, Pixels]]:
        lights = (self.light(cutout, range(len(cutout.bands))) for cutout in self._sample)
        return [(smooth(signal, 1), noise) for signal, noise in lights]


_lock = threading.Lock()
_palettes: WeakKeyDictionary[Cutouts, dict[object, Palette]] = WeakKeyDictionary()


def palette_of(cutout: Cutout) -> Palette:
    """Return the palette of a cutout's whole collection; or its own, if it has none."""
    if cutout.collection is None:
        return Palette(cutout)
    collection = cutout.collection.whole or cutout.collection
    with _lock:
        known = _palettes.setdefault(collection, {})
        if _kind(cutout) not in known:
            known[_kind(cutout)] = Palette(cutout, collection)
        return known[_kind(cutout)]


def read_sample(cutout: Cutout) -> None:
    """Find the palette of a cutout's collection now, so that no view has to read anything."""
    palette = palette_of(cutout)
    _ = palette.levels, palette.sharpest


def may_have_sharp_band(bands: Sequence[str]) -> bool:
    """Tell from their names whether some bands are worth measuring for `Palette.has_sharp_band`."""
    return len(bands) > 1 and not set(bands) <= GROUND_BANDS


def _kind(cutout: Cutout) -> object:
    return cutout.bands, cutout.full_scale
