"""One object of a mock survey, fixed by a seed and an index."""

import math
from typing import NamedTuple

import numpy as np

from lensfind_core.imaging.smoothing import smooth
from lensfind_core.mocks import galaxies
from lensfind_core.mocks.arcs import add_arcs, as_group, draw_lens, signal_to_noise
from lensfind_core.mocks.artifacts import ARTIFACTS, artifact_light
from lensfind_core.mocks.canvas import Canvas
from lensfind_core.mocks.survey import Survey, draw
from lensfind_core.runtime.arrays import Pixels


class Rendering(NamedTuple):
    """A scene's pixels, shape (band, y, x)."""

    pixels: Pixels
    arcs: Pixels  # their light alone, without noise


class Scene:
    """What one object is. Making it is cheap; `render` does the work.

    The arcs have a random stream of their own. So a lens without them is, pixel for pixel, what
    the same scene would be as a plain elliptical. Each ``epoch`` has its own PSF and noise.
    """

    def __init__(
        self, survey: Survey, seed: int, index: int, lens_fraction: float = 0.5, epoch: int = 0
    ) -> None:
        self.survey = survey
        self._seeds = [[seed, index, stream] for stream in range(4)]
        self._seeds[3] += [epoch] if epoch else []
        rng = np.random.default_rng(self._seeds[0])
        deflector, contaminant = _pick(survey.deflectors, rng), _pick(survey.contaminants, rng)
        self.kind = "lens" if rng.random() < lens_fraction else contaminant
        self.host = deflector if self.is_lens else contaminant  # what it is, arcs apart
        self._artifact_seed = [seed, index, 6]
        if survey.artifact_share:
            chance, which = np.random.default_rng(self._artifact_seed).random(2)
            if chance < survey.artifact_share:
                self.kind, self.host = list(ARTIFACTS)[int(which * len(ARTIFACTS))], "nothing"
        self.galaxy = galaxies.draw_galaxy(
            draw(survey.galaxy_mag, rng), draw(survey.einstein_radius_arcsec, rng), rng
        )
        snr = draw(survey.arc_snr, rng)
        self.arc_snr = snr if self.is_lens else 0.0

    @property
    def is_lens(self) -> bool:
        """Whether it has arcs."""
        return self.kind == "lens"

    @property
    def is_star(self) -> bool:
        """Whether it is a single point of light."""
        return self.kind in ("star", "point")

    @property
    def einstein_radius_arcsec(self) -> float:
        """NaN for a non-lens."""
        return self.galaxy.einstein_radius_arcsec if self.is_lens else math.nan

    def render(self) -> Rendering:
        """Return the scene as the survey sees it."""
        survey = self.survey
        sky_rng, arc_rng, rng = map(np.random.default_rng, self._seeds[1:])
        origin = rng.normal(0, survey.centring_pix, 2)
        sky, lensed = (
            Canvas(
                (survey.size_pix,) * 2,
                survey.pixel_scale_arcsec,
                survey.wavelengths_nm,
                tuple(origin),
            )
            for _ in range(2)
        )
        fwhms = np.array([band.fwhm_arcsec for band in survey.bands])
        fwhms *= 1 + survey.seeing_scatter * rng.uniform(-1, 1, len(fwhms))
        psfs = sky.moffat(
            fwhms,
            rng.uniform(survey.moffat_beta[0], survey.moffat_beta[1]),
            math.exp(rng.normal(0, survey.psf_stretch)),
        )
        galaxies.KINDS[self.host](sky, self.galaxy, sky_rng)
        galaxies.field(
            sky, survey.neighbours, max(b.depth_mag for b in survey.bands) - 0.3, sky_rng
        )
        light = sky.observed(psfs)
        arcs = np.zeros_like(light)
        if self.arc_snr:
            lens = draw_lens(self.galaxy.einstein_radius_arcsec, self.galaxy.ellipse, arc_rng)
            lens = as_group(lens, survey.group_offset, arc_rng)
            quasar = arc_rng.random() < survey.quasar_share
            on_caustic = bool(survey.caustic_share) and (
                arc_rng.random() < survey.caustic_share * lens.einstein_radius_arcsec**0.5
            )
            add_arcs(
                lensed,
                lens,
                arc_rng,
                quasar=quasar,
                on_caustic=on_caustic,
                red_share=survey.red_share,
            )
            arcs = lensed.observed(psfs)
            arcs *= self.arc_snr / (signal_to_noise(arcs, survey.noise, survey.glare * light) or 1)
        pixels = self._with_noise(light + arcs, rng)
        if self.kind in ARTIFACTS:
            fwhm_pix = float(fwhms.mean()) / survey.pixel_scale_arcsec
            rng = np.random.default_rng([*self._artifact_seed, 1])
            noise = survey.noise.astype(np.float32)[:, None, None]
            pixels += noise * artifact_light(self.kind, pixels.shape, fwhm_pix, rng)
        return Rendering(pixels, arcs)

    def _with_noise(self, light: Pixels, rng: np.random.Generator) -> Pixels:
        sky_noise = self.survey.noise.astype(np.float32)[:, None, None]
        noise = rng.standard_normal(light.shape, np.float32)
        noise *= sky_noise * np.sqrt(
            1 + np.maximum(light, 0) / (self.survey.poisson_level * sky_noise)
        )
        for plane, band in zip(noise, self.survey.bands, strict=True):
            if band.noise_correlation_pix:
                plane[:] = smooth(plane, band.noise_correlation_pix)
        return light + noise


def _pick(shares: dict[str, float], rng: np.random.Generator) -> str:
    limits = np.cumsum(list(shares.values()))
    return list(shares)[int(limits.searchsorted(rng.random() * limits[-1]))]
