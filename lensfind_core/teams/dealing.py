"""Dealing objects out to graders."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.cutouts.writing import make_empty_folder
from lensfind_core.errors import LensfindError
from lensfind_core.review.file import SUFFIX, ReviewFile, beside
from lensfind_core.review.opening import sign
from lensfind_core.review.review import Review
from lensfind_core.review.settings import Order
from lensfind_core.runtime.batches import Work, gather
from lensfind_core.sources.source import Source

USUAL_OVERLAP = 6  # about so many independent graders are needed (Rojas et al. 2023)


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


def deal(
    source: Source,
    cutouts: Cutouts,
    ids: Sequence[str],
    graders: Sequence[str],
    overlap: int,
    folder: Path,
    seed: int = 0,
) -> Work[dict[Path, int]]:
    """Write a review for each grader, with no pixels in it; return the files and their sizes.

    Each knows its objects' fingerprints, so it opens on the same data at any path and on no other.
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
    written = {}
    dealt = hands(len(infos), len(graders), overlap, np.random.default_rng(seed))
    for grader, name, hand in zip(graders, names, dealt, strict=True):
        path = folder / f"{name}{SUFFIX}"
        with Review(ReviewFile(path), source, cutouts) as review, review.writing():
            sign(review, grader)
            for at in hand:
                review.registry.enrol(infos[at])
            review.set_members("", [infos[at].id for at in hand])
            review.configure(order=Order(by="listed"), show_scores=False)  # for independent grades
        beside(path, ".lock").unlink()
        written[path] = len(hand)
    return written
