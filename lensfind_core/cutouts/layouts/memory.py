"""Cutouts in an array in memory."""

import uuid
from typing import Self

import numpy as np

from lensfind_core.cutouts.collection import Cutout, Cutouts
from lensfind_core.cutouts.formats.arrayfiles import ArrayFile
from lensfind_core.cutouts.formats.planes import Plane
from lensfind_core.cutouts.layouts.assembly import Assembler
from lensfind_core.errors import LensfindError
from lensfind_core.runtime.arrays import AnyArray, Indices


class ArrayCutouts(Cutouts):
    """An array, read as a ``.npy`` stack would be. IDs count from 0, and masked pixels are NaN.

    It may also be an array of objects, each an image of its own size.
    """

    def __init__(self, array: AnyArray, assembler: Assembler) -> None:
        listed = array.dtype == object and array.ndim == 1 and array.size
        for stack in (np.asarray(image)[None] for image in array) if listed else [array]:
            if stack.ndim not in (3, 4) or stack.dtype.kind not in "iuf" or not stack.size:
                shape = (len(array), *stack.shape[1:]) if listed else stack.shape
                raise LensfindError(
                    f"The array has the shape {shape} and holds {stack.dtype}; "
                    "give numbers of the shape (object, band, y, x) or (object, y, x)."
                )
        self._array = array
        self._version = uuid.uuid4().hex  # so that nothing kept for another array is used
        self.ids = [str(at) for at in range(len(array))]
        first = self._planes(0)
        self._assembler = assembler.expecting(
            [], len(first), bool(first[0].full_scale), "The array"
        )
        self.bands = self._assembler.bands

    def version(self, object_id: str) -> str:
        return self._version

    def part(self, places: Indices) -> Self:
        part = super().part(places)
        part._array = self._array[places]
        return part

    def _read(self, object_id: str) -> Cutout:
        return self._assembler.cutout(object_id, self._planes(self._places[object_id]))

    def _planes(self, place: int) -> list[Plane]:
        values = self._array[place]
        if np.ma.is_masked(values):
            values = values.astype(np.float32).filled(np.nan)
        return ArrayFile((len(self._array), *values.shape), lambda _: np.asarray(values)).planes(
            place
        )
