"""The paper's features, written as plainly as scikit-image and SciPy allow."""

import numpy as np
from scipy import ndimage
from skimage.filters import gabor_kernel
from skimage.transform import warp_polar


def reference_features(signal, angles):
    """Return the features of ``signal`` (band, y, x), which is in units of its noise."""
    radii = min(signal.shape[1:]) // 2
    features = []
    for plane in signal.astype(float):
        polar = warp_polar(plane, radius=radii, output_shape=(128, radii), order=1, mode="edge").T
        for frequency in np.geomspace(0.075, 1.5, 10):
            for angle in np.pi * np.arange(angles) / angles:
                kernel = gabor_kernel(frequency, theta=angle, bandwidth=1).real
                pad = kernel.shape[1] // 2
                wrapped = np.pad(polar, ((0, 0), (pad, pad)), mode="wrap")
                x = ndimage.convolve(wrapped, kernel, mode="reflect")[:, pad:-pad]
                z = (x - x.mean()) / x.std(ddof=1)
                features += [x.mean(), x.var(ddof=1), (z**3).mean(), (z**4).mean(), (x**2).sum()]
    return np.array(features)
