"""A cutout, and a lazy collection of them."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, singledispatch
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, Self, overload

import numpy as np

from lensfind_core.cutouts.fingerprints import fingerprint
from lensfind_core.cutouts.formats.facts import Fact
from lensfind_core.cutouts.formats.handles import OpenFiles
from lensfind_core.cutouts.formats.naming import ImageFile
from lensfind_core.cutouts.formats.planes import Plane
from lensfind_core.cutouts.given import Given
from lensfind_core.cutouts.psf import stacked
from lensfind_core.cutouts.wcs import Wcs
from lensfind_core.errors import LensfindError, UnreadableError
from lensfind_core.runtime.arrays import Floats, Indices, Pixels
from lensfind_core.tables.index import Index

if TYPE_CHECKING:
    from lensfind_core.cutouts.calibration import Calibration


@singledispatch
def notebook_png(shown: object) -> bytes | None:
    """Return the picture that Jupyter shows. `lensfind_core.display.notebook` registers them."""
    return None


@dataclass(frozen=True, kw_only=True, eq=False)
class Cutout:
    """One object's image in every band, on one grid."""

    id: str
    pixels: Pixels = field(repr=False)  # (band, y, x) in the file's units; bad pixels are NaN
    bands: tuple[str, ...]  # blue to red
    ra_deg: float | None = None
    dec_deg: float | None = None
    pixel_scale_arcsec: float | None = None
    wcs: Wcs | None = field(default=None, repr=False)
    full_scale: float = 0.0  # the value of white in a stretched picture; 0 for linear data
    originals: Sequence[Pixels] = field(default=(), repr=False)  # the bands before alignment
    remark: str = field(default="", repr=False)  # what was left out in reading it
    # For its calibration, and for the views whose stretch is the collection's.
    collection: "Cutouts | None" = field(default=None, repr=False)

    @property
    def is_picture(self) -> bool:
        """Whether the pixels were stretched for display, as in a PNG or JPEG."""
        return self.full_scale > 0

    @property
    def fingerprint(self) -> bytes:
        """The object's identity; see `lensfind_core.cutouts.fingerprints`."""
        return fingerprint(self.originals or list(self.pixels))

    @property
    def missing_bands(self) -> tuple[str, ...]:
        """The bands without one good pixel."""
        return tuple(
            band
            for band, plane in zip(self.bands, self.pixels, strict=True)
            if np.isnan(plane[0, 0]) and np.isnan(plane).all()
        )

    @cached_property
    def calibration(self) -> "Calibration":
        """Its noise, PSF, zero point and unit, each with its origin."""
        from lensfind_core.cutouts.calibration import Calibration

        return Calibration(self)

    @property
    def noise(self) -> Pixels:
        """The standard deviation of each pixel, shape (band, y, x); NaN where there is no data."""
        return np.array([fact.value for fact in self.calibration.noise_maps])

    @property
    def psf(self) -> Floats:
        """The PSF on its pixels, shape (band, y, x), with odd sides and a sum of 1 in each band."""
        return stacked([fact.value.kernel for fact in self.calibration.psfs])

    @property
    def zero_point(self) -> Floats:
        """The AB magnitude of a sum of 1 in each band; NaN where it is unknown."""
        return np.array([fact.value if fact else np.nan for fact in self.calibration.zero_points])

    @property
    def unit(self) -> tuple[str, ...]:
        """The unit of each band as its file names it, or the empty string."""
        return tuple(self.calibration.units)

    def _repr_png_(self) -> bytes | None:
        return notebook_png(self)


class CutoutInfo(NamedTuple):
    """What was found under an ID at one moment."""

    id: str
    version: str
    fingerprint: bytes = b""
    ra_deg: float | None = None
    dec_deg: float | None = None
    problem: str = ""


