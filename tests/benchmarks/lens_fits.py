"""Lens fits on mocks that lenstronomy traced. The fit was tuned on other seeds."""

import os
import time

import numpy as np
from astropy.table import Table
from sklearn.metrics import roc_auc_score

import lensfind_core as lf
from lensfind_core.lensfit.fitter import Fitter
from tests.benchmarks.timing import command
from tests.benchmarks.traced import IMPOSTORS, SURVEYS, traced, write

FIRST, LENSES, FEWER, FEW = 7000, 100, 40, 16
SWARMS = int(os.environ.get("LENSFIND_SWARMS", "1"))  # lenstronomy's fits of each survey


def fitted(folder):
    """Return the command's table, and its seconds of CPU for each object."""
    _, cpu = command("fit", folder, "--out", out := folder.with_suffix(".ecsv"))
    table = Table.read(out)
    return table, cpu / len(table)


def numbers(table, column):
    return np.ma.filled(np.ma.array(table[column], dtype=float), np.nan)


def accuracy(title, folder, name, count, **how):
    radii = write(folder, name, range(FIRST, FIRST + count), **how)
    table, cpu = fitted(folder)
    truth = np.array([radii[one] for one in table["id"]])
    off = np.abs(numbers(table, "einstein_radius_arcsec") / truth - 1)
    error = numbers(table, "einstein_radius_error_arcsec") / truth
    print(
        f"  {name:7}{title:12}{count:4} lenses {cpu:5.2f} s  median {np.median(np.nan_to_num(off, nan=9)):6.2%}"
        f"  5%: {np.mean(off < 0.05):4.0%}  10%: {np.mean(off < 0.1):4.0%}  2 sigma: {np.mean(off < 2 * error):4.0%}"
        f" of {np.nanmedian(error):5.1%}  none {np.isnan(off).mean():4.0%}  over 15% off {np.mean(off > 0.15):4.0%}",
        flush=True,
    )
    return table


def evidence(folder, name, lenses):
    for kind in IMPOSTORS:
        write(folder, name, range(FIRST, FIRST + FEW), kind)
    others, _ = fitted(folder)
    for kind in ("", *IMPOSTORS):
        some = others[np.char.startswith(others["id"], kind)]
        values = np.concatenate([numbers(table, "lens_evidence") for table in (lenses, some)])
        auc = roc_auc_score(np.arange(len(values)) < len(lenses), values)
        given = np.isfinite(numbers(some, "einstein_radius_arcsec")).mean()
        print(
            f"  {name:7}evidence against {kind or 'all':11} AUC {auc:.3f}; {given:.0%} get a radius"
        )


def light_kept(folder):
    """Print the share of the arcs' light in the data less the fitted galaxy, where they blend."""
    write(folder, "blended", seeds := range(FIRST, FIRST + FEW))
    cutouts, shares = lf.open_cutouts(folder), []
    fitter = Fitter.suiting(cutouts)
    for seed in seeds:
        if isinstance(fit := fitter.fit(cutouts[f"lens{seed}"]), str):
            shares.append(0)
            continue
        seen = fit.observation
        (left, bottom), (height, width) = seen.corner, seen.shape
        arcs = traced("blended", seed)[3]["arcs"][:, bottom : bottom + height, left : left + width]
        shown = (seen.light - fit.galaxy) * seen.units[:, None]
        shares.append(shown.ravel() @ arcs.ravel() / (arcs**2).sum())
    print(f"  at a radius equal to the seeing, {np.median(shares):.0%} of the arcs' light is kept")


def swarm(name, seed):
    """Return the error and the CPU of lenstronomy's particle swarm, on the middle 61 pixels."""
    from lenstronomy.Workflow.fitting_sequence import FittingSequence

    survey, (pixels, noise, kernels, truth) = SURVEYS[name], traced(name, seed)
    scale, middle = survey.scale, np.s_[20:81, 20:81]
    grid = {
        "ra_at_xy_0": -30 * scale,
        "dec_at_xy_0": -30 * scale,
        "transform_pix2angle": scale * np.eye(2),
    }
    bands = [
        [{"image_data": image[middle].astype(float), "noise_map": sigma[middle].astype(float), **grid},
         {"psf_type": "PIXEL", "kernel_point_source": kernel / kernel.sum(dtype=float)}, {}]
        for image, sigma, kernel in zip(pixels, noise, kernels, strict=True)
    ]  # fmt: skip

    def ranges(*models, fixed=None):  # each parameter's start, step, lowest and highest
        start, step, low, high = (
            [{k: v[at] for k, v in model.items()} for model in models] for at in range(4)
        )
        return [start, step, fixed or [{} for _ in models], low, high]

    def placed(reach):
        shape, place = (0, 0.1, -0.5, 0.5), (0, reach / 3, -reach, reach)
        return {"e1": shape, "e2": shape, "center_x": place, "center_y": place}

    shear = dict.fromkeys(("gamma1", "gamma2"), (0, 0.05, -0.2, 0.2))
    mass = {"theta_E": (1.3, 0.5, 0.3, 4), **placed(0.3)}
    parameters = {
        "lens_model": ranges(mass, shear, fixed=[{}, {"ra_0": 0, "dec_0": 0}]),
        "source_model": ranges({"R_sersic": (0.2, 0.1, 0.01, 1), "n_sersic": (1, 0.5, 0.5, 4), **placed(1.5)}),
        "lens_light_model": ranges({"R_sersic": (1, 0.4, 0.1, 5), "n_sersic": (3, 1, 0.5, 6), **placed(0.3)}),
    }  # fmt: skip
    models = {
        "lens_model_list": ["SIE", "SHEAR"],
        "source_light_model_list": ["SERSIC_ELLIPSE"],
        "lens_light_model_list": ["SERSIC_ELLIPSE"],
    }
    data, start = {"multi_band_list": bands, "multi_band_type": "multi-linear"}, time.process_time()
    sequence = FittingSequence(data, models, {}, {}, parameters, verbose=False)
    sequence.fit_sequence([["PSO", {"sigma_scale": 1, "n_particles": 100, "n_iterations": 100}]])
    found = sequence.best_fit()["kwargs_lens"][0]["theta_E"]
    return found / truth["radius"] - 1, time.process_time() - start


def run(folder):
    write(folder / "warm", "space", [0])
    fitted(folder / "warm")  # which compiles
    for name in ("ground", "space"):
        lenses = accuracy("", folder / name, name, LENSES)
        evidence(folder / f"{name}-impostors", name, lenses)
        accuracy("no PSF", folder / f"{name}-bare", name, FEWER, calibrated=False)
        for mass in ("slope", "neighbour"):
            accuracy(mass, folder / f"{name}-{mass}", name, FEW, mass=mass)
    accuracy("no PSF", folder / "hubble", "hubble", FEW, calibrated=False)
    light_kept(folder / "blended")
    for name in ("ground", "space"):
        for seed in range(FIRST, FIRST + SWARMS):
            print(
                "  {:7}lenstronomy: off by {:.1%} in {:.0f} s".format(name, *swarm(name, seed)),
                flush=True,
            )
