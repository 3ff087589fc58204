"""From grades and scores to tables, figures and verdicts on them."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.comparison import Comparison
from lensfind_core.evaluation.rankings import RADIUS
from lensfind_core.publish.catalogue import Matching, Selection, catalogue_of
from lensfind_core.publish.formats import check_format, columns_for, write_catalogue
from lensfind_core.review.file import SCHEMA, find_review, is_team, stored_value
from lensfind_core.review.outputs import guard
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.runtime.files import PathLike
from lensfind_core.sources.memory import Data, source_of
from lensfind_core.tables.known import Catalogues, catalogues_in
from lensfind_core.tables.reading import TableLike
from lensfind_core.tables.table import Table
from lensfind_core.workflows.steps import delivered
from lensfind_core.workflows.workflow import path_or_none, workflow


@workflow
def read_review(review: PathLike, *, grader: str | None = None) -> Work[Table]:
    """Return the whole catalogue of a review, as `export` does. A window may have it open."""
    return export.steps(review, grader=grader)


@workflow
def export(
    review: PathLike,
    *,
    out: PathLike | None = None,
    where: str = "",
    top: int | None = None,
    ids: Collection[str] | None = None,
    keep: str | Sequence[str] = (),
    known: "Catalogues | None" = None,
    known_radius_arcsec: float | None = None,
    columns: Mapping[str, str] | None = None,
    fit: bool = False,
    hide_names: bool = False,
    grader: str | None = None,
) -> Work[Table]:
    """Make the catalogue of a review.

    Parameters
    ----------
    review : path
        A review, or the data that ``grader`` has graded.
    out : path
        A table to write as well; or ``.tex``, ``.mrt``, ``.reg`` or ``.sub``.
    where : str
        Only the objects that pass a cut, such as ``"grade >= 3"``.
    top : int
        Only so many, the best by score.
    ids : sequence of str
        Only these objects.
    keep : sequence of str
        Only these columns, in this order.
    known : path or Table, or a list of them
        Known lenses to cross-match with; ``columns`` gives their unusual column names by role.
    known_radius_arcsec : float
        For that match; by default the review's own, which is 5 at first.
    fit : bool
        Fit a lens to the chosen objects that the review has no fit of, for their radii.
    hide_names : bool
        Leave out the graders' names. In a team's review they are numbered.

    Returns
    -------
    Table
        A row for each object, best score first. ``grade`` is 0 for one that was passed, and masked
        for one that nobody has seen. Positions are in degrees.
    """
    path, target = find_review(Path(review).expanduser(), grader), path_or_none(out)
    guard([target], [path, *catalogues_in(known)])
    if target:
        check_format(target)
    selection = Selection(
        where=where,
        top=top,
        ids=None if ids is None else frozenset(ids),
        matching=Matching(known, known_radius_arcsec, columns),
        hide_names=hide_names,
        fit=fit,
    )
    if (
        grader
        and SCHEMA.describes(path)
        and not is_team(path)
        and (own := stored_value(path, "grader")) != grader
    ):
        raise LensfindError(f"{path} holds the grades of {own}; leave out `grader`.")
    table = columns_for((yield from catalogue_of(path, selection)), target, keep)
    return (yield from delivered(table, target, write_catalogue))


@workflow
def evaluate(
    truth: TableLike,
    *rankings: TableLike,
    consensus: bool = False,
    columns: Mapping[str, str] | None = None,
    report: PathLike | None = None,
    data: Data | None = None,
    against: str | None = None,
    base_rate: float | None = None,
) -> Work[Comparison]:
    """Judge rankings against the truth, on the objects that all of them cover.

    Parameters
    ----------
    truth : path or Table
        ``id, is_lens`` and the Einstein radius; or grades to stand in.
    *rankings : path or Table
        ``id`` with ``score`` or ``grade``, or a review. Objects marked ``trained_on`` are left out.
    consensus : bool
        Also judge the graders' mean.
    columns : mapping
        Unusual column names by role.
    report : path
        An HTML file that gets every plot. For it alone, ``against`` gives a column of the truth in
        place of the radius, and ``base_rate`` the share of lenses, 0.001 by default.
    data : Cutouts, path or ndarray
        For the galleries, and to estimate the radii that the truth lacks.

    Returns
    -------
    Table
        A row for each ranking: ``name, auc, tpr0, tpr10`` as in Metcalf et al. (2019), and the ends
        of their bootstrap intervals. Differences are from the first ranking.
    """
    from lensfind_core.teams.evaluating import compare_files

    path, source = path_or_none(report), None if data is None else source_of(data)
    for_report = {"against": against, "base_rate": base_rate}
    if idle := [name for name, given in for_report.items() if given is not None and not path]:
        raise LensfindError(f"`{idle[0]}` is for the report; give a `report` too, or leave it out.")
    if not rankings:
        raise LensfindError("There is nothing to judge; give scores or grades after the truth.")
    guard([path], [truth, source, *rankings])
    comparison = yield from compare_files(
        truth, rankings, columns or {}, with_consensus=consensus, source=source
    )
    yield Progress(note=comparison.summary)
    yield from comparison.find_intervals()
    if path:
        from lensfind_core.evaluation import figures
        from lensfind_core.publish.report import write_report

        sections = figures.sections(
            comparison, quantity=against or RADIUS, base_rate=base_rate or 0.001
        )
        cutouts = source.open() if source else None
        yield from write_report(path, comparison.summary, sections, comparison.truth.ids, cutouts)
        yield Progress(note=f"Wrote {path}.")
    return comparison
