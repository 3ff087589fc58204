"""A table of what a collection holds."""

import numpy as np

from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.errors import UnreadableError
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.tables.table import Table, integer_column, text_column


def listing(cutouts: Cutouts) -> Work[Table]:
    """Return ``id, bands, width, height, ra, dec, problem`` for every object."""
    bands, problems = [""] * len(cutouts), [""] * len(cutouts)
    shapes: list[tuple[int | None, ...]] = [(None, None)] * len(cutouts)
    places = np.full((len(cutouts), 2), np.nan)
    for row, object_id in enumerate(cutouts.ids):
        if row % 200 == 0:
            yield Progress("Reading", row, len(cutouts))
        try:
            cutout = cutouts[object_id]
        except UnreadableError as error:
            problems[row] = str(error)
            continue
        missing = cutout.missing_bands
        bands[row] = ",".join(band for band in cutout.bands if band not in missing)
        lacks = f"lacks {', '.join(missing)}" if missing else ""
        problems[row] = "; ".join(filter(None, [lacks, cutout.remark]))
        shapes[row] = cutout.pixels.shape[1:]
        places[row] = cutout.ra_deg, cutout.dec_deg
    columns = {
        "id": text_column(cutouts.ids),
        "bands": text_column(bands),
        "width": integer_column([shape[1] for shape in shapes]),
        "height": integer_column([shape[0] for shape in shapes]),
        "ra": places[:, 0],
        "dec": places[:, 1],
        "problem": text_column(problems),
    }
    return Table(columns, units={"ra": "deg", "dec": "deg"})
