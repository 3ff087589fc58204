"""An analysis of a whole survey, as a table whose size does not fill the memory."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from lensfind_core.analysis.driver import pool_for, workers_for
from lensfind_core.analysis.epochs import Epochs
from lensfind_core.analysis.results import Results
from lensfind_core.analysis.spec import Analysis, Plan, Values
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.errors import LensfindError
from lensfind_core.runtime.batches import Work
from lensfind_core.runtime.files import remove_files
from lensfind_core.sources.source import Source
from lensfind_core.tables.table import Table, sparse_text, text_column


def partial_path(out: object, section: int = 0) -> Path | None:
    """Return where results wait until the file ``out`` is written, so that a stopped run resumes."""
    return Path(f"{out}.partial{section + 1 if section else ''}") if isinstance(out, Path) else None


class Section(NamedTuple):
    """Some objects, with the columns that an analysis needs of them."""

    cutouts: Cutouts
    inputs: Values | None = None
    epochs: Epochs | None = None


class SurveyResults:
    """A table for each section, on disk: ``id``, the plan's columns, ``problem`` and any ``trained_on``.

    Write them out within the ``with`` block. If that ends without an error, what was kept beside
    ``out`` for resuming is removed.
    """

    def __init__(self, analysis: Analysis, plan: Plan, out: object) -> None:
        self._analysis, self._plan, self._out = analysis, plan, out
        self._sections = self._objects = self._problems = self._trained_on = 0
        self._first_problem = ""

    def __enter__(self) -> Self:
        self._file = tempfile.TemporaryFile()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._file.close()
        if failure is None:
            remove_files(
                filter(None, (partial_path(self._out, at) for at in range(self._sections)))
            )

    def __iter__(self) -> Iterator[Table]:
        self._file.seek(0)
        for _ in range(self._sections):
            table, trained_on = pickle.load(self._file)
            marks = {"trained_on": trained_on.astype(np.int64)} if self._trained_on else {}
            yield replace(table, columns=table.columns | marks)

    def gather(
        self, source: Source, sections: Iterable[Section], count: int, scheduler: str | None
    ) -> Work[None]:
        """Run the analysis on every section. ``count`` is about how many objects they have."""
        analysis, plan = self._analysis, self._plan
        with workers_for(analysis, plan, pool_for(analysis, plan, count, scheduler)) as workers:
            for section in sections:
                stage = f"{analysis.stage} from row {self._objects + 1:,}" * bool(self._objects)
                keep_in = partial_path(self._out, self._sections)
                results = yield from workers.analyse(
                    section.cutouts, keep_in, stage=stage, inputs=section.inputs
                )
                if results.problems and source.vanished:
                    raise LensfindError(
                        f"{source.path} has vanished; bring it back, and run this again to resume."
                    )
                self._add(section, results)
                del section, results  # before the next section is read

    def remarks(self) -> Iterator[str]:
        """Yield what there is to say once the table is written."""
        if isinstance(self._out, Path):
            yield f"Wrote {self._objects:,} rows to {self._out}."
        if self._problems:
            what = self._plan.columns[0].name
            yield f"{self._problems:,} of {self._objects:,} objects have no {what}; the first: {self._first_problem}."
        if self._trained_on:
            yield (
                f"The model was trained on {self._trained_on:,} of them, marked trained_on; "
                "evaluate leaves those out."
            )

    def _add(self, section: Section, results: Results) -> None:
        ids, columns, combine = section.cutouts.ids, self._plan.columns, self._analysis.combine
        values: Values = {one.name: results[one.field] for one in columns}
        values = {
            name: cells.astype(object) if cells.dtype.kind == "U" else cells
            for name, cells in values.items()
        }
        values = combine(values, section.epochs) if combine and section.epochs else values
        table = Table(
            {"id": text_column(ids), **values, "problem": sparse_text(results.problems, len(ids))},
            units={one.name: one.unit for one in columns if one.unit},
            descriptions={one.name: one.description for one in columns if one.description},
        )
        pickle.dump((table, results["trained_on"]), self._file)
        self._sections += 1
        self._objects += len(results)
        self._problems += len(results.problems)
        self._trained_on += int(results["trained_on"].sum())
        if results.problems and not self._first_problem:
            self._first_problem = results.problems[min(results.problems)]
