"""What a review knows of its objects besides their grades."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lensfind_core.arrays import Flags, Floats, Indices
from lensfind_core.cutouts.collection import Cutouts, Sighting
from lensfind_core.cutouts.fingerprints import digest
from lensfind_core.errors import LensfindError
from lensfind_core.review.screened import Screened
from lensfind_core.review.settings import Settings
from lensfind_core.scores.file import ScoreFile
from lensfind_core.scores.rows import SCORE, Scores
from lensfind_core.screening.verdicts import VERDICT, Passes
from lensfind_core.sources import Source
from lensfind_core.tables.meanings import at_rows
from lensfind_core.tables.roles import plain
from lensfind_core.tables.table import Table, blank_at

# An attached column of one of these names gains a prefix.
OWN_COLUMNS = "id ra dec state grade score rank trainedon problem grader probability tags comment"
OWN_COLUMNS += " preal stellarity rejected"


class Evidence:
    """The attached table, the scores and the verdicts of screening. Arrays follow the collection's IDs."""

    settings: Settings
    screened: Screened

    def __init__(self, source: Source, cutouts: Cutouts, scores_path: Path) -> None:
        self.source, self.cutouts = source, cutouts
        self.scores_path = scores_path  # apart from the grades, which never wait for its lock
        self.catalogue_rows: Indices | None = source.catalogue_rows(cutouts)
        self.likeness: Floats | None = None  # to one object; it is not kept
        self.scores_version = 0  # rises with every change of the scores or verdicts

    @cached_property
    def attached(self) -> Table:
        """The attached table, a row for each object."""
        table, rows = self.source.catalogue, self.catalogue_rows
        if table is None or rows is None:
            return Table({})
        names = {
            name: f"table_{name}" if plain(name) in OWN_COLUMNS.split() else name
            for name in table.columns
            if name != table.find("id")
        }
        columns = {new: blank_at(table.typed(name), rows) for name, new in names.items()}
        return Table(
            columns, table.name, {names[n]: u for n, u in table.units.items() if n in names}
        )

    @cached_property
    def visits(self) -> Passes:
        """Which cutouts show one object, and in what seeing, going by the attached table."""
        with suppress(LensfindError):  # screening says what is wrong with those columns
            return Passes.listed(self.cutouts.ids, self.source.catalogue, self.catalogue_rows)
        return Passes.listed(self.cutouts.ids, None, None)

    def brief(self, column: str, place: int) -> str:
        """Return a cell of the attached table or of screening, to be read at a glance."""
        if column in self.screened.values:
            return "" if np.isnan(value := self.screened.values[column][place]) else f"{value:.3f}"
        return self.attached.brief(column, place)

    def add_scores(self, some: Scores) -> None:
        """Take in scores of the present model as they come."""
        if self.settings.scores_key or some.tried.any():  # the attached table's stay
            self.kept.update(some)
            self.scores[some["place"]] = some["score"]
            self.trained_on[some["place"]] = some["trained_on"]
            self.scores_version += 1

    def add_verdicts(self, some: Scores) -> None:
        """Take in results of screening as they come."""
        self.screened.rows.update(some)
        self.screened = replace(self.screened)  # which forgets all that followed from them
        self.scores_version += 1

    def load_verdicts(self) -> None:
        """Read the results of screening that the settings name."""
        limits = self.settings.screening
        rows = self._read(limits.key, VERDICT) if limits.key else Scores.blank(0, VERDICT)
        self.screened = Screened(len(self.cutouts), rows, limits, lambda: self.visits)
        self.scores_version += 1

    def load_scores(self) -> None:
        """Read the scores that the settings name."""
        self.kept = self._read(self.settings.scores_key, SCORE)
        self.scores: Floats = self.kept["score"].copy()
        self.trained_on: Flags = self.kept["trained_on"].copy()
        self.scores_version += 1
        table, rows = self.source.catalogue, self.catalogue_rows
        if (
            not self.settings.scores_key
            and table
            and rows is not None
            and (column := table.find("score"))
        ):
            self.scores = at_rows(table.numbers(column), rows)
            if seen := table.find("trained_on"):
                self.trained_on = at_rows(table.numbers(seen), rows) == 1

    def _read(self, key: str, kind: "np.dtype[Any]") -> Scores:
        if key and self.scores_path.exists():
            # Scores can be made again, so no fault of their file may lock the grades in.
            with (
                suppress(LensfindError, OSError),
                ScoreFile(self.scores_path, self.cutouts.ids) as file,
            ):
                return file.read(key, kind)
        return Scores.blank(len(self.cutouts), kind)

    def _outdates(self, now: Sighting) -> bool:
        """Tell whether an object's score or verdict was given for other pixels."""
        place, seen = self.cutouts.place(now.id), digest(now.fingerprint)
        return place is not None and any(
            len(old) and old["stamp"][place] and int(old["digest"][place]) != seen
            for old in (self.kept, self.screened.rows)
        )

    def _forget_outdated(self, sightings: Sequence[Sighting]) -> None:
        if changed := [now.id for now in sightings if self._outdates(now)]:
            self.add_scores(
                Scores.blank(len(changed)).moved_to(places := self.cutouts.places(changed))
            )
            if len(self.screened.rows):
                self.add_verdicts(Scores.blank(len(changed), VERDICT).moved_to(places))
