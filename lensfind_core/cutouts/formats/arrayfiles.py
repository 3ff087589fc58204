"""Files that hold one large array, read a part at a time: NumPy, HDF5, Zarr and FITS."""

import math
import re
import struct
import zipfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import IO, Any

import numpy as np

from lensfind_core.cutouts.bands import spelt
from lensfind_core.cutouts.formats.chunks import Chunked
from lensfind_core.cutouts.formats.fitsbands import cube_bands, sky_images
from lensfind_core.cutouts.formats.fitsfile import FitsFile, FitsImage
from lensfind_core.cutouts.formats.limits import FEW_BANDS, check_size
from lensfind_core.cutouts.formats.mapping import Mapped
from lensfind_core.cutouts.formats.naming import LAYOUTS, names_a_map, names_an_image
from lensfind_core.cutouts.formats.planes import Place, Plane, as_pixels
from lensfind_core.errors import UnreadableError
from lensfind_core.runtime.arrays import AnyArray, Floats
from lensfind_core.runtime.extras import import_extra
from lensfind_core.tables.meanings import has_positions, positions_deg
from lensfind_core.tables.reading import as_column, read_table
from lensfind_core.tables.roles import ROLES, plain
from lensfind_core.tables.table import Table

NAMES = LAYOUTS["arrays"]
IMAGE_NAMES = NAMES["images"]
MAX_PACKED_BYTES = 2 * 2**30


@dataclass
class ArrayFile:
    """An array of images, and what its file says about them."""

    shape: tuple[int, ...]
    read: Callable[[int], AnyArray]  # one step along the first axis
    bands: Sequence[str] = ()
    pixel_scale_arcsec: float | None = None
    catalogue: Table = field(default_factory=lambda: Table({}))  # a row for each object
    others: Sequence["ArrayFile"] = ()  # the file's other arrays, such as maps of exposure
    unit: str = ""
    path: str = ""
    images: Any = None  # the array itself, or the `FitsImage`
    arrays: Mapping[str, Any] = field(default_factory=dict)  # all the others, by name
    maps: dict[object, Any] = field(default_factory=dict, repr=False)  # kept by `formats.maps`

    @property
    def ids(self) -> list[str] | None:
        """The objects' own IDs."""
        name = self.catalogue.find("id")
        return self.catalogue.text(name) if name else None

    @cached_property
    def positions_deg(self) -> tuple[Floats, Floats] | None:
        """The objects' right ascensions and declinations."""
        return positions_deg(self.catalogue) if has_positions(self.catalogue) else None

    def holds_many(self, *, band: str | None, alone: bool) -> bool:
        """Tell a stack of objects from one object's bands."""
        if len(self.shape) != 3:
            return len(self.shape) == 4 and (alone or self.shape[0] > 1)
        if self.shape[2] <= FEW_BANDS < min(self.shape[:2]):
            return False
        if self.catalogue.columns:
            return True
        if self.bands and len(self.bands) == self.shape[0]:
            return False
        return alone or self.shape[0] > (1 if band else FEW_BANDS)

    def planes(self, index: int | None) -> list[Plane]:
        """Return the planes of one object of a stack; for None, the file is one object."""
        shape = self.shape if index is None else self.shape[1:]
        bands_last = len(shape) > 2 and shape[-1] < min(shape[-3:-1])
        check_size((*shape[:-3], shape[-1], *shape[-3:-1]) if bands_last else shape)
        values = np.array([*map(self.read, range(shape[0]))]) if index is None else self.read(index)
        full_scale = 255 if values.dtype == np.uint8 else None
        layers = as_pixels(np.array(np.moveaxis(values, -1, 0) if bands_last else values))
        layers = layers.reshape(-1, *layers.shape[-2:])
        named = len(self.bands) == len(layers)
        fits = self.images if isinstance(self.images, FitsImage) else None
        indices = product(*map(range, (*shape[:-3], shape[-1]) if bands_last else shape[:-2]))
        planes = []
        for at, (layer, within) in enumerate(zip(layers, indices, strict=True)):
            whole = within if index is None else (index, *within)
            place = Place(fits or self, whole, bands_last=bands_last)
            band, scale = self.bands[at] if named else None, self.pixel_scale_arcsec
            planes.append(Plane(layer, band, None, scale, full_scale, unit=self.unit, place=place))
        is_rgb = full_scale and len(layers) == 3 and not named
        return planes[::-1] if is_rgb else planes


