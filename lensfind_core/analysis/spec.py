"""What an analysis is: a function from a batch of cutouts to columns, and a description of it.

Running, resuming, storing, filtering, captioning and exporting are written once, for all of them.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from lensfind_core.analysis.epochs import Epochs
from lensfind_core.analysis.results import Column, row_type
from lensfind_core.cutouts.assumptions import Assumption, Doubt, Remedy
from lensfind_core.cutouts.collection import CutoutInfo, Cutouts
from lensfind_core.runtime.arrays import AnyArray, Flags
from lensfind_core.runtime.files import file_version
from lensfind_core.runtime.records import from_record
from lensfind_core.sources.source import Source

Values = Mapping[str, AnyArray]  # columns by name, with a row for each object


class Measured(NamedTuple):
    """The results of one batch, a row for each ID. An object with no value has a problem in its info."""

    infos: Sequence[CutoutInfo]
    columns: Mapping[str, ArrayLike]  # and ``trained_on``, if the model has learnt from any
    features: AnyArray | None = None


# It is given the cutouts, some of their IDs, and the rows for those of the columns that it needs.
Measure = Callable[[Cutouts, Sequence[str], Values], Measured]


@dataclass(frozen=True, kw_only=True)
class Run:
    """Which results of an analysis a review holds, and what they rest on. It is stored as JSON."""

    key: str = ""  # differs between any two models, and ways of reading the data
    models: Mapping[str, str] = field(default_factory=dict)  # paths by role; none for a shipped one
    external: bool = False  # the model is the user's network or function, which no review loads
    title: str = ""
    summary: str = ""
    checksums: Mapping[str, str] = field(default_factory=dict)  # of its models, by key of the meta
    limits: Mapping[str, float] = field(default_factory=dict)  # for `Analysis.reject`
    assumptions: Sequence[Assumption] = ()
    reading: str = ""  # the `Source.reading`, or its `calibrated_reading`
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


@dataclass(frozen=True)
class Plan:
    """An analysis with its models loaded."""

    run: Run  # with no key, its results are never kept or resumed
    measure: Measure
    columns: tuple[Column, ...] = ()  # by default those of the analysis
    keeps_features: bool = False
    in_caller: bool = False  # it runs the user's code, which may rely on the thread that set it up


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """A kind of result for each object."""

    name: str  # under which reviews store its `Run`, and the prefix of a column whose name is taken
    stage: str  # what a progress bar calls it
    columns: tuple[Column, ...]
    # Takes the source, its cutouts, and models and options by name. It imports what is slow only
    # when it is called, and raises `LensfindError` if the models do not suit the data.
    load: Callable[..., Plan]
    # The shipped files for each role that a user's model may take. Results depend on those in use.
    models: Mapping[str, Sequence[Path]] = field(default_factory=dict)
    # Notes, or roles of an attached table. An object is analysed again when its row of one changes.
    needs: tuple[str, ...] = ()
    unasked: bool = False  # whether the window runs it by itself
    where: str = ""  # a cut on a review's columns: the objects that it is for; by default all
    ranks: bool = (
        False  # whether its first column is a ranking, which Compare lists under its title
    )
    # For objects with several epochs: their columns from those of the single cutouts.
    combine: Callable[[Values, Epochs], Values] | None = None
    # The objects to leave out of the grid, by what they are taken for, given the run's limits.
    reject: Callable[[Values, Mapping[str, float]], dict[str, Flags]] | None = None
    # Whether an object that was read may fairly have no value. Its problem is then a result: it is
    # not tried again, and a review exports the reason.
    may_abstain: bool = False
    calibrated: bool = False  # whether its results depend on the PSF or the zero point
    cost: float = 1  # the time for an object, over that of a score
    batch: int = 32  # objects

    @property
    def row_type(self) -> "np.dtype[Any]":
        """The row of one object's results."""
        return row_type(self.columns)

    def plan(self, source: Source, cutouts: Cutouts, **options: Any) -> Plan:
        """Load the models. ``options`` has any by role, as paths or loaded, and options of `load`."""
        plan = self.load(source, cutouts, **options)
        given = {role: options.get(role) for role in self.models}
        paths = {
            role: os.fspath(p) for role, p in given.items() if isinstance(p, str | os.PathLike)
        }
        run = replace(
            plan.run,
            key=plan.run.key and source.key_for(plan.run.key),
            models=paths,
            reading=source.calibrated_reading if self.calibrated else source.reading,
            version=self.version(paths),
        )
        return replace(plan, run=run, columns=plan.columns or self.columns)

    def version(self, models: Mapping[str, str]) -> str:
        """Return a token that changes with the file of any model in use."""
        files = ([models[role]] if role in models else own for role, own in self.models.items())
        return " ".join(file_version(path) for some in files for path in some)
