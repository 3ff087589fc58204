"""The pictures of the open page, and of the next one before it is asked for."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from PyQt6.QtCore import QSize, Qt
from PyQt6.QtGui import QImage, QPixmap

from lensfind_core.arrays import Bytes
from lensfind_core.cutouts.collection import Cutout, Cutouts, Sighting
from lensfind_core.display.bigeye import Picture, Stretch
from lensfind_core.display.views import picture_of
from lensfind_core.review.hidden import Showings

KEPT_PAGES = 3


class Tile(NamedTuple):
    """An entry as read once, with the pictures made of it. An unreadable one has no cutout."""

    sighting: Sighting
    cutout: Cutout | None
    pictures: dict[str, tuple[Stretch, Picture]]


class Tiles:
    """Reads entries and makes their pictures, keeping a few pages' worth."""

    def __init__(self, cutouts: Cutouts) -> None:
        self.showings = Showings(cutouts)
        self.percentiles: Mapping[str, float] = {}  # of single objects, in a burnout trial
        self._ready: dict[str, Tile] = {}  # the least recently shown first
        self._coming: dict[str, Future[Tile]] = {}
        self._reader = ThreadPoolExecutor(1, "prefetch")

    def __getitem__(self, entry: str) -> Tile:
        if entry not in self._ready:
            coming = self._coming.pop(entry, None)
            self._ready[entry] = (
                self._read(entry) if coming is None or coming.cancel() else coming.result()
            )
        return self._ready[entry]

    def picture(self, entry: str, view: str, stretch: Stretch) -> Picture | None:
        """Return an entry in a view."""
        return self._picture(self[entry], view, stretch)

    def sight(self, entries: Sequence[str]) -> list[Sighting]:
        """Read a page, and return what it shows. What could not be read last time is tried again."""
        for entry in entries:
            if (tile := self._ready.pop(entry, None)) and tile.cutout:
                self._ready[entry] = tile
        sightings = [self[entry].sighting for entry in entries]
        for entry in list(self._ready)[: -max(KEPT_PAGES * len(entries), 1)]:
            del self._ready[entry]
        return sightings

    def prefetch(self, entries: Sequence[str], view: str, stretch: Stretch) -> None:
        """Start on the next page."""

        def prepare(entry: str) -> Tile:
            self._picture(tile := self._read(entry), view, stretch)
            return tile

        for entry in self._coming.keys() - set(entries):
            self._coming.pop(entry).cancel()
        for entry in entries:
            if entry not in self._ready and entry not in self._coming:
                self._coming[entry] = self._reader.submit(prepare, entry)

    def close(self) -> None:
        """Stop reading."""
        self._reader.shutdown(cancel_futures=True)

    def _read(self, entry: str) -> Tile:
        return Tile(*self.showings.look(entry), {})

    def _picture(self, tile: Tile, view: str, stretch: Stretch) -> Picture | None:
        if tile.cutout is None:
            return None
        if percentile := self.percentiles.get(tile.sighting.id):
            stretch = replace(stretch, percentile=percentile)
        if view not in tile.pictures or tile.pictures[view][0] != stretch:
            tile.pictures[view] = stretch, picture_of(tile.cutout, view, stretch)
        return tile.pictures[view][1]


def to_image(values: Bytes) -> QImage:
    """Return bytes of shape (y, x, channel) in the format that Qt scales fastest."""
    height, width, channels = values.shape
    kind = QImage.Format.Format_RGB888 if channels == 3 else QImage.Format.Format_Grayscale8
    data = values.tobytes()
    return QImage(data, width, height, width * channels, kind).convertToFormat(
        QImage.Format.Format_RGB32
    )


def to_pixmap(image: QImage, room: QSize) -> QPixmap:
    """Return an image as large as fits in ``room``, for a label."""
    fit, smooth = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
    return QPixmap.fromImage(image.scaled(room, fit, smooth))
