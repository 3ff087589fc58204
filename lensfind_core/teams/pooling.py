"""When two inputs are by one grader, and two rows are one vote."""

import hashlib
import json
import os
import unicodedata
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from lensfind_core.cutouts.roster import Roster
from lensfind_core.errors import LensfindError
from lensfind_core.review.ballots import Ballot, notes_in
from lensfind_core.review.file import ReviewFile, is_review
from lensfind_core.review.inputs import ReviewReader, grading_times
from lensfind_core.review.poll import NOTES, Notes, note_column
from lensfind_core.review.team import TeamVotes
from lensfind_core.runtime.arrays import Flags, Indices
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.tables.reading import TableLike, read_table
from lensfind_core.tables.spelling import unpadded, without_floats
from lensfind_core.tables.table import Table, distinct, joined, text_column
from lensfind_core.teams.merging import Team
from lensfind_core.teams.votes import VoteOptions, Votes, read_votes


def read_team(paths: Sequence[TableLike], options: VoteOptions) -> Work[tuple[Team, list[str]]]:
    """Return the team that some files make, and notes on how they were read."""
    tables = yield from read_inputs(paths, ReviewReader(whole=True), options)
    refuse_idle(options, tables)
    pool = VotePool(tables, roster := Roster())
    return Team(pool.votes, roster=roster), pool.notes


def refuse_idle(options: VoteOptions, tables: Sequence[Table]) -> None:
    """Refuse an option that no input had use for."""
    used = {option for table in tables for option in table.meta}
    if unused := [name for role, name in options.columns.items() if role not in used]:
        raise LensfindError(f"No table has a column {unused[0]}; check `columns`.")
    if options.workflow and "workflow" not in used:
        raise LensfindError("No input is a Zooniverse export; leave out `workflow`.")


def read_inputs(
    paths: Sequence[TableLike], reader: ReviewReader, options: VoteOptions
) -> Work[list[Table]]:
    """Return the votes in each file, as a table."""
    tables = []
    for done, path in enumerate(paths):
        yield Progress("Reading grades", done, len(paths))
        if not isinstance(path, str | os.PathLike):
            path = replace(read_table(path), name=f"table {done + 1}")
        if not is_review(path):
            tables.append(read_votes(path, options))
            continue
        table = yield from reader.read(Path(path))
        tables.append(votes_of_team(table) if "team" in table.meta else table)
    return tables


def votes_of_team(review: Table) -> Table:
    """Return the votes in a team's review, a row each, under the IDs that it was read with."""
    with closing(ReviewFile(Path(review.name), copy=True)) as file:
        team = TeamVotes(file)
        voters, rows = team.poll().voters, np.full(team.count, -1)
    keys = review.columns["key"]
    rows[keys[keys < team.count]] = np.flatnonzero(keys < team.count)
    parts = []
    for voter in voters:
        columns = {name: review.columns[name][rows[voter.objects]] for name in ("id", "ra", "dec")}
        columns |= {"grade": voter.grades, "grader": text_column([voter.name] * len(voter.grades))}
        columns |= {f: note_column(f, voter.notes[f], voter.objects) for f in NOTES}
        parts.append(Table(columns, review.name))
    with_data = {"source": review.meta["source"]} if "source" in review.meta else {}
    return replace(joined(parts), meta=with_data)


def holds_review(table: Table) -> bool:
    """Tell a table of a review's own grades from any other."""
    return "uid" in table.meta


def same_grader(name: str) -> str:
    """Return what all spellings of a name share, whatever their case, spaces or leading zeros."""
    words = " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())
    return unpadded(without_floats([words]))[0] if words[:1].isdigit() else words


