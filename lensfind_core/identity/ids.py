"""When two IDs name one object, however a spreadsheet or another program has spelt them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat

import numpy as np

from lensfind_core.cutouts.formats.containers import split_suffix
from lensfind_core.cutouts.formats.naming import read_names
from lensfind_core.errors import LensfindError
from lensfind_core.runtime.arrays import Floats, Indices
from lensfind_core.tables import spelling
from lensfind_core.tables.index import all_differ
from lensfind_core.tables.meanings import at_rows, grades, labels, labels_from_grades
from lensfind_core.tables.sky import nearest_pairs, positions_of_names
from lensfind_core.tables.spelling import DoubtfulIdsError
from lensfind_core.tables.table import Table


def match_rows(ids: Sequence[str], table: Table, *, using: Sequence[str] | None = None) -> Indices:
    """Return the row of ``table`` for each ID, or -1; refuse if there is none at all.

    IDs match as text, and failing that as `respelt` says. An ID may stand in two rows only if they
    agree in the columns of ``using``, by default the score and the label.
    """
    theirs = ids_in(table)
    if not theirs:
        raise LensfindError(f"{table.name} has a header and no rows; give a table with some.")
    if theirs == ids and all_differ(theirs):
        return np.arange(len(theirs))
    row_of = dict(zip(theirs, range(len(theirs)), strict=True))
    repeats = len(row_of) < len(theirs)
    row_of.pop("", None)
    rows = places_in(row_of, ids)
    last = places_in(row_of, theirs) if repeats else np.arange(len(theirs))  # row with each ID
    unmatched = last == np.arange(len(theirs))
    unmatched[rows[rows >= 0]] = False
    incomplete = unmatched.any() and (rows < 0).any()
    if repeats or incomplete:  # IDs that give each object its one row are whole, however they look
        spelling.refuse_damaged(theirs, table.name)
    if incomplete:
        wanting, spare = np.flatnonzero(rows < 0).tolist(), np.flatnonzero(unmatched).tolist()
        pairs = respelt(ids, wanting, theirs, spare, table.name)
        rows[list(pairs)] = list(pairs.values())
        unmatched[list(pairs.values())] = False
        if np.count_nonzero(unmatched) == 1:
            _refuse_shifted(ids, rows, theirs[unmatched.argmax()], table.name)
    if rows.max(initial=-1) < 0:
        raise LensfindError(
            f"No row of {table.name} matches an object: its IDs look like {_example(theirs)}, "
            f"theirs like {_example(ids)}; name the right column with `columns` id=NAME."
        )
    if unmatched.any():
        floats = places_in(row_of, [f"{name}.0" for name in ids])  # 101.0 beside 101
        twins = (floats >= 0) & unmatched[floats]
        last[floats[twins]], repeats = rows[twins], repeats or bool(twins.any())
    if repeats:
        _refuse_contradictions(table, theirs, last, rows, using)
    return rows


def labels_for(ids: Sequence[str], table: Table) -> tuple[Floats, str]:
    """Return a label for each ID, from a table of labels or else of grades, and how it matched."""
    graded = not table.find("label") and table.find("grade")
    rows = match_rows(ids, table, using=[table.require("grade" if graded else "label")])
    values = labels_from_grades(grades(table)) if graded else labels(table)
    return at_rows(values, rows), matched_note(rows, table)


def matched_note(rows: Indices, table: Table) -> str:
    """Say how well a table matched."""
    count = np.count_nonzero(rows >= 0)
    return f"{count:,} of {len(table):,} rows of {table.name} match the {len(rows):,} objects."


def ids_in(table: Table) -> list[str]:
    """Return a table's IDs as text."""
    name = table.require("id")
    column = table.columns[name]
    if column.dtype == object and column.ndim == 1:
        cells: list[str] = column.tolist()
        return cells
    if column.dtype == np.float32 and (rounded := np.flatnonzero(abs(column) >= 2**24)).size:
        raise spelling.digits_lost(f"{column[rounded[0]]:.0f}", table.name)
    return table.text(name)


def ids_of_files(names: Iterable[str]) -> list[str]:
    """Return IDs as they are, and file names as the IDs that opening the files would give."""
    names = list(names)
    if not names or not split_suffix(names[0])[1]:
        return names
    stems = [
        stem if kind else name
        for name in names
        for stem, kind in [split_suffix(re.split(r"[\\/]", name)[-1])]
    ]
    told = read_names(list(dict.fromkeys(stems)))
    return [told[stem][0] or stem if stem in told else stem for stem in stems]


