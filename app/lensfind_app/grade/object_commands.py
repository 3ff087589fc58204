"""Commands on the highlighted object: notes, other tools, and going to another."""

import tempfile
from pathlib import Path

import numpy as np
from PyQt6.QtCore import QUrl
from PyQt6.QtGui import QDesktopServices
from PyQt6.QtWidgets import QApplication

import lensfind_core as lf
from lensfind_app.session.session import Session
from lensfind_app.widgets import dialogs
from lensfind_core.cutouts.collection import CutoutInfo
from lensfind_core.errors import LensfindError
from lensfind_core.publish import neighbours
from lensfind_core.review.notes import tags_in, tags_note
from lensfind_core.review.positions import Positions
from lensfind_core.runtime.arrays import Floats
from lensfind_core.runtime.batches import Work
from lensfind_core.tables.sky import SkyIndex, parse_position

JUMP_WITHIN_ARCSEC = 30


def toggle_tag(tag: str, session: Session, target: CutoutInfo | None = None) -> None:
    """Put a tag on the object, or take it off."""
    target = target or target_of(session)
    tags = set(tags_in(session.review.note(target.id, "tags"))) ^ {tag}
    session.set_note(target, "tags", tags_note(tags))


def copy_position(session: Session) -> None:
    """Copy the coordinates."""
    text = "{:.6f} {:+.6f}".format(*position_of_target(session))
    if clipboard := QApplication.clipboard():
        clipboard.setText(text)
    session.said.emit(f"Copied {text}.")


def browse(viewer: str, session: Session) -> None:
    """Open the position in the browser."""
    if not QDesktopServices.openUrl(
        QUrl(address := neighbours.web_address(viewer, *position_of_target(session)))
    ):
        raise LensfindError(f"No browser would start; open {address} yourself.")


def send_object(session: Session) -> None:
    """Send the cutout to DS9 or Aladin."""
    target = target_of(session)
    cutout, path = session.pictures[target.id].cutout, _scratch(session) / "cutout.fits"
    assert cutout is not None
    neighbours.write_cube(cutout, path)
    work = neighbours.broadcast(path, cutout.id, session.sky.position_of(target))
    session.jobs.start(work, lambda tools: session.said.emit(f"Sent to {tools} SAMP tool(s)."))


def send_table(session: Session) -> None:
    """Send the catalogue to TOPCAT."""
    path = _scratch(session) / "catalogue.vot"
    review, name = session.review.path, session.review.source.name

    def work() -> Work[int]:
        yield from lf.export.steps(review, out=path)
        return (yield from neighbours.broadcast(path, name))

    session.jobs.start(work(), lambda tools: session.said.emit(f"Sent to {tools} SAMP tool(s)."))


def jump(session: Session) -> None:
    """Ask for an ID or a position, and go there."""
    ids = session.review.cutouts.ids
    if not (
        text := dialogs.ask_text("Go to", "An ID, part of one, or right ascension and declination:")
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
        session.pager.jump(found[0])
        return
    places: Floats | None = dialogs.wait_for(Positions(session.review).find(np.arange(len(ids))))
    if places is not None:
        (row,), _ = SkyIndex(*places.T).nearest(
            np.array(wanted[:1]), np.array(wanted[1:]), JUMP_WITHIN_ARCSEC
        )
        if row < 0:
            raise LensfindError(
                f'No object is within {JUMP_WITHIN_ARCSEC}" of {text}; check the position.'
            )
        session.pager.jump(ids[row])


def target_of(session: Session) -> CutoutInfo:
    """Return the highlighted object, or say that one is needed."""
    target = session.grading.highlighted
    if target is None or target.problem:
        raise LensfindError("That needs an object; highlight one that can be read.")
    return target


def position_of_target(session: Session) -> tuple[float, float]:
    """Return its right ascension and declination."""
    if (position := session.sky.position_of(target_of(session))) is None:
        raise LensfindError("This object has no sky position; attach a table with ra and dec.")
    return position


def _scratch(session: Session) -> Path:
    """Return a new folder that lasts as long as the review is open: other tools read at leisure."""
    return Path(session.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="lensfind-")))
