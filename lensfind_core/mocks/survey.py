"""What a mock survey is like: its instrument, and the galaxies that it finds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lensfind_core.cutouts.bands import band_index, wavelength_nm
from lensfind_core.errors import LensfindError
from lensfind_core.runtime.arrays import Floats
from lensfind_resources import presets

Percentiles = Sequence[float]  # the 5th, 50th and 95th

# The share of each kind among the non-lenses. No published mix exists; this is an assumption.
CONTAMINANTS = {
    "elliptical": 0.34,
    "spiral": 0.24,
    "ring": 0.1,
    "pair": 0.12,
    "neighbour": 0.14,
    "star": 0.06,
}


@dataclass(frozen=True, kw_only=True)
class Band:
    """One band of a survey."""

    name: str
    fwhm_arcsec: float
    depth_mag: float  # 5 sigma in an aperture 2" across
    noise_correlation_pix: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Survey:
    """A mock survey. Fluxes have a zero point of 0, as in KiDS, and so are near 1e-12."""

    title: str
    bands: tuple[Band, ...]
    pixel_scale_arcsec: float
    einstein_radius_arcsec: Percentiles
    galaxy_mag: Percentiles
    arc_snr: Percentiles
    size_pix: int = 101
    seeing_scatter: float = 0.25
    moffat_beta: Sequence[float] = (2.2, 2.6)
    psf_stretch: float = 0.05  # the scatter in the logarithm of its axis ratio
    neighbours: float = 3.0  # in a cutout, on average
    poisson_level: float = 60.0  # a source this many times the noise doubles a pixel's variance
    centring_pix: float = 0.5
    group_offset: float = 0.0  # of a wide lens's mass from its galaxy, in Einstein radii
    quasar_share: float = 0.06  # of the lenses
    caustic_share: float = 0.0  # of the 1" lenses, and more of wider ones; see `add_arcs`
    red_share: float = 0.0  # of the sources, which are made red or yellow; see `add_arcs`
    glare: float = 0.0  # this share of the light under an arc counts as noise in its `arc_snr`
    artifact_share: float = 0.0  # of all objects
    deflectors: dict[str, float] = field(default_factory=lambda: {"elliptical": 1})
    contaminants: dict[str, float] = field(default_factory=lambda: CONTAMINANTS)

    @property
    def band_names(self) -> tuple[str, ...]:
        """The bands, from blue to red."""
        return tuple(band.name for band in self.bands)

    @property
    def wavelengths_nm(self) -> Floats:
        """The bands' wavelengths."""
        return np.array([wavelength_nm(name) for name in self.band_names], float)

    @property
    def noise(self) -> Floats:
        """The white noise of a pixel that gives each band its depth."""
        aperture_pix = math.pi / self.pixel_scale_arcsec**2
        depths = np.array([band.depth_mag for band in self.bands])
        return np.asarray(10 ** (-0.4 * depths) / (5 * math.sqrt(aperture_pix)))


def survey_named(name: str) -> Survey:
    """Return a survey of ``surveys.toml``."""
    known = presets("surveys")
    if name.lower() not in known:
        raise LensfindError(f"There is no mock survey {name!r}; choose from {', '.join(known)}.")
    fields = known[name.lower()]
    return Survey(**fields | {"bands": tuple(Band(**band) for band in fields["bands"])})


def survey_like(bands: Sequence[str]) -> Survey | None:
    """Return the survey that shares most of ``bands``, reduced to those."""
    choices = [
        replace(
            survey, bands=tuple(b for b in survey.bands if band_index(bands, b.name) is not None)
        )
        for survey in map(survey_named, presets("surveys"))
    ]
    best = max(choices, key=lambda survey: len(survey.bands))
    return best if best.bands else None


def draw(percentiles: Percentiles, rng: np.random.Generator) -> float:
    """Return a draw from a distribution that is log-normal on either side of its median."""
    low, middle, high = percentiles
    steps = float(np.clip(rng.normal(), -2.4, 2.4)) / 1.645
    return float(middle * (high / middle if steps > 0 else middle / low) ** steps)
