"""Which PSF a fit uses: the data's own, else the user's width, else a header's, else an estimate."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from lensfind_core.cutouts.calibration import Calibration
from lensfind_core.cutouts.collection import Cutout
from lensfind_core.cutouts.families import family_of
from lensfind_core.cutouts.sample import Sample, middle
from lensfind_core.imaging.sky import sky_and_noise
from lensfind_core.imaging.stretches import USUAL_STRENGTH, brightness, stretch_strength
from lensfind_core.lensfit import psf
from lensfind_core.runtime.arrays import Floats, Pixels

USUAL_FWHM_ARCSEC, USUAL_SCALE_ARCSEC = 0.8, {"space": 0.1, "ground": 0.2, "pictures": 0.2}
USUAL_FWHM_PIX = {"space": 1.8, "ground": 3.8, "pictures": 4.0}
ESTIMATE = "an estimate"
SMALLEST_OVER_PSF = 1.2  # the smallest sources are mostly galaxies, and wider than the PSF


@dataclass(frozen=True, kw_only=True)
class Seeing:
    """What is known of a whole collection's PSF, and of how its pictures were stretched."""

    fwhm_arcsec: float | None = None  # as the user gave it
    estimates_pix: Mapping[str, float] = field(default_factory=dict)  # by band
    stretch_strength: float = USUAL_STRENGTH  # of pictures

    @classmethod
    def of(cls, sample: Sample, fwhm_arcsec: float | None = None) -> Self:
        """Estimate the width in each band that has sources enough to tell."""
        usual = _usual_pix(sample.example)
        estimates = {
            band: float(np.clip(found.smallest_pix / SMALLEST_OVER_PSF, 0.6 * usual, 1.25 * usual))
            for band, found in zip(sample.example.bands, sample.sharpness, strict=True)
            if found
        }
        pictures = (
            brightness(one.pixels, one.full_scale) for one in sample.cutouts if one.full_scale
        )
        return cls(
            fwhm_arcsec=fwhm_arcsec,
            estimates_pix=estimates,
            stretch_strength=stretch_strength(pictures),
        )

    @staticmethod
    def scale_of(cutout: Cutout) -> float:
        """Return the pixel scale; if none is stated, one that serves the priors and no more."""
        return cutout.pixel_scale_arcsec or USUAL_SCALE_ARCSEC[family_of(cutout)]

    def kernel(self, cutout: Cutout, calibration: Calibration, at: int) -> tuple[Floats, str]:
        """Return the PSF of a band on the cutout's pixels, and where it is from."""
        band = cutout.bands[at]
        if band in calibration.psf:
            kernel, step = calibration.psf[band]
            return psf.rebinned(kernel.astype(np.float64), 1 / step), "the data"
        if self.fwhm_arcsec and cutout.pixel_scale_arcsec:
            return psf.moffat(self.fwhm_arcsec / cutout.pixel_scale_arcsec), "the given width"
        if band in calibration.fwhm_pix:
            return psf.moffat(calibration.fwhm_pix[band]), "the header's width"
        known = [*self.estimates_pix.values()] or [_usual_pix(cutout)]
        width = self.estimates_pix.get(band, float(np.median(known)))
        return psf.moffat(min(width, max(_core_pix(cutout.pixels[at]), 0.5 * width))), ESTIMATE


def _core_pix(plane: Pixels) -> float:
    """Return the FWHM of what is in the middle, if it is bright: no PSF is wider."""
    sky, noise = sky_and_noise(plane)
    core = np.nan_to_num(middle(plane[None], 12) - sky)
    if core.max() < 30 * noise:
        return np.inf
    return 0.9 * 2 * float(np.sqrt(np.clip((core / core.max() - 0.35) / 0.3, 0, 1).sum() / np.pi))


def _usual_pix(cutout: Cutout) -> float:
    """Return the width that surveys of this kind have. Too narrow a one does little harm."""
    family, scale = family_of(cutout), cutout.pixel_scale_arcsec
    if family == "ground" and scale:  # services resample such data to small pixels
        return float(np.clip(USUAL_FWHM_ARCSEC / scale, 1.8, 16))
    if family == "pictures" and scale and scale < 0.13:
        family = "space"
    return max(USUAL_FWHM_PIX[family], 0.08 / scale if scale else 0)
