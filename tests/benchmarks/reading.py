"""Reading folders, stacks and tiles, against astropy."""

import subprocess
import sys

import numpy as np
import zarr
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.nddata import Cutout2D
from astropy.wcs import WCS

from lensfind_core import open_cutouts
from tests.benchmarks.data import band_files
from tests.benchmarks.timing import command, report, seconds
from tests.making import sky

CELL_PIX, STAMPS = 18_000, 10_000
OWN_MEMORY = """
import sys, lensfind_core
cutouts = lensfind_core.open_cutouts(sys.argv[1], table=sys.argv[2])
for name in cutouts: cutouts[name]
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("RssAnon")))
"""


def read_all(path, **options):
    cutouts = open_cutouts(path, **options)
    for name in cutouts:
        cutouts[name]


def run(folder):
    for count in (100, 3000):
        data = band_files(folder / f"{count}", count)

        def plain(data=data):
            for path in sorted(data.iterdir()):
                fits.getdata(path).astype(np.float32)

        report(
            f"read {3 * count:,} files; getdata loop",
            seconds(lambda d=data: read_all(d)),
            seconds(plain, 3),
        )
    report("lensfind list on those 9,000", command("list", data)[0])
    _stacks(folder)
    _zarr(folder)
    _tiles(folder)


def _stacks(folder):
    times = []
    for count in (100, 25_000):
        stack = np.lib.format.open_memmap(
            folder / f"{count}.npy", "w+", np.float32, (count, 3, 101, 101)
        )
        stack[0] = 1
        stack.flush()
        times.append(seconds(lambda n=count: open_cutouts(folder / f"{n}.npy")["0"]))
    report("open a 3 GB stack; a 12 MB one", times[1], times[0])


def _zarr(folder):
    stack = np.random.default_rng(0).standard_normal((2000, 64, 64, 3), np.float32)
    np.save(folder / "plain.npy", stack)
    plain = seconds(lambda: read_all(folder / "plain.npy"))
    for rows in (1, 500):
        zarr.create_array(path := folder / f"{rows}.zarr", data=stack, chunks=(rows, 64, 64, 3))
        ours = seconds(lambda p=path: read_all(p), 3)
        report(f"read 2,000 objects of Zarr, {rows} a chunk; of .npy", ours, plain)


def _tiles(folder):
    rng, wcs = np.random.default_rng(0), sky(centre=(CELL_PIX / 2, CELL_PIX / 2))
    strip = rng.standard_normal((1000, CELL_PIX), np.float32)
    fits.writeto(
        tile := folder / "tile_r.fits", np.tile(strip, (CELL_PIX // 1000, 1)), wcs.to_header()
    )
    ra, dec = wcs.pixel_to_world_values(*rng.uniform(0, CELL_PIX - 1, (2, STAMPS)))
    np.savetxt(
        table := folder / "cat.csv", np.c_[ra, dec], delimiter=",", header="ra,dec", comments=""
    )

    def plain(out=None):
        with fits.open(tile) as hdus:
            tile_wcs = WCS(hdus[0].header)
            for at, place in enumerate(SkyCoord(ra, dec, unit="deg")):
                stamp = Cutout2D(hdus[0].data, place, 101, tile_wcs, mode="partial", copy=True)
                if out:
                    fits.writeto(out / f"{at}.fits", stamp.data, stamp.wcs.to_header())

    own_kb = int(subprocess.check_output([sys.executable, "-c", OWN_MEMORY, tile, table]))
    ours = seconds(lambda: read_all(tile, table=table), 3)
    report(
        "10,000 stamps in memory; Cutout2D loop", ours, seconds(plain, 1), f"{own_kb / 1e3:.0f} MB"
    )
    (folder / "plain").mkdir()
    ours, _ = command("cut", table, tile, "--out", folder / "stamps")
    report("lensfind cut; Cutout2D and writeto", ours, seconds(lambda: plain(folder / "plain"), 1))
