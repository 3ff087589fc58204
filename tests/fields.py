"""Fields for tests and benchmarks."""

import numpy as np

from tests.making import sky, write

ZERO_POINT = 30.0


def blob(shape, x, y, flux, sigma=3.0):
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    across, up = (np.exp(-(d**2) / (2 * sigma**2)) for d in (columns - x, rows - y))
    return (flux / (2 * np.pi * sigma**2) * up * across).astype(np.float32)


def starry(shape=(640, 700), step=70, seed=0):
    """Return g and r of a grid of round galaxies, with their x and y. Each has 4,000 counts in g."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[35 : shape[0] - 20 : step, 35 : shape[1] - 20 : step].reshape(2, -1)
    x, y = (at + rng.uniform(-4, 4, len(at)) for at in (x, y))
    light = sum(blob(shape, *at, 4000) for at in zip(x, y, strict=True))
    noise = rng.normal(100, 1, (2, *shape)).astype(np.float32)
    return noise + np.array([light, 2 * light]), x, y


def write_field(folder, pixels, bands="gr", name="tile", corner=(0, 0), scale=0.2):
    """Write a file a band; ``corner`` is the x and y of its first pixel on one common grid."""
    for band, plane in zip(bands, pixels, strict=True):
        wcs = sky(scale=scale, centre=np.negative(corner))
        write(folder / f"{name}_{band}.fits", plane, wcs, MAGZERO=ZERO_POINT)
    return folder


def mosaic(cutouts, across):
    """Return cutouts side by side, shape (band, y, x), with the x and y of their centres."""
    stack = np.array([cutouts[name].pixels for name in cutouts])
    count, bands, side, _ = stack.shape
    rows = stack.reshape(-1, across, bands, side, side).transpose(2, 0, 3, 1, 4)
    y, x = np.array(np.divmod(np.arange(count), across)) * side + (side - 1) / 2
    return rows.reshape(bands, -1, across * side), x, y
