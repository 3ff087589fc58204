"""Mock stars and galaxies, each seen several times in changing seeing."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lensfind_core.errors import LensfindError
from lensfind_core.mocks.collection import MAX_COUNT, MockCutouts
from lensfind_core.mocks.scene import Scene
from lensfind_core.mocks.survey import Survey
from lensfind_core.tables.table import Table, text_column

SEEING_FACTORS = (0.8, 2.8)  # on the survey's sharpest band
SEEING_ERROR = 0.03  # of the seeing that a pass reports
PIXEL_BLUR = 0.96  # the FWHM, in pixels, that sampling adds to a mock star
KINDS = {"point": 0.5, "elliptical": 0.25, "disc": 0.25}


class MockEpochs(MockCutouts):
    """Half are stars, as bright as the galaxies: only their shapes tell them apart."""

    def __init__(
        self, survey: Survey, count: int, passes: int, seed: int, size_pix: int = 41
    ) -> None:
        if not 0 <= count * passes <= MAX_COUNT:
            raise LensfindError(f"`count` times `passes` is not from 0 to {MAX_COUNT:,}.")
        band = min(survey.bands, key=lambda band: band.fwhm_arcsec)
        faint = replace(
            survey,
            title=f"passes of {survey.title}",
            bands=(band,),
            size_pix=size_pix,
            seeing_scatter=0,
            neighbours=survey.neighbours * (size_pix / survey.size_pix) ** 2,
            galaxy_mag=[band.depth_mag - above for above in (6, 3.8, 2.2)],
            contaminants=KINDS,
        )
        super().__init__(faint, 0, seed, lens_fraction=0)
        self.ids = [f"mock{at:06}-{epoch + 1}" for at in range(count) for epoch in range(passes)]

    def scene(self, object_id: str) -> Scene:
        band = replace(self.survey.bands[0], fwhm_arcsec=self._seeing_arcsec(object_id)[0])
        index, epoch = self._numbers(object_id)
        return Scene(replace(self.survey, bands=(band,)), self.seed, index, 0, epoch)

    def truth_table(self, ids: Sequence[str] | None = None) -> Table:
        """Return ``id, object_id, kind, is_real, is_star, seeing``."""
        ids = self.ids if ids is None else ids
        known = super().truth_table(ids).columns
        columns = {
            "id": known["id"],
            "object_id": text_column([name.partition("-")[0] for name in ids]),
            **{name: known[name] for name in ("kind", "is_real", "is_star")},
            "seeing": np.round([self._seeing_arcsec(name)[1] for name in ids], 3),
        }
        return Table(columns, "the mock passes' truth", {"seeing": "arcsec"})

    def _seeing_arcsec(self, object_id: str) -> tuple[float, float]:
        """Return a pass's true seeing, and what it reports."""
        index, epoch = self._numbers(object_id)
        rng = np.random.default_rng([self.seed, index, 7, epoch])
        seeing = self.survey.bands[0].fwhm_arcsec * math.exp(rng.uniform(*np.log(SEEING_FACTORS)))
        measured = math.hypot(seeing, PIXEL_BLUR * self.survey.pixel_scale_arcsec)
        return seeing, measured * rng.normal(1, SEEING_ERROR)
