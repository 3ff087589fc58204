"""The plot of the sky."""

from collections.abc import Sequence

from lensfind_app.session.session import Session
from lensfind_app.widgets.map_view import MapView
from lensfind_core.publish.coverage import SkyCoverage
from lensfind_core.runtime.arrays import Flags


class SkyPlot(MapView):
    """North is up and east is to the left. `picked` gives places in the review's collection."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, "a part of the sky")
        self.save.hide()  # a `Plot` in a file would have east on the right
        self.item.invertX()
        self.item.getAxis("bottom").tickStrings = _right_ascensions

    def show_sky(self, coverage: SkyCoverage, is_candidate: Flags) -> None:
        """Draw the objects, with the candidates and the known lenses."""
        cutouts = self._session.review.cutouts
        self.show_map(coverage.plot(is_candidate), coverage.points, cutouts, cutouts.ids)
        self.title.setText("The sky: click an object, or drag round some, to open them")
        if len(coverage.placed):
            self.item.setAspectLocked(True, coverage.aspect)


def _right_ascensions(values: Sequence[float], scale: float, spacing: float) -> list[str]:
    return [f"{round(value, 7) % 360:.9g}" for value in values]
