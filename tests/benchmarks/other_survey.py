"""A second simulator that shares no code, recipe or setting with lensfind's own mocks.

No model was trained on it before shipping, so it shows what happens on a survey that is different.
"""

import numpy as np
from scipy.ndimage import gaussian_filter

from lensfind_core.cutouts.collection import Cutout, Cutouts

# Bands, pixel scale, FWHM, noise of a pixel in nanomaggies, Einstein radii and source magnitudes.
SETTINGS = {
    "ground": (
        "u g r i",
        0.2,
        [1.1, 0.95, 0.75, 0.85],
        [0.0055, 0.0022, 0.0024, 0.007],
        (0.9, 2.6),
        (23.8, 26.0),
    ),
    "space": ("VIS", 0.1, [0.19], [0.0011], (0.45, 1.7), (24.0, 26.2)),
}
RED, BLUE, DISC = (
    np.array([3.3, 1.55, 0, -0.6]),
    np.array([0.4, 0.12, 0, -0.08]),
    np.array([1.6, 0.6, 0, -0.3]),
)


class OtherSurvey(Cutouts):
    def __init__(self, kind, count, seed, lens_fraction=0.5):
        self.kind, self.seed, self.bands = kind, seed, tuple(SETTINGS[kind][0].split())
        self.ids = [str(at) for at in range(count)]
        self.labels = (np.random.default_rng(seed).random(count) < lens_fraction).astype(float)

    def version(self, object_id):
        return ""

    def _read(self, object_id):
        _, scale, fwhms, noise, radii, source_mags = SETTINGS[self.kind]
        rng = np.random.default_rng([self.seed, int(object_id)])
        y, x = (
            np.indices((101, 101), np.float32) - 50 - rng.normal(0, 0.7, (2, 1, 1)).astype("f4")
        ) * scale
        image, size = np.zeros((len(fwhms), 101, 101), np.float32), scale / 0.2

        def frame(x, y, at=(0, 0), flattest=0.5):
            q, angle = rng.uniform(flattest, 1), rng.uniform(0, np.pi)
            z = (x - at[0] + 1j * (y - at[1])) * np.complex64(np.exp(-1j * angle))
            return z.real * q**0.5 + 1j * z.imag / q**0.5

        def profile(z, radius, n):
            return np.exp(
                -np.minimum(
                    (2 * n - 0.33) * ((abs(z) ** 2 + (0.3 * scale) ** 2) / radius**2) ** (0.5 / n),
                    40,
                )
            )

        def add(shape, mag, colour, total=None):
            mags = mag + (
                colour * rng.normal(1, 0.15) + rng.normal(0, 0.06, 4)
                if len(fwhms) > 1
                else np.zeros(1)
            )
            image[:] += (
                10 ** (9 - 0.4 * mags)[:, None, None] * shape / (total or shape.sum() + 1e-9)
            )

        mag, einstein = rng.normal(19.5 if len(fwhms) > 1 else 20.8, 0.8), rng.uniform(*radii)
        kind = (
            "lens"
            if self.labels[int(object_id)]
            else rng.choice(["plain", "spiral", "ring", "pair"], p=[0.4, 0.3, 0.12, 0.18])
        )
        bulge = kind == "spiral"
        add(
            profile(
                frame(x, y), rng.uniform(0.5, 1.6) * size**0.7 / (1 + bulge), rng.uniform(2.5, 4.5)
            ),
            mag + 1.2 * bulge,
            RED,
        )
        if kind == "lens":
            z = frame(x, y, flattest=0.7)  # an elliptical potential, which is no SIE
            slope_y, slope_x = np.gradient(einstein * abs(z), scale)
            at, radius = rng.normal(0, 0.22 * einstein, 2), rng.uniform(0.1, 0.4)
            lensed = profile(frame(x - slope_x, y - slope_y, at), radius, 1)
            add(lensed, rng.uniform(*source_mags), BLUE, profile(x + 1j * y, radius, 1).sum())
        elif kind == "spiral":
            z = frame(x, y, flattest=0.35)
            arms = 1 + rng.uniform(0.5, 1) * np.cos(
                2 * np.angle(z) - rng.uniform(3, 9) * rng.choice([-1, 1]) * np.log(abs(z) + 0.1)
            )
            add(profile(z, rng.uniform(1.2, 2.8) * size, 1) * arms, mag + 0.3, DISC)
        elif kind == "ring":
            add(
                np.exp(-np.minimum(((abs(frame(x, y)) / (1.4 * einstein) - 1) / 0.2) ** 2, 40)),
                mag + rng.uniform(1, 2.5),
                DISC * 0.7,
            )
        elif kind == "pair":
            add(
                profile(frame(x, y, rng.normal(0, 1.2 * einstein, 2), 0.3), 0.5 * size, 2),
                mag + rng.uniform(0.3, 3),
                [RED, DISC][rng.integers(2)],
            )
        for _ in range(rng.poisson(2.5)):
            z = frame(x, y, rng.uniform(-50, 50, 2) * scale, 0.25)
            add(
                profile(z, rng.uniform(0.05, 0.8) * size, 1),
                24.5 - rng.exponential(1.8),
                [RED, DISC, BLUE][rng.integers(3)],
            )
        for plane, fwhm, sigma in zip(image, fwhms, noise, strict=True):
            width = fwhm * rng.uniform(0.8, 1.2) / 2.355 / scale
            plane[:] = 0.85 * gaussian_filter(plane, width) + 0.15 * gaussian_filter(
                plane, 2.3 * width
            )
            plane += sigma * np.sqrt(1 + plane / (150 * sigma)) * rng.standard_normal(plane.shape)
        return Cutout(id=object_id, pixels=image, bands=self.bands, pixel_scale_arcsec=scale)
