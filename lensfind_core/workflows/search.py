"""What a paper says of a search as a whole: the known lenses in it, its funnel and its completeness."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lensfind_core.cutouts.writing import make_empty_folder
from lensfind_core.errors import LensfindError, with_options
from lensfind_core.evaluation.exhibits import Exhibit, Tally
from lensfind_core.finder.ranking import SCORING
from lensfind_core.publish import search
from lensfind_core.publish.catalogue import Matching, checked, known_lenses, provenance
from lensfind_core.publish.completeness import MAGNITUDE, SIMULATED, Completeness
from lensfind_core.publish.formats import check_format, write_catalogue
from lensfind_core.publish.shortlist import opened_whole, review_of
from lensfind_core.review.file import find_review, is_review
from lensfind_core.review.hidden import hidden_results
from lensfind_core.review.inputs import truth_of
from lensfind_core.review.opening import copy_review
from lensfind_core.review.outputs import guard
from lensfind_core.review.positions import Positions
from lensfind_core.runtime.batches import Progress, Work, notes
from lensfind_core.runtime.files import PathLike
from lensfind_core.screening.verdicts import SCREENING
from lensfind_core.sources.memory import Data, source_of
from lensfind_core.tables import cuts as cutting
from lensfind_core.tables.known import Catalogues, catalogues_in
from lensfind_core.tables.reading import TableLike, read_table
from lensfind_core.tables.table import Table
from lensfind_core.tables.writing import write_table
from lensfind_core.workflows.steps import delivered
from lensfind_core.workflows.workflow import path_or_none, workflow

if TYPE_CHECKING:
    from lensfind_core.finder.model import Finder

MAX_INJECTIONS = 1_000_000
ABOUT = ("software", "date", "data", "model", "screen", "known")  # of the provenance
USUAL_SNR = (10.0, 1000.0)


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
    min_grade: int = search.CANDIDATE,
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
    search.check_limits(min_score, top, min_grade)
    path, target = find_review(Path(review).expanduser()), path_or_none(out)
    guard([target], [path, *catalogues_in(known)])
    if target:
        check_format(target)
    with copy_review(path) as copy:
        matching = Matching(known, known_radius_arcsec, columns or {}, needed=True)
        search.use_own_scores(copy)
        table = yield from checked(copy, matching)
        cut = search.score_cut(copy, min_score, top)
    lenses = search.recovered_lenses(table, cut, min_grade)
    tally = search.recovery(lenses, min_grade)
    yield from notes([f"The score cut is {cut}."] * ("model" in table.meta) + [str(tally)])
    summary = "; ".join(" ".join(filter(None, row)) for row in tally.rows)
    lenses = replace(lenses, meta={**lenses.meta, "recovery": summary})
    return (yield from delivered(lenses, target, partial(write_catalogue, caption="Known lenses")))


@workflow
def funnel(
    review: PathLike,
    *,
    out: PathLike | None = None,
    known: "Catalogues | None" = None,
    known_radius_arcsec: float | None = None,
    columns: Mapping[str, str] | None = None,
    min_grade: int = search.CANDIDATE,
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
    search.check_limits(None, None, min_grade)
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
        search.use_own_scores(copy)
        table = yield from checked(copy, Matching(known, known_radius_arcsec, columns or {}))
        stages, cut = search.funnel_of(copy, table, min_grade, before), search.score_cut(copy)
    about = {**table.meta, **about, **({"scorecut": str(cut)} if "model" in about else {})}
    cells = zip(*map(stages.columns.get, ("stage", "objects", "meaning")), strict=True)
    tally = Tally("Funnel", ["Stage", "Objects", ""], [[a, f"{n:,}", b] for a, n, b in cells])
    exhibits: list[Exhibit] = [tally]
    if "known_lens" in table.columns:
        exhibits.append(search.recovery(search.recovered_lenses(table, cut, min_grade), min_grade))
    else:
        yield Progress(note="To count the new candidates, give the known lenses with `known`.")
    exhibits.append(search.settings_tally(about))
    yield from notes(f"{exhibit}\n" for exhibit in exhibits[not target :])
    stages = replace(stages, meta=about)
    if not (target and as_report):
        return (
            yield from delivered(stages, target, partial(write_catalogue, caption="The search"))
        )
    yield from _report(target, f"The search of {about['data']}", "", exhibits)
    yield Progress(note=f"Wrote {target}.")
    return stages


@workflow
def completeness(
    data: Data,
    model: "Finder | PathLike | None" = None,
    *,
    out: PathLike | None = None,
    count: int = 2000,
    min_score: float | None = None,
    top: int | None = None,
    screening: bool | None = None,
    radii_arcsec: tuple[float, float] | None = None,
    arc_snr: tuple[float, float] = USUAL_SNR,
    zero_point: float = 0.0,
    known: "Catalogues | None" = None,
    known_radius_arcsec: float | None = None,
    min_grade: int = search.CANDIDATE,
    seed: int = 0,
) -> Work[Completeness]:
    """Paint simulated lenses on your own galaxies, and find the share that the search would keep.

    Parameters
    ----------
    data : Cutouts, path or ndarray
        Or a review, which brings its finder, screening, depth, known lenses and hidden lenses.
    model : Finder or path
        By default the review's, or else the shipped one.
    out : path
        A new or empty folder for tables, figures and a report.
    count : int
        How many lenses to paint, on up to 2,000 galaxies.
    min_score, top
        The score cut: a score, or that of the object of this rank. By default it passes as many
        objects as the review has seen, and with none seen it is 0.5.
    screening : bool
        Whether to screen. By default, yes for data, and for a review if it was screened.
    radii_arcsec, arc_snr : pair of float
        The ranges to paint, evenly in the logarithm. The signal-to-noise is that of a matched
        filter against the sky, over all bands.
    zero_point : float
        Of the middle band, for the galaxies' magnitudes.
    known, known_radius_arcsec
        As for `export`.
    min_grade : int
        The lowest grade at which the eyes have found a lens.
    seed : int

    Returns
    -------
    Table
        ``by, from, to, injected, passed, completeness`` and its 95% interval: for all the lenses,
        and in bins of radius, signal-to-noise and magnitude. If hidden lenses were graded, also
        ``eyes`` and the product ``combined``.
    """
    from lensfind_core.finder.model import Finder
    from lensfind_core.mocks.injection import Injector
    from lensfind_core.mocks.painting import ArcPainter
    from lensfind_core.publish import injecting

    search.check_limits(min_score, top, min_grade)
    if not 1 <= count <= MAX_INJECTIONS:
        raise LensfindError(f"`count` is how many lenses to paint; give 1 to {MAX_INJECTIONS:,}.")
    for name, ends in {"radii_arcsec": radii_arcsec, "arc_snr": arc_snr}.items():
        if ends and not 0 < ends[0] <= ends[1] < np.inf:
            raise LensfindError(f"`{name}` is a range; give two numbers above 0, the lower first.")
    source, folder = source_of(data), path_or_none(out)
    finder = model if model is None or isinstance(model, Finder) else Finder.load(model)
    yield Progress("Opening")
    with review_of(source) as review:
        yield from opened_whole(review)
        if folder:
            make_empty_folder(folder)
        search.use_own_scores(review)
        lenses = yield from known_lenses(review, Matching(known, known_radius_arcsec))
        if screening is None:
            screening = SCREENING.name in review.findings or not is_review(source.path)
        machine = yield from injecting.Machine.of(review, finder, screening=screening)
        cutouts, everything = review.cutouts, np.arange(len(review.cutouts))
        if lenses or (min_score is None and (top or search.depth_of(review))):
            yield from injecting.fill_in(review, SCORING, machine.scoring, everything)
        cut = search.score_cut(review, min_score, top)
        is_lens, found = review.final_marks() >= min_grade, None
        if (truth := truth_of(review)) and not truth.stand_in:
            is_lens |= truth.labels == 1
        if lenses:
            ra, dec = (yield from Positions(review).find(everything)).T
            matched = np.isfinite(lenses.match(ra, dec)[1])
            yield from machine.analyse(review, np.flatnonzero(matched))
            table = yield from checked(review, Matching(known, known_radius_arcsec))
            is_lens |= matched
            found = search.recovered_lenses(table, cut, min_grade) if matched.any() else None
        rng = np.random.default_rng(seed)
        hosts = yield from injecting.choose_hosts(review, machine, is_lens, count, rng)
        painter = ArcPainter.for_survey(
            cutouts, [cutouts.ids[at] for at in rng.permutation(hosts)[:200]]
        )
        widest = 0.35 * min(cutouts.example().pixels.shape[1:]) * painter.pixel_scale_arcsec
        usual = painter.einstein_radius_arcsec[0] / 2, painter.einstein_radius_arcsec[-1]
        low, high = radii_arcsec or usual
        radii = min(low, widest if radii_arcsec else widest / 2), min(high, widest)
        injector = Injector(painter=painter, radii_arcsec=radii, arc_snr=arc_snr, seed=seed)
        injections = yield from injecting.inject(cutouts, hosts, count, injector, machine)
        bare = (review.scores[hosts] >= cut.score) & ~review.rejected[hosts]
        about = {k: v for k, v in provenance(review).items() if k in ABOUT}
        seen = np.array(hidden_results(review)[0], float).reshape(-1, 2)
    cells = dict(injections.columns)
    cells[MAGNITUDE] = (cells[MAGNITUDE] + zero_point).round(4)
    cells["passed"] = ((cells["score"] >= cut.score) & (cells["rejected"] == 0)).astype(np.int64)
    remarks = [
        SIMULATED,
        f"{count:,} lenses were painted on {len(hosts):,} galaxies, of which {bare.mean():.1%} pass "
        f"with no arcs. The score cut is {cut}"
        + ("." if screening else ", and there is no screening."),
    ]
    if len(seen):
        remarks.append(
            f"Eyes: {len(seen):,} hidden lenses, found if graded {min_grade} or more. Those are of "
            "middling brightness, so the product is too high for the faintest arcs."
        )
    if found is None:
        remarks.append(
            "No known lens lies in the data, so no real lens checks these shares."
            if lenses
            else "To check these shares against real lenses, give a catalogue with `known`."
        )
    about |= {"scorecut": str(cut), "zeropt": f"{zero_point:g}", "seed": str(seed)}
    result = Completeness(
        injections=replace(injections, columns=cells, meta={"arcs": "simulated", **about}),
        seen=np.column_stack([seen[:, 0] * painter.pixel_scale_arcsec, seen[:, 1] >= min_grade]),
        about=about,
        remarks=remarks,
        known=found,
        recovery=None if found is None else search.recovery(found, min_grade),
    )
    yield from notes([*(f"{tally}\n" for tally in result.tallies()), *remarks])
    if folder:
        yield from write_completeness(result, folder)
    return result


def write_completeness(result: Completeness, folder: Path) -> Work[None]:
    """Write the tables, the figure and the report."""
    from lensfind_core.publish.drawing import save_plots

    yield Progress("Writing")
    tables = {
        "completeness": result.table,
        "radius_by_snr": result.grid,
        "injections": result.injections,
        "known_lenses": result.known,
    }
    for name, table in tables.items():
        if table is not None:
            write_table(table, folder / f"{name}.csv")
    for kind in ("pdf", "png"):
        save_plots(result.plots(), folder / f"completeness.{kind}")
    exhibits = [*result.exhibits(), search.settings_tally(result.about)]
    title = f"Completeness of the search of {result.about['data']}"
    yield from _report(
        folder / "report.html", title, with_options(" ".join(result.remarks)), exhibits
    )
    yield Progress(note=f"Wrote the tables, the figure and report.html to {folder}.")


def _report(path: Path, title: str, summary: str, exhibits: list[Exhibit]) -> Work[None]:
    from lensfind_core.publish.report import write_report

    return write_report(path, summary, {"": lambda: exhibits}, (), title=title)
