"""One angular scale for all the cutouts of a page."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple, Self

from lensfind_core.cutouts.collection import Cutout


class Span(NamedTuple):
    """What every cell shows: in arcseconds if any cutout has a pixel scale, and else in pixels."""

    width: float = 1.0
    height: float = 1.0
    usual_scale_arcsec: float | None = None
    shared: bool = False  # not for pictures of several sizes and no scale: each fills its cell

    @classmethod
    def holding(cls, cutouts: Sequence[Cutout]) -> Self:
        """Return the smallest span that holds each of some cutouts whole."""
        scales = [cutout.pixel_scale_arcsec for cutout in cutouts if cutout.pixel_scale_arcsec]
        span = cls(usual_scale_arcsec=median(scales) if scales else None, shared=True)
        sizes = {span.size_of(cutout) for cutout in cutouts}
        if not sizes or (len(sizes) > 1 and not scales and cutouts[0].is_picture):
            return cls()
        widths, heights = zip(*sizes, strict=True)
        return span._replace(width=max(widths), height=max(heights))

    def size_of(self, cutout: Cutout) -> tuple[float, float]:
        """Return a cutout's width and height in the span's unit."""
        _, height, width = cutout.pixels.shape
        scale = cutout.pixel_scale_arcsec or self.usual_scale_arcsec or 1
        scale = scale if self.shared else 1 / max(width, height)
        return width * scale, height * scale
