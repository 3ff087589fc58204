"""Exhibits as one HTML file that needs no other."""

import base64
import io
from collections.abc import Callable, Mapping, Sequence
from html import escape
from pathlib import Path

from lensfind_core.cutouts.collection import Cutouts
from lensfind_core.display.look import Look
from lensfind_core.evaluation.exhibits import Exhibit, Gallery, Plot, Tally
from lensfind_core.publish.drawing import drawn
from lensfind_core.runtime.batches import Progress, Work
from lensfind_core.runtime.files import replacing
from lensfind_core.version import __version__

SHOWN = 8  # of a gallery
STYLE = """
body { font: 15px system-ui, sans-serif; max-width: 62em; margin: 2em auto; padding: 0 1em; color: #222 }
.plot { width: 29em; max-width: 100% } table { border-collapse: collapse; margin: 1em 0 }
td, th { border-bottom: 1px solid #ccc; padding: .25em .8em; text-align: right }
caption, h3 { font-weight: 600; font-size: 1em; text-align: left }
figure { display: inline-block; width: 112px; margin: 0 6px 6px 0; font-size: 10px; overflow-wrap: anywhere;
  vertical-align: top }
"""


def write_report(
    path: Path,
    summary: str,
    sections: Mapping[str, Callable[[], list[Exhibit]]],
    ids: Sequence[str],
    cutouts: Cutouts | None = None,
    *,
    title: str = "Eye against machine",
) -> Work[None]:
    """Write the report. Its galleries have pictures if ``cutouts`` are given, and else only IDs."""
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>lensfind report</title><style>{STYLE}</style>',
        f"<h1>{escape(title)}</h1><p>{escape(summary)} Made by lensfind {__version__}.</p>",
    ]
    for done, (heading, exhibits) in enumerate(sections.items()):
        yield Progress("Drawing the report", done, len(sections))
        drawn = (_html(exhibit, ids, cutouts) for exhibit in exhibits())
        if shown := list(filter(None, drawn)):
            parts += [f"<h2>{escape(heading)}</h2>" * bool(heading), *shown]
    with replacing(path) as scratch:
        scratch.write_text("\n".join([*parts, "</html>"]), "utf-8")


def write_page(path: Path, title: str, summary: str, exhibits: list[Exhibit]) -> Work[None]:
    """Write a report of one section, with no galleries."""
    return write_report(path, summary, {"": lambda: exhibits}, (), title=title)


def _html(exhibit: Exhibit, ids: Sequence[str], cutouts: Cutouts | None) -> str:
    title = escape(exhibit.title)
    match exhibit:
        case Plot(series=[]):
            return ""
        case Tally():
            rows = [("th", exhibit.headings), *(("td", row) for row in exhibit.rows)]
            lines = ("".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) for tag, row in rows)
            return f"<table><caption>{title}</caption>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"
        case Gallery():
            names = (ids[at] for at in exhibit.objects[:SHOWN].tolist())
            figures = "".join(
                f"<figure>{_thumbnail(name, cutouts)}{escape(name)}</figure>" for name in names
            )
            return f"<h3>{title} ({len(exhibit.objects):,})</h3>{figures}"
    return _image(drawn([exhibit], "svg"), "svg+xml", title, 'class="plot"')


def _thumbnail(name: str, cutouts: Cutouts | None) -> str:
    if cutouts is None or (cutout := cutouts.read(name)[1]) is None:
        return ""
    Look().image(cutout, 112).save(content := io.BytesIO(), "PNG")
    return _image(content.getvalue(), "png", "")


def _image(content: bytes, kind: str, alt: str, attributes: str = "") -> str:
    return f'<img {attributes} alt="{alt}" src="data:image/{kind};base64,{base64.b64encode(content).decode()}">'
