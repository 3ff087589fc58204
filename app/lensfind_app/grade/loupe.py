"""The loupe: the highlighted cutout in every view and band, with all that is known of it."""

from functools import partial

import numpy as np
from PyQt6.QtCore import QPointF
from PyQt6.QtGui import QHideEvent, QShowEvent
from PyQt6.QtWidgets import QSizePolicy, QVBoxLayout, QWidget

from lensfind_app.grade import fit_view
from lensfind_app.grade.captions import describe
from lensfind_app.grade.on_screen import OnScreen
from lensfind_app.grade.panes import Pane, Panes
from lensfind_app.session.page_images import to_image
from lensfind_app.session.session import Session
from lensfind_app.widgets import theme
from lensfind_app.widgets.cells import Cell
from lensfind_core.cutouts.collection import Cutout, CutoutInfo
from lensfind_core.display.picture import as_picture
from lensfind_core.display.views import VIEWS, band_views
from lensfind_core.review.notes import RADIUS, DrawnRadius
from lensfind_core.runtime.arrays import Pixels
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.screening.verdicts import SCREENING

HINT = (
    "The wheel zooms and dragging pans. Drag with the right button to measure the Einstein radius. "
    "F fits a lens."
)
MAX_EPOCHS = 8


class Loupe(QWidget):
    """Follows the highlight, so that the page can be graded one cutout at a time."""

    def __init__(self, session: Session, on_screen: OnScreen) -> None:
        super().__init__()
        self._session, self._on_screen = session, on_screen
        self._shown: CutoutInfo | None = None
        self._polar: list[Pane] = []
        self._epochs: dict[int, Cutout | None] = {}  # by place; None until it has been read
        self._loaded: bool | None = None  # False while it is loading
        self.panes, self.fit = Panes(), fit_view.FitView(session)
        self.readout, self.facts = theme.label(HINT, colour=theme.QUIET), theme.label(wrap=True)
        self.readout.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.facts.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.facts.setFixedHeight(4 * self.facts.fontMetrics().lineSpacing())
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 4)
        for widget in (self.panes, self.readout, self.facts):
            layout.addWidget(widget, widget is self.panes)
            widget.setContentsMargins(10, 0, 10, 0)
        self.panes.hovered.connect(self._read_out)
        self.panes.measured.connect(self._keep_radius)
        self.panes.clicked.connect(self._keep_click)
        self.panes.painted.connect(self._record_painted)
        for signal in (
            session.page_changed,
            session.marks_changed,
            session.settings_changed,
            self.fit.changed,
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
        if not session.grading.page:
            self._shown, panes.panes = None, []
            panes.repaint()
            return
        index = min(session.grading.highlight, len(session.grading.page) - 1)
        info, cutout, _ = session.pictures[session.grading.page[index].id]
        if moved := info != self._shown:
            self._shown, self._polar = info, self._polar_panes(cutout) if cutout else []
            panes.cutout, panes.centre = cutout, QPointF()
            panes.cancel_drag()  # it began on another object
            self._fetch_epochs(info)
        first = Pane(
            describe(session, index), session.pictures.image(info.id, session.settings.view)
        )
        fitted = cutout if self.fit.on else None
        panes.panes = (
            self.fit.panes(first, info, fitted)
            if fitted
            else [first, *self._other_panes(info, cutout)]
        )
        if not panes.dragging:
            panes.radius_pix = self._drawn(info).in_pixels(self._scale_arcsec)
        self.facts.setText(self.fit.summary if fitted else "")
        self.facts.setVisible(bool(fitted))
        if moved or not panes.underMouse():
            self._read_out(None)
        if moved:  # now, or the next key would find another object on the screen
            panes.repaint()
        panes.update()
        if cutout and self._loaded is None:
            self._load(cutout)

    def _other_panes(self, info: CutoutInfo, cutout: Cutout | None) -> list[Pane]:
        session = self._session
        views = VIEWS | band_views(cutout.bands) if cutout else {}
        colour = bool(cutout and len(cutout.bands) > 1)
        others = [
            Pane(Cell(view.title), session.pictures.image(info.id, name))
            for name, view in views.items()
            if name != session.settings.view
            and (colour or not view.needs_colour)
            and (self._loaded or not view.compiled)
        ]
        return [*self._epoch_panes(info), *others, *self._polar]

    def _load(self, cutout: Cutout) -> None:
        """Load the compiled code of the polar and subtracted views, which follow when it is there."""
        stretch = self._session.settings.stretch

        def load() -> Work[None]:
            yield Progress("Loading")
            _polar_views(cutout)
            for view in VIEWS.values():
                if view.compiled:
                    view.draw(cutout, stretch)

        def loaded(_: None) -> None:
            self._loaded = True
            self._polar = self._polar_panes(self.panes.cutout) if self.panes.cutout else []
            self._refresh()

        self._loaded = False
        self._session.jobs.start(load(), loaded, quiet=True)

    def _polar_panes(self, cutout: Cutout) -> list[Pane]:
        views = _polar_views(cutout) if self._loaded else {}
        return [
            Pane(Cell(name), to_image(as_picture(255 * values[None]).render()), on_sky=False)
            for name, values in views.items()
        ]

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
            self.readout.setText(fit_view.HINT if self.fit.on else HINT)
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


def _polar_views(cutout: Cutout) -> dict[str, Pixels]:
    from lensfind_core.finder.explaining import polar_views

    return polar_views(cutout)