def open_npy(path: str) -> ArrayFile:
    """Open a NumPy array."""
    with open(path, "rb") as file:
        return _from_arrays({"images": _mapped(file, path)})


def open_npz(path: str) -> ArrayFile:
    """Open an archive of NumPy arrays; those that are not compressed are mapped into memory."""
    arrays = {}
    with open(path, "rb") as file, zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            name = member.filename.removesuffix(".npy")
            if member.compress_type == zipfile.ZIP_STORED:
                file.seek(member.header_offset + 26)  # the lengths of the name and the extra field
                file.seek(sum(struct.unpack("<HH", file.read(4))), 1)
                arrays[name] = _mapped(file, path)
            elif member.file_size > MAX_PACKED_BYTES:
                raise UnreadableError(
                    "unpacks to over 2 GB; save it with numpy.savez or numpy.save"
                )
            else:
                with archive.open(member) as packed:
                    arrays[name] = np.lib.format.read_array(packed, allow_pickle=False)
    return _from_arrays(arrays)


def open_hdf5(path: str) -> ArrayFile:
    """Open an HDF5 file of arrays, or of a table with an image in each row."""
    h5py = import_extra("h5py", path)
    file = _shared_hdf5(h5py, path)
    arrays = {name: np.asarray(value) for name, value in file.attrs.items()}

    def collect(name: str, item: Any) -> None:
        if not isinstance(item, h5py.Dataset):
            return
        if item.dtype.names:
            arrays.update({column: _Field(item, column) for column in item.dtype.names})
        else:
            group, _, own = name.rpartition("/")
            arrays.setdefault(name if names_a_map(group) else own, item)

    file.visititems(collect)
    return _from_arrays(arrays)


def open_zarr(path: str) -> ArrayFile:
    """Open a Zarr store, with the table of objects that Cutana writes beside it."""
    zarr = import_extra("zarr", path)
    store = zarr.open(Path(path), mode="r")  # it takes a string with "::" for a URL
    opened = _from_arrays(dict(store.arrays()) if isinstance(store, zarr.Group) else {"x": store})
    beside = Path(path).with_name(f"{Path(path).stem}_metadata.parquet")
    if beside.exists():
        table = read_table(beside)
        column = table.named("idx_in_zarr")
        places = table.numbers(column) if column else np.arange(len(table))
        if not np.array_equal(np.sort(places), np.arange(opened.shape[0])):
            raise UnreadableError(
                f"has {opened.shape[0]:,} images, which {beside.name} does not list"
            )
        opened.catalogue = table.take(np.argsort(places))
    return opened


def open_fits_stack(path: str) -> ArrayFile:
    """Open the first image of a FITS file."""
    file = FitsFile(path)
    image = sky_images(file)[0]
    if len(image.shape) > 2:
        file.map_large(image)
    count = image.shape[-3] if len(image.shape) > 2 else 1

    def read(index: int, _open: FitsFile = file) -> AnyArray:
        return np.asarray(image[slice(index, index + 1),][0])

    bands = [band for band in cube_bands(image, count if count <= FEW_BANDS else 1) if band]
    scale = image.pixel_scale_arcsec(image.wcs)
    return ArrayFile(image.shape, read, bands, scale, unit=image.unit, images=image)


class _Field:
    """One column of an HDF5 table, as an array."""

    def __init__(self, table: Any, name: str) -> None:
        self._column = table.fields(name)
        self.shape = (*table.shape, *table.dtype[name].shape)
        self.dtype = table.dtype[name].base

    def __getitem__(self, part: Any) -> Any:
        return self._column[part]