class Cutouts(ABC):
    """A read-only collection of objects by ID. Several threads may read it at once.

    ``cutouts["J0001"]`` reads a `Cutout`. ``cutouts[:32]`` and ``cutouts[["J0001", "J0002"]]`` are
    smaller collections, which a notebook shows as a page of pictures.
    """

    ids: Sequence[str]
    bands: tuple[str, ...]
    notes: Sequence[str] = ()  # what the user should know about how it was read
    credit: str = ""  # to whom its pictures are owed, if that is known
    on_tiles: bool = False  # whether it is cut from tiles, at positions on the sky
    source: object = None  # the `Source` that a user opened it from, which has its table
    whole: "Cutouts | None" = None  # that a user took it from, whose stretch its pictures keep
    root: "Cutouts | None" = None  # that it is a `part` of, while both are in one process
    given: Given = Given()  # by the user, about its calibration
    fwhm_estimates: dict[str, Fact[float]] | None = None  # kept by `estimation`
    open_files: OpenFiles | None = None

    @abstractmethod
    def _read(self, object_id: str) -> Cutout:
        """Return an object that is in the collection, or raise `UnreadableError`."""

    @abstractmethod
    def version(self, object_id: str) -> str:
        """Return a token, far cheaper than reading, that changes whenever the object may have."""

    @overload
    def __getitem__(self, key: str) -> Cutout: ...
    @overload
    def __getitem__(self, key: slice | list[str]) -> Self: ...
    def __getitem__(self, key: str | slice | list[str]) -> Cutout | Self:
        if isinstance(key, slice):
            return self._some(np.arange(len(self))[key])
        if isinstance(key, str):
            if key not in self:
                raise KeyError(key)
            return replace(self._read(key), collection=self)
        if not isinstance(key, Iterable):
            raise TypeError(
                f"IDs are text; the object at that place is cutouts[cutouts.ids[{key}]]"
            )
        names = [str(name) for name in key]
        if lacking := [name for name in names if name not in self]:
            raise KeyError(lacking[0])
        return self._some(self.locate(names))

    def _some(self, places: Indices) -> Self:
        some = self.part(places)
        some.whole = self.whole or self
        return some

    def __repr__(self) -> str:
        return f"<{len(self):,} cutouts in {', '.join(self.bands)}>"

    def _repr_png_(self) -> bytes | None:
        return notebook_png(self) if len(self) else None

    def __contains__(self, object_id: object) -> bool:
        return self._places.get(object_id) is not None

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids)

    def place(self, object_id: str) -> int | None:
        """Return where an object stands in `ids`."""
        return self._places.get(object_id)

    def places(self, ids: Iterable[str]) -> Indices:
        """Return the places of those of ``ids`` that are in the collection."""
        found = self.locate(list(ids))
        return found[found >= 0]

    def versions_at(self, places: Indices) -> Iterator[str]:
        """Yield the `version` of many objects."""
        return (self.version(self.ids[place]) for place in places)

    def files(self, object_id: str) -> Sequence[ImageFile]:
        """Return the files that hold an object, if any do."""
        return ()

    def planes(self, object_id: str) -> dict[str, Plane]:
        """Return an object's bands as its files have them, if any do."""
        return {}

    def close(self) -> None:
        """Release the files, so that they can be replaced. Reading an object opens them again."""
        if self.open_files:
            self.open_files.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        """A part leaves its `root` behind, and takes along what has been estimated of that."""
        state = dict(vars(self))
        if (root := state.pop("root", None)) is not None:
            state["fwhm_estimates"] = root.fwhm_estimates
        return state

    def reading_order(self) -> Indices:
        """Return all places, in the order in which they are quickest to read."""
        return np.arange(len(self))

    def part(self, places: Indices) -> Self:
        """Return some of the objects, small enough to send to a process that reads them itself."""
        part = copy.copy(self)
        for name in ("_places", "source", "truth", "whole"):  # which are of the whole
            vars(part).pop(name, None)
        part.ids, part.notes = [self.ids[place] for place in places.tolist()], ()
        part.root, part.given = self.root or self, self.given.part(places)
        return part

    def locate(self, ids: Sequence[str]) -> Indices:
        """Return the place of each of ``ids``, or -1."""
        return self._places.places(ids)

    def read(self, object_id: str) -> tuple[CutoutInfo, Cutout | None]:
        """Read an object without ever raising: a bad one gives its problem and no cutout."""
        if object_id not in self:
            return CutoutInfo(object_id, "", problem="is no longer in the data"), None
        version = self.version(object_id)
        try:
            cutout = replace(self._read(object_id), collection=self)
        except UnreadableError as error:
            return CutoutInfo(object_id, version, problem=str(error)), None
        return CutoutInfo(
            object_id, version, cutout.fingerprint, cutout.ra_deg, cutout.dec_deg
        ), cutout

    def info(self, object_id: str) -> CutoutInfo:
        """Return what is under an ID now."""
        return self.read(object_id)[0]

    def examples(self, count: int) -> list[Cutout]:
        """Return the first readable objects, and at least one."""
        reads = map(self.read, self.ids)
        if found := list(islice((cutout for _, cutout in reads if cutout), count)):
            return found
        problem = self.info(self.ids[0]).problem if self.ids else "there are none"
        raise LensfindError(f"No object can be read ({problem}); run lensfind list to see why.")

    def example(self) -> Cutout:
        """Return a typical object: the commonest size among the first, with its bands complete."""
        examples = self.examples(5)
        shapes = [cutout.pixels.shape for cutout in examples]
        return max(examples, key=lambda c: (shapes.count(c.pixels.shape), -len(c.missing_bands)))

    @cached_property
    def _places(self) -> Index:
        return Index(self.ids)


class NoCutouts(Cutouts):
    """Stands in for data that is gone."""

    def __init__(self, path: str) -> None:
        self.ids, self.bands = [], ()
        self.notes = [f"{path} is gone, so only the objects that were judged are known."]

    def version(self, object_id: str) -> str:
        raise KeyError(object_id)

    def _read(self, object_id: str) -> Cutout:
        raise KeyError(object_id)
