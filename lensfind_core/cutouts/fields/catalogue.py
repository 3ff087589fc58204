"""The objects that have been found in a field so far. A review keeps them, so that none ever moves."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from lensfind_core.cutouts.fields.patches import ASSUMED_SCALE_ARCSEC
from lensfind_core.runtime.arrays import AnyArray, Floats
from lensfind_core.tables.sky import SAME_WITHIN_ARCSEC, nearest_pairs, separations_arcsec
from lensfind_core.tables.table import Table, distinct, text_column

UNITS = {"ra": "deg", "dec": "deg", "half_light_radius_arcsec": "arcsec", "angle_deg": "deg"}
DESCRIPTIONS = {
    "half_light_radius_arcsec": "Half-light radius, with the seeing in it",
    "axis_ratio": "Minor over major axis of the detected outline",
    "angle_deg": "Major axis of the detected outline, from +x towards +y",
    "snr": "Peak of the smoothed sum of the bands, over its noise",
}
BAND_OFFSET = 0.1  # of a tile's diagonal: how far the grids of its bands may lie apart


class Footprint(NamedTuple):
    """Where a tile lies. A lone image with no WCS lies at 0, 0."""

    name: str
    ra_deg: float
    dec_deg: float
    radius_arcsec: float  # from its centre to a corner

    def is_among(self, others: Sequence["Footprint"]) -> bool:
        """Tell whether it is one of ``others``, renamed or with other bands."""
        places = np.array([other[1:] for other in others]).reshape(-1, 3)
        offsets = separations_arcsec(places[:, :2], np.array(self[1:3]))
        offsets += np.abs(places[:, 2] - self.radius_arcsec)
        named = np.array([other.name == self.name for other in others], bool)
        allowed = np.where(named, 2 * BAND_OFFSET * self.radius_arcsec, SAME_WITHIN_ARCSEC)
        return bool((offsets <= allowed).any())


@dataclass(frozen=True, eq=False)
class FieldCatalogue:
    """A table with ``id``, ``ra`` and ``dec``, and the tiles that have been searched to their end."""

    table: Table
    searched: tuple[Footprint, ...] = ()

    def extended(self, found: Table, searched: Sequence[Footprint] = ()) -> Self:
        """Return it with the new objects of ``found`` at its end.

        A known object keeps its ID, its position and its measurements; it gains those that it lacks.
        """
        old, count = self.table, len(self.table)
        rows = nearest_pairs(_places_deg(old), _places_deg(found))
        new = rows < 0
        rows[new] = count + np.arange(np.count_nonzero(new))
        columns = {}
        for name, like in {**old.columns, **found.columns}.items():
            cells = np.full(count + np.count_nonzero(new), _blank(like), like.dtype)
            cells[rows] = found.columns.get(name, _blank(like))
            if name in old.columns:
                given = _is_given(old.columns[name])
                cells[:count][given] = old.columns[name][given]
            columns[name] = cells
        columns["id"] = text_column(distinct(columns["id"].tolist()))
        return replace(
            self,
            table=Table(columns, found.name, UNITS, DESCRIPTIONS),
            searched=(*self.searched, *searched),
        )

    def to_bytes(self) -> bytes:
        """Return it as a NumPy archive, with the names of the columns in its JSON ``about``."""
        about = json.dumps({"columns": list(self.table.columns), "searched": self.searched})
        arrays = [
            np.char.encode(cells.astype(str)) if cells.dtype == object else cells
            for cells in self.table.columns.values()
        ]
        np.savez(archive := io.BytesIO(), *arrays, about=about, allow_pickle=False)
        return archive.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        """Return the catalogue that `to_bytes` gave."""
        with np.load(io.BytesIO(stored)) as archive:
            about = json.loads(str(archive["about"]))
            arrays = {name: archive[f"arr_{at}"] for at, name in enumerate(about["columns"])}
        columns = {
            name: text_column([*map(bytes.decode, cells.tolist())])
            if cells.dtype.kind == "S"
            else cells
            for name, cells in arrays.items()
        }
        searched = tuple(Footprint(*tile) for tile in about["searched"])
        return cls(Table(columns, "what was found in the field", UNITS, DESCRIPTIONS), searched)


def _places_deg(table: Table) -> Floats:
    """Return positions, shape (object, 2); an image with no WCS is laid on the equator."""
    if "X_IMAGE" not in table.columns:
        return np.column_stack([table.columns["ra"], table.columns["dec"]])
    pixels = np.column_stack([table.columns["X_IMAGE"], table.columns["Y_IMAGE"]])
    return np.asarray(pixels * ASSUMED_SCALE_ARCSEC / 3600)


def _blank(like: AnyArray) -> str | float:
    return "" if like.dtype == object else np.nan


def _is_given(cells: AnyArray) -> AnyArray:
    return np.asarray(cells != "" if cells.dtype == object else ~np.isnan(cells))
