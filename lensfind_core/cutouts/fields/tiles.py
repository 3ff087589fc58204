"""Cutouts that are cut from survey tiles as they are asked for."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import Self

import numpy as np

from lensfind_core.cutouts.collection import Cutout, Cutouts
from lensfind_core.cutouts.fields.gaps import has_true_zeros, without_fill
from lensfind_core.cutouts.formats.containers import naming_file, version_of
from lensfind_core.cutouts.formats.fitsbands import cube_bands, sky_images
from lensfind_core.cutouts.formats.fitsfile import FitsFile, FitsImage
from lensfind_core.cutouts.formats.handles import OpenFiles
from lensfind_core.cutouts.formats.limits import MAX_SIDE_PIX
from lensfind_core.cutouts.formats.maps import noise_of
from lensfind_core.cutouts.formats.naming import ImageFile
from lensfind_core.cutouts.formats.planes import Place, Plane
from lensfind_core.cutouts.layouts.assembly import Assembler
from lensfind_core.cutouts.layouts.opening import find_objects
from lensfind_core.cutouts.wcs import Shifted, Wcs
from lensfind_core.errors import LensfindError, UnreadableError
from lensfind_core.runtime.arrays import Floats, Indices
from lensfind_core.tables.meanings import has_positions, positions_deg
from lensfind_core.tables.table import Table, distinct

DEFAULT_SIZE_PIX = 101
OPEN_TILES = 16
MOST_SPARES = 7  # other tiles that are tried for an object
FEW_BAD = 0.02  # a share of bad pixels that is no reason to take another tile


@dataclass(frozen=True)
class Layer:
    """One band of a tile."""

    file: FitsFile
    image: FitsImage
    index: tuple[int, ...]  # its place in a cube
    band: str | None
    wcs: Wcs | None
    pixel_scale_arcsec: float | None

    def cut(self, x: float, y: float, size_pix: int) -> tuple[Plane, tuple[int, int]]:
        """Return the cutout whose centre is nearest to a pixel, padded with NaN, and its corner."""
        left, bottom = (math.ceil(centre - size_pix / 2) for centre in (x, y))
        plane = self.section((left, bottom), (size_pix, size_pix))
        if (pixels := without_fill(plane.pixels)) is not plane.pixels:
            plane.stored = plane.pixels if plane.stored is None else plane.stored
            plane.pixels = pixels
        return plane, (left, bottom)

    def section(self, corner: tuple[int, int], shape: tuple[int, ...]) -> Plane:
        """Return the part that starts at x, y = ``corner``, padded with NaN."""
        stored = self.image.section(self.index, corner, shape)
        wcs = self.wcs and Shifted(self.wcs, corner, self.wcs.matrix)
        place = Place(self.image, self.index, corner)
        return self.image.plane(stored, place, self.band, wcs, self.pixel_scale_arcsec)


Cut = tuple[Layer, Plane, tuple[int, int]]  # with the corner


class TileCutouts(Cutouts):
    """A catalogue's objects, each cut from the tile on which it lies farthest from an edge.

    If that tile has bad pixels there, another one that has fewer is taken.
    """

    open_files: OpenFiles

    def __init__(
        self,
        paths: Sequence[Path],
        catalogue: Table,
        size_pix: int,
        assembler: Assembler,
        ids: list[str] | None = None,
    ) -> None:
        """With ``ids`` the catalogue is a stretch of a longer one, and may lie on no tile."""
        if not 1 <= size_pix <= MAX_SIDE_PIX:
            raise LensfindError(f"`size_pix` {size_pix} is not from 1 to {MAX_SIDE_PIX:,} pixels.")
        tiles, assembler, notes = find_objects(paths, assembler)
        self.ids = distinct(row_names(catalogue)) if ids is None else ids
        self.size_pix = size_pix
        self._tiles = dict(enumerate(map(tuple, tiles.values())))
        self._versions = {at: version_of(files) for at, files in self._tiles.items()}
        self.open_files = OpenFiles(OPEN_TILES)
        self._tile_of = np.full(len(catalogue), -1)
        self._spares = np.empty((len(catalogue), 0), np.int32)  # its other tiles, and then -1
        opened = self._place(catalogue, notes)
        self.on_tiles = self._on_sky
        self.placed = int(np.count_nonzero(self._tile_of >= 0))
        if not self.placed and (ids is None or not opened):
            raise LensfindError(
                f"No object of {catalogue.name} lies on an image of {paths[0]} or has the ID of "
                f"one{f' ({notes[-1]})' if notes else ''}; check that they belong together."
            )
        if off := len(catalogue) - self.placed:
            notes.append(f"{off:,} of the {len(catalogue):,} objects lie on no tile.")
        found = [band for bands in opened for band in bands if band]
        self.assembler = assembler.expecting(found, max(map(len, opened)), False, paths[0])
        self.bands, self.notes = self.assembler.bands, notes

    def version(self, object_id: str) -> str:
        return next(self.versions_at(np.array([self._places[object_id]])))

    def versions_at(self, places: Indices) -> Iterator[str]:
        for start in range(0, len(places), 10_000):
            some = places[start : start + 10_000]
            columns = (self._tile_of, self._spares, self._first, self._second)
            for tile, spares, first, second in zip(
                *(c[some].tolist() for c in columns), strict=True
            ):
                version = self._versions.get(tile, "")
                for spare in spares:
                    version += f" {self._versions[spare]}" if spare >= 0 else ""
                yield f"{version}@{first},{second},{self.size_pix}"

    def files(self, object_id: str) -> tuple[ImageFile, ...]:
        return self._tiles.get(int(self._tile_of[self._places[object_id]]), ())

    def reading_order(self) -> Indices:
        return np.lexsort((self._y // self.size_pix, self._tile_of))

    def part(self, places: Indices) -> Self:
        part = super().part(places)
        for name in ("_tile_of", "_spares", "_first", "_second", "_x", "_y"):
            setattr(part, name, getattr(self, name)[places])
        used = {*part._tile_of.tolist(), *part._spares.ravel().tolist()} - {-1}
        part._tiles = {at: self._tiles[at] for at in used}
        part._versions = {at: self._versions[at] for at in used}
        return part

    @property
    def positions_deg(self) -> Floats:
        """The places of all objects, shape (object, 2), if it is `on_tiles`."""
        return np.column_stack([self._first, self._second])

    def position_deg(self, object_id: str) -> tuple[float, float] | None:
        """Return an object's place in the catalogue."""
        at = self._places[object_id]
        return (float(self._first[at]), float(self._second[at])) if self._on_sky else None

    def files_of(self, object_id: str) -> tuple[ImageFile, ...]:
        """Return the files of the tile that an object is cut from, if any."""
        return self._tiles.get(int(self._tile_of[self._places[object_id]]), ())

    def cut_bands(self, object_id: str) -> list[Cut]:
        """Cut each band through its own WCS, over one field, with no resampling."""
        at = self._places[object_id]
        if (tile := int(self._tile_of[at])) < 0:
            raise UnreadableError("lies on no tile")
        if not (spares := [spare for spare in self._spares[at].tolist() if spare >= 0]):
            return self._cut_from(tile, at)
        best = self._cut_from(tile, at)
        least = _bad_share(best, len(self.bands))
        for spare in spares:
            with suppress(UnreadableError):
                if least > FEW_BAD:
                    share = _bad_share(other := self._cut_from(spare, at), len(self.bands))
                    best, least = (other, share) if share < least - FEW_BAD else (best, least)
        return best

    def _cut_from(self, tile: int, at: int) -> list[Cut]:
        layers = self._layers(tile)
        finest = min(layer.pixel_scale_arcsec or math.inf for layer in layers)
        cut = []
        for layer in layers:
            if (layer.wcs == layers[0].wcs and tile == self._tile_of[at]) or not self._on_sky:
                x, y = self._x[at], self._y[at]
            elif layer.wcs:
                x, y = layer.wcs.to_pixel(float(self._first[at]), float(self._second[at]))
            else:
                continue
            coarser = (layer.pixel_scale_arcsec or finest) / finest
            size = math.ceil(self.size_pix / coarser) + 2 if coarser > 1.01 else self.size_pix
            if math.isfinite(x + y):
                cut.append((layer, *naming_file(layer.file.path, partial(layer.cut, x, y, size))))
        return _best_of_each_band(cut)

    def planes(self, object_id: str) -> dict[str, Plane]:
        return self.assembler.by_band([plane for _, plane, _ in self.cut_bands(object_id)])

    def _read(self, object_id: str) -> Cutout:
        planes = [plane for _, plane, _ in self.cut_bands(object_id)]
        return self.assembler.cutout(object_id, planes, self.position_deg(object_id))

    def _layers(self, tile: int) -> list[Layer]:
        return open_layers(self._tiles[tile], self._versions[tile], self.open_files)

    def _place(self, catalogue: Table, notes: list[str]) -> list[list[str | None]]:
        """Find each object's tile and pixel; return the bands of each tile."""
        self._on_sky = has_positions(catalogue) or not (catalogue.find("x") and catalogue.find("y"))
        if len(self._tiles) == 1 and catalogue.find("x") and catalogue.find("y"):
            self._on_sky &= self._layers(0)[0].wcs is not None
        if self._on_sky:
            self._first, self._second = positions_deg(catalogue)
        elif len(self._tiles) > 1:
            raise LensfindError(f"{catalogue.name} has only pixel positions; give its one image.")
        else:  # SExtractor counts from 1
            self._first, self._second = (catalogue.numbers(catalogue.require(a)) - 1 for a in "xy")
        self._x, self._y = np.zeros((2, len(catalogue)))
        margins = np.full(len(catalogue), -0.5)
        order = np.argsort(self._second)
        by_dec = order, self._first[order], self._second[order]
        opened = []
        for tile in range(len(self._tiles)):
            try:
                layers = self._layers(tile)
            except UnreadableError as error:
                notes.append(f"Left out: {error}.")
                continue
            if self._on_sky and layers[0].wcs is None:
                notes.append(f"Left out: {layers[0].file.path} has no WCS.")
                continue
            opened.append([layer.band for layer in layers])
            grids = {
                (layer.wcs, layer.image.shape): layer
                for layer in layers
                if layer.wcs or not self._on_sky
            }
            chips = [layer for layer in layers if layer.band == layers[0].band]
            rows = reduce(np.union1d, [self._rows_near(layer, by_dec) for layer in chips])
            places = [self._pixels_on(layer, rows) for layer in grids.values()]
            (x, y, _), margin = places[0], np.fmax.reduce([margin for _, _, margin in places])
            better = margin > margins[rows]
            on_both = (margin > -0.5) & (self._tile_of[rows] >= 0)
            self._add_spares(rows[on_both], np.where(better, self._tile_of[rows], tile)[on_both])
            rows = rows[better]
            margins[rows], self._x[rows], self._y[rows] = margin[better], x[better], y[better]
            self._tile_of[rows] = tile
        return opened

    def _add_spares(self, rows: Indices, tiles: Indices) -> None:
        free = np.count_nonzero(self._spares[rows] >= 0, axis=1)
        if len(rows) and free.max() == self._spares.shape[1] < MOST_SPARES:
            self._spares = np.pad(self._spares, [(0, 0), (0, 1)], constant_values=-1)
        fits = free < self._spares.shape[1]
        self._spares[rows[fits], free[fits]] = tiles[fits]

    def _pixels_on(self, layer: Layer, rows: Indices) -> tuple[Floats, Floats, Floats]:
        """Return x and y of some rows in a band, and how far inside its edge they lie."""
        x, y = self._first[rows], self._second[rows]
        if self._on_sky and layer.wcs:
            x, y = layer.wcs.to_pixel(x, y)
        height, width = layer.image.shape[-2:]
        return x, y, np.minimum(np.minimum(x, width - 1 - x), np.minimum(y, height - 1 - y))

    def _rows_near(self, layer: Layer, by_dec: tuple[Indices, Floats, Floats]) -> Indices:
        order, ras, decs = by_dec
        if not (self._on_sky and layer.wcs):
            return np.arange(len(order))
        height, width = layer.image.shape[-2:]
        ra, dec = layer.wcs.to_sky(width / 2, height / 2)
        reach = 0.6 * math.hypot(width, height) * layer.wcs.pixel_scale_arcsec / 3600
        strip = slice(*decs.searchsorted([dec - reach, dec + reach]))
        # Far outside a tile, its distortion polynomial can fold the sky back onto it.
        turn = 180 - np.abs(180 - np.abs(ras[strip] - ra))
        return order[strip].compress(
            turn * math.cos(math.radians(min(abs(dec) + reach, 90))) <= reach
        )


