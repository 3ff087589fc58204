"""The real data, and its split into parts. docs/building-models.md credits it."""

import csv
import re
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lensfind_core import open_cutouts
from lensfind_core.cutouts.collection import Cutout
from lensfind_core.mocks.rendering import viewer_light

LEGACY_PIXEL_ARCSEC = 0.262


@dataclass(frozen=True)
class RealSet:
    """Some objects of a folder. They are all of one class."""

    folder: str
    is_lens: bool
    table: str = ""  # lists its objects; without one, the whole folder
    where: tuple[str, str] | None = None  # a column of the table, and a pattern that chooses them
    part: str = ""  # of all its objects; without one, each object's is `part_of` its ID


SETS = {
    "lens": RealSet("legacy/pictures", True, "legacy/labels.csv", ("kind", "lens")),
    "red": RealSet("legacy/pictures", False, "legacy/labels.csv", ("kind", "red")),
    "bright": RealSet("legacy/pictures", False, "legacy/labels.csv", ("kind", "bright")),
    "quasar": RealSet("legacy-more/pictures", True, "legacy-more/kinds.csv", ("kind", "quasar")),
    "ring": RealSet("galaxies/rings", False),
    "zoo": RealSet("galaxies/galaxy-zoo", False, part="train"),
    "hsc": RealSet("galaxies/hsc", False, part="train"),
    "des": RealSet("layouts/des-object-stacks", False, part="train"),
    # Only those with a published radius, since the others may not all be lenses.
    "hubble-lens": RealSet("space/hubble-lenses", True, "space/radii.csv", ("einstein_radius_arcsec", ".+")),
    "hubble-galaxy": RealSet("space/hubble-galaxies", False),
    "webb-galaxy": RealSet("space/webb-galaxies", False),
    "warps-lens": RealSet("spacewarps/cutouts", True, "spacewarps/experts.csv", ("is_lens", "1"), "test"),
    "warps-other": RealSet("spacewarps/cutouts", False, "spacewarps/experts.csv", ("is_lens", "0"), "test"),
}  # fmt: skip


def part_of(object_id):
    """Return an object's part: train (65%), study (15%) or test (20%). This may never change."""
    number = zlib.crc32(object_id.encode()) % 20
    return "train" if number < 13 else "study" if number < 16 else "test"


@dataclass(frozen=True)
class Samples:
    """The folder of real data, and the sets that a user adds to it."""

    folder: Path
    limit: int | None = None  # of the objects taken from a set, for trials
    added: tuple[tuple[Path, Path], ...] = ()  # cutouts, and their table of labels

    def rows(self, name, *parts):
        """Return the table's row for each object of a set that is in one of the ``parts``."""
        chosen = SETS[name]
        if chosen.table:
            with (self.folder / chosen.table).open(encoding="utf-8") as file:
                rows = list(csv.DictReader(file))
        else:
            rows = [{"id": object_id} for object_id in _opened(self.folder / chosen.folder)]
        if chosen.where:
            column, pattern = chosen.where
            rows = [row for row in rows if re.fullmatch(pattern, row[column])]
        return [row for row in rows if (chosen.part or part_of(row["id"])) in parts][: self.limit]

    def cutouts(self, name, *parts):
        """Return the cutouts of `rows`."""
        collection = _opened(self.folder / SETS[name].folder)
        return [collection[row["id"]] for row in self.rows(name, *parts)]


@cache
def _opened(folder):
    return open_cutouts(folder)


def for_family(cutouts, family):
    """Return Legacy pictures as they are; or, for the ground model, with their stretch undone."""
    if family != "ground":
        return cutouts
    described = {"bands": ("g", "r", "z"), "pixel_scale_arcsec": LEGACY_PIXEL_ARCSEC}
    return [Cutout(id=c.id, pixels=viewer_light(c.pixels), **described) for c in cutouts]
