"""What an analysis is: a function from a batch of cutouts to declared columns.

Running, resuming, storing, filtering, captioning and exporting are written once, for all of them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from lensfind_core.analysis.epochs import Epochs
from lensfind_core.analysis.results import Results, row_type
from lensfind_core.cutouts.assumptions import Assumption, Doubt, Remedy
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.runtime.arrays import Flags, Floats
from lensfind_core.runtime.files import file_version
from lensfind_core.runtime.records import from_record
from lensfind_core.sources.source import Source

Measure = Callable[[Cutouts, Sequence[str]], Results]  # gives a row for each ID, and can be pickled
Models = Mapping[str, str]  # the path of each model by its role; the shipped ones are left out


class Column(NamedTuple):
    """A number that an analysis gives each object."""

    name: str
    description: str
    unit: str = ""
    digits: int = 3  # in captions


@dataclass(frozen=True, kw_only=True)
class Run:
    """Which results of an analysis a review holds, and what they rest on. It is stored as JSON."""

    key: str = ""  # differs between any two models, and ways of reading the data
    models: Models = field(default_factory=dict)
    title: str = ""
    summary: str = ""
    checksums: Mapping[str, str] = field(default_factory=dict)  # of its models, by key of the meta
    limits: Mapping[str, float] = field(default_factory=dict)  # for `Analysis.rejected`
    assumptions: Sequence[Assumption] = ()
    reading: str = ""  # the `Source.reading`
    version: str = ""  # the `Analysis.version`
    learnt: bool = False  # whether grades have corrected the results since

    @property
    def stored_key(self) -> str:
        """The name of the results in their file."""
        return f"{self.key} learnt" if self.learnt else self.key

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Return the run that `dataclasses.asdict` gave."""
        assumptions = tuple(
            Assumption(one["sentence"], Remedy(one["remedy"]), Doubt(one["against"]))
            for one in stored.get("assumptions", ())
        )
        return from_record(cls, {**stored, "assumptions": assumptions})


class Plan(NamedTuple):
    """An analysis with its models loaded."""

    run: Run
    measure: Measure
    keeps_features: bool = False


class Analysis(ABC):
    """A kind of result for each object. Its module imports what is slow only within `plan`."""

    name: ClassVar[str]  # under which reviews store its `Run`
    stage: ClassVar[str]  # what a progress bar calls it
    columns: ClassVar[tuple[Column, ...]]  # results are stored in this order, so it never changes
    rejects: ClassVar[tuple[str, ...]] = ()  # the keys of `rejected`
    unasked: ClassVar[bool] = False  # whether the window runs it on data with no scores
    batch: ClassVar[int] = 32  # objects
    batches_a_task: ClassVar[int] = 8  # for another process, where a task costs more
    # If it has one, its columns take it where a table has columns of their names, which then stay.
    prefix: ClassVar[str] = ""

    @abstractmethod
    def plan(self, source: Source, cutouts: Cutouts, models: Models) -> Plan:
        """Load the models, or raise `LensfindError` if they do not suit the data."""

    @abstractmethod
    def files(self, source: Source, models: Models) -> Sequence[str | Path | None]:
        """Return the files that the results depend on, the cutouts apart."""

    def values(self, rows: Results, epochs: Callable[[], Epochs]) -> dict[str, Floats]:
        """Return the columns as they are shown. By default each cutout stands alone."""
        return {column.name: rows[column.name].copy() for column in self.columns}

    def rejected(
        self, values: Mapping[str, Floats], limits: Mapping[str, float]
    ) -> dict[str, Flags]:
        """Return the objects to leave out of the grid, by what they are taken for."""
        return {}

    def worth_retrying(self, rows: Results) -> Flags:
        """Return the objects that a resumed run tries again if they have a problem: by default, all."""
        return np.ones(len(rows), bool)

    def version(self, source: Source, models: Models) -> str:
        """Return a token that changes with any of the `files`."""
        return " ".join(file_version(path) for path in self.files(source, models) if path)

    @cached_property
    def row_type(self) -> "np.dtype[Any]":
        """The row of one object's results."""
        return row_type(*(column.name for column in self.columns))
