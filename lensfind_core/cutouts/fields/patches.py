"""A tile in patches, so that searching it takes little memory and every core."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise, product

import numpy as np

from lensfind_core.cutouts.bands import band_index, numbered
from lensfind_core.cutouts.fields.tiles import Layer, open_layers
from lensfind_core.cutouts.formats.containers import naming_file, version_of
from lensfind_core.cutouts.formats.handles import OpenFiles
from lensfind_core.cutouts.formats.limits import FEW_BANDS
from lensfind_core.cutouts.formats.naming import ImageFile
from lensfind_core.cutouts.formats.planes import Plane
from lensfind_core.cutouts.layouts.alignment import aligned
from lensfind_core.cutouts.layouts.assembly import Assembler
from lensfind_core.cutouts.wcs import Shifted, Wcs
from lensfind_core.errors import UnreadableError
from lensfind_core.runtime.arrays import AnyArray, Floats, Pixels

CORE_PIX, RIM_PIX = 1024, 48  # after binning
ASSUMED_SCALE_ARCSEC = 0.2
SEAM_ARCSEC = 1.0  # two patches or tiles may differ by so much on where an object is
ZERO_POINT_CARDS = ("MAGZERO", "MAGZP", "MAGZPT", "PHOTZP", "ZEROPT", "ZP")


@dataclass(frozen=True, kw_only=True)
class Tile:
    """The files of a tile, and the grid of its finest band."""

    name: str
    files: tuple[ImageFile, ...]
    version: str
    bands: tuple[str, ...]  # of the files' layers
    layers: dict[str, int]  # the place among those of each band in use, by its name in lower case
    finest: int
    shape: tuple[int, ...]
    scale_arcsec: float
    open_files: OpenFiles = field(repr=False, compare=False)

    @property
    def binning(self) -> int:
        """The side of the blocks that are searched in place of pixels, about half the seeing."""
        return 1 if self.scale_arcsec > 0.3 else 2 if self.scale_arcsec > 0.07 else 4

    def open(self) -> list[Layer]:
        """Return all the bands of its files."""
        return open_layers(self.files, self.version, self.open_files)

    @property
    def wcs(self) -> Wcs | None:
        """Where its grid lies."""
        return self.open()[self.finest].wcs

    def patches(self) -> Iterator["Patch"]:
        """Yield patches of about equal size that cover it."""
        step = self.binning
        edges = (
            np.linspace(0, size // step, 1 + math.ceil(size // step / CORE_PIX)).astype(int) * step
            for size in self.shape
        )
        for rows, columns in product(*(pairwise(axis.tolist()) for axis in edges)):
            yield Patch(self, rows, columns)


@dataclass(frozen=True)
class Patch:
    """Some rows and columns of a tile. It is searched with a rim round them."""

    tile: Tile
    rows: tuple[int, int]
    columns: tuple[int, int]


def tiles_in(
    name: str, files: tuple[ImageFile, ...], said: Assembler, open_files: OpenFiles
) -> Iterator[Tile]:
    """Yield the tile of some files; or, where a band has several images, one for each chip."""
    version = version_of(files)
    layers, given = open_layers(files, version, open_files), said.given_bands
    bands: Sequence[str] = [layer.band for layer in layers if layer.band]
    if len(bands) < len(layers):
        if any(math.prod(layer.image.shape[:-2]) > FEW_BANDS for layer in layers):
            raise UnreadableError(f"{name} is a stack of cutouts, which opens as it is")
        bands = given if len(given) == len(layers) else numbered(len(layers))
    chips: dict[int, dict[str, int]] = defaultdict(dict)
    for at, band in enumerate(bands):
        if not given or band_index(given, band) is not None:
            chips[bands[:at].count(band)][band.casefold()] = at
    for chip, used in chips.items():
        finest = min(used.values(), key=lambda at: round(layers[at].pixel_scale_arcsec or 0, 3))
        scale = layers[finest].pixel_scale_arcsec or said.pixel_scale_arcsec
        yield Tile(
            name=f"{name}[{chip + 1}]" if len(chips) > 1 else name,
            files=files,
            version=version,
            layers=used,
            bands=tuple(bands),
            finest=finest,
            shape=layers[finest].image.shape[-2:],
            scale_arcsec=scale or ASSUMED_SCALE_ARCSEC,
            open_files=open_files,
        )


def depth_pix(x: Floats, y: Floats, rows: Sequence[int], columns: Sequence[int]) -> Floats:
    """Return how far inside some rows and columns each place lies."""
    inside = [x - columns[0], columns[1] - 1 - x, y - rows[0], rows[1] - 1 - y]
    return np.asarray(np.min(inside, axis=0) + 0.5)


def search(bands: Sequence[str], patch: Patch) -> AnyArray:
    """Return a record for each object of a patch, and for those just beyond its seams."""
    from lensfind_core.cutouts.fields.galaxies import SHAPE, find_galaxies

    tile, step = patch.tile, patch.tile.binning
    (bottom, top), (left, right) = (
        (max(start - RIM_PIX * step, 0), min(stop + RIM_PIX * step, size - size % step))
        for (start, stop), size in zip((patch.rows, patch.columns), tile.shape, strict=True)
    )
    layers = tile.open()
    present = {b: layers[tile.layers[b.casefold()]] for b in bands if b.casefold() in tile.layers}
    part = slice(bottom, top), slice(left, right)
    images = [
        _binned(naming_file(one.file.path, partial(_read, one, layers[tile.finest], *part)), step)
        for one in present.values()
    ]
    found = find_galaxies(images, tile.scale_arcsec * step)
    # Until there are scores, pages follow this order: large, bright objects first.
    found = found[
        np.argsort(-found[:, SHAPE.index("snr")] * found[:, SHAPE.index("a")], kind="stable")
    ]
    found[:, :2] = found[:, :2] * step + (step - 1) / 2 + (left, bottom)
    depth_arcsec = (
        depth_pix(found[:, 0], found[:, 1], patch.rows, patch.columns) * tile.scale_arcsec
    )
    kept = depth_arcsec > -SEAM_ARCSEC
    measured = dict(zip([*SHAPE, *(f"flux_{b}" for b in present)], found[kept].T, strict=True))
    columns = {
        **dict(zip(("ra", "dec"), _on_sky(tile.wcs, *found[kept].T[:2]), strict=True)),
        "x": measured["x"],
        "y": measured["y"],
        "half_light_radius_arcsec": measured["half_light_radius"] * step * tile.scale_arcsec,
        "axis_ratio": measured["b"] / measured["a"],
        "angle_deg": measured["angle_deg"],
        "snr": measured["snr"],
        "seam_arcsec": depth_arcsec[kept],
    }
    for band in bands:
        flux = measured.get(f"flux_{band}", np.full(np.count_nonzero(kept), np.nan))
        zero_point = _zero_point(present[band]) if band in present else np.nan
        columns[f"flux_{band}"] = flux
        columns[f"mag_{band}"] = zero_point - 2.5 * np.log10(np.where(flux > 0, flux, np.nan))
    return np.asarray(np.rec.fromarrays(list(columns.values()), [(n, "<f8") for n in columns]))


def _read(layer: Layer, finest: Layer, rows: slice, columns: slice) -> Pixels:
    """Return a part of a band on the grid of the finest."""
    shape = rows.stop - rows.start, columns.stop - columns.start
    if layer.wcs == finest.wcs and layer.image.shape[-2:] == finest.image.shape[-2:]:
        return layer.section((columns.start, rows.start), shape).pixels
    if not (layer.wcs and finest.wcs):
        return np.full(shape, np.nan, np.float32)
    wcs = Shifted(finest.wcs, (columns.start, rows.start), finest.wcs.matrix)
    grid = Plane(np.empty(shape, np.float32), finest.band, wcs, finest.pixel_scale_arcsec)
    x, y = layer.wcs.to_pixel(*wcs.to_sky(*grid.centre_pix))
    if not math.isfinite(x + y):
        return np.full(shape, np.nan, np.float32)
    side = math.hypot(*shape) * wcs.pixel_scale_arcsec / layer.wcs.pixel_scale_arcsec
    return aligned(layer.cut(x, y, math.ceil(side))[0], grid)


def _binned(pixels: Pixels, step: int) -> Pixels:
    """Return the sums of blocks, in a new array."""
    with np.errstate(over="ignore", invalid="ignore"):
        while step > 1:
            pixels, step = pixels[::2] + pixels[1::2], step // 2
            pixels = pixels[:, ::2] + pixels[:, 1::2]
    return pixels.copy()


def _on_sky(wcs: Wcs | None, x: Floats, y: Floats) -> Floats:
    return np.full((2, len(x)), np.nan) if wcs is None else wcs.all_to_sky(x, y)


def _zero_point(layer: Layer) -> float:
    for header in (layer.image.header, layer.image.primary):
        if header.string("BUNIT").lower().startswith(("nanomagg", "nmgy")):
            return 22.5
        for value in map(header.number, ZERO_POINT_CARDS):
            if value is not None:
                return value
    return math.nan
