"""The loupe: the highlighted cutout in the views and bands that the user chooses."""

from functools import partial

import numpy as np
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtGui import QHideEvent, QShowEvent
from PyQt6.QtWidgets import QLabel, QMenu, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from lensfind_app.grade import fit_view
from lensfind_app.grade.captions import describe
from lensfind_app.grade.finder_view import FinderView
from lensfind_app.grade.on_screen import OnScreen
from lensfind_app.grade.panes import FINDER_TITLE, Pane, Panes
from lensfind_app.session.session import Session
from lensfind_app.widgets import controls, theme
from lensfind_app.widgets.cells import Cell
from lensfind_core.cutouts.collection import Cutout, CutoutInfo
from lensfind_core.display.views import VIEWS, View, band_views
from lensfind_core.review.notes import RADIUS, DrawnRadius
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.screening.verdicts import SCREENING

HINT = "The wheel zooms, dragging pans, and the right button measures the Einstein radius. F fits a lens."
EPOCHS, FINDER = "epochs", "finder"  # panels that are no views
MAX_EPOCHS = 8


class Loupe(QWidget):
    """Follows the highlight, so that the page can be graded one cutout at a time."""

    def __init__(self, session: Session, on_screen: OnScreen) -> None:
        super().__init__()
        self._session, self._on_screen = session, on_screen
        self._shown: CutoutInfo | None = None
        self._epochs: dict[int, Cutout | None] = {}  # by place; None until it has been read
        self._loaded: bool | None = None  # False while it is loading
        self.panes, self.fit = Panes(), fit_view.FitView(session)
        self._finder = FinderView(session.jobs)
        # The lines have fixed heights, so that no picture moves under the pointer.
        self.facts, self.hint, self.readout = (
            _lines(2, theme.TEXT),
            _lines(1),
            _lines(1, theme.TEXT),
        )
        self.menu, self.chooser = QMenu(self), QPushButton("Panels")
        self.menu.aboutToShow.connect(self._offer_panels)
        self.chooser.setMenu(self.menu)
        self.chooser.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.chooser.setToolTip("Choose what the loupe shows")
        lines, layout = QVBoxLayout(), QVBoxLayout(self)
        for line in (self.facts, self.hint, self.readout):
            lines.addWidget(line)
        below = controls.row(self.chooser)
        below.insertLayout(0, lines, 1)
        below.setContentsMargins(8, 0, 8, 2)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.panes, 1)
        layout.addLayout(below)
        self.panes.hovered.connect(self._read_out)
        self.panes.measured.connect(self._keep_radius)
        self.panes.clicked.connect(self._keep_click)
        self.panes.painted.connect(self._record_painted)
        for signal in (
            session.page_changed,
            session.marks_changed,
            session.settings_changed,
            session.pictures.restretched,
            self.fit.changed,
            self._finder.changed,
        ):
            signal.connect(self._refresh)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._refresh()

    def hideEvent(self, event: QHideEvent | None) -> None:
        self.panes.cancel_drag()

    def _refresh(self) -> None:
        session, panes = self._session, self.panes
        if not self.isVisible():
            return
        info = session.inspected
        cutout = session.pictures[info.id].cutout if info else None
        if moved := info != self._shown or cutout is not panes.cutout:
            self._shown, panes.cutout, panes.centre = info, cutout, QPointF()
            panes.cancel_drag()  # it began on another object
            self._read_out(None)
            if info:
                self._fetch_epochs(info)
        panes.panes = self._panes_of(info, cutout) if info else []
        if info and not panes.dragging:
            panes.radius_pix = self._drawn(info).in_pixels(self._scale_arcsec)
        self.facts.setText(self.fit.summary if self.fit.on and cutout else "")
        self.facts.setToolTip(self.facts.text())
        self.facts.setVisible(self.fit.on)
        self.chooser.setVisible(not self.fit.on)
        self.hint.setText(fit_view.HINT if self.fit.on else HINT)
        self.hint.setToolTip(self.hint.text())
        if moved:  # now, or the next key would find another object on the screen
            panes.repaint()
        panes.update()

    def _panes_of(self, info: CutoutInfo, cutout: Cutout | None) -> list[Pane]:
        session, hidden = self._session, self._session.review.hidden_panels
        cell = describe(session, session.grading.page.index(info))
        first = Pane(cell, session.pictures.image(info.id, session.settings.view))
        if cutout is None:
            return [first]
        if self.fit.on:
            return self.fit.panes(first, info, cutout)
        panes = [first, *(() if EPOCHS in hidden else self._epoch_panes(info))]
        for name, view in _views_of(cutout).items():
            if name != session.settings.view and name not in hidden:
                ready = not view.compiled or self._has_compiled(cutout)
                image = session.pictures.image(info.id, name) if ready else None
                panes.append(Pane(Cell(view.title), image))
        if FINDER not in hidden:  # the arc map is a verdict, so it hides with the scores
            with_arcs = session.settings.show_scores and not session.anonymous
            panes += self._finder.panes(cutout, first.image, with_arcs=with_arcs)
        return panes

    def _offer_panels(self) -> None:
        review, cutout = self._session.review, self.panes.cutout
        titles = {name: view.title for name, view in (_views_of(cutout) if cutout else {}).items()}
        titles |= {EPOCHS: "Other epochs"} if self._epochs else {}
        self.menu.clear()
        for name, title in (titles | {FINDER: FINDER_TITLE}).items():
            action = self.menu.addAction(title.replace("&", "&&"))
            assert action is not None
            action.setCheckable(True)
            action.setChecked(name not in review.hidden_panels or name == review.settings.view)
            action.setEnabled(name != review.settings.view)  # the large picture
            action.triggered.connect(partial(self._toggle_panel, name))

    def _toggle_panel(self, name: str, _checked: bool) -> None:
        review = self._session.review
        review.hide_panels(review.hidden_panels ^ {name})
        self._refresh()

    def _has_compiled(self, cutout: Cutout) -> bool:
        """Tell whether the views' compiled code is loaded; if not, load it in the background."""
        stretch = self._session.settings.stretch

        def load() -> Work[None]:
            yield Progress("Loading")
            for view in VIEWS.values():
                if view.compiled:
                    view.draw(cutout, stretch)

        def loaded(_: None) -> None:
            self._loaded = True
            self._refresh()

        if self._loaded is None:
            self._loaded = False
            self._session.jobs.start(load(), loaded, quiet=True)
        return self._loaded

    def _fetch_epochs(self, info: CutoutInfo) -> None:
        """Start reading the object's epochs, from the best seeing to the worst, if it has several."""
        review = self._session.review
        place = review.cutouts.place(info.id)
        places = [] if place is None else review.epochs.siblings(place, MAX_EPOCHS).tolist()
        epochs = self._epochs = dict.fromkeys(places if len(places) > 1 else ())

        def take(at: int, _: CutoutInfo, cutout: Cutout | None) -> None:
            epochs[at] = cutout
            self._refresh()

        for at in epochs:
            self._session.pictures.fetch(
                review.cutouts, review.cutouts.ids[at], self, partial(take, at)
            )

    def _epoch_panes(self, info: CutoutInfo) -> list[Pane]:
        session, review = self._session, self._session.review
        screened, panes = review.findings.get(SCREENING.name), []
        for at, cutout in () if session.anonymous else self._epochs.items():
            name, seeing = review.cutouts.ids[at], review.epochs.seeing[at]
            own = screened.rows["stellarity"][at] if screened else np.nan
            cell = Cell(
                f"seeing {seeing:.2f}″" if seeing > 0 else name,
                highlighted=name == info.id,
                details=((f"★ {own:.2f}", ""),) if own >= 0 else (),
            )
            panes.append(Pane(cell, session.pictures.image_of(cutout) if cutout else None))
        return panes

    def _read_out(self, place: tuple[float, float] | None) -> None:
        cutout = self.panes.cutout
        if place is None or cutout is None:
            self.readout.clear()
            return
        x, y = (
            int(np.clip(round(at), 0, size - 1))
            for at, size in zip(place, cutout.pixels.shape[:0:-1], strict=True)
        )
        parts = [
            f"x {x}  y {y}",
            *(
                f"{band} {value:.4g}"
                for band, value in zip(cutout.bands, cutout.pixels[:, y, x], strict=True)
            ),
        ]
        parts += ["{:.6f} {:+.6f}".format(*cutout.wcs.to_sky(*place))] if cutout.wcs else []
        if any(radius := DrawnRadius.drawn(self.panes.radius_pix, cutout.pixel_scale_arcsec)):
            parts.append(f"radius {radius}")
        self.readout.setText("     ".join(parts))

    @property
    def _scale_arcsec(self) -> float | None:
        return self.panes.cutout.pixel_scale_arcsec if self.panes.cutout else None

    def _drawn(self, info: CutoutInfo) -> DrawnRadius:
        review = self._session.review
        note = review.note(info.id, RADIUS)
        return DrawnRadius.from_note(note, review.stated_scale_arcsec if note else None)

    def _keep_radius(self, radius_pix: float) -> None:
        if self._shown and self._on_screen.admits([self._shown]):
            self._session.set_note(
                self._shown, RADIUS, DrawnRadius.drawn(radius_pix, self._scale_arcsec).as_note()
            )

    def _keep_click(self, x: float, y: float, mask: bool) -> None:
        if self.fit.on and self._shown and self._on_screen.admits([self._shown]):
            self.fit.click(self._shown, x, y, mask=mask)

    def _record_painted(self) -> None:
        self._on_screen.record(self, [self._shown] if self._shown else [])


def _views_of(cutout: Cutout) -> dict[str, View]:
    views = VIEWS | band_views(cutout.bands)
    return {
        name: one for name, one in views.items() if len(cutout.bands) > 1 or not one.needs_colour
    }


def _lines(count: int, colour: str = theme.QUIET) -> QLabel:
    label = theme.label(colour=colour, wrap=count > 1)
    label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    label.setFixedHeight(count * label.fontMetrics().lineSpacing() + 2)
    return label
