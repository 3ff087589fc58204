"""Where a review's objects are on the sky."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from lensfind_core.analysis.results import Results
from lensfind_core.cutouts.collection import CutoutInfo
from lensfind_core.errors import LensfindError
from lensfind_core.review.pages import split_entry
from lensfind_core.review.review import Review
from lensfind_core.runtime.arrays import Floats, Indices
from lensfind_core.runtime.batches import Work, gather
from lensfind_core.runtime.files import PathLike
from lensfind_core.tables.known import KnownLenses

REMEMBERED = 5000  # matches with known lenses


class Positions:
    """What is known without reading any file, copied so that another thread can fill in the rest."""

    def __init__(self, review: Review) -> None:
        self._cutouts, self._listed = review.cutouts, review.attached.positions_deg()
        analysed = [found.rows for found in review.findings.values()]
        self.seen = (
            Results(analysed[0].rows.copy()) if analysed else Results.blank(len(self._cutouts))
        )
        self.unreadable: list[CutoutInfo] = []
        self._add([review.registry.record_of(name).info for name in review.registry.keys])

    def find(self, places: Indices) -> Work[Floats]:
        """Return right ascension and declination, shape (object, 2), reading objects not yet met."""
        unread = places[self.seen["digest"][places] == 0].tolist()
        if unmet := [self._cutouts.ids[at] for at in unread]:
            infos = yield from gather("Reading positions", self._cutouts.info, unmet)
            self.unreadable += [info for info in infos if info.problem]
            self._add(infos)
        own = np.transpose([self.seen["ra"][places], self.seen["dec"][places]])
        return np.where(np.isnan(own), self._listed[places], own)

    def _add(self, infos: list[CutoutInfo]) -> None:
        places = self._cutouts.locate([info.id for info in infos])
        self.seen.update(Results.of(infos, self.seen.rows.dtype).moved_to(places))


class SkyLookup:
    """The position of an object on the screen, and the known lens there."""

    def __init__(self, review: Review) -> None:
        self._review = review
        self._names: dict[CutoutInfo, str] = {}

    def position_of(self, info: CutoutInfo) -> tuple[float, float] | None:
        """Return an object's own position, or else that in the attached table."""
        if info.ra_deg is not None and info.dec_deg is not None:
            return info.ra_deg, info.dec_deg
        place = self._review.cutouts.place(split_entry(info.id)[0])
        ra, dec = (np.nan, np.nan) if place is None else self._listed[place].tolist()
        return (ra, dec) if np.isfinite(ra + dec) else None

    def known_as(self, info: CutoutInfo) -> str:
        """Return the known lens at an object's position, if any."""
        if info not in self._names and self._known and (position := self.position_of(info)):
            if len(self._names) > REMEMBERED:
                self._names.clear()
            names, _ = self._known.match(np.array([position[0]]), np.array([position[1]]))
            self._names[info] = names[0]
        return self._names.get(info, "")

    def use_known(self, paths: Sequence[PathLike], radius_arcsec: float) -> list[str]:
        """Mark the lenses of some catalogues, if that is what they are; return notes on them."""
        self._known = KnownLenses(list(paths), None, radius_arcsec) if paths else None
        self._names = {}
        self._review.configure(known=tuple(map(str, paths)), known_radius_arcsec=radius_arcsec)
        return self._known.notes if self._known else []

    @cached_property
    def _listed(self) -> Floats:
        with suppress(
            LensfindError
        ):  # a table with senseless positions still has its other columns
            return self._review.attached.positions_deg()
        return np.full((len(self._review.cutouts), 2), np.nan)

    @cached_property
    def _known(self) -> KnownLenses | None:
        return review_known(self._review)


def review_known(review: Review) -> KnownLenses | None:
    """Return the review's own known lenses, as far as they can be read. The export says if not."""
    settings = review.settings
    paths = [path for path in settings.known if Path(path).exists()]
    with suppress(LensfindError):
        return KnownLenses(paths, None, settings.known_radius_arcsec) if paths else None
    return None
