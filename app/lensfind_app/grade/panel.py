"""The side panel of the Grade workspace."""

import math
from functools import partial
from html import escape

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QKeyEvent
from PyQt6.QtWidgets import (
    QApplication,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QSizePolicy,
    QSlider,
    QWidget,
)

from lensfind_app.grade.panel_tips import TIPS
from lensfind_app.grade.stage import Stage
from lensfind_app.grade.text_boxes import CompletingBox
from lensfind_app.session.session import Session
from lensfind_app.widgets import controls, theme
from lensfind_core.display.marks import GRADE_COLOURS
from lensfind_core.display.planes import display_bands
from lensfind_core.display.views import VIEWS, band_views
from lensfind_core.errors import LensfindError, UnwritableError
from lensfind_core.finder.ranking import SCORING
from lensfind_core.review.columns import filter_names
from lensfind_core.review.settings import MAX_BURNOUT, MAX_GRID
from lensfind_core.tables.roles import ROLES, plain

SLIDER_STEPS = 16  # for each doubling of the burnout
# Each with the `by` and the `column` of an order.
ORDERS = (
    ("Score", ("score", "")),
    ("Name", ("name", "")),
    ("Shuffled", ("shuffle", "")),
    ("Grade", ("column", "grade")),
    ("Likeness (M)", ("likeness", "")),
    ("As listed", ("listed", "")),
)
POSITIONS = (*ROLES["ra"], *ROLES["dec"])  # columns that are not offered as scores
REJECTED = (("left out", "hide"), ("shown too", "show"), ("only they", "only"))


