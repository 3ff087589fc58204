"""Merging into a team's review: its data, objects, deals and ballots."""

import uuid
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lensfind_core.cutouts.collection import CutoutInfo, Cutouts
from lensfind_core.cutouts.fields.catalogue import FieldCatalogue
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.exhibits import Tally
from lensfind_core.identity.ids import match_rows
from lensfind_core.identity.objects import sample_agrees
from lensfind_core.identity.roster import Roster
from lensfind_core.migrations.misread import recognise_misread
from lensfind_core.review.ballots import store_ballots, stored_ballots
from lensfind_core.review.counting import Count
from lensfind_core.review.file import (
    SCHEMA,
    SUFFIX,
    ReviewFile,
    beside,
    is_review,
    is_team,
    stored_value,
)
from lensfind_core.review.inputs import ReviewContents, ReviewReader, objects_in
from lensfind_core.review.opening import stored_source
from lensfind_core.review.poll import Poll
from lensfind_core.review.registry import Registry
from lensfind_core.review.team import TeamVotes
from lensfind_core.runtime.arrays import Indices
from lensfind_core.runtime.batches import Progress, Work, notes
from lensfind_core.runtime.files import remove_files
from lensfind_core.runtime.pools import local_pool
from lensfind_core.sources.source import Source
from lensfind_core.tables.reading import TableLike
from lensfind_core.tables.table import Table, text_column
from lensfind_core.teams.deals import Deal
from lensfind_core.teams.finals import adopt_finals
from lensfind_core.teams.inheriting import inherit
from lensfind_core.teams.merging import merged_table
from lensfind_core.teams.progress import behind, changed_votes
from lensfind_core.teams.submissions import Submission, read_submissions
from lensfind_core.teams.union import NO_GRADES, Union
from lensfind_core.teams.votes import VoteOptions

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
    new, reader = not out.exists(), ReviewReader()
    others = [one for one in inputs if new or not (is_review(one) and out.samefile(one))]
    submissions = yield from read_submissions(others, reader, options)
    try:
        with closing(ReviewFile(out)) as file, file.writing():
            if thresholds:
                file.set("thresholds", thresholds)
            return (yield from _Merge(file, submissions, data).run(reader))
    except BaseException:
        if new:
            remove_files([out, *(beside(out, ending) for ending in (".lock", ".scores"))])
        raise


