"""One open review, as the widgets see it. They show its state and forward commands to it."""

from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from lensfind_app.session.arrivals import DetectionArrivals
from lensfind_app.session.fitting import LoupeFits
from lensfind_app.session.jobs import Jobs
from lensfind_app.session.page_images import Pictures
from lensfind_app.session.pager import Pager
from lensfind_app.session.runner import Runner
from lensfind_app.session.signals import Signals
from lensfind_core.analysis.spec import Analysis
from lensfind_core.cutouts.collection import CutoutInfo
from lensfind_core.evaluation.rankings import Truth
from lensfind_core.finder.ranking import SCORING
from lensfind_core.lensfit.modelling import MODELLING
from lensfind_core.review.findings import ANALYSES
from lensfind_core.review.hidden import Showings
from lensfind_core.review.history import Value
from lensfind_core.review.inputs import truth_of
from lensfind_core.review.positions import SkyLookup
from lensfind_core.review.ranks import Ranks
from lensfind_core.review.review import Review
from lensfind_core.review.settings import MAX_BURNOUT, Settings
from lensfind_core.runtime.batches import in_child_process
from lensfind_core.tables.reading import read_table
from lensfind_core.workflows import reviews
from lensfind_core.workflows.arriving import Opened, search_to_the_end

ANALYSE_AGAIN_AT = 2  # times the objects, while they arrive: each run has to start a process


