"""Alert packets of ZTF and Rubin: Avro records with three FITS cutouts."""

import gzip
import io
from itertools import islice
from typing import Any

from lensfind_core.cutouts.formats.fitsfile import SMALL_BYTES, lone_floats
from lensfind_core.cutouts.formats.planes import Plane
from lensfind_core.errors import UnreadableError

STAMPS = {
    "cutoutScience": "science",
    "cutoutTemplate": "reference",
    "cutoutDifference": "difference",
}
PIXEL_SCALE_ARCSEC = 1.012  # ZTF's
RUBIN_PIXEL_SCALE_ARCSEC = 0.2


def read_alert(path: str) -> list[Plane]:
    """Return the science, reference and difference images of a file with one packet."""
    import fastavro

    with open(path, "rb") as file:
        if file.read(1) == b"\0":
            raise UnreadableError("is a bare message with no schema; save it as an Avro file")
        file.seek(0)
        packets: list[Any] = list(islice(fastavro.reader(file), 2))
    if len(packets) > 1:
        raise UnreadableError("holds several packets; save each in a file of its own")
    packet = packets[0] if packets and isinstance(packets[0], dict) else {}
    scale = RUBIN_PIXEL_SCALE_ARCSEC if "diaSource" in packet else PIXEL_SCALE_ARCSEC
    position = _position_deg(packet.get("candidate") or packet.get("diaSource"))
    planes = []
    for field, band in STAMPS.items():
        if cutout := packet.get(field):
            if (image := lone_floats(_fits_in(cutout), among_others=True)) is None:
                raise UnreadableError(f"has a damaged {band} cutout")
            planes.append(Plane(image[()], band, None, scale, position_deg=position))
    if not planes:
        raise UnreadableError("is no alert of ZTF or Rubin with cutouts")
    return planes


def _fits_in(cutout: object) -> bytes:
    """ZTF gzips each file and puts it in a record; Rubin gives the bytes as they are."""
    content = cutout.get("stampData") if isinstance(cutout, dict) else cutout
    if not isinstance(content, bytes):
        return b""
    if content.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=io.BytesIO(content)).read(SMALL_BYTES)
    return content


def _position_deg(detection: object) -> tuple[float, float] | None:
    if not isinstance(detection, dict):
        return None
    ra, dec = detection.get("ra"), detection.get("dec", detection.get("decl"))
    return (ra, dec) if isinstance(ra, float) and isinstance(dec, float) else None
