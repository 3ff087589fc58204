"""A fit as the start of a full model, in lenstronomy's conventions.

Angles are arcseconds from the middle of the image, with x along its rows and y along its columns.
"""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from lensfind_core.cutouts.estimation import scale_or_usual
from lensfind_core.cutouts.writing import card, write_fits
from lensfind_core.lensfit.clumps import DISC, GAUSSIAN, draw, shape_of, straight_rays
from lensfind_core.lensfit.fit import LensFit
from lensfind_core.lensfit.lens_model import (
    CENTRE,
    COMPANION_RADIUS,
    MASS_COUNT,
    RADIUS,
    Companion,
    companion_deflection,
    lens_of,
    rays_of,
)
from lensfind_core.lensfit.observation import observe
from lensfind_core.lensfit.psf import before_pixels
from lensfind_core.runtime.arrays import Floats

START = "start.json"
OVERSAMPLING, LEAST_SIZE_PIX = 7, 0.25  # lenstronomy samples light, so a point must have a size


def write_handover(fit: LensFit, stretch_strength: float, folder: Path) -> None:
    """Write each band's image, noise, PSF, mask and model on the cutout's own pixels, and `START`."""
    fitted, scale = fit.observation, scale_or_usual(fit.cutout)
    own = observe(fit.cutout, stretch_strength, fit.hints, binned=False)
    middle = (np.array(own.shape[::-1]) - 1) / 2

    def from_middle(places: Floats) -> Floats:
        return np.asarray(own.to_grid(fitted.to_cutout(places)) - middle)

    def unbinned(clumps: Floats, *, placed: bool = True) -> Floats:
        places = from_middle(clumps[:, :2]) if placed else clumps[:, :2] * fitted.binning
        sizes = np.maximum(clumps[:, 2] + math.log(fitted.binning), math.log(LEAST_SIZE_PIX))
        return np.column_stack([places, sizes, clumps[:, 3:]])

    search, selection = fit.search, fit.best.selection
    parameters = fit.best.solution.parameters[:MASS_COUNT].copy()
    parameters[[RADIUS, COMPANION_RADIUS]] *= fitted.binning
    parameters[CENTRE] = centre = from_middle(parameters[CENTRE])
    if companion := search.companion:
        x_pix, y_pix = from_middle(np.array(companion[:2]))
        companion = Companion(x_pix, y_pix, 0)
    lens, source = lens_of(parameters), unbinned(fit.best.source, placed=False)
    y, x = (np.indices(own.shape).reshape(2, -1) - middle[::-1, None]).astype(np.float32)
    straight, kept = straight_rays(x, y), selection.kept
    galaxy = unbinned(search.galaxy.clumps), GAUSSIAN, search.galaxy.fluxes
    neighbours = unbinned(search.blobs.clumps[kept]), DISC, selection.blob_fluxes[:, kept]
    rays = rays_of(parameters, x, y, companion_deflection(companion, centre, x, y))
    drawn = selection.source_fluxes @ draw(rays, source, DISC)[:, 0]
    for clumps, profile, fluxes in (galaxy, neighbours):
        drawn = drawn + fluxes @ draw(straight, clumps, profile)[:, 0]
    place = dict(zip(("center_x", "center_y"), centre * scale, strict=True))
    start: dict[str, Any] = {
        "id": fit.cutout.id,
        "kwargs_data": {
            "ra_at_xy_0": -middle[0] * scale,
            "dec_at_xy_0": -middle[1] * scale,
            "transform_pix2angle": [[scale, 0], [0, scale]],
        },
        "kwargs_numerics": {
            "supersampling_factor": OVERSAMPLING,
            "supersampling_convolution": False,
        },
        "lens_model_list": ["SIE", "SHEAR"],
        "kwargs_lens": [
            {
                "theta_E": lens.einstein_radius_arcsec * scale,
                "e1": parameters[1],
                "e2": parameters[2],
                **place,
            },
            {
                "gamma1": lens.shear[0],
                "gamma2": lens.shear[1],
                "ra_0": centre[0] * scale,
                "dec_0": centre[1] * scale,
            },
        ],
        "light_model": "GAUSSIAN_ELLIPSE",
        "bands": {},
    }
    source[:, :2] += centre
    if companion:
        place_pix, radius_pix = np.array(companion[:2]), parameters[COMPANION_RADIUS]
        x_arcsec, y_arcsec = place_pix * scale
        start["lens_model_list"].append("SIS")
        start["kwargs_lens"].append(
            {"theta_E": radius_pix * scale, "center_x": x_arcsec, "center_y": y_arcsec}
        )
        # lenstronomy's source plane includes the companion's deflection at the centre.
        source[:, :2] -= radius_pix * (centre - place_pix) / math.dist(centre, place_pix)
    for at, band_at in enumerate(fitted.bands):
        if band_at not in own.bands:
            continue
        band, here, unit = fit.cutout.bands[band_at], own.bands.index(band_at), fitted.units[at]
        weight = own.weight[here]
        sky = search.galaxy.sky[at, 0] * unit / fitted.binning**2
        images = {
            "image": (own.light[here] * own.units[here] - sky) * (weight > 0),
            "noise": own.units[here] / np.where(weight > 0, weight, 1),
            "mask": weight > 0,
            "model": own.blur(drawn[None, at, None].reshape(1, 1, *own.shape).astype(np.float32))[
                here
            ]
            * unit,
        }
        planes = {name: image.reshape(own.shape) for name, image in images.items()}
        planes["psf"] = before_pixels(own.kernels[here])
        files = {name: f"{''.join(filter(str.isalnum, band))}_{name}.fits" for name in planes}
        for name, plane in planes.items():
            write_fits(folder / files[name], plane.astype(np.float32), [card("PIXSCALE", scale)])
        start["bands"][band] = {
            "files": files,
            "kwargs_source": _gaussians(source, DISC, selection.source_fluxes[at] * unit, scale),
            "kwargs_lens_light": [
                one
                for clumps, profile, fluxes in (galaxy, neighbours)
                for one in _gaussians(clumps, profile, fluxes[at] * unit, scale)
            ],
        }
    (folder / START).write_text(json.dumps(start, indent=1), encoding="utf-8")


def _gaussians(
    clumps: Floats, profile: Floats, fluxes: Floats, scale: float
) -> list[dict[str, float]]:
    found = []
    for clump, flux in zip(clumps, fluxes, strict=True):
        ratio, angle = shape_of(clump)
        flat = (1 - ratio) / (1 + ratio)
        found += [
            {
                "amp": share * flux,
                "sigma": math.exp(clump[2]) * math.sqrt(variance) * scale,
                "e1": flat * math.cos(2 * angle),
                "e2": flat * math.sin(2 * angle),
                "center_x": clump[0] * scale,
                "center_y": clump[1] * scale,
            }
            for share, variance in profile
        ]
    return found
