"""An analysis of a whole survey, as a table whose size does not fill the memory."""

import pickle
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from lensfind_core.analysis.analysis import Analysis, Plan
from lensfind_core.analysis.results import Results
from lensfind_core.analysis.runs import workers_for
from lensfind_core.errors import LensfindError
from lensfind_core.runtime.batches import Work
from lensfind_core.runtime.files import remove_files
from lensfind_core.runtime.pools import Pool
from lensfind_core.sources.sections import Sections
from lensfind_core.tables.table import Table, sparse_text, text_column


def partial_path(out: object, section: int = 0) -> Path | None:
    """Return where results wait until the file ``out`` is written, so that a stopped run resumes."""
    return Path(f"{out}.partial{section + 1 if section else ''}") if isinstance(out, Path) else None


def results_table(analysis: Analysis, ids: Sequence[str], results: Results) -> Table:
    """Return ``id``, the analysis's columns, ``problem`` and ``trained_on``."""
    columns = {
        "id": text_column(ids),
        **{column.name: results[column.name] for column in analysis.columns},
        "problem": sparse_text(results.problems, len(ids)),
        "trained_on": results["trained_on"].astype(np.int64),
    }
    return Table(
        columns,
        units={column.name: column.unit for column in analysis.columns if column.unit},
        descriptions={column.name: column.description for column in analysis.columns},
    )


class SurveyResults:
    """A `results_table` for each section, on disk. Write them out within the ``with`` block.

    If that ends without an error, what was kept beside ``out`` for resuming is removed.
    """

    def __init__(self, out: object) -> None:
        self.objects = self.problems = self.trained_on = 0
        self.first_problem = ""
        self._out, self._sections = out, 0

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
        return (pickle.load(self._file) for _ in range(self._sections))

    def gather(self, analysis: Analysis, plan: Plan, sections: Sections, pool: Pool) -> Work[None]:
        """Run the analysis on every section."""
        with workers_for(analysis, plan, pool) as workers:
            for cutouts in sections:
                stage = "" if sections.whole else f"{analysis.stage} from row {self.objects + 1:,}"
                keep_in = partial_path(self._out, self._sections)
                results = yield from workers.analyse(cutouts, keep_in, stage=stage)
                if results.problems and sections.source.vanished:
                    raise LensfindError(
                        f"{sections.source.path} has vanished; "
                        "bring it back, and run this again to resume."
                    )
                self._add(results_table(analysis, cutouts.ids, results), results)
                del cutouts, results  # before the next section is read

    def remarks(self, what: str) -> Iterator[str]:
        """Yield what there is to say once the table is written; ``what`` is the name of a result."""
        if isinstance(self._out, Path):
            yield f"Wrote {self.objects:,} rows to {self._out}."
        if self.problems:
            yield f"{self.problems:,} of {self.objects:,} objects have no {what}; the first: {self.first_problem}."
        if self.trained_on:
            yield (
                f"The model was trained on {self.trained_on:,} of them, marked trained_on; "
                "evaluate leaves those out."
            )

    def _add(self, table: Table, results: Results) -> None:
        pickle.dump(table, self._file)
        self._sections += 1
        self.objects += len(results)
        self.problems += len(results.problems)
        self.trained_on += int(results["trained_on"].sum())
        if results.problems and not self.first_problem:
            self.first_problem = results.problems[min(results.problems)]
