"""Building the artifact filter and the star classifier: from mocks, and the filter from real galaxies too."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import numpy as np
from mixture import example

from lensfind_core.analysis.epochs import Epochs
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.mocks.epochs import PIXEL_BLUR, MockEpochs
from lensfind_core.mocks.survey import Band, survey_named
from lensfind_core.mocks.varied import VariedMocks
from lensfind_core.screening.detections import detect
from lensfind_core.screening.model import finite, shipped_path
from lensfind_core.screening.morphology import Morphology
from lensfind_core.screening.parameters import Parameter
from lensfind_core.screening.questions import ARTIFACTS, STARS
from lensfind_core.screening.sample import LabelledDetections
from lensfind_core.screening.training import train

CHUNK = 100  # objects of one survey
MIN_SCALE = 6e-4  # which leaves enough stars for five folds
ARTIFACT_SHARE = 0.25


def one_band_survey(count, seed):
    """Return one-band cutouts from a survey of any pixel scale, seeing and depth."""
    rng = np.random.default_rng([seed, 9])
    scale = float(np.exp(rng.uniform(np.log(0.15), np.log(1.2))))
    band = Band(
        name="r",
        fwhm_arcsec=max(rng.uniform(0.55, 0.9), scale * rng.uniform(1.3, 1.7)),
        depth_mag=rng.uniform(21.5, 23.5) - 3 * np.log10(scale),
        noise_correlation_pix=rng.uniform(0.3, 0.8) * (rng.random() < 0.2),
    )
    survey = replace(
        survey_named("kids"),
        bands=(band,),
        pixel_scale_arcsec=scale,
        moffat_beta=(2.2, 5.5),
        psf_stretch=0.1,
        neighbours=rng.uniform(1, 8),
        poisson_level=10 ** rng.uniform(1.2, 3),
        centring_pix=rng.uniform(0.2, 1),
        artifact_share=ARTIFACT_SHARE,
    )
    mocks = MockEpochs(survey, count, 1, seed, size_pix=int(rng.integers(18, 64)))
    mocks.survey = replace(mocks.survey, galaxy_mag=[band.depth_mag - m for m in (7, 3, 1)])
    return mocks


class RealViews(Cutouts):
    """Real objects under other noise and at other scales. Many are off centre."""

    def __init__(self, run, family, count, seed):
        self.ids, self.bands = [str(at) for at in range(count)], ()
        self._drawn = run, family, seed

    def version(self, object_id):
        return ""

    def _read(self, object_id):
        (run, family, seed), at = self._drawn, int(object_id)
        names = run.recipe["screening"]["ingredients"]
        return example(family, names[at % len(names)], run.samples, seed + at).cutout


def measured_real(run, family, count, seed):
    """Return what `measured_mocks` does, with no rows for the stars."""
    views = RealViews(run, family, count, seed)
    found = detect(views, views.ids, Morphology())
    rows = found.rows_for(ARTIFACTS)
    values, ones = finite([*found.parameters.take(rows).columns.values()]), np.ones(len(rows))
    columns = [values, ones, found.cutouts[rows], np.nan * ones]
    return [np.array([*found.parameters.columns]), *columns, *(c[..., :0] for c in columns)]


def measured_mocks(run, family, count, seed):
    """Return the parameters' names; then for each question values, labels, cutouts and seeing in pixels."""
    one_band = family == "one band"
    mocks = (
        one_band_survey(count, seed)
        if one_band
        else VariedMocks(family, count, seed, ARTIFACT_SHARE)
    )
    found, truth, rng = (
        detect(mocks, mocks.ids, Morphology()),
        mocks.truth_table(),
        np.random.default_rng(seed),
    )
    if one_band:  # surveys define the seeing in different ways, and many state no pixel scale
        seeing = truth.numbers("seeing") / mocks.survey.pixel_scale_arcsec
        seeing = (seeing * rng.lognormal(0, 0.04, count))[found.cutouts]
        found.parameters.columns["pixel_scale"][rng.random(len(seeing)) < 0.3] = np.nan
    else:
        seeing = []
        for at, band in zip(found.cutouts, found.bands, strict=True):
            survey = mocks.scene(mocks.ids[at]).survey
            widths = {b.name: b.fwhm_arcsec for b in survey.bands}
            width = widths.get(band, np.median([*widths.values()]))
            seeing.append(np.hypot(width / survey.pixel_scale_arcsec, PIXEL_BLUR))
    arrays = [np.array([*found.parameters.columns])]
    for question in (ARTIFACTS, STARS):
        rows, labels = found.rows_for(question), truth.numbers(question.label)
        labels[truth.columns["kind"] == "nothing"] = np.nan
        rows = rows[~np.isnan(labels[found.cutouts[rows]])]
        values = finite([*found.parameters.take(rows).columns.values()])
        cutouts = found.cutouts[rows]
        arrays += [values, labels[cutouts], cutouts, np.array(seeing)[rows]]
    return arrays


def measured(run):
    """Return the arrays of `measured_mocks` for each chunk of the recipe."""
    jobs, chunks = [], []
    for source, measure in (("mocks", measured_mocks), ("real", measured_real)):
        for family, thousands in run.recipe["screening"][source].items():
            total = round(1000 * max(run.scale, MIN_SCALE) * thousands)
            seeds = run.seeds(f"screening {source} {family}", 0, total)
            parts = (seeds[at : at + CHUNK] for at in range(0, total, CHUNK))
            jobs += [(measure, family, len(part), part[0]) for part in parts]
    for measure, family, count, seed in jobs:
        run.report("screening", "Measuring examples", len(chunks), len(jobs))
        make = partial(measure, run, family, count, seed)
        chunks.append(run.cached("screening", f"{seed:x}", make))
    return chunks


def in_this_process(compute):
    """A pool of one core."""
    return nullcontext(partial(map, compute))


def build(run):
    chunks = measured(run)
    for question, design, first in ((ARTIFACTS, "single", 1), (STARS, "seeing", 5)):
        values, labels, cutouts, seeing = zip(*(c[first : first + 4] for c in chunks), strict=True)
        numbers = np.concatenate([some + CHUNK * at for at, some in enumerate(cutouts)])
        names, owners = np.unique(numbers, return_inverse=True)
        sample = LabelledDetections(
            question=question,
            source=run.provenance("screening", real=question == ARTIFACTS),
            parameters=[*map(Parameter, chunks[0][0].tolist())],
            values=np.hstack(values),
            labels=np.hstack(labels),
            epochs=Epochs(owners, np.hstack(seeing), names),
            kinds=np.full(len(owners), ""),
            morphology=Morphology(),
            pixel_scale_arcsec=1.0,
        )
        training = train(sample, design=design, seed=run.seed, pool=in_this_process)
        trained = run.finish("screening", training).classifier
        replace(trained, any_survey=True).save(run.out / shipped_path(question).name)