@dataclass(eq=False)
class Grader:
    """The votes of one grader in one input, and in those that have joined it."""

    name: str
    source: str
    order: int  # of the input
    named: bool = True  # by the input itself, and not by its file's name
    reviews: dict[str, str] = field(default_factory=dict)  # the name in each, by its uid
    ballots: list[Ballot] = field(default_factory=list)  # one from each input

    @cached_property
    def grades(self) -> dict[int, float]:
        """By place in the roster. At first, those of their one ballot."""
        objects, grades = self.ballots[0].objects, self.ballots[0].grades
        return dict(zip(objects[grades >= 0].tolist(), grades[grades >= 0].tolist(), strict=True))

    @property
    def dealt(self) -> float:
        """The time of the last deal that they were in; 0 for none."""
        return max(ballot.dealt for ballot in self.ballots)

    def shared(self, other: "Grader") -> set[int]:
        return self.grades.keys() & other.grades.keys()

    def disputes(self, other: "Grader") -> list[int]:
        return sorted(at for at in self.shared(other) if self.grades[at] != other.grades[at])

    def may_be(self, other: "Grader") -> bool:
        """Tell whether two of one name are one person."""
        if (
            self.reviews and other.reviews and not (self.dealt or other.dealt)
        ):  # people may share a login, but not one review
            copies = self.reviews.keys() & other.reviews.keys()
            return bool(copies) or set(self.reviews.values()).isdisjoint(other.reviews.values())
        if self.named and other.named:
            return True
        # Anyone may call a file grades.csv, so that name counts only where votes are repeated.
        fewer = min(len(self.grades), len(other.grades))
        return len(self.shared(other)) == fewer and not self.disputes(other)


class VotePool:
    """The votes of several inputs. A grader has one vote on an object, however often it is given."""

    def __init__(self, tables: Sequence[Table], roster: Roster) -> None:
        self._roster = roster
        self._namesakes: dict[str, list[Grader]] = defaultdict(list)
        self.notes: list[str] = []
        self.reviews: list[tuple[Table, Indices]] = []  # each with the places of its rows
        current = self._without_copies(tables)
        for order in sorted(current, key=lambda at: not holds_review(current[at])):
            for grader in self._graders_in(current[order], order):
                self._add(grader)
        self.graders = sorted(
            (grader for alike in self._namesakes.values() for grader in alike),
            key=lambda grader: grader.order,
        )
        self.notes += [
            f"{len(alike)} inputs are by {alike[0].name}; each counts as a grader."
            for alike in self._namesakes.values()
            if len(alike) > 1
        ]
        self.notes = list(dict.fromkeys([*roster.notes, *self.notes]))

    @cached_property
    def votes(self) -> list[Votes]:
        """Each grader's, under a name of their own."""
        ids, names = self._roster.ids, distinct([one.name for one in self.graders])
        return [
            Votes(
                name,
                [ids[at] for at in one.grades],
                np.array([*one.grades.values()]),
                {
                    kind: {ids[at]: value for at, value in said.items()}
                    for kind, said in notes_in(one.ballots).items()
                },
            )
            for name, one in zip(names, self.graders, strict=True)
        ]

    def _without_copies(self, tables: Sequence[Table]) -> dict[int, Table]:
        """Return the inputs by their order, less copies, and grades that a copy has since changed."""
        families: dict[str, list[int]] = defaultdict(list)
        for order, table in enumerate(tables):
            uid = table.meta["uid"] or table.name if holds_review(table) else _digest(table)
            families[uid].append(order)
        current = {}
        for first, *copies in families.values():
            current[first] = tables[first]
            self.notes += [
                f"{tables[copy].name} and {tables[first].name} are copies of one file, whose "
                "grades count once."
                for copy in copies
            ]
            if copies and holds_review(tables[first]):
                family = [first, *copies]
                histories = [grading_times(Path(tables[at].name)) for at in family]
                for at, history in zip(family, histories, strict=True):
                    current[at] = tables[at].take(_still_stand(tables[at], history, histories))
        return dict(sorted(current.items()))

    def _graders_in(self, table: Table, order: int) -> Iterator[Grader]:
        grades = table.columns["grade"]
        if holds_review(table):
            name, places = table.meta["grader"], self._roster.add_review(table)
            self.reviews.append((table, places))
            uid = table.meta["uid"]
            ballot = Ballot(
                grader=name,
                origin=uid or table.name,
                objects=places,
                grades=grades,
                notes=_notes(table, places),
                of_review=True,
                **json.loads(table.meta.get("ballot", "{}")),
            )
            yield Grader(name, table.name, order, reviews={uid: name}, ballots=[ballot])
            return
        places = self._roster.add_table(table)
        voted = np.flatnonzero((places >= 0) & ~np.isnan(grades))
        # A table in memory has no path by which a correction of it could be known.
        origin = os.path.realpath(table.name) if os.path.isfile(table.name) else uuid.uuid4().hex
        for name, rows in _rows_by_grader(table, voted).items():
            objects, values = places[rows].tolist(), grades[rows].tolist()
            given = dict(zip(objects, values, strict=True))
            for at, grade in zip(objects, values, strict=True) if len(given) < len(rows) else ():
                if given[at] != grade:
                    raise LensfindError(
                        f"{table.name} gives {self._roster.ids[at]!r} two grades{f' by {name}' * bool(name)}; "
                        "keep one, or tell them apart in a grader column."
                    )
            ballot = Ballot(
                grader=name or Path(table.name).stem,
                origin=origin,
                objects=np.fromiter(given, np.intp),
                grades=np.fromiter(given.values(), float),
                notes=_notes(table.take(rows), places[rows]),
            )
            yield Grader(ballot.grader, table.name, order, bool(name), ballots=[ballot])

    def _add(self, new: Grader) -> None:
        namesakes = self._namesakes[same_grader(new.name)]
        known = min(
            filter(new.may_be, namesakes),
            key=lambda old: (
                old.reviews.keys().isdisjoint(new.reviews),
                bool(old.disputes(new)),
                -len(old.shared(new)),
            ),
            default=None,
        )
        if known is None:
            namesakes.append(new)
            return
        # Of two reviews, the one that was dealt later is the grader's second thought.
        redealt = bool(known.reviews and new.reviews) and known.dealt != new.dealt
        if not redealt and (disputed := known.disputes(new)):
            at = disputed[0]
            raise LensfindError(
                f"{new.name} gave {self._roster.ids[at]!r} the grade {known.grades[at]:g} in "
                f"{known.source} and {new.grades[at]:g} in {new.source}; leave out the older "
                "file or, if they are two people's, give each its own grader in a table."
            )
        if not redealt and known.shared(new) and known.reviews.keys().isdisjoint(new.reviews):
            self.notes.append(f"{new.source} repeats grades of {known.source}, which count once.")
        earlier = redealt and new.dealt < known.dealt
        known.grades = new.grades | known.grades if earlier else known.grades | new.grades
        known.ballots += new.ballots
        known.reviews |= new.reviews
        known.named |= new.named
        known.order = min(known.order, new.order)


