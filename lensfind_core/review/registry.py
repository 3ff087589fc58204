"""Who is who: the objects that have been judged, and the IDs that they go by now."""

import sqlite3
from collections.abc import Iterable, MutableMapping, Sequence
from typing import NamedTuple

from lensfind_core.cutouts.collection import CutoutInfo, Cutouts
from lensfind_core.cutouts.fingerprints import SIZE, parts, same_object
from lensfind_core.cutouts.format1 import is_of_format_1, was_misread
from lensfind_core.review.compact import Keys, Rows
from lensfind_core.review.format1 import last_mark
from lensfind_core.runtime.batches import Progress, Work, gather


class Record(NamedTuple):
    """An object as it was last seen."""

    key: int
    id: str
    version: str
    fingerprint: bytes
    ra_deg: float | None
    dec_deg: float | None
    displaced: bool  # its ID now holds other pixels

    @property
    def info(self) -> CutoutInfo:
        """What was found under its ID."""
        return CutoutInfo(self.id, self.version, self.fingerprint, self.ra_deg, self.dec_deg)


class Registry:
    """Events name an object by a key, which follows its pixels through any change of name."""

    def __init__(self, db: sqlite3.Connection, cutouts: Cutouts | None = None) -> None:
        self._db = db
        self.records = Rows(db, "objects", Record._make)
        keys = dict(db.execute("SELECT id, key FROM objects WHERE NOT displaced ORDER BY key"))
        self.keys: MutableMapping[str, int] = keys if cutouts is None else Keys(keys, cutouts)
        self.problems: dict[str, str] = dict(db.execute("SELECT * FROM problems"))

    def record_of(self, object_id: str) -> Record:
        """Return the record of an object that has been judged."""
        return self.records[self.keys[object_id]]

    def enrol(self, info: CutoutInfo) -> int:
        """Return the key of an object that `reconcile` has seen, making one if it is new."""
        if info.id not in self.keys:
            self._store(len(self.records), info)
        return self.keys[info.id]

    def enrol_all(self, infos: Sequence[CutoutInfo]) -> None:
        """Give keys, in their order, to many objects that have none."""
        new = [
            Record(key, info.id, info.version, info.fingerprint, info.ra_deg, info.dec_deg, False)
            for key, info in enumerate(infos, len(self.records))
        ]
        self._db.executemany("INSERT INTO objects VALUES (?, ?, ?, ?, ?, ?, ?)", new)
        for start in range(0, max((len(info.fingerprint) for info in infos), default=0), SIZE):
            self._db.execute(
                "INSERT OR IGNORE INTO bands SELECT substr(fingerprint, ? + 1, ?), key FROM objects "
                "WHERE key >= ? AND length(fingerprint) > ? ORDER BY 1",
                (start, SIZE, len(self.records), start),
            )
        self.records.hold({record.key: record for record in new})
        self.keys.update((record.id, record.key) for record in new)

    def reconcile(self, infos: Sequence[CutoutInfo], cutouts: Cutouts) -> dict[str, str | None]:
        """Bring the records into line with what was seen.

        Return the IDs that lost their record, each with the ID that has it now, if any.
        """
        moved: dict[str, str | None] = {}
        reread: dict[str, bytes] = {}  # the fingerprints that 0.1.0 had for IDs
        for info in infos:
            self._note_problem(info, cutouts)
            key = self.keys.get(info.id)
            if info.problem or key is None:  # an unreadable file takes no grade away
                continue
            record = self.records[key]
            if is_of_format_1(record.info):
                reread[info.id] = record.fingerprint
            if not _is_still(record, info, cutouts):
                self._displace(record)
                moved[record.id] = None
            elif (record.version, record.fingerprint) != (info.version, info.fingerprint):
                self._store(key, info)
        for info in infos:
            if not info.problem and (info.id not in self.keys or info.id in reread):
                lost = [r for r in self._alike(info.fingerprint) if not self._in_place(r, cutouts)]
                if bands := _bands_among(lost, info, reread.get(info.id, b"")):
                    moved |= self._unite(bands, info)
                elif info.id not in self.keys and (found := next(iter(lost), None)):
                    self._displace(found)
                    self._store(found.key, info)
                    moved[found.id] = info.id
        return moved

    def survey(self, cutouts: Cutouts, also: Iterable[str]) -> Work[list[CutoutInfo]]:
        """Return what `reconcile` needs to hear of, reading only what may have changed.

        ``also`` gives further IDs to look at.
        """
        yield Progress("Checking the files")
        expected = ((name, self.records[key].version) for name, key in self.keys.items())
        doubtful = {
            name
            for name, version in expected
            if name in cutouts and cutouts.version(name) != version
        }
        doubtful.update(also)
        doubtful.update(name for name in self.problems if name in cutouts)
        infos = yield from _infos(cutouts, sorted(doubtful))
        lost = [r for r in self.records.values() if r.displaced or r.id not in cutouts]
        for info in infos:
            if not info.problem and (key := self.keys.get(info.id)) is not None:
                known = self.records[key]
                lost += [] if _is_still(known, info, cutouts) else [known]
        if wanted := {part for record in lost for part in parts(record.fingerprint)}:
            unknown = [
                name for name in cutouts.ids if name not in self.keys and name not in doubtful
            ]
            others = yield from _infos(cutouts, unknown)
            infos += [s for s in others if not wanted.isdisjoint(parts(s.fingerprint))]
        return infos

    def concerns(self, info: CutoutInfo) -> bool:
        """Tell whether `reconcile` might learn anything from a readable object."""
        known = info.id in self.keys or info.id in self.problems
        return known or bool(self._alike(info.fingerprint))

    def describes(self, cutouts: Cutouts) -> bool:
        """Tell whether ``cutouts``, at a new path, are the data that the records were made on."""
        shared = [cutouts.ids[at] for at in cutouts.places(self.keys).tolist()]
        names = shared[:: 1 + len(shared) // 20] or cutouts.ids[:200]
        return not self.records or any(
            self._alike(cutouts.info(name).fingerprint)
            or (name in self.keys and was_misread(self.record_of(name).info, cutouts))
            for name in names
        )

    def _unite(self, lost: list[Record], info: CutoutInfo) -> dict[str, str]:
        """Give an object the highest mark of those that 0.1.0 made of its bands.

        The other records stay as they are, so that the export still has them.
        """
        own = [self.record_of(info.id)] if info.id in self.keys else []
        best = max([*own, *lost], key=lambda record: last_mark(self._db, record.key))
        if best not in own:
            for record in (*own, best):
                self._displace(record)
            self._store(best.key, info)
        return {record.id: info.id for record in lost}

    def _alike(self, fingerprint: bytes) -> list[Record]:
        bands = parts(fingerprint)
        marks = ", ".join("?" * len(bands))
        rows = self._db.execute(
            f"SELECT DISTINCT object FROM bands WHERE fingerprint IN ({marks})", bands
        )
        return [self.records[key] for (key,) in rows]

    def _in_place(self, record: Record, cutouts: Cutouts) -> bool:
        if record.displaced or record.id not in cutouts:
            return False
        if cutouts.version(record.id) == record.version:
            return True
        now = cutouts.info(record.id)
        return bool(now.problem) or _is_still(record, now, cutouts)

    def _store(self, key: int, info: CutoutInfo) -> None:
        self._write(
            Record(key, info.id, info.version, info.fingerprint, info.ra_deg, info.dec_deg, False)
        )
        self.keys[info.id] = key
        bands: Iterable[tuple[bytes, int]] = ((part, key) for part in parts(info.fingerprint))
        self._db.executemany("INSERT OR IGNORE INTO bands VALUES (?, ?)", bands)

    def _displace(self, record: Record) -> None:
        if not record.displaced:
            del self.keys[record.id]
            self._write(record._replace(displaced=True))

    def _write(self, record: Record) -> None:
        self._db.execute("REPLACE INTO objects VALUES (?, ?, ?, ?, ?, ?, ?)", record)
        self.records[record.key] = record

    def _note_problem(self, info: CutoutInfo, cutouts: Cutouts) -> None:
        if info.problem == self.problems.get(info.id, "") or info.id not in cutouts:
            return
        if info.problem:
            self.problems[info.id] = info.problem
            self._db.execute("REPLACE INTO problems VALUES (?, ?)", (info.id, info.problem))
        else:
            del self.problems[info.id]
            self._db.execute("DELETE FROM problems WHERE id = ?", (info.id,))


def _bands_among(lost: list[Record], now: CutoutInfo, known: bytes) -> list[Record]:
    """Return those that 0.1.0 made of an object's files, or of bands beyond the ``known`` ones."""
    lost = [record for record in lost if is_of_format_1(record.info) and "@" not in record.version]
    files = set(now.version.split())
    if of_its_files := [record for record in lost if files & set(record.version.split())]:
        return of_its_files
    found, wanting = [], set(parts(now.fingerprint)) - set(parts(known))
    for record in sorted(lost):  # a second record of one band is of a copy that has gone
        if wanting.intersection(parts(record.fingerprint)):
            wanting.difference_update(parts(record.fingerprint))
            found.append(record)
    return found


def _is_still(record: Record, now: CutoutInfo, cutouts: Cutouts) -> bool:
    return same_object(record.fingerprint, now.fingerprint) or was_misread(record.info, cutouts)


def _infos(cutouts: Cutouts, ids: Sequence[str]) -> Work[list[CutoutInfo]]:
    if not ids:
        return []
    return (yield from gather("Checking the files", cutouts.info, ids))
