"""The methods paragraph of a paper."""

from collections.abc import Mapping
from pathlib import Path

from lensfind_core.errors import LensfindError
from lensfind_core.publish import summary
from lensfind_core.publish.catalogue import Matching
from lensfind_core.publish.citations import Paragraph
from lensfind_core.publish.methods import methods_of
from lensfind_core.review.file import find_review
from lensfind_core.review.opening import copy_review
from lensfind_core.review.outputs import guard
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.runtime.files import PathLike, replacing
from lensfind_core.tables.known import Catalogues, catalogues_in
from lensfind_core.workflows.workflow import path_or_none, workflow


@workflow
def methods(
    review: PathLike,
    *,
    out: PathLike | None = None,
    bibtex: PathLike | None = None,
    known: "Catalogues | None" = None,
    known_radius_arcsec: float | None = None,
    columns: Mapping[str, str] | None = None,
    min_grade: int = summary.CANDIDATE,
) -> Work[Paragraph]:
    """Write a methods paragraph with a search's own numbers, and the BibTeX for what it cites.

    Parameters
    ----------
    review, known, known_radius_arcsec, columns
        As for `export`.
    out : path
        A ``.tex`` or ``.txt`` file for the paragraph.
    bibtex : path
        A ``.bib`` file for its references.
    min_grade : int
        The lowest grade of a candidate.

    Returns
    -------
    Paragraph
        With the strings ``text``, ``latex`` and ``bibtex``.
    """
    summary.check_limits(None, None, min_grade)
    path, target, bib = find_review(Path(review).expanduser()), *map(path_or_none, (out, bibtex))
    guard([target, bib], [path, *catalogues_in(known)])
    for file, suffixes in ((target, (".tex", ".txt")), (bib, (".bib",))):
        if file and file.suffix.lower() not in suffixes:
            raise LensfindError(f"{file} names no format; end it in {' or '.join(suffixes)}.")
    with copy_review(path) as copy:
        matching = Matching(known, known_radius_arcsec, columns or {})
        paragraph = yield from methods_of(copy, matching, min_grade)
    texts = {".tex": paragraph.latex, ".txt": f"{paragraph.text}\n", ".bib": paragraph.bibtex}
    for file in filter(None, (target, bib)):
        with replacing(file) as scratch:
            scratch.write_text(texts[file.suffix.lower()], "utf-8")
        yield Progress(note=f"Wrote {file}.")
    return paragraph
