"""The one guard on what a run may write."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from lensfind_core.cutouts.formats.containers import split_suffix
from lensfind_core.errors import LensfindError
from lensfind_core.review.carried import OWN_TABLES
from lensfind_core.review.file import SCHEMA, SUFFIX, ReviewFile
from lensfind_core.review.opening import stored_source
from lensfind_core.review.settings import Settings
from lensfind_core.runtime.files import check_replaceable
from lensfind_core.sources.source import Source
from lensfind_resources import path_of

# What follows a review's name in the files that belong to it.
COMPANIONS = (".lock", ".scores", "-journal")


def guard(outputs: Iterable[Path | None], inputs: Iterable[object]) -> None:
    """Refuse, before any work, outputs that would replace an input, a review or each other.

    A folder among the inputs stands for its images too, and a review for the files that it uses.
    Inputs that are no paths, such as tables in memory, are passed over.
    """
    files = [out for out in outputs if out is not None]
    places = set()
    for out in files:
        check_replaceable(out)
        _refuse_review_name(out)
        place = os.path.realpath(out).casefold()  # as the disks of macOS and Windows do
        if place in places:
            raise LensfindError(f"{out} is named for two outputs; give each its own file.")
        places.add(place)
    if existing := [out for out in files if os.path.exists(out)]:
        for given in _files_of([*inputs, *path_of("").glob("*.lfmodel")]):
            for out in existing:
                if _is_part_of(out, given):
                    raise LensfindError(
                        f"{out} is an input and would be overwritten; choose another name."
                    )


def _refuse_review_name(out: Path) -> None:
    owners = [out.name.removesuffix(ending) for ending in COMPANIONS if out.name.endswith(ending)]
    if out.suffix.lower() == SUFFIX or any(SCHEMA.describes(out.parent / n) for n in owners):
        raise LensfindError(f"{out} is a name that reviews use; choose another.")


def _files_of(inputs: Iterable[object]) -> Iterator[Path]:
    for given in inputs:
        if isinstance(given, Source):
            yield from _files_of([given.path, *given.tables, given.truth_path()])
        elif isinstance(given, str | os.PathLike) and os.path.exists(given):
            yield Path(given)
            if SCHEMA.describes(Path(given)):
                yield from _files_of(_used_by(Path(given)))


def _used_by(review: Path) -> list[object]:
    # Whoever reads the review says what is wrong with it.
    with suppress(LensfindError), closing(ReviewFile(review, copy=True)) as file:
        settings = Settings.from_json(file.get("settings", {}))
        tables = [path for path in settings.rankings if not SCHEMA.describes(Path(path))]
        models = [path for run in settings.analyses.values() for path in run.models.values()]
        tables += file.get(OWN_TABLES, {}).get("tables", [])
        return [stored_source(file), settings.truth, *settings.known, *tables, *models]
    return []


def _is_part_of(out: Path, given: Path) -> bool:
    """Tell whether a file is ``given``, or one of the images or stores in that folder."""
    if not given.is_dir():
        return out.samefile(given)
    in_a_store = any(split_suffix(parent.name)[1] == "zarr" for parent in out.resolve().parents)
    if not in_a_store and split_suffix(out.name)[1] is None:
        return False
    named = Path(os.path.realpath(out.parent), out.name)
    return any(named.is_relative_to(place) for place in _places_in(given))


def _places_in(folder: Path) -> Iterator[str]:
    """Yield where a folder really is, and then where each link in it leads."""
    seen, waiting = set(), [os.path.realpath(folder)]
    while waiting:
        if (place := waiting.pop()) in seen:
            continue
        seen.add(place)
        yield place
        with suppress(OSError), os.scandir(place) as entries:
            waiting += [os.path.realpath(e) for e in entries if e.is_symlink() or e.is_dir()]
