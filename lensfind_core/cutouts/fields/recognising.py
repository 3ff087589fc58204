"""Telling fields from cutouts, by a few headers."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from lensfind_core.cutouts.formats.containers import naming_file, split_suffix
from lensfind_core.cutouts.formats.fitsbands import sky_images
from lensfind_core.cutouts.formats.fitsfile import FitsFile
from lensfind_core.cutouts.formats.limits import FEW_BANDS, FIELD_ARCSEC
from lensfind_core.cutouts.formats.naming import names_a_sidecar, sidecars
from lensfind_core.cutouts.layouts.scanning import MAX_DEPTH
from lensfind_core.errors import UnreadableError

LISTED, VOTES = 300, 3


def holds_fields(path: Path) -> bool:
    """Tell whether a file, or most of a folder's images, have a WCS and are over 2' wide."""
    files = (
        list(islice(_files_under(str(path), MAX_DEPTH), LISTED)) if path.is_dir() else [str(path)]
    )
    named = {file: split_suffix(os.path.basename(file)) for file in sorted(files)}
    left_out = sidecars([stem for stem, _ in named.values()])
    fits = [file for file, (stem, kind) in named.items() if kind == "fits" and stem not in left_out]
    if 6 * len(fits) < len(files):  # pictures or arrays, with a stray FITS file
        return False
    spread = (file for start in range(9) for file in fits[start::9])
    votes = list(islice((vote for vote in map(_is_field, spread) if vote is not None), VOTES))
    return 2 * sum(votes) > len(votes)


def _files_under(folder: str, depth: int) -> Iterator[str]:
    """Yield image files as they are listed, since a folder may have millions."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith("."):
                continue
            if split_suffix(entry.name)[1]:
                yield entry.path
            elif depth and entry.is_dir() and not names_a_sidecar(entry.name):
                yield from _files_under(entry.path, depth - 1)


def _is_field(path: str) -> bool | None:
    """Return None for a table or a damaged file."""

    def look() -> bool:
        with FitsFile(path) as file:
            image = sky_images(file)[0]
            *planes, height, width = image.shape
            wide = (wcs := image.wcs) and max(height, width) * wcs.pixel_scale_arcsec > FIELD_ARCSEC
            return bool(wide) and all(count <= FEW_BANDS for count in planes)

    with suppress(UnreadableError):
        return naming_file(path, look)
    return None