class Panel(QWidget):
    """Display, grid and order. A box keeps the keyboard until Enter, Esc or a click."""

    def __init__(self, session: Session, stage: Stage) -> None:
        super().__init__()
        self._session, self._stage = session, stage
        self._form = QFormLayout(self)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._add_display()
        self._add_order()
        self._form.addRow(theme.heading("Grades"))
        self._names = [theme.label(colour=colour) for colour in GRADE_COLOURS]
        for label in reversed(self._names):
            self._form.addRow(label)
        self._passed = theme.label(colour=theme.QUIET, wrap=True)
        self._form.addRow(self._passed)
        numbers = self.findChildren(QDoubleSpinBox)
        self._boxes: list[QWidget] = [*numbers, self.where]
        for box in numbers:
            box.editingFinished.connect(partial(self._hand_back, box))
            box.valueChanged.connect(partial(self._stepped, box))
        self._form.setRowVisible(self.filter_error, False)
        self._explain()
        session.settings_changed.connect(self._show)
        session.page_changed.connect(self._name_the_order)
        session.runner(SCORING).progressed.connect(self._name_the_order)
        session.pictures.page_arrived.connect(self._show)  # which tells pictures from linear data
        self._show()

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        """Leave a box as it was on Esc."""
        if event and event.key() == Qt.Key.Key_Escape:
            self.where.setText(self._session.settings.order.where)
            self._show_filter_error("")
            for box in self.findChildren(QDoubleSpinBox):
                controls.set_number(box, box.value())
            self._stage.setFocus()
        else:
            super().keyPressEvent(event)

    def focusNextPrevChild(self, forwards: bool) -> bool:
        """Let Tab go round the boxes: on the stage, what is typed next would be grades."""
        boxes = [box for box in self._boxes if box.isVisible()]
        for at, box in enumerate(boxes):
            if box.hasFocus():
                following = boxes[(at + (1 if forwards else -1)) % len(boxes)]
                following.setFocus(Qt.FocusReason.TabFocusReason)
                return True
        return super().focusNextPrevChild(forwards)

    def _hand_back(self, box: QWidget) -> None:
        if box.hasFocus():  # or else the user has already put the keyboard somewhere
            self._stage.setFocus()

    def _stepped(self, box: QWidget, _value: float) -> None:
        if QApplication.mouseButtons() != Qt.MouseButton.NoButton:  # a click on its arrows
            self._hand_back(box)

    def _add_display(self) -> None:
        session, form = self._session, self._form
        bands = session.review.cutouts.bands
        reach = round(SLIDER_STEPS * math.log2(MAX_BURNOUT))
        self.burnout = QSlider(Qt.Orientation.Horizontal)
        self.burnout.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.burnout.setRange(-reach, reach)
        self.burnout.actionTriggered.connect(
            lambda _: session.burn(2 ** (self.burnout.sliderPosition() / SLIDER_STEPS))
        )
        self._factor = theme.label(colour=theme.QUIET)
        self._factor.setFixedWidth(44)
        self.percentile = controls.number(50, 100, self._restretch, step=0.5, decimals=1)
        self.floor = controls.number(0.5, 1000, self._restretch, decimals=1, suffix=" σ")
        self.smoothing = controls.number(
            -0.1, 5, self._restretch, step=0.1, decimals=1, suffix=" px", lowest_means="auto"
        )
        offered = VIEWS | band_views(bands if len(bands) > 1 else ())
        views = [(view.title, name) for name, view in offered.items()]
        self.view = controls.choice(views, lambda: session.show_view(self.view.currentData()))
        self.beside = controls.choice(
            [("nothing", ""), *views], lambda: self._stage.show_beside(self.beside.currentData())
        )
        self.grey_sky = controls.checkbox("Grey sky", lambda on: session.restretch(grey_sky=on))
        self.channels = [
            controls.choice(((b, b) for b in bands), self._restretch) for _ in range(3)
        ]
        self.true_colours = controls.checkbox(
            "True colours", lambda on: session.restretch(true_colours=on)
        )
        self.inverted = controls.checkbox(
            "Dark on white", lambda on: session.restretch(inverted=on)
        )
        for box, colour in zip(self.channels, ("Blue", "Green", "Red"), strict=True):
            box.setToolTip(colour)
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self._channel_row = controls.row(*self.channels[::-1])
        form.addRow(theme.heading("Display"))
        form.addRow("View", self.view)
        form.addRow("Beside it", self.beside)
        self._burnout_row = controls.row(self.burnout, self._factor)
        form.addRow("Burnout", self._burnout_row)
        form.addRow("Percentile", self.percentile)
        form.addRow("Noise floor", self.floor)
        form.addRow("Smoothing", self.smoothing)
        if max(map(len, bands), default=0) > 1:  # longer names take the label's room too
            form.addRow(self._channel_row)
        else:
            form.addRow("R, G, B", self._channel_row)
        form.addRow(controls.row(self.grey_sky, self.true_colours))
        form.addRow("", self.inverted)
        self.columns, self.rows = (controls.number(1, MAX_GRID, self._resize) for _ in range(2))
        form.addRow("Grid", controls.row(self.columns, self.rows))

    def _add_order(self) -> None:
        session, form = self._session, self._form
        self.order = controls.choice([], self._reorder)
        self.ranking = controls.choice([], lambda: session.rank_by(self.ranking.currentData()))
        self.rejected = controls.choice(REJECTED, self._reorder)
        self._columns: list[str] = []
        self._applied = ""  # the filter in use
        self._offered: object = None
        self.descending = controls.checkbox("Highest first", lambda _: self._reorder())
        self.seed = controls.number(0, 999_999, self._reorder)
        self.top = controls.number(0, 1e9, self._reorder, step=100, lowest_means="all")
        self.where = CompletingBox(r"(?<![\w.\"'])[^\W\d]\w*", lambda: filter_names(session.review))
        self.where.setPlaceholderText("grade >= 3")
        self.where.editingFinished.connect(self._filter)
        self.filter_error = theme.label(colour=theme.ALARM, wrap=True)
        self.filter_error.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Minimum)
        self.caption = controls.choice(
            [],
            lambda: session.configure(shown_column=self.caption.currentData()),
        )
        self.blind = controls.checkbox(
            "Hide scores", lambda on: session.configure(show_scores=not on)
        )
        form.addRow(theme.heading("Order"))
        self._picked = theme.label(colour=theme.ACCENT, wrap=True)
        self._everything = controls.button(
            "Show all objects", lambda: session.pager.start_over(picked="", by="score")
        )
        self._everything.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        form.addRow(self._picked)
        form.addRow(self._everything)
        form.addRow("By", self.order)
        form.addRow("Scores", self.ranking)
        form.addRow("", self.descending)
        form.addRow("Seed", self.seed)
        form.addRow("Keep top", self.top)
        form.addRow("Filter", self.where)
        form.addRow(self.filter_error)
        form.addRow("Rejected", self.rejected)
        form.addRow("Caption", self.caption)
        form.addRow("", self.blind)

    def _restretch(self) -> None:
        bands = tuple(box.currentData() for box in self.channels)
        usual = display_bands(self._session.review.cutouts.bands)
        self._session.restretch(
            percentile=self.percentile.value(),
            floor_sigma=self.floor.value(),
            smoothing_pix=None if self.smoothing.value() < 0 else self.smoothing.value(),
            bands=() if bands == usual or len(usual) < 3 else bands,
        )

    def _resize(self) -> None:
        self._session.pager.resize(int(self.columns.value()), int(self.rows.value()))

    def _reorder(self) -> None:
        by, column = self.order.currentData()
        order = {
            "by": by,
            "column": column,
            "descending": self.descending.isChecked(),
            "seed": int(self.seed.value()),
            "top": int(self.top.value()) or None,
            "where": self._session.settings.order.where,
            "picked": self._session.settings.order.picked,
            "rejected": self.rejected.currentData(),
        }
        if order != vars(self._session.settings.order):
            self._session.pager.start_over(**order)

    def _filter(self) -> None:
        """Apply the filter. If it is wrong, the box keeps the text and the keyboard."""
        where = self.where.text().strip()
        try:
            if where != self._session.settings.order.where:
                self._session.pager.start_over(where=where)
        except UnwritableError:
            raise
        except LensfindError as error:
            text = str(error).replace(str(self._session.review.path), "The review")
            self._show_filter_error(text.replace("the cut", "the filter"))
        else:
            self._show_filter_error("")
            self._hand_back(self.where)

    def _show_filter_error(self, text: str) -> None:
        self.filter_error.setText(text)
        self._form.setRowVisible(self.filter_error, bool(text))

    def _explain(self) -> None:
        """Give each control, and its label, a tooltip."""
        for name, tip in TIPS.items():
            control = getattr(self, name)
            field = self._burnout_row if control is self.burnout else control
            for widget in filter(None, (control, self._form.labelForField(field))):
                widget.setToolTip(f"<p>{escape(tip)}</p>")

    def _name_the_order(self) -> None:
        """Say "Score" only where the open page follows the scores."""
        session, text = self._session, ORDERS[0][0]
        if session.settings.order.by == "score" and not session.has_scores:
            text = "Name, for now"
        elif session.page_lacks_ranking:
            text = "Score, next page"
        if text != self.order.itemText(0):
            self.order.setItemText(0, text)

    def _offer_columns(self) -> None:
        review = self._session.review
        attached, scoring = review.attached, review.findings.get(SCORING.name)
        finder = (
            review.settings.finders.get(scoring.run.stored_key, "finder") if scoring else "finder"
        )
        names = [*review.findings.columns, *review.team_table.columns, *attached.columns]
        if (names, finder) != self._offered:
            self._columns, self._offered = names, (names, finder)
            numeric = [
                name
                for name, (_, own) in attached.columns.items()
                if name == review.ranking
                or (plain(own) not in POSITIONS and attached.may_rank(name))
            ]
            rankings = [(attached.title(name), name) for name in numeric]
            controls.offer(self.ranking, [(finder[:1].upper() + finder[1:], ""), *rankings])
            controls.offer(self.order, [*ORDERS, *((name, ("column", name)) for name in names)])
            controls.offer(self.caption, [("none", ""), *((name, name) for name in names)])
            for box in (self.ranking, self.order, self.caption):
                if view := box.view():  # the open list shows long names whole
                    view.setMinimumWidth(view.sizeHintForColumn(0) + 3 * controls.SCROLL_BAR_PIX)

    def _show(self) -> None:
        self._offer_columns()
        settings, form = self._session.settings, self._form
        stretch, order = settings.stretch, settings.order
        bands = stretch.bands or display_bands(self._session.review.cutouts.bands)
        self.burnout.setValue(round(SLIDER_STEPS * math.log2(settings.burnout)))
        self._factor.setText(f"×{settings.burnout:.2g}")
        for box, value in (
            (self.percentile, stretch.percentile),
            (self.floor, stretch.floor_sigma),
            (self.smoothing, -1 if stretch.smoothing_pix is None else stretch.smoothing_pix),
            (self.columns, settings.columns),
            (self.rows, settings.rows),
            (self.seed, order.seed),
            (self.top, order.top or 0),
        ):
            if box.value() != max(value, box.minimum()):
                controls.set_number(box, value)
        controls.choose(self.view, settings.view)
        controls.choose(self.beside, settings.second_view)
        for grade, (label, name) in enumerate(zip(self._names, settings.grade_names, strict=True)):
            label.setText(f"{grade}   {name}")
        meaning = "an earlier grade stands" if settings.earlier_grades_stand else "counts as 0"
        meaning = "the votes stand" if self._session.review.team else meaning
        self._passed.setText(f"✓  Passed: {meaning}")
        self._picked.setText(f"Only: {order.picked}")
        colours = bands if len(bands) == 3 else display_bands(self._session.review.cutouts.bands)
        for channel, band in zip(self.channels, colours, strict=False):
            controls.choose(channel, band)
        controls.choose(self.order, (order.by, order.column if order.by == "column" else ""))
        controls.choose(self.ranking, self._session.review.ranking)
        controls.choose(self.caption, settings.shown_column)
        controls.choose(self.rejected, order.rejected)
        self.ranking.setToolTip(f"<p>{escape(self.ranking.currentText())}. {TIPS['ranking']}</p>")
        self._name_the_order()
        if order.where != self._applied or not (self.where.hasFocus() or self.filter_error.text()):
            self._applied = order.where
            self.where.setText(order.where)
            self._show_filter_error("")
        for check, on in (
            (self.true_colours, stretch.true_colours),
            (self.inverted, stretch.inverted),
            (self.grey_sky, stretch.grey_sky),
            (self.descending, order.descending),
            (self.blind, not settings.show_scores),
        ):
            check.setChecked(on)
        linear = not self._session.shows_pictures
        self.true_colours.setVisible(linear and len(bands) > 1)
        self.grey_sky.setVisible(len(bands) > 1 and (linear or settings.views != ("bigeye",)))
        for field, shown in (
            (self.percentile, linear),
            (self.floor, linear),
            (self.smoothing, linear),
            (self.inverted, linear and (len(bands) == 1 or settings.view not in VIEWS)),
            (self.caption, bool(self._columns)),
            (self.rejected, self._session.review.findings.can_reject),
            (self._picked, bool(order.picked)),
            (self._everything, bool(order.picked)),
            (self.descending, order.by == "column"),
            (self.seed, order.by == "shuffle"),
        ):
            if form.isRowVisible(field) != shown:
                form.setRowVisible(field, shown)
        if form.isRowVisible(self._channel_row) != (len(bands) > 1):
            form.setRowVisible(self._channel_row, len(bands) > 1)
