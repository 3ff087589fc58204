"""Recognising objects that an earlier release misread. It runs once, when a review meets its data.

Most misreadings share a band with the right one, and so a fingerprint. These are the others: a map
of exposure in place of the image, a brick's model, a tile's WCS that was understood in part, bands
that were taken for separate objects, and a colour picture that was turned grey.
"""

import json
import math
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from lensfind_core.cutouts.collection import CutoutInfo, Cutouts
from lensfind_core.cutouts.fields.tiles import Layer, TileCutouts
from lensfind_core.cutouts.fingerprints import SIZE, fingerprint, parts
from lensfind_core.cutouts.formats.arrayfiles import ArrayFile
from lensfind_core.cutouts.formats.containers import (
    FORMATS,
    kind_of,
    naming_file,
    open_array,
    read_planes,
    split_suffix,
)
from lensfind_core.cutouts.formats.fitsfile import FitsFile
from lensfind_core.cutouts.formats.header import Header
from lensfind_core.cutouts.formats.limits import check_size
from lensfind_core.cutouts.formats.naming import ImageFile, subject_of
from lensfind_core.cutouts.layouts.folders import FolderCutouts
from lensfind_core.cutouts.layouts.stacks import StackCutouts
from lensfind_core.cutouts.wcs import read_wcs
from lensfind_core.errors import LensfindError, UnreadableError
from lensfind_core.identity.objects import share_a_band
from lensfind_core.migrations.reviews import MISREAD
from lensfind_core.runtime.arrays import Pixels
from lensfind_core.runtime.batches import finish, gather
from lensfind_core.sources.source import Source

# The version of an object that 0.1.0 saw last, which has no `READING` before it.
FORMAT_1_VERSION = re.compile(r"[0-9a-f]+\.[0-9a-f]+\.-?[0-9a-f]+(?:[ @]|$)")
_WCS_CARDS = re.compile(
    r"(?:CTYPE|CRVAL|CRPIX|CUNIT|CDELT|CROTA)[12] |(?:CD|PC)[12]_[12] |PC00[12]00[12]|PV[12]_\d+ "
    r"|[AB]P?_(?:ORDER|\d)|(?:RADESYS|RADECSYS|EQUINOX|LONPOLE|LATPOLE) *="
)
BRICK = "Legacy Surveys brick"


def open_misread(db: sqlite3.Connection, source: Source, stored: Source) -> tuple[Source, Cutouts]:
    """Open a review's data. Bands and a table that fitted only its misreading are let go."""

    def opened(source: Source) -> tuple[Source, Cutouts]:
        cutouts = source.open()
        source.attached(cutouts)
        return source, cutouts

    if not _may_be_misread(db):
        return source, source.open()
    try:
        return opened(source)
    except LensfindError:
        if not (old := _seen_by_format_1(db).values()):
            raise
        on_tiles = any("," in seen.version for seen in old)
        outdated: dict[str, dict[str, Any]] = {}
        if source.bands and source.bands == stored.bands:
            outdated["bands no longer fit"] = {"bands": ()}
        if source.tables == stored.tables and source.given_tables and not on_tiles:
            outdated["table no longer fits"] = {"tables": ()}
        for what, changes in outdated.items():
            with suppress(LensfindError):
                fitting, cutouts = opened(replace(source, **changes))
                note = (
                    f"{source.name} is now read otherwise than by 0.1.0, and the review's {what}."
                )
                cutouts.notes = [*cutouts.notes, note]
                return fitting, cutouts
        raise


def recognise_misread(db: sqlite3.Connection, cutouts: Cutouts) -> None:
    """Give the objects that were misread the fingerprints that they have now."""
    if not _may_be_misread(db):
        return
    old = _seen_by_format_1(db)
    holders = dict(db.execute("SELECT id, key FROM objects WHERE NOT displaced"))
    there = [key for key, seen in old.items() if holders.get(seen.id) == key and seen.id in cutouts]
    infos = finish(gather("Upgrading", cutouts.info, [old[key].id for key in there]))
    lost = {key: old[key] for key in sorted(old.keys() - there)}
    for key, now in zip(there, infos, strict=True):
        if now.problem:
            continue
        if share_a_band(old[key].fingerprint, now.fingerprint) or _was_misread(old[key], cutouts):
            _store(db, key, now)
        else:  # what was graded was another place, so its position is wrong too
            db.execute(
                "UPDATE objects SET displaced = 1, ra = NULL, dec = NULL WHERE key = ?", (key,)
            )
            lost[key] = old[key]
            del holders[now.id]
    if lost := {key: seen for key, seen in lost.items() if "@" not in seen.version}:
        read = {now.id for now in infos}
        unjudged = [name for name in cutouts.ids if name not in holders and name not in read]
        for now in [*infos, *finish(gather("Upgrading", cutouts.info, unjudged))]:
            own = holders.get(now.id)
            known = old[own].fingerprint if own in old else b""
            if not now.problem and (bands := _bands_among(lost, now, known)):
                holders[now.id] = _unite(
                    db, now, own, {key: lost.pop(key) for key in bands}, cutouts
                )
    _layers_beside.cache_clear()  # which holds files open
    _recognise_grey(db, cutouts)
    if not any(now.problem for now in infos):
        db.execute("DELETE FROM meta WHERE key = ?", (MISREAD,))


