"""All that decides how a cutout looks."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.display.picture import Stretch
from lensfind_core.display.views import picture_of, usual_view
from lensfind_core.runtime.arrays import Bytes

if TYPE_CHECKING:
    from PIL.Image import Image


@dataclass(frozen=True, kw_only=True)
class Look:
    """How pictures are made."""

    view: str | None = None  # by default, the one that suits the data
    stretch: Stretch = field(default_factory=Stretch)
    burnout: float = 1.0

    def render(self, cutout: Cutout) -> Bytes:
        """Return red, green and blue, shape (y, x, 3), with the top row first."""
        values = picture_of(cutout, self.view or usual_view(cutout), self.stretch).render(
            self.burnout
        )
        return np.broadcast_to(values, (*values.shape[:2], 3)).copy()

    def image(self, cutout: Cutout, side_pix: int) -> "Image":
        """Return a cutout with its longer side at ``side_pix``."""
        from PIL import Image

        image = Image.fromarray(self.render(cutout))
        zoom = side_pix / max(image.size)
        size = max(round(image.width * zoom), 1), max(round(image.height * zoom), 1)
        return image.resize(size, Image.Resampling.BICUBIC)
