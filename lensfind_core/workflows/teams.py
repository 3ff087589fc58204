"""Grading as a team."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.publish.shortlist import shortlist
from lensfind_core.review.copying import save_without_pixels
from lensfind_core.review.counting import Count
from lensfind_core.review.file import SUFFIX, is_review, is_team
from lensfind_core.review.inputs import ReviewReader
from lensfind_core.review.marks import GRADES
from lensfind_core.review.outputs import guard
from lensfind_core.review.team import USUAL_OVERLAP, checked_thresholds
from lensfind_core.runtime.batches import Progress, Work, notes
from lensfind_core.runtime.files import PathLike
from lensfind_core.sources.memory import Data, source_of
from lensfind_core.tables.reading import TableLike
from lensfind_core.tables.table import Table
from lensfind_core.teams import dealing
from lensfind_core.teams.joining import join, may_join
from lensfind_core.teams.merging import merge_to_table, team_exhibits
from lensfind_core.teams.votes import VoteOptions
from lensfind_core.workflows.steps import delivered, table_path
from lensfind_core.workflows.workflow import path_or_none, workflow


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
    with_pixels: bool = False,
    note: str = "",
) -> Work[dict[Path, int]]:
    """Deal objects to graders, as small reviews that open on any copy of the data.

    Parameters
    ----------
    data : Cutouts, path or ndarray
        Or a review. From a team's, an object goes first to those who have not voted on it.
    graders : sequence of str
    out : path
        A new or empty folder.
    overlap : int
        How many see each object; up to 6 by default.
    where, top, ids
        As for `sheet`.
    seed : int
    with_pixels : bool
        Put each grader's cutouts in their file, so that it opens by itself.
    note : str
        To the graders, who see it above the grid.

    Returns
    -------
    dict
        How many objects each file has.
    """
    names = dealing.graders_in(graders) if isinstance(graders, str) else graders
    source = source_of(data)
    chosen = yield from shortlist(source, where=where, top=top, ids=ids)
    votes: dict[str, dict[str, float]] = defaultdict(dict)
    if is_team(Path(source.path)):
        team = yield from ReviewReader().read(Path(source.path))
        for voter in Count(team.ballots).voters():
            for name, grade in zip(
                team.objects.ids[voter.objects], voter.grades.tolist(), strict=True
            ):
                votes[name][voter.name] = grade
    files = yield from dealing.deal(
        chosen.source,
        chosen.cutouts,
        chosen.ids,
        names,
        min(len(names), USUAL_OVERLAP) if overlap is None else overlap,
        Path(out).expanduser(),
        seed,
        review=source.path if is_review(source.path) else "",
        selection=", ".join(filter(None, [where, f"the best {top:,}" if top else ""])),
        scoring=chosen.scoring,
        votes=votes,
        with_pixels=with_pixels,
        note=note,
    )
    for file, count in files.items():
        yield Progress(note=f"{file}: {count:,} objects" + f", {_size(file)}" * with_pixels)
    yield Progress(note=f"Wrote {len(files)} reviews to {out}.")
    return files


@workflow
def send_back(review: PathLike, *, out: PathLike) -> Work[Path]:
    """Write a grader's share without its pixels: a small file for the leader to `merge`.

    Parameters
    ----------
    review : path
        It stays as it is, and may be open in the window.
    out : path
        A new file, which ends in ``.lensfind``. Nothing is sent anywhere.

    Returns
    -------
    Path
        That file.
    """
    target = Path(out).expanduser()
    if target.suffix != SUFFIX:
        raise LensfindError(f"{target} is to be a review; end `out` in {SUFFIX}.")
    yield Progress("Writing")
    save_without_pixels(Path(review).expanduser(), target)
    yield Progress(note=f"Wrote {target} ({_size(target)}); send that file to the leader.")
    return target


@workflow
def merge(
    *inputs: TableLike,
    out: PathLike | None = None,
    disputed: PathLike | None = None,
    data: PathLike | None = None,
    thresholds: str | Sequence[float] | None = None,
    answers: Mapping[str, float] | None = None,
    workflow: str = "",
    task: str = "",
    columns: Mapping[str, str] | None = None,
) -> Work[Table]:
    """Merge several people's grades into a team's review, or a table of means.

    Parameters
    ----------
    *inputs : path or Table
        Reviews and tables of grades; also bigeye, Qt-stamp-visualizer and Zooniverse files.
    out : path
        A table to write as well, or a team's review, which ends in ``.lensfind``. One that exists
        gets the new and changed votes, and keeps its other votes and its final grades.
    disputed : path
        A table of the disputed objects, the worst first.
    data : path
        For a team's review: the cutouts or a review of them, if no input says where they are.
    thresholds : sequence of float
        For a team's review: the lowest mean for each of the grades 1 to 4; at first 0.5, 1.5, 2.5
        and 3.5.
    answers : mapping
        The grade of each answer in words, as ``{"Maybe": 2}``.
    workflow, task : str
        For a Zooniverse export with several: a workflow's name or number, and the key of a task.
    columns : mapping
        Unusual column names by role.

    Returns
    -------
    Table
        A row for each object that anybody saw. An unseen object is never averaged in as 0.
    """
    if not set((answers or {}).values()) <= set(GRADES):
        raise LensfindError("`answers` gives grades; those are from 0 to 4.")
    options = VoteOptions(
        answers=dict(answers or {}), columns=columns or {}, workflow=workflow, task=task
    )
    target, queue_path = path_or_none(out), table_path(disputed, *inputs, out, data)
    if target and may_join(target):
        limits = None if thresholds is None else checked_thresholds(thresholds)
        poll, merged, behind = yield from join(
            inputs, target, options, data=path_or_none(data), thresholds=limits
        )
        lacking = np.count_nonzero(merged.columns["lacking"])
        remarks = [f"\n{behind}"] if behind.rows else []
        if lacking:
            remarks.append(
                f'\n{lacking:,} objects lack votes; deal them with `where` "lacking > 0".'
            )
    else:
        guard([table_path(target, *inputs), queue_path], ())
        for name, given in {"data": data, "thresholds": thresholds}.items():
            if given is not None:
                raise LensfindError(f"`{name}` is for a team's review; end `out` in {SUFFIX}.")
        poll, merged = yield from merge_to_table(inputs, options)
        remarks = []
    offsets, agreement, queue = team_exhibits(poll)
    yield from notes([*(f"\n{tally}" for tally in (offsets, agreement) if tally.rows), *remarks])
    voted = np.count_nonzero(poll.counts)
    yield Progress(note=f"\n{len(queue.objects):,} of {voted:,} objects are disputed.")
    if target and is_team(target):
        yield Progress(note=f"The team's review is {target}.")
    else:
        yield from delivered(merged, target)
    yield from delivered(merged.take(queue.objects), queue_path)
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


def _size(file: Path) -> str:
    size = file.stat().st_size
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"
