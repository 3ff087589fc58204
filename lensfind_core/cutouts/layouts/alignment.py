"""Bringing an object's bands onto one pixel grid."""

import numpy as np

from lensfind_core.cutouts.formats.planes import Plane
from lensfind_core.cutouts.formats.planes import padded_section as padded_section
from lensfind_core.errors import UnreadableError
from lensfind_core.runtime.arrays import Floats, Pixels

TOLERANCE_PIX = 0.05


def reference_plane(planes: list[Plane]) -> Plane:
    """Return the band whose grid the others take: the first with the finest pixels."""
    scales = [plane.pixel_scale_arcsec or 0.0 for plane in planes]
    if not all(scales):
        return max(planes, key=lambda plane: plane.pixels.size)
    finest = min(scales)
    return next(plane for plane, scale in zip(planes, scales, strict=True) if scale < 1.01 * finest)


def aligned(plane: Plane, reference: Plane) -> Pixels:
    """Return the pixels of ``plane`` on the grid of ``reference``, NaN where it does not reach.

    A shift by whole pixels copies values; anything else is bilinear. Flux is conserved, and a
    surface brightness keeps its level.
    """
    shape = reference.pixels.shape
    if (
        plane.pixels.shape == shape
        and plane.pixel_scale_arcsec == reference.pixel_scale_arcsec
        and (plane.wcs is reference.wcs or plane.wcs == reference.wcs)
    ):
        return plane.pixels
    matrix, centre = _mapping(plane, reference)
    offset = centre - matrix @ reference.centre_pix[::-1]
    if not (np.abs(centre - plane.centre_pix[::-1]) < np.add(plane.pixels.shape, shape) / 2).all():
        raise UnreadableError(f"its bands {plane.band} and {reference.band} show different places")
    error_pix = (
        np.abs(matrix - np.eye(2)).max() * max(shape) + np.abs(offset - offset.round()).max()
    )
    if error_pix < TOLERANCE_PIX:
        return padded_section(plane.pixels, int(offset[0].round()), int(offset[1].round()), shape)

    from scipy.ndimage import map_coordinates

    places = np.tensordot(matrix, np.indices(shape), 1) + offset[:, None, None]
    pixels: Pixels = map_coordinates(plane.pixels, places, order=1, mode="nearest")
    limits = np.array(plane.pixels.shape)[:, None, None] - 0.5
    pixels[((places < -0.5) | (places > limits)).any(axis=0)] = np.nan
    if not plane.is_surface_brightness:
        pixels *= np.float32(abs(np.linalg.det(matrix)))
    return pixels


def _mapping(plane: Plane, reference: Plane) -> tuple[Floats, Floats]:
    """Return how (y, x) in ``plane`` changes with that in ``reference``, and where its centre is."""
    if plane.wcs and reference.wcs:
        x, y = reference.centre_pix
        sky = np.array([reference.wcs.to_sky(*at) for at in ((x, y), (x, y + 1), (x + 1, y))])
        places = np.array(plane.wcs.to_pixel(sky[:, 0], sky[:, 1])[::-1])
        return places[:, 1:] - places[:, :1], places[:, 0]
    if plane.pixel_scale_arcsec and reference.pixel_scale_arcsec:
        zoom = reference.pixel_scale_arcsec / plane.pixel_scale_arcsec
    elif np.abs(np.subtract(plane.pixels.shape, reference.pixels.shape)).max() <= 2:
        zoom = 1.0
    else:  # nothing says otherwise, so they show the same field
        zoom = plane.pixels.shape[1] / reference.pixels.shape[1]
    return zoom * np.eye(2), np.array(plane.centre_pix[::-1])