def _recognise_grey(db: sqlite3.Connection, cutouts: Cutouts) -> None:
    """Find the colour pictures that were read as an object's only band, and so turned grey."""
    if not isinstance(cutouts, FolderCutouts) or "blue" not in cutouts.bands:
        return
    from PIL import Image

    grey = dict(
        db.execute("SELECT fingerprint, key FROM objects WHERE length(fingerprint) = ?", [SIZE])
    )
    judged = {
        name
        for (name,) in db.execute("SELECT id FROM objects WHERE length(fingerprint) > ?", [SIZE])
    }
    for name in (name for name in cutouts.ids if grey and name not in judged):
        with (
            suppress(OSError, ValueError, SyntaxError),
            Image.open(cutouts.files(name)[0].path) as picture,
        ):
            was = fingerprint([np.asarray(picture.convert("L"), np.float32)[::-1]])
            if was in grey and len((now := cutouts.info(name)).fingerprint) > SIZE:
                (old_id,) = db.execute(
                    "SELECT id FROM objects WHERE key = ?", [grey[was]]
                ).fetchone()
                _unite(db, now, None, {grey.pop(was): now._replace(id=old_id)}, cutouts)


def _may_be_misread(db: sqlite3.Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM meta WHERE key = ?", (MISREAD,)).fetchone())


def _seen_by_format_1(db: sqlite3.Connection) -> dict[int, CutoutInfo]:
    rows = db.execute("SELECT key, id, stamp, fingerprint FROM objects")
    return {key: CutoutInfo(*seen) for key, *seen in rows if FORMAT_1_VERSION.match(seen[1])}


def _store(db: sqlite3.Connection, key: int, now: CutoutInfo) -> None:
    db.execute("REPLACE INTO objects VALUES (?, ?, ?, ?, ?, ?, 0)", (key, *now[:5]))
    bands = [(band, key) for band in parts(now.fingerprint)]
    db.executemany("INSERT OR IGNORE INTO bands VALUES (?, ?)", bands)


def _bands_among(lost: dict[int, CutoutInfo], now: CutoutInfo, known: bytes) -> list[int]:
    """Return the objects that 0.1.0 made of one's files, or of its bands beyond the ``known`` ones."""
    files = set(now.version.split())
    if of_its_files := [key for key, seen in lost.items() if files & set(seen.version.split())]:
        return of_its_files
    found, wanting = [], set(parts(now.fingerprint)) - set(parts(known))
    for key, seen in sorted(lost.items()):  # a second object with one band is a copy that has gone
        if wanting.intersection(parts(seen.fingerprint)):
            wanting.difference_update(parts(seen.fingerprint))
            found.append(key)
    return found


def _unite(
    db: sqlite3.Connection,
    now: CutoutInfo,
    own: int | None,
    bands: dict[int, CutoutInfo],
    cutouts: Cutouts,
) -> int:
    """Give an object the highest mark of its ``own`` record and those of its bands; return the key.

    The other records stay, so that the export still has them.
    """
    best = max([*bands] if own is None else [own, *bands], key=partial(_last_mark, db))
    if best != own:
        db.execute("UPDATE objects SET displaced = 1 WHERE key = ?", (own,))
        _store(db, best, now)
    gone = {seen.id for seen in bands.values() if seen.id not in cutouts}
    for table, column, which in (
        ("pages", "ids", "1"),
        ("meta", "value", "key LIKE 'list pass %'"),
    ):
        for rowid, text in db.execute(
            f"SELECT rowid, {column} FROM {table} WHERE {which}"
        ).fetchall():
            if not gone.isdisjoint(ids := json.loads(text)):
                ids = list(dict.fromkeys(now.id if name in gone else name for name in ids))
                db.execute(
                    f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (json.dumps(ids), rowid)
                )
    return best


def _last_mark(db: sqlite3.Connection, key: int) -> int:
    """Return the grade of an object's last pass; -1 if it was passed, and -2 if it was not seen."""
    events = db.execute(
        "SELECT pass, value FROM events WHERE object = ? AND showing = 'ordinary' "
        "AND field = 'grade' AND pass NOT LIKE 'burnout trial%' ORDER BY rowid",
        (key,),
    )
    given = [
        -1 if value == "passed" else value for value in dict(events).values() if value is not None
    ]
    return int(given[-1]) if given else -2


def _was_misread(seen: CutoutInfo, cutouts: Cutouts) -> bool:
    """Tell whether what 0.1.0 saw under an ID is the object that is there now."""
    with suppress(UnreadableError):
        if isinstance(cutouts, TileCutouts):
            return _was_cut_here(seen, cutouts)
        return any(_among(plane, seen) for plane in _all_planes(seen.id, cutouts))
    return False


def _among(plane: Pixels, seen: CutoutInfo) -> bool:
    return share_a_band(fingerprint([plane]), seen.fingerprint)


def _all_planes(object_id: str, cutouts: Cutouts) -> Iterator[Pixels]:
    if isinstance(cutouts, StackCutouts):
        stack, index = cutouts.row_of(object_id)
        for file, array in stack:
            if kind_of(file.path) == "fits":
                yield from naming_file(file.path, partial(_extensions, file.path, index))
            yield from _other_arrays(file.path, array, index)
    elif isinstance(cutouts, FolderCutouts):
        for path, _, _ in cutouts.files_of(object_id):
            if kind_of(path) == "fits":
                yield from naming_file(path, partial(_extensions, path, None))
                yield from _previews(path, object_id) if path.lower().endswith(".bz2") else ()
            elif FORMATS[kind_of(path)].open_array:
                yield from _other_arrays(path, open_array(path), None)


def _extensions(path: str, index: int | None) -> list[Pixels]:
    planes: list[Pixels] = []
    with FitsFile(path) as file:
        for image in file.extensions:
            with suppress(UnreadableError):
                if index is None:
                    check_size(image.shape)
                    planes += list(image[()].reshape(-1, *image.shape[-2:]))
                elif len(image.shape) > 2 and index < image.shape[0]:
                    planes += list(image[slice(index, index + 1),].reshape(-1, *image.shape[-2:]))
    return planes


def _previews(path: str, object_id: str) -> Iterator[Pixels]:
    """Yield the pictures beside a file in bzip2, which were all that 0.1.0 saw."""
    for suffix in FORMATS["picture"].suffixes:
        with suppress(UnreadableError):
            picture = ImageFile(os.path.join(os.path.dirname(path), f"{object_id}.{suffix}"))
            yield from (plane.pixels for plane in read_planes(picture))


def _other_arrays(path: str, array: ArrayFile, index: int | None) -> Iterator[Pixels]:
    for other in array.others:
        with suppress(UnreadableError):
            yield from (plane.pixels for plane in naming_file(path, partial(other.planes, index)))


def _was_cut_here(seen: CutoutInfo, tiles: TileCutouts) -> bool:
    """Tell whether a row was cut from its tile or a map of it, with the object well in view."""
    place, files = tiles.position_deg(seen.id), tiles.files_of(seen.id)
    same_row = seen.version.rpartition("@")[2] == tiles.version(seen.id).rpartition("@")[2]
    if not (place and files and same_row):
        return False
    if files[0].survey and files[0].survey.name == BRICK:  # whose models may be deleted by now
        return True
    for file in files:
        for layer in _layers_beside(file.path):
            if layer.wcs and (right := layer.image.wcs):
                x, y = layer.wcs.to_pixel(*place)
                if math.dist((x, y), right.to_pixel(*place)) < tiles.size_pix / 4:
                    cut = naming_file(layer.file.path, partial(layer.cut, x, y, tiles.size_pix))
                    if any(
                        _among(p, seen) for p in (cut[0].pixels, cut[0].stored) if p is not None
                    ):
                        return True
    return False


@lru_cache(maxsize=16)
def _layers_beside(path: str) -> list[Layer]:
    """Return every image of a file and of its maps, each with the WCS that 0.1.0 gave it."""
    folder, own = os.path.split(path)
    subject, layers = subject_of(split_suffix(own)[0]), []
    for name in os.listdir(folder):
        stem, kind = split_suffix(name)
        if kind == "fits" and subject_of(stem) == subject:
            with suppress(UnreadableError):
                file = naming_file(name, partial(FitsFile, os.path.join(folder, name)))
                for image in file.extensions:
                    headers = (Header(h.cards(_WCS_CARDS)) for h in (image.header, image.primary))
                    wcs = next(filter(None, map(read_wcs, headers)), None)
                    for plane in np.ndindex(image.shape[:-2]):
                        layers.append(Layer(file, image, plane, None, wcs, None))
    return layers
