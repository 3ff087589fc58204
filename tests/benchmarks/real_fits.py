"""Lens fits on the real sky, which ``LENSFIND_SAMPLES`` holds."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

import lensfind_core as lf
from lensfind_core.lensfit.fitter import Fitter
from tests.benchmarks.models import recipe_module

ALL, LEGACY_PIXEL_ARCSEC = ("train", "study", "test"), 0.262
OTHER_FWHM_ARCSEC = 1.45  # a tenth above the estimate


def radii(cutouts, ids, change=lambda cutout: cutout):
    """Return the stated radii and their errors in arcseconds; NaN where there is none."""
    fitter, rows = Fitter.suiting(cutouts), np.full((len(ids), 2), np.nan)
    for row, name in zip(rows, ids, strict=True):
        fit = fitter.fit(change(cutouts[name]))
        if not isinstance(fit, str) and fit.radius:
            radius = fit.radius.pix * fit.observation.scale_arcsec
            row[:] = radius, radius * fit.radius.relative_error
    return rows.T


def mirrored(cutout):
    return replace(cutout, pixels=cutout.pixels[:, :, ::-1].copy())


def run(folder):
    samples, recipe = Path(os.environ["LENSFIND_SAMPLES"]), recipe_module("samples")
    data = recipe.Samples(samples)

    def fitted(name, parts, *change, **options):
        cutouts = lf.open_cutouts(samples / recipe.SETS[name].folder, **options)
        return radii(cutouts, [row["id"] for row in data.rows(name, *parts)], *change)

    for parts in (("test",), ALL):
        found, errors = fitted("hubble-lens", parts)
        truth = [float(row["einstein_radius_arcsec"]) for row in data.rows("hubble-lens", *parts)]
        off, stated = np.abs(found / truth - 1), np.isfinite(found)
        print(
            f"  Hubble lenses, {len(off)}: within 10% {np.mean(off < 0.1):.0%}; of {stated.sum()} stated, "
            f"{(off > 0.15).sum()} over 15% off and {(np.abs(found - truth) < 2 * errors).sum()} within twice the error"
        )
    legacy = {"pixel_scale_arcsec": LEGACY_PIXEL_ARCSEC}
    for name in ("hubble-galaxy", "webb-galaxy", "red", "bright", "lens"):
        found, _ = fitted(name, ["test"], **({} if "galaxy" in name else legacy))
        print(f"  test part of {name}: {np.isfinite(found).sum()} of {len(found)} get a radius")
    again, _ = fitted("lens", ["test"], mirrored, fwhm_arcsec=OTHER_FWHM_ARCSEC, **legacy)
    moves = np.abs(again / found - 1)
    print(
        f"  mirrored, with another seeing: {(moves > 0.15).sum()} of {np.isfinite(moves).sum()} move by 15%"
    )