def places_in(numbered: Mapping[str, int], ids: Sequence[str]) -> Indices:
    """Return the number of each ID, or -1."""
    return np.fromiter(map(numbered.get, ids, repeat(-1)), np.intp, len(ids))


def respelt(
    ours: Sequence[str], wanting: list[int], theirs: Sequence[str], spare: list[int], source: str
) -> dict[int, int]:
    """Pair the places ``wanting`` of our IDs with the places ``spare`` of theirs, where it is plain.

    Two IDs are one without a file's suffix or folder, or as whole numbers. ``007`` is ``7`` only
    where the list that has ``7`` is mainly numbers, none with a leading zero. Two IAU names are one
    if their positions are, since the last digits of a name vary between two searches of a field.
    """
    left, right = [ours[at] for at in wanting], [theirs[at] for at in spare]
    spelling.refuse_rounded(theirs, left, source)
    spelling.refuse_rounded(ours, right, f"What {source} is matched with")
    left_keys, right_keys = spelling.bare(left), spelling.bare(right)
    if spelling.is_padded(left_keys) and _may_have_lost_zeros(theirs):
        left_keys = spelling.unpadded(left_keys)
    elif spelling.is_padded(right_keys) and _may_have_lost_zeros(ours):
        right_keys = spelling.unpadded(right_keys)
    pairs = {}
    if (named := positions_of_names(left_keys)) is not None and (
        others := positions_of_names(right_keys)
    ) is not None:
        nearest = nearest_pairs(others, named).tolist()
        pairs = {at: spare[row] for at, row in zip(wanting, nearest, strict=True) if row >= 0}
    elif left_keys is not left or right_keys is not right:
        our_places, their_places = _unique(left_keys, wanting), _unique(right_keys, spare)
        pairs = {at: their_places[key] for key, at in our_places.items() if key in their_places}
    return {at: row for at, row in pairs.items() if _in_one_folder(ours[at], theirs[row])}


def _may_have_lost_zeros(ids: Sequence[str]) -> bool:
    keys = spelling.bare(list(ids))
    return 2 * sum(map(str.isdigit, keys)) >= len(keys) and not spelling.is_padded(keys)


def _unique(keys: list[str], places: list[int]) -> dict[str, int]:
    place_of = dict(zip(keys, places, strict=True))
    if len(place_of) < len(keys):
        counts = Counter(keys)
        place_of = {key: place for key, place in place_of.items() if counts[key] == 1}
    place_of.pop("", None)
    return place_of


def _in_one_folder(one: str, other: str) -> bool:
    """Tell ``north/7`` from ``south/7``, but not from ``7`` or ``data/north/7.fits``."""
    if "/" not in one or ("/" not in other and "\\" not in other):
        return True
    folders = [name.replace("\\", "/").split("/")[-2] for name in (one, other)]
    return len(set(folders)) == 1


def _refuse_shifted(ours: Sequence[str], rows: Indices, spare: str, source: str) -> None:
    """Refuse row numbers that count from 1 beside objects that count from 0, and the reverse.

    The sign is one ``spare`` row that no object has, just past one end, and no row at the other end.
    """
    count, wanting = len(ours), [ours[at] for at in np.flatnonzero(rows < 0).tolist()]
    for start, beyond, missing in ((0, count, 0), (1, 0, count)):
        if (
            _as_numbers([spare]) == {str(beyond)}
            and str(missing) in _as_numbers(wanting)
            and _as_numbers(list(ours)) == set(map(str, range(start, start + count)))
        ):
            raise DoubtfulIdsError(
                f"The IDs of {source} count from {1 - start} and the {count:,} objects from "
                f"{start}, so each would get its neighbour's row; number both from {start}."
            )


def _as_numbers(ids: list[str]) -> set[str]:
    return set(spelling.unpadded(spelling.bare(ids)))


def _refuse_contradictions(
    table: Table, theirs: list[str], last: Indices, rows: Indices, using: Sequence[str] | None
) -> None:
    """Refuse a row that differs from the ``last`` of its ID, if that is among the matched ``rows``."""
    if using is None:
        using = [column for column in map(table.find, ("score", "label")) if column]
    earlier = np.flatnonzero((last != np.arange(len(last))) & np.isin(last, rows[rows >= 0]))
    for column in using:
        firsts, lasts = (table.take(some).text(column) for some in (earlier, last[earlier]))
        for row, one, other in zip(earlier.tolist(), firsts, lasts, strict=True):
            if one != other:
                raise LensfindError(
                    f"{table.name} gives {theirs[row]!r} both {one!r} and {other!r} under "
                    f"{column}; keep one row for each object."
                )


def _example(ids: Sequence[str]) -> str:
    return repr(ids[0]) if ids else "nothing"
