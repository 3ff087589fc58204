"""PNG, JPEG and TIFF files, which are stretched already."""

import numpy as np

from lensfind_core.cutouts.formats.limits import check_size
from lensfind_core.cutouts.formats.planes import Plane
from lensfind_core.errors import UnreadableError


def read_picture(path: str, band: str | None) -> list[Plane]:
    """Return a picture's channels from blue to red, with row 0 at the bottom."""
    from PIL import Image, UnidentifiedImageError

    try:
        picture = Image.open(path, formats=("PNG", "JPEG", "TIFF"))
    except UnidentifiedImageError:
        raise UnreadableError("is empty or is not a picture") from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise UnreadableError("claims far more pixels than the limit") from None
    with picture:
        check_size((picture.height, picture.width))
        white: float | None = 255
        if picture.mode == "F" or picture.mode.startswith("I"):
            white = None if picture.mode == "F" else 65535
            values = np.asarray(picture, np.float32)
        else:
            grey = band or picture.mode in ("1", "L", "LA")
            values = np.asarray(picture.convert("L" if grey else "RGB"), np.float32)
    channels = np.moveaxis(np.atleast_3d(values)[::-1, :, ::-1], -1, 0)
    return [Plane(channel, white=white) for channel in np.ascontiguousarray(channels)]
