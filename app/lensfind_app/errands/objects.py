"""Commands on the highlighted object: notes, other tools, and going to another."""

import json
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PyQt6.QtCore import QUrl
from PyQt6.QtGui import QDesktopServices
from PyQt6.QtWidgets import QApplication

from lensfind_app import dialogs
from lensfind_core.arrays import Floats
from lensfind_core.batches import Work
from lensfind_core.cutouts.collection import Sighting
from lensfind_core.errors import LensfindError
from lensfind_core.publish import neighbours
from lensfind_core.publish.catalogue import export
from lensfind_core.review.columns import TAGS, tags_in
from lensfind_core.review.positions import Positions
from lensfind_core.tables.sky import SkyIndex, parse_position

if TYPE_CHECKING:
    from lensfind_app.desk import Desk

JUMP_WITHIN_ARCSEC = 30


def toggle_tag(tag: str, desk: "Desk", target: Sighting | None = None) -> None:
    """Put a tag on the object, or take it off."""
    session, target = desk.session, target or _target(desk)
    tags = set(tags_in(session.review.note(target.id, "tags"))) ^ {tag}
    session.set_note(target, "tags", json.dumps(sorted(tags)) if tags else None)


def own_tag(desk: "Desk") -> None:
    """Ask for a tag, offering the user's own earlier ones."""
    target, history = _target(desk), desk.session.review.history
    used = {
        tag
        for slot in history.notes
        if slot.field == "tags"
        for tag in tags_in(history.values[slot])
    }
    if tag := dialogs.ask_choice(
        desk, "Tag", "A tag of your own:", sorted(used - set(TAGS)), editable=True
    ):
        toggle_tag(tag.replace(",", " ").strip(), desk, target)


def comment(desk: "Desk") -> None:
    """Ask for a comment."""
    target = _target(desk)
    old = str(desk.session.review.note(target.id, "comment") or "")
    if (
        text := dialogs.ask_text(desk, "Comment", "About the highlighted object:", old)
    ) is not None:
        desk.session.set_note(target, "comment", text or None)


def copy_position(desk: "Desk") -> None:
    """Copy the coordinates."""
    text = "{:.6f} {:+.6f}".format(*_position(desk))
    if clipboard := QApplication.clipboard():
        clipboard.setText(text)
    desk.session.said.emit(f"Copied {text}.")


def browse(viewer: str, desk: "Desk") -> None:
    """Open the position in the browser."""
    if not QDesktopServices.openUrl(
        QUrl(address := neighbours.web_address(viewer, *_position(desk)))
    ):
        raise LensfindError(f"No browser would start; open {address} yourself.")


def send_object(desk: "Desk") -> None:
    """Send the cutout to DS9 or Aladin."""
    session, target = desk.session, _target(desk)
    cutout, path = session.tiles[target.id].cutout, _scratch(desk) / "cutout.fits"
    assert cutout is not None
    neighbours.write_cube(cutout, path)
    work = neighbours.broadcast(path, cutout.id, session.sky.position_of(target))
    session.jobs.start(work, lambda tools: session.said.emit(f"Sent to {tools} SAMP tool(s)."))


def send_table(desk: "Desk") -> None:
    """Send the catalogue to TOPCAT."""
    session, path = desk.session, _scratch(desk) / "catalogue.vot"
    review, name = session.review.path, session.review.source.name

    def work() -> Work[int]:
        yield from export(review, path)
        return (yield from neighbours.broadcast(path, name))

    session.jobs.start(work(), lambda tools: session.said.emit(f"Sent to {tools} SAMP tool(s)."))


def jump(desk: "Desk") -> None:
    """Ask for an ID or a position, and go there."""
    session, ids = desk.session, desk.session.review.cutouts.ids
    if not (
        text := dialogs.ask_text(
            desk, "Go to", "An ID, part of one, or right ascension and declination:"
        )
    ):
        return
    if text in session.review.cutouts or (wanted := parse_position(text)) is None:
        found = (
            [text]
            if text in session.review.cutouts
            else [n for n in ids if text.casefold() in n.casefold()]
        )
        if len(found) != 1:
            raise LensfindError(
                f"{len(found):,} IDs contain {text!r}; type {'more of it' if found else 'another'}."
            )
        session.jump(found[0])
        return
    places: Floats | None = dialogs.wait_for(
        desk, Positions(session.review).find(np.arange(len(ids)))
    )
    if places is not None:
        (row,), _ = SkyIndex(*places.T).nearest(
            np.array(wanted[:1]), np.array(wanted[1:]), JUMP_WITHIN_ARCSEC
        )
        if row < 0:
            raise LensfindError(
                f'No object is within {JUMP_WITHIN_ARCSEC}" of {text}; check the position.'
            )
        session.jump(ids[row])


def _target(desk: "Desk") -> Sighting:
    target = desk.session.grading.highlighted
    if target is None or target.problem:
        raise LensfindError("That needs an object; highlight one that can be read.")
    return target


def _position(desk: "Desk") -> tuple[float, float]:
    if (position := desk.session.sky.position_of(_target(desk))) is None:
        raise LensfindError("This object has no sky position; attach a table with ra and dec.")
    return position


def _scratch(desk: "Desk") -> Path:
    """Return a new folder that lasts as long as the review is open: other tools read at leisure."""
    return Path(desk.session.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="lensfind-")))
