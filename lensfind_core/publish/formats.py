"""Writing a catalogue: as a table, for a paper, for DS9, or for the challenge."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from lensfind_core.display.marks import GRADE_COLOURS
from lensfind_core.errors import LensfindError
from lensfind_core.publish.catalogue import CORRECTED
from lensfind_core.publish.digits import own_name
from lensfind_core.publish.latex import RADIUS, RADIUS_ERROR, RADIUS_FROM, aastex
from lensfind_core.publish.mrt import machine_readable
from lensfind_core.runtime.files import replacing
from lensfind_core.tables.table import MODEL_KEY, Table
from lensfind_core.tables.writing import FORMATS, write_table

PAPERS = (".tex", ".mrt")
# What a paper's table has unless the user chooses, as far as there is anything in them.
PAPER_COLUMNS = (
    *("name", "id", "ra", "dec", "grade", "mean_grade", "score", RADIUS, RADIUS_ERROR),
    *(RADIUS_FROM, "measured_radius_arcsec", "known_lens", "tags", "comment"),
)


def columns_for(table: Table, path: Path | None, keep: str | Sequence[str] = ()) -> Table:
    """Return the columns of a catalogue that are to go into a file: those to ``keep``, or the usual.

    A paper gets the finder's own score and rank, and the radius with its error and its origin.
    """
    suffix, columns = path.suffix.lower() if path else "", dict(table.columns)
    wanted = [n.strip() for n in keep.split(",") if n.strip()] if isinstance(keep, str) else keep
    if wanted and suffix in (".reg", ".sub"):
        raise LensfindError(f"A {suffix} file has no columns to choose; leave out `keep`.")
    radius, *with_radius = (own_name(table, name) for name in (RADIUS, RADIUS_ERROR, RADIUS_FROM))
    names: list[str] = []
    for name in wanted:
        if not (found := name if name in columns else table.named(name)):
            raise LensfindError(
                f"There is no column {name} to `keep`; choose from {', '.join(columns)}."
            )
        names.append(found)
        if found == radius and suffix in PAPERS:
            names += [other for other in with_radius if other in columns]
    if suffix in PAPERS:
        if (model := table.meta.get("model", "")).endswith(CORRECTED):
            columns |= {name: columns[f"finder_{name}"] for name in ("score", "rank")}
            table = replace(table, meta={**table.meta, "model": model.removesuffix(CORRECTED)})
        usual = (own_name(table, name) for name in PAPER_COLUMNS)
        names = names or [n for n in usual if n in columns and any(table.text(n))] or ["id"]
    return replace(table, columns={name: columns[name] for name in names or columns})


def regions(table: Table) -> Iterator[str]:
    """Yield the lines of a DS9 region file: a circle for each object, coloured by grade."""
    ra, dec, grades = (table.numbers(name) for name in ("ra", "dec", "grade"))
    if len(table) and not np.isfinite(ra + dec).any():
        raise LensfindError("No object has a sky position; attach a table with ra and dec.")
    yield "# Region file format: DS9 version 4.1"
    yield "icrs"
    for at in np.flatnonzero(np.isfinite(ra + dec)).tolist():
        colour = "white" if np.isnan(grades[at]) else GRADE_COLOURS[int(grades[at])]
        label = re.sub(r"[{};\r\n]", " ", table.columns["id"][at])
        yield f'circle({ra[at]:.7f},{dec[at]:.7f},5") # color={colour} text={{{label}}}'
    if MODEL_KEY in table.meta:
        yield from (f"# {key}: {table.meta[key]}" for key in ("software", MODEL_KEY))


def submission(table: Table) -> Iterator[str]:
    """Yield the challenge's lines of ID and confidence: the score, or with none, the grade over 4."""
    scores = table.numbers("score")
    values = table.numbers("grade") / 4 if np.isnan(scores).all() else scores
    if ((values < 0) | (values > 1)).any():
        raise LensfindError("A submission needs scores from 0 to 1; score with a finder first.")
    for name, value in zip(table.text("id"), values.tolist(), strict=True):
        if value == value:
            yield f"{name} {value:.8g}"


def check_format(path: Path, also: str = "") -> None:
    """Refuse a name whose suffix is no format of a catalogue."""
    suffixes = [*FORMATS, *PAPERS, *([also] if also else [".reg", ".sub"])]
    if path.suffix.lower() not in suffixes:
        raise LensfindError(f"{path} names no format; end it in {', '.join(suffixes)}.")


def write_catalogue(table: Table, path: Path, caption: str = "Lens candidates") -> None:
    """Write a catalogue atomically, in the format of the suffix."""
    writers: dict[str, Callable[[Table], Iterator[str]]] = {
        ".tex": partial(aastex, caption=caption),
        ".mrt": partial(machine_readable, caption=caption),
        ".reg": regions,
        ".sub": submission,
    }
    if writer := writers.get(path.suffix.lower()):
        with replacing(path) as scratch:
            scratch.write_text("".join(f"{line}\n" for line in writer(table)), "utf-8")
    else:
        write_table(table, path)
