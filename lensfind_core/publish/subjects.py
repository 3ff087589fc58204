"""A set of pictures for Zooniverse."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.cutouts.writing import make_empty_folder
from lensfind_core.display.look import Look
from lensfind_core.runtime.batches import Work, gather
from lensfind_core.runtime.files import cannot_write
from lensfind_core.tables.table import Table, text_column
from lensfind_core.tables.writing import write_table


def write_subjects(cutouts: Cutouts, ids: Sequence[str], folder: Path, look: Look) -> Work[int]:
    """Write a Zooniverse subject set, and return its size. Volunteers see no ID and no order."""
    make_empty_folder(folder)
    numbers = np.random.default_rng(0).permutation(len(ids)).tolist()

    def write_one(at: int) -> tuple[str, str] | None:
        if (cutout := cutouts.read(ids[at])[1]) is None:
            return None
        path = folder / f"subject{numbers[at]:06}.png"
        try:
            look.image(cutout, 500).save(path, compress_level=2)
        except OSError as error:
            raise cannot_write(path, error) from error
        return path.name, ids[at]

    written = sorted(filter(None, (yield from gather("Drawing", write_one, range(len(ids))))))
    files, names = (text_column([row[part] for row in written]) for part in (0, 1))
    write_table(Table({"image": files, "#id": names}), folder / "manifest.csv")
    return len(written)
