"""The training mixture: mocks, real galaxies, arcs painted on those, and real lenses.

An ingredient makes light; then one routine shows it as a picture or as linear data, whatever its
origin and class, so that neither can be told from the noise, the size or the stretch.
"""

import math
from dataclasses import replace

import numpy as np
from real_sky import (
    LEGACY_PIXEL_ARCSEC,
    Real,
    faded,
    field_galaxies,
    framed,
    real_objects,
    resized,
    small_galaxies,
)

from lensfind_core.cutouts.bands import PICTURE_BANDS
from lensfind_core.cutouts.collection import Cutout
from lensfind_core.imaging.sampling import sample
from lensfind_core.imaging.smoothing import smooth
from lensfind_core.mocks import colours
from lensfind_core.mocks.defects import spoil
from lensfind_core.mocks.painting import ArcPainter
from lensfind_core.mocks.pictures import any_picture, compressed, viewer_light, viewer_picture
from lensfind_core.mocks.survey import draw
from lensfind_core.mocks.varied import VariedMocks

GRZ_NM = np.array([475.0, 640, 900])
SIDE = 128


def example(family, ingredient, samples, seed):
    """Return one cutout for the model of ``family``, and its kind."""
    rng = np.random.default_rng(seed)
    if ingredient == "mocks":
        return _mock(family, seed, rng)
    sharp = family == "space" or (
        family == "pictures" and "distant" in ingredient and rng.random() < 0.25
    )
    host, _, arcs = ingredient.partition(" with ")
    real = _sharp(samples, rng) if sharp else HOSTS[host](samples, rng, bool(arcs))
    if host == "lens" and rng.random() < 0.3:  # so that its field does not give it away
        real = replace(_with_company(real, samples, rng), kind="lens")
    if arcs:
        real = _painted(real, rng, sharp)
    if sharp:
        return _from_space(real, family, rng), real.kind
    light, noise, zoom = _seen_again(real, rng)
    if family == "pictures":
        return _picture(light, noise, real.sky, rng), real.kind
    return _linear(light, noise, LEGACY_PIXEL_ARCSEC / zoom, rng), real.kind


def _any(choices, rng):
    return choices[rng.integers(len(choices))]


def _column(values):
    return np.asarray(values, np.float32)[:, None, None]


def _mock(family, seed, rng):
    mocks = VariedMocks(family, 1, seed, artifact_share=0.02)
    scene = mocks.scene(mocks.ids[0])
    survey = scene.survey
    kind = scene.kind if scene.is_lens or scene.host == scene.kind else "nothing"
    if survey.band_names[:2] != ("g", "r") or len(survey.bands) != 3 or rng.random() < 0.6:
        return mocks[mocks.ids[0]], kind
    # Through the viewer's stretch and a JPEG, as the real objects have been.
    light = scene.render().pixels * _column(1e9 * rng.lognormal(0.4, 0.3) * np.array([1, 1, 1.15]))
    picture = compressed(viewer_picture(light), rng)
    if family == "pictures":
        return Cutout(id="", pixels=picture, bands=PICTURE_BANDS, white=255), kind
    real = Real.of(viewer_light(picture), kind)
    return _linear(real.light, real.noise, survey.pixel_scale_arcsec, rng), kind


def _as_it_is(name):
    return lambda samples, rng, for_arcs: _any(real_objects(samples)[name], rng)


def _blank_sky(samples, rng):
    """Return a real sky with its galaxy rolled to one side."""
    while True:
        real = _any(real_objects(samples)["red" if rng.random() < 0.5 else "bright"], rng)
        light = np.roll(real.light, rng.integers(36, SIDE - 36, 2), axis=(1, 2))
        snr = light / _column(real.noise)
        if framed(snr, 24).mean() < 0.5 and snr.mean() < 2:
            return replace(real, light=light)


def _nearby(samples, rng, for_arcs):
    objects = real_objects(samples)
    if not for_arcs and rng.random() < 0.4:
        return _any(objects["zoo"], rng)
    real = _any(objects["bright"], rng)
    while real.kind != ("elliptical" if for_arcs else "spiral") and rng.random() < (
        0.9 if for_arcs else 0.5
    ):
        real = _any(objects["bright"], rng)
    return real


