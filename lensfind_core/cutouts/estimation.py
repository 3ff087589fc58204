"""The one estimate of a PSF's width, for data that comes with none."""

from collections.abc import Sequence

import numpy as np

from lensfind_core.cutouts.bands import wavelength_nm
from lensfind_core.cutouts.collection import Cutout, Cutouts
from lensfind_core.cutouts.families import family_of
from lensfind_core.cutouts.formats.facts import Fact, Origin
from lensfind_core.cutouts.sample import Sample, Sharpness

USUAL_FWHM_ARCSEC = 0.8  # from the ground
USUAL_SCALE_ARCSEC = {"space": 0.1, "ground": 0.2, "pictures": 0.2}
USUAL_FWHM_PIX = {"space": 1.8, "ground": 3.8, "pictures": 4.0}
# The smallest sources are mostly galaxies. On mocks and on real data they are 1.0 to 1.3 PSFs wide.
SMALLEST_OVER_PSF = 1.15
INFRARED_NM = 1000


def estimated_fwhms_pix(cutouts: Cutouts) -> dict[str, Fact[float]]:
    """Return the PSF's FWHM in each band of a collection, from its sharpest sources.

    The result is kept. Every part of the collection shares it, in another process too if it was
    asked for before the part was sent.
    """
    root = cutouts.root or cutouts
    if root.fwhm_estimates is None:
        sample = Sample(root)
        root.fwhm_estimates = fwhms_from(sample.sharpness, sample.example)
    return root.fwhm_estimates


def fwhms_from(sharpness: Sequence[Sharpness | None], example: Cutout) -> dict[str, Fact[float]]:
    """Return the estimate for each band. One with too few sources takes that of the others."""
    usual = usual_fwhm_pix(example)
    measured = {
        band: float(
            np.clip(
                found.smallest_pix / SMALLEST_OVER_PSF, 0.6 * usual, _most(example, band) * usual
            )
        )
        for band, found in zip(example.bands, sharpness, strict=True)
        if found
    }
    other = (
        Fact(float(np.median([*measured.values()])), Origin.ESTIMATE, "the other bands")
        if measured
        else Fact(usual, Origin.ESTIMATE, "usual for such data")
    )
    return {
        band: Fact(measured[band], Origin.ESTIMATE, "the sharpest sources")
        if band in measured
        else other
        for band in example.bands
    }


def _most(example: Cutout, band: str) -> float:
    """Return how many times the usual width an estimate may be, as a sample may hold no star."""
    steady = family_of(example) == "space" and (wavelength_nm(band) or 0) < INFRARED_NM
    return 1.25 if example.is_picture or (steady and example.pixel_scale_arcsec) else 3.0


def scale_or_usual(cutout: Cutout) -> float:
    """Return the pixel scale in arcseconds; if none is stated, the usual one for such data."""
    return cutout.pixel_scale_arcsec or USUAL_SCALE_ARCSEC[family_of(cutout)]


def usual_fwhm_pix(cutout: Cutout) -> float:
    """Return the width that surveys of this kind have."""
    family, scale = family_of(cutout), cutout.pixel_scale_arcsec
    if family == "ground" and scale:  # services resample such data to small pixels
        return float(np.clip(USUAL_FWHM_ARCSEC / scale, 1.8, 16))
    if family == "pictures" and scale and scale < 0.13:
        family = "space"
    return max(USUAL_FWHM_PIX[family], 0.08 / scale if scale else 0)
