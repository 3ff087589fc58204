"""Which numbers a paper's table may round: those that lensfind computed, and no others."""

from decimal import Decimal

import numpy as np

from lensfind_core.publish.catalogue import DESCRIPTIONS
from lensfind_core.review.findings import ANALYSES, prefixed
from lensfind_core.tables.table import Table

TYPED_DIGITS = 15  # text with no more digits than this comes back from a float unchanged


def exact_values(table: Table, name: str) -> list[Decimal | None]:
    """Return a column of floats with the fewest digits that give each again; None if not finite."""
    values = np.ma.filled(table.columns[name], np.nan)
    return [Decimal(str(value)).normalize() if np.isfinite(value) else None for value in values]


def is_own(table: Table, name: str) -> bool:
    """Tell one of lensfind's columns from one of the user's, which may have the same name."""
    return name in DESCRIPTIONS and table.descriptions.get(name) == DESCRIPTIONS[name]


def is_computed(table: Table, name: str) -> bool:
    """Tell whether a column of floats is lensfind's own, and holds no values copied from a table."""
    if not is_own(table, name):
        return False
    values = filter(None, exact_values(table, name))
    return any(len(value.as_tuple().digits) > TYPED_DIGITS for value in values)


def own_name(table: Table, name: str) -> str:
    """Return what one of lensfind's columns is called in a catalogue, which may be with a prefix."""
    renamed = (prefixed(analysis, name) for analysis in ANALYSES.values())
    return next((one for one in renamed if one in table.columns and is_own(table, one)), name)
