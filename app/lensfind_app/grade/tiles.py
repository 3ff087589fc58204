"""The pictures of the open page, and of the next one before it is asked for."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from PyQt6.QtGui import QImage

from lensfind_core.arrays import Bytes
from lensfind_core.cutouts.collection import Cutout, Cutouts, Sighting
from lensfind_core.display.bigeye import Picture, Stretch, bigeye

KEPT_PAGES = 3


class Tile(NamedTuple):
    """An object as read once. It has no cutout and no picture if it is unreadable."""

    sighting: Sighting
    cutout: Cutout | None = None
    picture: Picture | None = None
    stretch: Stretch | None = None


class Tiles:
    """Reads objects and makes their pictures, keeping a few pages' worth."""

    def __init__(self, cutouts: Cutouts, stretch: Stretch) -> None:
        self._cutouts, self._stretch = cutouts, stretch
        self._ready: dict[str, Tile] = {}  # the least recently used first
        self._coming: dict[str, Future[Tile]] = {}
        self._reader = ThreadPoolExecutor(1, "prefetch")

    def __getitem__(self, object_id: str) -> Tile:
        tile = self._ready.pop(object_id, None)
        if tile is None:
            coming = self._coming.pop(object_id, None)
            tile = self._read(object_id) if coming is None or coming.cancel() else coming.result()
        self._ready[object_id] = tile = self._stretched(tile)
        return tile

    def sight(self, ids: Sequence[str]) -> list[Sighting]:
        """Make a page ready, and return what it shows."""
        for name in ids:  # what could not be read last time is tried again
            if name in self._ready and self._ready[name].cutout is None:
                del self._ready[name]
        sightings = [self[name].sighting for name in ids]
        for name in list(self._ready)[: -max(KEPT_PAGES * len(ids), 1)]:
            del self._ready[name]
        return sightings

    def prefetch(self, ids: Sequence[str]) -> None:
        """Start on the next page."""
        for name in self._coming.keys() - set(ids):
            self._coming.pop(name).cancel()
        for name in ids:
            if name not in self._ready and name not in self._coming:
                self._coming[name] = self._reader.submit(self._read, name)

    def restretch(self, stretch: Stretch) -> None:
        """Make pictures in another way from now on, from the pixels already read."""
        self._stretch = stretch

    def close(self) -> None:
        """Stop reading."""
        self._reader.shutdown(cancel_futures=True)

    def _read(self, object_id: str) -> Tile:
        return self._stretched(Tile(*self._cutouts.look(object_id)))

    def _stretched(self, tile: Tile) -> Tile:
        stretch = self._stretch
        if tile.cutout is None or tile.stretch is stretch:
            return tile
        return tile._replace(picture=bigeye(tile.cutout, stretch), stretch=stretch)


def to_image(values: Bytes) -> QImage:
    """Return bytes of shape (y, x, channel) in the format that Qt scales fastest."""
    height, width, channels = values.shape
    kind = QImage.Format.Format_RGB888 if channels == 3 else QImage.Format.Format_Grayscale8
    data = values.tobytes()
    return QImage(data, width, height, width * channels, kind).convertToFormat(
        QImage.Format.Format_RGB32
    )
