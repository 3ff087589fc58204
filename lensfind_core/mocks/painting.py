"""Simulated arcs on the user's own galaxies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lensfind_core.cutouts.bands import wavelength_nm
from lensfind_core.cutouts.collection import Cutout, Cutouts
from lensfind_core.cutouts.estimation import SMALLEST_OVER_PSF, estimated_fwhms_pix, fwhms_from
from lensfind_core.cutouts.families import family_of
from lensfind_core.cutouts.sample import sharpness_of
from lensfind_core.imaging.centre import find_centre
from lensfind_core.imaging.sky import above_sky
from lensfind_core.imaging.unstretching import NOISE_RANGE, restretched, unstretched
from lensfind_core.mocks import colours
from lensfind_core.mocks.arcs import add_arcs, add_neighbours, as_group, draw_lens, signal_to_noise
from lensfind_core.mocks.canvas import Canvas, Ellipse
from lensfind_core.mocks.survey import Percentiles, draw
from lensfind_core.runtime.arrays import Floats, Pixels

MOFFAT_BETA = 2.8
MAX_CANVAS_PIX = 160
PICTURE_BLUENESS = 0.55  # makers of pictures show a flat spectrum as this power of the frequency
GLARE = 0.1  # this share of the light under an arc hides it as noise does


@dataclass(frozen=True, kw_only=True, eq=False)
class ArcPainter:
    """What arcs must share with a survey: its PSF, and its flux unit in each band."""

    fwhms_pix: Floats  # for the objects whose PSF neither the user nor the data gives
    units: Floats  # of a source with the same flux in every band
    wavelengths_nm: Floats
    pixel_scale_arcsec: float
    einstein_radius_arcsec: Percentiles
    arc_snr: Percentiles = (30, 60, 200)  # for a radius of 2" or less; wider arcs need more
    caustic_share: float = 0.6  # as for a `Survey`, and so is
    group_offset: float = 0.3
    red_share: float = 0.0  # see `add_arcs`

    @classmethod
    def for_survey(cls, cutouts: Cutouts, ids: Sequence[str]) -> "ArcPainter":
        """Return the painter that suits some objects of a collection."""
        example, looks = cutouts.example(), (cutouts.read(name)[1] for name in ids)
        alike = [c for c in looks if c and c.bands == example.bands and not c.missing_bands]
        return cls.matching(
            alike or [example],
            space=family_of(example) == "space",
            fwhms_pix=[width.value for width in estimated_fwhms_pix(cutouts).values()],
        )

    @classmethod
    def matching(
        cls, examples: Sequence[Cutout], *, space: bool, fwhms_pix: Sequence[float] = ()
    ) -> "ArcPainter":
        """Return the painter for a survey, from a few hundred of its cutouts with the same bands.

        Its arcs are as sharp as the smallest sources, which are a little wider than the PSF of
        ``fwhms_pix``; by default that is estimated from the examples. The units come from the
        galaxies' colours, so they need no zero points.
        """
        first = examples[0]
        scale = first.pixel_scale_arcsec or (0.1 if space else 0.2)
        spread = np.geomspace(475, 770 if len(first.bands) < 4 else 900, len(first.bands))
        known = [wavelength_nm(band) for band in first.bands]
        wavelengths = np.array(known if all(known) and not first.is_picture else spread, float)
        signals = [signal_of(cutout) for cutout in examples]
        if len(fwhms_pix) != len(spread):
            snrs = [signal / noise[:, None, None] for signal, noise in signals]
            estimates = fwhms_from(sharpness_of(snrs, len(spread)), first)
            fwhms_pix = [width.value for width in estimates.values()]
        fwhms = np.maximum(SMALLEST_OVER_PSF * np.array(fwhms_pix), 1.2)
        painter = cls(
            fwhms_pix=fwhms,
            units=_units(signals, wavelengths),
            wavelengths_nm=wavelengths,
            pixel_scale_arcsec=scale,
            einstein_radius_arcsec=(0.4, 0.9, 2.0) if space else (1.0, 2.1, 6.0),
        )
        if not first.is_picture:
            return painter
        # A stretch changes widths and colours with brightness, so pictures go by custom.
        return replace(
            painter,
            fwhms_pix=np.full_like(fwhms, fwhms.max()),
            units=(wavelengths / wavelengths[0]) ** -PICTURE_BLUENESS,
            einstein_radius_arcsec=(1.3, 2.8, 7.5),
            arc_snr=(40, 80, 240),
        )

    def paint(
        self,
        cutout: Cutout,
        rng: np.random.Generator,
        *,
        flux: float = 1.0,
        radius_arcsec: float = 0,
        lensed: bool = True,
    ) -> tuple[Cutout, float]:
        """Return ``cutout`` with arcs round its galaxy, and their Einstein radius in arcseconds.

        Only the arcs' light is added: with no ``flux``, every pixel stays as it was. Unless it is
        ``lensed``, the same light comes as plain neighbours, which is the control for the painting.
        """
        arcs, radius = self.arcs(
            *signal_of(cutout),
            rng,
            radius_arcsec=radius_arcsec,
            lensed=lensed,
            psfs=stated_psfs(cutout),
        )
        return with_light(cutout, arcs * flux), radius

    def arcs(
        self,
        signal: Pixels,
        noise: Pixels,
        rng: np.random.Generator,
        *,
        radius_arcsec: float = 0,
        lensed: bool = True,
        psfs: Sequence[Floats | None] = (),
    ) -> tuple[Pixels, float]:
        """Return arcs for the galaxy in ``signal`` (band, y, x; no sky or NaN), and their radius.

        They are seen through ``psfs``, or in a band with none through about the painter's width.
        """
        shape, scale = signal.shape[1:], self.pixel_scale_arcsec
        y, x = (max(size - MAX_CANVAS_PIX, 0) // 2 for size in shape)
        inner = np.s_[:, y : shape[0] - y, x : shape[1] - x]
        galaxy = np.ascontiguousarray((signal / noise[:, None, None]).sum(axis=0))
        centre = np.subtract(find_centre(galaxy, 2.0, 4.0), (np.array(shape) - 1) / 2)
        canvas = Canvas(signal[inner].shape[1:], scale, self.wavelengths_nm, tuple(centre))
        radius = radius_arcsec or draw(self.einstein_radius_arcsec, rng)
        radius = min(radius, 0.35 * min(shape) * scale)
        light = Ellipse(
            radius=1, axis_ratio=rng.uniform(0.55, 1), angle_rad=rng.uniform(0, math.pi)
        )
        lens, quasar = (
            as_group(draw_lens(radius, light, rng), self.group_offset, rng),
            rng.random() < 0.1 / radius,
        )
        if lensed:
            on_caustic = rng.random() < self.caustic_share * radius**0.5
            add_arcs(
                canvas, lens, rng, quasar=quasar, on_caustic=on_caustic, red_share=self.red_share
            )
        else:
            add_neighbours(canvas, radius, rng)
        seeing = self.fwhms_pix * scale * rng.uniform(0.9, 1.25)
        transfers = canvas.moffat(seeing, MOFFAT_BETA)
        if any(psf is not None for psf in psfs):
            own = zip(psfs, transfers, strict=True)
            transfers = np.array(
                [usual if psf is None else canvas.transfer(psf) for psf, usual in own]
            )
        arcs = np.zeros_like(signal)
        arcs[inner] = canvas.observed(transfers) * self.units[:, None, None]
        snr = signal_to_noise(arcs, noise, GLARE * signal)
        arcs *= draw(self.arc_snr, rng) * max(radius / 2, 1) ** 0.4 / (snr or 1)
        return arcs, radius


class PaintedCutouts(Cutouts):
    """Some galaxies as they are; then, ``copies`` times, each with arcs and each with neighbours."""

    def __init__(
        self, cutouts: Cutouts, ids: Sequence[str], painter: ArcPainter, copies: int, seed: int
    ) -> None:
        self._cutouts, self._hosts, self._painter, self._seed = cutouts, ids, painter, seed
        numbers = np.arange((2 * copies + 1) * len(ids))
        self.ids, self.bands = [str(number) for number in numbers], cutouts.bands
        self.labels = (numbers // len(ids) % 2).astype(float)
        self.painted = numbers >= len(ids)
        self.galaxies = numbers % len(ids)

    def host_of(self, object_id: str) -> str:
        """Return the ID of the galaxy under an object's arcs."""
        return self._hosts[int(object_id) % len(self._hosts)]

    def version(self, object_id: str) -> str:
        return f"{self.host_of(object_id)} {self._cutouts.version(self.host_of(object_id))}"

    def _read(self, object_id: str) -> Cutout:
        number, cutout = int(object_id), self._cutouts[self.host_of(object_id)]
        if not self.painted[number] or cutout.bands != self.bands:
            return cutout
        rng = np.random.default_rng([self._seed, number])
        return self._painter.paint(cutout, rng, lensed=bool(self.labels[number]))[0]