def _distant(samples, rng, for_arcs):
    """Return a nearby galaxy as it would look far away: smaller, fainter, and with a redder core."""
    sky, real = _blank_sky(samples, rng), _nearby(samples, rng, for_arcs)
    light = resized(faded(real.light), math.exp(rng.uniform(math.log(0.14), math.log(0.7))))
    light = light / _column(np.maximum(framed(light, 5).mean(axis=(1, 2)), 1e-3))
    if real.kind != "elliptical":  # discs show their young stars more at higher redshift
        grey = light.mean(axis=0)
        young = np.maximum(grey, 0) * (1 - np.clip(grey, 0, 1) ** 0.5) * rng.uniform(0, 1.6)
        light = grey + rng.uniform(1, 2) * (light - grey) + young * _column([1, 0.25, -0.1])
    age = rng.normal(0.95, 0.07) if real.kind == "elliptical" else rng.uniform(0.4, 1)
    light = smooth(framed(light, SIDE), rng.uniform(0.9, 1.7))
    light = light * _column(colours.stellar(GRZ_NM, rng.uniform(0.15, 0.75), age))
    light *= sky.noise[1] * 10 ** rng.uniform(0.8, 2.1) / max(framed(light, 9)[1].max(), 1e-6)
    real = replace(sky, light=sky.light + light, kind=real.kind)
    return _with_company(real, samples, rng) if rng.random() < 0.4 else real


