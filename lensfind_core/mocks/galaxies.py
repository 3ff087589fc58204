"""Everything on the sky but arcs. Each kind is drawn onto a canvas, round its origin."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from lensfind_core.imaging.smoothing import smooth
from lensfind_core.mocks import colours
from lensfind_core.mocks.canvas import Canvas, Ellipse, sersic
from lensfind_core.runtime.arrays import Floats, Pixels


@dataclass(frozen=True, kw_only=True)
class MockGalaxy:
    """The central object. Every kind starts from the same draw."""

    flux: float  # at 625 nm
    redshift: float
    ellipse: Ellipse
    einstein_radius_arcsec: float  # were it a lens; look-alikes put their features there

    def fluxes(self, canvas: Canvas, rng: Generator, share: float, age: float = 1.0) -> Floats:
        """Return a share of the flux in each band, for stars of that age."""
        spectrum = colours.stellar(canvas.wavelengths_nm, self.redshift, age)
        return np.asarray(share * self.flux * spectrum * np.exp(rng.normal(0, 0.05, len(spectrum))))


def draw_galaxy(mag: float, einstein_radius_arcsec: float, rng: Generator) -> MockGalaxy:
    """Return a galaxy; fainter ones are smaller and farther."""
    radius = 0.9 * 10 ** (-0.1 * (mag - 19.2)) * math.exp(rng.normal(0, 0.35))
    return MockGalaxy(
        flux=10 ** (-0.4 * mag),
        redshift=float(np.clip(0.33 + 0.11 * (mag - 19.2) + rng.normal(0, 0.1), 0.05, 1.2)),
        ellipse=Ellipse(
            radius=radius, axis_ratio=rng.triangular(0.35, 0.85, 1), angle_rad=turn(rng)
        ),
        einstein_radius_arcsec=einstein_radius_arcsec,
    )


def turn(rng: Generator) -> float:
    """Return a random angle."""
    return rng.uniform(0, 2 * math.pi)


def somewhere(radius: float, distance: float, rng: Generator, flattest: float = 0.3) -> Ellipse:
    """Return an ellipse of random tilt, at a ``distance`` from the origin in a random direction."""
    bearing = turn(rng)
    x, y = distance * math.cos(bearing), distance * math.sin(bearing)
    return Ellipse(
        radius=radius, x=x, y=y, axis_ratio=rng.uniform(flattest, 1), angle_rad=turn(rng)
    )


def elliptical(canvas: Canvas, galaxy: MockGalaxy, rng: Generator) -> None:
    """An early-type galaxy, with an envelope that twists and is a little bluer, or a disc."""
    inner, outer = galaxy.ellipse, rng.uniform(0, 0.45)
    age = rng.normal(1, 0.08)
    canvas.add_sersic(inner, rng.uniform(2, 5), galaxy.fluxes(canvas, rng, 1 - outer, age))
    envelope = replace(
        inner,
        radius=inner.radius * rng.uniform(1.1, 2.2),
        axis_ratio=min(1, inner.axis_ratio * rng.uniform(0.55, 1.25)),
        angle_rad=inner.angle_rad + rng.normal(0, 0.25),
    )
    fluxes = galaxy.fluxes(canvas, rng, outer, age * rng.uniform(0.8, 1))
    canvas.add_sersic(envelope, rng.uniform(0.8, 2), fluxes)
    # A lens of large radius is a group, so every galaxy that could be one has companions.
    for _ in range(rng.poisson(0.2 + max(0, galaxy.einstein_radius_arcsec - 2))):
        distance = galaxy.einstein_radius_arcsec * rng.uniform(0.3, 2.5)
        companion = somewhere(inner.radius * rng.uniform(0.3, 0.8), distance, rng, 0.5)
        fluxes = galaxy.fluxes(canvas, rng, 10 ** rng.uniform(-1.6, -0.3), age)
        canvas.add_sersic(companion, rng.uniform(1, 4), fluxes)


def early_type(canvas: Canvas, galaxy: MockGalaxy, rng: Generator) -> None:
    """An elliptical as a space telescope resolves it: boxy or lopsided, some with a disc or dust."""
    elliptical(canvas, galaxy, rng)
    shape = galaxy.ellipse
    disc = replace(
        shape,
        radius=shape.radius * rng.uniform(0.2, 1.2),
        axis_ratio=shape.axis_ratio * rng.uniform(0.25, 0.9),
        angle_rad=shape.angle_rad + rng.normal(0, 0.15),
    )
    if rng.random() < 0.35:
        fluxes = galaxy.fluxes(canvas, rng, rng.uniform(0.02, 0.3))
        canvas.add_sersic(disc, rng.uniform(0.5, 1.2), fluxes)
    half_step = canvas.step_arcsec / 2
    x, y = canvas.x[:, ::2] + half_step, canvas.y[::2] + half_step  # of the pixels
    u, v = shape.frame(x, y)
    radius, angle = np.hypot(u, v), np.arctan2(v, u)
    log_radius, strength = np.log(radius + 0.05), rng.uniform(0.005, 0.04)
    waves = sum(
        rng.normal(0, strength)
        * np.cos(rng.uniform(0.5, 3.5) * log_radius + turn(rng))
        * np.cos(order * angle + rng.normal(0, 0.7) * log_radius + turn(rng))
        for order in (0, 1, 2, 4)
    )
    canvas.light *= 1 + waves * radius / (radius + 0.1)
    if rng.random() < 0.12:
        u, v = disc.frame(x, y)
        across = (np.hypot(u, v) - rng.uniform(0.3, 1)) / rng.uniform(0.1, 0.3)
        lane = np.exp(-np.minimum(across**2, 30)) * (1 + np.tanh(2 * v)) / 2
        canvas.light *= 1 - rng.uniform(0.1, 0.5) * lane


def group(canvas: Canvas, galaxy: MockGalaxy, rng: Generator) -> None:
    """Several ellipticals of one colour, perhaps in a common glow, and none need be the chief."""
    age, spread = rng.normal(1, 0.08), max(galaxy.einstein_radius_arcsec, 2) * rng.uniform(0.6, 1.8)
    canvas.add_sersic(galaxy.ellipse, rng.uniform(2, 4), galaxy.fluxes(canvas, rng, 1, age))
    glow = somewhere(spread * rng.uniform(0.5, 1.2), rng.rayleigh(0.2 * spread), rng, 0.4)
    canvas.add_sersic(glow, 1, galaxy.fluxes(canvas, rng, rng.uniform(0, 1.2), age))
    for _ in range(rng.integers(2, 13)):
        share = 10 ** rng.triangular(-1.8, -1, 0.2)
        radius = galaxy.ellipse.radius * share**0.35 * rng.uniform(0.5, 1.1)
        member = somewhere(radius, 0.8 + rng.exponential(spread), rng)
        canvas.add_sersic(member, rng.uniform(1, 2.2), galaxy.fluxes(canvas, rng, share, age))


def spiral(canvas: Canvas, galaxy: MockGalaxy, rng: Generator) -> None:
    """A red bulge, perhaps with a bar, in a blue disc with knotty logarithmic arms."""
    bulge = rng.uniform(0.05, 0.65)
    disc = replace(
        galaxy.ellipse,
        radius=galaxy.einstein_radius_arcsec * rng.uniform(0.55, 1.8),
        axis_ratio=rng.uniform(0.15, 1) ** 0.6,
    )
    _centre(canvas, galaxy, disc, bulge, rng)
    u, v = disc.frame(canvas.x, canvas.y)
    radius = np.sqrt(u * u + v * v + 1e-4)
    winding = rng.choice([-1, 1]) / math.tan(math.radians(rng.uniform(8, 35)))
    phase = np.arctan2(v, u) - float(winding) * np.log(radius) + turn(rng)
    count = int(rng.choice([1, 2, 3, 4], p=[0.08, 0.62, 0.2, 0.1]))
    arms = np.exp(rng.uniform(1, 5) * (np.cos(count * phase) - 1))
    arms *= 1 + rng.uniform(0, 0.6) * np.cos(phase)
    arms *= radius**2 / (radius**2 + rng.uniform(0.2, 0.8) ** 2)
    smooth_disc = sersic(canvas.x, canvas.y, disc, rng.uniform(0.6, 1.2), canvas.step_arcsec)
    in_arms = rng.uniform(0.15, 0.7) * (1 - bulge)
    canvas.add(smooth_disc, galaxy.fluxes(canvas, rng, 1 - bulge - in_arms, rng.uniform(0.5, 0.9)))
    fluxes = galaxy.fluxes(canvas, rng, in_arms, rng.uniform(0.15, 0.6))
    canvas.add(_knotty(canvas, smooth_disc * arms, disc.radius, rng), fluxes)


def ring(canvas: Canvas, galaxy: MockGalaxy, rng: Generator) -> None:
    """A red centre in a ring of young stars, seen at any tilt, often with a faint disc."""
    hoop = somewhere(
        galaxy.einstein_radius_arcsec * rng.uniform(0.7, 1.8),
        abs(rng.normal(0, 0.06)) * galaxy.einstein_radius_arcsec,
        rng,
        0.35,
    )
    in_ring, in_disc = 10 ** rng.uniform(-1.3, -0.3), rng.uniform(0, 0.3)
    _centre(canvas, galaxy, hoop, 1 - in_ring - in_disc, rng)
    canvas.add_sersic(hoop, 0.8, galaxy.fluxes(canvas, rng, in_disc, rng.uniform(0.6, 0.95)))
    u, v = hoop.frame(canvas.x, canvas.y)
    across = (np.sqrt(u * u + v * v) - 1) / rng.uniform(0.08, 0.28)
    light = np.exp(-np.minimum(across**2 / 2, 30))
    light *= 1 + rng.uniform(0, 0.6) * np.cos(
        int(rng.integers(1, 3)) * np.arctan2(v, u) + turn(rng)
    )
    fluxes = galaxy.fluxes(canvas, rng, in_ring, rng.uniform(0.1, 0.7))
    canvas.add(_knotty(canvas, light, hoop.radius, rng), fluxes)


def pair(canvas: Canvas, galaxy: MockGalaxy, rng: Generator) -> None:
    """Two galaxies at one redshift, sometimes with a tidal tail or a shell."""
    elliptical(canvas, galaxy, rng)
    distance = galaxy.einstein_radius_arcsec * rng.uniform(0.6, 2.5)
    other = somewhere(galaxy.ellipse.radius * rng.uniform(0.4, 1.2), distance, rng, 0.2)
    age = rng.uniform(0.4, 1.1)
    fluxes = galaxy.fluxes(canvas, rng, 10 ** rng.uniform(-1.2, 0), age)
    canvas.add_sersic(other, rng.uniform(0.8, 4), fluxes)
    if rng.random() < 0.4:
        u, v = Ellipse(radius=distance, angle_rad=math.atan2(other.y, other.x)).frame(
            canvas.x, canvas.y
        )
        along = np.arctan2(v, u) * float(rng.choice([-1, 1]))
        across = (np.sqrt(u * u + v * v) - 1 - rng.uniform(0.1, 0.6) * along) / rng.uniform(
            0.15, 0.4
        )
        tail = np.exp(-np.minimum(across**2 / 2 + (along - 0.8) ** 2 / rng.uniform(0.3, 1.2), 30))
        fluxes = galaxy.fluxes(canvas, rng, rng.uniform(0.04, 0.25), age)
        canvas.add(_knotty(canvas, tail, distance, rng), fluxes)


def neighbour(canvas: Canvas, galaxy: MockGalaxy, rng: Generator) -> None:
    """An elliptical with unlensed blue galaxies just where arcs would be."""
    elliptical(canvas, galaxy, rng)
    for _ in range(rng.integers(1, 4)):
        distance = galaxy.einstein_radius_arcsec * rng.uniform(0.7, 2.2)
        ellipse = somewhere(rng.uniform(0.08, 0.45) * distance**0.5, distance, rng, 0.2)
        flux = galaxy.flux * 10 ** rng.uniform(-2, -0.6)
        canvas.add_sersic(ellipse, 1, flux * colours.distant(canvas.wavelengths_nm, rng))


def star(canvas: Canvas, galaxy: MockGalaxy, rng: Generator) -> None:
    """A star, which may be far brighter than any galaxy."""
    flux = galaxy.flux * 10 ** rng.uniform(-0.3, 2)
    canvas.add_point(0, 0, flux * colours.sloped(canvas.wavelengths_nm, rng.uniform(0.2, 1.5)))


def asterism(canvas: Canvas, galaxy: MockGalaxy, rng: Generator) -> None:
    """A few stars or quasars of unrelated colours, as close together as the images of a quasar."""
    if rng.random() < 0.4:
        elliptical(canvas, galaxy, rng)
    for at in range(rng.choice([1, 2, 3], p=[0.3, 0.5, 0.2])):
        place = somewhere(1, at and galaxy.einstein_radius_arcsec * rng.uniform(1, 3.5), rng)
        spectrum = colours.sloped(canvas.wavelengths_nm, rng.uniform(-0.1, 1.5))
        canvas.add_point(place.x, place.y, galaxy.flux * 10 ** rng.uniform(-0.5, 1) * spectrum)


def point(canvas: Canvas, galaxy: MockGalaxy, rng: Generator) -> None:
    """A star as bright as the galaxy would be."""
    canvas.add_point(0, 0, galaxy.fluxes(canvas, rng, 1))


def plain_disc(canvas: Canvas, galaxy: MockGalaxy, rng: Generator) -> None:
    """A smooth disc, which may be so small that only good seeing resolves it."""
    shape = replace(galaxy.ellipse, radius=galaxy.ellipse.radius * rng.uniform(0.4, 1.6))
    canvas.add_sersic(shape, rng.uniform(0.6, 1.5), galaxy.fluxes(canvas, rng, 1, 0.6))


def irregular(canvas: Canvas, galaxy: MockGalaxy, rng: Generator) -> None:
    """A small, distant disc: an old centre amid young stars that lie to one side, in clumps."""
    size = float(np.clip(0.5 * galaxy.einstein_radius_arcsec, 0.5, 1.8)) * rng.uniform(0.7, 1.3)
    disc, old = somewhere(size, abs(rng.normal(0, 0.3 * size)), rng), rng.uniform(0.3, 0.85)
    _centre(canvas, galaxy, replace(disc, radius=1.5 * size), old, rng)
    canvas.add_sersic(disc, 0.8, galaxy.fluxes(canvas, rng, 0.4 * (1 - old), rng.uniform(0.3, 0.9)))
    u, v = disc.frame(canvas.x, canvas.y)
    bearing = np.arctan2(v, u) + turn(rng)
    across = (
        np.sqrt(u * u + v * v) - 1 - rng.uniform(-0.35, 0.35) * np.sin(bearing)
    ) / rng.uniform(0.2, 0.5)
    light = np.exp(rng.uniform(0, 2.5) * np.cos(bearing) - np.minimum(across**2 / 2, 30))
    fluxes = galaxy.fluxes(canvas, rng, 0.6 * (1 - old), rng.uniform(0, 0.45))
    canvas.add(_knotty(canvas, light, 3 * size, rng), fluxes)


def field(canvas: Canvas, count: float, faintest_mag: float, rng: Generator) -> None:
    """Add the unrelated galaxies and stars of the field, ``count`` of them on average."""
    for _ in range(rng.poisson(count)):
        mag = max(faintest_mag - rng.exponential(2.0), 15.5)
        x, y = rng.uniform(-1.1, 1.1, 2) * canvas.half_width_arcsec
        other = draw_galaxy(mag, 0, rng)
        ellipse = replace(other.ellipse, x=x, y=y, axis_ratio=rng.uniform(0.2, 1))
        if rng.random() < (0.1 if mag > 20 else 0.6):
            spectrum = colours.sloped(canvas.wavelengths_nm, rng.uniform(0.2, 1.5))
            canvas.add_point(x, y, other.flux * spectrum)
        elif rng.random() < 0.5:
            canvas.add_sersic(ellipse, 1, other.flux * colours.distant(canvas.wavelengths_nm, rng))
        else:
            fluxes = other.fluxes(canvas, rng, 1, rng.uniform(0.4, 1.05))
            canvas.add_sersic(ellipse, rng.uniform(1, 4), fluxes)


def _centre(
    canvas: Canvas, galaxy: MockGalaxy, disc: Ellipse, share: float, rng: Generator
) -> None:
    """Add the bulge of a disc galaxy, and in some a bar."""
    bar = rng.uniform(0.1, 0.4) if rng.random() < 0.4 else 0
    bulge = replace(
        galaxy.ellipse, radius=min(galaxy.ellipse.radius, disc.radius * rng.uniform(0.2, 0.6))
    )
    age = rng.uniform(0.75, 1.05)
    canvas.add_sersic(
        bulge, rng.uniform(1.2, 4), galaxy.fluxes(canvas, rng, share * (1 - bar), age)
    )
    if bar:
        shape = somewhere(0.35 * disc.radius, 0, rng)
        fluxes = galaxy.fluxes(canvas, rng, share * bar, age)
        canvas.add_sersic(replace(shape, axis_ratio=rng.uniform(0.2, 0.4)), 0.6, fluxes)


def _knotty(canvas: Canvas, light: Pixels, size_arcsec: float, rng: Generator) -> Pixels:
    """Return ``light`` broken into knots of star formation, with unit flux."""
    sigma = float(np.clip(size_arcsec * rng.uniform(0.04, 0.12) / canvas.step_arcsec, 0.7, 4))
    ripples = smooth(rng.standard_normal(light.shape, np.float32), sigma)
    light = light * np.exp(ripples * (rng.uniform(0.1, 1.0) / float(ripples.std())))
    return np.asarray(light / (float(light.sum()) * canvas.step_arcsec**2))


KINDS: dict[str, Callable[[Canvas, MockGalaxy, Generator], None]] = {
    "nothing": lambda canvas, galaxy, rng: None,
    **{
        kind.__name__: kind
        for kind in (elliptical, spiral, ring, pair, neighbour, star, irregular, group)
    },
    "point": point,
    "disc": plain_disc,
    "early_type": early_type,
    "asterism": asterism,
}
