"""The largest cutout that lensfind reads."""

import math
from collections.abc import Sequence

from lensfind_core.errors import UnreadableError

MAX_SIDE_PIX = 4096
FIELD_ARCSEC = 120  # a wider image with a WCS is a field
MAX_BANDS = 64
MAX_VALUES = 2**27
FEW_BANDS = 12  # an axis no longer than this may be the bands


def check_size(shape: Sequence[int]) -> None:
    """Refuse a cutout, of shape (..., y, x), before any memory is taken for it."""
    *leading, height, width = shape
    if max(height, width) > MAX_SIDE_PIX:
        raise UnreadableError(
            f"claims {width:,} × {height:,} pixels, over the limit of {MAX_SIDE_PIX:,} a side; "
            "if it is a tile, give its catalogue with `table`"
        )
    if math.prod(leading) > MAX_BANDS:
        raise UnreadableError(f"claims {math.prod(leading):,} bands, over the limit of {MAX_BANDS}")
    if math.prod(shape) > MAX_VALUES:
        raise UnreadableError(
            f"claims {math.prod(shape):,} values, over the limit of {MAX_VALUES:,}"
        )
    if not math.prod(shape):
        raise UnreadableError("has no pixels")