def row_names(catalogue: Table, first_row: int = 0) -> list[str]:
    """Return a name for every row: its ID, or else its number."""
    column = catalogue.find("id")
    names = catalogue.text(column) if column else [""] * len(catalogue)
    return names if all(names) else [n or str(row) for row, n in enumerate(names, first_row)]


def _bad_share(cuts: list[Cut], bands: int) -> float:
    """Return the share of an object's pixels that hold no data; those near its centre count most."""
    good = 0.0
    for _, plane, _ in cuts:
        pixels, noise = plane.pixels, noise_of(plane)
        usable = np.isfinite(pixels if noise is None else pixels + noise.value)
        if not has_true_zeros(pixels):
            usable &= pixels != 0
        if np.fmin.reduce(pixels, None) < np.fmax.reduce(
            pixels, None
        ):  # else it is all one fill value
            weights = np.exp(-0.5 * np.linspace(-3, 3, len(pixels)) ** 2)
            good += float(weights @ usable @ weights / weights.sum() ** 2)
    return 1 - min(good / bands, 1)


def _best_of_each_band(cuts: list[Cut]) -> list[Cut]:
    """Where a band has several images, as a camera has chips, keep the one that shows the most."""
    best: dict[object, Cut] = {}
    for at, cut in enumerate(cuts):
        first = best.setdefault(band := cut[1].band or at, cut)
        if first is not cut and np.isnan(cut[1].pixels).sum() < np.isnan(first[1].pixels).sum():
            best[band] = cut
    return list(best.values())


def open_layers(files: tuple[ImageFile, ...], version: str, open_files: OpenFiles) -> list[Layer]:
    """Return all the bands of a tile's files, which are opened unless they are open."""

    def opened() -> list[Layer]:
        return [one for file in files for one in naming_file(file.path, partial(_layers_of, file))]

    return open_files.get((files, version), opened)


def _layers_of(named: ImageFile) -> list[Layer]:
    file = FitsFile(named.path)
    layers = []
    for image in sky_images(file, named.band):
        file.map_large(image)
        wcs, planes = image.wcs, list(np.ndindex(image.shape[:-2]))
        for plane, band in zip(planes, cube_bands(image, len(planes)), strict=True):
            layers.append(Layer(file, image, plane, band, wcs, image.pixel_scale_arcsec(wcs)))
    return layers
