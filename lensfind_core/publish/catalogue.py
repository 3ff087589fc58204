"""The catalogue of a review."""

from pathlib import Path

import numpy as np

from lensfind_core.batches import Work, gather
from lensfind_core.cutouts.collection import Sighting
from lensfind_core.files import refuse_overwrite
from lensfind_core.review.columns import departed, mark_columns, review_table
from lensfind_core.review.registry import Record
from lensfind_core.review.review import Review
from lensfind_core.tables.meanings import at_rows, has_positions, positions_deg
from lensfind_core.tables.table import Table, blank_at, text_column
from lensfind_core.tables.writing import table_format, write_table


def catalogue(review: Review) -> Work[Table]:
    """Return a row for each object, best score first, and one for each grade whose object is gone.

    ``review`` is a checked `Review.copy`. Objects that it has never met are read for their
    positions.
    """
    cutouts = review.cutouts
    known = {name: scored.sighting for name, scored in review.scored.items() if scored.score >= 0}
    for name, key in review.registry.keys.items():
        known[name] = Sighting(*review.registry.records[key][1:6])
    unmet = [name for name in cutouts.ids if name not in known or name in review.registry.problems]
    fresh = yield from gather("Reading positions", cutouts.sight, unmet)
    review.meet([sighting for sighting in fresh if sighting.problem])
    known.update((s.id, s) for s in fresh if not s.problem or s.id not in known)

    gone = departed(review)
    table = review_table(review)
    order = np.argsort(-review.scores, kind="stable")
    rows = np.append(order, np.full(len(gone), -1))
    ids = [cutouts.ids[place] for place in order]
    listed: list[Sighting | Record] = [*(known[name] for name in ids), *(r for _, r, _ in gone)]
    places = np.array([(one.ra_deg, one.dec_deg) for one in listed], np.float64).reshape(-1, 2)
    attached, attached_rows = review.source.catalogue, review.catalogue_rows
    if attached and attached_rows is not None and has_positions(attached):
        given = np.transpose(
            [at_rows(axis, attached_rows[order]) for axis in positions_deg(attached)]
        )
        places[: len(ids)] = np.where(np.isnan(places[: len(ids)]), given, places[: len(ids)])
    problems = [review.registry.problems.get(name, "") for name in ids]
    problems += [
        "its ID now holds other pixels" if record.displaced else "is no longer in the data"
        for _, record, _ in gone
    ]
    own = {
        "id": text_column([*ids, *(name for name, _, _ in gone)]),
        "ra": places[:, 0],
        "dec": places[:, 1],
        **mark_columns(np.append(review.marks[order], np.array([m for _, _, m in gone], np.int8))),
        **{name: blank_at(table.columns[name], rows) for name in ("score", "rank", "trained_on")},
        "problem": text_column(problems),
        "grader": text_column([review.grader] * len(rows)),
    }
    carried = {
        name: blank_at(cells, rows) for name, cells in table.columns.items() if name not in own
    }
    return Table(own | carried, table.name, {"ra": "deg", "dec": "deg", **table.units})


def catalogue_of(review_path: Path, out: Path | None = None) -> Work[tuple[Table, list[str]]]:
    """Return the catalogue of a review file, with notes. A bad ``out`` is refused first."""
    with Review.copy(review_path) as review:
        refuse_overwrite(out, review_path, review.settings.truth or None, *review.source.files)
        if out:
            table_format(out)
        yield from review.check()
        return (yield from catalogue(review)), list(review.cutouts.notes)


def export(review_path: Path, out: Path) -> Work[int]:
    """Write the catalogue of a review atomically, and return its number of rows."""
    table, _ = yield from catalogue_of(review_path, out)
    write_table(table, out)
    return len(table)
