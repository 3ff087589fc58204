"""Where cutouts come from: all that is needed to open them again, here or in another process."""

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np

from lensfind_core.cutouts.assumptions import Assumption, assumed_cutouts
from lensfind_core.cutouts.bands import spelt
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.cutouts.fields.catalogue import FieldCatalogue
from lensfind_core.cutouts.fields.detection import FieldSearch
from lensfind_core.cutouts.fields.recognising import holds_fields
from lensfind_core.cutouts.fields.tiles import DEFAULT_SIZE_PIX, TileCutouts
from lensfind_core.cutouts.formats.containers import kind_of
from lensfind_core.cutouts.given import Given
from lensfind_core.cutouts.layouts.assembly import Assembler
from lensfind_core.cutouts.layouts.folders import FolderCutouts
from lensfind_core.cutouts.layouts.opening import open_images
from lensfind_core.cutouts.services.ledger import FetchedCutouts, is_fetched
from lensfind_core.errors import LensfindError
from lensfind_core.identity.ids import match_rows, matched_note
from lensfind_core.runtime.batches import Progress, Work, finish
from lensfind_core.runtime.files import PathLike
from lensfind_core.runtime.records import from_record
from lensfind_core.sources.attached import DETECTION, Attached, Matched
from lensfind_core.tables.meanings import has_positions
from lensfind_core.tables.reading import read_table
from lensfind_core.tables.table import Table

C = TypeVar("C", bound=Cutouts)
Numbers: TypeAlias = float | str | Sequence[float | str] | None  # text may list several
MOCK_SUFFIX = ".lfmock"
SMALLEST_TILE_PIX = 200  # unless it holds several of the catalogue's objects
PIXEL_SCALES_ARCSEC = (0.005, 25)  # from finer than drizzled Hubble images to coarser than TESS
FWHMS_PIX = (0.5, 40)
FIRST_OBJECTS = 200  # of a field, for the first pages
TRUTH_NAMES = ("truth.csv", "classifications.csv")


