"""The views that take one asinh stretch and one colour balance for the whole collection."""

from dataclasses import replace

import numpy as np

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.display.palette import Levels, palette_of
from lensfind_core.display.picture import Picture, Stretch, finished
from lensfind_core.display.planes import display_bands, shown_places
from lensfind_core.display.signal import shown_signal
from lensfind_core.imaging.registration import matched
from lensfind_core.imaging.smoothing import smooth
from lensfind_core.runtime.arrays import Pixels

ORANGE = np.array([0.48, 1.02, 1.5], np.float32)  # an elliptical's blue, green and red
FINER = 1.5  # than bigeye's smoothing: a stretch that is linear near the sky needs less
SOFTENING = 0.15  # where the stretch bends, over the noise floor
PEDESTAL = 0.4  # the sky's light over that: it is dark grey, and its noise is not clipped
LEAST_RANGE = 20  # from the bend to white
HUE_SMOOTHING_PIX, GREY_LIGHT = 0.7, 1.5  # the second, in the noise, is added to every band
TOP = 0.85  # the brightness of the brightest galaxies, which so keep some colour


def asinh(cutout: Cutout, stretch: Stretch) -> Picture:
    """Stretch the bands' mean, so that colours survive into the core (Lupton et al. 2004)."""
    places, levels = shown_places(cutout, stretch), palette_of(cutout).levels
    signal, noise = shown_signal(cutout, stretch, places, FINER)
    gains = _gains(levels, places, stretch)
    soft = SOFTENING * stretch.floor_sigma * np.mean(gains * levels.noise[places])
    light = np.maximum(signal * (gains / soft)[:, None, None] + PEDESTAL, 1e-4)
    mean = light.mean(axis=0)
    shown = _stretched(mean, np.mean(gains * levels.peak[places]) / soft)
    return finished(coloured(shown, light / mean), signal / noise[:, None, None], stretch)


def luminance(cutout: Cutout, stretch: Stretch) -> Picture:
    """Take the detail from the sharpest band, and only the hue from the others."""
    palette, places = palette_of(cutout), hue_places(cutout, stretch)
    if cutout.bands[sharp := palette.sharpest] in cutout.missing_bands:
        return asinh(cutout, stretch)
    signal, noise = shown_signal(cutout, stretch, [sharp, *places], FINER)
    soft = 1.4 * SOFTENING * stretch.floor_sigma * palette.levels.noise[sharp]
    shown = _stretched(
        np.maximum(signal[0] / soft + PEDESTAL, 0), palette.levels.peak[sharp] / soft
    )
    hues = hues_of(matched(signal[1:], noise[1:]), palette.levels, places, stretch)
    return finished(coloured(shown, hues), signal / noise[:, None, None], stretch)


def hue_places(cutout: Cutout, stretch: Stretch) -> list[int]:
    """Return the shown bands; or, if VIS would stand alone, those from the ground."""
    if len(places := shown_places(cutout, stretch)) == 1 < len(cutout.bands):
        names = ["vis" if band == "VIS" else band for band in cutout.bands]
        return shown_places(cutout, replace(stretch, bands=display_bands(tuple(names))))
    return places


def hues_of(signal: Pixels, levels: Levels, places: list[int], stretch: Stretch) -> Pixels:
    """Return the colour of bands in one seeing, with a mean of 1. Faint light tends to grey."""
    gains = _gains(levels, places, stretch)
    light = (
        smooth(signal, HUE_SMOOTHING_PIX)
        * (gains / np.mean(gains * levels.noise[places]))[:, None, None]
    )
    light = np.maximum(light, 0) + np.float32(GREY_LIGHT)
    return np.asarray(light / light.mean(axis=0))


def coloured(shown: Pixels, hues: Pixels) -> Pixels:
    """Return levels with the mean brightness ``shown`` (y, x), where 1 is white, in some hues."""
    # Past the top of any channel, a core can only grow brighter by growing whiter.
    excess = np.maximum(hues.max(axis=0) - 1, 1e-4)
    room = np.maximum(1 / np.maximum(shown, 1e-4) - 1, 0)
    return np.asarray(255 * shown * (1 + (hues - 1) * np.minimum(room / excess, 1)))


def _gains(levels: Levels, places: list[int], stretch: Stretch) -> Pixels:
    if len(places) == 1 or stretch.true_colours:
        return np.full(len(places), 1 / levels.noise[places].mean())
    return ORANGE / levels.galaxy[places]


def _stretched(light: Pixels, peak: float) -> Pixels:
    """Return brightness that is `TOP` at ``peak``. Light is in units of the bend."""
    return np.arcsinh(light) * np.float32(TOP / np.arcsinh(max(peak, LEAST_RANGE)))
