"""Who is who: the objects that have been judged, and the IDs that they go by now."""

import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lensfind_core.batches import Progress, Work, gather
from lensfind_core.cutouts.collection import Cutouts, Sighting
from lensfind_core.cutouts.fingerprints import parts, same_object


class Record(NamedTuple):
    """An object as it was last seen."""

    key: int
    id: str
    stamp: str
    fingerprint: bytes
    ra_deg: float | None
    dec_deg: float | None
    displaced: bool  # its ID now holds other pixels


class Registry:
    """Events name an object by a key, which follows its pixels through any change of name."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.records: dict[int, Record] = {
            row[0]: Record._make(row) for row in db.execute("SELECT * FROM objects")
        }
        self.keys = {r.id: key for key, r in self.records.items() if not r.displaced}
        self.problems: dict[str, str] = dict(db.execute("SELECT * FROM problems"))

    def record_of(self, object_id: str) -> Record:
        """Return the record of an object that has been judged."""
        return self.records[self.keys[object_id]]

    def enrol(self, sighting: Sighting) -> int:
        """Return the key of an object that `reconcile` has seen, making one if it is new."""
        if sighting.id not in self.keys:
            self._store(len(self.records), sighting)
        return self.keys[sighting.id]

    def reconcile(self, sightings: Sequence[Sighting], cutouts: Cutouts) -> dict[str, str | None]:
        """Bring the records into line with what was seen.

        Return the IDs that lost their record, each with the ID that has it now, if any.
        """
        moved: dict[str, str | None] = {}
        for sighting in sightings:
            self._note_problem(sighting, cutouts)
            key = self.keys.get(sighting.id)
            if sighting.problem or key is None:  # an unreadable file takes no grade away
                continue
            record = self.records[key]
            if not same_object(record.fingerprint, sighting.fingerprint):
                self._displace(record)
                moved[record.id] = None
            elif (record.stamp, record.fingerprint) != (sighting.stamp, sighting.fingerprint):
                self._store(key, sighting)
        for sighting in sightings:
            if not sighting.problem and sighting.id not in self.keys:
                lost = (
                    r for r in self._alike(sighting.fingerprint) if not self._in_place(r, cutouts)
                )
                if found := next(lost, None):
                    self._displace(found)
                    self._store(found.key, sighting)
                    moved[found.id] = sighting.id
        return moved

    def survey(self, cutouts: Cutouts, also: Iterable[str]) -> Work[list[Sighting]]:
        """Return the sightings that `reconcile` needs, reading only what may have changed.

        ``also`` gives further IDs to look at.
        """
        yield Progress("Checking the files")
        expected = ((name, self.records[key].stamp) for name, key in self.keys.items())
        doubtful = {
            name for name, stamp in expected if name in cutouts and cutouts.stamp(name) != stamp
        }
        doubtful.update(also)
        doubtful.update(name for name in self.problems if name in cutouts)
        sightings = yield from _sight(cutouts, sorted(doubtful))
        lost = [r for r in self.records.values() if r.displaced or r.id not in cutouts]
        for sighting in sightings:
            if not sighting.problem and (key := self.keys.get(sighting.id)) is not None:
                known = self.records[key]
                lost += [] if same_object(known.fingerprint, sighting.fingerprint) else [known]
        if wanted := {part for record in lost for part in parts(record.fingerprint)}:
            unknown = [
                name for name in cutouts.ids if name not in self.keys and name not in doubtful
            ]
            others = yield from _sight(cutouts, unknown)
            sightings += [s for s in others if not wanted.isdisjoint(parts(s.fingerprint))]
        return sightings

    def concerns(self, sighting: Sighting) -> bool:
        """Tell whether `reconcile` might learn anything from a readable object."""
        known = sighting.id in self.keys or sighting.id in self.problems
        return known or bool(self._alike(sighting.fingerprint))

    def describes(self, cutouts: Cutouts) -> bool:
        """Tell whether ``cutouts``, at a new path, are the data that the records were made on."""
        shared = [name for name in self.keys if name in cutouts]
        names = shared[:: 1 + len(shared) // 20] or cutouts.ids[:200]
        return not self.records or any(self._alike(cutouts.sight(n).fingerprint) for n in names)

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
        if cutouts.stamp(record.id) == record.stamp:
            return True
        now = cutouts.sight(record.id)
        return bool(now.problem) or same_object(now.fingerprint, record.fingerprint)

    def _store(self, key: int, sighting: Sighting) -> None:
        self._write(Record(key, *sighting[:5], False))
        self.keys[sighting.id] = key
        bands: Iterable[tuple[bytes, int]] = ((part, key) for part in parts(sighting.fingerprint))
        self._db.executemany("INSERT OR IGNORE INTO bands VALUES (?, ?)", bands)

    def _displace(self, record: Record) -> None:
        if not record.displaced:
            del self.keys[record.id]
            self._write(record._replace(displaced=True))

    def _write(self, record: Record) -> None:
        self._db.execute("REPLACE INTO objects VALUES (?, ?, ?, ?, ?, ?, ?)", record)
        self.records[record.key] = record

    def _note_problem(self, sighting: Sighting, cutouts: Cutouts) -> None:
        if sighting.problem == self.problems.get(sighting.id, "") or sighting.id not in cutouts:
            return
        if sighting.problem:
            self.problems[sighting.id] = sighting.problem
            self._db.execute("REPLACE INTO problems VALUES (?, ?)", (sighting.id, sighting.problem))
        else:
            del self.problems[sighting.id]
            self._db.execute("DELETE FROM problems WHERE id = ?", (sighting.id,))


def _sight(cutouts: Cutouts, ids: Sequence[str]) -> Work[list[Sighting]]:
    if not ids:
        return []
    return (yield from gather("Checking the files", cutouts.sight, ids))
