"""Cutouts as pictures on paper."""

from collections.abc import Sequence
from pathlib import Path

from lensfind_core.errors import LensfindError
from lensfind_core.review.outputs import guard
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.runtime.files import PathLike
from lensfind_core.sources.memory import Data, source_of
from lensfind_core.workflows.workflow import workflow


@workflow
def sheet(
    data: Data,
    *,
    out: PathLike,
    where: str = "",
    top: int | None = None,
    ids: Sequence[str] | None = None,
    view: str | Sequence[str] | None = None,
    columns: int | None = None,
    crop_arcsec: float | None = None,
    caption: str | Sequence[str] | None = None,
    width: str | float | None = None,
    scale_bar: bool = True,
    compass: bool = False,
    chart: bool = False,
) -> Work[int]:
    """Draw a contact sheet, a figure for a paper, or finder charts.

    Parameters
    ----------
    data : Cutouts, path or ndarray
        Or a review, with its grades, scores and display.
    out : path
        A ``.png``, or a ``.pdf`` of pages.
    where, top, ids
        As for `export`. With ``top`` and no scores, the shipped finder ranks.
    view : str or sequence of str
        As for `render`. Several, in a list or between commas, stand side by side.
    columns : int
        Objects in a row; by default as many as suit the width.
    crop_arcsec : float
        The side of each panel on the sky.
    caption : str or sequence of str
        The catalogue's columns to print under each ID, each as ``name`` or ``label=name``. By
        default the IAU name, grade, rank and score.
    width : str or float
        A journal's ``"column"`` or ``"page"``, or millimetres.
    scale_bar, compass : bool
        On each panel. A compass needs a WCS.
    chart : bool
        A finder chart for each object instead: north up, with offsets from its bright neighbours.

    Returns
    -------
    int
        How many objects it has.
    """
    from lensfind_core.publish.lens_panels import hinted
    from lensfind_core.publish.panels import Framing, panel_kind
    from lensfind_core.publish.sheets import Design, check_size, write_sheet
    from lensfind_core.publish.shortlist import shortlist

    source, path = source_of(data), Path(out).expanduser()
    guard([path], [source])
    check_size(path, 1)
    kinds = [panel_kind(name) for name in _listed(view)]
    framing = Framing(crop_arcsec=crop_arcsec, scale_bar=scale_bar, compass=compass)
    if chart and (len(kinds) > 1 or width or columns):
        raise LensfindError("A `chart` is a page with one view; leave out the layout and the rest.")
    printed = None if caption is None else _listed(caption)
    chosen = yield from shortlist(source, where=where, top=top, ids=ids, printed=printed)
    kinds = [kind._replace(draw=hinted(kind.draw, chosen.hints)) for kind in kinds]
    if chart:
        from lensfind_core.publish.charts import write_charts

        yield from write_charts(chosen, path, kinds[0] if kinds else None, framing)
    else:
        if compass and not chosen.cutouts[chosen.ids].example().wcs:
            yield Progress(note="These cutouts have no WCS, so no compass is drawn.", caution=True)
        kinds = kinds or [panel_kind(name) for name in chosen.views]
        design = Design(
            kinds=kinds, framing=framing, columns=columns, width=width, iau_names=caption is None
        )
        yield from write_sheet(chosen, path, design)
    yield Progress(note=f"Drew {len(chosen.ids):,} object{'s' * (len(chosen.ids) > 1)} in {path}.")
    return len(chosen.ids)


def _listed(names: str | Sequence[str] | None) -> list[str]:
    parts = [names] if isinstance(names, str) else names or ()
    return [name.strip() for part in parts for name in part.split(",") if name.strip()]
