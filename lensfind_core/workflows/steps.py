"""The steps with which many workflows begin and end."""

from collections.abc import Callable, Sequence
from pathlib import Path

from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.review.outputs import guard
from lensfind_core.runtime.batches import Progress, Work, notes
from lensfind_core.runtime.files import PathLike
from lensfind_core.runtime.pools import Cluster, Pool, local_pool
from lensfind_core.sources.source import Source
from lensfind_core.tables.table import Table
from lensfind_core.tables.writing import table_format, write_table
from lensfind_core.workflows.workflow import path_or_none


def opened(source: Source) -> Work[Cutouts]:
    """Open cutouts, and pass on what there is to say about them."""
    yield Progress("Opening")
    yield from source.prepare()
    cutouts = source.open()
    yield from notes(source.notes(cutouts))
    return cutouts


def table_path(out: PathLike | None, *inputs: object) -> Path | None:
    """Return where to write a table, or refuse it before any work is spent."""
    path = path_or_none(out)
    guard([path], inputs)
    if path:
        table_format(path)
    return path


def delivered(
    table: Table, out: Path | None, write: Callable[[Table, Path], None] = write_table
) -> Work[Table]:
    """Return a table, after writing it if there is a path."""
    if out:
        write(table, out)
        yield Progress(note=f"Wrote {len(table):,} rows to {out}.")
    return table


def problems_noted(problems: Sequence[str], what: str) -> Work[None]:
    """Say how many objects had a problem, and what the first was."""
    if found := list(filter(None, problems)):
        text = f"{len(found):,} of {len(problems):,} objects {what}; the first: {found[0]}."
        yield Progress(note=text)


def pool_for(objects: int, scheduler: str | None) -> Pool:
    """Return the workers of a Dask scheduler, or else this machine's."""
    return Cluster(scheduler) if scheduler else local_pool(objects)
