"""The loupe: the highlighted cutout in every view and band, with all that is known of it."""

import time

import numpy as np
from PyQt6.QtCore import QPointF
from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QSizePolicy, QVBoxLayout, QWidget

from lensfind_app import theme
from lensfind_app.grade.captions import Cell, describe, sign_of
from lensfind_app.grade.panes import Pane, Panes
from lensfind_app.grade.tiles import to_image
from lensfind_app.session import Session
from lensfind_core.arrays import Pixels
from lensfind_core.batches import Progress, Work
from lensfind_core.cutouts.collection import Cutout, Sighting
from lensfind_core.display.bigeye import as_picture
from lensfind_core.display.views import BAND_VIEW, VIEWS, picture_of, view_title
from lensfind_core.review.marks import mark_of
from lensfind_core.review.pages import split_entry
from lensfind_core.tables.sky import iau_name

HINT = (
    "The wheel zooms and dragging pans. Drag with the right button to measure the Einstein radius."
)
MAX_FACTS = 40
MAX_PASSES = 8


class Loupe(QWidget):
    """Follows the highlight, so that the page can be graded one cutout at a time."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._shown: Sighting | None = None
        self._polar: list[Pane] = []
        self._loaded: bool | None = None  # False while it is loading
        self.panes = Panes()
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
        for signal in (session.page_changed, session.marks_changed, session.settings_changed):
            signal.connect(self._refresh)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._refresh()

    def _refresh(self) -> None:
        session, panes = self._session, self.panes
        if not self.isVisible() or panes.dragging:
            return
        if not session.grading.page:
            panes.panes = []
            panes.update()
            return
        index = min(session.grading.highlight, len(session.grading.page) - 1)
        sighting, cutout, _ = session.tiles[session.grading.page[index].id]
        if moved := sighting != self._shown:
            self._shown, self._polar = sighting, self._polar_panes(cutout) if cutout else []
            panes.cutout, panes.centre = cutout, QPointF()
        views = []
        if cutout:
            colour = len(cutout.bands) > 1
            views = [view for view in VIEWS if colour or view not in ("luminance", "difference")]
            views += [BAND_VIEW + band for band in cutout.bands if colour]
        others = [
            Pane(Cell(view_title(v)), session.image(sighting.id, v))
            for v in views
            if v != session.settings.view and (self._loaded or v != "subtracted")
        ]
        panes.panes = [
            Pane(describe(session, index), session.image(sighting.id, session.settings.view)),
            *self._passes(sighting),
            *others,
            *self._polar,
        ]
        field, unit = _radius_field(cutout)
        panes.radius_pix = float(session.review.note(sighting.id, field) or 0) / unit
        self.facts.setText("     ".join(self._facts(sighting)[:MAX_FACTS]))
        if moved:  # now, so that no key can grade an object that was never on the screen
            panes.repaint()
        panes.update()
        if cutout and self._loaded is None:
            self._load(cutout)

    def _load(self, cutout: Cutout) -> None:
        """Load the compiled code of the polar and subtracted views, which follow when it is there."""
        stretch = self._session.settings.stretch

        def load() -> Work[None]:
            yield Progress("Loading")
            _polar_views(cutout)
            picture_of(cutout, "subtracted", stretch)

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

    def _passes(self, sighting: Sighting) -> list[Pane]:
        """Return the object's passes from the best seeing to the worst, if it has several."""
        session, review = self._session, self._session.review
        if session.anonymous or (place := review.cutouts.place(sighting.id)) is None:
            return []
        places, panes = review.visits.siblings(place, MAX_PASSES), []
        for at in places.tolist() if len(places) > 1 else ():
            name, seeing = review.cutouts.ids[at], review.visits.seeing[at]
            own = review.screened.rows["stellarity"][at] if len(review.screened.rows) else np.nan
            cell = Cell(
                f"seeing {seeing:.2f}″" if seeing > 0 else name,
                highlighted=at == place,
                details=((f"★ {own:.2f}", ""),) if own >= 0 else (),
            )
            panes.append(Pane(cell, session.image(name, session.settings.view)))
        return panes

    def _facts(self, sighting: Sighting) -> list[str]:
        session, review = self._session, self._session.review
        name, _ = split_entry(sighting.id)
        field, _ = _radius_field(self.panes.cutout)
        facts = [f"“{text}”"] if (text := review.note(sighting.id, "comment")) else []
        if radius := review.note(sighting.id, field):
            facts.append(f"Einstein radius {radius} {field.rpartition('_')[2]}")
        if session.anonymous or (place := review.cutouts.place(name)) is None:
            return facts
        facts += [iau_name(*position)] if (position := session.sky.position_of(sighting)) else []
        facts += [f"known as {known}"] if (known := session.sky.known_as(sighting)) else []
        for when, kind, pass_name, value in review.history.events_of(
            review.registry.keys.get(name, -1)
        )[-6:]:
            if pass_name == session.settings.pass_name or session.settings.show_earlier:
                what = f"{'' if kind == 'set' else kind} {sign_of(session, mark_of(value)) or 'unseen'} {pass_name}"
                facts.append(
                    f"{time.strftime('%d %b %H:%M', time.localtime(when))}: {what.strip()}"
                )
        shown = (
            column
            for column in (*review.screened.values, *review.attached.columns)
            if session.settings.show_scores
        )
        return facts + [
            f"{column} = {cell}" for column in shown if (cell := review.brief(column, place))
        ]

    def _read_out(self, place: tuple[float, float] | None) -> None:
        cutout = self.panes.cutout
        if place is None or cutout is None:
            self.readout.setText(HINT)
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
        field, unit = _radius_field(cutout)
        parts += (
            [f"radius {self.panes.radius_pix * unit:.2f} {field.rpartition('_')[2]}"]
            if self.panes.radius_pix
            else []
        )
        self.readout.setText("     ".join(parts))

    def _keep_radius(self, radius_pix: float) -> None:
        field, unit = _radius_field(self.panes.cutout)
        if self._shown:
            self._session.set_note(self._shown, field, round(radius_pix * unit, 2) or None)


def _radius_field(cutout: Cutout | None) -> tuple[str, float]:
    """Return the note that holds the radius, and a pixel in its unit."""
    scale = cutout.pixel_scale_arcsec if cutout else None
    return ("measured_radius_arcsec", scale) if scale else ("measured_radius_pix", 1)


def _polar_views(cutout: Cutout) -> dict[str, Pixels]:
    from lensfind_core.finder.explaining import polar_views

    return polar_views(cutout)
