"""Dealing objects out to graders."""

import re
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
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
from lensfind_core.review.review import Review
from lensfind_core.review.settings import Order
from lensfind_core.runtime.batches import Work, gather
from lensfind_core.sources.source import Source
from lensfind_core.teams.deals import Deal, cached_scores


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
) -> Work[dict[Path, int]]:
    """Write a review for each grader, with no pixels in it; return the files and their sizes.

    Each knows its objects' fingerprints, so it opens on the same data at any path and on no other.
    ``review``, ``selection`` and ``scoring`` go into the `Deal`. ``votes`` gives the grades that
    a team has already, by ID and grader.
    """
    names = [re.sub(r"[^\w.-]+", "_", grader) for grader in graders]
    if not graders or len({name.casefold() for name in names}) < len(graders):
        raise LensfindError("Name each grader once, as `graders` ada,bo,cy.")
    if not 1 <= overlap <= len(graders):
        raise LensfindError(
            f"`overlap` is how many graders see each object; give 1 to {len(graders)}."
        )
    make_empty_folder(folder)
    infos = [seen for seen in (yield from gather("Reading", cutouts.info, ids)) if not seen.problem]
    infos = _with_listed_positions(infos, source, cutouts)
    written = {}
    rng, ids = np.random.default_rng(seed), [info.id for info in infos]
    numbers = {same_grader(grader): at for at, grader in enumerate(graders)}
    voted = [
        {
            numbers.get(same_grader(who), -1): grade
            for who, grade in (votes or {}).get(name, {}).items()
        }
        for name in ids
    ]
    if votes:
        dealt = fresh_hands(voted, len(graders), overlap, rng)
    else:
        dealt = hands(len(infos), len(graders), overlap, rng)
    about = Deal(
        time=time.time(),
        overlap=overlap,
        hands=dict(zip(graders, map(len, dealt), strict=True)),
        ids=ids,
        source=source.record,
        review=review,
        selection=selection,
    )
    if scoring:
        kept = cached_scores(source, scoring, cutouts.ids)
        about = replace(about, run=asdict(scoring.run), scores=str(kept))
    for number, (grader, name, hand) in enumerate(zip(graders, names, dealt, strict=True)):
        path = folder / f"{name}{SUFFIX}"
        with Review(ReviewFile(path), source, cutouts) as share, share.writing():
            sign(share, grader)
            share.file.set("dealt", about.time)
            share.file.set("deal", vars(about))
            earlier = [
                (key, voted[at][number]) for key, at in enumerate(hand) if number in voted[at]
            ]
            share.file.set("reconsidered", earlier)
            if source.detects:
                rows = np.sort(cutouts.locate([ids[at] for at in hand]))
                share.file.keep_catalogue(
                    replace(source.found, table=source.found.table.take(rows))
                )
            share.registry.enrol_all([infos[at] for at in hand])
            share.set_members("", [infos[at].id for at in hand])
            share.configure(order=Order(by="listed"), show_scores=False)  # for independent grades
        beside(path, ".lock").unlink()
        written[path] = len(hand)
    return written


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
