"""What a team's review takes over from the reviews behind it: scores, other results and display."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from lensfind_core.analysis.spec import Run
from lensfind_core.analysis.store import SCHEMA as SCORE_FILE
from lensfind_core.analysis.store import ResultFile
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.errors import LensfindError
from lensfind_core.finder.ranking import SCORING
from lensfind_core.review.file import SCORES, ReviewFile, beside
from lensfind_core.review.findings import ANALYSES
from lensfind_core.review.inputs import ReviewContents
from lensfind_core.review.settings import Order, Settings
from lensfind_core.sources.source import Source
from lensfind_core.teams.deals import Deal

INHERITED = "stretch burnout view grade_names known known_radius_arcsec truth base_rate ranking"
FIRST_ORDER = Order(by="column", column="mean_grade", where="graders > 0", rejected="show")


def inherit(
    file: ReviewFile,
    source: Source,
    cutouts: Cutouts | None,
    forebears: Sequence[ReviewContents],
    deals: Sequence[Deal],
) -> None:
    """Give a team's review each analysis that it lacks; and, if it is new, its settings.

    The scores are the finder's own, and not those that one grader's grades have corrected.
    """
    theirs = {
        Path(one.name): Settings.from_json(one.stored.get("settings", {})) for one in forebears
    }
    first = next(iter(theirs.values()), Settings())
    settings = Settings(order=FIRST_ORDER, **{n: getattr(first, n) for n in INHERITED.split()})
    if stored := file.get("settings"):
        settings = Settings.from_json(stored)
    for one in () if stored or file.get("thresholds") else forebears[::-1]:
        if thresholds := one.stored.get("thresholds"):
            file.set("thresholds", thresholds)
    runs, finders = dict(settings.analyses), dict(settings.finders)
    offered = [
        (name, replace(run, learnt=False), beside(path, SCORES))
        for path, own in theirs.items()
        for name, run in own.analyses.items()
    ]
    offered += [(SCORING.name, Run.from_json(d.run), Path(d.scores)) for d in deals if d.run]
    for name, run, path in offered:
        if (
            name in ANALYSES
            and name not in runs
            and source.reads_as(run.reading)
            and _copy(name, run, path, file, cutouts)
        ):
            runs[name] = run
            finders |= {run.key: run.title} if ANALYSES[name].ranks else {}
    file.set("settings", asdict(replace(settings, analyses=runs, finders=finders)))


def _copy(name: str, run: Run, path: Path, file: ReviewFile, cutouts: Cutouts | None) -> bool:
    """Copy the results of a run, less their features, and tell whether there were any."""
    if cutouts is None or not SCORE_FILE.describes(path):
        return False
    with suppress(LensfindError), ResultFile(path, cutouts.ids) as theirs:
        results = theirs.read(run.key, ANALYSES[name].row_type)
        if results.tried.any():
            with ResultFile(beside(file.path, SCORES), cutouts.ids) as ours:
                ours.add(run.key, results.only(results.tried))
            return True
    return False
