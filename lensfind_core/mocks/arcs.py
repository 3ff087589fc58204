"""The lensed images of a background source."""

import cmath
import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from lensfind_core.lensing.equation import Lens
from lensfind_core.mocks import colours
from lensfind_core.mocks.canvas import Canvas, Ellipse, sersic
from lensfind_core.mocks.galaxies import somewhere, turn
from lensfind_core.runtime.arrays import Floats, Pixels

GROUP_ARCSEC = 2.0


def draw_lens(einstein_radius_arcsec: float, light: Ellipse, rng: Generator) -> Lens:
    """Return a lens whose mass roughly follows the light of its galaxy."""
    shear, bearing = rng.rayleigh(0.05), turn(rng)
    return Lens(
        einstein_radius_arcsec=einstein_radius_arcsec,
        axis_ratio=float(np.clip(light.axis_ratio + rng.normal(0.05, 0.1), 0.4, 1)),
        angle_rad=light.angle_rad + rng.normal(0, 0.25),
        shear=(shear * math.cos(bearing), shear * math.sin(bearing)),
    )


def as_group(lens: Lens, offset: float, rng: Generator) -> Lens:
    """Return a wide lens as a group, whose mass is flatter than its galaxy and lies beside it."""
    radius = lens.einstein_radius_arcsec
    if not offset or radius < GROUP_ARCSEC:
        return lens
    x, y = rng.normal(0, offset * radius * rng.random(), 2).tolist()
    shear = (2 * lens.shear[0], 2 * lens.shear[1])
    return replace(
        lens,
        axis_ratio=rng.uniform(0.4, 0.95),
        angle_rad=turn(rng),
        shear=shear,
        centre_arcsec=(x, y),
    )


def add_arcs(
    canvas: Canvas,
    lens: Lens,
    rng: Generator,
    *,
    quasar: bool = False,
    on_caustic: bool = False,
    red_share: float = 0,
) -> None:
    """Add the images of a clumpy galaxy, or of a quasar in its host, at an arbitrary flux.

    A source ``on_caustic`` gives what searches publish: long arcs, rings and quads, some red.
    A further ``red_share`` of all sources have old or dusty stars, and so look red or yellow.
    """
    einstein = lens.einstein_radius_arcsec
    radius = float(
        np.clip(0.17 * einstein**0.4 * math.exp(rng.normal(0, 0.55)), 0.04, 0.5 * einstein)
    )
    # Sources nearer the axis are magnified more, and so are found more often.
    source = somewhere(radius, einstein * rng.triangular(0, 0.15, 0.85), rng)
    if on_caustic:
        source = _near_caustic(lens, source, rng)
    x, y = lens.source_plane(canvas.x, canvas.y)
    core = 0.5 * canvas.step_arcsec
    spectrum = colours.distant(canvas.wavelengths_nm, rng)
    if (on_caustic and rng.random() < 0.12) or (red_share and rng.random() < red_share):
        spectrum = colours.stellar(
            canvas.wavelengths_nm, rng.uniform(0.6, 1.3), rng.uniform(0.6, 1)
        )
    host = rng.uniform(0, 0.3) if quasar else 1.0
    canvas.add(sersic(x, y, source, rng.uniform(0.6, 2), core), host * spectrum)
    for _ in range(0 if quasar else rng.integers(0, 5)):
        offset = somewhere(
            max(radius * rng.uniform(0.15, 0.5), core), radius * rng.rayleigh(0.9), rng
        )
        clump = replace(offset, x=source.x + offset.x, y=source.y + offset.y)
        tint = colours.sloped(canvas.wavelengths_nm, rng.normal(-0.05, 0.12))
        canvas.add(sersic(x, y, clump, 0.5, core), rng.uniform(0.05, 0.4) * spectrum * tint)
    if quasar:
        for image_x, image_y, magnification in point_images(canvas, x - source.x, y - source.y):
            microlensing = math.exp(rng.normal(0, 0.25))
            canvas.add_point(image_x, image_y, min(magnification, 15) * microlensing * spectrum)


def add_neighbours(canvas: Canvas, distance_arcsec: float, rng: Generator) -> None:
    """Add a few background galaxies that are not lensed, about where arcs would be."""
    for _ in range(rng.integers(1, 4)):
        distance = distance_arcsec * rng.uniform(0.7, 1.8)
        shape = somewhere(rng.uniform(0.08, 0.4) * distance**0.5, distance, rng)
        canvas.add_sersic(
            shape, 1, rng.uniform(0.3, 1) * colours.distant(canvas.wavelengths_nm, rng)
        )


def _near_caustic(lens: Lens, source: Ellipse, rng: Generator) -> Ellipse:
    """Move a source to where a ray near the critical curve came from."""
    einstein, bearing = lens.einstein_radius_arcsec, turn(rng)
    stretch = lens.axis_ratio ** rng.uniform(0, 0.5)
    ray = einstein * rng.normal(1.05, 0.1 / max(einstein, 1) ** 0.5)
    ray *= complex(math.cos(bearing) / stretch, math.sin(bearing) * stretch)
    ray = ray * cmath.exp(1j * lens.angle_rad) + complex(*lens.centre_arcsec)
    x, y = lens.source_plane(np.array(ray.real), np.array(ray.imag))
    return replace(source, x=float(x), y=float(y), radius=source.radius * rng.uniform(0.5, 1))


def point_images(
    canvas: Canvas, miss_x: Pixels, miss_y: Pixels
) -> list[tuple[float, float, float]]:
    """Return x, y and magnification of each image, given how far each ray misses the source."""
    squared = miss_x**2 + miss_y**2
    images: list[tuple[float, float, float]] = []
    step = canvas.step_arcsec
    for row, column in np.argwhere(squared[1:-1, 1:-1] < (1.5 * step) ** 2) + 1:
        if squared[row, column] > squared[row - 1 : row + 2, column - 1 : column + 2].min():
            continue
        slopes = np.array([
            [miss[row, column + 1] - miss[row, column - 1], miss[row + 1, column] - miss[row - 1, column]]
            for miss in (miss_x, miss_y)
        ]) / (2 * step)  # fmt: skip
        shift = np.linalg.lstsq(slopes, [-miss_x[row, column], -miss_y[row, column]])[0]
        x, y = float(canvas.x[0, column] + shift[0]), float(canvas.y[row, 0] + shift[1])
        new = all(math.hypot(x - other[0], y - other[1]) > 2 * step for other in images)
        if new and math.hypot(*shift) < 4 * step and math.hypot(x, y) > 2 * step:
            images.append((x, y, 1 / max(abs(float(np.linalg.det(slopes))), 1e-3)))
    return images


def signal_to_noise(arcs: Pixels, noise: Floats | Pixels, glare: Pixels | float = 0) -> float:
    """Return the matched-filter signal-to-noise of ``arcs`` (band, y, x).

    ``noise`` is each band's, and ``glare`` is light that hides them as further noise would.
    """
    return float(np.sqrt(np.sum((arcs / np.hypot(noise[:, None, None], glare)) ** 2)))
