"""What a search would miss."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from lensfind_core.analysis.external import as_ranker
from lensfind_core.cutouts.writing import make_empty_folder
from lensfind_core.errors import LensfindError, with_options
from lensfind_core.finder.ranking import SCORING
from lensfind_core.publish import summary
from lensfind_core.publish.catalogue import Matching, checked, known_lenses, provenance
from lensfind_core.publish.completeness import SIMULATED, Completeness
from lensfind_core.publish.shortlist import opened_whole, review_of
from lensfind_core.review.analysing import complete
from lensfind_core.review.columns import review_table
from lensfind_core.review.file import is_review
from lensfind_core.review.hidden import hidden_results
from lensfind_core.review.inputs import truth_of
from lensfind_core.review.positions import Positions
from lensfind_core.runtime.batches import Progress, Work, notes
from lensfind_core.runtime.files import PathLike
from lensfind_core.screening.verdicts import SCREENING
from lensfind_core.sources.memory import Data, source_of
from lensfind_core.tables.cuts import passing
from lensfind_core.tables.known import Catalogues
from lensfind_core.tables.writing import write_table
from lensfind_core.workflows.scoring import Ranker
from lensfind_core.workflows.workflow import path_or_none, workflow

MAX_INJECTIONS = 1_000_000
# Of the provenance.
ABOUT = ("software", "date", "data", "model", "modelsha", "screen", "realsha", "starsha", "known")
USUAL_SNR = (10.0, 1000.0)


@workflow
def completeness(
    data: Data,
    model: Ranker = None,
    *,
    version: str | None = None,
    out: PathLike | None = None,
    count: int = 2000,
    where: str = "",
    min_score: float | None = None,
    top: int | None = None,
    screening: bool | None = None,
    radii_arcsec: tuple[float, float] | None = None,
    arc_snr: tuple[float, float] = USUAL_SNR,
    fwhm_arcsec: float | Sequence[float] | None = None,
    zero_point: float | Sequence[float] | None = None,
    known: "Catalogues | None" = None,
    known_radius_arcsec: float | None = None,
    min_grade: int = summary.CANDIDATE,
    seed: int = 0,
) -> Work[Completeness]:
    """Paint simulated lenses on your own galaxies, and find the share that the search would keep.

    Parameters
    ----------
    data : Cutouts, path or ndarray
        Or a review, which brings its finder, screening, depth, known lenses and hidden lenses.
    model, version
        As for `score`. By default the review's finder, or else the shipped one.
    out : path
        A new or empty folder for tables, figures and a report.
    count, where, seed
        How many lenses to paint; a cut that chooses the galaxies; the random seed.
    min_score, top
        The score cut, as a score or a rank. By default the review's depth, or else 0.5.
    screening : bool
        Whether to screen. By default, yes for data, and for a review if it was screened.
    radii_arcsec, arc_snr : pair of float
        The ranges to paint, evenly in the logarithm.
    fwhm_arcsec, zero_point
        As for `open_cutouts`. By default the data's own; else an estimate, and a zero point of 0.
    known, known_radius_arcsec, min_grade
        As for `recovered`.

    Returns
    -------
    Table
        ``by, from, to, injected, passed, completeness`` and its 95% interval, for all the lenses
        and in bins. If hidden lenses were graded, also ``eyes`` and the product ``combined``.
    """
    from lensfind_core.mocks.injection import Injector
    from lensfind_core.publish import injecting

    summary.check_limits(min_score, top, min_grade)
    if not 1 <= count <= MAX_INJECTIONS:
        raise LensfindError(f"`count` is how many lenses to paint; give 1 to {MAX_INJECTIONS:,}.")
    for name, ends in {"radii_arcsec": radii_arcsec, "arc_snr": arc_snr}.items():
        if ends and not 0 < ends[0] <= ends[1] < np.inf:
            raise LensfindError(f"`{name}` is a range; give two numbers above 0, the lower first.")
    source, folder = source_of(data).calibrated_by(fwhm_arcsec, zero_point), path_or_none(out)
    yield Progress("Opening")
    with review_of(source) as review:
        yield from opened_whole(review)
        if folder:
            make_empty_folder(folder)
        summary.use_own_scores(review)
        injector = Injector.for_survey(
            review.cutouts, seed, radii_arcsec=radii_arcsec, arc_snr=arc_snr
        )
        lenses = yield from known_lenses(review, Matching(known, known_radius_arcsec))
        if screening is None:
            screening = SCREENING.name in review.findings or not is_review(source.path)
        machine = yield from injecting.Machine.of(
            review, as_ranker(model), version, screening=screening
        )
        everything = np.arange(len(review.cutouts))
        if lenses or (min_score is None and (top or summary.depth_of(review))):
            yield from complete(review, SCORING, machine.scoring, everything)
        cut = summary.score_cut(review, min_score, top)
        is_lens = review.final_marks() >= min_grade
        if (truth := truth_of(review)) and not truth.stand_in:
            is_lens |= truth.labels == 1
        found = None
        if lenses:
            ra, dec = (yield from Positions(review).find(everything)).T
            matched = np.isfinite(lenses.match(ra, dec)[1])
            yield from machine.analyse(review, np.flatnonzero(matched))
            table = yield from checked(review, Matching(known, known_radius_arcsec))
            is_lens |= matched
            found = summary.recovered_lenses(table, cut, min_grade) if matched.any() else None
        wanted = ~is_lens & (passing(review_table(review), where) if where else True)
        hosts = yield from injecting.choose_hosts(review, machine, wanted, count, seed)
        injections = yield from injecting.inject(review, hosts, count, injector, machine)
        bare = review.scores[hosts] >= cut.score
        about = {k: v for k, v in provenance(review).items() if k in ABOUT}
        seen = np.array(hidden_results(review)[0], float).reshape(-1, 2)
    cells = dict(injections.columns)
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
    about |= {"scorecut": str(cut), "zeropt": f"{injector.zero_point or 0:g}", "seed": str(seed)}
    widths = injector.painter.fwhms_pix * injector.painter.pixel_scale_arcsec
    about |= {"seeing": ", ".join(f"{width:.2f}" for width in widths), "hosts": where or "any"}
    result = Completeness(
        injections=replace(injections, columns=cells, meta={"arcs": "simulated", **about}),
        seen=np.column_stack(
            [seen[:, 0] * injector.painter.pixel_scale_arcsec, seen[:, 1] >= min_grade]
        ),
        about=about,
        remarks=remarks,
        known=found,
        recovery=None if found is None else summary.recovery(found, min_grade),
    )
    yield from notes([*(f"{tally}\n" for tally in result.tallies()), *remarks])
    if folder:
        yield from write_completeness(result, folder)
    return result


def write_completeness(result: Completeness, folder: Path) -> Work[None]:
    """Write the tables, the figure and the report."""
    from lensfind_core.publish.drawing import save_plots
    from lensfind_core.publish.report import write_page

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
    exhibits = [*result.exhibits(), summary.settings_tally(result.about)]
    title = f"Completeness of the search of {result.about['data']}"
    yield from write_page(
        folder / "report.html", title, with_options(" ".join(result.remarks)), exhibits
    )
    yield Progress(note=f"Wrote the tables, the figure and report.html to {folder}.")
