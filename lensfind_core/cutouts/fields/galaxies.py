"""Finding and measuring the galaxies of one image with sep. A galaxy and its arcs are one object.

Reviews of fields know their objects by what is found here, so the recipe is part of their format.
"""

import math
from collections.abc import Sequence

import numpy as np
import sep

from lensfind_core.cutouts.fields.gaps import gaps_in, has_true_zeros
from lensfind_core.runtime.arrays import AnyArray, Flags, Floats, Pixels

SKY_MESH_PIX = 64  # after binning
# In units of the noise of the smoothed sum of the bands:
OUTLINE, FAINTEST_PEAK = 3.0, 6.0
CORE_ARCSEC = 0.5  # the radius in which pieces are compared
# A faint or blue piece near a galaxy is taken for a lensed image. Stars and small galaxies have
# less reach, and a piece that is drawn out round the galaxy may lie twice as far away.
REACH_RADII = 5.0
REACH_ARCSEC, SPACE_REACH_ARCSEC = (1.0, 4.0), (1.0, 2.5)  # the lenses that need space are smaller
SPACE_PIXEL_ARCSEC = 0.3  # after binning
KRON_RADII = 2.5
# Few counts have a longer tail than a Gaussian. Adding this share of one count to the noise keeps
# false peaks as rare: it is the Cornish-Fisher term for skewness, at `FAINTEST_PEAK`.
COUNT_TAIL = 0.45
SMOOTHED_NOISE = 6  # of independent pixels with a noise of 1, after `_smoothed`
SHAPE = ("x", "y", "half_light_radius", "a", "b", "angle_deg", "snr")


def find_galaxies(
    bands: Sequence[Pixels], pixel_arcsec: float, variances: Sequence[Pixels | None] = ()
) -> Floats:
    """Return a row for each object: the columns of `SHAPE`, and then its flux in each band.

    Parameters
    ----------
    bands : sequence of ndarray, shape (y, x)
        On one grid, from blue to red, and used up. See `gaps_in` for the pixels with no data.
    pixel_arcsec : float
    variances : sequence of ndarray or None
        Of each band that has a map. Only its pattern counts, since many maps are relative; the
        level of the noise is measured. NaN means no data.

    Returns
    -------
    ndarray, shape (object, 7 + band)
        Lengths are in pixels. The flux is that in the ellipse of 2.5 radii of Kron (1980), as
        SExtractor's FLUX_AUTO, and NaN where a band has no data at the centre.
    """
    variances = variances or [None] * len(bands)
    gaps = [
        gaps_in(band) if variance is None else gaps_in(band) | ~np.isfinite(variance)
        for band, variance in zip(bands, variances, strict=True)
    ]
    counted = [has_true_zeros(band) for band in bands]
    noises = [
        (_remove_sky_of_counts if counts else _remove_sky)(band, gap)
        for band, gap, counts in zip(bands, gaps, counted, strict=True)
    ]
    usable = [at for at, noise in enumerate(noises) if noise > 0]
    if not usable:
        return np.empty((0, len(SHAPE) + len(bands)))
    # Red bands count for more, so that a lens outshines its arcs.
    weights = {at: (1 + at) / noises[at] for at in usable}
    total = np.sum([bands[at] * weights[at] for at in usable], axis=0)
    pattern = None
    if any(variances[at] is not None for at in usable):
        pattern = np.sum(
            [_relative(variances[at], gaps[at]) * (1 + at) ** 2 for at in usable], axis=0
        )
    least_noise = math.hypot(*(1 + at for at in usable if counted[at]))
    everywhere = np.logical_and.reduce([gaps[at] for at in usable])
    pieces, snr = _extract(total, everywhere, pattern, least_noise)
    x, y = _centres(total, pieces)
    core_pix = max(CORE_ARCSEC / pixel_arcsec, 1)
    cores = np.array([sep.sum_circle(bands[at], x, y, core_pix)[0] / noises[at] for at in usable])
    inner, _ = sep.flux_radius(total, x, y, np.full(len(x), 4 * core_pix), 0.5, subpix=1)
    limits = SPACE_REACH_ARCSEC if pixel_arcsec < SPACE_PIXEL_ARCSEC else REACH_ARCSEC
    kept = _galaxies((x + 1j * y) * pixel_arcsec, inner * pixel_arcsec, pieces, cores, limits)
    pieces, snr, x, y = pieces[kept], snr[kept], x[kept], y[kept]

    a, b = (np.fmax(pieces[axis], 0.5) for axis in "ab")
    ellipse = x, y, a, b, np.clip(np.nan_to_num(pieces["theta"]), -1.5707, 1.5707)
    reach = np.clip(KRON_RADII * np.nan_to_num(sep.kron_radius(total, *ellipse, 4.0)[0]), 3, 6)
    fluxes = np.array([sep.sum_ellipse(band, *ellipse, reach, subpix=1)[0] for band in bands])
    whole = sum(fluxes[at] * weights[at] for at in usable)
    radius, _ = sep.flux_radius(total, x, y, reach * a, 0.5, normflux=whole, subpix=3)
    fluxes[np.array([gap[pieces["ypeak"], pieces["xpeak"]] for gap in gaps])] = np.nan
    return np.column_stack([x, y, radius, a, b, np.degrees(ellipse[-1]), snr, *fluxes])


