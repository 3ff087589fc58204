"""Pictures of a fit. Those on the sky cover the whole cutout, and are dark where it did not look."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from lensfind_core.display.marks import scale_bar
from lensfind_core.display.planes import display_bands
from lensfind_core.lensfit.clumps import DISC, draw, straight_rays
from lensfind_core.lensfit.fit import LensFit
from lensfind_core.lensfit.modelling import RESIDUAL_SIGMAS
from lensfind_core.runtime.arrays import Bytes, Floats, Pixels

SOURCE_PIX, SOURCE_RADII = 192, 1.1  # its picture's side, and half of that in Einstein radii
CAUSTIC_INK, GREY = "#7fe0a8", 0.2  # the level of nothing, where light may be negative


class FitPicture(NamedTuple):
    """A picture, with lines to draw on it."""

    values: Bytes  # (y, x, 3), top row first
    curves: tuple[Floats, ...] = ()  # each (point, 2): x and y in the cutout's pixels
    on_sky: bool = True


def pictures_of(fit: LensFit) -> dict[str, FitPicture]:
    """Return the pictures that `PICTURES` names. The first two share a stretch."""
    observation, good = fit.observation, fit.observation.weight > 0
    model = fit.galaxy + fit.arcs + fit.neighbours
    arcs_top = max(float(fit.arcs[_shown(fit)].max()), 8.0)
    top = max(0.5 * float(fit.galaxy[_shown(fit)].max()), 2 * arcs_top)
    curves = _curves(fit) if fit.model_is_trusted else ()

    def on_sky(grid: Image.Image) -> Bytes:
        size = [side * observation.binning for side in grid.size]
        whole = Image.new("RGB", fit.cutout.pixels.shape[:0:-1])
        whole.paste(grid.resize((size[0], size[1]), Image.Resampling.BICUBIC), observation.corner)
        return np.array(whole)[::-1].copy()

    def stretched(light: Pixels, top: float, floor: float) -> Bytes:
        return on_sky(_coloured(fit, light.reshape(-1, *observation.shape), top, floor))

    sigmas = (fit.residual * observation.weight)[_shown(fit)].reshape(3, *observation.shape)
    return {
        "fit-data": FitPicture(stretched(observation.light, top, 0.04)),
        "fit-model": FitPicture(stretched(model, top, 0.04), curves),
        "fit-arcs": FitPicture(
            stretched((observation.light - fit.galaxy) * good, arcs_top, GREY), curves
        ),
        "fit-residual": FitPicture(on_sky(_image(0.5 + sigmas / (2 * RESIDUAL_SIGMAS)))),
        "fit-source": _source(fit),
    }


def circle(x: float, y: float, radius: float) -> Floats:
    """Return the points of a circle."""
    turn = np.linspace(0, 2 * np.pi, 33)
    return np.column_stack([x + radius * np.cos(turn), y + radius * np.sin(turn)])


def _curves(fit: LensFit) -> tuple[Floats, ...]:
    """Return the critical curve, and a ring round each image that is predicted opposite the brightest."""
    lens, source = fit.lens, fit.best.source
    images = np.column_stack(
        lens.images_of(*source[fit.best.selection.source_fluxes.sum(axis=0).argmax(), :2])
    )
    offsets = images - lens.centre_arcsec
    counter = images[offsets @ offsets[0] < 0] if len(images) else images
    rings = [circle(x, y, max(0.6 * fit.observation.fwhm_pix, 1.5)) for x, y in counter]
    critical = np.column_stack(lens.critical_curve()).astype(np.float64)
    return tuple(map(fit.observation.to_cutout, [critical, *rings]))


def _source(fit: LensFit) -> FitPicture:
    """Return the source as it would look with no lens and no PSF, with the caustic and a scale bar."""
    zoom, middle = SOURCE_PIX / (2 * SOURCE_RADII * fit.best.radius_pix), (SOURCE_PIX - 1) / 2
    clumps = fit.best.source * [zoom, zoom, 1, 1, 1]
    clumps += [middle, middle, np.log(zoom), 0, 0]
    y, x = np.mgrid[:SOURCE_PIX, :SOURCE_PIX].reshape(2, -1).astype(np.float32)
    light = (
        fit.best.selection.source_fluxes @ draw(straight_rays(x, y), clumps, DISC)[:, 0]
    ).astype(np.float32)
    light *= 30 / max(light[_shown(fit)].max(), 1e-30)
    picture = _coloured(fit, light.reshape(-1, SOURCE_PIX, SOURCE_PIX), 30, 0.0)
    caustic = np.column_stack(fit.lens.source_plane(*fit.lens.critical_curve())) * zoom + middle
    ImageDraw.Draw(picture).line(caustic.ravel().tolist(), CAUSTIC_INK)
    pixel_arcsec = (fit.cutout.pixel_scale_arcsec or 0) * fit.observation.binning / zoom
    unit_pix = 1 if pixel_arcsec else zoom / fit.observation.binning  # or the cutout's pixel
    length, label = scale_bar(SOURCE_PIX / unit_pix, pixel_arcsec)
    pen = ImageDraw.Draw(picture := ImageOps.flip(picture))
    pen.line([8, SOURCE_PIX - 8, 8 + length * unit_pix, SOURCE_PIX - 8], "white", 2)
    pen.text((8, SOURCE_PIX - 24), label.replace("″", " arcsec"), "white")
    return FitPicture(np.array(picture), on_sky=False)


def _shown(fit: LensFit) -> list[int]:
    """Return the places among the fitted bands of red, green and blue."""
    names = tuple(fit.cutout.bands[at] for at in fit.observation.bands)
    places = [names.index(band) for band in display_bands(names)]
    return [places[-1], places[len(places) // 2], places[0]]


def _coloured(fit: LensFit, light: Pixels, top: float, floor: float) -> Image.Image:
    """Return light (band, y, x), in units of the noise, on an asinh scale with row 0 first."""
    levels = np.arcsinh(light[_shown(fit)] / 3) / np.arcsinh(top / 3)
    return _image(floor + (1 - floor) * levels)


def _image(levels: Floats) -> Image.Image:
    """Return levels (3, y, x) from 0 to 1 as an image."""
    return Image.fromarray((255 * np.clip(np.moveaxis(levels, 0, -1), 0, 1)).astype(np.uint8))
