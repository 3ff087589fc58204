"""Cutouts as pictures: one, or a sheet of them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lensfind_core.review.outputs import guard
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.runtime.files import PathLike
from lensfind_core.sources.memory import Data, source_of
from lensfind_core.workflows.workflow import workflow


@workflow
def sheet(
    data: Data,
    *,
    out: PathLike,
    where: str = "",
    top: int | None = None,
    ids: Sequence[str] | None = None,
    view: str | None = None,
    columns: int = 5,
) -> Work[int]:
    """Draw a contact sheet, with names, grades and scale bars.

    Parameters
    ----------
    data : Cutouts, path or ndarray
        Or a review, with its grades, scores and display.
    out : path
        A ``.png``, or a ``.pdf`` of pages.
    where, top, ids
        As for `export`. With ``top`` and no scores, the shipped finder ranks.
    view : str
        As for `render`.
    columns : int
        Cutouts in a row.

    Returns
    -------
    int
        How many objects it has.
    """
    from lensfind_core.publish.sheets import write_sheet
    from lensfind_core.publish.shortlist import shortlist

    source, path = source_of(data), Path(out).expanduser()
    guard([path], [source])
    chosen = yield from shortlist(source, where=where, top=top, ids=ids)
    look = replace(chosen.look, view=view or chosen.look.view)
    yield from write_sheet(chosen.cutouts, chosen.ids, path, look, chosen.captions, columns)
    yield Progress(note=f"Drew {len(chosen.ids):,} objects in {path}.")
    return len(chosen.ids)
