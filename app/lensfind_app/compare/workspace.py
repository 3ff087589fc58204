"""The Compare workspace."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import (
    QFormLayout,
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from lensfind_app.compare.completeness import CompletenessBox
from lensfind_app.session.jobs import Job
from lensfind_app.session.session import Session
from lensfind_app.widgets import controls, dialogs, theme
from lensfind_app.widgets.board import Board
from lensfind_core.errors import LensfindError, with_options
from lensfind_core.evaluation import figures
from lensfind_core.evaluation.comparison import Comparison
from lensfind_core.evaluation.exhibits import Exhibit, Plot
from lensfind_core.evaluation.rankings import RADIUS, Truth
from lensfind_core.finder.ranking import SCORING
from lensfind_core.review.eyes import eye_exhibits
from lensfind_core.runtime.arrays import Indices
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.teams.comparing import ReviewRankings, usable_together
from lensfind_core.teams.merging import team_exhibits

# The sections of the report that each tab shows.
TABS = {
    "Accuracy": ("Curves", "Grades", "Disagreements"),
    "Radius and score": ("By radius", "Scores", "Search"),
    "Graders": ("My eyes", "Team"),
    "Completeness": ("Completeness",),
}
EMPTY = {
    "Graders": "Test yourself with Grade > Know your own eyes, or add your colleagues' reviews or "
    "tables of grades to see how you differ.",
    "Completeness": "Press Paint lenses to put simulated arcs on your galaxies, and see what share "
    "the search would keep.",
}
NOTHING_YET = "Grade some pages, or score the objects in the Finder workspace."


class CompareWorkspace(QWidget):
    """Any number of rankings against the truth, or against the grades where there is none."""

    def __init__(self, session: Session, show_objects: Callable[[str, list[str]], None]) -> None:
        super().__init__()
        self._session, self._show_objects = session, show_objects
        self._job: Job | None = None
        self._gathered: ReviewRankings | None = None
        self._truth: Truth | None = None
        self._problem = ""
        self._unticked: set[str] = set()  # by the user
        self.comparison: Comparison | None = None
        self.summary = theme.label(wrap=True)
        self.board = Board(session)
        self.board.picked.connect(self._pick)
        self.tabs = QTabBar()
        self.tabs.setExpanding(False)
        for name in TABS:
            self.tabs.addTab(name)
        self.tabs.currentChanged.connect(self._show)
        main = QVBoxLayout()
        for widget in (self.summary, self.tabs, self.board):
            main.addWidget(widget, widget is self.board)
        layout = QHBoxLayout(self)
        layout.addWidget(self._side())
        layout.addLayout(main, 1)
        session.runner(SCORING).finished.connect(self._gather)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._gather()

    def _side(self) -> QWidget:
        self.rankings = QListWidget()
        self.rankings.itemChanged.connect(self._tick)
        self.rankings.setStyleSheet(f"::indicator:unchecked {{ border: 1px solid {theme.QUIET} }}")
        self.log_x = controls.checkbox("Logarithmic false positives", self._show)
        self.quantity = controls.choice([], self._show)
        self.base_rate = controls.number(2, 1e7, self._show, step=100)
        self.base_rate.setPrefix("1 in ")
        controls.set_number(self.base_rate, 1 / (self._session.settings.base_rate or 0.001))
        self._report = controls.button("Save a report…", self._save_report)
        self.completeness = CompletenessBox(self._session)
        self.completeness.measured.connect(self._show)
        self.completeness.hide()
        side = QWidget()
        form = QFormLayout(side)
        form.setContentsMargins(0, 0, 8, 0)
        form.addRow(theme.heading("Rankings"))
        form.addRow(self.rankings)
        form.addRow(
            controls.row(
                controls.button("Add a file…", self._add), controls.button("Drop files", self._drop)
            )
        )
        form.addRow(controls.button("Choose the truth…", self._choose_truth))
        form.addRow(self._report)
        form.addRow(self.completeness)
        options = QWidget()
        folded = QFormLayout(options)
        folded.setContentsMargins(0, 0, 0, 0)
        folded.addRow(self.log_x)
        folded.addRow("Against", self.quantity)
        folded.addRow("Base rate", self.base_rate)
        form.addRow(controls.fold("Options of the plots", options))
        form.addRow(options)
        hint = "Click a curve, a table's cell or a gallery to see those objects in the grid."
        form.addRow(theme.label(hint, colour=theme.QUIET, wrap=True))
        return controls.side_panel(side, 270)

    def _start(
        self,
        work: Work[object],
        done: Callable[..., object],
        batch: Callable[..., object] = lambda _: None,
    ) -> None:
        if self._job is not None:
            self._job.cancel()
        self._job = self._session.jobs.start(
            work, done, batch=batch, failed=self._explain, quiet=True
        )

    def _gather(self) -> None:
        if not self.isVisible():
            return
        session, gathered = self._session, ReviewRankings.of(self._session.review)
        self.summary.setText("Comparing…")

        def work() -> Work[object]:
            yield Progress("Reading")
            yield from gathered.read_others()
            return (yield from gathered.with_radii(gathered.reference(session.truth)))

        self._start(work(), partial(self._list, gathered))

    def _list(self, gathered: ReviewRankings, truth: Truth | None) -> None:
        wanted = [ranking for ranking in gathered.rankings if ranking.name not in self._unticked]
        ticked = (usable_together(truth, wanted) if truth else []) or wanted
        gathered.notes += [
            f"{ranking.name} is not ticked: with it, no lenses or no non-lenses would be left."
            for ranking in wanted
            if ranking not in ticked
        ]
        self._gathered, self._truth = gathered, truth
        self.rankings.clear()
        for ranking in gathered.rankings:
            item = QListWidgetItem(ranking.name)
            item.setCheckState(
                Qt.CheckState.Checked if ranking in ticked else Qt.CheckState.Unchecked
            )
            self.rankings.addItem(item)
        chosen = self.quantity.currentData()
        self.quantity.clear()
        for name in (truth.quantities if truth else []) or [RADIUS]:
            self.quantity.addItem(name, name)
        controls.choose(self.quantity, chosen)
        self._compare()

    def _tick(self, item: QListWidgetItem) -> None:
        self._unticked -= {item.text()}
        self._unticked |= {item.text()} if item.checkState() == Qt.CheckState.Unchecked else set()
        self._compare()

    def _compare(self) -> None:
        assert self._gathered is not None
        items, truth = map(self.rankings.item, range(self.rankings.count())), self._truth
        ticks = [bool(item and item.checkState() == Qt.CheckState.Checked) for item in items]
        rankings = [
            ranking for ranking, tick in zip(self._gathered.rankings, ticks, strict=True) if tick
        ]

        def work() -> Work[object]:
            if not rankings or truth is None:
                lacking = (
                    "Grade some pages, or choose the truth, to judge the scores by."
                    if rankings
                    else NOTHING_YET
                )
                raise LensfindError("Tick a ranking." if ticks and not rankings else lacking)
            comparison = Comparison(truth, rankings)
            yield Progress(
                "Comparing", total=len(comparison.rocs), batch=comparison
            )  # sorted off the window's thread
            yield from comparison.find_intervals()
            return comparison

        self._start(work(), self._take, self._take)

    def _take(self, comparison: Comparison) -> None:
        fresh, self.comparison = comparison is not self.comparison, comparison
        if fresh or self.tabs.currentIndex() == 0:  # the intervals are on the first tab only
            self._show()

    def _explain(self, error: Exception) -> None:
        self.comparison, self._problem = None, with_options(error)
        self._show()
        if not isinstance(error, LensfindError):
            raise error

    def _sections(self) -> dict[str, Callable[[], list[Exhibit]]]:
        gathered, sections = self._gathered, {}
        if self.comparison:
            quantity, base_rate = self.quantity.currentData(), 1 / self.base_rate.value()
            sections = figures.sections(
                self.comparison,
                log_x=self.log_x.isChecked(),
                quantity=quantity,
                base_rate=base_rate,
            )
        elif gathered:
            unknown = np.full(len(gathered.ids), np.nan)
            sections["Scores"] = lambda: [
                figures.score_plot(r, unknown) for r in gathered.rankings if not r.is_grade
            ]
        truth = self._truth if self._truth and not self._truth.stand_in else None
        sections["My eyes"] = partial(eye_exhibits, self._session.review, truth)
        if gathered and (team := gathered.team):
            sections["Team"] = lambda: list(team_exhibits(team))
        if result := self.completeness.result:
            sections["Completeness"] = result.exhibits
        return sections

    def _show(self, *_: object) -> None:
        name = self.tabs.tabText(self.tabs.currentIndex())
        notes = self._gathered.notes if self._gathered else []
        said = [self.comparison.summary if self.comparison else "", *notes]
        self.completeness.setVisible(name == "Completeness")
        if name == "Completeness":
            said = list(result.remarks) if (result := self.completeness.result) else []
        self._report.setEnabled(self.comparison is not None)
        sections = self._sections()
        exhibits = [one for section in TABS[name] for one in sections.get(section, list)()]
        # An empty plot says what it lacks, but beside full ones it would only take their room.
        full = [one for one in exhibits if not isinstance(one, Plot) or one.series]
        lacking = dict.fromkeys(
            one.note for one in exhibits if isinstance(one, Plot) and not one.series
        )
        self.summary.setText(with_options(" ".join([*said, *lacking]).strip()))
        self.board.show_exhibits(full, EMPTY.get(name, self._problem))

    def show_tab(self, name: str) -> None:
        """Show one of the `TABS`."""
        self.tabs.setCurrentIndex(list(TABS).index(name))

    def _pick(self, title: str, places: Indices) -> None:
        ids = self._session.review.cutouts.ids
        if picked := [ids[place] for place in places.tolist() if place < len(ids)]:
            self._show_objects(title, picked)

    def _choose_truth(self) -> None:
        if path := dialogs.ask_table("The truth: id, is_lens and Einstein radius"):
            self._session.set_truth(path)
            self._gather()

    def _add(self) -> None:
        if path := dialogs.ask_file("A review, or a table of grades or scores", "All files (*)"):
            self._session.configure(
                rankings=tuple(dict.fromkeys([*self._session.settings.rankings, str(path)]))
            )
            self._gather()

    def _drop(self) -> None:
        self._session.configure(rankings=())
        self._gather()

    def _save_report(self) -> None:
        from lensfind_core.publish.report import write_report

        session, comparison = self._session, self.comparison
        if comparison and (
            out := dialogs.ask_output(session, "Save a report", "report", "HTML (*.html)")
        ):
            sections = self._sections()
            eyes = sections["My eyes"]()  # now: only this thread may read the review
            sections["My eyes"] = lambda: eyes
            ids, cutouts = comparison.truth.ids, session.review.cutouts
            work = write_report(out, comparison.summary, sections, ids, cutouts)
            session.jobs.start(work, lambda _: session.said.emit(f"Wrote {out}."))
