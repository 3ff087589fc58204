"""Training examples: mocks, real galaxies, arcs painted on those, and real lenses.

An ingredient makes light. Then one routine shows it as a picture or as linear data, whatever its
origin and class, so that neither can be told from the noise, the size or the stretch.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import ground_sky
import numpy as np
import space_sky
from light import GRZ_NM, Real, any_of, framed, moved, per_band

from lensfind_core.cutouts.bands import PICTURE_BANDS
from lensfind_core.cutouts.collection import Cutout
from lensfind_core.imaging.smoothing import smooth
from lensfind_core.mocks.defects import spoil
from lensfind_core.mocks.painting import ArcPainter
from lensfind_core.mocks.rendering import any_picture, compressed, viewer_light, viewer_picture
from lensfind_core.mocks.survey import draw
from lensfind_core.mocks.varied import VariedMocks

RED_ARC_SHARE = 0.15  # of the painted arcs


class Example(NamedTuple):
    """A cutout, and the truth about it."""

    cutout: Cutout
    kind: str  # "lens", or a kind of `mocks.galaxies.KINDS`
    scale_arcsec: float = math.nan  # of its pixels, which the cutout may not state
    # For mock and painted lenses: the signal-to-noise (y, x) of the arcs alone, and their radius.
    arcs: np.ndarray | None = None
    radius_arcsec: float = math.nan


def example(family, ingredient, samples, seed):
    """Return an example for the model of ``family``. recipe.toml explains the ingredients' names."""
    rng = np.random.default_rng(seed)
    name, _, addition = ingredient.partition(" ")
    if addition in ("mocks", "lenses"):
        return _mock(family, name, seed, rng, lenses_only=addition == "lenses")
    if name in space_sky.HOSTS:
        fine = family == "space" and rng.random() < 0.5
        scale = any_of((0.04, 0.05, 0.06), rng) if fine else space_sky.EUCLID_PIXEL_ARCSEC
        real = space_sky.HOSTS[name](samples, scale, rng)
        return _from_space(_painted(real, rng) if addition else real, family, rng)
    real = ground_sky.HOSTS[name](samples, rng, bool(addition))
    if name == "lens" and rng.random() < 0.3:  # so that its field does not give it away
        real = replace(ground_sky.with_company(real, samples, rng), kind="lens")
    return _from_ground(_painted(real, rng) if addition else real, family, rng)


def arc_mask(snr):
    """Return softly where arcs exceed both an eighth of their brightest image and half the noise."""
    return 1 - 1 / (1 + (snr / max(snr.max() / 8, 0.5)) ** 4)


def _mock(family, preset, seed, rng, *, lenses_only):
    mocks = VariedMocks(preset, 1, seed, artifact_share=0 if lenses_only else 0.02)
    mocks.lens_fraction = 1 if lenses_only else 0.5
    scene, (cutout, rendering) = mocks.scene(mocks.ids[0]), mocks.observe(mocks.ids[0])
    survey = scene.survey
    kind = scene.kind if scene.is_lens or scene.host == scene.kind else "nothing"
    if survey.band_names[:2] == ("g", "r") and len(survey.bands) == 3 and rng.random() < 0.4:
        # Through the viewer's stretch and a JPEG, as the real objects have been.
        gains = 1e9 * rng.lognormal(0.4, 0.3) * np.array([1, 1, 1.15])
        picture = compressed(viewer_picture(rendering.pixels * per_band(gains)), rng)
        real = Real.of(viewer_light(picture), kind)
        linear = _linear(real.light, real.noise, survey.pixel_scale_arcsec, rng)
        cutout = _as_picture(picture) if family == "pictures" else linear
    elif family == "pictures" and not cutout.is_picture:
        cutout = _as_picture(any_picture(cutout.pixels, survey.noise, survey.wavelengths_nm, rng))
    arcs = _combined(rendering.arcs, survey.noise)
    return Example(cutout, kind, survey.pixel_scale_arcsec, arcs, scene.einstein_radius_arcsec)


def _combined(light, noise):
    """Return the signal-to-noise (y, x) of all bands together."""
    return np.linalg.norm(light / per_band(noise), axis=0)


def _painted(real, rng):
    space, grouped = len(real.light) == 1, real.kind == "group"
    if space:
        fwhms = [max(0.12 / real.scale_arcsec, 1.8)]
        radii, snrs = (0.5, 1.1, 2.3), (30, 70, 240)
    else:
        fwhms = np.array([4.8, 4.3, 4.1]) * rng.uniform(0.75, 1.1)
        radii, snrs = (1.8, 4.2, 11) if grouped else (1.1, 2.1, 5), (40, 78, 280)
    painter = ArcPainter(
        fwhms_pix=np.array(fwhms),
        units=np.ones(len(real.light)),
        wavelengths_nm=np.array([715.0]) if space else GRZ_NM,
        pixel_scale_arcsec=real.scale_arcsec,
        einstein_radius_arcsec=radii,
        arc_snr=snrs,
        caustic_share=0.3 if space else 0.6,
        red_share=RED_ARC_SHARE,
    )
    radius = draw(radii, rng)
    if not space and not grouped:
        # Under a core that pictures burn out, arcs would be a label with nothing to show for it.
        burnt = framed(real.light / per_band(real.noise), 80)[-1] > 35
        glare_arcsec = math.sqrt(burnt.sum() / math.pi) * real.scale_arcsec
        radius = max(radius, glare_arcsec * rng.uniform(0.9, 1.7))
    light = np.ascontiguousarray(real.light)
    arcs, radius = painter.arcs(light, real.noise, rng, radius_arcsec=radius)
    snr = _combined(arcs, real.noise)
    return replace(real, light=light + arcs, kind="lens", arcs=snr, radius_arcsec=radius)


