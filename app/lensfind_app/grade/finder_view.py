"""What the finder sees of the loupe's object: the arc map, the polar image and the filters."""

import numpy as np
from PyQt6.QtCore import QObject, pyqtSignal
from PyQt6.QtGui import QColor, QImage, QPainter

from lensfind_app.grade.panes import Pane
from lensfind_app.session.jobs import Jobs
from lensfind_app.session.page_images import to_image
from lensfind_app.widgets.cells import Cell
from lensfind_core.cutouts.collection import Cutout
from lensfind_core.display.picture import as_picture
from lensfind_core.runtime.batches import Progress, Work

ARC_MAP = "Arc map"
POLAR_TIPS = {
    "Polar": "The cutout by angle (across) and radius (up), where an arc is a level line",
    "Tangential filter": "The response to lines that go round the galaxy, as arcs do",
    "Radial filter": "The response to lines that point away from the galaxy",
}
ARC_TIP = "Orange marks the pixels in which the radius network sees lensed light"
ARC_BLUE_GREEN_RED = np.array([20, 140, 255], np.float32)


class FinderView(QObject):
    """Makes the pictures in the background, for one object at a time."""

    changed = pyqtSignal()

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._jobs = jobs
        self._made: tuple[Cutout | None, dict[str, QImage]] = None, {}
        self._busy = False

    def panes(self, cutout: Cutout, picture: QImage | None, *, with_arcs: bool) -> list[Pane]:
        """Return the panes, which are empty until `changed`. The arc map lies over ``picture``."""
        made_of, images = self._made
        if made_of is not cutout:
            images = {}
            self._start(cutout)
        panes = [
            Pane(Cell(title), images.get(title), on_sky=False, of_finder=True, tip=tip)
            for title, tip in POLAR_TIPS.items()
        ]
        if not with_arcs:
            return panes
        arcs = _overlaid(images[ARC_MAP], picture) if images and picture else None
        return [Pane(Cell(ARC_MAP), arcs, of_finder=True, tip=ARC_TIP), *panes]

    def _start(self, cutout: Cutout) -> None:
        def done(images: dict[str, QImage]) -> None:
            self._made, self._busy = (cutout, images), False
            self.changed.emit()

        def failed(error: Exception) -> None:
            done({})
            self._jobs.failed.emit(error)

        if not self._busy:
            self._busy = True
            self._jobs.start(_images_of(cutout), done, failed=failed, quiet=True)


def _images_of(cutout: Cutout) -> Work[dict[str, QImage]]:
    yield Progress("Loading")
    from lensfind_core.finder.explaining import polar_views
    from lensfind_core.radius.estimates import arc_map

    levels = {name.capitalize(): 255 * values[None] for name, values in polar_views(cutout).items()}
    levels[ARC_MAP] = ARC_BLUE_GREEN_RED[:, None, None] * arc_map(cutout)
    return {title: to_image(as_picture(values).render()) for title, values in levels.items()}


def _overlaid(arcs: QImage, picture: QImage) -> QImage:
    """Return the arc map added to a dim, grey copy of a picture."""
    image = picture.convertToFormat(QImage.Format.Format_Grayscale8).convertToFormat(arcs.format())
    with QPainter(image) as painter:
        painter.fillRect(image.rect(), QColor(0, 0, 0, 150))
        painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Plus)
        painter.drawImage(image.rect(), arcs)
    return image
