"""Positions on the sky: naming them, and matching them."""

import math
import re
from collections.abc import Sequence

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.runtime.arrays import Floats, Indices
from lensfind_core.tables.meanings import SEXAGESIMAL, positions_deg
from lensfind_core.tables.table import Table, text_column

# In CFHTLS, a galaxy's centre moves by under 0.75" with the bands, and neighbours lie over 1.5" apart.
SAME_WITHIN_ARCSEC = 1.0
IAU_NAME = re.compile(r"J(\d\d)(\d\d)(\d\d\.\d\d)([+-])(\d\d)(\d\d)(\d\d\.\d)")


class SkyIndex:
    """Finds the nearest of some positions. NaNs among them are never found."""

    def __init__(self, ra_deg: Floats, dec_deg: Floats) -> None:
        from scipy.spatial import KDTree

        self._rows = np.flatnonzero(np.isfinite(ra_deg + dec_deg))
        self._tree = KDTree(_directions(ra_deg[self._rows], dec_deg[self._rows]))

    def nearest(
        self, ra_deg: Floats, dec_deg: Floats, within_arcsec: float
    ) -> tuple[Indices, Floats]:
        """Return the row nearest to each position and its distance; -1 and NaN if none is near."""
        rows, distances = np.full(len(ra_deg), -1), np.full(len(ra_deg), np.nan)
        asked = np.flatnonzero(np.isfinite(ra_deg + dec_deg))
        chords, found = self._tree.query(
            _directions(ra_deg[asked], dec_deg[asked]), distance_upper_bound=_chord(within_arcsec)
        )
        near = np.isfinite(chords)
        rows[asked[near]] = self._rows[found[near]]
        distances[asked[near]] = 3600 * np.degrees(2 * np.arcsin(chords[near] / 2))
        return rows, distances


def separations_arcsec(one_deg: Floats, other_deg: Floats) -> Floats:
    """Return the angles between positions of shape (..., 2), by the haversine formula."""
    (ra, dec), (other_ra, other_dec) = np.radians(one_deg).T, np.radians(other_deg).T
    across = np.cos(dec) * np.cos(other_dec) * np.sin((ra - other_ra) / 2) ** 2
    haversine = np.minimum(np.sin((dec - other_dec) / 2) ** 2 + across, 1)
    return np.asarray(7200 * np.degrees(np.arcsin(np.sqrt(haversine))))


def nearest_pairs(known_deg: Floats, seen_deg: Floats) -> Indices:
    """Return the row of ``known_deg`` within `SAME_WITHIN_ARCSEC` of each of ``seen_deg``, or -1.

    Both have the shape (position, 2). A row that several lie near goes to the nearest alone.
    """
    ra, dec = seen_deg.T
    rows, distances = SkyIndex(*known_deg.T).nearest(ra, dec, SAME_WITHIN_ARCSEC)
    order = np.argsort(distances, kind="stable")
    firsts = order[np.unique(rows[order], return_index=True)[1]]
    paired = np.full(len(rows), -1)
    paired[firsts] = rows[firsts]
    return paired


def twins(ra_deg: Floats, dec_deg: Floats) -> Indices:
    """Return, for each position, the nearest other within `SAME_WITHIN_ARCSEC`, or -1."""
    from scipy.spatial import KDTree

    # A tree takes quadratic time over equal positions, so it gets one of each.
    rows = np.flatnonzero(np.isfinite(ra_deg + dec_deg))
    _, firsts, which = np.unique(ra_deg[rows] + 1j * dec_deg[rows], True, True)
    found, firsts = np.full(len(ra_deg), -1), rows[firsts]
    points = _directions(ra_deg[firsts], dec_deg[firsts])
    _, nearest = KDTree(points, balanced_tree=False).query(
        points, 2, distance_upper_bound=_chord(SAME_WITHIN_ARCSEC), workers=-1
    )
    others = np.where(nearest[:, 0] == np.arange(len(points)), nearest[:, 1], nearest[:, 0])
    found[firsts] = np.append(firsts, -1)[others]
    repeats = rows != firsts[which]
    found[rows[repeats]], found[firsts[which[repeats]]] = firsts[which[repeats]], rows[repeats]
    return found


def iau_names(ra_deg: Floats, dec_deg: Floats) -> list[str]:
    """Return ``JHHMMSS.ss+DDMMSS.s``, truncated and not rounded, as the IAU asks; or nothing."""
    known = np.isfinite(ra_deg + dec_deg)
    ra, dec = (np.where(known, angle, 0) for angle in (ra_deg, dec_deg))
    # The nudge keeps 150.1 from becoming ...23.99 for want of binary digits.
    time, arc = (
        (ra % 360 * 24_000 + 1e-6).astype(int) % 8_640_000,
        (abs(dec) * 36_000 + 1e-6).astype(int),
    )
    hours = time // 360_000 * 10**6 + time // 6000 % 60 * 10**4 + time % 6000
    degrees = arc // 36_000 * 10**5 + arc // 600 % 60 * 10**3 + arc % 600
    digits = hours * 10**7 + degrees
    letters = np.tile(np.array([*map(ord, "J000000.00+000000.0")], np.uint32), (len(ra), 1))
    for at in reversed(np.flatnonzero(letters[:1].ravel() == ord("0"))):
        digits, last = np.divmod(digits, 10)
        letters[:, at] += last.astype(np.uint32)
    letters[dec < 0, 10], letters[~known] = ord("-"), 0
    return [*letters.view(f"U{letters.shape[1]}").ravel().tolist()]


def iau_name(ra_deg: float, dec_deg: float) -> str:
    """Return one of `iau_names`."""
    return iau_names(np.array([ra_deg]), np.array([dec_deg]))[0]


def positions_of_names(names: Sequence[str]) -> Floats | None:
    """Return the positions, shape (name, 2), that `iau_names` stand for; None for other IDs."""
    if not any(map(IAU_NAME.fullmatch, names[:20])):
        return None
    positions = np.full((len(names), 2), np.nan)
    for at, found in enumerate(map(IAU_NAME.fullmatch, names)):
        if found:
            hours, degrees = (
                int(whole) + int(minutes) / 60 + float(seconds) / 3600
                for whole, minutes, seconds in (found.group(1, 2, 3), found.group(5, 6, 7))
            )
            positions[at] = 15 * hours, -degrees if found[4] == "-" else degrees
    return positions


def parse_position(text: str) -> tuple[float, float] | None:
    """Return the degrees of ``150.1 2.2`` or ``10:00:24 +02:12:00``; None for any other text."""
    parts = re.split(r"[\s,]+", text.strip())
    if len(parts) == 6:
        parts = [":".join(parts[:3]), ":".join(parts[3:])]
    if len(parts) != 2 or not all(
        SEXAGESIMAL.fullmatch(p) or re.fullmatch(r"[+-]?[\d.]+", p) for p in parts
    ):
        return None
    try:
        ra, dec = positions_deg(
            Table({"ra": text_column(parts[:1]), "dec": text_column(parts[1:])})
        )
    except LensfindError:
        return None
    return (float(ra[0]), float(dec[0])) if np.isfinite(ra + dec).all() else None


def _directions(ra_deg: Floats, dec_deg: Floats) -> Floats:
    ra, dec = np.radians(ra_deg), np.radians(dec_deg)
    return np.stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)], axis=1)


def _chord(arcsec: float) -> float:
    return 2 * math.sin(math.radians(arcsec / 3600) / 2)
