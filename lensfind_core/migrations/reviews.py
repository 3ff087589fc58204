"""Bringing a review up to date, as far as that needs no data; `misread` does the rest."""

import io
import json
import re
import sqlite3
import zlib
from collections import defaultdict
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

import numpy as np

from lensfind_core.runtime.arrays import AnyArray

UNDATED = 1.0  # in place of the time of a deal of format 1
MISREAD = "may be misread"  # a stored flag: an earlier release was the last to see its objects
ON_A_TILE = re.compile(r"@([^,@]+),([^,@]+),\d+$")  # the end of a version: where it was cut
STATEMENT = np.dtype([("object", "<i4"), ("time_us", "<i8"), ("replaced", "?"), ("value", "<f8")])
RADII = ("measured_radius_arcsec", "measured_radius_pix")
Stored = dict[str, Any]


def upgrade_review(db: sqlite3.Connection, version: int) -> None:
    """Bring a review of an earlier ``version`` to format 3, within the caller's transaction."""
    stored = {key: json.loads(text) for key, text in db.execute("SELECT key, value FROM meta")}
    # Format 2 read what format 1 had left in a file and only raised its number, so both come here.
    if version <= 2:
        _from_format_1(db, stored)
        _from_format_2(db, stored)
    rows = [(key, json.dumps(value)) for key, value in stored.items()]
    db.executemany("REPLACE INTO meta VALUES (?, ?)", rows)


def _from_format_1(db: sqlite3.Connection, stored: Stored) -> None:
    if settings := stored.get("settings"):
        if isinstance(known := settings.get("known"), str):
            settings["known"] = [known] * bool(known)
        if "analyses" not in settings:
            settings |= _analyses(settings)
    if source := stored.get("source"):
        source.setdefault("detect", False)
    if "list pass " in stored:
        stored.setdefault("dealt", UNDATED)


def _analyses(settings: Stored) -> Stored:
    """Return the runs of scoring and screening, which had settings of their own in format 1."""
    summaries, screening = settings.get("models", {}), settings.get("screening", {})
    analyses = {}
    if stored_key := settings.get("scores_key"):
        key, model = stored_key.removesuffix(" learnt"), settings.get("model", "")
        shipped = PurePosixPath(model.replace("\\", "/")).parent.name == "lensfind_resources"
        analyses["scoring"] = {
            "key": key,
            "learnt": key != stored_key,
            "models": {"finder": model} if model and not shipped else {},
            "title": summaries.get(key, "finder").partition(",")[0],
            "summary": summaries.get(key, "finder"),
            "reading": _reading(key, 1),
            "version": settings.get("model_stamp", ""),
        }
    if key := screening.get("key"):
        analyses["screening"] = {
            "key": key,
            "models": {
                role: screening[role] for role in ("filter", "classifier") if screening[role]
            },
            "limits": {name: screening[name] for name in ("min_p_real", "max_stellarity")},
            "reading": _reading(key, 3),
        }
    finders = {
        key: summary.partition(",")[0] + " and your grades" * summary.endswith("your grades")
        for key, summary in summaries.items()
    }
    return {"analyses": analyses, "finders": finders}


def _reading(key: str, skipped_words: int) -> str:
    """Return the bands and the pixel scale, with which a key ends."""
    words = [*key.split(" ")[skipped_words:], "", ""]
    return " ".join(words[:2])


def _from_format_2(db: sqlite3.Connection, stored: Stored) -> None:
    stored[MISREAD] = True
    for source in filter(None, (stored.get("source"), stored.get("deal", {}).get("source"))):
        source["tables"] = [*filter(None, [source.pop("table", None)])]
    source = stored.get("source", {})
    scale_arcsec = source.get("pixel_scale_arcsec")
    for rowid, field, value in db.execute(
        "SELECT rowid, field, value FROM events WHERE field IN (?, ?)", RADII
    ).fetchall():
        note = _radius_note(field, value, scale_arcsec)
        db.execute("UPDATE events SET field = 'radius', value = ? WHERE rowid = ?", (note, rowid))

    cut = [
        (name, float(place[1]), float(place[2]), ra is not None)
        for name, stamp, ra in db.execute(
            "SELECT id, stamp, ra FROM objects ORDER BY displaced, key"
        )
        if (place := ON_A_TILE.search(stamp))
    ]
    stored["on tiles"] = any(on_sky for *_, on_sky in cut)
    db.execute("CREATE TABLE catalogue (objects BLOB NOT NULL)")
    if source.get("detect") and cut:
        db.execute("INSERT INTO catalogue VALUES (?)", (_catalogue(cut, stored["on tiles"]),))

    if stored.get("merges"):
        db.execute("ALTER TABLE ballots RENAME TO ballots_of_format_2")
    db.execute("CREATE TABLE ballots (about TEXT NOT NULL, grades BLOB NOT NULL)")
    for ballots in _last_ballots(db).values() if stored.get("merges") else ():
        _keep_votes_that_counted(ballots)
        rows = [_ballot(one, len(ballots) == 1, scale_arcsec) for one in ballots]
        db.executemany("INSERT INTO ballots VALUES (?, ?)", rows)