def _notes(table: Table, places: Indices) -> Notes:
    """Return the notes in a table's rows, by their objects' places."""
    notes = {}
    for kind in (kind for kind in NOTES if kind in table.columns):
        cells = table.columns[kind]
        given = cells != "" if cells.dtype == object else np.isfinite(cells)
        notes[kind] = dict(zip(places[given].tolist(), cells[given].tolist(), strict=True))
    return notes


def _digest(table: Table) -> str:
    if not os.path.isfile(table.name):  # it was given in memory
        return table.name
    with open(table.name, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _still_stand(
    review: Table, own: dict[int, list[float]], histories: list[dict[int, list[float]]]
) -> Flags:
    """Tell which of a review's grades no copy of it has gone on to change or take back."""

    def stands(key: int) -> bool:
        times = own.get(key, [])
        later = (other[key] for other in histories if len(other.get(key, ())) > len(times))
        return not any(longer[: len(times)] == times for longer in later)

    return np.array([stands(key) for key in review.columns["key"].tolist()], bool)


def _rows_by_grader(table: Table, rows: Indices) -> dict[str, Indices]:
    """Return the rows of each grader, under the first spelling of their name."""
    if "grader" not in table.columns:
        return {"": rows} if len(rows) else {}
    names = table.columns["grader"][rows].tolist()
    spellings: dict[str, str] = {}
    first = {name: spellings.setdefault(same_grader(name), name) for name in dict.fromkeys(names)}
    found = defaultdict(list)
    for name, row in zip(names, rows.tolist(), strict=True):
        found[first[name]].append(row)
    return {name: np.array(some) for name, some in found.items()}
