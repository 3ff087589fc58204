"""What a panel on paper holds, and the panels that show a lens fit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from lensfind_core.cutouts.collection import Cutout, Cutouts
from lensfind_core.display.look import Look
from lensfind_core.errors import UnreadableError
from lensfind_core.lensfit.hints import Hints
from lensfind_core.runtime.arrays import Bytes, Floats

if TYPE_CHECKING:
    from lensfind_core.lensfit.fit_images import FitPicture
    from lensfind_core.lensfit.fitter import Fitter


class FigurePanel(NamedTuple):
    """A picture that covers the whole cutout, at any resolution, with lines to draw on it."""

    values: Bytes  # (y, x, 3), top row first
    curves: Sequence[Floats] = ()  # each (point, 2): x and y in the cutout's pixels
    on_sky: bool = True  # or else it is not cropped, and has no scale bar or compass


Draw = Callable[[Cutout, Look], FigurePanel]


@dataclass(frozen=True)
class LensPanel:
    """Draws one of a fit's pictures. The panels of one object share its fit."""

    name: str
    hints: Mapping[str, Hints] = field(default_factory=dict)  # by ID

    def __call__(self, cutout: Cutout, _: Look) -> FigurePanel:
        assert cutout.collection is not None
        found = _pictures(
            cutout.collection, cutout.id, cutout.fingerprint, self.hints.get(cutout.id, Hints())
        )
        if isinstance(found, str):
            raise UnreadableError(found)
        return FigurePanel(*found[self.name])


def hinted(draw: Draw, hints: Mapping[str, Hints]) -> Draw:
    """Return the way to draw a panel, with a review's clicks if it is of a fit."""
    return replace(draw, hints=hints) if isinstance(draw, LensPanel) else draw


@lru_cache(maxsize=16)
def _pictures(
    cutouts: Cutouts, object_id: str, _: bytes, hints: Hints
) -> "dict[str, FitPicture] | str":
    from lensfind_core.lensfit.fit_images import pictures_of

    fit = _fitter(cutouts).fit(cutouts[object_id], hints)
    if isinstance(fit, str):
        return fit
    if fit.model_is_trusted:
        return pictures_of(fit)
    return fit.problem or "has a radius from the network alone, and no lens model that agrees"


@lru_cache(maxsize=1)
def _fitter(cutouts: Cutouts) -> "Fitter":
    from lensfind_core.lensfit.fitter import Fitter

    return Fitter.suiting(cutouts)