def _shared_hdf5(h5py: Any, path: str) -> Any:
    """Within a process, HDF5 wants every handle of a file to lock it in the same way."""
    for locking in (None, True):
        with suppress(OSError):
            return h5py.File(path, "r", locking=locking)
    return h5py.File(path, "r", locking=False)  # as on NFS, or while another process writes


def _mapped(file: IO[bytes], path: str) -> AnyArray | Mapped:
    """Map the array that starts at the position of ``file``."""
    npy = np.lib.format
    first = npy.read_magic(file) == (1, 0)
    shape, fortran, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(
        file
    )
    if dtype.hasobject:
        raise UnreadableError("holds pickled objects, which are unsafe; save text as str arrays")
    if not np.prod(shape):
        return np.empty(shape, dtype)
    try:
        return Mapped(path, dtype, file.tell(), shape, fortran=fortran)
    except (ValueError, OverflowError):
        raise UnreadableError(f"is truncated: it claims the shape {shape}") from None


def _likeness_to_images(name: str, array: Any) -> tuple[int, ...]:
    """Rank an array: by its shape, by what its name says, and then by its size."""
    usual = IMAGE_NAMES[::-1].index(plain(name)) if plain(name) in IMAGE_NAMES else -1
    two_sides = sum(size > FEW_BANDS for size in array.shape) > 1
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    no_map = not names_a_map(words)
    named = two_sides and names_an_image(words)
    return usual, two_sides, no_map, named, len(array.shape), math.prod(array.shape)


def _rows_of(array: Any) -> ArrayFile:
    packed = getattr(array, "chunks", None) and getattr(array, "compression", True)
    read = Chunked(array).row if packed else lambda index: np.asarray(array[index])
    return ArrayFile(tuple(array.shape), read)


def _from_arrays(found: Mapping[str, Any]) -> ArrayFile:
    numeric = {n: a for n, a in found.items() if len(a.shape) > 1 and a.dtype.kind in "iuf"}
    if not numeric:
        raise UnreadableError("holds no image")
    images = numeric.pop(max(numeric, key=lambda name: _likeness_to_images(name, numeric[name])))
    arrays = {plain(name): array for name, array in found.items()}
    opened = _rows_of(images)
    opened.images = images
    opened.arrays = {name: array for name, array in found.items() if array is not images}
    opened.others = [_rows_of(array) for array in numeric.values()]
    if not images.shape[0]:
        return opened

    def named(what: str) -> Any:
        return next((arrays[name] for name in NAMES[what] if name in arrays), None)

    if (names := named("bands")) is not None:
        listed = as_column(np.ravel(names[0] if len(names.shape) > 1 else names[()])).tolist()
        if len(listed) == 1 and len(str(listed[0])) in opened.shape[-3::2]:
            listed = list(listed[0])  # "gri"
        opened.bands = [spelt(str(name)) for name in listed]
    if (scales := named("scale")) is not None:
        values = np.unique(scales[()])
        opened.pixel_scale_arcsec = float(values[0]) if len(values) == 1 else None
    elif (matrix := named("transform")) is not None and matrix.shape == (2, 2):
        area = abs(float(np.linalg.det(np.asarray(matrix[()], float))))
        opened.pixel_scale_arcsec = float(f"{math.sqrt(area):.12g}") if area > 0 else None
    if (unit := named("unit")) is not None and math.prod(unit.shape) == 1:
        opened.unit = str(as_column(np.ravel(unit[()]))[0])
    wanted = {*ROLES["id"], *ROLES["ra"], *ROLES["dec"]}
    opened.catalogue = Table({
        name: as_column(np.asarray(array[:]))
        for name, array in arrays.items()
        if name in wanted and tuple(array.shape) == opened.shape[:1]
    })  # fmt: skip
    return opened
