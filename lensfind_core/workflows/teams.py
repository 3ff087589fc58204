"""Grading as a team."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from lensfind_core.errors import LensfindError
from lensfind_core.publish.shortlist import shortlist
from lensfind_core.review.marks import GRADES
from lensfind_core.review.outputs import guard
from lensfind_core.runtime.batches import Progress, Work, notes
from lensfind_core.runtime.files import PathLike
from lensfind_core.sources.memory import Data, source_of
from lensfind_core.tables.reading import TableLike
from lensfind_core.tables.table import Table
from lensfind_core.teams import dealing
from lensfind_core.teams.pooling import read_team
from lensfind_core.teams.votes import VoteOptions
from lensfind_core.workflows.steps import delivered, table_path
from lensfind_core.workflows.workflow import workflow


@workflow
def deal(
    data: Data,
    graders: str | Sequence[str],
    *,
    out: PathLike,
    overlap: int | None = None,
    where: str = "",
    top: int | None = None,
    ids: Sequence[str] | None = None,
    seed: int = 0,
) -> Work[dict[Path, int]]:
    """Deal objects to graders, as small reviews that open on any copy of the data.

    Parameters
    ----------
    data : Cutouts, path or ndarray
        Or a review.
    graders : sequence of str
    out : path
        A new or empty folder.
    overlap : int
        How many see each object; up to 6 by default.
    where, top, ids
        As for `sheet`.
    seed : int

    Returns
    -------
    dict
        How many objects each file has.
    """
    names = dealing.graders_in(graders) if isinstance(graders, str) else graders
    chosen = yield from shortlist(source_of(data), where=where, top=top, ids=ids)
    overlap = min(len(names), dealing.USUAL_OVERLAP) if overlap is None else overlap
    files = yield from dealing.deal(
        chosen.source, chosen.cutouts, chosen.ids, names, overlap, Path(out).expanduser(), seed
    )
    yield from notes(f"{file}: {count:,} objects" for file, count in files.items())
    yield Progress(note=f"Wrote {len(files)} reviews to {out}.")
    return files


@workflow
def merge(
    *inputs: TableLike,
    out: PathLike | None = None,
    disputed: PathLike | None = None,
    answers: Mapping[str, float] | None = None,
    workflow: str = "",
    columns: Mapping[str, str] | None = None,
) -> Work[Table]:
    """Merge several people's grades into a mean for each object.

    Parameters
    ----------
    *inputs : path or Table
        Reviews and tables of grades; also bigeye, Qt-stamp-visualizer and Zooniverse files.
    out, disputed : path
        Tables to write as well: all objects, and the disputed ones with the worst first.
    answers : mapping
        The grade of each answer in words, as ``{"Maybe": 2}``.
    workflow : str
        The name or number of one, for a Zooniverse export with several.
    columns : mapping
        Unusual column names by role.

    Returns
    -------
    Table
        A row for each object that anybody saw. An unseen object is never averaged in as 0.
    """
    if not set((answers or {}).values()) <= set(GRADES):
        raise LensfindError("`answers` gives grades; those are from 0 to 4.")
    paths = [table_path(path, *inputs) for path in (out, disputed)]
    guard(paths, ())
    options = VoteOptions(answers=dict(answers or {}), columns=columns or {}, workflow=workflow)
    team, remarks = yield from read_team(inputs, options)
    offsets, agreement, queue = team.exhibits()
    yield from notes([*remarks, *(f"\n{tally}" for tally in (offsets, agreement) if tally.rows)])
    yield Progress(note=f"\n{len(queue.objects):,} of {len(team.ids):,} objects are disputed.")
    merged = yield from delivered(team.table(), paths[0])
    yield from delivered(merged.take(queue.objects), paths[1])
    return merged


@workflow
def subjects(data: Data, *, out: PathLike, where: str = "", top: int | None = None) -> Work[int]:
    """Write a Zooniverse subject set: pictures and ``manifest.csv``.

    Parameters
    ----------
    data, where, top
        As for `sheet`.
    out : path
        A new or empty folder.

    Returns
    -------
    int
        How many subjects it has.
    """
    from lensfind_core.publish.subjects import write_subjects

    chosen = yield from shortlist(source_of(data), where=where, top=top)
    count = yield from write_subjects(chosen.cutouts, chosen.ids, Path(out), chosen.look)
    yield Progress(
        note=f"Wrote {count:,} of {len(chosen.ids):,} subjects and manifest.csv to {out}."
    )
    return count
