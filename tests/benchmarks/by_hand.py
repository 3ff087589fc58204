"""Each thing that is done by hand for speed, against the library that would do it."""

import csv
import io
import subprocess
import sys

import fitsio
import numpy as np
from skimage import filters, transform

from lensfind_core.cutouts.formats.fitsbands import read_fits
from lensfind_core.cutouts.writing import card, write_fits
from lensfind_core.finder.gabor_bank import GaborBank
from lensfind_core.finder.grid import PolarGrid, cell_places
from lensfind_core.imaging.sampling import sample
from lensfind_core.imaging.smoothing import smooth
from lensfind_core.tables.delimited import read_delimited
from tests.benchmarks.timing import report, seconds
from tests.finder.reference import reference_features
from tests.making import sky


def importing(module):
    code = f"import numpy, time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
    return min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(3))


def run(folder):
    def compare(what, ours, theirs, repeats=200):
        report(what, seconds(ours, repeats), seconds(theirs, repeats))

    pixels, path = np.random.default_rng(0).random((4, 101, 101), np.float32), folder / "a.fits"
    header = dict(sky().to_header())
    cards = [card(*pair) for pair in header.items()]
    compare(
        "write a cutout; fitsio",
        lambda: (path.unlink(missing_ok=True), write_fits(path, pixels[0], cards)),
        lambda: fitsio.write(path, pixels[0], header=header, clobber=True),
    )
    compare(
        "read a cutout; fitsio",
        lambda: read_fits(str(path), "r"),
        lambda: fitsio.read(path, header=True),
    )
    report(
        "import a WCS; astropy", importing("lensfind_core.cutouts.wcs"), importing("astropy.wcs")
    )
    compare(
        "smooth; scikit-image",
        lambda: smooth(pixels, 1),
        lambda: filters.gaussian(pixels, 1, truncate=3, channel_axis=0),
    )
    report("import that", importing("lensfind_core.imaging.smoothing"), importing("scipy.ndimage"))
    y, x = cell_places(PolarGrid(), 1)
    places = np.array([y, x]).reshape(2, 32, -1) + 50
    compare(
        "sample a polar grid; scikit-image",
        lambda: sample(pixels, y, x, (50, 50)),
        lambda: [transform.warp(plane, places, order=1) for plane in pixels],
    )
    bank, polar = GaborBank(np.geomspace(0.075, 1.5, 10), 8), np.resize(pixels[0], (1, 50, 128))
    compare(
        "Gabor bank; ndimage",
        lambda: bank.statistics(polar),
        lambda: reference_features(pixels[:1], 8),
        3,
    )
    text = "id,a,b\n" + "".join(f"J{n},{n / 7},{n / 3}\n" for n in range(500_000))
    compare(
        "read 500,000 rows; csv",
        lambda: read_delimited(text.encode(), "t").numbers("a"),
        lambda: np.array([row["a"] for row in csv.DictReader(io.StringIO(text))], float),
        3,
    )
