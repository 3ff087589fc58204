"""The views that take the central galaxy away."""

import math
from dataclasses import replace

import numpy as np

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.cutouts.sample import middle
from lensfind_core.display.asinh import TOP, coloured, hue_places
from lensfind_core.display.bigeye import bigeye, burnout_levels
from lensfind_core.display.palette import may_have_sharp_band, palette_of
from lensfind_core.display.picture import Picture, Stretch, finished
from lensfind_core.display.planes import MAX_SIDE_PIX, shown_places, smoothing_pix
from lensfind_core.display.signal import shown_signal
from lensfind_core.imaging.misfit import credible
from lensfind_core.imaging.registration import matched
from lensfind_core.imaging.sky import sky_and_noise
from lensfind_core.imaging.smoothing import shrink, smooth
from lensfind_core.imaging.stretches import brightness, burnt, clipped_noise
from lensfind_core.runtime.arrays import Flags, Pixels

RESIDUAL_FLOOR = 0.6  # of the usual noise floor: with the galaxy gone, fainter light can show
BEND, PEDESTAL = 0.3, 0.25  # of the stretch, over that floor; the sky's light, over the bend
MAX_CORRELATION = 3.5
CLEAR_CORE, WINGS_PIX = 20, 2.5  # a core's signal-to-noise; the sigma of a PSF's wings
WING_SHARES = (-0.6, 0.1)  # the most that is taken from, and added to, the red band
CORE_SHARE = 0.15  # of the peak: brighter pixels give the galaxy's colour
# Of the galaxy's light: what PSFs of unlike shape leave of it; and what 8 bits and JPEG leave.
LINEAR_ERROR, PICTURE_ERROR = 0.03, 0.08
# Of a smoothed pixel: what may be burnt or missing; and the less that two bands of a picture bear.
BURNT_SHARE, TRACE = 0.3, 0.04
RIM_SHARE = 0.2  # likewise, for the rim of a burnt core; tuned on the Legacy Surveys `train` part
CENTRE_PIX = 4  # how far from the middle a burnt core may begin
HATCH_LEVELS, HATCH_PIX = (12, 60), 4  # of 255, either side of the sky's level; the period


def blue_less_red(cutout: Cutout, stretch: Stretch) -> Picture:
    """Take the red, scaled to match the galaxy, from the blue. One band stays as it is."""
    if len(places := shown_places(cutout, stretch)) == 1:
        return bigeye(cutout, stretch)
    snr = matched(*shown_snr(cutout, stretch, places))
    galaxy = _red_as_blue(snr[0], snr[1:].mean(axis=0))[None]
    error, share = (PICTURE_ERROR, TRACE) if cutout.is_picture else (LINEAR_ERROR, BURNT_SHARE)
    known = _known(cutout, stretch, share)
    return _deep(credible(snr[:1] - galaxy, galaxy, known, error), stretch, known)


def _red_as_blue(blue: Pixels, red: Pixels) -> Pixels:
    """Return the red band, scaled to match the galaxy in the blue.

    Its PSF may have wings that no Gaussian gives the blue's, so they are fitted and taken off. Hardly
    any are added: that would take a ring away.
    """
    height, width = red.shape
    inner = np.s_[
        2 * height // 5 : height - 2 * height // 5, 2 * width // 5 : width - 2 * width // 5
    ]
    bright = np.zeros(red.shape, bool)
    bright[inner] = red[inner] > max(CORE_SHARE * red[inner].max(), 0)
    if not bright.any():
        return np.zeros_like(red)
    if red[bright].max() > CLEAR_CORE:
        wings = smooth(red, WINGS_PIX)
        (own, share), *_ = np.linalg.lstsq(np.transpose([red[bright], wings[bright]]), blue[bright])
        red = red + wings * np.float32(np.clip(share / own, *WING_SHARES) if own > 0 else 0)
    return np.asarray(red * max(np.median(blue[bright] / np.maximum(red[bright], 1e-3)), 0))


def subtracted(cutout: Cutout, stretch: Stretch) -> Picture:
    """Take a smooth model of the central galaxy from each band.

    A band that is much sharper than the others gives all the detail, as in the luminance view.
    """
    palette = palette_of(cutout)
    sharp = has_sharp_band(cutout) and cutout.bands[palette.sharpest] not in cutout.missing_bands
    if stretch.bands or not sharp:
        residual = without_galaxy(cutout, stretch, shown_places(cutout, stretch))
        return _deep(residual, stretch, _known(cutout, stretch, RIM_SHARE))
    detail = without_galaxy(cutout, stretch, [palette.sharpest])
    hues = smooth(without_galaxy(cutout, stretch, hue_places(cutout, stretch)), 1.5).clip(0) + 2.5
    shown = TOP * _brightness(detail, stretch)[0]
    levels = coloured(shown, hues / hues.mean(axis=0))
    return finished(_hatched(levels, detail, _known(cutout, stretch, RIM_SHARE)), detail, stretch)


