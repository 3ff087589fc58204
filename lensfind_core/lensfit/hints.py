"""What a person tells a fit."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

Places = tuple[tuple[float, float], ...]  # x and y in a cutout's pixels, from the first
NOTE = "fit_hints"  # the note in which a review keeps them
SAME_CLICK_PIX = 2.5


@dataclass(frozen=True)
class Hints:
    """Images that belong to one source, and neighbours to be masked."""

    images: Places = ()
    masks: Places = ()

    def __len__(self) -> int:
        return len(self.images) + len(self.masks)

    @classmethod
    def from_note(cls, note: object) -> Self:
        """Return those that `as_note` gave."""
        return cls(*(tuple((x, y) for x, y in some) for some in json.loads(str(note or "[]"))))

    @classmethod
    def joined(cls, several: Sequence["Hints"]) -> Self:
        """Return the clicks of several people. Of clicks on one spot, the first counts."""
        images: list[tuple[float, float]] = []
        masks: list[tuple[float, float]] = []
        for one in several:
            earlier = [*images, *masks]
            for kept, places in ((images, one.images), (masks, one.masks)):
                kept += [
                    p for p in places if all(math.dist(p, q) > SAME_CLICK_PIX for q in earlier)
                ]
        return cls(tuple(images), tuple(masks))

    def as_note(self) -> str | None:
        """Return them as text, or None if there are none."""
        return json.dumps([self.images, self.masks]) if self else None

    def clicked(self, x: float, y: float, within_pix: float, *, mask: bool) -> "Hints":
        """Return these with one more; or with one less, if that is what was clicked."""
        images, masks = (
            tuple(place for place in some if math.dist(place, (x, y)) > within_pix)
            for some in (self.images, self.masks)
        )
        if len(images) + len(masks) < len(self):
            return Hints(images, masks)
        new = ((round(x, 2), round(y, 2)),)
        return replace(self, masks=masks + new) if mask else replace(self, images=images + new)