def _field(samples, rng, for_arcs):
    """Return a source from the edge of a picture, rolled to its middle. There are thousands."""
    real, y, x, red = _any(field_galaxies(samples), rng)
    while not red and rng.random() < (0.9 if for_arcs else 0.6):
        real, y, x, red = _any(field_galaxies(samples), rng)
    light = np.roll(real.light, (SIDE // 2 - y, SIDE // 2 - x), axis=(1, 2))
    real = replace(real, light=light, kind="elliptical")
    return _with_company(real, samples, rng) if rng.random() < 0.3 else real


def _crowded(samples, rng, for_arcs):
    return _with_company(_any(real_objects(samples)["red"], rng), samples, rng)


def _with_company(real, samples, rng):
    """Add companions of the galaxy's own colour, and blue galaxies where arcs might be."""
    light, small = np.pad(real.light, ((0, 0), (16, 16), (16, 16))), small_galaxies(samples)
    core = np.maximum(framed(real.light, 3).mean(axis=(1, 2)), real.noise)
    spread, members = rng.uniform(8, 30), rng.choice([rng.integers(0, 3), rng.integers(3, 16)])
    added = [
        ("elliptical" if rng.random() < 0.8 else "disc", 5 + rng.exponential(spread),
         core * rng.lognormal(0, 0.07, 3) * 10 ** rng.triangular(-1.3, -0.6, 0.15))
        for _ in range(members)
    ]  # fmt: skip
    added += [
        (rng.choice(["disc", "spiral", "elliptical"]), rng.uniform(5, 32),
         colours.distant(GRZ_NM, rng) * real.noise[0] * 10 ** rng.uniform(0.1, 1))
        for _ in range(rng.integers(0, 4))
    ]  # fmt: skip
    for kind, distance, peak in added:
        bearing = rng.uniform(0, 2 * math.pi)
        y, x = (round(SIDE / 2 + distance * wave(bearing)) for wave in (math.sin, math.cos))
        if 0 <= y < SIDE and 0 <= x < SIDE:
            light[:, y : y + 33, x : x + 33] += _column(peak) * np.rot90(_any(small[kind], rng), y)
    kind = "group" if members > 2 else "neighbour" if real.kind == "elliptical" else real.kind
    return replace(real, light=light[:, 16:-16, 16:-16], kind=kind)


def _junk(samples, rng, for_arcs):
    """Return something that is no galaxy at all: sky, blotches, stripes, blocks or a gradient."""
    sky, (y, x) = _blank_sky(samples, rng), np.indices((SIDE, SIDE), np.float32) - SIDE / 2
    angle, cells = rng.uniform(0, math.pi), int(rng.integers(2, 40))
    along = (x * math.cos(angle) + y * math.sin(angle)) / 10 ** rng.uniform(0, 1.5)
    blocks = rng.standard_normal((3, cells, cells), np.float32) ** rng.choice([1, 3])
    blocks += rng.choice([0, 3]) * blocks[0]
    squares = framed(blocks.repeat(SIDE // cells + 1, 1).repeat(SIDE // cells + 1, 2), SIDE)
    patterns = [0 * x, np.sin(along), np.tanh(along), resized(blocks, SIDE / cells), squares]
    patterns += [rng.standard_normal((3, SIDE, SIDE)), np.sin(along) * np.sin(y / cells) > 0]
    pattern = _any(patterns, rng) * _column(sky.noise * rng.lognormal(0, 0.5, 3))
    light = sky.light * rng.choice([0.01, 1]) + pattern * 10 ** rng.uniform(0, 2.3)
    return Real.of(light, "nothing")


def _sharp(samples, rng):
    """Return a nearby galaxy as a space telescope would see a distant one, in units of the noise."""
    objects = real_objects(samples)
    real = _any(objects["zoo" if rng.random() < 0.35 else "bright"], rng)
    grey = faded(np.tensordot(rng.dirichlet([3, 2, 1]), real.light, 1)[None].astype(np.float32))
    light = smooth(framed(resized(grey, rng.uniform(0.2, 0.9)), SIDE), rng.uniform(0.3, 0.7))
    light *= 10 ** rng.uniform(1.1, 2.6) / max(framed(light, 15).max(), 1e-6)
    for _ in range(rng.poisson(3)):
        other = faded(_any(objects["bright"], rng).light[1:2])
        other = framed(resized(other, rng.uniform(0.04, 0.25)), SIDE)
        other *= 10 ** rng.uniform(0.3, 1.7) / max(other.max(), 1e-6)
        light += np.roll(other, rng.integers(-56, 56, 2), axis=(1, 2))
    light += rng.standard_normal(light.shape, np.float32) * np.sqrt(1 + light.clip(0) / 100)
    return Real(light, np.ones(1, np.float32), np.zeros(1), real.kind)


def _painted(real, rng, sharp):
    grouped = real.kind == "group"
    wide = (1.8, 4.2, 11) if grouped else (1.1, 2.1, 5)
    painter = ArcPainter(
        fwhms_pix=np.array([1.8]) if sharp else np.array([4.8, 4.3, 4.1]) * rng.uniform(0.75, 1.1),
        units=np.ones(len(real.light)),
        wavelengths_nm=np.array([715.0]) if sharp else GRZ_NM,
        pixel_scale_arcsec=0.1 if sharp else LEGACY_PIXEL_ARCSEC,
        einstein_radius_arcsec=(0.5, 1.1, 2.6) if sharp else wide,
        arc_snr=(30, 70, 240) if sharp else (40, 78, 280),
    )
    # Under a core that pictures burn out, arcs would be a label with nothing to show for it.
    glare_pix = ((framed(real.light / _column(real.noise), 80)[-1] > 35).sum() / math.pi) ** 0.5
    radius = max(
        draw(painter.einstein_radius_arcsec, rng),
        glare_pix * painter.pixel_scale_arcsec * rng.uniform(0.9, 1.7) * (not grouped),
    )
    arcs, _ = painter.arcs(np.ascontiguousarray(real.light), real.noise, rng, radius_arcsec=radius)
    return replace(real, light=real.light + arcs, kind="lens")


def _moved(light, side, zoom, reach_pix, rng):
    """Return ``light`` turned, zoomed and now and then off centre. Its edges are mirrored."""
    shift = rng.uniform(-1, 1, 2) * (reach_pix if rng.random() < 0.3 else 1)
    light = framed(light, 2 * round(0.75 * side / zoom + reach_pix), "reflect")
    if zoom == 1:  # with its noise as it is
        return framed(np.roll(light, shift.round().astype(int), axis=(1, 2)), side)
    y, x = (np.indices((side, side)) - (side - 1) / 2 + shift[:, None, None]) / zoom
    turned = (x + 1j * y) * np.exp(1j * rng.uniform(0, 2 * math.pi))
    return sample(light, turned.imag.copy(), turned.real.copy(), ((light.shape[-1] - 1) / 2,) * 2)


def _seen_again(real, rng):
    """Return the light and the noise in another survey's pixels, and how much larger things are."""
    zoom = 1 if rng.random() < 0.45 else float(np.clip(rng.lognormal(0, 0.22), 0.62, 1.5))
    side = rng.choice([128, 101, rng.integers(50, 128)], p=[0.55, 0.3, 0.15])
    if real.kind == "lens" and side < 96 * zoom:  # or the arcs may be cut off
        zoom = 1 if side > 95 else max(side / 96, 0.62)
    light, noise = _moved(real.light, int(side), zoom, 9, rng), real.noise
    if rng.random() < 0.12:
        light, noise = smooth(light, rng.uniform(0.5, 1.1)), noise / 2
    if zoom != 1 or rng.random() < 0.4:
        extra = noise * rng.uniform(0.2, 0.9) * rng.lognormal(0, 0.25, 3)
        light = light + _column(extra) * rng.standard_normal(light.shape, np.float32)
        noise = np.hypot(noise * (1 if zoom == 1 else 0.8), extra)
    if rng.random() < 0.3:  # other filters
        mix = np.eye(3) + np.abs(rng.normal(0, 0.15, (3, 3))) * [[0, 0.5, 0], [1, 0, 1], [0, 3, 0]]
        light = np.tensordot(mix / mix.sum(axis=1, keepdims=True), light, 1).astype(np.float32)
    if rng.random() < 0.5:
        light = spoil(light / _column(noise), rng) * _column(noise)
    return light, noise, zoom


def _picture(light, noise, sky, rng):
    style = rng.random()
    if style < 0.5:
        gains = rng.lognormal(0, 0.25) * rng.lognormal(0, 0.12, 3)
        if rng.random() < 0.12:  # where the viewer mixes in a band that is not there
            gains *= _any([(1, 0.5, 0.75), (0.75, 0.5, 1), (0.25, 1, 1), (1, 1, 0.25)], rng)
        pixels = viewer_picture((light + _column(sky)) * _column(gains))
        pixels = compressed(pixels, rng) if rng.random() < 0.6 else pixels
    elif style < 0.92:
        pixels = any_picture(light / _column(noise), noise.astype(float), GRZ_NM, rng)
    else:
        snr = np.nansum(light / _column(noise), axis=0, keepdims=True) / 1.7
        pixels = any_picture(snr, np.ones(1), GRZ_NM[1:2], rng)
    return Cutout(
        id="", pixels=pixels, bands=PICTURE_BANDS if len(pixels) == 3 else ("1",), white=255
    )


def _linear(light, noise, scale_arcsec, rng):
    kept = rng.choice(["grz", "gr", "r"], p=[0.93, 0.04, 0.03])
    if kept == "r":
        light = np.nansum(light[:2] / _column(noise[:2]), axis=0, keepdims=True)
    scale = scale_arcsec if rng.random() < 0.7 else None
    pixels = np.ascontiguousarray(light[: len(kept)], np.float32)
    return Cutout(id="", pixels=pixels, bands=tuple(kept), pixel_scale_arcsec=scale)


def _from_space(real, family, rng):
    side = int(rng.choice([101, 101, rng.integers(60, 128)]))
    light = spoil(_moved(real.light, side, 1, 15, rng), rng)
    if family == "space":
        return Cutout(id="", pixels=light, bands=("VIS",), pixel_scale_arcsec=0.1)
    return Cutout(
        id="", pixels=any_picture(light, np.ones(1), GRZ_NM[1:2], rng), bands=("1",), white=255
    )


HOSTS = {
    **{name: _as_it_is(name) for name in ("lens", "red", "bright", "zoo", "linear")},
    "distant": _distant,
    "crowded": _crowded,
    "field": _field,
    "junk": _junk,
}