class _Merge:
    """An object's place in the roster is its key in the team's review."""

    source: Source
    cutouts: Cutouts | None  # if they are at hand

    def __init__(self, file: ReviewFile, inputs: list[Submission], data: Path | None) -> None:
        self.file, self.inputs, self.data, self.roster = file, inputs, data, Roster()
        reviews = [one for one in inputs if isinstance(one, ReviewContents)]
        stored = {deal["time"]: deal for one in reviews if (deal := one.stored.get("deal"))}
        self.deals = [Deal(**deal) for deal in stored.values()]
        dealers = [Path(deal.dealer_beside(data)) for deal in self.deals if deal.review]
        # The reviews that may pass on their data, scores and display, the likeliest first.
        self.forebears = [
            *(
                ReviewContents.at(path)
                for path in dict.fromkeys([data, *dealers])
                if path and SCHEMA.describes(path) and not path.samefile(file.path)
            ),
            *reviews,
        ]

    def run(self, reader: ReviewReader) -> Work[Joined]:
        yield from self._find_data(reader)
        if self.cutouts is not None:
            recognise_misread(self.file.db, self.cutouts)
        file, registry, held = self.file, Registry(self.file.db), stored_ballots(self.file.db)
        if before := len(registry.records):
            if self.cutouts is not None:
                self._check_data(registry)
                registry.reconcile((yield from registry.changes_in(self.cutouts, ())), self.cutouts)
            self.roster.add_review(objects_in(file)[0], str(file.path), repr(self.source))
        yield Progress("Merging")
        for at, one in enumerate(self.inputs):
            self.inputs[at] = yield from self._on_our_data(one)
        union = Union(self.inputs, self.roster, held)
        store_ballots(file.db, union.added)
        deals = self._with_new_deals(union.places)
        if len(self.roster.objects) > before:
            registry.enrol_all((yield from self._infos(union.places, before)))
            self._check_data(registry)
        stored = {
            "merges": file.get("merges", 0) + 1,
            "merged objects": len(registry.records),
            "deals": deals,
            "source": self.source.record,
            "on tiles": self.roster.objects.on_tiles
            if self.cutouts is None
            else self.cutouts.on_tiles,
            "uid": file.get("uid") or uuid.uuid4().hex,
        }
        for key, value in stored.items():
            file.set(key, value)
        inherit(file, self.source, self.cutouts, self.forebears, self.deals)
        adopt_finals(file, [*held, *union.added], self.roster)
        self._keep_catalogue()
        team = TeamVotes(file, union.count)
        if not (held or team.poll().counts.any()):
            raise LensfindError(NO_GRADES)
        yield from notes(union.notes)
        yield from notes(changed_votes(Count(held), team.poll()) if union.added else ())
        table = merged_table(team.poll(), self.roster.objects, self.source.pixel_scale_arcsec)
        table = replace(table, columns={**table.columns, "lacking": team.lacking})
        return Joined(team.poll(), table, behind(team))

    def _find_data(self, reader: ReviewReader) -> Work[None]:
        """Take the first data that is at hand, or else that which the first review names."""
        own = [stored_source(self.file)] if self.file.get("source") else []
        whole = [one.source for one in self.forebears if one.source and "dealt" not in one.stored]
        # A dealt file's catalogue has only its own hand, so its field must be searched again.
        dealt = [replace(one.source, kept=None) for one in self.forebears if one.source]
        sources = [*own, *whole, *(Source.from_record(deal.source) for deal in self.deals), *dealt]
        if self.data and is_review(self.data):
            named = ReviewContents.at(Path(self.data)).source
            stored, given = named, Source.of(named.path) if named else None
        else:
            stored = next((one for one in sources if one.tables), next(iter(sources), None))
            given = Source.of(self.data) if self.data else None
        if given:
            self.source = stored.updated_by(given) if stored else given
            if own and own[0].kept:
                self.source = replace(self.source, kept=own[0].kept)
            yield from self.source.prepare()
            self.cutouts = self.source.open()
        elif sources:
            at_hand = next(
                ((one, found) for one in sources if (found := reader.data_of(one))), None
            )
            stored, (self.source, self.cutouts) = at_hand or (sources[0], (sources[0], None))
        else:
            raise LensfindError(
                f"{self.file.path} needs the cutouts, which no table names; give them with `data`."
            )
        if stored and len(self.source.tables) < len(stored.tables):
            yield Progress(
                note=f"The attached table is not at {' or '.join(stored.tables)}; open the team's review with "
                "`table` to attach it again.",
                caution=True,
            )

    def _on_our_data(self, one: Submission) -> Work[Submission]:
        """Return an input; a review of a copy with other names or another order, under our IDs."""
        cutouts = self.cutouts
        if cutouts is None or not isinstance(one, ReviewContents) or one.data == repr(self.source):
            return one
        listed = (cutouts.locate(one.objects.ids.tolist()) >= 0).all()
        if listed and sample_agrees(one.objects, cutouts).all():
            return one
        return (yield from ReviewReader(cutouts).read(Path(one.name)))

    def _check_data(self, registry: Registry) -> None:
        cutouts = self.cutouts
        if cutouts is not None and not registry.describes(cutouts, by_position=self.source.detects):
            raise LensfindError(
                f"{self.source.path} has other pixels than were graded; give the right `data`."
            )

    def _keep_catalogue(self) -> None:
        """Store the field's objects, with those that only a grader's own tiles or bands showed."""
        if not (self.source.detect if self.cutouts is None else self.source.detects):
            return
        objects = self.roster.objects
        ra, dec = objects.positions_deg.T
        judged = Table({"id": objects.ids, "ra": ra, "dec": dec})
        if self.cutouts is None:
            catalogue = self.source.kept or FieldCatalogue(judged.take(slice(0)))
        else:
            catalogue = self.source.found
            judged = judged.take(self.cutouts.locate(objects.ids.tolist()) < 0)
        if len(judged := judged.take(np.isfinite(judged.columns["ra"]))):
            catalogue = catalogue.extended(judged)
        self.file.keep_catalogue(catalogue)

    def _with_new_deals(self, places: dict[int, Indices]) -> list[dict[str, Any]]:
        """Return the deals that the review keeps. Objects that nobody has sent back join it."""
        kept = {deal["time"]: deal for deal in self.file.get("deals", [])}
        for at, one in enumerate(self.inputs):
            for deal in one.stored.get("deals", []) if isinstance(one, ReviewContents) else ():
                kept.setdefault(
                    deal["time"], deal | {"objects": places[at][deal["objects"]].tolist()}
                )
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
        return [kept[time] for time in sorted(kept)]

    def _infos(self, places_of: dict[int, Indices], before: int) -> Work[list[CutoutInfo]]:
        """Return what is known of each new object: from a review that has it, or else its pixels."""
        ids = self.roster.objects.ids
        versions, fingerprints = np.full(len(ids), "", object), np.full(len(ids), b"", object)
        wanting = np.arange(len(ids)) >= before
        reviews = [
            (r, places_of[at]) for at, r in enumerate(self.inputs) if isinstance(r, ReviewContents)
        ]
        # Those of the team's own data come first: their versions spare it the reading of files.
        for review, places in sorted(reviews, key=lambda one: one[0].data != repr(self.source)):
            rows = np.flatnonzero(wanting[places])
            same_id = review.objects.ids[rows] == ids[places[rows]]
            versions[places[rows]] = np.where(same_id, review.versions[rows], "")
            fingerprints[places[rows]] = review.objects.fingerprints[rows]
            wanting[places[rows]] = False
        positions = self.roster.objects.positions_deg
        if self.cutouts is not None and self.source.has_table:
            with suppress(LensfindError):  # a table with senseless positions takes no grade away
                listed = np.vstack(
                    [self.source.attached(self.cutouts).positions_deg(), [np.nan] * 2]
                )
                lacking = np.isnan(positions[:, 0])
                positions[lacking] = listed[self.cutouts.locate(ids[lacking].tolist())]
        ra, dec = np.where(np.isnan(positions), None, positions).T  # type: ignore[call-overload]
        infos = list(map(CutoutInfo, ids, versions, fingerprints, ra, dec))
        if wanting.any():
            for key, info in (yield from self._read(np.flatnonzero(wanting).tolist())).items():
                if info.ra_deg is None:
                    info = info._replace(ra_deg=ra[key], dec_deg=dec[key])
                infos[key], ids[key], positions[key] = info, info.id, (info.ra_deg, info.dec_deg)
        return infos[before:]

    def _read(self, keys: list[int]) -> Work[dict[int, CutoutInfo]]:
        """Return what the data holds under the IDs of objects that only tables speak of."""
        ids, cutouts = self.roster.ids, self.cutouts
        if cutouts is None:
            raise LensfindError(
                f"The cutouts are not at {self.source.path}, and a table has {ids[keys[0]]!r}, "
                "which no review does; give them with `data`."
            )
        names = ", ".join(one.name for one in self.inputs if isinstance(one, Table))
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
