"""What the analyses say of a review's objects."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from lensfind_core.analysis.epochs import Epochs
from lensfind_core.analysis.results import Column, Results
from lensfind_core.analysis.spec import Analysis, Run, Values
from lensfind_core.analysis.store import ResultFile
from lensfind_core.cutouts.collection import CutoutInfo, Cutouts
from lensfind_core.cutouts.fingerprints import digest
from lensfind_core.errors import LensfindError
from lensfind_core.finder.ranking import SCORING
from lensfind_core.lensfit.modelling import MODELLING
from lensfind_core.runtime.arrays import AnyArray, Flags, Floats, Indices
from lensfind_core.screening.verdicts import SCREENING
from lensfind_core.tables.roles import plain
from lensfind_core.tables.table import sparse_text

ANALYSES: dict[str, Analysis] = {one.name: one for one in (SCORING, SCREENING, MODELLING)}


def prefixed(analysis: Analysis, name: str) -> str:
    """Return what one of an analysis's columns is called where an attached table has its name."""
    return f"{analysis.name}_{name}"


class Finding:
    """One analysis's row for each object, and what follows from them."""

    def __init__(self, analysis: Analysis, run: Run, rows: Results, epochs: Callable[[], Epochs]):
        self.analysis, self.run, self.rows, self._epochs = analysis, run, rows, epochs

    @cached_property
    def values(self) -> Values:
        """The analysis's columns."""
        values = {column.name: self.rows[column.field].copy() for column in self.analysis.columns}
        values |= {
            name: one.astype(object) for name, one in values.items() if one.dtype.kind == "U"
        }
        combine = self.analysis.combine
        return combine(values, self._epochs()) if combine else values

    @cached_property
    def rejected(self) -> dict[str, Flags]:
        """The objects that it would leave out, by what it takes them for."""
        reject = self.analysis.reject
        return reject(self.values, self.run.limits) if reject else {}

    def outdates(self, place: int, now: CutoutInfo) -> bool:
        """Tell whether an object's row was made of other pixels."""
        row = self.rows.rows[place]
        return bool(row["version"]) and int(row["digest"]) != digest(now.fingerprint)


class Findings(Mapping[str, Finding]):
    """The `Finding` of each analysis that has run, by its name. Arrays follow the collection's IDs."""

    def __init__(
        self,
        cutouts: Cutouts,
        path: Path,
        epochs: Callable[[], Epochs],
        attached: Iterable[str] = (),
    ) -> None:
        """``attached`` gives the names of the attached tables' columns."""
        self._taken = set(map(plain, attached))
        self.path = path  # apart from the grades, which never wait for its lock
        self.version = 0  # rises with every change
        self._cutouts, self._epochs = cutouts, epochs
        self._found: dict[str, Finding] = {}

    def __getitem__(self, name: str) -> Finding:
        return self._found[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._found)

    def __len__(self) -> int:
        return len(self._found)

    @property
    def columns(self) -> dict[str, tuple[Finding, Column]]:
        """The columns of the analyses that have run, rankings apart, by their names in the review."""
        return {
            prefixed(found.analysis, one.name) if plain(one.name) in self._taken else one.name: (
                found,
                one,
            )
            for found in self.values()
            for one in found.analysis.columns[found.analysis.ranks :]
        }

    @property
    def can_reject(self) -> bool:
        """Whether any analysis that leaves objects out has run."""
        return any(found.analysis.reject for found in self.values())

    @property
    def rejected(self) -> dict[str, Flags]:
        """The objects that would be left out, by what they are taken for."""
        return {kind: flags for found in self.values() for kind, flags in found.rejected.items()}

    def column(self, name: str) -> Floats:
        """Return one of the `columns`."""
        found, column = self.columns[name]
        return found.values[column.name]

    def problem_columns(self) -> dict[str, Callable[[], AnyArray]]:
        """Return how to get the reasons why an analysis has abstained."""
        return {
            prefixed(found.analysis, "problem"): partial(
                sparse_text, found.rows.problems, len(found.rows)
            )
            for found in self.values()
            if found.analysis.may_abstain
        }

    def follow(self, runs: Mapping[str, Run]) -> None:
        """Hold the results of ``runs``, reading those that are new."""
        before, self._found = self._found, {}
        for name, analysis in ANALYSES.items():
            if run := runs.get(name):
                held = name in before and before[name].run.stored_key == run.stored_key
                rows = before[name].rows if held else self._read(analysis, run)
                self._found[name] = Finding(analysis, run, rows, self._epochs)
        self.version += 1

    def read_again(self, name: str) -> None:
        """Take in results that another process has rewritten under the same key."""
        self.add(name, self._read(self[name].analysis, self[name].run))

    def add(self, name: str, some: Results) -> None:
        """Take in an analysis's results as they come."""
        old = self._found[name]
        old.rows.update(some)
        self._found[name] = Finding(old.analysis, old.run, old.rows, self._epochs)
        self.version += 1

    def changed_on_disk(self) -> Indices:
        """Return the objects whose files may have changed since they were analysed."""
        places = [found.rows.outdated(self._cutouts) for found in self.values()]
        return np.unique(np.concatenate([np.empty(0, np.intp), *places]))

    def outdates(self, now: CutoutInfo) -> bool:
        """Tell whether any result of an object was made of other pixels."""
        place = self._cutouts.place(now.id)
        return place is not None and any(found.outdates(place, now) for found in self.values())

    def forget_outdated(self, infos: Sequence[CutoutInfo]) -> None:
        """Blank the results of objects whose pixels have changed."""
        if changed := [now.id for now in infos if self.outdates(now)]:
            for name in list(self):
                self.forget(name, self._cutouts.places(changed))

    def forget(self, name: str, places: Indices) -> None:
        """Blank some results of an analysis."""
        self.add(name, Results.blank(len(places), self[name].analysis.row_type).moved_to(places))

    def _read(self, analysis: Analysis, run: Run) -> Results:
        if self.path.exists():
            # Results can be made again, so no fault of their file may lock the grades in.
            with suppress(LensfindError, OSError), ResultFile(self.path, self._cutouts.ids) as file:
                return file.read(run.stored_key, analysis.row_type)
        return Results.blank(len(self._cutouts), analysis.row_type)
