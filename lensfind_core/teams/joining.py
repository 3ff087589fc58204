"""Merging into a team's review: its data, objects and votes."""

import json
import uuid
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lensfind_core.cutouts.collection import CutoutInfo, Cutouts
from lensfind_core.cutouts.fingerprints import same_object
from lensfind_core.cutouts.roster import Roster
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.exhibits import Tally
from lensfind_core.review import ballots
from lensfind_core.review.columns import exported_id
from lensfind_core.review.file import (
    SCHEMA,
    SUFFIX,
    ReviewFile,
    beside,
    is_review,
    is_team,
    stored_value,
)
from lensfind_core.review.inputs import ReviewReader, records_of
from lensfind_core.review.opening import source_from, stored_source
from lensfind_core.review.poll import Poll
from lensfind_core.review.registry import Registry
from lensfind_core.review.team import TeamVotes
from lensfind_core.runtime.batches import Progress, Work, notes
from lensfind_core.runtime.files import remove_files
from lensfind_core.runtime.pools import local_pool
from lensfind_core.sources.source import Source
from lensfind_core.tables.matching import match_rows
from lensfind_core.tables.reading import TableLike
from lensfind_core.tables.table import Table, text_column
from lensfind_core.teams.deals import Deal
from lensfind_core.teams.inheriting import inherit
from lensfind_core.teams.merging import NO_GRADES, merged_table
from lensfind_core.teams.pooling import VotePool, holds_review, read_inputs, refuse_idle
from lensfind_core.teams.progress import behind
from lensfind_core.teams.revising import revised
from lensfind_core.teams.votes import VoteOptions

SAMPLED = 20  # objects of a review, whose pixels tell whether its data is in our order
BATCH = 500  # objects that are read at a time


class Joined(NamedTuple):
    """A team's review after a merge."""

    poll: Poll
    table: Table  # by key
    behind: Tally


def may_join(out: Path) -> bool:
    """Tell whether an output is a team's review, a new one, or what a killed first merge left."""
    if SCHEMA.describes(out):
        return is_team(out) or stored_value(out, "source") is None
    return out.suffix.lower() == SUFFIX and not out.exists()


def join(
    inputs: Sequence[TableLike],
    out: Path,
    options: VoteOptions,
    *,
    data: Path | None = None,
    thresholds: Sequence[float] | None = None,
) -> Work[Joined]:
    """Make a team's review, or add to one. It gets all of the merge or none."""
    new, reader = not out.exists(), ReviewReader(whole=True)
    others = [one for one in inputs if new or not (is_review(one) and out.samefile(one))]
    tables = yield from read_inputs(others, reader, options)
    refuse_idle(options, tables)
    try:
        with closing(ReviewFile(out)) as file, file.writing():
            if thresholds:
                file.set("thresholds", thresholds)
            return (yield from _Merge(file, tables, reader, data).run())
    except BaseException:
        if new:
            remove_files([out, *(beside(out, ending) for ending in (".lock", ".scores"))])
        raise


