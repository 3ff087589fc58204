"""The catalogue of a field that came with none. It grows a patch at a time, and only at its end."""

import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import takewhile
from pathlib import Path

import numpy as np

from lensfind_core.cutouts.bands import are_named
from lensfind_core.cutouts.fields.catalogue import DESCRIPTIONS, UNITS, FieldCatalogue, Footprint
from lensfind_core.cutouts.fields.patches import (
    SEAM_ARCSEC,
    Patch,
    Tile,
    depth_pix,
    search,
    tiles_in,
)
from lensfind_core.cutouts.fields.tiles import OPEN_TILES
from lensfind_core.cutouts.formats.handles import OpenFiles
from lensfind_core.cutouts.formats.sidecars import sidecars_of
from lensfind_core.cutouts.given import Given
from lensfind_core.cutouts.layouts.assembly import Assembler
from lensfind_core.cutouts.layouts.opening import find_objects
from lensfind_core.errors import LensfindError, UnreadableError
from lensfind_core.runtime.arrays import AnyArray, Flags, Floats
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.runtime.files import cache_folder, file_version, replacing
from lensfind_core.runtime.pools import may_start_processes, on_processes
from lensfind_core.tables.sky import iau_names, separations_arcsec
from lensfind_core.tables.table import Table, distinct, text_column
from lensfind_core.version import __version__

CACHED = "field-*/*.npy"  # in the cache folder
MANY_PATCHES = 12  # from which on processes repay their start
# Where tiles overlap, an object with a gap within the first of these is taken from another tile, if
# that has none within the second. With one within the third, both may keep it, so it is looked up.
GAP_REACHES_ARCSEC = (1.5, 3.0, 4.5)
STAGE = "Finding the galaxies"


