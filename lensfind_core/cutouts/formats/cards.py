"""What the cards of a header say about an image's unit, zero point and seeing."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from lensfind_core.cutouts.formats.facts import Fact
from lensfind_core.cutouts.formats.header import Header
from lensfind_core.cutouts.formats.naming import LAYOUTS

CARDS = LAYOUTS["zero_point"]
AB_JY = 3631.0  # the flux of magnitude 0
SR_PER_ARCSEC2 = math.radians(1 / 3600) ** 2
FWHMS_PIX = (0.5, 100)
_PER_SOLID_ANGLE = re.compile(r"(?:/|per)[ (]*(?:sr|ster|arcs)|(?:sr|arcsec)[ *^(]*-[12]", re.I)
_PER_SECOND = re.compile(r"(?:/|per) ?s(?:ec|econd)?\b|\bs[ *^(]*-1|\bcps\b", re.IGNORECASE)
_PREFIXES = {"nano": "n", "micro": "u", "milli": "m", "mega": "M"}


@lru_cache(maxsize=64)
def is_surface_brightness(unit: str) -> bool:
    """Tell whether a unit is per solid angle, as MJy/sr is."""
    return bool(_PER_SOLID_ANGLE.search(unit))


def zero_point_in(
    headers: Sequence[Header], unit: str, band: str | None, scale_arcsec: float | None
) -> Fact[float] | None:
    """Return the AB magnitude of a pixel whose value is 1, if the cards or the unit tell."""
    for value, key, _ in _numbers(headers, CARDS["ab_cards"]):
        return Fact(value, detail=f"card {key}")
    areas_sr = [value for value, _, _ in _numbers(headers, ["PIXAR_SR"])]
    area_sr = scale_arcsec**2 * SR_PER_ARCSEC2 if scale_arcsec else next(iter(areas_sr), 0.0)
    if areas_sr and abs(areas_sr[0] - area_sr) < 0.1 * area_sr:  # else it was resampled since
        area_sr = areas_sr[0]
    if flux_jy := _in_janskys(unit, area_sr):
        return Fact(2.5 * math.log10(AB_JY / flux_jy), detail=f"unit {unit}")
    for value, detail in _stated_zero_points(headers, unit):
        if offset := CARDS["vega"].get(band):
            return Fact(value + offset, detail=f"{detail}, from Vega to AB")
        return Fact(value, detail=detail)
    return None


def fwhm_in(headers: Sequence[Header], scale_arcsec: float | None) -> Fact[float] | None:
    """Return the width of the PSF in pixels, from a card whose comment names its unit."""
    for width, key, comment in _numbers(headers, LAYOUTS["psf"]["fwhm_cards"]):
        in_arcsec = scale_arcsec and "arcs" in comment.lower()
        width *= 1 / scale_arcsec if scale_arcsec and in_arcsec else "pix" in comment.lower()
        if FWHMS_PIX[0] < width < FWHMS_PIX[1]:
            return Fact(width, detail=f"card {key}")
    return None


def _stated_zero_points(headers: Sequence[Header], unit: str) -> Iterator[tuple[float, str]]:
    """Yield each zero point that applies to the pixels as they are, and the cards that give it."""
    if unit.lower().startswith(("nanomagg", "nmgy")):
        yield 22.5, f"unit {unit}"
    per_second = []
    for value, key, comment in _numbers(headers, CARDS["cards"]):
        if unit and _PER_SECOND.search(comment):
            per_second.append((value, key))
        else:
            yield value, f"card {key}"
    for flux, key, _ in _numbers(headers, CARDS["flux_cards"]):
        if flux > 0:
            yield 2.5 * math.log10(flux), f"card {key}"
    extinction = _first(headers, ["EXTINCT"]) * max(_first(headers, ["AIRMASS"]) - 1, 0)
    per_second += [(v - extinction, k) for v, k, _ in _numbers(headers, CARDS["per_second_cards"])]
    flux, pivot = _first(headers, ["PHOTFLAM"]), _first(headers, ["PHOTPLAM"])
    if flux > 0 and pivot > 0:
        per_second.append((-2.5 * math.log10(flux * pivot**2) - 2.408, "PHOTFLAM"))
    for value, key in per_second:
        if _PER_SECOND.search(unit):
            yield value, f"card {key}"
        elif (unit or key != "PHOTFLAM") and (
            time_s := _first(headers, CARDS["exposure_cards"])
        ) > 0:
            yield value + 2.5 * math.log10(time_s), f"card {key} and the exposure time"


def _numbers(headers: Sequence[Header], keys: Sequence[str]) -> Iterator[tuple[float, str, str]]:
    """Yield the value, key and comment of each of some cards that holds a number."""
    for header in headers:
        for key in keys:
            if (value := header.number(key)) is not None and math.isfinite(value):
                yield value, key, header.comment(key)


def _first(headers: Sequence[Header], keys: Sequence[str]) -> float:
    return next((value for value, _, _ in _numbers(headers, keys)), 0.0)


@lru_cache(maxsize=64)
def _in_janskys(unit: str, pixel_sr: float) -> float:
    """Return the flux of a pixel whose value is 1; 0 unless the unit is a multiple of the jansky."""
    words = re.compile(rf"({'|'.join(_PREFIXES)})?-?(?:janskys?|jy)", re.IGNORECASE)
    if not words.search(unit):
        return 0.0
    from astropy import units

    spelt = words.sub(lambda word: _PREFIXES.get((word[1] or "").lower(), "") + "Jy", unit)
    spelt = re.sub(r"(?i) ?/ ?pix(?:el)?| pix(?:el)?-1", "", spelt).replace("SR", "sr")
    try:
        if is_surface_brightness(unit):
            return float(units.Unit(spelt).to(units.Jy / units.sr)) * pixel_sr
        return float(units.Unit(spelt).to(units.Jy))
    except ValueError:  # such as Jy/beam
        return 0.0
