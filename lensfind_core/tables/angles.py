"""The unit of a column of angles, from its format, its row of units or its heading."""

import math
import re
from contextlib import suppress

from lensfind_core.errors import LensfindError
from lensfind_core.tables.table import Table

HOUR_DEG = 15.0
RADIAN_DEG = math.degrees(1)
ARCSEC_DEG = 1 / 3600
DEGREES_IN = {
    word: degrees
    for words, degrees in {
        "deg degs degree degrees d dms ddmmss °": 1.0,
        "h hr hrs hour hours hourangle hms hhmmss": HOUR_DEG,
        "rad rads radian radians sr steradian steradians": RADIAN_DEG,
        "mrad": RADIAN_DEG / 1e3,
        "urad μrad": RADIAN_DEG / 1e6,
        "arcmin arcmins arcminute arcminutes amin ' \N{PRIME}": 1 / 60,
        "arcsec arcsecs arcsecond arcseconds asec \" '' \N{DOUBLE PRIME}": ARCSEC_DEG,
        "mas milliarcsec milliarcsecond milliarcseconds": ARCSEC_DEG / 1e3,
        "uas μas": ARCSEC_DEG / 1e6,
    }.items()
    for word in words.split()
}
NOT_ANGLES = frozenset(["pix", "px", "pixel", "pixels", "pc", "kpc", "mpc"])
_BRACKETED = re.compile(r"[\[(](.*?)[\])]")


def stated_unit_deg(table: Table, name: str) -> float | None:
    """Return the degrees in a column's unit, if its format or its heading's brackets give one."""
    for unit in filter(None, [table.units.get(name), *_BRACKETED.findall(name)]):
        if (degrees := _degrees_in(unit, table, name)) is not None:
            return degrees
    return None


def named_unit_deg(table: Table, name: str) -> float | None:
    """Return the degrees in the unit that ends a name, as in ``ra_hours``."""
    _, *words = _words(_BRACKETED.sub("", re.sub(r"(?<=[a-zA])(?=[A-Z][a-z])", " ", name))) or [""]
    units = [word for word in words if word in DEGREES_IN or word in NOT_ANGLES]
    return _degrees_in(units[-1], table, name) if units else None


def _degrees_in(unit: str, table: Table, name: str) -> float | None:
    words = _words(unit)
    known = [DEGREES_IN[word] for word in words if word in DEGREES_IN]
    if known and NOT_ANGLES.isdisjoint(words) and not re.match(r"\W*\d", unit):
        return known[0]
    if NOT_ANGLES.isdisjoint(words):
        if unit != table.units.get(name) and not known:
            return None  # a remark, as in RA (J2000)
        from astropy import units

        try:
            parsed = units.Unit(unit)  # such as 0.1 arcsec
        except ValueError:
            return known[0] if known else None
        if not parsed.bases:
            return None
        with suppress(units.UnitsError):
            return float(parsed.to("deg"))
    raise LensfindError(
        f"{table.name} gives {name} in {unit}, which is not an angle; "
        "convert it, or name another column with `columns` ROLE=NAME."
    )


def _words(text: str) -> list[str]:
    joined = re.sub(r"(?<=arc)[ _-]|:", "", text.casefold())
    return re.findall(r"[^\W\d_²]+|''|[°'\"\u2032\u2033]", joined)
