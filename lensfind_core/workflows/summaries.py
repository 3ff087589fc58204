"""What a paper says of a search as a whole: the known lenses in it, and its funnel."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from lensfind_core.errors import LensfindError
from lensfind_core.evaluation.exhibits import Exhibit, Tally
from lensfind_core.publish import summary
from lensfind_core.publish.catalogue import Matching, checked, provenance
from lensfind_core.publish.formats import check_format, write_catalogue
from lensfind_core.review.file import find_review
from lensfind_core.review.opening import copy_review
from lensfind_core.review.outputs import guard
from lensfind_core.runtime.batches import Progress, Work, notes
from lensfind_core.runtime.files import PathLike
from lensfind_core.tables import cuts as cutting
from lensfind_core.tables.known import Catalogues, catalogues_in
from lensfind_core.tables.reading import TableLike, read_table
from lensfind_core.tables.table import Table
from lensfind_core.workflows.steps import delivered
from lensfind_core.workflows.workflow import path_or_none, workflow


@workflow
def recovered(
    review: PathLike,
    known: "Catalogues | None" = None,
    *,
    out: PathLike | None = None,
    known_radius_arcsec: float | None = None,
    columns: Mapping[str, str] | None = None,
    min_score: float | None = None,
    top: int | None = None,
    min_grade: int = summary.CANDIDATE,
) -> Work[Table]:
    """List the known lenses that lie in the searched data, with the rank and grade that each got.

    Parameters
    ----------
    review, known, out, known_radius_arcsec, columns
        As for `export`.
    min_score, top
        The search's score cut, as for `completeness`.
    min_grade : int
        The lowest grade at which a lens counts as recovered.

    Returns
    -------
    Table
        A row for each known lens, with the finder's own ``rank`` and ``score``, ``trained_on``,
        ``grade``, ``passes_cut`` and ``recovered``. The shares are in its meta.
    """
    summary.check_limits(min_score, top, min_grade)
    path, target = find_review(Path(review).expanduser()), path_or_none(out)
    guard([target], [path, *catalogues_in(known)])
    if target:
        check_format(target)
    with copy_review(path) as copy:
        matching = Matching(known, known_radius_arcsec, columns or {}, needed=True)
        summary.use_own_scores(copy)
        table = yield from checked(copy, matching)
        cut = summary.score_cut(copy, min_score, top)
    lenses = summary.recovered_lenses(table, cut, min_grade)
    tally = summary.recovery(lenses, min_grade)
    yield from notes([f"The score cut is {cut}."] * ("model" in table.meta) + [str(tally)])
    shares = "; ".join(" ".join(filter(None, row)) for row in tally.rows)
    lenses = replace(lenses, meta={**lenses.meta, "recovery": shares})
    return (yield from delivered(lenses, target, partial(write_catalogue, caption="Known lenses")))


@workflow
def funnel(
    review: PathLike,
    *,
    out: PathLike | None = None,
    known: "Catalogues | None" = None,
    known_radius_arcsec: float | None = None,
    columns: Mapping[str, str] | None = None,
    min_grade: int = summary.CANDIDATE,
    parent: "TableLike | None" = None,
    cuts: str | Sequence[str] = (),
    preset: str | None = None,
) -> Work[Table]:
    """Count the objects at each stage of a search, from the catalogue to the new candidates.

    Parameters
    ----------
    review, known, known_radius_arcsec, columns
        As for `export`.
    out : path
        An ``.html`` report, which also has the model, the settings and the recovery of known
        lenses; or a table.
    min_grade : int
        The lowest grade of a candidate.
    parent : path or Table
        The catalogue from which the objects were chosen, by ``cuts`` and ``preset`` as in `select`.

    Returns
    -------
    Table
        ``stage, objects, meaning``, with the model and the settings in its meta.
    """
    summary.check_limits(None, None, min_grade)
    path, target = find_review(Path(review).expanduser()), path_or_none(out)
    guard([target], [path, parent, *catalogues_in(known)])
    as_report = bool(target and target.suffix.lower() in (".html", ".htm"))
    if target and not as_report:
        check_format(target, also=".html")
    if parent is None and (cuts or preset):
        raise LensfindError("`cuts` and `preset` are made on a catalogue; give it with `parent`.")
    before = None
    if parent is not None:
        rows = read_table(parent)
        usual = cutting.preset_cuts(preset, rows) if preset else []
        before = (
            len(rows),
            cutting.select(rows, [*usual, *([cuts] if isinstance(cuts, str) else cuts)])[1],
        )
    with copy_review(path) as copy:
        about = provenance(copy)
        summary.use_own_scores(copy)
        table = yield from checked(copy, Matching(known, known_radius_arcsec, columns or {}))
        stages, cut = summary.funnel_of(copy, table, min_grade, before), summary.score_cut(copy)
    about = {**table.meta, **about, **({"scorecut": str(cut)} if "model" in about else {})}
    cells = zip(*map(stages.columns.get, ("stage", "objects", "meaning")), strict=True)
    tally = Tally("Funnel", ["Stage", "Objects", ""], [[a, f"{n:,}", b] for a, n, b in cells])
    exhibits: list[Exhibit] = [tally]
    if "known_lens" in table.columns:
        exhibits.append(
            summary.recovery(summary.recovered_lenses(table, cut, min_grade), min_grade)
        )
    else:
        yield Progress(note="To count the new candidates, give the known lenses with `known`.")
    exhibits.append(summary.settings_tally(about))
    yield from notes(f"{exhibit}\n" for exhibit in exhibits[not target :])
    stages = replace(stages, meta=about)
    if not (target and as_report):
        return (
            yield from delivered(stages, target, partial(write_catalogue, caption="The search"))
        )
    from lensfind_core.publish.report import write_page

    yield from write_page(target, f"The search of {about['data']}", "", exhibits)
    yield Progress(note=f"Wrote {target}.")
    return stages
