"""The machine-readable table of the AAS journals: fixed-width ASCII under a byte-by-byte description.

astropy reads it, but its writer cannot describe a column of text with blanks, or keep chosen digits.
"""

import re
import textwrap
from collections.abc import Iterator
from decimal import Decimal

from lensfind_core.publish.digits import exact_values, is_computed
from lensfind_core.tables.table import Table, distinct
from lensfind_core.tables.writing import in_ascii

WIDTH = 80
LABELS = {"ra": "RAdeg", "dec": "DEdeg"}  # as the standard calls them
MAX_FIXED_DIGITS = 20  # beyond which a column is written with exponents
# For computed columns; the others keep every digit.
DECIMALS = {"ra": 6, "dec": 6, "score": 7, "mean_grade": 3, "scatter": 3}
_PAIRS = (
    "ß ss æ ae Æ AE œ oe Œ OE ø o Ø O ł l Ł L đ d Đ D ð d þ th Þ Th \u0131 i ± +/- × x ≈ ~ \u223c ~ "
    "≤ <= ≥ >= \u2013 - — -- “ \" ” \" \u2018 ' \u2019 '"
)  # which have no plainer form in Unicode
_SPELT = str.maketrans(dict(zip(_PAIRS.split()[::2], _PAIRS.split()[1::2], strict=True)))


def machine_readable(table: Table, caption: str) -> Iterator[str]:
    """Yield the lines of the file. The title and the authors are left for the user to fill in."""
    labels = distinct([LABELS.get(n, re.sub(r"\s+", "_", _plain(n))) for n in table.columns])
    units = [_unit(table.units.get(name, "")) for name in table.columns]
    columns = [_formatted(table, name) for name in table.columns]
    label_width, unit_width = max(map(len, [*labels, "Label"])), max(map(len, [*units, "Units"]))
    yield from ("Title:", "Authors:", f"Table: {caption}", "=" * WIDTH)
    yield from ("Byte-by-byte Description of file: table.mrt", "-" * WIDTH)
    yield f"    Bytes Format {'Units':{unit_width}} {'Label':{label_width}} Explanations"
    yield "-" * WIDTH
    start = 1
    for name, label, unit, (kind, cells, width) in zip(
        table.columns, labels, units, columns, strict=True
    ):
        span = f"{start:4}-{start + width - 1:4}" if width > 1 else f"{start:9}"
        blanks = "? " * (kind[0] != "A" and not all(map(str.strip, cells)))
        meaning = _plain(table.descriptions.get(name) or name)
        yield f"{span} {kind:6} {unit:{unit_width}} {label:{label_width}} {blanks}{meaning}"
        start += width + 1
    yield "-" * WIDTH
    if about := "; ".join(f"{key}: {value}" for key, value in table.meta.items()):
        yield from textwrap.wrap(f"Note (G1): {_plain(about)}", WIDTH, subsequent_indent="    ")
        yield "-" * WIDTH
    yield from map(" ".join, zip(*(cells for _, cells, _ in columns), strict=True))


def _formatted(table: Table, name: str) -> tuple[str, list[str], int]:
    """Return a column's Fortran format, its cells at one width, and that width."""
    column = table.columns[name]
    if column.dtype == object or column.ndim > 1:
        texts = list(map(_plain, table.text(name)))
        width = max([1, *map(len, texts)])
        return f"A{width}", [text.ljust(width) for text in texts], width
    if column.dtype.kind != "f":
        letter, digits, texts = "I", "", ["" if n is None else f"{n:d}" for n in column.tolist()]
    else:
        values = exact_values(table, name)
        given = [value for value in values if value]
        if is_computed(table, name):
            extreme = name not in DECIMALS and any(not -3 <= v.adjusted() < 12 for v in given)
            letter, decimals = "E" if extreme else "F", DECIMALS.get(name, 6)
        else:
            letter, decimals = _exact_format(given)
        digits = f".{decimals}"
        texts = ["" if value is None else _number(value, digits + letter) for value in values]
    width = max([1 + len(digits) * 4, *map(len, texts)] if not any(texts) else map(len, texts))
    return f"{letter}{width}{digits}", [text.rjust(width) for text in texts], width


def _exact_format(values: list[Decimal]) -> tuple[str, int]:
    """Return the format's letter, and the fewest decimals that lose no digit of any value."""
    decimals = max([1, *(-int(value.as_tuple().exponent) for value in values)])
    if decimals + max([0, *(value.adjusted() for value in values)]) < MAX_FIXED_DIGITS:
        return "F", decimals
    return "E", max([1, *(len(value.as_tuple().digits) - 1 for value in values)])


def _number(value: Decimal, pattern: str) -> str:
    return format(value or 0.0, pattern)  # a Decimal would give 0 an odd exponent


def _unit(text: str) -> str:
    """Return a unit as the standard spells it; one that it lacks is left out."""
    from astropy import units

    try:
        return str(units.Unit(text).to_string("cds")) or "---"
    except ValueError:
        return "---"


def _plain(text: str) -> str:
    return in_ascii(text.translate(_SPELT))
