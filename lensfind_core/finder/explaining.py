"""What a finder sees of an object: figure 4 of Hartley et al. (2017), with our filters."""

import numpy as np

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.finder.channels import channels, colours_in
from lensfind_core.finder.gabor import GaborFeatures
from lensfind_core.runtime.arrays import Pixels


def polar_views(cutout: Cutout) -> dict[str, Pixels]:
    """Return images of shape (radius, angle), each scaled from 0 to 1; none for a tiny cutout."""
    features = GaborFeatures.for_data(cutout)
    if features.why_unusable(cutout):
        return {}
    images = channels(features.prepare(cutout)[None], features.grid)[0]
    found = dict(zip(features.grid.channels, images, strict=True))
    slot = "blue" if colours_in(cutout) > 1 else "middle"
    modulus = np.abs(features.filtered(found[f"{slot} less the galaxy"][None]))[0, 1]
    modulus /= max(modulus.max(), 0.3)
    polar = found[slot].clip(0) / max(found[slot].max(), 1)
    return {"polar": polar, "tangential filter": modulus[0], "radial filter": modulus[2]}
