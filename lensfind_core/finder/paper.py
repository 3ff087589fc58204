"""The features of Hartley et al. (2017), section 2.3."""

from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, Self

import numpy as np

from lensfind_core.cutouts.bands import are_named, band_index
from lensfind_core.cutouts.collection import Cutout
from lensfind_core.errors import UnreadableError
from lensfind_core.finder.features import Features, crossed
from lensfind_core.finder.gabor_bank import STATISTICS, GaborBank
from lensfind_core.imaging.sampling import polar_offsets, sample
from lensfind_core.imaging.sky import in_noise_units
from lensfind_core.runtime.arrays import Floats, Pixels

MAX_SIGNAL = 1e7  # in noise units: the fourth moment of more would overflow float32


@dataclass(kw_only=True)
class PaperFeatures(Features):
    """Five statistics of each band's polar image under each Gabor filter.

    Each band is first taken in units of its own noise above the sky, which the paper does not
    do: its pixels are near 1e-12, and a model should not depend on the flux unit.
    """

    name = "paper"
    description = "the Gabor statistics of Hartley et al. (2017)"
    settings: ClassVar = {
        "frequencies": (0.01, 3.0),
        "filter_angles": (1, 32),
        "radii": (4, 400),
        "polar_angles": (8, 1024),
    }

    bands: tuple[str, ...]
    radii: int = 50
    polar_angles: int = 128
    filter_angles: int = 8
    frequencies: tuple[float, ...] = tuple(np.geomspace(0.075, 1.5, 10).tolist())
    pixel_scale_arcsec: float | None = None
    pictures: bool = False

    @classmethod
    def for_data(cls, example: Cutout) -> Self:
        return cls(
            bands=example.bands,
            radii=max(min(example.pixels.shape[1:]) // 2, 2),
            filter_angles=16 if len(example.bands) == 1 else 8,
            pixel_scale_arcsec=example.pixel_scale_arcsec,
            pictures=example.is_picture,
        )

    def why_unusable(self, example: Cutout) -> str | None:
        if problem := self.wrong_kind(example, self.pictures):
            return problem
        if self._places(example) is None:
            return f"it needs the bands {', '.join(self.bands)}, not {', '.join(example.bands)}"
        needed = 2 * self.radii * self._step_pix(example)
        if min(example.pixels.shape[1:]) < 0.8 * needed:
            return f"it needs cutouts about {needed:.0f} pixels wide"
        return None

    def prepare(self, cutout: Cutout) -> Pixels:
        """Return the polar image, shape (band, radius, angle), about the cutout's centre."""
        if problem := self.why_unusable(cutout):
            raise UnreadableError(f"does not fit the model: {problem}")
        places = self._places(cutout) or []
        if lacking := [b for b in cutout.missing_bands if cutout.bands.index(b) in places]:
            raise UnreadableError(f"lacks {', '.join(lacking)}, which the model needs")
        signal = np.clip(in_noise_units(cutout.pixels[places]), -MAX_SIGNAL, MAX_SIGNAL)
        y, x = _offsets(self.radii, self.polar_angles, self._step_pix(cutout))
        return sample(signal, y, x, ((signal.shape[1] - 1) / 2, (signal.shape[2] - 1) / 2))

    def measure(self, prepared: Pixels) -> Pixels:
        """Return features ordered by band, frequency, filter angle and statistic."""
        images = prepared.reshape(-1, *prepared.shape[2:])
        return (
            _bank(self.frequencies, self.filter_angles)
            .statistics(images)
            .reshape(len(prepared), -1)
        )

    def families(self) -> dict[str, list[str]]:
        angles = [f"{180 * at / self.filter_angles:g}°" for at in range(self.filter_angles)]
        return crossed(
            band=self.bands,
            frequency=[f"{f:.3g}" for f in self.frequencies],
            angle=angles,
            statistic=STATISTICS,
        )

    def _places(self, cutout: Cutout) -> list[int] | None:
        if not (are_named(self.bands) and are_named(cutout.bands)) or self.pictures:
            return list(range(len(self.bands))) if len(cutout.bands) == len(self.bands) else None
        found = (band_index(cutout.bands, band) for band in self.bands)
        places = [place for place in found if place is not None]
        return places if len(places) == len(self.bands) else None

    def _step_pix(self, cutout: Cutout) -> float:
        """Return the step in radius that keeps the model's angular scale."""
        if self.pixel_scale_arcsec and cutout.pixel_scale_arcsec:
            return round(self.pixel_scale_arcsec / cutout.pixel_scale_arcsec, 3)
        return 1.0


@lru_cache(maxsize=8)
def _offsets(radii: int, angles: int, step_pix: float) -> tuple[Floats, Floats]:
    return polar_offsets(step_pix * np.arange(radii, dtype=float), angles)


_bank = lru_cache(maxsize=8)(GaborBank)
