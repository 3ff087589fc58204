"""Band names: recognising them, and putting them in order from blue to red."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from lensfind_resources import presets

_PRESET = presets("bands")
_KNOWN: dict[str, tuple[str, int]] = {
    name.casefold(): (name, wavelength) for name, wavelength in _PRESET["wavelength_nm"].items()
}
_INSTRUMENT = "|".join(_PRESET["instruments"])
_HUBBLE_OR_WEBB = r"f[qr]?\d{3,4}(?:w2|bw|lp|[wmnxc])"
_SPACE = "|".join([_HUBBLE_OR_WEBB, *_PRESET["roman"]])
_NAME = "|".join([*sorted(_KNOWN, key=len, reverse=True), _SPACE, r"[ni]b\d{3,4}"])
_TWO_WHEELS = r"clearp?-(?=f\d)|f\d{3}w2?-(?=f\d{3}[mn])"  # Webb's clear-f200w and f444w-f470n

# A band as file names spell it: g, DES-g, band_g, gband. Use with re.IGNORECASE.
BAND_PATTERN = rf"(?:(?:{_INSTRUMENT})[-_]|band[-_]?|{_TWO_WHEELS})?(?:{_NAME})(?:[-_]?band)?"
_WORD = re.compile(rf"(?:{_INSTRUMENT}|band)??({_NAME})(?:band|2|_?prime)?", re.IGNORECASE)
PICTURE_BANDS = ("blue", "green", "red")


@cache
def band_in(text: str) -> str | None:
    """Return the band that a header card or a name speaks of: ``OCAM_r_SDSS`` gives ``r``."""
    for word in re.split(r"[\W_]+", re.sub(f"(?i){_TWO_WHEELS}", "", text)):
        if found := _WORD.fullmatch(word):
            name = found[1]
            if name in ("y", "Y"):  # surveys differ, and are particular about it
                return name
            return _KNOWN[name.casefold()][0] if name.casefold() in _KNOWN else name.upper()
    return None


@cache
def spelt(name: str) -> str:
    """Return the usual spelling of a band's name, or the name itself if it is unknown."""
    return band_in(name) or name


def wavelength_nm(band: str) -> float | None:
    """Return a band's rough wavelength, if its name tells."""
    if band.casefold() in _KNOWN:
        return _KNOWN[band.casefold()][1]
    if band in _PRESET["roman"]:
        return 10 * int(band[1:])
    if found := re.fullmatch(r"(F[QR]?|[NI]B)(\d{3,4})([A-Z]*)\w*", band):
        number = int(found[2])
        infrared = found[1] == "F" and found[3] not in ("LP", "BW") and not 215 <= number < 1000
        return number * 10 if band in _PRESET["webb"] or (infrared and band != "F1042M") else number
    named = (part for part in band.split("_") if part != band and band_in(part) == spelt(part))
    return next((wavelength_nm(spelt(part)) for part in named), None)


def is_space_filter(band: str) -> bool:
    """Tell whether a band is a filter of Hubble, Webb or Roman."""
    return bool(re.fullmatch(_SPACE, band, re.IGNORECASE))


def blue_to_red(bands: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct bands by wavelength. Mostly unknown names keep the order given."""
    return _ordered(tuple(bands))


@cache
def _ordered(bands: tuple[str, ...]) -> tuple[str, ...]:
    first: dict[str, str] = {}
    for band in bands:
        first.setdefault(band.casefold(), band)
    wavelengths = {band: wavelength_nm(band) for band in first.values()}
    others = [band for band in wavelengths if band != "F410M" and is_space_filter(band)]
    if "F410M" in wavelengths and others and set(others).isdisjoint(_PRESET["webb"]):
        wavelengths["F410M"] = 410
    if 2 * sum(map(bool, wavelengths.values())) <= len(wavelengths):
        return tuple(wavelengths)
    return tuple(sorted(wavelengths, key=lambda band: wavelengths[band] or float("inf")))


def numbered(count: int) -> tuple[str, ...]:
    """Return the names of bands that the data does not name."""
    return tuple(str(number) for number in range(1, count + 1))


def are_named(bands: Sequence[str]) -> bool:
    """Tell whether ``bands`` are more than numbers."""
    return not all(band.isdigit() for band in bands)


def band_index(bands: Sequence[str], wanted: str) -> int | None:
    """Return the place of a band, in any letter case."""
    return next((at for at, band in enumerate(bands) if band.casefold() == wanted.casefold()), None)