class _Merge:
    """An object's place in the roster is its key in the team's review."""

    def __init__(
        self, file: ReviewFile, tables: list[Table], reader: ReviewReader, data: Path | None
    ) -> None:
        self.file, self.tables, self.roster = file, tables, Roster()
        texts = dict.fromkeys(table.meta["deal"] for table in tables if table.meta.get("deal"))
        self.deals = [Deal(**json.loads(text)) for text in texts]
        dealers = [Path(deal.review) for deal in self.deals if deal.review]
        # The reviews that may pass on their data, scores and display, the likeliest first.
        self.forebears = [
            path
            for path in [*([data] if data else []), *dealers, *(Path(t.name) for t in tables)]
            if SCHEMA.describes(path) and not path.samefile(file.path)
        ]
        self.source, self.cutouts = self._data(reader, data)

    def run(self) -> Work[Joined]:
        file, registry = self.file, Registry(self.file.db)
        merge, before = file.get("merges", 0) + 1, len(registry.records)
        if before:
            if self.cutouts is not None:
                self._check_data(registry)
                registry.reconcile((yield from registry.survey(self.cutouts, ())), self.cutouts)
            own = records_of(file, whole=True)
            self.roster.add_review(replace(own, meta={"data": repr(self.source)}))
        yield Progress("Merging")
        tables = []
        for table in self.tables:
            tables.append((yield from self._on_our_data(table)))
        pool = VotePool(tables, self.roster)
        file.db.execute(ballots.TABLE)
        changed, remarks = revised(ballots.stored_ballots(file.db), pool.graders, merge)
        if merge == 1 and not any(one.grades for one in pool.graders):
            raise LensfindError(NO_GRADES)
        yield from notes([*pool.notes, *remarks])
        ballots.append(file.db, merge, changed)
        deals = self._with_new_deals()
        if len(self.roster.ids) > before:
            registry.enrol_all((yield from self._infos(pool, before)))
            self._check_data(registry)
        stored = {
            "merges": merge,
            "merged objects": len(registry.records),
            "deals": deals,
            "source": self.source.record,
            "uid": file.get("uid") or uuid.uuid4().hex,
        }
        for key, value in stored.items():
            file.set(key, value)
        inherit(file, self.source, self.cutouts, self.forebears, self.deals)
        team = TeamVotes(file)
        ids = [exported_id(one.id, key, one.displaced) for key, one in registry.records.items()]
        table = merged_table(team.poll(), ids, self.roster.positions_deg(self.roster.ids))
        table = replace(table, columns={**table.columns, "lacking": team.lacking})
        return Joined(team.poll(), table, behind(team))

    def _data(self, reader: ReviewReader, data: Path | None) -> tuple[Source, Cutouts | None]:
        """Return the first data that is at hand, or else that which the first review names."""
        records = [self.file.get("source"), *(deal.source for deal in self.deals)]
        records += [json.loads(t.meta["source"]) for t in self.tables if t.meta.get("source")]
        sources = [source_from(record) for record in records if record]
        if data and is_review(data):
            with closing(ReviewFile(Path(data), copy=True)) as file:
                source = stored_source(file).updated_by(None)
            return source, source.open()
        if data:
            source = sources[0].updated_by(Source.of(data)) if sources else Source.of(data)
            return source, source.open()
        if not sources:
            raise LensfindError(
                f"{self.file.path} needs the cutouts, which no table names; give them with `data`."
            )
        return next(filter(None, map(reader.data_of, sources)), (sources[0], None))

    def _on_our_data(self, table: Table) -> Work[Table]:
        """Return an input; a review of a copy with other names or another order, under our IDs."""
        cutouts, ours = self.cutouts, repr(self.source)
        if cutouts is None or not holds_review(table) or table.meta.get("data") == ours:
            return table
        ids, fingerprints = table.columns["id"], table.columns["fingerprint"]
        sample = range(0, len(ids), 1 + len(ids) // SAMPLED)
        if (cutouts.locate(ids.tolist()) >= 0).all() and all(
            same_object(cutouts.info(ids[at]).fingerprint, fingerprints[at]) for at in sample
        ):
            return table
        return (yield from ReviewReader(cutouts, whole=True).read(Path(table.name)))

    def _check_data(self, registry: Registry) -> None:
        if self.cutouts is not None and not registry.describes(self.cutouts):
            raise LensfindError(
                f"{self.source.path} has other pixels than were graded; give the right `data`."
            )

    def _with_new_deals(self) -> list[dict[str, object]]:
        """Return the deals that the review keeps. Objects that nobody has sent back join it."""
        kept = {deal["time"]: deal for deal in TeamVotes(self.file).deals}
        for deal in self.deals:
            known = set(self.roster.ids)
            absent = [n for n in deal.ids if n not in known and n in (self.cutouts or ())]
            if absent and self.roster.agrees:
                self.roster.add_table(Table({"id": text_column(absent)}))
            dealt = set(deal.ids)
            kept[deal.time] = {
                "time": deal.time,
                "overlap": deal.overlap,
                "hands": deal.hands,
                "selection": deal.selection,
                "objects": [key for key, name in enumerate(self.roster.ids) if name in dealt],
            }
        return list(kept.values())

    def _infos(self, pool: VotePool, before: int) -> Work[list[CutoutInfo]]:
        """Return what is known of each new object: from a review that has it, or else its pixels."""
        ids = text_column(self.roster.ids)
        versions, fingerprints = np.full(len(ids), "", object), np.full(len(ids), b"", object)
        wanting = np.arange(len(ids)) >= before
        # Those of the team's own data come first: their versions spare it the reading of files.
        ours = repr(self.source)
        for table, places in sorted(pool.reviews, key=lambda one: one[0].meta.get("data") != ours):
            rows = np.flatnonzero(wanting[places])
            same_id = table.columns["id"][rows] == ids[places[rows]]
            versions[places[rows]] = np.where(same_id, table.columns["version"][rows], "")
            fingerprints[places[rows]] = table.columns["fingerprint"][rows]
            wanting[places[rows]] = False
        unknown = np.full(len(ids), np.nan)
        positions = self.roster.positions_deg(self.roster.ids) or {"ra": unknown, "dec": unknown}
        ra, dec = (np.where(np.isnan(axis), None, axis) for axis in positions.values())  # type: ignore[call-overload]
        infos = list(map(CutoutInfo, ids, versions, fingerprints, ra, dec))
        if wanting.any():
            for key, info in (yield from self._read(np.flatnonzero(wanting).tolist())).items():
                own = info.ra_deg is not None
                infos[key] = info if own else info._replace(ra_deg=ra[key], dec_deg=dec[key])
        return infos[before:]

    def _read(self, keys: list[int]) -> Work[dict[int, CutoutInfo]]:
        """Return what the data holds under the IDs of objects that only tables speak of."""
        ids, cutouts = self.roster.ids, self.cutouts
        if cutouts is None:
            raise LensfindError(
                f"The cutouts are not at {self.source.path}, and a table has {ids[keys[0]]!r}, "
                "which no review does; give them with `data`."
            )
        names = ", ".join(table.name for table in self.tables if not holds_review(table))
        rows = match_rows(cutouts.ids, Table({"id": text_column(ids)}, names))
        found = {key: cutouts.ids[at] for at, key in enumerate(rows.tolist()) if key >= 0}
        if strangers := [ids[key] for key in keys if key not in found]:
            yield Progress(
                note=f"{len(strangers):,} objects with votes are not in {self.source.path}; the "
                f"first is {strangers[0]!r}. They are exported, but cannot be shown.",
                caution=True,
            )
        keys = [key for key in keys if key in found]
        places, infos = cutouts.locate([found[key] for key in keys]), list[CutoutInfo]()
        with local_pool(len(keys))(_infos_of) as run:
            for some in run(
                cutouts.part(places[at : at + BATCH]) for at in range(0, len(keys), BATCH)
            ):
                infos += some
                yield Progress("Reading", len(infos), len(keys))
        return dict(zip(keys, infos, strict=True))


def _infos_of(cutouts: Cutouts) -> list[CutoutInfo]:
    return list(map(cutouts.info, cutouts.ids))
