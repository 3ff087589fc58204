"""The gabor finder's features: log-Gabor responses of the polar channels, zone by zone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.finder.channels import ChannelFeatures, channels
from lensfind_core.finder.features import crossed
from lensfind_core.runtime.arrays import Pixels

SHAPES = (*["ring level"] * 5, *["ring harmonic"] * 3, "two-sidedness")
PAD = 4  # rings, so that the centre and the rim do not meet in the transform
LOG_WIDTH = 0.45  # a filter's sigma in the logarithm of frequency: 1.5 octaves at half maximum
FLOOR = 0.01  # keeps the logarithm of an empty channel finite


@dataclass(kw_only=True)
class GaborFeatures(ChannelFeatures):
    """Filter responses in overlapping rings, and the shape of each ring itself.

    Every feature is a statistic over angle, with mirror-image filters taken together, so none
    depends on how a cutout is turned or mirrored.
    """

    name = "gabor"
    description = "log-Gabor filters on the polar channels; needs no network"
    settings: ClassVar = {"frequencies": (0.01, 0.5), "step_arcsec": (0.01, 5.0)}

    frequencies: tuple[float, ...] = (0.06, 0.12, 0.24)  # cycles a cell
    # Both count pairs of rings.
    zones: tuple[tuple[int, int], ...] = ((0, 3), (2, 5), (3, 6), (4, 8), (6, 11), (9, 16))
    shape_rings: int = 12

    def __post_init__(self) -> None:
        pairs, odd = divmod(len(self.grid.radii), 2)
        inside = all(0 <= inner < outer <= pairs for inner, outer in self.zones)
        if odd or not inside or not 0 < self.shape_rings <= pairs:
            raise ValueError("the zones and rings must lie in a grid of an even number of radii")

    @classmethod
    def for_data(cls, example: Cutout) -> Self:
        return cls(**cls.settings_for(example))

    def measure(self, prepared: Pixels) -> Pixels:
        found, names = channels(prepared, self.grid), self.grid.channels
        filtered = [names.index(name) for name in self._filtered_channels]
        responses = np.stack([self._responses(one[filtered]) for one in found])
        shapes = _ring_shapes(found[:, [name != "coverage" for name in names]], self.shape_rings)
        return np.concatenate([part.reshape(len(found), -1) for part in (responses, shapes)], 1)

    def families(self) -> dict[str, list[str]]:
        angles = ["tangential", "radial", "oblique", "twist", "tangential less radial"]
        kinds = [(angle, statistic) for statistic in ("mean", "peak") for angle in angles]
        kinds += [("tangential", "ridge mean"), ("tangential", "ridge peak")]
        channel, frequency, kind, _ = crossed(
            channel=self._filtered_channels,
            frequency=[f"{f:.3g}" for f in self.frequencies],
            kind=[str(at) for at in range(len(kinds))],
            zone=[""] * len(self.zones),
        ).values()
        shapes = crossed(
            channel=self._light_channels, ring=[""] * self.shape_rings, statistic=SHAPES
        )
        none = [""] * len(shapes["channel"])
        return {
            "channel": channel + shapes["channel"],
            "frequency": frequency + none,
            "angle": [kinds[int(at)][0] for at in kind] + none,
            "statistic": [kinds[int(at)][1] for at in kind] + shapes["statistic"],
        }

    def filtered(self, images: Pixels) -> NDArray[np.complex64]:
        """Return responses at every second cell: (image, frequency, orientation, radius, angle)."""
        spectra = fft.fft2(np.pad(images, ((0, 0), (PAD, PAD), (0, 0)), mode="edge"))
        product = spectra[:, None, None] * log_gabor_bank(self.frequencies, *images.shape[1:])
        # Adding the spectrum's halves gives every second sample, in a quarter of the time.
        rows, columns = product.shape[-2:]
        product = product[..., : rows // 2, :] + product[..., rows // 2 :, :]
        product = product[..., : columns // 2] + product[..., columns // 2 :]
        return np.asarray(fft.ifft2(product)[..., PAD // 2 : -PAD // 2, :] / 4)

    @property
    def _light_channels(self) -> list[str]:
        return [name for name in self.grid.channels if name != "coverage"]

    @property
    def _filtered_channels(self) -> list[str]:
        return [name for name in self._light_channels if "ultraviolet" not in name]

    def _zoned(self, images: Pixels, reduce: Callable[..., Pixels]) -> Pixels:
        rings = reduce(images, axis=-1)
        zones = [reduce(rings[..., inner:outer], axis=-1) for inner, outer in self.zones]
        return np.stack(zones, axis=-1)

    def _responses(self, images: Pixels) -> Pixels:
        """Return statistics of shape (channel, frequency, statistic, zone)."""
        response = self.filtered(images)
        modulus, ridge = np.abs(response), response.real[:, :, :1]
        means, peaks = (
            np.log(self._zoned(modulus, reduce) + FLOOR) for reduce in (np.mean, np.max)
        )
        parts = []
        for statistic in (means, peaks):
            tangential, rising, radial, falling = np.moveaxis(statistic, 2, 0)
            parts += [
                tangential,
                radial,
                (rising + falling) / 2,
                np.abs(rising - falling),
                tangential - radial,
            ]
        ridges = [
            np.arcsinh(self._zoned(ridge, reduce)[:, :, 0] / 0.1) for reduce in (np.mean, np.max)
        ]
        return np.stack(parts + ridges, axis=2)


@lru_cache(maxsize=4)
def log_gabor_bank(frequencies: tuple[float, ...], rings: int, angles: int) -> Pixels:
    """Return the log-Gabor filters of Field (1987), ``exp(-ln(f / f0)^2 / (2 * 0.45^2))``.

    Each is 1.5 octaves wide, one-sided, and has no response to a constant.

    Parameters
    ----------
    frequencies : tuple of float
        Each ``f0``, in cycles a cell.
    rings, angles : int
        The size of the polar grid, before `PAD` rings are added at each end.

    Returns
    -------
    ndarray, shape (frequency, orientation, radius, angle)
        Transfer functions. The first orientation answers to tangential arcs, and the third to radial
        streaks.
    """
    outward, round_ = np.meshgrid(fft.fftfreq(rings + 2 * PAD), fft.fftfreq(angles), indexing="ij")
    size = np.maximum(np.hypot(outward, round_), 1e-9)
    radial = np.exp(
        -0.5 * (np.log(size / np.array(frequencies)[:, None, None, None]) / LOG_WIDTH) ** 2
    )
    turn = np.angle((outward + 1j * round_) * np.exp(-0.25j * np.pi * np.arange(4))[:, None, None])
    below_nyquist = (outward != -0.5) & (round_ != -0.5)  # which has no mirror image
    return np.asarray(radial * np.exp(-0.5 * (turn / 0.5) ** 2) * below_nyquist, np.float32)


def _ring_shapes(images: Pixels, count: int) -> Pixels:
    """Return the level, extremes and harmonics of each pair of rings, and how two-sided it is."""
    angles = images.shape[-1]
    rings = (images[:, :, 0 : 2 * count : 2] + images[:, :, 1 : 2 * count : 2]) / 2
    rings = (np.roll(rings, 1, axis=-1) + 2 * rings + np.roll(rings, -1, axis=-1)) / 4
    ordered = np.sort(rings, axis=-1)[..., [*range(0, angles, angles // 4), -1]]
    harmonics = np.log(np.abs(fft.rfft(rings)[..., 1:4]) / angles + FLOOR)
    both_sides = np.minimum(rings[..., : angles // 2], rings[..., angles // 2 :]).max(
        axis=-1, keepdims=True
    )
    return np.concatenate([ordered, harmonics, both_sides], axis=-1)
