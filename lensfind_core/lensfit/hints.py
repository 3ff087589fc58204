"""What a person tells a fit."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

Places = tuple[tuple[float, float], ...]  # x and y in a cutout's pixels, from the first
NOTE = "fit_hints"  # the note in which a review keeps them
SAME_CLICK_PIX = 2.5
REJECTED = "rejected"  # in the note, after the clicks


@dataclass(frozen=True)
class Hints:
    """Images that belong to one source, and neighbours to be masked. Its length counts the clicks."""

    images: Places = ()
    masks: Places = ()
    rejected: bool = False  # the fit with these clicks is wrong, so it gives no radius

    def __bool__(self) -> bool:
        return self.rejected or len(self) > 0

    def __len__(self) -> int:
        return len(self.images) + len(self.masks)

    @classmethod
    def from_note(cls, note: object) -> Self:
        """Return those that `as_note` gave."""
        stored = json.loads(str(note or "[]")) or [[], []]
        images, masks = (tuple((x, y) for x, y in some) for some in stored[:2])
        return cls(images, masks, REJECTED in stored[2:])

    @classmethod
    def joined(cls, several: Sequence["Hints"]) -> Self:
        """Return the clicks of several people. Of clicks on one spot, the first counts.

        The fit is rejected if anyone has rejected it.
        """
        images: list[tuple[float, float]] = []
        masks: list[tuple[float, float]] = []
        for one in several:
            earlier = [*images, *masks]
            for kept, places in ((images, one.images), (masks, one.masks)):
                kept += [
                    p for p in places if all(math.dist(p, q) > SAME_CLICK_PIX for q in earlier)
                ]
        return cls(tuple(images), tuple(masks), any(one.rejected for one in several))

    def as_note(self) -> str | None:
        """Return them as text, or None if there are none."""
        return json.dumps([self.images, self.masks, *[REJECTED] * self.rejected]) if self else None

    def clicked(self, x: float, y: float, within_pix: float, *, mask: bool) -> "Hints":
        """Return these with one more; or with one less, if that is what was clicked.

        That makes another fit, which nobody has rejected.
        """
        images, masks = (
            tuple(place for place in some if math.dist(place, (x, y)) > within_pix)
            for some in (self.images, self.masks)
        )
        if len(images) + len(masks) < len(self):
            return Hints(images, masks)
        new = ((round(x, 2), round(y, 2)),)
        return Hints(images, masks + new) if mask else Hints(images + new, masks)