def without_galaxy(cutout: Cutout, stretch: Stretch, places: list[int]) -> Pixels:
    """Return what the galaxy's model leaves of some bands, in the unit of `shown_snr`."""
    from lensfind_core.imaging.blemishes import without_blemishes
    from lensfind_core.imaging.galaxy import galaxy_model

    snr, pixel_noise = shown_snr(cutout, stretch, places)
    known = _known(cutout, stretch, BURNT_SHARE)
    noise = np.full(len(snr), _noise_left(cutout, stretch), np.float32)
    model = galaxy_model(snr, noise, known, stiff=cutout.is_picture)
    if cutout.is_picture:
        return without_blemishes(snr - model, model, ~_core(_known(cutout, stretch, RIM_SHARE)))
    # The seeing is matched last: a ring passes for worse seeing, and blurring would hide it.
    return matched(snr, pixel_noise, credible(snr - model, model, known, LINEAR_ERROR))


def shown_snr(cutout: Cutout, stretch: Stretch, places: list[int]) -> tuple[Pixels, Pixels]:
    """Return some bands over their noise, and the noise of a pixel in that unit.

    Resampling and JPEG make noise correlated, and so as good as higher: that counts here.
    """
    signal, noise = shown_signal(cutout, stretch, places)
    smoothed = np.array([sky_and_noise(plane)[1] for plane in signal], np.float32)
    smoothed = clipped_noise(signal, smoothed) if cutout.is_picture else smoothed
    as_white = np.clip(smoothed / _noise_left(cutout, stretch), noise, MAX_CORRELATION * noise)
    return signal / as_white[:, None, None], noise / as_white


def _noise_left(cutout: Cutout, stretch: Stretch) -> float:
    """Return the share of white noise that the smoothing leaves."""
    return 1 / max(2 * math.sqrt(math.pi) * smoothing_pix(cutout, stretch), 1)


def has_sharp_band(cutout: Cutout) -> bool:
    """Tell whether one band of a cutout's collection is much sharper than the others."""
    return (
        not cutout.is_picture
        and may_have_sharp_band(cutout.bands)
        and palette_of(cutout).has_sharp_band
    )


def _known(cutout: Cutout, stretch: Stretch, share: float) -> Flags:
    """Return where the smoothed light owes less than ``share`` to a burnt core or a gap in one."""
    pixels = shrink(cutout.pixels[shown_places(cutout, stretch)], max_side_pix=MAX_SIDE_PIX)
    gaps = np.isnan(pixels)
    lost = np.asarray(gaps[~gaps.all(axis=(1, 2))].any(axis=0))
    if cutout.is_picture:
        lost |= burnt(brightness(pixels, cutout.full_scale))
    if not lost.any():
        return ~lost
    return smooth(lost.astype(np.float32), smoothing_pix(cutout, stretch)) < share


def _brightness(snr: Pixels, stretch: Stretch) -> Pixels:
    """Return a residual from 0 up to 1 at its burnout, with a dark grey sky that shows deficits too.

    All bands share one burnout in units of their noise, so that arcs keep their colour.
    """
    floor = RESIDUAL_FLOOR * stretch.floor_sigma
    deeper = replace(stretch, floor_sigma=floor, percentile=max(stretch.percentile, 99))
    level = float(burnout_levels(snr, np.ones(len(snr), np.float32), deeper).max())
    soft = BEND * floor
    stretched = np.arcsinh(np.maximum(snr / soft + PEDESTAL, 0))
    return np.asarray(stretched / math.asinh(level / soft + PEDESTAL), np.float32)


def _deep(snr: Pixels, stretch: Stretch, known: Flags) -> Picture:
    return finished(_hatched(255 * _brightness(snr, stretch), snr, known), snr, stretch)


def _core(known: Flags) -> Flags:
    """Return the unknown pixels that are connected to the middle. Burnt neighbours are not."""
    from scipy.ndimage import label

    regions, _ = label(~known)
    central = middle(regions[None], CENTRE_PIX)
    return np.isin(regions, central[central > 0])


def _hatched(levels: Pixels, residual: Pixels, known: Flags) -> Pixels:
    """Draw dim stripes where nothing is known and nothing is shown, so that it does not pass for sky."""
    y, x = np.nonzero(~known & ~residual.any(axis=0))
    levels[:, y, x] = np.take(HATCH_LEVELS, (x + y) % HATCH_PIX == 0)
    return levels
