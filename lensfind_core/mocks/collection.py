"""A mock survey as cutouts, in memory or written out."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from lensfind_core.cutouts.collection import Cutout, Cutouts
from lensfind_core.cutouts.writing import card, make_empty_folder, write_fits
from lensfind_core.errors import LensfindError, reason
from lensfind_core.mocks.artifacts import ARTIFACTS
from lensfind_core.mocks.scene import Scene
from lensfind_core.mocks.survey import Survey, survey_named
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.runtime.files import replacing
from lensfind_core.runtime.pools import Pool, on_threads
from lensfind_core.tables.table import Table, integer_column, text_column
from lensfind_core.tables.writing import to_astropy, write_table

if TYPE_CHECKING:
    import astropy.table

BATCH = 32
MAX_COUNT = 10_000_000
# Raise this with any change to the simulator, so that scores kept for the old pixels are dropped.
VERSION = 2


class MockCutouts(Cutouts):
    """Objects that are simulated when asked for. Each depends only on the seed and its index."""

    def __init__(self, survey: Survey, count: int, seed: int, lens_fraction: float = 0.5) -> None:
        if not 0 <= count <= MAX_COUNT:
            raise LensfindError(f"`count` {count:,} is not from 0 to {MAX_COUNT:,}.")
        if seed < 0 or not 0 <= lens_fraction <= 1:
            raise LensfindError("Give a `seed` of 0 or more, and a `lens_fraction` from 0 to 1.")
        self.survey, self.seed, self.lens_fraction = survey, seed, lens_fraction
        self.ids = [f"mock{index:06}" for index in range(count)]
        self.bands = survey.band_names

    @classmethod
    def load(cls, path: Path) -> Self:
        """Return the survey that `save_recipe` described."""
        try:
            recipe = json.loads(path.read_text())
            share = recipe.pop("artifact_share", 0)
            return cls(replace(survey_named(recipe.pop("survey")), artifact_share=share), **recipe)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise LensfindError(f"Cannot read {path} ({reason(error)}); make it again.") from error

    def scene(self, object_id: str) -> Scene:
        """Return what an object really is."""
        return Scene(self.survey, self.seed, self._numbers(object_id)[0], self.lens_fraction)

    def version(self, object_id: str) -> str:
        return f"{VERSION} {self.survey.title} {self.seed} {self.lens_fraction} {self.survey.artifact_share}"

    @cached_property
    def truth(self) -> "astropy.table.Table":
        """What each object really is; see `truth_table`."""
        return to_astropy(self.truth_table())

    def truth_table(self, ids: Sequence[str] | None = None) -> Table:
        """Return ``id, is_lens, kind, einstein_radius_arcsec, arc_snr, is_real, is_star``."""
        ids = self.ids if ids is None else ids
        scenes = [self.scene(object_id) for object_id in ids]
        columns = {
            "id": text_column(ids),
            "is_lens": np.array([scene.is_lens for scene in scenes], np.int64),
            "kind": text_column([scene.kind for scene in scenes]),
            "einstein_radius_arcsec": np.round([s.einstein_radius_arcsec for s in scenes], 4),
            "arc_snr": np.round([scene.arc_snr for scene in scenes], 2),
            "is_real": np.array([scene.kind not in ARTIFACTS for scene in scenes], np.int64),
            "is_star": integer_column([None if s.kind in ARTIFACTS else s.is_star for s in scenes]),
        }
        return Table(columns, "the mock survey's truth", {"einstein_radius_arcsec": "arcsec"})

    def write(self, folder: Path, pool: Pool = on_threads) -> Work[None]:
        """Write a FITS cube for each object, and ``truth.csv``."""
        make_empty_folder(folder)
        starts = range(0, len(self), BATCH)
        parts = (self.part(np.arange(at, min(at + BATCH, len(self)))) for at in starts)
        with pool(partial(_write_cubes, folder)) as run:
            for start, _ in zip(starts, run(parts), strict=True):
                yield Progress("Simulating", start, len(self))
        write_table(self.truth_table(), folder / "truth.csv")

    @staticmethod
    def _numbers(object_id: str) -> tuple[int, int]:
        """Return the index of an object, and that of its pass."""
        index, _, epoch = object_id.removeprefix("mock").partition("-")
        return int(index), int(epoch or 0)

    def _read(self, object_id: str) -> Cutout:
        return Cutout(
            id=object_id,
            pixels=self.scene(object_id).render().pixels,
            bands=self.bands,
            pixel_scale_arcsec=self.survey.pixel_scale_arcsec,
        )


def _write_cubes(folder: Path, mocks: MockCutouts) -> None:
    cards = [
        card("BANDS", ",".join(mocks.bands)),
        *(card(f"BAND{at}", band) for at, band in enumerate(mocks.bands)),
        card("PIXSCALE", mocks.survey.pixel_scale_arcsec),
    ]
    for object_id in mocks:
        write_fits(folder / f"{object_id}.fits", mocks[object_id].pixels, cards)


def save_recipe(path: Path, **recipe: object) -> None:
    """Write a small file that opens as a mock survey; see `MockCutouts.load`."""
    if not path.exists() or path.read_text() != json.dumps(recipe):
        with replacing(path) as scratch:
            scratch.write_text(json.dumps(recipe))
