"""Fields with no catalogue: what is found on mosaics of mocks, and what a large tile costs."""

import subprocess
import sys
import time

import fitsio
import numpy as np
import psutil
from sklearn.metrics import roc_auc_score

import lensfind_core as lf
from lensfind_core.sources.source import Source
from tests.benchmarks.other_survey import SETTINGS, OtherSurvey
from tests.benchmarks.timing import report
from tests.fields import mosaic, write_field
from tests.making import sky

SIDE_PIX = 18_000
# The least that a script would do: sep's own recipe on one band, with no photometry.
SEP_ALONE = """
import sys, fitsio, sep
image = fitsio.read(sys.argv[1]).astype("f4")
sky = sep.Background(image)
sky.subfrom(image)
sep.set_extract_pixstack(5_000_000)
print(len(sep.extract(image, 1.5, err=sky.globalrms)))
"""


def accuracy(folder, name, mocks, is_lens, across):
    stack = np.array([mocks[each].pixels for each in mocks])
    scale = mocks.example().pixel_scale_arcsec
    cutouts = lf.open_cutouts(stack, bands=mocks.bands, pixel_scale_arcsec=scale)
    pixels, x, y = mosaic(cutouts, across)
    field = write_field(folder / name, pixels, mocks.bands, scale=scale)
    found, lens = lf.detect(field), np.array(is_lens) == 1
    apart = scale * np.hypot(found["x"] - x[:, None], found["y"] - y[:, None])
    nearest = lf.open_cutouts(field)[list(found["id"][apart.argmin(axis=1)])]
    scores = np.array(lf.score(nearest)["score"])
    scores[apart.min(axis=1) > 2] = np.median(scores)  # a galaxy that was missed tells nothing
    doubled = (apart < 15 * scale).sum(axis=1) > 1
    print(
        f"  {name}: {np.mean(apart.min(axis=1) < 0.5):.1%} found within 0.5 arcsec; a second object "
        f"within 15 pixels of {doubled[lens].mean():.1%} of lenses, {doubled[~lens].mean():.1%} of "
        f"others; AUC {roc_auc_score(lens, scores):.3f}, and "
        f"{roc_auc_score(lens, lf.score(cutouts)['score']):.3f} on the true cutouts"
    )


def accuracies(folder, across=30):
    for survey in ("kids", "lsst", "euclid"):
        mocks = lf.simulate(survey, count=across**2, seed=406)
        accuracy(folder, survey, mocks, mocks.truth["is_lens"], across)
    for kind in SETTINGS:
        mocks = OtherSurvey(kind, across**2, 406)
        accuracy(folder, f"second simulator, {kind}", mocks, mocks.labels, across)


def write_tile(folder, side=SIDE_PIX):
    """Repeat a mosaic of mocks, which has about 100,000 objects to the square degree."""
    pixels, _, _ = mosaic(lf.simulate("lsst", count=400, seed=405), 20)
    folder.mkdir()
    for band, plane in zip("gri", pixels, strict=True):
        header = dict(sky(centre=(side / 2, side / 2)).to_header())
        whole = np.pad(plane, (0, side - len(plane)), "wrap")
        fitsio.write(folder / f"tile_{band}.fits", whole, header=header)
    return folder


def watched(*arguments):
    """Run Python; return the seconds on the clock and the CPU, and the peak GB of all its processes."""
    start, peak, cpu = time.perf_counter(), 0, {}
    child = psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    while child.poll() is None:
        try:
            family = [child, *child.children(recursive=True)]
            peak = max(peak, sum(one.memory_info().rss for one in family))
            cpu |= {one.pid: sum(one.cpu_times()[:2]) for one in family}
        except psutil.Error:
            pass
        time.sleep(0.05)
    assert child.returncode == 0
    return time.perf_counter() - start, sum(cpu.values()), peak / 1e9


def speed(folder):
    tile = write_tile(folder / "tile")
    start = time.perf_counter()
    Source.of(tile, so_far=0).open()
    report("the first objects of the tile, as the window opens it", time.perf_counter() - start)
    lf.clear()
    ours = watched("-m", "lensfind_app", "detect", tile, "--out", folder / "found.fits")
    theirs = watched("-c", SEP_ALONE, tile / "tile_r.fits")
    note = f"CPU {ours[1]:.1f} s and {theirs[1]:.1f} s; {ours[2]:.2f} GB and {theirs[2]:.2f} GB"
    report("detect in three bands, and sep alone in one", ours[0], theirs[0], note)


def run(folder):
    accuracies(folder)
    speed(folder)
