"""The lens equation."""

import math
from dataclasses import dataclass

import numpy as np

from lensfind_core.runtime.arrays import Pixels


@dataclass(frozen=True, kw_only=True)
class Lens:
    """A singular isothermal ellipsoid with external shear."""

    einstein_radius_arcsec: float
    axis_ratio: float = 1.0
    angle_rad: float = 0.0  # of the major axis, from +x towards +y
    shear: tuple[float, float] = (0.0, 0.0)
    centre_arcsec: tuple[float, float] = (0.0, 0.0)  # x and y; the source plane is counted from it

    def source_plane(self, x: Pixels, y: Pixels) -> tuple[Pixels, Pixels]:
        """Return where rays came from, by the lens equation: beta = theta - alpha(theta).

        The deflection is that of Kormann et al. (1994), plus the shear's. The convergence is
        ``einstein_radius / (2 sqrt(q u^2 + v^2 / q))``, with ``u`` along the major axis, so that the
        critical curve encloses the area of the Einstein circle.

        Parameters
        ----------
        x, y : ndarray
            Places in the image plane, in arcseconds, of shapes that broadcast together.

        Returns
        -------
        x, y : ndarray
            In the source plane, in arcseconds from the lens's centre; finite even at the centre.
        """
        x, y = x - self.centre_arcsec[0], y - self.centre_arcsec[1]
        q = min(self.axis_ratio, 0.9999)
        cos, sin = math.cos(self.angle_rad), math.sin(self.angle_rad)
        u, v = cos * x + sin * y, cos * y - sin * x
        flattening = math.sqrt(1 - q**2)
        reach = flattening / np.sqrt((q * u) ** 2 + v**2 + 1e-12)
        strength = self.einstein_radius_arcsec * math.sqrt(q) / flattening
        along, across = (
            strength * np.arctan(u * reach),
            strength * np.arcsinh(v * flattening / (q * np.sqrt(u**2 + v**2 + 1e-12))),
        )
        g1, g2 = self.shear
        return (
            x - (cos * along - sin * across) - (g1 * x + g2 * y),
            y - (sin * along + cos * across) - (g2 * x - g1 * y),
        )
