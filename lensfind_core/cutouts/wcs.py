"""Where an image's pixels lie on the sky. Pixels count from 0; angles are ICRS degrees."""

import math
import re
import threading
import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lensfind_core.cutouts.formats.header import Header
from lensfind_core.runtime.arrays import Floats

Values = TypeVar("Values", float, Floats)
Matrix = tuple[float, float, float, float]  # degrees a pixel, row by row
# The cards that `Tangent` may understand, and those that only astropy does: old spellings of the
# matrix, parameters of a projection, and the solutions of photographic plates and of IRAF.
_USUAL = (
    r"(?:CTYPE|CRVAL|CRPIX|CUNIT|CDELT|CROTA)[12] |(?:CD|PC)[12]_[12] |PC00[12]00[12]"
    r"|[AB]P?_(?:ORDER|\d)|(?:RADESYS|RADECSYS|EQUINOX|EPOCH|LONPOLE|LATPOLE) *="
)
_RARE = (
    r"(?:CD|PC)(?:0+[12]_0*|[12]_0+)[12] *=|CD00[12]00[12]|P[VS]0*[12]_\d+ *=|PROJP\d|LONGPOLE"
    r"|PLT(?:RA[HMS]|DEC(?:SN|[DMS])|SCALE) *=|AMD[XY]\d|PPO\d|CNPIX[12]|[XY]PIXELSZ|WAT[12]_\d"
)
WCS_CARDS = re.compile(f"{_USUAL}|{_RARE}")
_RARE_CARDS = re.compile(_RARE)
_FORM_CARDS = re.compile("(?!CRVAL|CRPIX)")
_SIP_CARDS = re.compile(r"[AB]P?_")


class Wcs(ABC):
    """A mapping between pixels and the sky."""

    matrix: Matrix

    @abstractmethod
    def to_sky(self, x: float, y: float) -> tuple[float, float]:
        """Return the right ascension and declination of a pixel."""

    @abstractmethod
    def to_pixel(self, ra_deg: Values, dec_deg: Values) -> tuple[Values, Values]:
        """Return x and y; they are NaN for the far side of the sky."""

    def all_to_sky(self, x: Floats, y: Floats) -> Floats:
        """Return `to_sky` of many pixels, shape (2, pixel)."""
        return np.reshape([*map(self.to_sky, x.tolist(), y.tolist())], (-1, 2)).T

    def east_and_north(self, x: float, y: float) -> Floats:
        """Return, as columns, the steps in x and y that go one arcsecond east and north of a pixel."""
        ra, dec = self.to_sky(x, y)
        ras, decs = (
            ra + np.array([1, 0]) / 3600 / math.cos(math.radians(dec)),
            dec + np.array([0, 1]) / 3600,
        )
        return np.asarray(np.subtract(self.to_pixel(ras, np.minimum(decs, 90)), [[x], [y]]))

    @property
    def pixel_scale_arcsec(self) -> float:
        """The side of a square with a pixel's area."""
        a, b, c, d = self.matrix
        return 3600 * math.sqrt(abs(a * d - b * c))


@dataclass(frozen=True)
class Tangent(Wcs):
    """The gnomonic projection of nearly all survey data.

    astropy takes half a second to import and a millisecond a header, so it serves only the rest.
    """

    origin_deg: tuple[float, float]
    origin_pix: tuple[float, float]
    matrix: Matrix

    def to_sky(self, x: float, y: float) -> tuple[float, float]:
        a, b, c, d = self.matrix
        x, y = x - self.origin_pix[0], y - self.origin_pix[1]
        east, north = math.radians(a * x + b * y), math.radians(c * x + d * y)
        dec = math.radians(self.origin_deg[1])
        across, up = math.cos(dec) - north * math.sin(dec), math.sin(dec) + north * math.cos(dec)
        ra_deg = self.origin_deg[0] + math.degrees(math.atan2(east, across))
        return ra_deg % 360, math.degrees(math.atan2(up, math.hypot(east, across)))

    def to_pixel(self, ra_deg: Values, dec_deg: Values) -> tuple[Values, Values]:
        turn, dec = np.radians(ra_deg - self.origin_deg[0]), np.radians(dec_deg)
        sin0, cos0 = (f(math.radians(self.origin_deg[1])) for f in (math.sin, math.cos))
        along = np.cos(dec) * np.cos(turn)
        depth = sin0 * np.sin(dec) + cos0 * along
        scale: Any = math.degrees(1) / np.where(depth > 0, depth, np.nan)
        east, north = (
            scale * np.cos(dec) * np.sin(turn),
            scale * (cos0 * np.sin(dec) - sin0 * along),
        )
        a, b, c, d = self.matrix
        area = a * d - b * c
        x, y = (d * east - b * north) / area, (a * north - c * east) / area
        return x + self.origin_pix[0], y + self.origin_pix[1]


