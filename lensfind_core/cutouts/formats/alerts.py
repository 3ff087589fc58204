"""Alert packets of ZTF and Rubin: Avro records with three FITS cutouts."""

import gzip
import io
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from functools import lru_cache, partial
from typing import Any, NamedTuple

from lensfind_core.cutouts.formats.fitsfile import SMALL_BYTES, first_floats
from lensfind_core.cutouts.formats.planes import Place, Plane
from lensfind_core.errors import UnreadableError, reason
from lensfind_core.runtime.files import file_version

STAMPS = {
    "cutoutScience": "science",
    "cutoutTemplate": "reference",
    "cutoutDifference": "difference",
}
ID_FIELDS = ("candid", "diaSourceId", "alertId")
SYNC_BYTES = 16  # after the header and after each block
PIXEL_SCALE_ARCSEC = 1.012  # ZTF's
RUBIN_PIXEL_SCALE_ARCSEC = 0.2


class PacketPlace(NamedTuple):
    """Where a packet is in an Avro file: its block's offset in bytes, and its row in the block."""

    offset: int
    row: int


def holds_batch(path: str) -> bool:
    """Tell whether a file has more than one packet, from the counts of its blocks alone."""
    import fastavro

    with open(path, "rb") as file, suppress(EOFError, ValueError, IndexError, MemoryError):
        if file.read(4) != b"Obj\1":
            return False
        read: Callable[[Any], Any] = partial(fastavro.schemaless_reader, file)
        read({"type": "map", "values": "bytes"})  # the header, whose schema is slow to parse
        packets = size = 0
        while packets < 2 and size >= 0:
            file.seek(size + SYNC_BYTES, io.SEEK_CUR)
            packets, size = packets + read("long"), read("long")
        return packets > 1
    return False


def packets_in(path: str) -> Iterator[tuple[str, PacketPlace]]:
    """Yield the ID of each alert in a file, if it has one, and its place."""
    for offset, packets in _blocks(path):
        for row, packet in enumerate(packets):
            ids = (packet.get(field) for field in ID_FIELDS)
            yield next((str(one) for one in ids if one is not None), ""), PacketPlace(offset, row)


def read_alert(path: str, place: PacketPlace | None = None) -> list[Plane]:
    """Return the science, reference and difference images of a packet; by default the first."""
    offset, row = place or (0, 0)
    packets = _block_at(path, file_version(path), offset)
    packet = packets[row] if packets else {}
    scale = RUBIN_PIXEL_SCALE_ARCSEC if "diaSource" in packet else PIXEL_SCALE_ARCSEC
    position = _position_deg(packet.get("candidate") or packet.get("diaSource"))
    planes = []
    for field, band in STAMPS.items():
        if cutout := packet.get(field):
            if (found := first_floats(_fits_in(cutout))) is None:
                raise UnreadableError(f"has a damaged {band} cutout")
            plane = found[0].plane(found[0][()], Place(found[0]), band, None, scale)
            plane.position_deg, plane.shared = position, band == "reference"
            planes.append(plane)
    if not planes:
        raise UnreadableError("is no alert of ZTF or Rubin with cutouts")
    return planes


@lru_cache(maxsize=4)
def _block_at(path: str, _version: str, offset: int) -> list[dict[str, Any]]:
    """Unpack a block once for all its packets, which are mostly read in turn."""
    with closing(_blocks(path, offset)) as blocks:
        return next((packets for _, packets in blocks if packets), [])


def _blocks(path: str, offset: int = 0) -> Generator[tuple[int, list[dict[str, Any]]], None, None]:
    """Yield the offset and the packets of each block, from the first or from one at ``offset``."""
    import fastavro

    with open(path, "rb") as file:
        if file.read(1) == b"\0":
            raise UnreadableError("is a bare message with no schema; save it as an Avro file")
        file.seek(0)
        try:
            blocks = fastavro.block_reader(file)
            file.seek(offset or file.tell())
            for block in blocks:
                yield block.offset, [one if isinstance(one, dict) else {} for one in block]
        except Exception as error:  # each codec's library has errors of its own
            raise UnreadableError(f"is damaged ({reason(error)})") from error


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