class FieldSearch:
    """The tiles under a path. What each patch holds is cached, so a search that is stopped resumes."""

    def __init__(
        self,
        path: Path,
        assembler: Assembler,
        kept: FieldCatalogue | None = None,
        given: Callable[[Sequence[str]], Given] = lambda _: Given(),
    ) -> None:
        """Tiles that the catalogue ``kept`` covers are not searched again, whatever their bands.

        ``given`` returns what the user has said about the calibration of some bands.
        """
        self.path, self._kept = path, kept
        named, assembler, self.notes = find_objects([path], assembler)
        self.open_files = OpenFiles(OPEN_TILES)
        self.tiles: list[Tile] = []
        for name, files in named.items():
            try:
                tiles = list(tiles_in(name, tuple(files), assembler, self.open_files))
            except UnreadableError as error:
                self.notes.append(f"Left out: {error}.")
                continue
            if len(named) * len(tiles) > 1 and not all(tile.wcs for tile in tiles):
                self.notes.append(f"Left out: {files[0].path} has no WCS.")
            else:
                self.tiles += tiles
        if not self.tiles:
            why = self.notes[-1] if self.notes else "Mend `bands` or leave it out."
            raise LensfindError(f"{path} has no FITS image to search. {why}")
        found = [band for tile in self.tiles for band in tile.bands]
        named_bands = found if are_named(found) else []
        self.bands = assembler.expecting(named_bands, len(self.tiles[0].bands), False, path).bands
        self._given = given(self.bands)
        blurred = [
            b
            for b in self.bands
            if all(b.casefold() not in t.layers for t in self.tiles)
            and any(b in t.blurred for t in self.tiles)
        ]
        if blurred:
            self.bands = tuple(band for band in self.bands if band not in blurred)
            self.notes.append(f"Left out of the search, as too blurred: {', '.join(blurred)}.")
        self._footprints = {tile.name: _footprint(tile) for tile in self.tiles}
        searched = kept.searched if kept else ()
        due = [tile for tile in self.tiles if not self._footprints[tile.name].is_among(searched)]
        self.patches = [patch for tile in due for patch in tile.patches()]
        images = (file for tile in due for file in tile.files)
        maps = [file_version(path) for one in images for _, path in sidecars_of(one.path, one.band)]
        inputs = self.tiles, self.bands, [tile.name for tile in due], maps, self._given.zero_point
        key = hashlib.sha256(repr((__version__, inputs)).encode(errors="replace")).hexdigest()
        self._folder = cache_folder() / f"field-{key[:16]}"
        self._found: list[AnyArray] = []  # of the first patches
        self._on_seams = np.empty((0, 2))
        self.count = 0  # of the objects so far
        self.open_files.release()

    @property
    def finished(self) -> bool:
        """Whether every patch has been searched."""
        return len(self._found) == len(self.patches)

    def run(self, *, enough: int | None = None) -> Work[None]:
        """Go on from what is cached, to the end or until there are ``enough`` objects.

        The ``batch`` of each progress is the `count`.
        """
        for rows in self._cached():
            self._add(rows)
        waiting, compute = (
            self.patches[len(self._found) :],
            partial(search, self.bands, self._given),
        )
        if enough is None and len(waiting) >= MANY_PATCHES and may_start_processes():
            with on_processes(compute) as run:  # not threads: sep holds the interpreter's lock
                yield from self._take(run(waiting))
        else:
            wanted = takewhile(lambda _: enough is None or self.count < enough, waiting)
            yield from self._take(map(compute, wanted))
        self.open_files.release()

    def catalogue(self) -> FieldCatalogue:
        """Return the objects so far; see `lensfind_core.detect` for the columns."""
        names = [patch.tile.name for patch in self.patches]
        done = set(names[: len(self._found)]) - set(names[len(self._found) :])
        searched = tuple(self._footprints[name] for name in sorted(done))
        if self._kept and not self.count:
            return (
                replace(self._kept, searched=self._kept.searched + searched) if done else self._kept
            )
        if not self.count:
            raise LensfindError(
                f"No object stands out in {self.path}; check that it shows the sky."
            )
        table = self._table()
        return (
            self._kept.extended(table, searched) if self._kept else FieldCatalogue(table, searched)
        )

    def _table(self) -> Table:
        rows = np.concatenate(self._found)
        columns = {
            name: rows[name].round(7 if name in ("ra", "dec") else 3)
            if not name.startswith("flux_")
            else rows[name].astype(np.float32)
            for name in rows.dtype.names or ()
            if name != "seam_arcsec"
            and not (name.startswith("mag_") and np.isnan(rows[name]).all())
        }
        ids = iau_names(rows["ra"], rows["dec"])
        if not ids[0]:  # with no WCS, these columns place the objects
            ids = [f"x{x:.0f}y{y:.0f}" for x, y in rows[["x", "y"]].tolist()]
            columns |= {"X_IMAGE": columns["x"] + 1, "Y_IMAGE": columns["y"] + 1}
        if len(self.tiles) > 1:
            names = text_column([patch.tile.name for patch in self.patches[: len(self._found)]])
            columns["tile"] = names.repeat([len(some) for some in self._found])
        return Table(
            {"id": text_column(distinct(ids)), **columns},
            f"what was found in {self.path}",
            UNITS,
            DESCRIPTIONS,
        )

    def _cached(self) -> Iterator[AnyArray]:
        with suppress(OSError, ValueError, EOFError):
            while not self.finished:
                yield np.load(self._next_file)

    @property
    def _next_file(self) -> Path:
        return self._folder / f"{len(self._found)}.npy"

    def _take(self, searched: Iterator[AnyArray]) -> Work[None]:
        yield Progress(STAGE, len(self._found), len(self.patches))
        for rows in searched:
            rows = self._owned(self.patches[len(self._found)], rows)
            with (
                suppress(LensfindError),
                replacing(self._next_file) as scratch,
            ):  # it only saves time
                np.save(scratch, rows)
            self._add(rows)
            yield Progress(STAGE, len(self._found), len(self.patches), self.count)

    def _add(self, rows: AnyArray) -> None:
        self._found.append(rows)
        self.count += len(rows)
        self._on_seams = np.vstack([self._on_seams, self._places(rows[_on_seam(rows)])])

    def _owned(self, patch: Patch, rows: AnyArray) -> AnyArray:
        """Leave out what another tile shows better, and what was found across a seam before.

        The better tile is the one with no gap near the object, and else that on which it lies deeper.
        """
        own = _depth_arcsec(patch.tile, rows["x"], rows["y"])
        for other in self._neighbours(patch.tile):
            assert other.wcs is not None
            x, y = other.wcs.to_pixel(rows["ra"], rows["dec"])
            theirs = _depth_arcsec(other, x, y)
            if not len(both := np.flatnonzero(theirs > 0)):
                continue
            here = patch.tile.lacks_data(rows["x"][both], rows["y"][both], GAP_REACHES_ARCSEC)
            there = other.lacks_data(x[both], y[both], GAP_REACHES_ARCSEC)
            lead = (own - theirs)[both] / 2
            lead[here[2] | there[2]] = lead[here[2] | there[2]].clip(max=0)
            lead[there[1]] = 0
            lead[here[0] & ~there[1] & (theirs[both] > GAP_REACHES_ARCSEC[0])] = -np.inf
            rows["seam_arcsec"][both] = np.fmin(rows["seam_arcsec"][both], lead)
        kept = rows["seam_arcsec"] > -SEAM_ARCSEC
        doubtful = np.flatnonzero(kept & _on_seam(rows))
        places, earlier = self._places(rows[doubtful]), self._on_seams
        if len(places):
            earlier = earlier[np.abs(earlier[:, 1] - places[0, 1]) < np.ptp(places[:, 1]) + 1e-3]
        for at, place in zip(doubtful, places, strict=True):
            kept[at] = not (separations_arcsec(earlier, place) < SEAM_ARCSEC).any()
        return np.asarray(rows[kept])

    def _places(self, rows: AnyArray) -> Floats:
        """Return positions in degrees; a lone image with no WCS is laid on the equator."""
        sky = np.transpose([rows["ra"], rows["dec"]])
        flat = np.transpose([rows["x"], rows["y"]]) * self.tiles[0].scale_arcsec / 3600
        return np.where(np.isnan(sky), flat, sky)

    def _neighbours(self, tile: Tile) -> list[Tile]:
        if len(self.tiles) == 1:
            return []
        at = [other.name for other in self.tiles].index(tile.name)
        centres, radii = self._circles[:, :2], self._circles[:, 2]
        near = np.flatnonzero(separations_arcsec(centres, centres[at]) < 1.1 * (radii + radii[at]))
        return [self.tiles[other] for other in near if other != at]

    @cached_property
    def _circles(self) -> Floats:
        """The centre of each tile in degrees, and the arcseconds to its corners."""
        return np.array([footprint[1:] for footprint in self._footprints.values()])


def _footprint(tile: Tile) -> Footprint:
    height, width = tile.shape
    ra, dec = tile.wcs.to_sky(width / 2, height / 2) if tile.wcs else (0, 0)
    radius = math.hypot(height, width) * (tile.scale_arcsec if tile.wcs else 1) / 2
    return Footprint(tile.name, float(ra), float(dec), radius)


def _on_seam(rows: AnyArray) -> Flags:
    return np.asarray(rows["seam_arcsec"] < 2 * SEAM_ARCSEC)


def _depth_arcsec(tile: Tile, x: Floats, y: Floats) -> Floats:
    return depth_pix(x, y, (0, tile.shape[0]), (0, tile.shape[1])) * tile.scale_arcsec
