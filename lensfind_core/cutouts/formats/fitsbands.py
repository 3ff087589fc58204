"""What the extensions of a FITS file mean: which are images of the sky, and in what band."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import product

import numpy as np

from lensfind_core.cutouts.bands import band_in, spelt
from lensfind_core.cutouts.formats.fitsfile import FitsFile, FitsImage
from lensfind_core.cutouts.formats.header import Header
from lensfind_core.cutouts.formats.limits import FEW_BANDS, check_size
from lensfind_core.cutouts.formats.naming import (
    LAYOUTS,
    names_a_map,
    names_a_sidecar,
    names_an_image,
)
from lensfind_core.cutouts.formats.planes import Place, Plane
from lensfind_core.errors import UnreadableError

# Where Webb has a filter in its PUPIL, that is the narrower of the two.
BAND_CARDS = ("PUPIL", "FILTER", "BAND", "FILT_ID", "FPA.FILTER", "FILTNAM1", "FILTER1", "FILTER2")
_MASK_NAMES = re.compile(r"MSKN\d{4}=")
_BAND_KEYS = re.compile("FILT|BAND")


def sky_images(file: FitsFile, band: str | None = None) -> list[FitsImage]:
    """Return the images of the sky, each with its band and mask; ``band`` is from the file's name."""
    images = _sky_images(file, band)
    for image in images:
        image.among_others = len(images) > 1
    return images


def _sky_images(file: FitsFile, band: str | None) -> list[FitsImage]:
    images: list[FitsImage] = []
    for image in file.extensions:
        if len(file.extensions) > 1:
            if images and images[-1].shape == image.shape and _added_as_mask(image, images[-1]):
                continue
            if names_a_sidecar(image.name) or names_a_sidecar(image.header.string("EXTTYPE")):
                continue
        images.append(image)
    if not images:
        raise UnreadableError("holds no image")
    images = _without_maps(images)
    if len(images) == 1:
        images[0].band = band or _band_of(images[0])
        return images
    if named := [image for image in images if band_in(image.name)]:
        bands = [band_in(name) for name in {image.name for image in named}]
        for image in named:
            own = band_in(image.name)
            image.band = own if bands.count(own) == 1 else image.name  # as DES_G beside HSC_G
        return named
    # Of the extensions that share a band, the first is its image. With no band, each may be one.
    firsts: dict[object, FitsImage] = {}
    twins = []  # such as the two chips of a camera
    for at, image in enumerate(images):
        image.band = band or _band_of(image)
        if image.band or (images[0].band is None and image.shape == images[0].shape):
            first = firsts.setdefault(image.band or at, image)
            twins += [image] if first is not image and _are_twins(first, image) else []
    return [*firsts.values(), *twins]


def cube_bands(image: FitsImage, count: int) -> Sequence[str | None]:
    """Return the bands of a cube's planes, or None for each unless the header names them all."""
    if count == 1 and image.band:
        return [image.band]
    return _listed_bands(image.header.cards(_BAND_KEYS) + image.primary.cards(_BAND_KEYS), count)


def read_fits(path: str, band: str | None) -> list[Plane]:
    """Return the planes of a file that holds one object."""
    with FitsFile(path) as file:
        planes = []
        for image in sky_images(file, band):
            shape = image.shape
            bands_last = len(shape) == 3 and shape[2] <= FEW_BANDS < min(shape[:2])
            check_size(shape[::-1] if bands_last else shape)
            file.check_whole(image)
            wcs, pixels = image.wcs, image[()]
            scale = image.pixel_scale_arcsec(wcs)
            layers = np.moveaxis(pixels, 2, 0) if bands_last else pixels.reshape(-1, *shape[-2:])
            indices = product(*map(range, shape[-1:] if bands_last else shape[:-2]))
            for layer, index, name in zip(
                layers, indices, cube_bands(image, len(layers)), strict=True
            ):
                place = Place(image, index, bands_last=bands_last)
                planes.append(image.plane(layer, place, name, wcs, scale))
        return planes


def _added_as_mask(mask: FitsImage, image: FitsImage) -> bool:
    """Give an image the extension after it as its mask, if that says which bits mean bad pixels."""
    header, names = mask.header, LAYOUTS["mask"]
    numbers = (header.number(card) for card in names["bit_cards"])
    bits = {int(bit) for bit in numbers if bit is not None and 0 <= bit < 63}
    keys = [key for key, _ in Header(header.cards(_MASK_NAMES)).entries()]
    if not (bits or keys) or not mask.holds_integers:
        return False
    if bits:
        image.mask = mask, sum(1 << bit for bit in bits)
        return True
    bad = (key for key in keys if header.string(key).upper() in names["planes"])
    values = {int(header.number(f"MSKM{key[4:]}") or 0) for key in bad}
    if flags := sum(value for value in values if 0 < value < 2**63):
        image.named_masks.append((mask, flags))
    return True


def _without_maps(images: list[FitsImage]) -> list[FitsImage]:
    """Leave out ``VAR_FLAT`` and its like, and beside a ``SCI`` whatever else has a name but a band's."""
    if len(images) == 1:
        return images
    images = [image for image in images if not names_a_map(image.name)] or images
    if not any(names_an_image(image.name) for image in images):
        return images
    return [
        image
        for image in images
        if names_an_image(image.name) or band_in(image.name) or not image.name
    ]


def _are_twins(first: FitsImage, other: FitsImage) -> bool:
    """Tell a second image of a band from a mask or a variance that has no name."""
    return (bool(first.name) and _bare(first.name) == _bare(other.name)) or (
        bool(first.header.string("FILTER") and other.header.string("FILTER"))
        and first.wcs != other.wcs
    )


def _bare(name: str) -> str:
    return name.rstrip("0123456789")


@lru_cache(maxsize=16)
def _listed_bands(cards: str, count: int) -> Sequence[str | None]:
    header = Header(cards)
    listed = header.string("BANDS", "FILTERS", "FILTER")
    for names in (
        [header.string(f"BAND{at}") for at in range(count)],
        [header.string(f"BAND{at + 1}", f"FILTER{at + 1}") for at in range(count)],
        re.split(r"[,; ]+", listed if count > 1 else header.string("BANDS")),
        [letter for letter in listed if band_in(letter) and len(listed) == count],
    ):
        if len(names) == count and all(names):
            return [spelt(name) for name in names]
    return [None] * count


def _band_of(image: FitsImage) -> str | None:
    texts = (header.string(card) for header in (image.header, image.primary) for card in BAND_CARDS)
    return band_in(image.name) or next(filter(None, map(band_in, texts)), None)
