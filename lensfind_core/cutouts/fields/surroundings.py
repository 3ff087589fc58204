"""The sky round an object."""

from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.cutouts.fields.tiles import TileCutouts
from lensfind_core.cutouts.formats.limits import MAX_SIDE_PIX

WIDER = 5


def surroundings(cutouts: Cutouts, object_id: str) -> Cutouts | None:
    """Return a collection of one object, cut `WIDER` times as wide; None if there are no tiles."""
    if not isinstance(cutouts, TileCutouts):
        return None
    wide = cutouts[[object_id]]
    wide.size_pix = min(WIDER * cutouts.size_pix, MAX_SIDE_PIX)
    return wide
