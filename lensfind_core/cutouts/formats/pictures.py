"""PNG, JPEG and TIFF files, which are stretched already."""

from typing import TYPE_CHECKING

import numpy as np

from lensfind_core.cutouts.formats.limits import check_size
from lensfind_core.cutouts.formats.planes import Plane
from lensfind_core.errors import UnreadableError

if TYPE_CHECKING:
    from PIL.Image import Image

GREY_WITHIN = 8  # of 255, between a pixel's channels: lossy compression tints grey a little


def read_picture(path: str, band: str | None) -> list[Plane]:
    """Return a picture's channels from blue to red, with row 0 at the bottom."""
    with _opened(path) as picture:
        full_scale: float | None = 255
        if _is_deep(picture):
            full_scale = None if picture.mode == "F" else 65535
            values = np.asarray(picture, np.float32)
        elif band and _has_colour(picture):
            raise UnreadableError(f"is a colour picture, but is named as band {band}; rename it")
        else:
            grey = band or _is_grey(picture)
            values = np.asarray(picture.convert("L" if grey else "RGB"), np.float32)
    channels = np.moveaxis(np.atleast_3d(values)[::-1, :, ::-1], -1, 0)
    return [Plane(channel, full_scale=full_scale) for channel in np.ascontiguousarray(channels)]


def is_colour_picture(path: str) -> bool:
    """Tell whether a picture's channels differ. Plotting programs save grey as RGB too."""
    try:
        with _opened(path) as picture:
            return _has_colour(picture)
    except (UnreadableError, OSError, ValueError, SyntaxError):  # reading it says what is wrong
        return False


def _opened(path: str) -> "Image":
    from PIL import Image, UnidentifiedImageError

    try:
        picture = Image.open(path, formats=("PNG", "JPEG", "TIFF"))
    except UnidentifiedImageError:
        raise UnreadableError("is empty or is not a picture") from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise UnreadableError("claims far more pixels than the limit") from None
    try:
        check_size((picture.height, picture.width))
    except UnreadableError:
        picture.close()
        raise
    return picture


def _is_deep(picture: "Image") -> bool:
    """Tell whether a picture has one channel of more than eight bits."""
    return picture.mode == "F" or picture.mode.startswith("I")


def _is_grey(picture: "Image") -> bool:
    return picture.mode in ("1", "L", "LA")


def _has_colour(picture: "Image") -> bool:
    if _is_deep(picture) or _is_grey(picture):
        return False
    red, green, blue = np.moveaxis(np.asarray(picture.convert("RGB"), np.int16), -1, 0)
    return bool(max(abs(red - green).max(), abs(blue - green).max()) > GREY_WITHIN)