@dataclass(frozen=True, kw_only=True)
class Source:
    """A path, and what the user has said about it.

    ``bands`` names the planes of data that does not, in the order of the file; for other data it
    selects bands. Of the ``tables``, the first with positions is the catalogue. If none of its IDs
    is an image's, or if ``size_pix`` is given, the images are tiles and its rows are the objects.
    With no catalogue, the objects of a field are detected; ``detect`` says whether the images are a
    field, in place of their headers. ``fwhm_arcsec`` and ``zero_point`` override the files. Each has
    one value, or one for each band: in the order of ``bands``, or else from blue to red.
    """

    path: str
    bands: tuple[str, ...] = ()
    pixel_scale_arcsec: float | None = None
    tables: tuple[str, ...] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    size_pix: int | None = None
    detect: bool | None = None
    fwhm_arcsec: tuple[float, ...] = ()
    zero_point: tuple[float, ...] = ()
    # Whether those two are a review's. If they no longer fit its bands, it opens without them.
    remembered: bool = field(default=False, compare=False, repr=False)
    # For a window that opens while objects are still coming: so many have come. With 0, the first
    # of a field will do, and other data is whole. A review does not store it.
    so_far: int | None = field(default=None, compare=False, repr=False)
    # What a review has found in the field before. Only tiles that it does not cover are searched.
    kept: FieldCatalogue | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if len({band.casefold() for band in self.bands}) < len(self.bands):
            raise LensfindError("`bands` names a band twice; give each once.")

    @classmethod
    def of(
        cls,
        path: str | os.PathLike[str],
        *,
        bands: Sequence[str] | None = None,
        table: PathLike | Sequence[PathLike] | None = None,
        pixel_scale_arcsec: float | None = None,
        fwhm_arcsec: Numbers = None,
        zero_point: Numbers = None,
        **others: Any,
    ) -> Self:
        """Return a source from paths and names as a user gives them; bands may be ``"g,r,i"``."""
        _check_pixel_scale(pixel_scale_arcsec)  # here, so that a review that has one still opens
        names = bands.replace(",", " ").split() if isinstance(bands, str) else bands or ()
        tables = [table] if isinstance(table, str | os.PathLike) else table or ()
        return cls(
            path=os.path.abspath(os.path.expanduser(path)),
            bands=tuple(map(spelt, names)),
            tables=tuple(dict.fromkeys(os.path.abspath(os.path.expanduser(one)) for one in tables)),
            pixel_scale_arcsec=pixel_scale_arcsec,
            **others,
        ).calibrated_by(fwhm_arcsec, zero_point)

    def calibrated_by(self, fwhm_arcsec: Numbers = None, zero_point: Numbers = None) -> Self:
        """Return the source with a seeing or a zero point as a user gives it; None changes nothing."""
        widths, points = _numbers("fwhm_arcsec", fwhm_arcsec), _numbers("zero_point", zero_point)
        if any(width <= 0 for width in widths):
            raise LensfindError("`fwhm_arcsec` is the width of the PSF; give arcseconds above 0.")
        if not widths and not points:
            return self
        widths, points = widths or self.fwhm_arcsec, points or self.zero_point
        return replace(self, fwhm_arcsec=widths, zero_point=points, remembered=False)

    @classmethod
    def from_record(cls, record: Mapping[str, Any], kept: FieldCatalogue | None = None) -> Self:
        """Return the source whose `record` a review has stored."""
        remembered = bool(record.get("fwhm_arcsec") or record.get("zero_point"))
        return from_record(cls, {**record, "kept": kept, "remembered": remembered})

    @property
    def has_table(self) -> bool:
        """Whether a table is attached."""
        return bool(self.tables)

    @property
    def vanished(self) -> bool:
        """Whether the data is no longer where it was."""
        return not os.path.exists(self.path)

    @property
    def reading(self) -> str:
        """All that the user has said that changes a model's results."""
        return f"{','.join(self.bands)} {self.pixel_scale_arcsec or ''}"

    @property
    def calibrated_reading(self) -> str:
        """The `reading` for results that also depend on the PSF or the zero point, as a fit does."""
        return f"{self.reading} fwhm {[*self.fwhm_arcsec]} zero point {[*self.zero_point]}"

    def reads_as(self, reading: str) -> bool:
        """Tell whether results that were made under a `reading` or a `calibrated_reading` still hold."""
        return reading in (self.reading, self.calibrated_reading)

    @property
    def name(self) -> str:
        """A short name for the data."""
        path = Path(self.path)
        plain = path.name.lower() in ("cutouts", "images", "public", "data", "stamps")
        return f"{path.parent.name}/{path.name}" if plain else path.name.removesuffix(MOCK_SUFFIX)

    def key_for(self, model_id: str) -> str:
        """Return the name under which a model's scores are kept. How the data is read counts too."""
        return f"{model_id} {self.reading}".strip()

    @property
    def assembler(self) -> Assembler:
        """What the user has said about bands and pixels."""
        return Assembler(given_bands=self.bands, pixel_scale_arcsec=self.pixel_scale_arcsec)

    @property
    def record(self) -> dict[str, Any]:
        """What a review stores of it."""
        said = {each.name: getattr(self, each.name) for each in fields(Source) if each.compare}
        return said | {"detect": self.detects or self.detect}

    @cached_property
    def given_tables(self) -> list[Table]:
        """The tables that the user gave."""
        return self._with_choices([read_table(path, self.columns) for path in self.tables])

    @property
    def catalogue(self) -> Table | None:
        """The table that may list the objects of tiles: the first with positions, or else the first."""
        tables = self.given_tables
        return (
            next(filter(places_objects, tables), tables[0])
            if len(tables) > 1
            else next(iter(tables), None)
        )

    @cached_property
    def detects(self) -> bool:
        """Whether the objects have to be found first."""
        path = Path(self.path)
        if not (
            self.detect or (self.detect is None and not is_fetched(path) and holds_fields(path))
        ):
            return False
        if (table := self.catalogue) is None:
            return True
        return not places_objects(table) and bool(self.detect or not _names(table, self._images()))

    @property
    def growing(self) -> bool:
        """Whether more objects are to come than it gives."""
        return bool(self.so_far) or (self.so_far == 0 and self.detects and not self.search.finished)

    @cached_property
    def search(self) -> FieldSearch:
        """The search for the objects, as far as it has come."""
        return FieldSearch(Path(self.path), self.assembler, self.kept, self.given)

    @cached_property
    def found(self) -> FieldCatalogue:
        """What is found in the field."""
        finish(self.prepare())
        return self.search.catalogue()

    def prepare(self) -> Work[None]:
        """Do, with progress, the slow part of opening a field."""
        if self.detects and not self.search.finished:
            enough = None if self.so_far is None else self.so_far or FIRST_OBJECTS
            yield from self.search.run(enough=enough)
            where = "the new tiles of " if self.kept and self.kept.searched else ""
            yield Progress(note=f"Found {self.search.count:,} objects in {where}{self.name}.")

    def __getstate__(self) -> dict[str, Any]:
        """Another process reads the tables again, unless the objects might be more by then."""
        large = ("given_tables", "search", "" if self.growing else "found")
        return {name: value for name, value in vars(self).items() if name not in large}

    def moved_along(self, path: str, data: str) -> str:
        """Return where a file is now that may have moved together with the data, to ``data``."""
        with suppress(ValueError):  # on another drive
            beside = os.path.normpath(os.path.join(data, os.path.relpath(path, self.path)))
            if not os.path.exists(path) and os.path.isfile(beside):
                return beside
        return path

    def updated_by(self, given: "Source | None") -> "Source":
        """Return this stored source with all that the user has said anew. New tables replace the old."""
        tables = tuple(self.moved_along(table, (given or self).path) for table in self.tables)
        present = tuple(filter(os.path.exists, tables))  # a lost table must not lock the grades in
        stored = self if present == self.tables else replace(self, tables=present)
        if present != tables:
            stored = replace(stored, columns=stored.columns_in_use(), detect=bool(self.detect))
            stored = stored if stored.has_positions else replace(stored, size_pix=None)
        if given is None:
            return stored
        said = {f.name: getattr(given, f.name) or getattr(stored, f.name) for f in fields(Source)}
        said["detect"] = stored.detect if given.detect is None else given.detect
        # In a new place, all its objects are needed to tell that it is the same data.
        said["so_far"] = given.so_far if given.path == self.path else None
        said["remembered"] = stored.remembered and not (given.fwhm_arcsec or given.zero_point)
        if given.bands and given.bands != stored.bands:  # a value for each band no longer fits
            for name in ("fwhm_arcsec", "zero_point"):
                said[name] = getattr(given, name) or (said[name] if len(said[name]) == 1 else ())
        said["columns"] = {**stored.columns, **given.columns}
        if given.tables and set(present).isdisjoint(given.tables):
            moved = tables != self.tables or present != tables  # then it cuts as it did
            said["columns"] = given.columns or (self.columns if moved and self.size_pix else {})
            said["size_pix"] = given.size_pix or (self.size_pix if moved else None)
        unchanged = all(getattr(given, name) == value for name, value in said.items())
        return given if unchanged else replace(given, **said)  # `given` may have opened files

    def columns_in_use(self) -> dict[str, str]:
        """Return those of the `columns` that some table has."""
        tables = [read_table(path, self.columns) for path in self.tables] if self.columns else []
        return {
            role: name for role, name in self.columns.items() if any(t.named(name) for t in tables)
        }

    @property
    def has_positions(self) -> bool:
        """Whether any table could place objects on tiles."""
        return any(map(places_objects, self.given_tables))

    def open(self, rows: Table | None = None) -> Cutouts:
        """Return the cutouts, going by the table or by only some ``rows`` of it."""
        return self.calibrate(self._open(rows))

    def given(self, bands: Sequence[str]) -> Given:
        """Return what the user has said about the calibration of data with some bands."""
        order = self.bands if len(self.bands) == len(bands) else tuple(bands)
        widths, points = (
            () if self.remembered and len(values) not in (1, len(order)) else values
            for values in (self.fwhm_arcsec, self.zero_point)
        )
        return Given(bands=order, fwhm_arcsec=widths, zero_point=points)

    def calibrate(self, cutouts: C) -> C:
        """Tell newly opened cutouts what the user has said about their calibration."""
        if self.fwhm_arcsec or self.zero_point:
            new, old = self.given(cutouts.bands), cutouts.given
            cutouts.given = replace(new, bands=old.bands or new.bands, noise=old.noise, psf=old.psf)
        if self.fwhm_arcsec and not self.remembered:
            _check_fwhm(self.fwhm_arcsec, cutouts)
        return cutouts

    def _open(self, rows: Table | None) -> Cutouts:
        path, catalogue = Path(self.path), rows or self.catalogue
        if path.suffix == MOCK_SUFFIX:
            from lensfind_core.mocks.collection import MockCutouts

            return MockCutouts.load(path)
        if rows is None and self.detects:
            size = DEFAULT_SIZE_PIX if self.size_pix is None else self.size_pix
            return TileCutouts([path], self.found.table, size, self.assembler)
        if self.size_pix is not None:
            if catalogue is None:
                raise LensfindError(
                    "`size_pix` cuts cutouts from tiles; give their catalogue with `table`."
                )
            return TileCutouts([path], catalogue, self.size_pix, self.assembler)
        if is_fetched(path):
            return FetchedCutouts(path, self.assembler, self.so_far or None)
        images = self._images()
        if not isinstance(images, FolderCutouts):
            return images
        if catalogue is None or not places_objects(catalogue) or _names(catalogue, images):
            images.refuses_fields = catalogue is None and self.detect is None
            return images
        tiles = TileCutouts([path], catalogue, DEFAULT_SIZE_PIX, self.assembler)
        first = images.read(images.ids[0])[1]
        large = first is None or max(first.pixels.shape[1:]) >= SMALLEST_TILE_PIX
        # Small images with an object each are cutouts, which the table does not fit.
        return tiles if large or tiles.placed > len(images) else images

    def attached(self, cutouts: Cutouts) -> Attached:
        """Return the user's tables, and then what was found in a field, matched to the objects."""
        every, catalogue = np.arange(len(cutouts)), self.listing(cutouts)
        tables = [
            Matched(table, every if table is catalogue else match_rows(cutouts.ids, table))
            for table in self.given_tables
        ]
        if self.detects:
            tables.append(Matched(replace(self.found.table, name=DETECTION), every))
        return Attached(tables, len(cutouts))

    def assumptions(self, cutouts: Cutouts) -> list[Assumption]:
        """Return what opening the data has assumed. ``detect``, either way, settles it."""
        if (
            self.detect is not None
            or self.has_table
            or type(cutouts) is not FolderCutouts
            or not cutouts
        ):
            return []
        is_fits = kind_of(cutouts.files(cutouts.ids[0])[0].path) == "fits"
        return assumed_cutouts(cutouts) if is_fits else []

    def notes(self, cutouts: Cutouts) -> list[str]:
        """Return what the user should know about how the data and the tables were read."""
        matched = (table for table in self.given_tables if table is not self.listing(cutouts))
        remarks = [*cutouts.notes, *map(str, self.assumptions(cutouts))]
        return [*remarks, *(matched_note(match_rows(cutouts.ids, t), t) for t in matched)]

    def truth_path(self) -> Path | None:
        """Return the table of truth that simulations keep with their cutouts."""
        path = Path(self.path)
        folders = [path, path.parent] if path.name == "Public" else [path]
        found = (folder / name for folder in folders for name in TRUTH_NAMES)
        return next((table for table in found if table.is_file()), None)

    def _images(self) -> Cutouts:
        return open_images(Path(self.path), self.assembler)

    def listing(self, cutouts: Cutouts) -> Table | None:
        """Return the user's table whose rows are the objects, if one is."""
        return self.catalogue if isinstance(cutouts, TileCutouts) and not self.detects else None

    def _with_choices(self, tables: list[Table]) -> list[Table]:
        """Leave each of several tables those of the `columns` that it has."""
        if len(tables) < 2:
            return tables
        if lacking := [n for n in self.columns.values() if not any(t.named(n) for t in tables)]:
            raise LensfindError(f"No table has a column {lacking[0]}; check `columns`.")
        return [table.with_choices_it_has() for table in tables]