def stated_psfs(cutout: Cutout) -> list[Floats | None]:
    """Return the kernel of each band for which the user or the data gives a PSF."""
    return [psf.value.kernel if psf else None for psf in cutout.calibration.stated_psfs]


def with_light(cutout: Cutout, light: Pixels) -> Cutout:
    """Return a cutout with more light, which is in the units of `signal_of`."""
    if cutout.is_picture:
        pixels = restretched(
            unstretched(cutout.pixels, cutout.full_scale) + light, cutout.pixels, cutout.full_scale
        )
    else:
        pixels = cutout.pixels + np.where(cutout.pixels == 0, 0, light)  # padding stays padding
    return replace(cutout, pixels=pixels, originals=())


def signal_of(cutout: Cutout) -> tuple[Pixels, Pixels]:
    """Return the light above the sky, with a picture's stretch undone, and each band's noise."""
    if not cutout.is_picture:
        signal, noise = above_sky(cutout.pixels)
        return signal, np.where(
            signal.any(axis=(1, 2)), noise, np.float32(1e18)
        )  # none in a missing band
    signal, noise = above_sky(unstretched(cutout.pixels, cutout.full_scale))
    return signal, np.clip(noise, *NOISE_RANGE)


def _units(signals: Sequence[tuple[Pixels, Pixels]], wavelengths_nm: Floats) -> Floats:
    """Return the units in which the redder half of the central galaxies are ellipticals.

    Their redshift is the one that leaves the units most alike, as they are in most surveys.
    """
    cores = np.array([np.maximum(_core(signal), noise) for signal, noise in signals])
    redder = np.argsort(cores[:, 0] / cores[:, -1])[: len(cores) // 2 + 1]
    typical = np.median(cores[redder], axis=0)
    choices = (typical / colours.stellar(wavelengths_nm, z) for z in np.linspace(0.15, 0.75, 13))
    return np.asarray(min(choices, key=lambda units: np.log(units).std()))


def _core(signal: Pixels) -> Pixels:
    y, x = (max(size // 2 - 5, 0) for size in signal.shape[1:])
    return np.asarray(signal[:, y : y + 11, x : x + 11].mean(axis=(1, 2)))