class Session(Signals):
    """A review with its `pager`, `pictures`, `jobs` and `runners`; and the commands on its settings."""

    def __init__(self, review: Review) -> None:
        super().__init__()
        self.review = review
        self.notes = review.source.notes(review.cutouts)
        self.notes += [f"The column {review.ranking_title} ranks."] * bool(review.ranking)
        self.sky = SkyLookup(review)
        self.jobs = Jobs()
        self.jobs.said.connect(self.said)
        self.pictures = Pictures(review.cutouts, lambda: review.settings)
        self.cleanup = ExitStack()  # what closes with the review, the last first
        for close in (review.close, self.pictures.close, self.jobs.stop):
            self.cleanup.callback(close)
        self.runners = {name: Runner(one, review, self.jobs) for name, one in ANALYSES.items()}
        self.fits = LoupeFits(review, self.jobs, self.runner(MODELLING))
        for runner in self.runners.values():
            self.marks_changed.connect(runner.follow_grades)
            self.page_changed.connect(runner.follow_grades)
            self.cleanup.callback(runner.pause.stop)
            runner.started.connect(self.settings_changed)
            runner.progressed.connect(self.marks_changed)
            runner.finished.connect(self.marks_changed)
            runner.said.connect(self.said)
        try:
            self.pager = Pager(review, self.pictures, self)
        except BaseException:
            self.close()
            raise
        self.grading = self.pager.grading
        self.pager.results_arrive = lambda: any(one.busy for one in self.runners.values())
        self._ranks: tuple[object, Ranks] | None = None
        self.cleanup.callback(self.pager.stop)
        self.arrivals = DetectionArrivals(self.jobs, self._take_more)
        self.cleanup.callback(self.arrivals.close)
        self._analysed = len(review.cutouts)
        if not review.source.growing and not review.checked:
            self._check_files()
        elif review.source.growing and review.source.detects:
            search = in_child_process(partial(search_to_the_end, review.source))
            self.arrivals.follow(search, review.source)

    @property
    def settings(self) -> Settings:
        """How the review is shown."""
        return self.review.settings

    @property
    def shows_pictures(self) -> bool:
        """Whether the cutouts are stretched already."""
        cutouts = (self.pictures[info.id].cutout for info in self.grading.page)
        return next((cutout.is_picture for cutout in cutouts if cutout), False)

    @property
    def anonymous(self) -> bool:
        """Whether names and all that goes with them are hidden, so that no test stands out."""
        return self.review.anonymous

    @property
    def inspected(self) -> CutoutInfo | None:
        """The highlighted object; or the page's last, once the highlight has gone past it."""
        page = self.grading.page
        return page[min(self.grading.highlight, len(page) - 1)] if page else None

    @cached_property
    def truth(self) -> Truth | None:
        """Which objects are lenses, if anything says."""
        return truth_of(self.review)

    def rank_of(self, place: int) -> int | None:
        """Return an object's rank; but not while scores arrive, which would change it."""
        if np.isnan(self.review.scores[place]):
            return None
        if self.runner(SCORING).busy and not self.review.ranking:
            return None
        version = self.review.findings.version, len(self.review.cutouts)
        if not self._ranks or self._ranks[0] != version:
            self._ranks = version, Ranks(self.review.scores)
        return self._ranks[1][place]

    @property
    def page_lacks_ranking(self) -> bool:
        """Whether the order is by score, but the open page was dealt before the present scores."""
        review = self.review
        if review.settings.order.by != "score" or not review.pages.at_end:
            return False
        # The first may have been jumped to, and hidden tests have no place.
        places = review.cutouts.places(review.pages.current[1:])
        scores = np.nan_to_num(review.scores[places], nan=-np.inf, neginf=-np.inf)
        return bool((scores[1:] > scores[:-1]).any())

    @property
    def has_scores(self) -> bool:
        """Whether anything on the open page has a score."""
        places = self.review.cutouts.places(self.review.pages.current)
        return not len(places) or not np.isnan(self.review.scores[places]).all()

    def rank_by(self, column: str) -> None:
        """Let an attached column rank; with no name, the finder, which scores if it has not."""
        if not (column or SCORING.name in self.review.findings):
            self.runner(SCORING).start()
            return
        try:
            self.review.rank_by(column)
            self.pager.start_over(by="score", column="")
        finally:
            self.settings_changed.emit()

    def set_truth(self, path: Path) -> None:
        """Take a table as the truth, if it is one."""
        self.truth = Truth.of(read_table(path), self.review.cutouts.ids)
        self.configure(truth=str(path))

    def set_note(self, info: CutoutInfo, field: str, value: Value) -> None:
        """Record a tag, comment or measurement."""
        self.review.set_note(info, field, value)
        self.marks_changed.emit()

    def show_view(self, view: str) -> None:
        """Show the page in another view."""
        self.configure(view=view)
        self.pager.prefetch.start()

    def restretch(self, **changes: Any) -> None:
        """Change some fields of the `Stretch`."""
        with self.pager.turning():
            self.configure(stretch=replace(self.settings.stretch, **changes))

    def burn(self, burnout: float) -> None:
        """Set the factor on the burnout level."""
        self.configure(burnout=min(max(burnout, 1 / MAX_BURNOUT), MAX_BURNOUT))

    def configure(self, **changes: Any) -> None:
        """Change some `Settings`."""
        self.review.configure(**changes)
        self.settings_changed.emit()

    def toggle(self, setting: str) -> None:
        """Turn one of the `Settings` on or off."""
        self.configure(**{setting: not getattr(self.settings, setting)})

    def runner(self, analysis: Analysis) -> Runner:
        """Return what runs an analysis."""
        return self.runners[analysis.name]

    def catch_up(self) -> None:
        """Analyse what has not been, or has changed since."""
        for runner in self.runners.values():
            runner.catch_up()

    def close(self) -> None:
        """Stop all background work and release the review."""
        self.cleanup.close()

    def _take_more(self, opened: Opened) -> None:
        review, (source, cutouts) = self.review, opened
        review.take_more(source, cutouts)
        self.sky, self.pictures.showings = SkyLookup(review), Showings(cutouts)
        vars(self).pop("truth", None)
        self.grading.rearrange()
        if self.grading.waiting:
            with self.pager.turning():
                pass
        self.settings_changed.emit()
        if not source.growing:
            self._check_files()
        if not source.growing or len(cutouts) >= ANALYSE_AGAIN_AT * self._analysed:
            self._analysed = len(cutouts)
            self.catch_up()

    def _check_files(self) -> None:
        check = in_child_process(partial(reviews.changes_on_disk, self.review.path))
        self.jobs.start(check, self._files_checked, quiet=True)

    def _files_checked(self, infos: list[CutoutInfo]) -> None:
        on_screen = {info.id for info in self.grading.page}
        if infos:
            with self.pager.turning():
                self.review.reconcile([seen for seen in infos if seen.id not in on_screen])
        self.review.checked = True
        if infos:
            self.catch_up()
