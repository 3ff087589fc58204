"""A picture that is ready for any burnout, and the settings that it is made with."""

from dataclasses import dataclass

import numpy as np

from lensfind_core.imaging.sky import sky_and_noise
from lensfind_core.imaging.smoothing import smooth
from lensfind_core.runtime.arrays import Bytes, Pixels

GREY_SIGMA, COLOUR_SIGMA = (
    2.0,
    4.5,
)  # a detection up to the first is grey; from the second, in colour
DETECTION_PIX = 1.2
DETECTION_NOISE = (0.3, 1.05)  # in a pixel's noise: from three bands' white noise to resampled


@dataclass(frozen=True, kw_only=True)
class Stretch:
    """How cutouts are scaled, but for the live burnout factor."""

    percentile: float = 97.0
    floor_sigma: float = 10.0
    smoothing_pix: float | None = None  # None: 0.7 for space data and 1.0 for ground data
    bands: tuple[str, ...] = ()  # one, or blue, green and red; none to let lensfind choose
    true_colours: bool = False  # one burnout for all bands
    inverted: bool = True  # for a single band
    grey_sky: bool = True  # colour fades where there is no signal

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


def as_picture(levels: Pixels, *, inverted: bool = False) -> Picture:
    """Return the picture of ``levels`` (band, y, x), which run from blue to red and upwards."""
    channels = np.stack(list(levels[::-1, ::-1]), axis=-1)
    return Picture(channels, inverted and len(levels) == 1)


def finished(levels: Pixels, snr: Pixels, stretch: Stretch) -> Picture:
    """Return `as_picture`, with the colour faded to grey where ``snr`` shows nothing.

    ``snr`` (band, y, x) is the smoothed signal over the noise of a pixel. The mean of red, green and
    blue does not change.
    """
    if stretch.grey_sky and len(levels) == 3:
        detection = smooth(snr.sum(axis=0), DETECTION_PIX)
        # Resampled noise is correlated, so it is measured; but a large galaxy is no noise.
        noise = min(max(sky_and_noise(detection)[1], DETECTION_NOISE[0]), DETECTION_NOISE[1])
        share = np.clip((detection / noise - GREY_SIGMA) / (COLOUR_SIGMA - GREY_SIGMA), 0, 1)
        grey = levels.mean(axis=0)
        levels = grey + share * (levels - grey)
    return as_picture(levels, inverted=stretch.inverted)
