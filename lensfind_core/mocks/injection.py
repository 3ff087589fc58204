"""Lenses of a chosen size and brightness, painted on real galaxies to see which a search would keep."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lensfind_core.cutouts.collection import Cutout, Cutouts
from lensfind_core.errors import LensfindError
from lensfind_core.mocks.arcs import signal_to_noise
from lensfind_core.mocks.painting import ArcPainter, signal_of, stated_psfs, with_light
from lensfind_core.runtime.arrays import Floats, Pixels

WIDEST = 0.35  # of a cutout's side: the largest radius that the painter paints
EXAMPLES = 400  # cutouts, for the colours
CALIBRATED = 15  # of those, for the typical PSF and zero point
APERTURE_ARCSEC = 2.0  # the radius within which a galaxy's brightness is measured


@dataclass(frozen=True, kw_only=True)
class Injector:
    """Draws the Einstein radius and the arcs' signal-to-noise evenly in their logarithms."""

    painter: ArcPainter
    radii_arcsec: tuple[float, float]
    arc_snr: tuple[float, float]
    seed: int
    zero_point: float | None = None  # of the middle band, for the hosts that have none

    @classmethod
    def for_survey(
        cls,
        cutouts: Cutouts,
        seed: int,
        *,
        radii_arcsec: tuple[float, float] | None,
        arc_snr: tuple[float, float],
    ) -> "Injector":
        """Return the injector that suits a collection, with radii that fit into its cutouts.

        Training favours the sources on caustics and the off-centre groups that searches publish. A
        selection function must not, and needs the width of the PSF itself.
        """
        places = np.random.default_rng(seed).permutation(len(cutouts))[:EXAMPLES]
        ids = [cutouts.ids[at] for at in places]
        painter = replace(ArcPainter.for_survey(cutouts, ids), caustic_share=0, group_offset=0)
        example, looks = cutouts.example(), (cutouts.read(name)[1] for name in ids[:CALIBRATED])
        alike = [one for one in looks if one and one.bands == example.bands] or [example]
        widths = np.median(
            [[psf.value.fwhm_pix for psf in one.calibration.psfs] for one in alike], 0
        )
        if example.is_picture and not cutouts.given.fwhm_arcsec:
            widths[:] = widths.min()  # a stretch widens the sources most in the brightest band
        painter = replace(painter, fwhms_pix=widths)
        points = [point for one in alike if np.isfinite(point := _zero_point(one))]
        widest = WIDEST * min(example.pixels.shape[1:]) * painter.pixel_scale_arcsec
        usual = painter.einstein_radius_arcsec
        low, high = radii_arcsec or (min(usual[0], widest) / 2, usual[-1])
        if low > widest:
            raise LensfindError(
                f"These cutouts hold no ring wider than {widest:.2g}″; give smaller `radii_arcsec`."
            )
        radii = low, min(high, widest)
        return cls(
            painter=painter,
            radii_arcsec=radii,
            arc_snr=arc_snr,
            seed=seed,
            zero_point=float(np.median(points)) if points else None,
        )

    def inject(self, hosts: Cutouts, ids: Sequence[str], turn: int) -> tuple[Cutouts, Floats]:
        """Return some hosts with arcs, under their own IDs, and what was painted.

        That has the shape (object, 4): the radius; the matched-filter signal-to-noise against the
        sky in all bands; the host's magnitude in the middle band, for a zero point of 0 if none is
        known; and the arcs' contrast.
        """
        painted, truth = {}, []
        for name in ids:
            rng = np.random.default_rng(
                [self.seed, turn, zlib.crc32(name.encode(errors="replace"))]
            )
            radius, snr = (
                np.exp(rng.uniform(*np.log(e))) for e in (self.radii_arcsec, self.arc_snr)
            )
            signal, noise = signal_of(host := hosts[name])
            arcs, radius = self.painter.arcs(
                signal, noise, rng, radius_arcsec=radius, psfs=stated_psfs(host)
            )
            arcs *= snr / (signal_to_noise(arcs, noise) or 1)
            painted[name] = with_light(host, arcs)
            point = np.nan_to_num(_zero_point(host), nan=self.zero_point or 0.0)
            magnitude = point + self._magnitude(signal[len(signal) // 2])
            truth.append((radius, snr, magnitude, _contrast(arcs, signal, noise)))
        return HeldCutouts(painted, hosts.bands), np.array(truth)

    def _magnitude(self, signal: Pixels) -> float:
        y, x = (np.arange(size) - (size - 1) / 2 for size in signal.shape)
        inside = np.hypot(y[:, None], x) * self.painter.pixel_scale_arcsec <= APERTURE_ARCSEC
        flux = float(signal[inside].sum())
        return -2.5 * np.log10(flux) if flux > 0 else np.nan


def _contrast(arcs: Pixels, galaxy: Pixels, noise: Pixels) -> float:
    """Return the arcs' light over the galaxy's, both weighted as by the arcs' matched filter.

    The galaxy counts as at least as bright as the noise, so that the ratio stays finite.
    """
    arcs, galaxy = (light / noise[:, None, None] for light in (arcs, galaxy))
    return float((arcs**2).sum() / max((arcs * galaxy).sum(), arcs.sum(), 1e-9))


def _zero_point(cutout: Cutout) -> float:
    return float(cutout.zero_point[len(cutout.bands) // 2])


class HeldCutouts(Cutouts):
    """Some cutouts in memory, by ID."""

    def __init__(self, cutouts: dict[str, Cutout], bands: tuple[str, ...]) -> None:
        self._cutouts, self.ids, self.bands = cutouts, list(cutouts), bands

    def version(self, object_id: str) -> str:
        return "painted"

    def _read(self, object_id: str) -> Cutout:
        return self._cutouts[object_id]
