"""The pictures of the open page, and of the next one before it is asked for.

A source may be slow, so all reading is done on other threads.
"""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

from PyQt6 import sip
from PyQt6.QtCore import QObject, QSize, Qt, pyqtSignal
from PyQt6.QtGui import QImage, QPixmap

from lensfind_core.cutouts.collection import Cutout, CutoutInfo, Cutouts
from lensfind_core.display.palette import read_sample
from lensfind_core.display.picture import Picture, Stretch
from lensfind_core.display.views import picture_of, view_named
from lensfind_core.review.hidden import Showings
from lensfind_core.review.settings import Settings
from lensfind_core.runtime.arrays import Bytes

KEPT_PAGES = 3
PATIENCE_S = 0.1  # a page that takes longer is shown as empty cells, which no key can grade
SAMPLE_PATIENCE = 5  # times as long, once


class Made(NamedTuple):
    """A cutout in one view, with what it was made with."""

    stretch: Stretch
    picture: Picture
    burnout: float
    image: QImage


class Loaded(NamedTuple):
    """An entry as read once, with the pictures made of it. An unreadable one has no cutout."""

    info: CutoutInfo
    cutout: Cutout | None
    pictures: dict[str, Made]


class Pictures(QObject):
    """Reads entries and makes their pictures, keeping a few pages' worth."""

    page_arrived = pyqtSignal()  # one that `page` had to leave unanswered
    restretched = pyqtSignal()  # the collection's stretch is known at last
    _call = pyqtSignal(object)  # from a reader, to be made on the window's thread

    def __init__(self, cutouts: Cutouts, settings: Callable[[], Settings]) -> None:
        super().__init__()
        self.showings = Showings(cutouts)
        self.percentiles: Mapping[str, float] = {}  # of single objects, in a burnout trial
        self._settings = settings
        self._look: object = None  # of what is coming
        self._sampling: WeakKeyDictionary[Cutouts, Future[None]] = WeakKeyDictionary()
        self._ready: dict[str, Loaded] = {}  # the least recently shown first
        self._coming: dict[str, Future[Loaded]] = {}
        self._awaited: Sequence[str] = ()
        self._closed = False
        self._reader = ThreadPoolExecutor(1, "pages")
        self._side_reader = ThreadPoolExecutor(1, "single cutouts")
        self._call.connect(self._make_call, Qt.ConnectionType.QueuedConnection)

    def __getitem__(self, entry: str) -> Loaded:
        """Return an entry of the open page."""
        return self._ready[entry]

    def image(self, entry: str, view: str) -> QImage | None:
        """Return an entry of the open page in a view, at the present burnout."""
        loaded, settings = self[entry], self._settings()
        if (
            loaded.cutout
            and view not in loaded.pictures
            and not self._has_sample(loaded.cutout, view)
        ):
            return self.image_of(loaded.cutout, view)
        return self._image(loaded, view, settings)

    def image_of(self, cutout: Cutout, view: str = "") -> QImage:
        """Return a cutout from outside the page, as the page would show it."""
        settings = self._settings()
        if not self._has_sample(cutout, view := view or settings.view):
            cutout = replace(cutout, collection=None)
        return to_image(picture_of(cutout, view, settings.stretch).render(settings.burnout))

    def has_ready(self, entries: Sequence[str]) -> bool:
        """Tell whether a page could be shown at once."""
        coming = self._coming
        return all(one in self._ready or (one in coming and coming[one].done()) for one in entries)

    def page(self, entries: Sequence[str]) -> list[CutoutInfo] | None:
        """Return what a page shows; or None if that takes long, and `page_arrived` will follow.

        What could not be read last time is tried again.
        """
        for entry in entries:
            if (loaded := self._ready.pop(entry, None)) and loaded.cutout:
                self._ready[entry] = loaded
        self._start(entries)
        futures = {entry: self._coming[entry] for entry in entries if entry in self._coming}
        again, self._awaited = list(entries) == self._awaited, ()
        _, late = wait(futures.values(), 0 if again else PATIENCE_S)
        if late:
            self._awaited = list(entries)
            for future in () if again else late:
                future.add_done_callback(lambda _: self._call.emit(self._check_awaited))
            return None
        self._ready |= {entry: self._coming.pop(entry).result() for entry in futures}
        for entry in self._ready.keys() - {
            *entries,
            *list(self._ready)[-KEPT_PAGES * len(entries) :],
        }:
            del self._ready[entry]
        return [self._ready[entry].info for entry in entries]

    def prefetch(self, entries: Sequence[str]) -> None:
        """Start on a page in the present views, and drop whatever else was to be read."""
        settings = self._settings()
        if self._look != (look := (settings.views, settings.stretch)):
            self._look = look
            self._start(())
        self._start(entries)

    def fetch(
        self,
        cutouts: Cutouts,
        object_id: str,
        owner: QObject,
        then: Callable[[CutoutInfo, Cutout | None], object],
    ) -> "Future[None]":
        """Read an object from outside the page, and hand it over if its ``owner`` is still there."""

        def read() -> None:
            info, cutout = cutouts.read(object_id)
            self._call.emit(lambda: sip.isdeleted(owner) or then(info, cutout))

        return self._side_reader.submit(read)

    def close(self) -> None:
        """Stop reading."""
        self._closed = True
        for reader in (self._reader, self._side_reader):
            reader.shutdown(cancel_futures=True)

    def _make_call(self, call: Callable[[], object]) -> None:
        if not self._closed:
            call()

    def _check_awaited(self) -> None:
        futures = [self._coming[entry] for entry in self._awaited if entry in self._coming]
        if self._awaited and all(future.done() for future in futures):
            self.page_arrived.emit()

    def _start(self, entries: Sequence[str]) -> None:
        settings = self._settings()
        for entry in self._coming.keys() - set(entries):
            self._coming.pop(entry).cancel()
        for entry in entries:
            if entry not in self._ready and entry not in self._coming:
                self._coming[entry] = self._reader.submit(self._load, entry, settings)

    def _has_sample(self, cutout: Cutout, view: str) -> bool:
        """Tell whether a view has what it needs of the collection, which another thread reads.

        If that takes long, cutouts are stretched by themselves until `restretched`.
        """
        if not view_named(view).sampled or (collection := cutout.collection) is None:
            return True
        if collection not in self._sampling:
            future = self._sampling[collection] = self._side_reader.submit(read_sample, cutout)
            if not wait([future], SAMPLE_PATIENCE * PATIENCE_S).done:
                future.add_done_callback(lambda _: self._call.emit(self.restretched.emit))
        return self._sampling[collection].done()

    def _load(self, entry: str, settings: Settings) -> Loaded:
        loaded = Loaded(*self.showings.read(entry), {})
        for view in settings.views:
            self._image(loaded, view, settings)
        return loaded

    def _image(self, loaded: Loaded, view: str, settings: Settings) -> QImage | None:
        if loaded.cutout is None:
            return None
        stretch, made = settings.stretch, loaded.pictures.get(view)
        if percentile := self.percentiles.get(loaded.info.id):
            stretch = replace(stretch, percentile=percentile)
        if not made or (made.stretch, made.burnout) != (stretch, settings.burnout):
            same = made and made.stretch == stretch
            picture = made.picture if made and same else picture_of(loaded.cutout, view, stretch)
            image = to_image(picture.render(settings.burnout))
            made = loaded.pictures[view] = Made(stretch, picture, settings.burnout, image)
        return made.image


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
