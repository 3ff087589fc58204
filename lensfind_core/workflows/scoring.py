"""Scoring with a finder."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TextIO

import numpy as np

from lensfind_core.analysis.external import as_ranker
from lensfind_core.analysis.joining import with_columns_of
from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.calibration import at_base_rate
from lensfind_core.finder.model import Finder
from lensfind_core.finder.ranking import SCORING
from lensfind_core.finder.scoring import finder_in
from lensfind_core.radius.estimating import ESTIMATING
from lensfind_core.runtime.arrays import Pixels
from lensfind_core.runtime.batches import Work
from lensfind_core.runtime.files import PathLike
from lensfind_core.sources.memory import Data
from lensfind_core.tables.table import Table
from lensfind_core.workflows.analysing import tabulate
from lensfind_core.workflows.arguments import checked_arguments
from lensfind_core.workflows.workflow import workflow

Ranker = Finder | PathLike | Callable[[Pixels], Any] | None


@checked_arguments
def load_finder(path: PathLike) -> Finder:
    """Return the finder in a model file, for `score`. Such a file holds numbers, and never code."""
    return finder_in(path)


@workflow
def score(
    data: Data,
    finder: Ranker = None,
    *,
    version: str | None = None,
    base_rate: float | None = None,
    estimate_radii: bool = False,
    scheduler: str | None = None,
    out: PathLike | TextIO | None = None,
) -> Work[Table | None]:
    """Score every object. What has to be assumed of the data comes as a warning.

    Parameters
    ----------
    data : Cutouts, path or ndarray
    finder : Finder, path or callable
        By default, the shipped one that fits the data. Your own network is an ``.onnx`` file, or a
        function from float32 pixels of the shape (object, band, y, x) to a number for each object.
    version : str
        Your name for this version of a function. Only with one does a stopped run resume.
    base_rate : float
        The share of lenses, which adds a ``probability``; scores are only ranks.
    estimate_radii : bool
        Add ``radius_estimate_arcsec`` with its error, and ``radius_estimate_pix``.
    scheduler : str
        The address of a Dask scheduler, whose workers then do the scoring.
    out : path
        Write the table there and return None, so that memory does not grow with the survey. A
        run that is stopped then resumes.

    Returns
    -------
    Table
        ``id, score, problem`` in the collection's order, and ``trained_on`` if the finder learnt
        from any. An object with a problem has the score NaN. The meta has the model file's
        SHA-256 as ``modelsha``.
    """
    if base_rate is not None and not 0 < base_rate < 1:
        raise LensfindError("`base_rate` is the share of lenses; give one between 0 and 1.")
    options = {"finder": as_ranker(finder), "version": version, "keep_features": False}
    finish = partial(_with_probability, base_rate) if base_rate else iter
    analysis = with_columns_of(SCORING, ESTIMATING) if estimate_radii else SCORING
    return tabulate(analysis, data, options, scheduler=scheduler, out=out, finish=finish)


def _with_probability(base_rate: float, parts: Iterable[Table]) -> Iterator[Table]:
    chances = at_base_rate(np.concatenate([part.columns["score"] for part in parts]), base_rate)
    for part in parts:
        columns = dict(part.columns)
        marks = {name: columns.pop(name) for name in ["trained_on"] if name in columns}
        columns["probability"], chances = np.split(chances, [len(part)])
        yield replace(part, columns=columns | marks)
