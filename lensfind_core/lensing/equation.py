"""The lens equation."""

import math
from dataclasses import dataclass, replace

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

    def distortion(self, x: Pixels, y: Pixels) -> tuple[Pixels, Pixels, Pixels]:
        """Return the xx, xy and yy terms of d(beta) / d(theta), whose determinant is 1 / magnification.

        An isothermal mass squeezes only along the tangent, by twice its convergence.
        """
        x, y = x - self.centre_arcsec[0], y - self.centre_arcsec[1]
        q, cos, sin = self.axis_ratio, math.cos(self.angle_rad), math.sin(self.angle_rad)
        elliptical = np.sqrt(q * (cos * x + sin * y) ** 2 + (cos * y - sin * x) ** 2 / q)
        squeeze = self.einstein_radius_arcsec / (elliptical * (x * x + y * y) + 1e-9)
        g1, g2 = self.shear
        return 1 - g1 - squeeze * y * y, squeeze * x * y - g2, 1 + g1 - squeeze * x * x

    def critical_curve(self, points: int = 181) -> tuple[Pixels, Pixels]:
        """Return x and y along the closed curve on which the magnification is infinite."""
        turn = np.linspace(0, 2 * np.pi, points, dtype=np.float32)
        x, y = np.cos(turn), np.sin(turn)
        xx, xy, yy = replace(self, centre_arcsec=(0.0, 0.0)).distortion(x, y)
        # Along a ray the determinant is far - (far - its value at 1) / radius.
        radius = 1 - (xx * yy - xy * xy) / (1 - self.shear[0] ** 2 - self.shear[1] ** 2)
        across, up = np.asarray(
            radius * (x, y) + np.reshape(self.centre_arcsec, (2, 1)), np.float32
        )
        return across, up

    def images_of(self, x: float, y: float, points: int = 1441) -> tuple[Pixels, Pixels]:
        """Return x and y of the images of a place in the source plane, the brightest first."""
        turn = np.linspace(0, 2 * np.pi, points, dtype=np.float32)
        rays, centred = np.stack([np.cos(turn), np.sin(turn)]), replace(self, centre_arcsec=(0, 0))
        # Along a ray the source plane is a straight line, which may pass through the place.
        near, far = (np.stack(centred.source_plane(*(radius * rays))) for radius in (1, 2))
        along, wanted = far - near, np.array([[x], [y]], np.float32) - 2 * near + far
        side = along[0] * wanted[1] > along[1] * wanted[0]
        radius = (along * wanted).sum(axis=0) / (along**2).sum(axis=0)
        found = (radius * rays)[:, np.flatnonzero((side[1:] != side[:-1]) & (radius[1:] > 0)) + 1]
        xx, xy, yy = centred.distortion(*found)
        found = found[:, np.argsort(np.abs(xx * yy - xy * xy))]
        return found[0] + self.centre_arcsec[0], found[1] + self.centre_arcsec[1]
