"""The colour scaling of bigeye: Hartley et al. (2017), section 3.2."""

from dataclasses import dataclass

import numpy as np

from lensfind_core.cutouts.bands import band_index
from lensfind_core.cutouts.collection import Cutout
from lensfind_core.cutouts.families import family_of
from lensfind_core.imaging.pictures import unstretched
from lensfind_core.imaging.sky import above_sky
from lensfind_core.imaging.smoothing import shrink, smooth
from lensfind_core.runtime.arrays import Bytes, Pixels

MAX_SIDE_PIX = 1024


@dataclass(frozen=True, kw_only=True)
class Stretch:
    """How cutouts are scaled, but for the live burnout factor."""

    percentile: float = 97.0
    floor_sigma: float = 10.0
    smoothing_pix: float | None = None  # None: 0.7 for space data and 1.0 for ground data
    bands: tuple[str, ...] = ()  # one, or blue, green and red; none to let lensfind choose
    true_colours: bool = False  # one burnout for all bands
    inverted: bool = True  # for a single band

    def __post_init__(self) -> None:
        if not 0 < self.percentile <= 100:
            raise ValueError(f"percentile must be above 0 and at most 100, got {self.percentile}")
        if not self.floor_sigma > 0:
            raise ValueError(f"floor_sigma must be positive, got {self.floor_sigma}")
        if len(self.bands) not in (0, 1, 3):
            raise ValueError(f"bands must name one band or three, got {self.bands}")


@dataclass(frozen=True, eq=False)
class Picture:
    """A cutout ready for any burnout: its square-root brightness, 255 at the usual one."""

    levels: Pixels  # (y, x, channel), top row first; grey, or red, green and blue
    inverted: bool = False

    def render(self, burnout: float = 1.0) -> Bytes:
        """Return the bytes to show when the burnout level is multiplied by ``burnout``."""
        scaled = self.levels * np.float32(burnout**-0.5)
        values: Bytes = np.minimum(scaled, np.float32(255), out=scaled).astype(np.uint8)
        return ~values if self.inverted else values


def display_bands(bands: tuple[str, ...]) -> tuple[str, ...]:
    """Return the one band, or the blue, green and red ones, that show ``bands`` best."""
    if "VIS" in bands:  # the ground-based bands that come with Euclid's are too blurred for arcs
        bands = tuple(band for band in bands if band in ("VIS", "Y", "J", "H"))
    if all(band in bands for band in "gri"):
        return ("g", "r", "i")
    if len(bands) > 2:
        bands = tuple(band for band in bands if band != "u")  # far noisier than the rest
    return bands if len(bands) < 2 else (bands[0], bands[(len(bands) - 1) // 2], bands[-1])


def burnout_levels(signal: Pixels, noise: Pixels, stretch: Stretch) -> Pixels:
    """Return each band's burnout: a percentile of the inner ninth, or the floor if that is higher.

    ``signal`` has shape (band, y, x), no sky and no NaN; ``noise`` has shape (band,).
    """
    _, height, width = signal.shape
    inner = signal[:, height // 3 : height - height // 3, width // 3 : width - width // 3]
    ordered = np.sort(inner.reshape(len(signal), -1))
    level = ordered[:, round(stretch.percentile / 100 * (ordered.shape[1] - 1))]
    levels: Pixels = np.maximum(level, np.float32(stretch.floor_sigma) * noise)
    return np.full_like(levels, levels.max()) if stretch.true_colours else levels


def bigeye(cutout: Cutout, stretch: Stretch) -> Picture:
    """Return the picture of Hartley et al. (2017), section 3.2: ``255 sqrt(signal / burnout)``.

    The paper scales from zero, since its data had no sky; we subtract the sky. The smoothing and the
    separate burnout of each band come from the authors' program.

    Parameters
    ----------
    cutout : Cutout
        In any unit. NaNs are filled from their surroundings, and pictures are shown as they are.
    stretch : Stretch

    Returns
    -------
    Picture
        Of shape (y, x, 3), or (y, x, 1) for one band, with the top row first.
    """
    if cutout.white:
        pixels = shrink(shown_planes(cutout, stretch), max_side_pix=MAX_SIDE_PIX)
        return as_picture(np.nan_to_num(pixels) * np.float32(255.5 / cutout.white))
    signal, noise = smoothed_signal(shown_planes(cutout, stretch), cutout, stretch)
    return square_root(signal, burnout_levels(signal, noise, stretch), stretch)


def smoothed_signal(planes: Pixels, cutout: Cutout, stretch: Stretch) -> tuple[Pixels, Pixels]:
    """Return some planes of ``cutout`` without sky or gaps and smoothed, and their noise before that."""
    pixels = shrink(planes, max_side_pix=MAX_SIDE_PIX)
    signal, noise = above_sky(unstretched(pixels, cutout.white) if cutout.white else pixels)
    if cutout.white:
        return signal, np.maximum(noise, 1)
    noise[~signal.any(axis=(1, 2))] = np.finfo(np.float32).tiny  # a missing band sets no level
    return smooth(signal, smoothing_pix(cutout, stretch)), noise


def square_root(signal: Pixels, levels: Pixels, stretch: Stretch) -> Picture:
    """Return the picture of ``signal`` (band, y, x) that burns out at each band's level."""
    return as_picture(
        255 * np.sqrt(np.maximum(signal / levels[:, None, None], 0)), inverted=stretch.inverted
    )


def as_picture(levels: Pixels, *, inverted: bool = False) -> Picture:
    """Return the picture of ``levels`` (band, y, x), which run from blue to red and upwards."""
    channels = np.stack(list(levels[::-1, ::-1]), axis=-1)
    return Picture(channels, inverted and len(levels) == 1)


def smoothing_pix(cutout: Cutout, stretch: Stretch) -> float:
    """Return the smoothing to use."""
    if stretch.smoothing_pix is not None:
        return stretch.smoothing_pix
    return 0.7 if family_of(cutout) == "space" else 1.0


def shown_planes(cutout: Cutout, stretch: Stretch) -> Pixels:
    """Return the one band, or the blue, green and red ones, that a cutout is shown in."""
    places = [band_index(cutout.bands, band) for band in stretch.bands]
    if not places or None in places:
        missing = cutout.missing_bands
        usual = display_bands(cutout.bands)
        if all(band in missing for band in usual):
            usual = display_bands(tuple(band for band in cutout.bands if band not in missing))
        places = [cutout.bands.index(band) for band in usual]
    return cutout.pixels[[place for place in places if place is not None]]
