"""Data for tests, written with astropy and Pillow so that it owes nothing to lensfind's writers."""

import csv
import io
from dataclasses import replace

import numpy as np
from astropy.io import fits
from astropy.wcs import WCS

from lensfind_core.mocks.collection import MockCutouts
from lensfind_core.mocks.survey import survey_named


def mocks(count, seed):
    """Return small mocks with arcs so bright that a few hundred teach a finder."""
    easy = replace(survey_named("kids"), size_pix=49, arc_snr=(300, 500, 900), neighbours=0.3)
    return MockCutouts(easy, count, seed)


def galaxy(seed=0, shape=(21, 21), at=None, peak=50.0, sigma=2.5):
    y, x = np.indices(shape)
    cy, cx = at or ((shape[0] - 1) / 2, (shape[1] - 1) / 2)
    light = peak * np.exp(-((x - cx) ** 2 + (y - cy) ** 2) / (2 * sigma**2))
    return (light + np.random.default_rng(seed).normal(size=shape)).astype(np.float32)


def sky(ra=150.0, dec=2.0, scale=0.2, centre=(10, 10), turn_deg=0.0):
    """Return a WCS that has ``ra``, ``dec`` at the pixel ``centre``, which is x and y from 0."""
    wcs = WCS(naxis=2)
    wcs.wcs.ctype, wcs.wcs.crval = ["RA---TAN", "DEC--TAN"], [ra, dec]
    wcs.wcs.crpix = np.add(centre, 1)
    cos, sin = np.cos(np.radians(turn_deg)), np.sin(np.radians(turn_deg))
    wcs.wcs.cd = scale / 3600 * np.array([[-cos, sin], [sin, cos]])
    return wcs


def write(path, pixels=None, wcs=None, **cards):
    path.parent.mkdir(parents=True, exist_ok=True)
    header = wcs.to_header() if wcs else fits.Header()
    header.update(cards)
    fits.writeto(path, galaxy() if pixels is None else pixels, header, overwrite=True)
    return path


def folder_of(path, count, bands="gri", first=0):
    """Write ``obj000_g.fits`` and so on, each with pixels and a position of its own."""
    for at in range(first, first + count):
        for number, band in enumerate(bands):
            write(path / f"obj{at:03}_{band}.fits", galaxy(10 * at + number), sky(ra=10.0 + at))
    return path


def rows_of(source):
    text = source if isinstance(source, str) else source.read_text("utf-8")
    return list(csv.DictReader(io.StringIO(text)))
