"""The notice of what lensfind assumes about the data."""

from collections.abc import Callable, Sequence

from lensfind_app.widgets.banner import Banner
from lensfind_core.cutouts.assumptions import Assumption, Doubt, Remedy

COLOURS = {Doubt.NONE: "#1d3550", Doubt.DOUBTFUL: "#5c4410", Doubt.CONTRADICTED: "#5c4410"}
BUTTONS = {
    Remedy.NAME_BANDS: "Name the bands…",
    Remedy.CHOOSE_BANDS: "Choose the bands…",
    Remedy.PIXEL_SCALE: "State the pixel scale…",
    Remedy.DETECT: "Say what the images are…",
    Remedy.TRAIN: "Train a model…",
}


class Notice(Banner):
    """Shows assumptions, the most doubtful first, with a button for its remedy."""

    def __init__(self, settle: Callable[[Remedy], object]) -> None:
        super().__init__()
        self._settle = settle

    def tell_of(self, assumptions: Sequence[Assumption], *, ranked: bool) -> None:
        """Show ``assumptions``, or go away if there are none."""
        if not assumptions:
            self.hide()
            return
        ordered = sorted(assumptions, key=lambda assumption: -assumption.against)
        first, sentences = ordered[0], [assumption.sentence for assumption in ordered]
        if first.against == Doubt.CONTRADICTED:
            sentences.insert(0, "Do not trust this ranking." if ranked else "Not ranked.")
        self.set_colour(COLOURS[first.against])
        self.tell(" ".join(sentences), lambda: self._settle(first.remedy), BUTTONS[first.remedy])
