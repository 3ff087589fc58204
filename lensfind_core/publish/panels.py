"""One picture of an object on paper, with its scale bar and compass."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from PIL import Image

from lensfind_core.cutouts.collection import Cutout
from lensfind_core.display.look import Look
from lensfind_core.display.marks import scale_bar
from lensfind_core.display.views import view_named
from lensfind_core.errors import LensfindError
from lensfind_core.lensfit.modelling import PICTURES
from lensfind_core.publish.lens_panels import FigurePanel, LensPanel
from lensfind_core.publish.paper import Box, Page
from lensfind_core.runtime.arrays import Floats

CURVE_INK = "#7fe0a8"
FEWEST_PIX = 128  # a smaller picture is interpolated, or a PDF would show its pixels as blocks
MOST_PIX = 1024
LABEL_PT = 6.5


class PanelKind(NamedTuple):
    """Something that a sheet can show of an object."""

    title: str
    draw: Callable[[Cutout, Look], FigurePanel]  # which may raise `UnreadableError`


# What a sheet can show besides the window's views, by the name that users give as a view.
PANELS = {name: PanelKind(title, LensPanel(name)) for name, title in PICTURES.items()}


def panel_kind(name: str | None) -> PanelKind:
    """Return one of the `PANELS` or a view; with no name, the view of the `Look`."""
    if name in PANELS:
        return PANELS[name]
    return PanelKind(
        view_named(name, also=PANELS).title if name else "",
        lambda cutout, look: FigurePanel(replace(look, view=name or look.view).render(cutout)),
    )


@dataclass(frozen=True, kw_only=True)
class Framing:
    """How much of each cutout is shown, and what is drawn on it."""

    crop_arcsec: float | None = None  # the side
    scale_bar: bool = True
    compass: bool = False

    def __post_init__(self) -> None:
        if self.crop_arcsec is not None and not 0 < self.crop_arcsec < np.inf:
            raise LensfindError(f"`crop_arcsec` is {self.crop_arcsec}; give a side above 0.")

    def side_pix(self, cutout: Cutout) -> float:
        """Return how many of a cutout's pixels span its panel."""
        if self.crop_arcsec is None:
            return float(max(cutout.pixels.shape[1:]))
        if not cutout.pixel_scale_arcsec:
            raise LensfindError(
                f"{cutout.id} has no pixel scale, which `crop_arcsec` needs; give `pixel_scale_arcsec`."
            )
        return self.crop_arcsec / cutout.pixel_scale_arcsec


def draw_panel(page: Page, box: Box, cutout: Cutout, panel: FigurePanel, framing: Framing) -> None:
    """Draw the middle of a panel into a square. Where the cutout ends, the paper shows."""
    image = Image.fromarray(panel.values)
    if not panel.on_sky:
        page.picture(image, box)
        return
    size, side = np.array(cutout.pixels.shape[:0:-1]), framing.side_pix(cutout)
    shown, step = np.minimum(size, side), box.width / side  # points a pixel
    part = np.array([size - shown, size + shown]) / 2 / size * image.size
    fineness = np.clip(side * image.width / size[0], FEWEST_PIX, MOST_PIX) / side
    if page.is_picture:
        fineness = step * page.figure.dpi / 72
    width, height = np.maximum(np.round(shown * fineness), 1).astype(int).tolist()
    image = image.resize((width, height), Image.Resampling.BICUBIC, tuple(part.ravel()))
    middle = np.add(box[:2], box.width / 2)
    box = Box(*(middle - shown * step / 2), *(shown * step))
    page.picture(image, box)
    for curve in panel.curves:
        x, y = (middle + (curve - (size - 1) / 2) * [step, -step]).T
        page.line(x, y, CURVE_INK, 0.5, box)
    ink = "black" if np.median(panel.values[::4, ::4]) > 128 else "white"
    if framing.scale_bar:
        length, label = scale_bar(shown[0], cutout.pixel_scale_arcsec)
        left, y = box.left + 4, box.top + box.height - 4
        page.line([left, left + length * step], [y, y], ink, 1)
        page.text(left, y - 2.5, label, _label_pt(box), ink)
    if framing.compass and cutout.wcs:
        _draw_compass(page, box, cutout.wcs.east_and_north(*((size - 1) / 2)), ink)


def _label_pt(box: Box) -> float:
    return max(LABEL_PT, box.width / 40)


def _draw_compass(page: Page, box: Box, steps: Floats, ink: str) -> None:
    """Draw arms to the east and north in the lower right corner, whichever way they point."""
    arms, length = (steps / np.hypot(*steps)).T * [1, -1], max(box.width / 12, 7)
    size = _label_pt(box)
    letters = arms * (length + 0.65 * size)
    corner = np.add(box[:2], box[2:]) - 4 - np.maximum(letters.max(axis=0) + size / 3, 0)
    x, y = (corner + length * np.array([arms[0], (0, 0), arms[1]])).T
    page.line(x, y, ink, 0.6)
    for letter, (across, down) in zip("EN", corner + letters, strict=True):
        page.text(across, down + 0.36 * size, letter, size, ink, "center")