def _remove_sky(band: Pixels, gaps: Flags) -> float:
    """Subtract the sky and set the gaps to zero, in place; return the noise, or 0 if there is none."""
    band[gaps] = 0
    sky = _sky_of(band, gaps)
    band -= _enlarged(sky.back(), band.shape)
    band[gaps] = 0
    return 0.0 if gaps[::2, ::2].all() else float(np.nan_to_num(sky.globalrms))


def _remove_sky_of_counts(band: Pixels, gaps: Flags) -> float:
    """Do as `_remove_sky` for a sky of few counts, whose median and clipped scatter are 0."""
    values = band[~gaps]
    if not (values > 0).any():
        return 0.0
    count = float(np.percentile(values[values > 0], 10))  # what one photon adds
    for _ in range(5):
        values = values[values <= values.mean() + 4 * values.std() + 2 * count]
    band -= values.mean()
    band[gaps] = 0
    return float(values.std()) + COUNT_TAIL * count


def _relative(variance: Pixels | None, gaps: Flags) -> Pixels:
    """Return a variance over its median, which is 1 if there is no map; 0 in the gaps."""
    if variance is None:
        return (~gaps).astype(np.float32)
    good = variance[::2, ::2][~gaps[::2, ::2]]
    typical = np.median(good[:: 1 + len(good) // 10_000]) if len(good) else np.float32(1)
    return np.where(gaps, np.float32(0), variance / typical)


def _sky_of(image: Pixels, gaps: Flags) -> sep.Background:
    """Measure the sky on every fourth pixel, which is ample."""
    some, bad = (np.ascontiguousarray(whole[::2, ::2]) for whole in (image, gaps))
    return sep.Background(some, mask=bad, bw=SKY_MESH_PIX // 2, bh=SKY_MESH_PIX // 2)


def _enlarged(half: Pixels, shape: tuple[int, ...]) -> Pixels:
    return half.repeat(2, axis=1)[:, : shape[1]].repeat(2, axis=0)[: shape[0]]


def _smoothed(image: Pixels, middle: int = 2) -> Pixels:
    """Return an image convolved with (1, ``middle``, 1) along both axes."""
    smooth = np.pad(image, 1)
    smooth = smooth[:-2] + smooth[2:] + middle * smooth[1:-1]
    return smooth[:, :-2] + smooth[:, 2:] + middle * smooth[:, 1:-1]


def _extract(
    total: Pixels, gaps: Flags, pattern: Pixels | None, least_noise: float
) -> tuple[AnyArray, Floats]:
    """Return sep's detections and the significance of their peaks.

    The noise is measured after smoothing, since that of resampled images is correlated. ``pattern``
    is the variance of ``total`` but for a factor, and ``least_noise`` a floor for a pixel's noise.
    """
    smooth = _smoothed(total)
    factor = None if pattern is None else np.sqrt(_smoothed(pattern, 4)) + np.float32(1e-6)
    sky = _sky_of(smooth if factor is None else smooth / factor, gaps)
    noise = _enlarged(np.fmax(sky.rms(), sky.globalrms), smooth.shape)
    if factor is not None:
        noise *= factor
    if least_noise:
        noise = np.fmax(noise, np.float32(SMOOTHED_NOISE * least_noise))
    lit = np.count_nonzero(smooth > OUTLINE * noise)
    sep.set_extract_pixstack(2 * lit + 10_000)
    sep.set_sub_object_limit(max(lit // 20, 1024))
    pieces = sep.extract(
        smooth, OUTLINE, err=noise, minarea=3, filter_kernel=None, deblend_cont=1e-5, clean=False
    )
    snr = pieces["peak"] / noise[pieces["ypeak"], pieces["xpeak"]]
    return pieces[snr >= FAINTEST_PEAK], snr[snr >= FAINTEST_PEAK]


def _centres(total: Pixels, pieces: AnyArray) -> tuple[Floats, Floats]:
    """Return the centres of the peaks. That of all the light would be drawn towards an arc."""
    peak_x, peak_y = pieces["xpeak"].astype(float), pieces["ypeak"].astype(float)
    x, y, _ = sep.winpos(total, peak_x, peak_y, np.ones(len(pieces)), subpix=1)
    near = np.hypot(x - peak_x, y - peak_y) < 1.5
    return np.where(near, x, peak_x), np.where(near, y, peak_y)


def _galaxies(
    places_arcsec: AnyArray,
    radii_arcsec: Floats,
    pieces: AnyArray,
    cores: Floats,
    reach_arcsec: tuple[float, float],
) -> Flags:
    """Tell which pieces are objects in their own right, and no part or lensed image of another.

    Places are complex numbers, and ``cores`` has the central light of each piece in each band.
    """
    one, other = _pairs(places_arcsec, 2 * reach_arcsec[1])
    step = places_arcsec[other] - places_arcsec[one]
    cores = np.fmax(cores, 0) + 2  # so that noise has no colour
    half = max(len(cores) // 2, 1)
    blue, red = cores[:half].sum(axis=0), cores[-half:].sum(axis=0)
    redness, roundness = red / blue, pieces["b"] / pieces["a"]
    claim = pieces["npix"] * red * (redness * roundness) ** 2  # to be the lens
    share, bluer = red[other] / red[one], redness[other] < 0.8 * redness[one]
    across = np.abs(np.cos(np.angle(step) - pieces["theta"][other])) < 0.5
    arc = across & (roundness[other] < 0.6)
    apart = np.abs(step) / np.clip(REACH_RADII * radii_arcsec[one], *reach_arcsec)
    inside = np.abs(step) < np.clip(2 * radii_arcsec[one], 0.5, 1.6)
    image = (apart < 1) & ((share < 0.3) | ((share < 1.5) & (bluer | arc)))
    telling = bluer if len(cores) > 1 else roundness[other] < 0.4
    wide_arc = (apart < 2) & arc & (share < 0.25) & telling
    belongs = (claim[other] < claim[one]) & (inside | image | wide_arc)
    one, other = one[belongs], other[belongs]
    kept = np.ones(len(pieces), bool)
    order = np.argsort(-claim[one], kind="stable")
    for host, piece in zip(one[order].tolist(), other[order].tolist(), strict=True):
        kept[piece] &= not kept[host]
    return kept


def _pairs(places: AnyArray, within: float) -> tuple[AnyArray, AnyArray]:
    """Return both orders of each close pair. SciPy's tree would delay the first page by its import."""
    order = np.argsort(places.real)
    ends = places.real[order].searchsorted(places.real[order] + within)
    counts = ends - np.arange(len(order)) - 1
    first = np.repeat(np.arange(len(order)), counts)
    second = np.arange(len(first)) - np.repeat(counts.cumsum() - ends, counts)
    near = np.abs(places[order[first]] - places[order[second]]) < within
    one, other = order[first[near]], order[second[near]]
    return np.append(one, other), np.append(other, one)
