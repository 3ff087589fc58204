"""The slow work of screening a review, which runs in a child process."""

import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lensfind_core.batches import Progress, Work
from lensfind_core.files import file_stamp
from lensfind_core.review.settings import Screening
from lensfind_core.sources import Source
from lensfind_core.tables.table import Table
from lensfind_resources import path_of


def screen(
    source: Source, models: Screening, keep_in: Path, is_real: dict[str, bool] | None = None
) -> Work[None]:
    """Screen the data for a review; with labels, train the filter first."""
    from lensfind_core.screening.applying import require_cutouts, screen_cutouts
    from lensfind_core.screening.inputs import Input
    from lensfind_core.screening.model import load
    from lensfind_core.screening.questions import ARTIFACTS, MIN_STELLARITY, STARS
    from lensfind_core.screening.training import train_on

    data = Input.open(source)
    assert data.cutouts is not None
    if is_real is not None:
        labels = Table(
            {"is_real": np.array([is_real.get(name, np.nan) for name in data.ids], float)}
        )
        tagged = replace(
            data, name="Your tags", tables=[(labels, np.arange(len(labels))), *data.tables]
        )
        trained = (yield from train_on(tagged, ARTIFACTS)).classifier
        trained.save(Path(models.filter))
        yield Progress("Screening", batch=f"The filter is {trained.summary}.")
    both, seeing = (
        [load(ARTIFACTS, models.filter), load(STARS, models.classifier)],
        data.passes.seeing,
    )
    key = source.key_for(
        f"{both[0].id} {both[1].id} {zlib.crc32(seeing.tobytes()) if (seeing > 0).any() else 0}"
    )
    require_cutouts(both)  # before the review takes them for its own
    limits: dict[str, Any] = {"min_p_real": both[0].threshold(), "max_stellarity": MIN_STELLARITY}
    yield Progress(
        "Screening", batch=replace(models, key=key, stamp=screening_stamp(source, models), **limits)
    )
    yield from screen_cutouts(both, data.cutouts, seeing, keep_in=keep_in, key=key)


def screening_stamp(source: Source, models: Screening) -> str:
    """Return a token that changes with any file that screening depends on, the cutouts apart."""
    paths = (
        source.table,
        models.filter or path_of("artifacts.lfmodel"),
        models.classifier or path_of("stars.lfmodel"),
    )
    return source.key_for(" ".join(file_stamp(path) for path in paths if path))
