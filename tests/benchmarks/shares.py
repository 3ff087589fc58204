"""The size of a share that carries its pixels, and what the compression does to them."""

import os
import time
from pathlib import Path

import numpy as np

import lensfind_core as lf
from lensfind_core.imaging.sky import sky_and_noise
from lensfind_core.review.opening import open_review
from lensfind_core.workflows.teams import send_back

REAL = {
    "HSC, 5 bands": "galaxies/hsc",
    "DES, 3 bands": "layouts/des-object-stacks",
    "Hubble, with noise and PSF": "space/hubble-lenses",
    "Webb, with noise and PSF": "space/webb-galaxies",
    "Legacy Surveys pictures": "legacy/pictures",
}


def measure(title, data, folder, **options):
    whole = lf.open_cutouts(data, **options)
    start = time.process_time()
    ((share, count),) = lf.deal(whole[:1000], "ada", out=folder, with_pixels=True).items()
    dealing_s, errors = time.process_time() - start, []
    with open_review(path=share) as review:
        for name in review.cutouts.ids[:100]:
            for ours, theirs in zip(review.cutouts[name].pixels, whole[name].pixels, strict=True):
                if np.isfinite(theirs).any():
                    error = (ours - theirs) / sky_and_noise(theirs)[1]
                    errors.append((np.nanstd(error), np.nanmax(abs(error))))
        shape = review.cutouts.example().pixels.shape
        review.set_marks({review.cutouts.info(name): 1 for name in review.cutouts})
    small = send_back(share, out=folder / "back.lensfind")
    rms, largest = np.transpose(errors)
    print(
        f"  {title}: {count} of {shape}, {share.stat().st_size / count / 1e3:.1f} kB each, "
        f"{1e3 * dealing_s / count:.1f} ms of CPU each; error over the sky's noise: "
        f"median rms {np.median(rms):.3f}, worst rms {rms.max():.3f}, worst pixel {largest.max():.3f}; "
        f"sent back {small.stat().st_size / 1e3:.0f} kB",
        flush=True,
    )


def run(folder):
    lf.simulate(count=1000, out=folder / "mocks")
    measure("Mocks", folder / "mocks", folder / "mock shares", bands="g,r,i")
    for title, path in REAL.items() if os.environ.get("LENSFIND_SAMPLES") else ():
        measure(title, Path(os.environ["LENSFIND_SAMPLES"], path), folder / title)