def _moved_with_arcs(real, side, zoom, reach_pix, rng):
    """Return `moved` of the light, and of the painted arcs or None."""
    if real.arcs is None:
        return moved(real.light, side, zoom, reach_pix, rng), None
    planes = moved(np.concatenate([real.light, real.arcs[None]]), side, zoom, reach_pix, rng)
    return planes[:-1], planes[-1]


def _from_ground(real, family, rng):
    """Show an object with another survey's pixels, seeing, noise, filters and defects."""
    zoom = 1 if rng.random() < 0.45 else float(np.clip(rng.lognormal(0, 0.22), 0.62, 1.5))
    side = rng.choice([128, 101, rng.integers(50, 128)], p=[0.55, 0.3, 0.15])
    if real.kind == "lens" and side < 96 * zoom:  # or the arcs may be cut off
        zoom = 1 if side > 95 else max(side / 96, 0.62)
    (light, arcs), noise = _moved_with_arcs(real, int(side), zoom, 9, rng), real.noise
    if rng.random() < 0.12:
        light, noise = smooth(light, rng.uniform(0.5, 1.1)), noise / 2
    if zoom != 1 or rng.random() < 0.4:
        extra = noise * rng.uniform(0.2, 0.9) * rng.lognormal(0, 0.25, 3)
        light = light + per_band(extra) * rng.standard_normal(light.shape, np.float32)
        noise = np.hypot(noise * (1 if zoom == 1 else 0.8), extra)
    if rng.random() < 0.3:  # other filters
        mix = np.eye(3) + np.abs(rng.normal(0, 0.15, (3, 3))) * [[0, 0.5, 0], [1, 0, 1], [0, 3, 0]]
        light = np.tensordot(mix / mix.sum(axis=1, keepdims=True), light, 1).astype(np.float32)
    if rng.random() < 0.5:
        light = spoil(light / per_band(noise), rng) * per_band(noise)
    scale = real.scale_arcsec / zoom
    if family == "pictures":
        cutout = _picture(light, noise, real.sky, rng)
    else:
        cutout = _linear(light, noise, scale, rng)
    return Example(cutout, real.kind, scale, arcs, real.radius_arcsec)


def _from_space(real, family, rng):
    """Crop an object, perhaps off centre, and add defects."""
    width_arcsec = any_of((10.1, 10.1, rng.uniform(5, 12.8)), rng)
    side = min(round(width_arcsec / real.scale_arcsec), real.light.shape[-1])
    light, arcs = _moved_with_arcs(real, side, 1, side // 10, rng)
    light = spoil(light, rng)
    if family == "pictures":
        cutout = _as_picture(any_picture(light, np.ones(1), GRZ_NM[1:2], rng))
    else:
        cutout = Cutout(id="", pixels=light, bands=("VIS",), pixel_scale_arcsec=real.scale_arcsec)
    return Example(cutout, real.kind, real.scale_arcsec, arcs, real.radius_arcsec)


def _picture(light, noise, sky, rng):
    style = rng.random()
    if style < 0.5:
        gains = rng.lognormal(0, 0.25) * rng.lognormal(0, 0.12, 3)
        if rng.random() < 0.12:  # where the viewer mixes in a band that is not there
            gains *= any_of([(1, 0.5, 0.75), (0.75, 0.5, 1), (0.25, 1, 1), (1, 1, 0.25)], rng)
        pixels = viewer_picture((light + per_band(sky)) * per_band(gains))
        pixels = compressed(pixels, rng) if rng.random() < 0.6 else pixels
    elif style < 0.92:
        pixels = any_picture(light / per_band(noise), noise.astype(float), GRZ_NM, rng)
    else:
        snr = np.nansum(light / per_band(noise), axis=0, keepdims=True) / 1.7
        pixels = any_picture(snr, np.ones(1), GRZ_NM[1:2], rng)
    return _as_picture(pixels)


def _as_picture(pixels):
    bands = PICTURE_BANDS if len(pixels) == 3 else ("1",)
    return Cutout(id="", pixels=pixels, bands=bands, full_scale=255)


def _linear(light, noise, scale_arcsec, rng):
    kept = rng.choice(["grz", "gr", "r"], p=[0.93, 0.04, 0.03])
    if kept == "r":
        light = np.nansum(light[:2] / per_band(noise[:2]), axis=0, keepdims=True)
    scale = scale_arcsec if rng.random() < 0.7 else None
    pixels = np.ascontiguousarray(light[: len(kept)], np.float32)
    return Cutout(id="", pixels=pixels, bands=tuple(kept), pixel_scale_arcsec=scale)