def _check_pixel_scale(scale_arcsec: float | None) -> None:
    finest, coarsest = PIXEL_SCALES_ARCSEC
    if scale_arcsec is None or finest <= scale_arcsec <= coarsest:
        return
    advice = f"give {finest} to {coarsest}"
    for unit, arcsec in (("degrees", 3600), ("radians", 206_265), ("milliarcseconds", 0.001)):
        if finest <= scale_arcsec * arcsec <= coarsest:
            advice = f"if it is in {unit}, give {scale_arcsec * arcsec:.3g}"
            break
    raise LensfindError(
        f"`pixel_scale_arcsec` is in arcseconds, and no survey has {scale_arcsec:g}; {advice}."
    )


def _numbers(name: str, given: Numbers) -> tuple[float, ...]:
    items = [] if given is None else np.ravel(np.array(given, object)).tolist()
    words = [word for item in items for word in str(item).replace(",", " ").split()]
    with suppress(ValueError):
        if all(map(math.isfinite, numbers := tuple(map(float, words)))):
            return numbers
    raise LensfindError(
        f"`{name}` cannot be {', '.join(words)}; give one number, or one for each band."
    )


def _check_fwhm(widths_arcsec: Sequence[float], cutouts: Cutouts) -> None:
    """Refuse a width that must be in another unit."""
    places = cutouts.reading_order()[-3:].tolist()
    looks = (cutouts.read(cutouts.ids[place])[1] for place in places)
    scale = next((one.pixel_scale_arcsec for one in looks if one), None)
    for width in widths_arcsec if scale else ():
        if not FWHMS_PIX[0] <= (pixels := width / (scale or 1)) <= FWHMS_PIX[1]:
            raise LensfindError(
                f"`fwhm_arcsec` {width:g} is {pixels:.3g} of these pixels; "
                "give the PSF's full width at half maximum, in arcseconds."
            )


def places_objects(table: Table) -> bool:
    """Tell whether a table has positions, on the sky or on an image."""
    return has_positions(table) or bool(table.find("x") and table.find("y"))


def _names(table: Table, images: Cutouts) -> bool:
    """Tell whether any ID of a table is an image's."""
    with suppress(LensfindError):
        match_rows(images.ids, table)
        return True
    return False
