"""lensfind without a window: cutouts, finders, reviews and catalogues."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from lensfind_core.errors import LensfindError
from lensfind_core.version import __version__

if TYPE_CHECKING:
    from lensfind_core.cutouts.collection import Cutouts

__all__ = ["LensfindError", "__version__", "open_cutouts"]


def open_cutouts(
    path: str | os.PathLike[str],
    *,
    bands: Sequence[str] | None = None,
    pixel_scale_arcsec: float | None = None,
    table: str | os.PathLike[str] | None = None,
    size_pix: int | None = None,
) -> Cutouts:
    """Open a folder, a stack, or tiles with a catalogue; see `lensfind_core.sources.Source`."""
    from lensfind_core.sources import Source

    source = Source.of(
        path, bands=bands, pixel_scale_arcsec=pixel_scale_arcsec, table=table, size_pix=size_pix
    )
    return source.open()
