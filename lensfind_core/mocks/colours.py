"""Rough spectra. Each function gives the flux in each band over that at 625 nm."""

import numpy as np

from lensfind_core.runtime.arrays import Floats

R_NM = 625.0
# An old stellar population at rest, in AB magnitudes: drawn by eye to give the known colours of
# ellipticals, such as g - r = 1.6 and r - i = 0.5 at a redshift of 0.3.
_OLD_NM = (150, 260, 300, 350, 390, 410, 450, 500, 550, 650, 800, 1000, 1600, 2200)
_OLD_MAG = (6.5, 4.7, 3.3, 2.35, 1.9, 1.2, 0.75, 0.45, 0.2, -0.1, -0.4, -0.65, -0.9, -0.5)


def stellar(wavelengths_nm: Floats, redshift: float, age: float = 1.0) -> Floats:
    """Return a galaxy's colours; ``age`` is 1 for an elliptical and near 0.3 for spiral arms."""
    mags = np.interp(np.append(wavelengths_nm, R_NM) / (1 + redshift), _OLD_NM, _OLD_MAG)
    return np.asarray(10 ** (-0.4 * age * (mags[:-1] - mags[-1])))


def sloped(wavelengths_nm: Floats, g_minus_r: float) -> Floats:
    """Return the colours of a spectrum that flattens towards the red, as those of stars do."""
    bluer = (R_NM / wavelengths_nm - 1) / (R_NM / 475 - 1)
    return np.asarray(10 ** (-0.4 * g_minus_r * np.where(bluer > 0, bluer, 0.8 * bluer)))


def distant(wavelengths_nm: Floats, rng: np.random.Generator) -> Floats:
    """Return the colours of a faint background galaxy: mostly blue, some red, some lost in u."""
    g_minus_r = rng.uniform(0.4, 1.3) if rng.random() < 0.15 else rng.normal(0.1, 0.2)
    lyman_break = np.where(wavelengths_nm < 400, rng.choice([1.0, 0.3], p=[0.7, 0.3]), 1.0)
    balmer_break = np.where(wavelengths_nm > rng.uniform(700, 1500), rng.uniform(1, 1.8), 1.0)
    return sloped(wavelengths_nm, g_minus_r) * lyman_break * balmer_break
