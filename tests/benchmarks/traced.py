"""Lenses traced by lenstronomy, and what is taken for them. Nothing here is lensfind's own model."""

from typing import NamedTuple

import numpy as np
from astropy.io import fits
from lenstronomy.LensModel.lens_model import LensModel
from lenstronomy.LightModel.light_model import LightModel
from scipy.signal import fftconvolve


class Survey(NamedTuple):
    bands: tuple
    scale: float
    fwhm: tuple
    radii: tuple
    size: int


SURVEYS = {
    "ground": Survey(("g", "r", "i"), 0.2, (0.9, 0.7, 0.8), (0.9, 2.6), 101),
    "space": Survey(("VIS",), 0.1, (0.17,), (0.5, 2.0), 101),
    "blended": Survey(("g", "r", "i"), 0.2, (0.8, 0.8, 0.8), (0.8, 0.8), 101),
    "hubble": Survey(("F814W",), 0.04, (0.09,), (0.6, 1.8), 200),
}
IMPOSTORS = ("ring", "spiral", "elliptical")
SERSIC = LightModel(["SERSIC_ELLIPSE"])


def ellipticity(q, angle):
    return {
        "e1": (1 - q) / (1 + q) * np.cos(2 * angle),
        "e2": (1 - q) / (1 + q) * np.sin(2 * angle),
    }


def sersic(x, y, radius, n, q, angle, at=(0, 0)):
    shape = {"amp": 1, "R_sersic": radius, "n_sersic": n, "center_x": at[0], "center_y": at[1]}
    return SERSIC.surface_brightness(x, y, [shape | ellipticity(q, angle)])


