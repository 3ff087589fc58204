"""Cutouts that have a file each, or a file a band."""

from pathlib import Path
from typing import Self

from lensfind_core.cutouts.collection import Cutout, Cutouts
from lensfind_core.cutouts.formats.containers import read_planes, version_of
from lensfind_core.cutouts.formats.limits import FIELD_ARCSEC
from lensfind_core.cutouts.formats.naming import ImageFile
from lensfind_core.cutouts.formats.planes import Plane
from lensfind_core.cutouts.layouts.assembly import Assembler
from lensfind_core.cutouts.layouts.listings import Listing, Objects
from lensfind_core.errors import UnreadableError
from lensfind_core.runtime.arrays import Indices

SAMPLE = 12


class FolderCutouts(Cutouts):
    """Objects in files of their own. Opening reads only a few, to learn the bands."""

    refuses_fields = False

    def __init__(self, path: Path, objects: Objects, assembler: Assembler):
        self._objects = objects
        self.ids = list(objects)
        named = (
            objects.bands
            if isinstance(objects, Listing)
            else list({file.band: None for files in objects.values() for file in files})
        )
        found = [band for band in named if band]
        unnamed, is_picture = 0, False
        self.notes = []
        for object_id in self.ids[:: 1 + len(self.ids) // SAMPLE] if None in named else ():
            try:
                planes = self._planes(object_id)
            except UnreadableError:
                continue
            found += [plane.band for plane in planes if plane.band]
            if not self.notes and any(planes[0].band == p.band is not None for p in planes[1:]):
                self.notes = [
                    f"{object_id} has several images in {planes[0].band}; only the first is shown."
                ]
            unnamed, is_picture = max(unnamed, len(planes)), planes[0].full_scale is not None
        self._assembler = assembler.expecting(found, unnamed, is_picture, path)
        self.bands = self._assembler.bands

    def version(self, object_id: str) -> str:
        return version_of(self._objects[object_id])

    def files_of(self, object_id: str) -> list[ImageFile]:
        """Return the files of an object."""
        return self._objects[object_id]

    def files(self, object_id: str) -> list[ImageFile]:
        return self._objects[object_id]

    def part(self, places: Indices) -> Self:
        part = super().part(places)
        part._objects = {name: self._objects[name] for name in part.ids}
        return part

    def planes(self, object_id: str) -> dict[str, Plane]:
        return self._assembler.by_band(self._planes(object_id))

    def _planes(self, object_id: str) -> list[Plane]:
        return [plane for file in self._objects[object_id] for plane in read_planes(file)]

    def _read(self, object_id: str) -> Cutout:
        planes = self._planes(object_id)
        wcs, side = planes[0].wcs, max(planes[0].pixels.shape)
        if self.refuses_fields and wcs and side * wcs.pixel_scale_arcsec > FIELD_ARCSEC:
            raise UnreadableError("is a field among cutouts; open it by itself")
        return self._assembler.cutout(object_id, planes)