def _radius_note(field: str, value: float | None, scale_arcsec: float | None) -> str | None:
    if not value:
        return None
    if field == "measured_radius_pix":
        return json.dumps([None, value])
    return json.dumps([value, value / scale_arcsec if scale_arcsec else None])


def _catalogue(cut: list[tuple[str, float, float, bool]], on_sky: bool) -> bytes:
    """Return the judged objects of a field, which the next search of it then joins."""
    from lensfind_core.tables.sky import twins

    ids, first, second, _ = map(np.array, zip(*cut, strict=True))
    kept = np.zeros(len(ids), bool)
    kept[np.unique(ids, return_index=True)[1]] = True
    if on_sky:  # a galaxy that came back as unseen may have been graded again, under another ID
        rows = np.flatnonzero(kept)
        kept[rows[twins(first[rows], second[rows]) > np.arange(len(rows))]] = False
        columns = {"ra": first, "dec": second}
    else:
        columns = {
            "ra": first * np.nan,
            "dec": first * np.nan,
            "X_IMAGE": first + 1,
            "Y_IMAGE": second + 1,
        }
    arrays = (cells[kept] for cells in (np.char.encode(ids), *columns.values()))
    about = json.dumps({"columns": ["id", *columns], "searched": []})
    np.savez(archive := io.BytesIO(), *arrays, about=about, allow_pickle=False)
    return archive.getvalue()


def _last_ballots(db: sqlite3.Connection) -> dict[str, list[Stored]]:
    """Return each grader's last ballot from each origin, in the order of their deals."""
    last = {}
    for merge, grader, origin, about, packed in db.execute(
        "SELECT * FROM ballots_of_format_2 ORDER BY rowid"
    ):
        votes = zlib.decompress(packed)
        count = len(votes) // 16
        last[grader, origin] = json.loads(about) | {
            "merge": merge,
            "grader": grader,
            "origin": origin,
            "objects": np.frombuffer(votes, "<i4", count),
            "grades": np.frombuffer(votes, "<f8", count, 4 * count),
            "since": np.frombuffer(votes, "<i4", count, 12 * count),
            "reconsidered": [],
        }
    by_grader = defaultdict(list)
    for ballot in sorted(last.values(), key=lambda one: one["dealt"]):
        by_grader[ballot["grader"]].append(ballot)
    return by_grader


def _keep_votes_that_counted(ballots: list[Stored]) -> None:
    """Mark a grader's votes that others had overruled: in format 2, the one merged last counted."""
    counted: dict[int, tuple[int, float, Stored]] = {}
    for ballot in ballots if len(ballots) > 1 else ():
        for key, grade, since in zip(
            *(ballot[n].tolist() for n in ("objects", "grades", "since")), strict=True
        ):
            if grade >= 0 and since >= counted.get(key, (0,))[0]:
                counted[key] = since, grade, ballot
    for ballot in ballots:
        ballot["overruled"] = np.zeros(len(ballot["objects"]), bool)
        for at in np.flatnonzero(ballot["grades"] >= 0).tolist() if counted else ():
            key, grade = int(ballot["objects"][at]), float(ballot["grades"][at])
            if grade != counted[key][1]:
                ballot["overruled"][at] = True
                counted[key][2]["reconsidered"].append([key, grade])


def _ballot(old: Stored, alone: bool, scale_arcsec: float | None) -> tuple[str, bytes]:
    """Return a row of format 3. The grader keeps the name that the team had given."""
    grades: AnyArray = old["grades"]
    stated = ~np.isnan(grades) & ~old["overruled"]  # -1 had withdrawn a grade
    rows = np.zeros(np.count_nonzero(stated), STATEMENT)
    rows["object"], rows["value"] = (
        old["objects"][stated],
        np.where(grades < 0, np.nan, grades)[stated],
    )
    notes = defaultdict(list)
    for field, said in old["notes"].items():
        for key, note in said:
            if field == "tags":
                note = json.dumps([*filter(None, map(str.strip, note.split(",")))])
            elif field in RADII:
                note = _radius_note(field, note, scale_arcsec)
            notes["radius" if field in RADII else field].append([key, 0, False, note])
    named_by = "name"
    if alone and old["of_review"] and not old["dealt"]:
        named_by = "login"
    elif alone and PureWindowsPath(old["origin"]).stem == old["grader"]:
        named_by = "file"
    about = {
        "kind": "summary" if old["of_review"] else "table",
        "origin": old["origin"],
        "file": f"the review of {old['grader']}" if old["of_review"] else old["origin"],
        "named_by": named_by,
        "statements": notes,
        "hand": old["objects"].tolist() if old["dealt"] else [],
        **{name: old[name] for name in ("grader", "time", "dealt", "reconsidered", "painted")},
    }
    return json.dumps(about), zlib.compress(rows.tobytes(), 1)
