"""Mocks in which every object comes from another survey, for models that must work anywhere."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from lensfind_core.cutouts.bands import PICTURE_BANDS
from lensfind_core.cutouts.collection import Cutout
from lensfind_core.mocks.collection import MockCutouts
from lensfind_core.mocks.defects import spoil
from lensfind_core.mocks.rendering import any_picture
from lensfind_core.mocks.scene import Rendering, Scene
from lensfind_core.mocks.survey import Band, Survey, survey_named
from lensfind_resources import presets

OFF_CENTRE_ARCSEC = 1.1  # the scatter on each axis, for objects with a poor position


class VariedMocks(MockCutouts):
    """A family of ``varied.toml``: ground, space, pictures, or a special case of one."""

    def __init__(self, family: str, count: int, seed: int, artifact_share: float = 0) -> None:
        super().__init__(
            replace(survey_named("kids"), title=f"varied {family}", artifact_share=artifact_share),
            count,
            seed,
        )
        self.family = family

    def scene(self, object_id: str) -> Scene:
        index, family = self._numbers(object_id)[0], presets("varied")[self.family]
        survey = _draw_survey(family, np.random.default_rng([self.seed, index, 4]))
        survey = replace(survey, artifact_share=self.survey.artifact_share)
        return Scene(survey, self.seed, index, self.lens_fraction)

    def _read(self, object_id: str) -> Cutout:
        return self.observe(object_id)[0]

    def observe(self, object_id: str) -> tuple[Cutout, Rendering]:
        """Return an object as it is read, and its light before defects and stretch."""
        scene, rng = (
            self.scene(object_id),
            np.random.default_rng([self.seed, self._numbers(object_id)[0], 5]),
        )
        survey, rendering = scene.survey, scene.render()
        pixels = spoil(rendering.pixels / survey.noise.astype(np.float32)[:, None, None], rng)
        if presets("varied")[self.family].get("pictures"):
            bands: tuple[str, ...] = PICTURE_BANDS if len(pixels) == 3 else ("1",)
            picture = any_picture(pixels, survey.noise, survey.wavelengths_nm, rng)
            return Cutout(id=object_id, pixels=picture, bands=bands, full_scale=255), rendering
        # Much data does not say; and no model takes pixels far coarser than its grid, if it knows.
        stated = rng.random() < 0.6 and (self.family != "space" or survey.pixel_scale_arcsec < 0.25)
        scale = survey.pixel_scale_arcsec if stated else None
        bands = survey.band_names
        return Cutout(id=object_id, pixels=pixels, bands=bands, pixel_scale_arcsec=scale), rendering


def _draw_survey(family: dict[str, Any], rng: np.random.Generator) -> Survey:
    shares = np.array(list(family["instruments"].values()), float)
    known = presets("varied")
    instrument = known["instrument"][
        rng.choice(list(family["instruments"]), p=shares / shares.sum())
    ]
    sky = known["sky"][instrument["sky"]]
    sky = sky | family.get(instrument["sky"], {})
    if instrument["sky"] == "ground" and rng.random() < family["group_share"]:
        sky = sky | known["groups"]
    deeper, seeing = rng.uniform(*sky["deeper_mag"]), rng.uniform(*sky["seeing_factor"])
    correlation = rng.uniform(0.3, 0.9) if rng.random() < 0.3 else 0.0
    bands = []
    for name in instrument["bands"]:
        fwhm, depth, own_correlation = sky["bands"][name]
        bands.append(
            Band(
                name=name,
                fwhm_arcsec=fwhm * seeing,
                depth_mag=depth + deeper + rng.normal(0, 0.3),
                noise_correlation_pix=max(correlation, own_correlation * rng.uniform(0, 1.3)),
            )
        )
    scale = sky["pixel_scale_arcsec"] * (
        1 if rng.random() < 0.5 else math.exp(rng.normal(0.08, 0.2))
    )
    # Deeper data shows the same lenses better, and fainter ones too.
    clearer = 10 ** (0.2 * deeper)
    return Survey(
        title="varied",
        bands=tuple(bands),
        pixel_scale_arcsec=scale,
        size_pix=int(rng.choice(sky.get("sizes_pix", [101, 101, 128, rng.integers(40, 120)]))),
        seeing_scatter=sky["seeing_scatter"],
        moffat_beta=(2.0, 4.0),
        neighbours=10 ** rng.uniform(0, 1) * clearer * sky.get("crowding", 1),
        poisson_level=10 ** rng.uniform(1.3, 3.3),
        centring_pix=rng.uniform(0.1, 1.5)
        if rng.random() < sky.get("centred_share", 0.75)
        else OFF_CENTRE_ARCSEC / scale,
        einstein_radius_arcsec=sky["einstein_radius_arcsec"],
        galaxy_mag=[mag + 0.4 * deeper for mag in sky["galaxy_mag"]],
        arc_snr=[snr * clearer for snr in sky["arc_snr"]],
        deflectors=sky.get("deflectors", known["deflectors"]),
        contaminants=sky.get(
            "contaminants", known["contaminants"] | family.get("contaminants", {})
        ),
        group_offset=0.4,
        quasar_share=family.get("quasar_share", 0.07),
        red_share=family.get("red_share", 0),
        glare=family.get("glare", 0),
        caustic_share=family["caustic_share"],
    )