def traced(name, seed, kind="lens", mass="isothermal"):
    """Return pixels (band, y, x), noise, PSFs and the truth. ``mass`` may be "slope" or "neighbour"."""
    survey, rng = SURVEYS[name], np.random.default_rng([seed, len(name), len(kind)])
    uniform, count, fine = rng.uniform, len(survey.bands), 2 if name == "hubble" else 3
    axis = (np.arange(survey.size * fine) - (survey.size * fine - 1) / 2) * survey.scale / fine
    x, y = (grid.ravel() for grid in np.meshgrid(axis, axis))
    fwhm = np.array(survey.fwhm) * uniform(0.85, 1.15)
    offsets = np.arange(-12 * fine, 12 * fine + 1) * survey.scale / fine
    beta, squeeze = uniform(2.3, 3.5), uniform(0.95, 1.05)
    squared = offsets**2 * squeeze + offsets[:, None] ** 2 / squeeze
    kernels = [(1 + squared * 4 * (2 ** (1 / beta) - 1) / width**2) ** -beta for width in fwhm]

    def binned(image):
        return image.reshape(len(image) // fine, fine, -1, fine).sum(axis=(1, 3))

    def seen(light, redness, snr):
        image = light.reshape(len(axis), -1).astype(np.float32)
        planes = [binned(fftconvolve(image, np.float32(k / k.sum()), "same")) for k in kernels]
        planes = np.array(planes) * np.exp(redness * np.linspace(-1, 1, count))[:, None, None]
        return planes * snr / np.linalg.norm(planes)

    def logarithmic(low, high):
        return np.exp(uniform(np.log(low), np.log(high)))

    radius, q, angle = logarithmic(*survey.radii), uniform(0.55, 1), uniform(0, np.pi)
    centre, size = uniform(-0.7, 0.7, 2) * survey.scale, radius * uniform(0.5, 1.3)
    bright, red, snr = logarithmic(150, 900), uniform(0.5, 1), logarithmic(25, 200)
    inner = sersic(x, y, 0.4 * size, uniform(2, 4), q, angle, centre)
    twisted = np.clip(q + rng.normal(0, 0.1), 0.4, 1), angle + rng.normal(0, 0.3)
    outer = sersic(x, y, 1.4 * size, uniform(1, 2), *twisted, centre)
    light = seen(inner, red + 0.05, 0.7 * bright) + seen(outer, red - 0.05, 0.4 * bright)
    for _ in range(rng.poisson(3 if name == "ground" else 1.5)):
        at = uniform(axis[0], axis[-1], 2)
        if np.hypot(*at) > 0.8 * radius:
            other = sersic(
                x, y, logarithmic(0.1, 0.6), uniform(1, 3), uniform(0.4, 1), uniform(0, 3), at
            )
            light += seen(other, uniform(-0.3, 1), logarithmic(8, 120))
    arcs = np.zeros_like(light)
    if kind == "lens":
        place = dict(zip(("center_x", "center_y"), centre + rng.normal(0, 0.02, 2), strict=True))
        shape = ellipticity(
            np.clip(q + rng.normal(0.05, 0.1), 0.45, 0.99), angle + rng.normal(0, 0.2)
        )
        names, masses = ["SIE", "SHEAR"], [{"theta_E": radius, **shape, **place}]
        masses.append(dict(zip(("gamma1", "gamma2"), rng.normal(0, 0.04, 2), strict=True)))
        if mass == "slope":
            names[0], masses[0]["gamma"] = "EPL", uniform(1.7, 2.3)
        turn = uniform(0, 2 * np.pi, 2)
        if mass == "neighbour":
            at = radius * uniform(1.8, 3) * np.array([np.cos(turn[1]), np.sin(turn[1])])
            names.append("SIS")
            masses.append(
                {"theta_E": radius * uniform(0.1, 0.3), "center_x": at[0], "center_y": at[1]}
            )
            light += seen(sersic(x, y, 0.3 * size, 3, 0.9, 0, at), red, 0.25 * bright)
        u, v = LensModel(names).ray_shooting(x, y, masses)
        at = centre + 0.6 * radius * np.sqrt(uniform()) * np.array(
            [np.cos(turn[0]), np.sin(turn[0])]
        )
        if mass == "neighbour":
            at -= np.array(LensModel(["SIS"]).alpha(*centre, masses[2:]))
        extent, source = logarithmic(0.04, 0.3), 0
        for clump in range(rng.integers(1, 4)):
            near = at + rng.normal(0, extent, 2) * (clump > 0)
            one = sersic(
                u,
                v,
                extent / (1 + (clump > 0)),
                uniform(0.7, 2),
                uniform(0.4, 1),
                uniform(0, 3),
                near,
            )
            source = source + one * (uniform(0.3, 1.5) if clump else 1)
        arcs = seen(source, uniform(-0.4, 0.4), snr)
    elif kind != "elliptical":
        tilt = np.clip(q + rng.normal(0, 0.1), 0.45, 1)
        along = ((x - centre[0]) + 1j * (y - centre[1])) * np.exp(
            -1j * (angle + rng.normal(0, 0.3))
        )
        disc = (along.real * np.sqrt(tilt) + 1j * along.imag / np.sqrt(tilt)) / radius
        far, turn = np.abs(disc) + 1e-3, np.angle(disc)
        knots = sum(uniform(0, 0.3) * np.cos(m * turn + uniform(0, 7)) for m in range(1, 6))
        if kind == "ring":
            shape = np.exp(-0.5 * ((far - 1) / uniform(0.06, 0.25)) ** 2)
        else:
            winding = np.log(far) / np.tan(rng.choice([-1, 1]) * uniform(0.2, 0.6))
            arms = (1 + np.cos(rng.choice([2, 2, 2, 3]) * (turn - winding) + uniform(0, 7))) ** 3
            shape = arms * far**2 * np.exp(-far / uniform(0.3, 0.5))
        light += seen(shape * np.exp(knots), uniform(-0.3, 0.6), snr)
    noise = np.sqrt(1 + np.maximum(light + arcs, 0) / 40)
    pixels = light + arcs + noise * rng.normal(size=light.shape)
    pad = (fine - 1, 0) if fine == 2 else (1, 1)
    kernels = np.array([binned(np.pad(k, pad)) / k.sum() for k in kernels])
    truth = {"radius": radius, "snr": snr, "fwhm": fwhm, "arcs": arcs}
    return pixels.astype(np.float32), noise.astype(np.float32), kernels.astype(np.float32), truth


def write(folder, name, seeds, kind="lens", mass="isothermal", calibrated=True):
    """Write a file for each object, and return the true radii by ID."""
    folder.mkdir(parents=True, exist_ok=True)
    survey, radii = SURVEYS[name], {}
    header = fits.Header(
        {"BANDS": ",".join(survey.bands), "PIXSCALE": survey.scale, "MAGZERO": 30.0}
    )
    for seed in seeds:
        pixels, noise, kernels, truth = traced(name, seed, kind, mass)
        more = [fits.ImageHDU(kernels, name="PSF"), fits.ImageHDU(noise, name="RMS")] * calibrated
        fits.HDUList([fits.PrimaryHDU(pixels, header), *more]).writeto(
            folder / f"{kind}{seed}.fits"
        )
        radii[f"{kind}{seed}"] = truth["radius"]
    return radii
