"""Handing objects to other tools. Nothing here runs unless the user asks."""

import time
import warnings
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import numpy as np

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.cutouts.writing import card, write_fits
from lensfind_core.errors import LensfindError, reason
from lensfind_core.runtime.batches import Progress, Work

WEB_VIEWERS = ("Legacy Survey", "ESASky", "SIMBAD")
RELAY_SECONDS = 0.5  # a hub may drop the messages of a sender that leaves at once


def web_address(viewer: str, ra_deg: float, dec_deg: float) -> str:
    """Return the address of a position in one of the `WEB_VIEWERS`."""
    ra, dec = f"{ra_deg:.6f}", f"{dec_deg:.6f}"
    page, query = {
        "Legacy Survey": (
            "www.legacysurvey.org/viewer",
            {"ra": ra, "dec": dec, "zoom": 16, "mark": f"{ra},{dec}"},
        ),
        "ESASky": ("sky.esa.int/esasky/", {"target": f"{ra} {dec}", "fov": 0.02}),
        "SIMBAD": (
            "simbad.cds.unistra.fr/simbad/sim-coo",
            {"Coord": f"{ra} {dec_deg:+.6f}", "Radius": 10, "Radius.unit": "arcsec"},
        ),
    }[viewer]
    return f"https://{page}?{urlencode(query)}"


def write_cube(cutout: Cutout, path: Path) -> None:
    """Write a cutout's bands as one FITS cube, with a tangent-plane WCS about its centre."""
    cards = [
        card("OBJECT", cutout.id),
        *(card(f"BAND{at}", band) for at, band in enumerate(cutout.bands)),
    ]
    if cutout.wcs:
        x, y = ((size - 1) / 2 for size in cutout.pixels.shape[:0:-1])
        ra, dec = cutout.wcs.to_sky(x, y)
        values = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "RADESYS": "ICRS"}
        numbers = {"CRVAL1": ra, "CRVAL2": dec, "CRPIX1": x + 1, "CRPIX2": y + 1}
        matrix = np.linalg.inv(cutout.wcs.east_and_north(x, y)) / 3600
        numbers |= {
            f"CD{row + 1}_{column + 1}": float(matrix[row, column])
            for row, column in np.ndindex(2, 2)
        }
        cards += [card(key, value) for key, value in [*values.items(), *numbers.items()]]
    write_fits(path, cutout.pixels, cards)


def broadcast(path: Path, name: str, position: tuple[float, float] | None = None) -> Work[int]:
    """Offer a FITS image or a VOTable over SAMP; return how many tools took it."""
    yield Progress("Sending")
    from pyvo import samp

    kind = "image.load.fits" if path.suffix == ".fits" else "table.load.votable"
    messages: list[tuple[str, dict[str, Any]]] = [
        (kind, {"url": path.absolute().as_uri(), "name": name})
    ]
    messages += (
        [("coord.pointAt.sky", {"ra": str(position[0]), "dec": str(position[1])})]
        if position
        else []
    )
    hub = samp.SAMPHubProxy()  # pyvo's clients would open google.com, to see if there is a network
    try:
        with warnings.catch_warnings(action="ignore"):
            hub.connect()
        key = hub.register(hub.lockfile["samp.secret"])["samp.private-key"]
        try:
            hub.declare_metadata(key, {"samp.name": "lensfind"})
            takers = [
                hub.notify_all(key, {"samp.mtype": mtype, "samp.params": params})
                for mtype, params in messages
            ]
            time.sleep(RELAY_SECONDS)
        finally:
            hub.unregister(key)
            hub.disconnect()
    except (samp.SAMPHubError, samp.SAMPProxyError, OSError) as error:
        raise LensfindError(
            f"No SAMP hub answers ({reason(error)}); start TOPCAT or Aladin, which bring one."
        ) from error
    if not takers[0]:
        raise LensfindError(
            "No tool on the SAMP hub takes it; connect DS9, Aladin or TOPCAT first."
        )
    return len(takers[0])