class Distorted(Wcs):
    """Any other projection, frame or distortion, by astropy."""

    _lock = threading.Lock()  # WCSLIB keeps working state

    def __init__(self, header: Header) -> None:
        from astropy.io import fits
        from astropy.wcs import WCS
        from astropy.wcs.utils import wcs_to_celestial_frame

        with self._lock, warnings.catch_warnings(action="ignore"):  # of old cards that it mends
            self._wcs = WCS(fits.Header.fromstring(header.text), naxis=2)
            wcs_to_celestial_frame(self._wcs)  # which refuses what is not on the sky
            self.matrix = tuple(self._wcs.pixel_scale_matrix.ravel().tolist())

    def to_sky(self, x: float, y: float) -> tuple[float, float]:
        with self._lock:
            place = self._wcs.pixel_to_world(x, y).icrs
        return float(place.ra.deg), float(place.dec.deg)

    def all_to_sky(self, x: Floats, y: Floats) -> Floats:
        with self._lock:
            places = self._wcs.pixel_to_world(x, y).icrs
        return np.array([places.ra.deg, places.dec.deg])

    def to_pixel(self, ra_deg: Values, dec_deg: Values) -> tuple[Values, Values]:
        from astropy.coordinates import SkyCoord

        with self._lock, warnings.catch_warnings(action="ignore"):  # of far places that diverge
            x, y = self._wcs.world_to_pixel(SkyCoord(ra_deg, dec_deg, unit="deg"))
        return x, y


@dataclass(frozen=True)
class Shifted(Wcs):
    """The WCS of a cutout whose first pixel is ``corner_pix`` of a tile."""

    tile: Wcs
    corner_pix: tuple[int, int]
    matrix: Matrix

    def to_sky(self, x: float, y: float) -> tuple[float, float]:
        return self.tile.to_sky(x + self.corner_pix[0], y + self.corner_pix[1])

    def to_pixel(self, ra_deg: Values, dec_deg: Values) -> tuple[Values, Values]:
        x, y = self.tile.to_pixel(ra_deg, dec_deg)
        return x - self.corner_pix[0], y - self.corner_pix[1]


def read_wcs(header: Header) -> Wcs | None:
    """Return the celestial WCS of a header, if it has a valid one."""
    return _read_wcs(header.cards(WCS_CARDS))


@lru_cache(maxsize=16)  # an object's bands often share their WCS
def _read_wcs(text: str) -> Wcs | None:
    header = Header(text)
    ra, dec, x, y = (header.number(key) or 0.0 for key in ("CRVAL1", "CRVAL2", "CRPIX1", "CRPIX2"))
    form = _form(header.cards(_FORM_CARDS))
    if form is None:
        return None
    if form.is_tangent and -90 <= dec < 90:
        return Tangent((ra, dec), (x - 1, y - 1), form.matrix)
    # Drizzled images keep the SIP cards of their exposures, and say so by leaving it out of CTYPE.
    has_sip = header.string("CTYPE1").endswith("-SIP")
    cards = (
        card
        for key, card in header.entries()
        if (has_sip or not _SIP_CARDS.match(key)) and (key != "EPOCH" or _is_a_year(header))
    )
    try:
        return Distorted(Header("".join(cards)))
    except (ValueError, KeyError, MemoryError):
        return None


class _Form(NamedTuple):
    matrix: Matrix
    is_tangent: bool  # with nothing that `Tangent` does not understand


@lru_cache(maxsize=16)  # a survey's cutouts differ only in their origin
def _form(text: str) -> _Form | None:
    header = Header(text)
    kinds = header.string("CTYPE1"), header.string("CTYPE2")
    on_plate = "PLTRAH" in text and "AMDX1" in text
    if not on_plate and not re.match(r"RA--|DEC-|[GE]L(?:ON|AT)", kinds[0]):
        return None
    matrix, rare = _matrix(header), header.cards(_RARE_CARDS)
    if not rare and matrix[0] * matrix[3] == matrix[1] * matrix[2]:
        return None
    frame = header.string("RADESYS", "RADECSYS")
    equinox = header.number("EQUINOX") or (header.number("EPOCH") if _is_a_year(header) else None)
    return _Form(
        matrix,
        not rare
        and kinds == ("RA---TAN", "DEC--TAN")
        and (
            frame == "ICRS" or (not frame.startswith(("FK4", "GAPPT")) and equinox in (None, 2000))
        )
        and header.number("LONPOLE") in (None, 180)
        and all(header.string(key).lower()[:3] in ("", "deg") for key in ("CUNIT1", "CUNIT2")),
    )


def _is_a_year(header: Header) -> bool:
    """Tell an ``EPOCH`` that is the old name of the equinox from one that counts observations."""
    return 1800 < (header.number("EPOCH") or 0) < 2200


def _matrix(header: Header) -> Matrix:
    """Follow FITS WCS papers I and II: PC before CD, as in WCSLIB, and CROTA2 for want of both."""
    number, text = header.number, header.text
    if "PC1_" in text or "PC2_" in text:
        keys = ("PC1_1", "PC1_2", "PC2_1", "PC2_2")
    elif "PC00100" in text:
        keys = ("PC001001", "PC001002", "PC002001", "PC002002")
    elif "CD1_" in text:
        a, b, c, d = (number(key) or 0.0 for key in ("CD1_1", "CD1_2", "CD2_1", "CD2_2"))
        return a, b, c, d
    else:
        across, up = number("CDELT1") or 0.0, number("CDELT2") or 0.0
        turn = math.radians(number("CROTA2") or 0.0)
        cos, sin = math.cos(turn), math.sin(turn)
        return across * cos, -up * sin, across * sin, up * cos
    a, b, c, d = (
        usual if (value := number(key)) is None else value
        for key, usual in zip(keys, (1.0, 0.0, 0.0, 1.0), strict=True)
    )
    across, up = number("CDELT1") or 1.0, number("CDELT2") or 1.0
    return across * a, across * b, up * c, up * d
