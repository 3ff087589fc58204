"""Rebuild the shipped artifact filter and star classifier: from mocks, and the filter from real galaxies too."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from mixture import example

from lensfind_core.analysis.epochs import Epochs
from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.mocks.epochs import PIXEL_BLUR, MockEpochs
from lensfind_core.mocks.survey import Band, survey_named
from lensfind_core.mocks.varied import VariedMocks
from lensfind_core.runtime.batches import finish
from lensfind_core.runtime.pools import on_processes
from lensfind_core.screening.detections import detect
from lensfind_core.screening.model import finite, shipped_path
from lensfind_core.screening.morphology import Morphology
from lensfind_core.screening.parameters import Parameter
from lensfind_core.screening.questions import ARTIFACTS, STARS
from lensfind_core.screening.sample import Sample
from lensfind_core.screening.training import train

CHUNK = 100
CHUNKS = {"one band": 1200, "ground": 220, "space": 160, "pictures": 120}
ARTIFACT_SHARE = 0.25
# Chunks of real objects for the filter, from mixture.py. Many are off centre.
REAL_CHUNKS = {"ground": 110, "pictures": 50}
INGREDIENTS = ("lens", "lens", "red", "bright", "distant", "field", "red with arcs")
FIRST_SEED = 2**49  # far from any that tests and users give


def one_band_survey(seed):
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
    mocks = MockEpochs(survey, CHUNK, 1, seed, size_pix=int(rng.integers(18, 64)))
    mocks.survey = replace(mocks.survey, galaxy_mag=[band.depth_mag - m for m in (7, 3, 1)])
    return mocks


class RealViews(Cutouts):
    """Real objects under other noise and at other scales."""

    def __init__(self, family, samples, seed):
        self.ids, self.bands = [str(at) for at in range(CHUNK)], ()
        self._drawn = family, samples, seed

    def version(self, object_id):
        return ""

    def _read(self, object_id):
        (family, samples, seed), at = self._drawn, int(object_id)
        cutout, _ = example(family, INGREDIENTS[at % len(INGREDIENTS)], samples, CHUNK * seed + at)
        return cutout


def measured_real(samples, job):
    """Return what `measured` does, for the filter alone."""
    family, seed = job
    views = RealViews(family, samples, seed)
    found = detect(views, views.ids, Morphology())
    rows = found.rows_for(ARTIFACTS)
    values = finite([*found.parameters.take(rows).columns.values()])
    ones = np.ones(len(rows))
    return {ARTIFACTS: (values, ones, found.cutouts[rows] + CHUNK * seed, np.nan * ones)}, []


def measured(job):
    """Return each question's parameters, labels, cutouts and seeing in pixels."""
    family, seed = job
    one_band = family == "one band"
    mocks = one_band_survey(seed) if one_band else VariedMocks(family, CHUNK, seed, ARTIFACT_SHARE)
    found, truth, rng = (
        detect(mocks, mocks.ids, Morphology()),
        mocks.truth_table(),
        np.random.default_rng(seed),
    )
    if one_band:  # surveys define the seeing in different ways, and many state no pixel scale
        seeing = truth.numbers("seeing") / mocks.survey.pixel_scale_arcsec
        seeing = (seeing * rng.lognormal(0, 0.04, CHUNK))[found.cutouts]
        found.parameters.columns["pixel_scale"][rng.random(len(seeing)) < 0.3] = np.nan
    else:
        seeing = []
        for at, band in zip(found.cutouts, found.bands, strict=True):
            survey = mocks.scene(mocks.ids[at]).survey
            widths = {b.name: b.fwhm_arcsec for b in survey.bands}
            width = widths.get(band, np.median([*widths.values()]))
            seeing.append(np.hypot(width / survey.pixel_scale_arcsec, PIXEL_BLUR))
    results = {}
    for question in (ARTIFACTS, STARS):
        rows, labels = found.rows_for(question), truth.numbers(question.label)
        labels[truth.columns["kind"] == "nothing"] = np.nan
        rows = rows[~np.isnan(labels[found.cutouts[rows]])]
        values = finite([*found.parameters.take(rows).columns.values()])
        cutouts = found.cutouts[rows]
        results[question] = values, labels[cutouts], cutouts + CHUNK * seed, np.array(seeing)[rows]
    return results, list(found.parameters.columns)


def build(samples, models, out, seed):
    families = [family for family, count in CHUNKS.items() for _ in range(count)]
    jobs = [(family, FIRST_SEED + 2**20 * seed + at) for at, family in enumerate(families)]
    chunks = Parallel(-1)(map(delayed(measured), jobs))
    families = [family for family, count in REAL_CHUNKS.items() for _ in range(count)]
    chunks += [
        measured_real(samples, (family, jobs[-1][1] + at)) for at, family in enumerate(families, 1)
    ]
    for question, design in ((ARTIFACTS, "single"), (STARS, "seeing")):
        if question.name not in models:
            continue
        columns = zip(*(found[question] for found, _ in chunks if question in found), strict=True)
        values, labels, cutouts, seeing = (np.concatenate(parts, axis=-1) for parts in columns)
        names, owners = np.unique(cutouts, return_inverse=True)
        sample = Sample(
            question=question,
            source="varied mocks" + " and real galaxies" * (question == ARTIFACTS),
            parameters=[*map(Parameter, chunks[0][1])],
            values=values,
            labels=labels,
            epochs=Epochs(owners, seeing, names),
            kinds=np.full(len(labels), ""),
            morphology=Morphology(),
            pixel_scale_arcsec=1.0,
        )
        trained = finish(train(sample, design=design, seed=seed, pool=on_processes)).classifier
        replace(trained, any_survey=True).save(out / shipped_path(question).name)
        print(
            f"{question.name}: {trained.summary}; threshold {trained.threshold():.3f}", flush=True
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path, help="the folder of real data")
    parser.add_argument("models", nargs="*", default=[ARTIFACTS.name, STARS.name], help="which")
    parser.add_argument("--seed", type=int, default=0, help="of the mocks and the training")
    parser.add_argument("--out", type=Path, default=shipped_path(STARS).parent, help="the folder")
    build(**vars(parser.parse_args()))
