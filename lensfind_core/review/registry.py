"""Who is who: the objects that have been judged, and the IDs that they go by now."""

import sqlite3
from collections.abc import Iterable, MutableMapping, Sequence
from itertools import compress, islice
from typing import NamedTuple

from lensfind_core.cutouts.collection import CutoutInfo, Cutouts
from lensfind_core.cutouts.fingerprints import SIZE, parts
from lensfind_core.identity.objects import Objects, are_same, match, might_be
from lensfind_core.review.compact import Keys, Rows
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
    """Events name an object by a key, which follows it through any change of name."""

    def __init__(self, db: sqlite3.Connection, cutouts: Cutouts | None = None) -> None:
        self._db = db
        self.records = Rows(db, "objects", Record._make)
        keys = dict(db.execute("SELECT id, key FROM objects WHERE NOT displaced ORDER BY key"))
        self.keys: MutableMapping[str, int] = keys if cutouts is None else Keys(keys, cutouts)
        self.problems: dict[str, str] = dict(db.execute("SELECT * FROM problems"))
        self._lost: set[int] | None = None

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
        for info in infos:
            self._note_problem(info, cutouts)
        # An unreadable file takes no grade away.
        readable = {info.id: info for info in infos if not info.problem}
        moved: dict[str, str | None] = {}
        for record, info, same in self._compared(readable.values(), cutouts):
            if not same:
                self._displace(record)
                moved[record.id] = None
            elif (record.version, record.fingerprint) != (info.version, info.fingerprint):
                self._store(record.key, info)
        new = [info for info in readable.values() if info.id not in self.keys]
        keys = {record.key for info in new for record in self._alike(info.fingerprint)}
        keys |= self._lost_keys(cutouts) if new and cutouts.on_tiles else set()
        lost = [self.records[key] for key in sorted(keys)]
        lost = [record for record in lost if not self._in_place(record, cutouts)]
        for info, record in _pairs(lost, new, cutouts):
            self._displace(record)
            self._store(record.key, info)
            moved[record.id] = info.id
        return moved

    def changes_in(self, cutouts: Cutouts, also: Iterable[str]) -> Work[list[CutoutInfo]]:
        """Return what `reconcile` needs to hear of, reading only what may have changed.

        ``also`` gives further IDs to look at.
        """
        yield Progress("Checking the files")
        judged = self._db.execute("SELECT id, stamp FROM objects WHERE NOT displaced").fetchall()
        places = cutouts.locate([name for name, _ in judged])
        versions = cutouts.versions_at(places[places >= 0])
        there = compress(judged, places >= 0)
        doubtful = {name for (name, old), now in zip(there, versions, strict=True) if old != now}
        doubtful.update(also)
        doubtful.update(name for name in self.problems if name in cutouts)
        infos = yield from _infos(cutouts, sorted(doubtful))
        lost = [self.records[key] for key in sorted(self._lost_keys(cutouts))]
        readable = (info for info in infos if not info.problem)
        lost += [record for record, _, same in self._compared(readable, cutouts) if not same]
        if lost:
            names = might_be(_objects(lost, cutouts), cutouts)
            unknown = [name for name in names if name not in self.keys and name not in doubtful]
            others = [info for info in (yield from _infos(cutouts, unknown)) if not info.problem]
            infos += [info for info, _ in _pairs(lost, others, cutouts)]
        return infos

    def concerns(self, info: CutoutInfo, cutouts: Cutouts) -> bool:
        """Tell whether `reconcile` might learn anything from a readable object."""
        known = info.id in self.keys or info.id in self.problems
        return known or bool(
            self._alike(info.fingerprint) or (cutouts.on_tiles and self._lost_keys(cutouts))
        )

    def describes(self, cutouts: Cutouts, *, by_position: bool = False) -> bool:
        """Tell whether ``cutouts``, at a new path, are the data that the records were made on.

        Some of their pixels must be known; or, ``by_position``, some of their objects.
        """
        shared = [cutouts.ids[at] for at in cutouts.places(self.keys).tolist()]
        step = 1 + len(shared) // 20
        names = [name for start in range(step) for name in shared[start::step]] or cutouts.ids
        readable = (info for info in map(cutouts.info, names) if not info.problem)
        return not self.records or any(
            self._alike(info.fingerprint)
            or (by_position and any(same for *_, same in self._compared([info], cutouts)))
            for info in islice(readable, 20 if shared else 200)
        )

    def _compared(
        self, infos: Iterable[CutoutInfo], cutouts: Cutouts
    ) -> list[tuple[Record, CutoutInfo, bool]]:
        """Return the record under each ID that has one, what is there now, and whether they are one."""
        judged = [info for info in infos if info.id in self.keys]
        records = [self.record_of(info.id) for info in judged]
        same = are_same(_objects(records, cutouts), Objects.of(judged, on_tiles=cutouts.on_tiles))
        return list(zip(records, judged, same.tolist(), strict=True))

    def _lost_keys(self, cutouts: Cutouts) -> set[int]:
        """Return the records whose IDs are gone, or hold other objects."""
        if self._lost is None:
            rows = self._db.execute("SELECT key, id, displaced FROM objects").fetchall()
            places = cutouts.locate([name for _, name, _ in rows]).tolist()
            self._lost = {
                key
                for (key, _, displaced), at in zip(rows, places, strict=True)
                if displaced or at < 0
            }
        return self._lost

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
        return bool(now.problem) or self._compared([now], cutouts)[0][2]

    def _store(self, key: int, info: CutoutInfo) -> None:
        # A position that came from a table outlasts the table.
        placed = self.records.get(key, info) if info.ra_deg is None else info
        self._write(
            Record(
                key, info.id, info.version, info.fingerprint, placed.ra_deg, placed.dec_deg, False
            )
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
        if self._lost is not None:
            (self._lost.add if record.displaced else self._lost.discard)(record.key)

    def _note_problem(self, info: CutoutInfo, cutouts: Cutouts) -> None:
        if info.problem == self.problems.get(info.id, "") or info.id not in cutouts:
            return
        if info.problem:
            self.problems[info.id] = info.problem
            self._db.execute("REPLACE INTO problems VALUES (?, ?)", (info.id, info.problem))
        else:
            del self.problems[info.id]
            self._db.execute("DELETE FROM problems WHERE id = ?", (info.id,))


def _objects(records: Sequence[Record], cutouts: Cutouts) -> Objects:
    return Objects.of([record.info for record in records], on_tiles=cutouts.on_tiles)


def _pairs(
    lost: Sequence[Record], infos: Sequence[CutoutInfo], cutouts: Cutouts
) -> list[tuple[CutoutInfo, Record]]:
    """Return those of ``infos`` that are lost objects under other IDs, each with its record."""
    if not lost:
        return []
    rows = match(_objects(lost, cutouts), Objects.of(infos, on_tiles=cutouts.on_tiles))
    return [(info, lost[row]) for info, row in zip(infos, rows.tolist(), strict=True) if row >= 0]


def _infos(cutouts: Cutouts, ids: Sequence[str]) -> Work[list[CutoutInfo]]:
    if not ids:
        return []
    return (yield from gather("Checking the files", cutouts.info, ids))
