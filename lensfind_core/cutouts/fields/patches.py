"""A tile in patches, so that searching it takes little memory and every core."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise, product

import numpy as np

from lensfind_core.cutouts.bands import band_index, numbered
from lensfind_core.cutouts.fields.gaps import gaps_in
from lensfind_core.cutouts.fields.tiles import Layer, open_layers
from lensfind_core.cutouts.formats.containers import naming_file, version_of
from lensfind_core.cutouts.formats.handles import OpenFiles
from lensfind_core.cutouts.formats.limits import FEW_BANDS
from lensfind_core.cutouts.formats.maps import noise_of, zero_point_of
from lensfind_core.cutouts.formats.naming import LAYOUTS, ImageFile
from lensfind_core.cutouts.formats.planes import Plane
from lensfind_core.cutouts.given import Given
from lensfind_core.cutouts.layouts.alignment import aligned
from lensfind_core.cutouts.layouts.assembly import Assembler
from lensfind_core.cutouts.wcs import Shifted, Wcs
from lensfind_core.errors import UnreadableError
from lensfind_core.runtime.arrays import AnyArray, Flags, Floats, Pixels

CORE_PIX, RIM_PIX = 1024, 48  # after binning
ASSUMED_SCALE_ARCSEC = 0.2
SEAM_ARCSEC = 1.0  # two patches or tiles may differ by so much on where an object is
BLURRED = 4  # a band whose pixels are over so many times the finest takes no part


@dataclass(frozen=True, kw_only=True)
class Tile:
    """The files of a tile, and the grid of its finest band."""

    name: str
    files: tuple[ImageFile, ...]
    version: str
    bands: tuple[str, ...]  # of the files' layers
    layers: dict[str, int]  # the place among those of each band in use, by its name in lower case
    blurred: tuple[str, ...]  # the bands that are left out, since they would merge the objects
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

    def read(self, layer: Layer, rows: slice, columns: slice) -> tuple[Pixels, Pixels | None]:
        """Return a part of a band on the grid, and its variance if there is a map; both binned."""
        finest = self.open()[self.finest]
        pixels, noise = naming_file(layer.file.path, partial(_read, layer, finest, rows, columns))
        if noise is None:
            return _binned(pixels, self.binning), None
        # Over a typical value, since the square of a noise may lie beyond the range of float32.
        typical = np.fmin.reduce(noise[::16, ::16], axis=None, initial=np.nan)
        scaled: Pixels = noise / np.float32(typical if typical > 0 else 1)
        with np.errstate(over="ignore"):
            return _binned(pixels, self.binning), _binned(
                np.square(scaled, out=scaled), self.binning
            )

    def lacks_data(self, x: Floats, y: Floats, reaches_arcsec: Sequence[float]) -> Flags:
        """Tell whether any band has a gap within each reach of some places, shape (reach, place)."""
        step = self.binning
        reaches = np.ceil(np.array(reaches_arcsec) / self.scale_arcsec / step).astype(int)[:, None]
        (bottom, top), (left, right) = box = [
            np.clip([at.min() - reaches.max() - 1, at.max() + reaches.max() + 2], 0, size // step)
            .astype(int)
            .tolist()
            for at, size in zip((y / step, x / step), self.shape, strict=True)
        ]
        gaps = np.zeros((top - bottom, right - left), bool)
        for at in self.layers.values() if gaps.size else ():
            part = (slice(start * step, stop * step) for start, stop in box)
            pixels, variance = self.read(self.open()[at], *part)
            gaps |= gaps_in(pixels) if variance is None else gaps_in(pixels) | np.isnan(variance)
        if not gaps.any():
            return np.zeros((len(reaches), len(x)), bool)
        sums = np.pad(gaps.cumsum(0, np.int32).cumsum(1), (1, 0))  # a summed-area table
        (y0, y1), (x0, x1) = (
            np.clip([at.astype(int) - reaches, at.astype(int) + reaches + 1], 0, size)
            for at, size in zip((y / step - bottom, x / step - left), gaps.shape, strict=True)
        )
        return np.asarray(sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0] > 0)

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
        blurred = {
            key: bands[at]
            for key, at in used.items()
            if bands[at] in LAYOUTS["psf"]["blurred_bands"]
            or (layers[at].pixel_scale_arcsec or 0) > BLURRED * (scale or math.inf)
        }
        blurred = {} if len(blurred) == len(used) else blurred
        yield Tile(
            name=f"{name}[{chip + 1}]" if len(chips) > 1 else name,
            files=files,
            version=version,
            layers={key: at for key, at in used.items() if key not in blurred},
            blurred=tuple(blurred.values()),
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


def search(bands: Sequence[str], given: Given, patch: Patch) -> AnyArray:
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
    read = [tile.read(layer, *part) for layer in present.values()]
    found = find_galaxies(
        [one[0] for one in read], tile.scale_arcsec * step, [one[1] for one in read]
    )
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
        zero_point = _zero_point(present[band], band, tile, given) if band in present else np.nan
        columns[f"flux_{band}"] = flux
        columns[f"mag_{band}"] = zero_point - 2.5 * np.log10(np.where(flux > 0, flux, np.nan))
    return np.asarray(np.rec.fromarrays(list(columns.values()), [(n, "<f8") for n in columns]))


def _read(layer: Layer, finest: Layer, rows: slice, columns: slice) -> tuple[Pixels, Pixels | None]:
    """Return a part of a band on the grid of the finest, and its noise if there is a map."""
    corner, shape = (
        (columns.start, rows.start),
        (rows.stop - rows.start, columns.stop - columns.start),
    )
    if layer.wcs == finest.wcs and layer.image.shape[-2:] == finest.image.shape[-2:]:
        noise = noise_of(plane := layer.section(corner, shape))
        return plane.pixels, noise.value if noise else None
    if layer.wcs and finest.wcs:
        wcs = Shifted(finest.wcs, corner, finest.wcs.matrix)
        grid = Plane(np.empty(shape, np.float32), finest.band, wcs, finest.pixel_scale_arcsec)
        x, y = layer.wcs.to_pixel(*wcs.to_sky(*grid.centre_pix))
        if math.isfinite(x + y):
            side = math.hypot(*shape) * wcs.pixel_scale_arcsec / layer.wcs.pixel_scale_arcsec
            noise = noise_of(plane := layer.cut(x, y, math.ceil(side))[0])
            return aligned(plane, grid), aligned(
                replace(plane, pixels=noise.value), grid
            ) if noise else None
    return np.full(shape, np.nan, np.float32), None


def _binned(pixels: Pixels, step: int) -> Pixels:
    """Return the sums of blocks, in a new array."""
    with np.errstate(over="ignore", invalid="ignore"):
        while step > 1:
            pixels, step = pixels[::2] + pixels[1::2], step // 2
            pixels = pixels[:, ::2] + pixels[:, 1::2]
    return pixels.copy()


def _on_sky(wcs: Wcs | None, x: Floats, y: Floats) -> Floats:
    return np.full((2, len(x)), np.nan) if wcs is None else wcs.all_to_sky(x, y)


def _zero_point(layer: Layer, band: str, tile: Tile, given: Given) -> float:
    """Return the AB magnitude of a sum of 1 on the tile's grid."""
    plane = layer.section((0, 0), (1, 1))
    if (point := given.number(given.zero_point, band)) is None:
        stated = zero_point_of(replace(plane, band=band))
        point = stated.value if stated else math.nan
    if plane.is_surface_brightness and plane.pixel_scale_arcsec:
        point += 5 * math.log10(plane.pixel_scale_arcsec / tile.scale_arcsec)
    return point
