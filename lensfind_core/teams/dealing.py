"""Dealing objects out to graders."""

import re
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from lensfind_core.cutouts.collection import CutoutInfo, Cutouts
from lensfind_core.cutouts.writing import make_empty_folder
from lensfind_core.errors import LensfindError
from lensfind_core.review.counting import same_grader
from lensfind_core.review.file import SUFFIX, ReviewFile, beside
from lensfind_core.review.findings import Finding
from lensfind_core.review.opening import sign
from lensfind_core.review.packing import Packer
from lensfind_core.review.review import Review
from lensfind_core.review.settings import Order
from lensfind_core.runtime.batches import Progress, Work, gather
from lensfind_core.runtime.files import portable_stem, remove_files
from lensfind_core.sources.source import Source
from lensfind_core.teams.deals import Deal, cached_scores

MAX_NOTE = 2000  # characters


def graders_in(text: str) -> list[str]:
    """Return the names that stand between commas."""
    return [name.strip() for name in text.split(",") if name.strip()]


def hands(count: int, graders: int, overlap: int, rng: np.random.Generator) -> list[list[int]]:
    """Return each grader's objects: equal shares, with partners that change from object to object."""
    dealt: list[list[int]] = [[] for _ in range(graders)]
    waiting: list[int] = []
    for at in rng.permutation(count).tolist():
        table, waiting = waiting[:overlap], waiting[overlap:]
        if len(table) < overlap:  # a new round, in which each grader comes once
            fresh = rng.permutation(graders).tolist()
            joining = [grader for grader in fresh if grader not in table][: overlap - len(table)]
            table, waiting = table + joining, [grader for grader in fresh if grader not in joining]
        for grader in table:
            dealt[grader].append(at)
    return dealt


def fresh_hands(
    voted: Sequence[Collection[int]], graders: int, overlap: int, rng: np.random.Generator
) -> list[list[int]]:
    """Return hands as `hands` does, in which an object goes first to those who have not ``voted``."""
    dealt: list[list[int]] = [[] for _ in range(graders)]
    for at in rng.permutation(len(voted)).tolist():
        queue = [(g in voted[at], len(dealt[g]), rng.random(), g) for g in range(graders)]
        for *_, grader in sorted(queue)[:overlap]:
            dealt[grader].append(at)
    return dealt


def deal(
    source: Source,
    cutouts: Cutouts,
    ids: Sequence[str],
    graders: Sequence[str],
    overlap: int,
    folder: Path,
    seed: int = 0,
    *,
    review: str = "",
    selection: str = "",
    scoring: Finding | None = None,
    votes: Mapping[str, Mapping[str, float]] | None = None,
    with_pixels: bool = False,
    note: str = "",
) -> Work[dict[Path, int]]:
    """Write a review for each grader; return the files and how many objects each has.

    Each knows its objects' fingerprints, so it opens on the same data at any path and on no other.
    One ``with_pixels`` also opens by itself. ``review``, ``selection``, ``scoring`` and ``note`` go
    into the `Deal`. ``votes`` gives the grades that a team has already, by ID and grader.
    """
    paths = [folder / f"{name}{SUFFIX}" for name in checked_stems(graders, overlap, note)]
    make_empty_folder(folder)
    with closing(Packer(source, cutouts)) as packer:
        read = packer.read(ids) if with_pixels else gather("Reading", cutouts.info, ids)
        infos = [seen for seen in (yield from read) if not seen.problem]
        infos = _with_listed_positions(infos, source, cutouts)
        rng, ids = np.random.default_rng(seed), [info.id for info in infos]
        voted = _votes_by_number(votes or {}, ids, graders)
        if votes:
            dealt = fresh_hands(voted, len(graders), overlap, rng)
        else:
            dealt = hands(len(infos), len(graders), overlap, rng)
        if with_pixels and not all(dealt):
            raise LensfindError(
                f"{len(infos):,} readable objects leave a grader with none; "
                "name fewer `graders`, or give a larger `overlap`."
            )
        about = Deal(
            time=time.time(),
            overlap=overlap,
            hands=dict(zip(graders, map(len, dealt), strict=True)),
            ids=ids,
            source=source.record,
            review=review,
            selection=selection,
            note=note.strip(),
        )
        if scoring:
            kept = cached_scores(source, scoring, cutouts.ids)
            about = replace(about, run=asdict(scoring.run), scores=str(kept))
        try:
            for number, (grader, path, hand) in enumerate(zip(graders, paths, dealt, strict=True)):
                yield Progress("Writing", number, len(graders))
                own = [infos[at] for at in hand]
                earlier = [
                    (key, voted[at][number]) for key, at in enumerate(hand) if number in voted[at]
                ]
                with Review(ReviewFile(path), source, cutouts) as share, share.writing():
                    _hand_out(share, grader, about, own)
                    share.file.set("reconsidered", earlier)
                    if with_pixels:
                        packer.fill(share.file, own)
        except BaseException:  # half a deal must not be sent out
            remove_files(paths)
            raise
        finally:
            remove_files(beside(path, ".lock") for path in paths)
    return dict(zip(paths, map(len, dealt), strict=True))


def checked_stems(graders: Sequence[str], overlap: int, note: str) -> list[str]:
    """Return the name of each grader's file, less its suffix; or refuse the terms of a deal."""
    stems = [portable_stem(re.sub(r"[^\w.-]+", "_", grader)) for grader in graders]
    if not graders or len({stem.casefold() for stem in stems}) < len(graders):
        raise LensfindError("Name each grader once, as `graders` ada,bo,cy.")
    if not 1 <= overlap <= len(graders):
        raise LensfindError(
            f"`overlap` is how many graders see each object; give 1 to {len(graders)}."
        )
    if len(note) > MAX_NOTE:
        raise LensfindError(
            f"The note has {len(note):,} characters; shorten it to {MAX_NOTE:,}, since it is "
            "shown above the grid."
        )
    return stems


def _votes_by_number(
    votes: Mapping[str, Mapping[str, float]], ids: Sequence[str], graders: Sequence[str]
) -> list[dict[int, float]]:
    """Return each object's votes, by the place of the voter among the ``graders``, or -1."""
    numbers = {same_grader(grader): at for at, grader in enumerate(graders)}
    return [
        {numbers.get(same_grader(who), -1): grade for who, grade in votes.get(name, {}).items()}
        for name in ids
    ]


def _hand_out(share: Review, grader: str, about: Deal, infos: Sequence[CutoutInfo]) -> None:
    source, ids = share.source, [info.id for info in infos]
    sign(share, grader)
    share.file.set("dealt", about.time)
    share.file.set("deal", vars(about))
    if source.detects:
        rows = np.sort(share.cutouts.locate(ids))
        share.file.keep_catalogue(replace(source.found, table=source.found.table.take(rows)))
    share.registry.enrol_all(infos)
    share.set_members("", ids)
    share.configure(order=Order(by="listed"), show_scores=False)  # for independent grades


def _with_listed_positions(
    infos: list[CutoutInfo], source: Source, cutouts: Cutouts
) -> list[CutoutInfo]:
    """Give objects with no position that of the attached table, which the graders may not have."""
    with suppress(LensfindError):  # a table with senseless positions stops no deal
        listed = source.attached(cutouts).positions_deg()[
            cutouts.locate([info.id for info in infos])
        ]
        return [
            info._replace(ra_deg=ra, dec_deg=dec) if info.ra_deg is None and ra == ra else info
            for info, (ra, dec) in zip(infos, listed.tolist(), strict=True)
        ]
    return infos
