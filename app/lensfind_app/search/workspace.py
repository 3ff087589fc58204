"""The Search workspace."""

from collections.abc import Callable

import numpy as np
from PyQt6.QtCore import QTimer
from PyQt6.QtGui import QHideEvent, QShowEvent
from PyQt6.QtWidgets import QGridLayout, QHBoxLayout, QVBoxLayout, QWidget

from lensfind_app.search.sky_plot import SkyPlot
from lensfind_app.search.step_card import StepCard
from lensfind_app.session.jobs import Job
from lensfind_app.session.session import Session
from lensfind_app.widgets.plots import PlotView
from lensfind_app.widgets.tallies import TallyView
from lensfind_core.evaluation.exhibits import Plot
from lensfind_core.publish.coverage import SkyCoverage
from lensfind_core.publish.overview import Action, Overview
from lensfind_core.publish.summary import CANDIDATE
from lensfind_core.review.positions import Positions, review_known
from lensfind_core.runtime.arrays import Indices

REFRESH_MS = 500  # while results arrive


class SearchWorkspace(QWidget):
    """The steps of the search, over the sky, the yield and the funnel. It is idle while hidden."""

    def __init__(
        self,
        session: Session,
        act: Callable[[Action], object],
        show_objects: Callable[[str, list[str]], None],
    ) -> None:
        super().__init__()
        self._session, self._show_objects = session, show_objects
        self._coverage: SkyCoverage | None = None
        self._coverage_of: object = None  # the data and catalogues that it is, or will be, of
        self._reading: Job | None = None
        self._drawn: object = None  # the candidates on the sky plot
        self.cards = [StepCard(act) for _ in Overview(session.review).steps]
        self.sky, self.curve, self.funnel = SkyPlot(session), PlotView(session), TallyView()
        self.sky.picked.connect(self._pick_best_first)
        self.curve.picked.connect(lambda _, places: self._pick("a part of the yield", places))
        steps, below = QHBoxLayout(), QGridLayout()
        for card in self.cards:
            steps.addWidget(card, 1)
        below.addWidget(self.sky, 0, 0, 2, 1)
        below.addWidget(self.curve, 0, 1)
        below.addWidget(self.funnel, 1, 1)
        for at, share in enumerate((2, 1)):
            below.setColumnStretch(at, share)
            below.setRowStretch(at, 1)
        layout = QVBoxLayout(self)
        layout.addLayout(steps)
        layout.addLayout(below, 1)
        self._due = QTimer(self)
        self._due.setSingleShot(True)
        self._due.timeout.connect(self._refresh)
        for signal in (session.marks_changed, session.settings_changed):
            signal.connect(self._refresh_soon)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._refresh()

    def hideEvent(self, event: QHideEvent | None) -> None:
        self._due.stop()
        if self._coverage is None and self._reading is not None:
            self._reading.cancel()
            self._coverage_of = None

    def _refresh_soon(self) -> None:
        if self.isVisible() and not self._due.isActive():
            self._due.start(REFRESH_MS)

    def _refresh(self) -> None:
        self._read_positions()
        review = self._session.review
        overview = Overview(review, self._coverage)
        steps = overview.steps
        following = next(step for step in steps if not (step.done or step.optional))
        for number, (card, step) in enumerate(zip(self.cards, steps, strict=True), 1):
            card.show_step(number, step, is_next=step is following)
        self.funnel.show_tally(overview.tally)
        self.curve.show_plot(overview.curve.plot())
        is_candidate = review.final_marks() >= CANDIDATE
        if self._coverage and self._drawn != (drawn := np.flatnonzero(is_candidate).tolist()):
            self._drawn = drawn
            self.sky.show_sky(self._coverage, is_candidate)

    def _read_positions(self) -> None:
        review, settings = self._session.review, self._session.settings
        wanted = len(review.cutouts), settings.known, settings.known_radius_arcsec
        if wanted == self._coverage_of:
            return
        if self._reading is not None:
            self._reading.cancel()
        self._coverage_of, self._coverage, self._drawn = wanted, None, None
        self.sky.show_plot(Plot("", "", "", note="The sky appears once the positions are read."))
        work = SkyCoverage.find(Positions(review), review_known(review))
        self._reading = self._session.jobs.start(work, self._take_coverage)

    def _take_coverage(self, coverage: SkyCoverage) -> None:
        self._coverage = coverage
        self._refresh()

    def _pick_best_first(self, title: str, places: Indices) -> None:
        review = self._session.review
        grades = np.maximum(review.final_marks()[places], 0)
        self._pick(title, places[np.lexsort((-review.scores[places], -grades))])

    def _pick(self, title: str, places: Indices) -> None:
        if len(places):
            ids = self._session.review.cutouts.ids
            self._show_objects(title, [ids[place] for place in places.tolist()])
