"""ZTF alert packets: Avro records with three gzipped FITS cutouts."""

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
PIXEL_SCALE_ARCSEC = 1.012


def read_alert(path: str) -> list[Plane]:
    """Return the science, reference and difference images of a file with one packet."""
    import fastavro

    with open(path, "rb") as file:
        packets: list[Any] = list(islice(fastavro.reader(file), 2))
    if len(packets) > 1:
        raise UnreadableError("holds several packets; save each in a file of its own")
    packet = packets[0] if packets and isinstance(packets[0], dict) else {}
    candidate = packet.get("candidate") or {}
    position = (candidate["ra"], candidate["dec"]) if "ra" in candidate else None
    planes = []
    for field, band in STAMPS.items():
        if packet.get(field):
            content = gzip.GzipFile(fileobj=io.BytesIO(packet[field]["stampData"])).read(
                SMALL_BYTES
            )
            if (image := lone_floats(content)) is None:
                raise UnreadableError(f"has a damaged {band} cutout")
            planes.append(Plane(image[()], band, None, PIXEL_SCALE_ARCSEC, position_deg=position))
    if not planes:
        raise UnreadableError("is no ZTF alert with cutouts")
    return planes
